"""What the training topics say about every hyperedge's topic.

A piece of evidence is hyperedges × views × bins. Each bin's scores have mean 0 and variance 1 over
the hyperedges, so that the same few weights suit rare and common topics, and few or many labels.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property, partial

import torch
from torch import Tensor

from softdhn.nn.hypergraph.batch import Batch
from softdhn.nn.hypergraph.matrix import Matrix
from softdhn.nn.hypergraph.operators import degree_power
from softdhn.nn.hypergraph.products import row_blocks
from softdhn.nn.networks.diffusion import diffuse_
from softdhn.nn.networks.hypergraph.mix_dhn.topics.features import Descriptions
from softdhn.nn.networks.hypergraph.mix_dhn.topics.folds import Views
from softdhn.nn.networks.hypergraph.mix_dhn.topics.ridge import regressed

# The numbers here were set by hand on Cora, vispubdata and dblp-52k, with 1% to 50% of them known.
# Each piece: its ingredient, its weight in the logits before training, and in the first guess.
TOPIC_PIECES = {
    "text": ("regression", 0.05, 0),
    "diffused text": ("regression", 0.1, 0.6),
    "smoothed text": ("regression", 0.2, 0.6),
    "text and members": ("regression", 0.3, 0.8),
    "diffused topics": ("diffusion", 0.2, 0.5),
    "links": ("inference", 0.25, 0),
    "members": ("inference", 0.1, 0),
    "components": ("centroids", 0.4, 0),
    "words": ("centroids", 0.2, 0),
}
# Each regression: the weights of the `Descriptions` in its kernel, and its penalty.
KERNELS: dict[str, tuple[dict[str, float], float]] = {
    "text": ({"own": 1, "components": 0.2}, 1),
    "smoothed text": ({"smoothed": 1}, 1.5),
    "text and members": ({"own": 1, "components": 0.1, "smoothed": 0.7, "members": 0.4}, 1),
}
VARIANCE_FLOOR = 0.01  # of the mean bin's, so that a topic with no example stays silent
FAINT, REACH_PRIOR = 0.05, 2  # of the usual mass of diffused topics; and so many of that are added
MEMBERS_PRIOR = 0.1  # added to the weight of the members' other hyperedges, which may be none

far_ = partial(diffuse_, steps=12, restart=0.06, link_share=0.6)
near_ = partial(diffuse_, steps=6, restart=0.15, link_share=0.7)
nearest_ = partial(diffuse_, steps=2, restart=0.5, link_share=0.8)


@dataclass
class TopicEvidence:
    """Iterating gives the name and the scores of each piece, one in memory at a time.

    The first round works from the known topics alone. Its pieces make a guess at all the others,
    and the second round learns from those too.
    """

    whole: Batch
    described: Descriptions
    views: Views
    omit: Collection[str]

    @cached_property
    def reach(self) -> Tensor:
        """Hyperedges × views × 1: how much of the known topics diffuses there; 1 is faint."""
        mass = far_(self.whole, self.views.everywhere(self.views.weights))
        return mass / (FAINT * mass.mean(0) + 1e-12)

    def __iter__(self) -> Iterator[tuple[str, Tensor]]:
        views = self.views
        logits = views.priors().log().repeat(len(views.hidden), 1, 1)
        for name, scores in self._standardised(self._first_round()):
            logits.add_(scores, alpha=TOPIC_PIECES[name][2])
            yield name, scores
            del scores
        guess = logits.softmax(2)
        del logits
        guess[views.rows] = guess[views.rows].lerp(views.topics, views.weights)
        yield from self._standardised(self._second_round(guess.sub_(guess.mean(0)).flatten(1)))

    def _first_round(self) -> Iterator[tuple[str, Tensor]]:
        views, residuals = self.views, self.views.topics - self.views.priors()
        weights = views.weights.expand_as(residuals).flatten(1)
        for name, (kernel, penalty) in KERNELS.items():
            blocks = [(share, getattr(self.described, block)) for block, share in kernel.items()]
            scores = regressed(blocks, views.rows, residuals.flatten(1), weights, penalty)
            if name == "text":
                yield "diffused text", near_(self.whole, scores.clone())
            yield name, scores
            del scores
        arrived = far_(self.whole, views.everywhere(views.weights * residuals))
        yield "diffused topics", arrived.div_(self.reach + REACH_PRIOR)

    def _second_round(self, guess: Tensor) -> Iterator[tuple[str, Tensor]]:
        whole, known = self.whole, self.described
        linked = torch.from_numpy(degree_power(whole.hypergraph.hyperedge_degrees.linked, -1))
        yield "links", (Matrix(whole.hypergraph.undirected_links) @ guess).mul_(linked[:, None])
        degrees = torch.from_numpy(degree_power(whole.hypergraph.vertex_degrees, -1))
        own_share = whole.mean_over_members(degrees[:, None])
        of_members = whole.mean_over_members(whole.mean_over_hyperedges(guess))
        of_members.addcmul_(own_share, guess, value=-1)
        yield "members", of_members.div_(1 + MEMBERS_PRIOR - own_share)
        del of_members
        yield "components", known.components.times(known.component_weights(guess))
        yield "words", nearest_(whole, known.through_words(guess))

    def _standardised(self, pieces: Iterator[tuple[str, Tensor]]) -> Iterator[tuple[str, Tensor]]:
        """By the hyperedges that the view lacks: those that it has echo their own topics."""
        hidden, count = self.views.hidden, self.views.hidden.sum(0).clamp(min=1)
        for name, scores in pieces:
            if TOPIC_PIECES[name][0] in self.omit:
                continue
            scores = scores.view(*hidden.shape[:2], -1)
            blocks = list(row_blocks(len(hidden), scores[0].numel()))
            scores -= sum((scores[rows] * hidden[rows]).sum(0) for rows in blocks) / count
            variance = sum((scores[rows] ** 2 * hidden[rows]).sum(0) for rows in blocks) / count
            floor = VARIANCE_FLOOR * variance.mean(1, keepdim=True) + 1e-14
            yield name, scores.div_((variance + floor).sqrt())
            del scores
