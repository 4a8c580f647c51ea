"""The rows that `MixDHN` reads: chiefly, what the training labels say about each hyperedge.

A piece of evidence is hyperedges × views × bins. Along the bins it holds a mass: its shares are a
guess at the histogram, and its total says how much lies behind that guess. The rows are far
larger than what they are made from, so they are computed when they are asked for.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from softdhn.nn.hypergraph import operators
from softdhn.nn.hypergraph.batch import Batch
from softdhn.nn.hypergraph.diffusion import diffuse_
from softdhn.nn.hypergraph.matrix import Matrix, blank, row_blocks
from softdhn.nn.networks.base import Constants
from softdhn.nn.networks.mix_dhn.features import (
    SHAPE_WIDTH,
    Centred,
    reduce_features,
    shape_features,
    smooth_features,
)
from softdhn.nn.networks.mix_dhn.folds import FOLDS, VIEWS, Folds, Unfolded
from softdhn.utils.process import require_memory

# How many pieces of evidence each ingredient gives.
PIECES = {"members": 1, "diffusion": 1, "regression": 1, "inference": 4, "centroids": 2}

# These and the diffusions were set by hand, while mix-dhn was designed on the named topic datasets.
FITTING_STEPS = 5
RIDGE_PENALTY = 15.0
LEAST_SHARE = 0.05  # of an even share, so that no piece rules a bin out
UNSEEN_WEIGHT = 0.1  # of a hyperedge with no known member, against one that has some
FAINT = 0.02  # evidence with this share of its usual mass counts as much as the prior
SHAPE_SCALE = 0.2  # the smaller an input, the harder weight decay holds it back

diffuse_far_ = partial(diffuse_, steps=30, restart=0.02, link_share=0.5)
diffuse_near_ = partial(diffuse_, steps=3, restart=0.3, link_share=0.5)

COLUMNS_TOGETHER = 64  # views are computed together while their bins add up to no more


def piece_count(omit: Collection[str]) -> int:
    return sum(count for ingredient, count in PIECES.items() if ingredient not in omit)


@dataclass
class Evidence:
    """The `PIECES` of the ingredients that are not omitted."""

    whole: Batch
    folds: Folds
    own: Centred  # the hyperedges' own features
    smoothed: Matrix  # those, diffused
    constants: Constants
    omit: Collection[str]

    def __post_init__(self) -> None:
        whole = self.whole
        folds = self.folds
        self.priors = self.constants.once("priors", folds.priors)
        self._learned: dict[str, list[Tensor]] = defaultdict(list)

        # Only the hyperedges with a training member are constrained, and they may be few.
        means = operators.mean_over_hyperedges(whole.hypergraph)[folds.vertices]
        self.touched = torch.from_numpy(means.indices).long().unique()
        means = means[:, self.touched.numpy()]
        self._means = Matrix(means)
        # A label says little of a hyperedge that weighs little in it.
        strengths = operators.relative_weights(whole.hypergraph)[folds.vertices]
        self._sums = Matrix(strengths[:, self.touched.numpy()].T.tocsr())
        # How many of each hyperedge's members have their label in each view.
        self.witnesses = torch.zeros(whole.hypergraph.hyperedge_count, VIEWS, 1)
        self.witnesses[self.touched] = _times(self._sums, folds.visible)

    def pieces(self, views: slice) -> Iterator[Tensor]:
        """The pieces for those views, which must come in order. Each is overwritten by the next."""
        whole = self.whole
        priors = self.priors[views]
        seen = self.witnesses[:, views] > 0
        links = whole.operator(operators.along_links, "both")
        members = self._agreeing_with_labels(priors.expand(len(self.touched), -1, -1), views)
        members *= seen[self.touched]
        guess = blank(len(seen), *priors.shape).zero_().index_copy_(0, self.touched, members)
        yield guess
        if "diffusion" in self.omit:
            guess.copy_(priors)
        else:
            yield diffuse_far_(whole, guess)
            guess.add_(priors, alpha=1e-4)
        spare = blank(*guess.shape)
        if "regression" not in self.omit:
            yield self._ridge_regression(members, views, out=spare)
            guess.mul_(spare).div_(priors)

        fitted = self._agreeing_with_labels(guess[self.touched], views)
        inferred = guess.div_(guess.sum(2, keepdim=True)).index_copy_(0, self.touched, fitted)
        if "inference" not in self.omit:
            yield inferred
            weighted = torch.mul(inferred, torch.where(seen, 1, UNSEEN_WEIGHT), out=spare)
            yield diffuse_near_(whole, weighted)
            yield links.times_into(inferred, spare)
            at_vertices = _times(whole.operator(operators.mean_over_hyperedges), inferred)
            yield whole.operator(operators.mean_over_members).times_into(at_vertices, spare)
        if "centroids" not in self.omit:
            similarities = self._centroid_similarities(inferred, views, out=spare)
            yield similarities
            yield links.times_into(similarities, inferred)

    def _agreeing_with_labels(self, guess: Tensor, views: slice) -> Tensor:
        """Proportional fitting: rescale until each known vertex's mean nears its label.

        A topic that a known author never wrote on is thereby ruled out for all their papers.
        `guess` is for the touched hyperedges.
        """
        logits = (guess + 1e-12).log()
        witnesses = self.witnesses[self.touched, views].clamp(min=1)
        for _ in range(FITTING_STEPS):
            implied = _times(self._means, logits.softmax(2))
            wanted = ((self.folds.labels + 1e-3) / (implied + 1e-3)).log()
            wanted *= self.folds.visible[:, views]
            logits += _times(self._sums, wanted).div_(witnesses)
        return logits.softmax(2)

    def _ridge_regression(self, members: Tensor, views: slice, out: Tensor) -> Tensor:
        """Ridge regression from the smoothed features to what the known members imply."""
        priors = self.priors[views]
        seen = self.witnesses[self.touched, views, 0] > 0

        def weights_of(view: int) -> Tensor:
            rows = seen[:, view]
            x = self.smoothed.take(self.touched[rows])
            y = members[rows, view] - priors[view]
            return torch.linalg.solve(x.T @ x + RIDGE_PENALTY * torch.eye(x.shape[1]), x.T @ y)

        def all_weights() -> Tensor:
            return torch.stack([weights_of(view) for view in range(len(priors))], 1)

        weights = self._once("ridge", views, all_weights)
        for rows in row_blocks(*self.smoothed.shape):
            out[rows] = torch.tensordot(self.smoothed.take(rows), weights, 1)
        shares = out.add_(priors).clamp_(min=LEAST_SHARE / out.shape[2])
        return shares.div_(shares.sum(2, keepdim=True))

    def _centroid_similarities(self, inferred: Tensor, views: slice, out: Tensor) -> Tensor:
        """Self-training: how like each bin's centroid, over all hyperedges, its features are."""
        own = self.own
        blocks = list(row_blocks(*self.own.values.shape))

        def centroids() -> Tensor:
            sums = sum(torch.tensordot(own.rows(rows).T, inferred[rows], 1) for rows in blocks)
            means = sums / (inferred.sum(0) + 1e-6)
            means -= means.mean(2, keepdim=True)
            spread = (means * torch.tensordot(self._gram, means, 1)).sum(0).mean(1)
            return means / (spread[:, None] / len(out) + 1e-20).sqrt()  # logits of variance 1

        weights = self._once("centroids", views, centroids).contiguous()
        for rows in blocks:
            out[rows] = torch.tensordot(own.rows(rows), weights, 1).softmax(2)
        return out

    @cached_property
    def _gram(self) -> Tensor:
        gram = torch.zeros(len(self.own.mean), len(self.own.mean))
        for block in map(self.own.rows, row_blocks(*self.own.values.shape)):
            gram.addmm_(block.T, block)
        return gram

    def _once(self, name: str, views: slice, learn: Callable[[], Tensor]) -> Tensor:
        """Features × views × bins of weights. They become a constant once every view has them."""
        if name in self.constants:
            return self.constants[name][:, views]
        learned = learn()
        self._learned[name].append(learned)
        if views.stop == VIEWS:
            self.constants[name] = torch.cat(self._learned[name], 1)
        return learned


