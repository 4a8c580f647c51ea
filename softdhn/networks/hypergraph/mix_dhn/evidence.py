"""What the training labels say about each hyperedge's histogram.

A piece of evidence is hyperedges × views × bins. Along the bins it holds a mass: its shares are a
guess at the histogram, and its total says how much lies behind that guess.
"""

from collections.abc import Callable, Collection, Iterator
from functools import partial

import torch
from torch import Tensor

from softdhn.hypergraph.batch import Batch
from softdhn.hypergraph.matrix import Matrix
from softdhn.hypergraph.operators import mean_over_hyperedges
from softdhn.networks.base import Constants
from softdhn.networks.diffusion import diffused
from softdhn.networks.hypergraph.mix_dhn.folds import Folds

PIECES = {"members": 1, "diffusion": 1, "regression": 1, "inference": 4, "centroids": 2}

FITTING_STEPS = 5
RIDGE = 15.0
UNSEEN_WEIGHT = 0.1  # of a hyperedge with no known member, against one that has some

far = partial(diffused, steps=30, restart=0.02, link_share=0.5)
near = partial(diffused, steps=3, restart=0.3, link_share=0.5)


class Evidence:
    """Iterating gives the `PIECES` of the parts that are not omitted, one in memory at a time.

    Args:
        own: The hyperedges' own features.
        smoothed: Those features, diffused.
    """

    def __init__(
        self,
        whole: Batch,
        folds: Folds,
        own: Tensor,
        smoothed: Tensor,
        constants: Constants,
        omit: Collection[str],
    ) -> None:
        self.whole, self.folds, self.own, self.smoothed = whole, folds, own, smoothed
        self.constants, self.omit = constants, omit
        self.priors = constants.once("priors", folds.priors)

        # Only the hyperedges with a training member are constrained, and they may be few.
        means = mean_over_hyperedges(whole.hypergraph)[folds.vertices]
        self.touched = torch.from_numpy(means.indices).long().unique()
        means = means[:, self.touched.numpy()]
        self._means, self._sums = Matrix(means), Matrix((means.T > 0).tocsr())
        self.witnesses = self._everywhere(_across(self._sums.__matmul__, folds.visible))

    def __iter__(self) -> Iterator[Tensor]:
        seen = self.witnesses > 0
        guess = self.priors.expand(len(seen), -1, -1)
        yield (members := self._agreeing_with_labels(guess).mul_(seen))
        if "diffusion" not in self.omit:
            yield (arrived := far(self.whole, members))
            guess = arrived.add_(self.priors, alpha=1e-4)
        if "regression" not in self.omit:
            yield (regressed := self._regressed(members))
            guess = regressed.mul_(guess).div_(self.priors)
        del members

        inferred = self._agreeing_with_labels(guess)
        if "inference" not in self.omit:
            yield inferred
            yield near(self.whole, inferred.where(seen, UNSEEN_WEIGHT * inferred))
            yield _across(self.whole.along_links, inferred)
            through_members = _across(self.whole.mean_over_hyperedges, inferred)
            yield _across(self.whole.mean_over_members, through_members)
        if "centroids" not in self.omit:
            yield (resembled := self._resembled(inferred))
            yield _across(self.whole.along_links, resembled)

    def _agreeing_with_labels(self, guess: Tensor) -> Tensor:
        """Proportional fitting: rescale until each known vertex's mean nears its label.

        A topic that a known author never wrote on is thereby ruled out for all their papers.
        """
        logits, witnesses = (guess[self.touched] + 1e-12).log(), self.witnesses[self.touched]
        for _ in range(FITTING_STEPS):
            implied = _across(self._means.__matmul__, logits.softmax(2))
            wanted = self.folds.visible * ((self.folds.labels + 1e-3) / (implied + 1e-3)).log()
            logits += _across(self._sums.__matmul__, wanted) / witnesses.clamp(min=1)
        return (guess / guess.sum(2, keepdim=True)).index_copy_(0, self.touched, logits.softmax(2))

    def _regressed(self, members: Tensor) -> Tensor:
        """Ridge regression from the smoothed features to what the known members imply."""

        def weights_of(view: int) -> Tensor:
            rows = self.witnesses[:, view, 0] > 0
            x, y = self.smoothed[rows], members[rows, view] - self.priors[view]
            return torch.linalg.solve(x.T @ x + RIDGE * torch.eye(x.shape[1]), x.T @ y)

        views = range(len(self.priors))
        weights = self.constants.once("ridge", lambda: torch.stack([*map(weights_of, views)], 1))
        shares = torch.tensordot(self.smoothed, weights, 1).add_(self.priors)
        shares = shares.clamp_(min=0.05 / shares.shape[2])
        return shares.div_(shares.sum(2, keepdim=True))

    def _resembled(self, inferred: Tensor) -> Tensor:
        """Self-training: how like each bin's centroid, over all hyperedges, its features are."""

        def centroids() -> Tensor:
            means = torch.tensordot(self.own.T, inferred, 1) / (inferred.sum(0) + 1e-6)
            means -= means.mean(2, keepdim=True)
            spread = (means * torch.tensordot(self.own.T @ self.own, means, 1)).sum(0).mean(1)
            return means / (spread[:, None] / len(self.own) + 1e-20).sqrt()  # logits of variance 1

        return torch.tensordot(self.own, self.constants.once("centroids", centroids), 1).softmax(2)

    def _everywhere(self, of_touched: Tensor) -> Tensor:
        blank = of_touched.new_zeros(self.whole.hypergraph.hyperedge_count, *of_touched.shape[1:])
        return blank.index_copy_(0, self.touched, of_touched)


def _across(operator: Callable[[Tensor], Tensor], values: Tensor) -> Tensor:
    """`operator` applied to every view and bin in one product."""
    return operator(values.flatten(1)).unflatten(1, values.shape[1:])
