"""Whether the labelled rows can be told from the others, as the newest or the searched-for can.

Labels say how well a model does on the rest only if they are like the rest. Each test here is of
the hypothesis that they are a random sample. Together they doubt about one in 40 that is.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial

import numpy as np
import pandas as pd
import scipy
from scipy.sparse import csr_array, hstack, vstack

from softdhn.data.dataset import Dataset, hyperedge_years
from softdhn.data.encoders.base import leading_directions
from softdhn.data.encoders.words import NEWEST, count_words
from softdhn.nn.hypergraph.structure import Hypergraph

Texts = Callable[[np.ndarray], pd.Series]

# Of each test. That of the subjects has the least power, and the most to find.
SIGNIFICANCE = 0.005
SUBJECTS_SIGNIFICANCE = 0.02
FEWEST_TO_COMPARE = 5  # rows on either side
# With so few of them odd, the whole is still near enough to a random sample.
TOLERATED_SHARE = 0.1
# So that the time does not grow with the dataset. More would find only harmless differences.
MOST_CHOSEN = 1000
MOST_OTHERS = 2000
PERMUTATIONS = 399  # so that p-values are multiples of 1/400
BORROWED_TEXTS = 3  # for a vertex with no text of its own
# Of the words. They found a few of IJCAI's areas among the rest more often than the words did.
COMPONENTS = 30
LEAST_TEXTS_PER_WORD = 3
# Set so that the oldest papers of vispubdata are noticed, and random samples are not.
MARKED = 0.15  # how much larger the share of chosen neighbours must be
CONVINCING = 5  # standard errors; neighbours count each other, so these are too small


class SelectionTest:
    """Compares some rows of a dataset with the others. Their labels play no part.

    Args:
        hypergraph: Its hyperedges are the rows.
        texts: For each kind of text, a function that gives those of some rows.
        numbers: Whole numbers, by what they are, such as "years".
        venues: If the rows have any.
    """

    def __init__(
        self,
        hypergraph: Hypergraph,
        texts: Sequence[Texts],
        numbers: Mapping[str, np.ndarray],
        venues: pd.Series | None = None,
    ) -> None:
        self._hypergraph = hypergraph
        self._texts = texts
        self._numbers = numbers
        self._venues = venues
        everyone = np.random.default_rng(0).permutation(hypergraph.hyperedge_count)
        self._reference = everyone[:MOST_OTHERS]

    @classmethod
    def for_hyperedges(cls, dataset: Dataset) -> "SelectionTest":
        """A test of hyperedges. The title counts alone too, as a search may look only there."""
        text = dataset.hyperedge_attributes.text
        details = dataset.hyperedge_details
        columns = [] if text is None else [text, details.get("name")]
        texts = [column.take for column in columns if column is not None]
        return cls(
            dataset.hypergraph, texts, {"years": hyperedge_years(dataset)}, details.get("venue")
        )

    @classmethod
    def for_vertices(cls, dataset: Dataset) -> "SelectionTest":
        """A test of vertices. One with no text of its own has that of a few of its hyperedges."""
        hypergraph = dataset.hypergraph
        vertices, hyperedges = hypergraph.incidence.nonzero()
        sizes = hypergraph.hyperedge_count, hypergraph.vertex_count
        dual = Hypergraph.from_pairs(*sizes, (hyperedges, vertices), (vertices[:0], vertices[:0]))
        texts: list[Texts] = []
        if dataset.vertex_attributes.text is not None:
            texts = [dataset.vertex_attributes.text.take]
        elif dataset.hyperedge_attributes.text is not None:
            texts = [partial(_borrowed, dataset.hyperedge_attributes.text, hypergraph.incidence)]
        return cls(dual, texts, {"activity": hypergraph.vertex_degrees})

    def difference(self, chosen: np.ndarray) -> str | None:
        """What tells `chosen` from the others, such as "years"; None if nothing does."""
        is_other = ~np.isin(self._reference, chosen)
        others = self._reference[is_other]
        if min(len(chosen), len(others)) < FEWEST_TO_COMPARE:
            return None
        sample = np.random.default_rng(0).permutation(np.sort(chosen))[:MOST_CHOSEN]
        compared = np.concatenate([sample, others])
        count = len(sample)

        for name, numbers in self._numbers.items():
            shift = scipy.stats.ks_2samp(numbers[sample], numbers[others], method="asymp")
            is_shifted = shift.pvalue < SIGNIFICANCE
            if is_shifted or _has_skewed_column(_one_hot(numbers[compared]), count):
                return name
        venues = self._venues
        if venues is not None and _has_skewed_column(_one_hot(venues.take(compared)), count):
            return "venues"
        traits = [words.present_in(sample, is_other) for words in self._words]
        if traits and _has_skewed_column(hstack(traits, format="csr"), count):
            return "words"
        if traits and _is_off_centre(traits[0], count):
            return "words"
        return "neighbours" if are_clustered(self._hypergraph, chosen) else None

    @cached_property
    def _words(self) -> list["_Words"]:
        return [_Words(texts, self._reference) for texts in self._texts]


class _Words:
    """Which words each text has. Those of the `reference` rows are found only once."""

    def __init__(self, texts: Texts, reference: np.ndarray) -> None:
        self._texts = texts
        self._counts, self._words = count_words(texts(reference), NEWEST)

    def present_in(self, rows: np.ndarray, kept_of_reference: np.ndarray) -> csr_array:
        """Texts x words, as 0 or 1: first `rows`, and then the kept ones of the reference."""
        own, words = count_words(self._texts(rows), NEWEST, self._words.tolist())
        others = self._counts[kept_of_reference]
        others.resize(others.shape[0], len(words))
        return (vstack([own, others], format="csr") > 0).astype(np.float32)


def _borrowed(text: pd.Series, incidence: csr_array, vertices: np.ndarray) -> pd.Series:
    """For each vertex, the text of its first few hyperedges."""
    own = incidence[vertices]
    lists = (each[:BORROWED_TEXTS] for each in np.split(own.indices, own.indptr[1:-1]))
    cells = text.array
    return pd.Series([" ".join(cells.take(each).dropna()) for each in lists], dtype=str)


def _one_hot(values: np.ndarray | pd.Series) -> csr_array:
    numbers, _ = pd.factorize(values, use_na_sentinel=False)
    return csr_array((np.ones(len(numbers)), (np.arange(len(numbers)), numbers)))


def _has_skewed_column(traits: csr_array, count: int) -> bool:
    """Whether the first `count` rows have some trait far more or less often than the others.

    This is Fisher's exact test of each column, with Bonferroni's correction.
    """
    totals = traits.sum(0).astype(int)
    is_shared = totals >= LEAST_TEXTS_PER_WORD
    found = traits[:count].sum(0).astype(int)[is_shared]
    pairs = pd.DataFrame({"found": found, "total": totals[is_shared]})
    # Among columns of one total, only the two extremes can have the lowest p-value.
    extremes = pairs.groupby("total")["found"].agg(["min", "max"])
    at_random = scipy.stats.hypergeom(traits.shape[0], extremes.index.to_numpy(), count)
    tails = np.minimum(at_random.cdf(extremes["min"]), at_random.sf(extremes["max"] - 1))
    return bool((2 * tails * len(pairs) < SIGNIFICANCE).any())


def _is_off_centre(words: csr_array, count: int) -> bool:
    """Whether the first `count` texts lean to some subject, though no single word shows it.

    This is a permutation test of the maximum mean discrepancy (Gretton et al. 2012), in the space
    of latent semantic analysis.
    """
    from sklearn.preprocessing import normalize  # slow to import, and most runs test nothing

    totals = words.sum(0)
    is_shared = totals >= LEAST_TEXTS_PER_WORD
    if min(words.shape[0], is_shared.sum()) <= COMPONENTS:
        return False
    weighted = normalize(words[:, is_shared] * np.log(words.shape[0] / totals[is_shared]))
    points = leading_directions(weighted, COMPONENTS, iterations=2, skip=1)
    points -= points.mean(0)

    is_chosen = (np.arange(len(points)) < count).astype(np.float32)
    shuffled = np.random.default_rng(0).permuted(np.tile(is_chosen, (PERMUTATIONS, 1)), axis=1)
    distances = np.linalg.norm(np.vstack([is_chosen, shuffled]) @ points, axis=1)
    return bool(np.mean(distances >= distances[0] - 1e-4) <= SUBJECTS_SIGNIFICANCE)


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
    own = shares[is_known[has_some]]
    others = shares[~is_known[has_some]]
    if min(len(own), len(others)) < 2:
        return False
    error = np.sqrt(own.var(ddof=1) / len(own) + others.var(ddof=1) / len(others))
    return bool(own.mean() - others.mean() > max(MARKED, CONVINCING * error))
