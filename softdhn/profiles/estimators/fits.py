"""The fits that profiles are made from."""

from typing import TYPE_CHECKING, Any

import numpy as np

from softdhn.data.dataset import Dataset
from softdhn.models.outcome import Outcome

if TYPE_CHECKING:
    from softdhn.training.fit import Fit

METHOD = "mix-dhn"  # the most accurate preset in docs/results.md


def trained(dataset: Dataset, purpose: str, **data: Any) -> "Fit":
    """`purpose` is shown beside the progress bar, and `data` holds the `--data.*` options."""
    from softdhn.training.callbacks import EpochBar  # these import Lightning, which is slow
    from softdhn.training.fit import Fit

    fit = Fit.from_options({"method": METHOD, "data": data}, dataset)
    fit.train([EpochBar(purpose)])
    return fit


def shares_of(outcome: Outcome) -> np.ndarray:
    return outcome.frame().iloc[:, 2:].to_numpy(float)
