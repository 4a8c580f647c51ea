"""The features that topics are regressed on."""

from dataclasses import replace

import torch
from torch import Tensor

from softdhn.nn.hypergraph.batch import Batch
from softdhn.nn.hypergraph.matrix import Matrix
from softdhn.nn.hypergraph.operators import degree_power, scaled
from softdhn.nn.hypergraph.products import row_blocks
from softdhn.nn.networks.base import Constants
from softdhn.nn.networks.hypergraph.mix_dhn.description import reduced, smoothed
from softdhn.nn.networks.hypergraph.mix_dhn.topics.ridge import Block

# Tuned as in evidence.py.
RESTART, LINK_SHARE = 0.06, 0.8
COMPONENT_PENALTY = 0.3  # times the mean squared length of a column


class Descriptions:
    """Four accounts of each hyperedge, with rows of about length 1.

    Attributes:
        own: Its features as they are, such as the whole vocabulary.
        components: Their leading components, in which few topics go further.
        smoothed: Those, diffused over links and shared members.
        members: Which vertices it has.
    """

    def __init__(self, whole: Batch, components: int, constants: Constants) -> None:
        features, (count, width) = whole.hyperedge_features, whole.hyperedge_features.shape
        are_words = constants.once("are_words", lambda: torch.tensor(features.is_sparse))
        if are_words:
            features = features.dampened()
        leading = reduced(features, components, constants, "hyperedge")
        lengths, gram = torch.empty(count, 1), torch.zeros(2 * leading.mean.shape)
        for rows in row_blocks(*leading.values.shape):
            centred = leading.rows(rows)
            lengths[rows] = centred.norm(dim=1, keepdim=True).clamp(min=1e-6)
            centred /= lengths[rows]
            gram += centred.T @ centred
        gram += (COMPONENT_PENALTY * gram.diag().mean() + 1e-6) * torch.eye(len(gram))
        self._inverse_gram = torch.linalg.inv(gram)

        ones = torch.ones(count, 1)
        mean = constants.once("own_mean", lambda: features.transposed_times(ones)[:, 0] / count)
        self.own = Block(features, mean, ones if are_words else ones / lengths.mean())
        self.components = Block(Matrix(leading.values.numpy()), leading.mean, 1 / lengths)
        whole = replace(whole, hyperedge_features=features)
        spread = smoothed(whole, leading, constants, RESTART, LINK_SHARE)
        self.smoothed = Block.of(Matrix(spread.numpy()))
        sizes = whole.hypergraph.hyperedge_degrees.members
        self.members = Block.of(Matrix(scaled(whole.hypergraph.members, degree_power(sizes, -0.5))))
        self._uses = count * mean.abs()[:, None] + 1 if are_words else torch.ones(width, 1)

    def component_weights(self, values: Tensor) -> Tensor:
        """Of a ridge regression from `components` to `values`, which has every hyperedge."""
        return self._inverse_gram @ self.components.transposed_times(values)

    def through_words(self, values: Tensor) -> Tensor:
        """Each word gets the mean of `values` where it occurs, and each hyperedge its words'."""
        return self.own.times(self.own.transposed_times(values) / self._uses)
