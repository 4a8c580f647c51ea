"""Whether some hyperedges can be told from the others, as the newest or the searched-for can.

Labels say how well a model does on the rest only if they are like the rest. Each test here is of
the hypothesis that they are a random sample. Together they doubt about one in 100 that is.
"""

from functools import cached_property

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, hstack, vstack
from scipy.stats import hypergeom, ks_2samp
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from softdhn.data.dataset import Dataset
from softdhn.data.encoders.tokenisers import NEWEST
from softdhn.data.encoders.words import count_words
from softdhn.hypergraph.structure import Hypergraph
from softdhn.importers.identifiers import years_of

SIGNIFICANCE = 0.005  # of each test
FEWEST_TO_COMPARE = 5  # hyperedges on either side
# With so few of them odd, the whole is still near enough to a random sample.
TOLERATED_SHARE = 0.1
# So that the time does not grow with the dataset. More would find only harmless differences.
MOST_CHOSEN, MOST_OTHERS = 1000, 2000
PERMUTATIONS = 399
# Of the words. They found a few of IJCAI's areas among the rest more often than the words did.
COMPONENTS, LEAST_TEXTS_PER_WORD = 30, 3
# Set so that the oldest papers of vispubdata are noticed, and random samples are not.
MARKED = 0.15  # how much larger the share of chosen neighbours must be
CONVINCING = 5  # standard errors; neighbours count each other, so these are too small


class SelectionTest:
    """Compares some of a dataset's hyperedges with the others. Their topics play no part."""

    def __init__(self, dataset: Dataset) -> None:
        self._dataset = dataset
        self._years = years_of(dataset)
        everyone = np.random.default_rng(0).permutation(len(dataset.hyperedges))
        self._reference = everyone[:MOST_OTHERS]

    def difference(self, chosen: np.ndarray) -> str | None:
        """What tells `chosen` from the others, such as "years"; None if nothing does."""
        dataset = self._dataset
        is_other = ~np.isin(self._reference, chosen)
        others = self._reference[is_other]
        if min(len(chosen), len(others)) < FEWEST_TO_COMPARE:
            return None
        sample = np.random.default_rng(0).permutation(np.sort(chosen))[:MOST_CHOSEN]
        compared = np.concatenate([sample, others])

        years = self._years[compared]
        shift = ks_2samp(years[: len(sample)], years[len(sample) :], method="asymp")
        if shift.pvalue < SIGNIFICANCE or _has_telling_column(_one_hot(years), len(sample)):
            return "years"
        venues = dataset.hyperedge_details.get("venue")
        if venues is not None and _has_telling_column(_one_hot(venues.iloc[compared]), len(sample)):
            return "venues"
        traits = [column.of(sample, is_other) for column in self._texts]
        if traits and _has_telling_column(hstack(traits, format="csr"), len(sample)):
            return "words"
        if traits and _is_off_centre(traits[0], len(sample)):
            return "words"
        return "members and links" if are_clustered(dataset.hypergraph, chosen) else None

    @cached_property
    def _texts(self) -> list["_Words"]:
        """The whole text, and the title alone, as a search may look only there."""
        text = self._dataset.hyperedge_attributes.text
        columns = [] if text is None else [text, self._dataset.hyperedge_details.get("name")]
        return [_Words(column, self._reference) for column in columns if column is not None]


class _Words:
    """Which words each text has. Those of the `reference` rows are found only once."""

    def __init__(self, text: pd.Series, reference: np.ndarray) -> None:
        self._text = text
        self._counts, self._words = count_words(text.iloc[reference], NEWEST)

    def of(self, rows: np.ndarray, kept_of_reference: np.ndarray) -> csr_array:
        own, words = count_words(self._text.iloc[rows], NEWEST, self._words.tolist())
        others = self._counts[kept_of_reference]
        others.resize(others.shape[0], len(words))
        return (vstack([own, others], format="csr") > 0).astype(np.float32)


def _one_hot(values: np.ndarray | pd.Series) -> csr_array:
    numbers, _ = pd.factorize(values, use_na_sentinel=False)
    return csr_array((np.ones(len(numbers)), (np.arange(len(numbers)), numbers)))


def _has_telling_column(traits: csr_array, count: int) -> bool:
    """Whether the first `count` rows have some trait far more or less often than the others.

    This is Fisher's exact test of each column, with Bonferroni's correction.
    """
    totals = traits.sum(0).astype(int)
    is_shared = totals >= LEAST_TEXTS_PER_WORD
    found = traits[:count].sum(0).astype(int)[is_shared]
    pairs = pd.DataFrame({"found": found, "total": totals[is_shared]})
    # Among columns of one total, only the two extremes can have the lowest p-value.
    extremes = pairs.groupby("total")["found"].agg(["min", "max"])
    chance = hypergeom(traits.shape[0], extremes.index.to_numpy(), count)
    tails = np.minimum(chance.cdf(extremes["min"]), chance.sf(extremes["max"] - 1))
    return bool((2 * tails * len(pairs) < SIGNIFICANCE).any())


def _is_off_centre(words: csr_array, count: int) -> bool:
    """Whether the first `count` texts lean to some subject, though no single word shows it.

    This is a permutation test of the maximum mean discrepancy (Gretton et al. 2012), in the space
    of latent semantic analysis.
    """
    totals = words.sum(0)
    is_shared = totals >= LEAST_TEXTS_PER_WORD
    if min(words.shape[0], is_shared.sum()) <= COMPONENTS:
        return False
    weighted = normalize(words[:, is_shared] * np.log(words.shape[0] / totals[is_shared]))
    directions, sizes, _ = randomized_svd(weighted, COMPONENTS, n_iter=2, random_state=0)
    points = normalize((directions * sizes)[:, 1:])  # the first is what all texts have in common
    points -= points.mean(0)

    is_chosen = (np.arange(len(points)) < count).astype(np.float32)
    shuffled = np.random.default_rng(0).permuted(np.tile(is_chosen, (PERMUTATIONS, 1)), axis=1)
    distances = np.linalg.norm(np.vstack([is_chosen, shuffled]) @ points, axis=1)
    return bool(np.mean(distances >= distances[0] - 1e-4) <= SIGNIFICANCE)


def are_clustered(hypergraph: Hypergraph, known: np.ndarray) -> bool:
    """Whether the `known` hyperedges keep together, by links and shared members.

    In a random sample, being known is not assortative (Newman 2003).
    """
    is_known = np.bincount(known, minlength=hypergraph.hyperedge_count) > 0
    weights = 1 / (hypergraph.vertex_degrees - 1).clip(min=1)  # each member counts once

    def around(values: np.ndarray) -> np.ndarray:
        members = hypergraph.members
        others = members @ (weights * (hypergraph.incidence @ values)) - members @ weights * values
        return others + hypergraph.undirected_links @ values

    neighbours = around(np.ones(len(is_known)))
    has_some = neighbours > 0.5
    shares = around(is_known.astype(float))[has_some] / neighbours[has_some]
    own, others = shares[is_known[has_some]], shares[~is_known[has_some]]
    if min(len(own), len(others)) < 2:
        return False
    error = np.sqrt(own.var(ddof=1) / len(own) + others.var(ddof=1) / len(others))
    return bool(own.mean() - others.mean() > max(MARKED, CONVINCING * error))
