"""The losses that `--model.loss` knows by name.

To add one, subclass `HistogramLoss` in a file of its own, and list it here. Its constructor gets
whichever of `cost`, `epsilon`, `power`, `debiased` and `max_iterations` it takes.
"""

from softdhn.nn.losses.base import HistogramLoss
from softdhn.nn.losses.kl import KLLoss
from softdhn.nn.losses.sinkhorn import SinkhornLoss

LOSSES: dict[str, type[HistogramLoss]] = {"sinkhorn": SinkhornLoss, "kl": KLLoss}
