"""What the labels alone say: mix-dhn, trained on features that are already at hand."""

from threading import RLock

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from softdhn.models.config import preset
from softdhn.nn.hypergraph.matrix import row_blocks
from softdhn.nn.networks.base import Sizes
from softdhn.nn.networks.mix_dhn.folds import TopicFolds
from softdhn.nn.networks.mix_dhn.topic_inputs import TopicInputs, evidence_rows, squash_
from softdhn.nn.networks.mix_dhn.topic_network import TopicMixture
from softdhn.profiles.estimators.fits import METHOD
from softdhn.profiles.estimators.topic_model.corpus import Corpus
from softdhn.profiles.estimators.topic_model.labels import Labels

_PRESET = preset(METHOD)
_SEEDED = RLock()  # PyTorch has one generator for all threads


def input_rows(corpus: Corpus, labels: Labels) -> Tensor:
    """A known paper's own topic has no part in its row."""
    hypergraph = corpus.whole.hypergraph
    topics = torch.zeros(len(corpus), labels.bins)
    histograms = torch.zeros(hypergraph.vertex_count, labels.bins)
    topics[labels.rows], histograms[labels.vertices] = labels.topics, labels.histograms
    views = TopicFolds.from_labels(hypergraph, topics, histograms)
    rows = evidence_rows(corpus.whole, corpus.described, views)
    inputs = TopicInputs.from_rows(rows, labels.bins)
    squash_(inputs.evidence)
    inputs.shape.copy_(corpus.shape)
    return rows


def untrained(bins: int) -> TopicMixture:
    with _SEEDED, torch.random.fork_rng([]):
        return TopicMixture(Sizes(0, 0, bins, False), _PRESET["model"]["hidden"]).eval()


def trained(rows: Tensor, labels: Labels) -> TopicMixture:
    """As `fit` does it with every label, without the Trainer, which takes longer than the work.

    It starts from the usual weights, and not from the last fit's. The folds change with each label,
    so a fold's MLP would have seen labels that now test it, and the stated accuracy would flatter.
    """
    settings, count = _PRESET["model"], len(labels.rows)
    inputs = TopicInputs.from_rows(rows[labels.rows], labels.bins)
    with _SEEDED, torch.random.fork_rng([]), torch.inference_mode(False), torch.enable_grad():
        torch.manual_seed(0)
        network = untrained(labels.bins).train()
        rates = {"lr": settings["lr"], "weight_decay": settings["shrinkage"] / count}
        steps = torch.optim.Adam(network.parameters(), fused=True, **rates)
        for _ in range(_PRESET["trainer"]["max_epochs"]):
            steps.zero_grad()
            cross_entropy(network.logits(inputs), labels.topics).backward()
            steps.step()
    return network.eval()


@torch.no_grad()
def logits_of(network: TopicMixture, rows: Tensor) -> Tensor:
    blocks = (TopicInputs.from_rows(rows[some], network.bins) for some in row_blocks(*rows.shape))
    return torch.cat([*map(network.logits, blocks)])
