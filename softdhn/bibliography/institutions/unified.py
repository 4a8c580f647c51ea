"""Tying a paper's list of unified names to its addresses, which Web of Science leaves undone.

An address may have no name or several, and the list follows the order of the addresses. So the
two are aligned, by how alike they are and by what other papers show. A name that may as well be
another organisation's is tied to no address.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import product
from typing import NamedTuple, TypeVar

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer

from softdhn.bibliography.institutions.keys import fold_text, initials, name_key, stated_acronym
from softdhn.bibliography.institutions.spellings import Spelling
from softdhn.data.importers.groups import chunks

USUAL = 0.5  # of a spelling's papers, for a unified name to be its own
# Each kind of evidence lies between 0 and 1. These round weights and limits were chosen by reading
# ties in the Web of Science files of benchmarks/places.py.
LIKENESS_WEIGHT = 2
OUT_OF_ORDER = 1  # the cost of going back to an earlier address
CLEAR_LEAD = 0.3  # of the best address over the next, for a tie
MOST_NAMES = 12  # of one address

T = TypeVar("T", bound=Hashable)


class PaperAddress(NamedTuple):
    """An address, with the first organisation that it names."""

    text: str
    organisation: Spelling
    towns: tuple[str, ...]
    country: str

    @property
    def site(self) -> tuple[Spelling, tuple[str, ...]]:
        """The organisation and its town, which its departments share."""
        return self.organisation, self.towns[-1:]


class PaperAddresses(NamedTuple):
    """A paper's addresses and unified names, both in the export's order.

    A name recurs for each address that has it.
    """

    addresses: Sequence[PaperAddress]
    names: Sequence[str]


class UnifiedNames:
    """Aligns the unified names of each paper with its addresses.

    Attributes:
        ties: For each paper, the names of each of its addresses.
        usual: For an organisation, the unified name that it mostly stands for.
    """

    def __init__(self, papers: Sequence[PaperAddresses]) -> None:
        self._likeness = _likeness(
            {pair for each in papers for pair in product(each.addresses, set(each.names))}
        )
        self._organisations = Counter(one for each in papers for one in _organisations(each))
        self._names = Counter(name for each in papers for name in set(each.names))
        self._together = Counter(
            pair for each in papers for pair in product(_organisations(each), set(each.names))
        )
        self._in_country = Counter(
            pair
            for each in papers
            for pair in product({address.country for address in each.addresses}, set(each.names))
        )
        self.ties = list(map(self._align, papers))
        usual_names = self._usual_names(papers)
        self.usual = {organisation: names[0] for organisation, names in usual_names.items()}

        # A list that was rid of its repeats has a name once, though two campuses share it.
        if all(len(set(paper.names)) == len(paper.names) for paper in papers):
            for paper, ties in zip(papers, self.ties, strict=True):
                for address, names in zip(paper.addresses, ties, strict=True):
                    own = usual_names.get(address.organisation, [])
                    names.update(name for name in own if name in paper.names)

    def _score(self, address: PaperAddress, name: str) -> float:
        """How well a name fits an address: by their letters, and by other papers with both."""
        organisation = address.organisation
        # This paper is not counted, as it shows the same for all its addresses.
        with_name = (self._together[organisation, name] - 1) / self._organisations[organisation]
        in_country = (self._in_country[address.country, name] - 1) / self._names[name]
        likeness = self._likeness[address, name]
        return LIKENESS_WEIGHT * likeness + with_name + in_country

    def _align(self, paper: PaperAddresses) -> list[set[str]]:
        """The names of each of a paper's addresses."""
        if len(paper.addresses) < 2 or not paper.names:
            return [set(paper.names) for _ in paper.addresses]
        by_name = {
            name: [self._score(address, name) for address in paper.addresses]
            for name in set(paper.names)
        }
        fits = np.array([by_name[name] for name in paper.names])
        ties: list[set[str]] = [set() for _ in paper.addresses]
        for name, scores in zip(paper.names, _best_scores(fits, paper.names), strict=True):
            best = np.flatnonzero(scores > scores.max() - CLEAR_LEAD).tolist()
            # It does not matter which of two departments in one town was meant.
            if len({paper.addresses[number].site for number in best}) == 1:
                for number in best:
                    ties[number].add(name)
        return ties

    def _usual_names(self, papers: Sequence[PaperAddresses]) -> dict[Spelling, list[str]]:
        """The names that an organisation has on most of its papers, the most fitting first."""
        counts: Counter[tuple[Spelling, str]] = Counter()
        likeness: defaultdict[tuple[Spelling, str], float] = defaultdict(float)
        for paper, ties in zip(papers, self.ties, strict=True):
            pairs = set()
            for address, names in zip(paper.addresses, ties, strict=True):
                if not address.organisation.key:
                    continue
                for name in names:
                    pair = (address.organisation, name)
                    pairs.add(pair)
                    likeness[pair] = max(likeness[pair], self._likeness[address, name])
            counts.update(pairs)

        ranked = defaultdict(list)
        for (organisation, name), count in counts.items():
            share = count / self._organisations[organisation]
            if share >= USUAL:
                # A campus goes before its system, which has other campuses too.
                fit = likeness[organisation, name] + share + count / self._names[name]
                ranked[organisation].append((-fit, name))
        return {each: [name for _, name in sorted(names)] for each, names in ranked.items()}