def _times(operator: Matrix, values: Tensor) -> Tensor:
    """`operator` applied to every view and bin in one product."""
    return operator.times_into(values, blank(operator.shape[0], *values.shape[1:]))


class VertexInputs(NamedTuple):
    """The direction of a vertex's features, its degree, and any columns of kernel evidence."""

    features: Centred
    log_degrees: Tensor
    evidence: Tensor

    @property
    def width(self) -> int:
        return len(self.features.mean) + 1 + self.evidence.shape[1]

    def rows(self, index: Tensor) -> Tensor:
        direction = normalize(self.features.rows(index))
        return torch.cat([direction, self.log_degrees[index] / 4 - 0.5, self.evidence[index]], 1)


class HyperedgeInputs:
    """A row for each hyperedge of `copies`, as seen through its view.

    Its blocks are the evidence's log ratios to the prior, its differences from the prior, the
    context (how much evidence there is, and three counts), the shape, and the smoothed features.
    """

    def __init__(
        self,
        whole: Batch,
        folds: Folds,
        copies: Unfolded,
        constants: Constants,
        components: int,
        omit: Collection[str],
    ) -> None:
        self._originals = copies.originals
        self._views = copies.views
        rows = len(copies.views)
        pieces = piece_count(omit)
        bins = folds.labels.shape[2]
        width = min(components, whole.hyperedge_features.shape[1])
        require_memory(
            4 * rows * ((pieces + 2) * bins + width),
            f"mix-dhn with {bins} bins",
            "Try --method kl-dhn, or a lower --model.options.components",
        )
        self.priors = constants.once("priors", folds.priors)
        own = reduce_features(whole.hyperedge_features, components, constants, "hyperedge")
        self._smoothed = smooth_features(whole, own, constants)
        evidence = Evidence(whole, folds, own, self._smoothed, constants, omit)
        self._masses, usual = _gather_masses(evidence, copies, pieces, bins)
        usual_masses = [constants.once(f"mass_{n}", mass.clone) for n, mass in enumerate(usual)]
        self._faint = FAINT * torch.stack(usual_masses)[:, None] + 1e-12

        degrees = whole.hypergraph.hyperedge_degrees
        sizes = torch.from_numpy(np.stack([degrees.members, degrees.linked], 1)).float()
        witnesses = evidence.witnesses[copies.originals, copies.views]
        self._counts = torch.cat([sizes.log1p_().sub_(1)[copies.originals], witnesses.log1p()], 1)
        if "shape" in omit:
            self._shapes = torch.zeros(1, SHAPE_WIDTH).expand(len(sizes), -1)
        else:
            self._shapes = shape_features(whole, constants).mul_(SHAPE_SCALE)

    def rows(self, index: Tensor) -> Tensor:
        originals = self._originals[index]
        priors = self.priors[self._views[index], None]
        mass = self._masses.index_select(0, index).div_(self._faint)
        total = mass.sum(2, keepdim=True) + 1
        floor = LEAST_SHARE / mass.shape[2]
        shares = mass.add_(priors).div_(total)
        blocks = [
            (shares + floor).div_(priors + floor).log_().flatten(1),
            shares.sub_(priors).flatten(1),
            total[:, :, 0].log() / 3 - 1,
            self._counts[index],
            self._shapes.index_select(0, originals),
            self._smoothed.take(originals),
        ]
        return torch.cat(blocks, 1)


def _gather_masses(
    evidence: Evidence, copies: Unfolded, pieces: int, bins: int
) -> tuple[Tensor, Tensor]:
    """Copies × pieces × bins, and each piece's mean mass over every hyperedge and view."""
    masses = blank(len(copies.views), pieces, bins)
    usual = torch.zeros(pieces)
    together = max(1, COLUMNS_TOGETHER // bins)
    for first in range(0, VIEWS, together):
        views = slice(first, min(first + together, VIEWS))
        (held_out,) = torch.where((copies.views >= first) & (copies.views < min(views.stop, FOLDS)))
        places = copies.originals[held_out], copies.views[held_out] - first
        for number, piece in enumerate(evidence.pieces(views)):
            usual[number] += piece.sum() / (len(piece) * VIEWS)
            masses[held_out, number] = piece[places]
            if views.stop == VIEWS:
                masses[: len(piece), number] = piece[:, -1]
    return masses, usual