def _organisations(paper: PaperAddresses) -> set[Spelling]:
    return {address.organisation for address in paper.addresses}


def _best_scores(fits: np.ndarray, names: Sequence[str]) -> np.ndarray:
    """For each name and address, the score of the best alignment that ties them.

    An alignment cuts the names into runs, and gives each run to an address.
    """
    before = _best_before(fits, names)
    after = _best_before(fits[::-1, ::-1], names[::-1])[::-1, ::-1]
    scores = np.full(fits.shape, -np.inf)
    for end in range(1, len(names) + 1):
        for start in _starts(names, end):
            whole = before[start] + fits[start:end].sum(0) + after[end]
            scores[start:end] = np.maximum(scores[start:end], whole)
    return scores


def _best_before(fits: np.ndarray, names: Sequence[str]) -> np.ndarray:
    """Viterbi's recursion: the best score of the first names, given the address of the next."""
    before = np.zeros((len(names) + 1, fits.shape[1]))
    for end in range(1, len(names) + 1):
        runs = [before[start] + fits[start:end].sum(0) for start in _starts(names, end)]
        ended = np.max(runs, axis=0)
        before[end] = ended.max() - OUT_OF_ORDER
        before[end, 1:] = np.maximum(before[end, 1:], np.maximum.accumulate(ended)[:-1])
    return before


def _starts(names: Sequence[str], end: int) -> Iterator[int]:
    """Where a run that ends there may start. An address has no name twice."""
    for start in range(end - 1, max(end - MOST_NAMES, 0) - 1, -1):
        if names[start] in names[start + 1 : end]:
            return
        yield start


def _likeness(pairs: Iterable[tuple[PaperAddress, str]]) -> dict[tuple[PaperAddress, str], float]:
    """How alike each address and name are, by trigrams, which an abbreviation mostly keeps.

    Half is the name's cosine with the organisation, and half is how much of it the whole address
    holds. Its acronym there counts as all of it.
    """
    pairs = list(pairs)
    if not pairs:
        return {}
    address_rows = _numbers(address for address, _ in pairs)
    name_rows = _numbers(name for _, name in pairs)
    address_keys = [name_key(fold_text(address.text)) for address in address_rows]
    name_keys = list(map(name_key, name_rows))
    acronyms = [{stated_acronym(name), initials(name)} for name in name_rows]

    trigrams = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 3), binary=True)
    trigrams.fit(["blank", *address_keys, *name_keys])  # it refuses texts that are all empty
    names = trigrams.transform(name_keys)
    address_trigrams = trigrams.transform(address_keys).sign()
    organisations = trigrams.transform([address.organisation.key for address in address_rows])

    def score(batch: Sequence[tuple[PaperAddress, str]]) -> Iterator[float]:
        rows = [address_rows[address] for address, _ in batch]
        columns = [name_rows[name] for _, name in batch]
        cosines = organisations[rows].multiply(names[columns]).sum(1).A1
        held = address_trigrams[rows].multiply(names[columns].power(2)).sum(1).A1
        for (address, _), row, column, cosine, share in zip(
            batch, rows, columns, cosines.tolist(), held.tolist(), strict=True
        ):
            if address.organisation.key and address.organisation.key in acronyms[column]:
                cosine = 1
            words = address_keys[row].split()
            if any(len(word) > 2 and word in acronyms[column] for word in words):
                share = 1
            yield (cosine + share) / 2

    values = (value for batch in chunks(pairs) for value in score(batch))
    return dict(zip(pairs, values, strict=True))


def _numbers(entries: Iterable[T]) -> dict[T, int]:
    return {entry: number for number, entry in enumerate(dict.fromkeys(entries))}
