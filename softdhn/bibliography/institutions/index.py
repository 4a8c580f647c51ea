"""Which of a dataset's institutions an address from elsewhere names."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cache

import pandas as pd

from softdhn.bibliography.institutions.addresses import addresses_in
from softdhn.bibliography.institutions.keys import is_common, name_key, stated_acronym
from softdhn.bibliography.institutions.locating import SPELLINGS, spelling_pairs
from softdhn.bibliography.institutions.spellings import Spelling
from softdhn.bibliography.institutions.unified import USUAL
from softdhn.data.attributes import split_cells
from softdhn.data.dataset import Dataset

MOST_WORDS = 10  # of an institution's name
# After a university's name, each of these stems makes it the name of another.
_LENGTHENING = frozenset({"tech", "sci", "appl", "aeronaut", "posts", "finance", "econ", "press"})

_BETWEEN_ADDRESSES = re.compile(r"[;；\n]")
# These may part two institutions, or stand within the address of one.
_MARKS = re.compile(r"[|/、\t()（）\[\]<>{}*†‡§¹²³⁴-⁹]|\b\d\d?(?= ?[A-Z])")
_JOINING = re.compile(r" and | [&+–—-] ")


class InstitutionIndex:
    """Finds a dataset's institutions in other texts, by the names in its `institutions` columns."""

    def __init__(self, dataset: Dataset) -> None:
        self._countries = home_countries(dataset)
        self._by_key: defaultdict[str, set[str]] = defaultdict(set)
        for spelling, name in _usual_institutions(dataset):
            self._add_spelling(spelling, name)
        for details in (dataset.hyperedge_details, dataset.member_details):
            for name in split_cells(details.get("institutions")).unique().tolist():
                self._add_spelling(name, name)
        # Texts repeat their parts, so these three are remembered.
        self._found = cache(self.find)
        self._in_part = cache(self._find_in_part)
        self._within = cache(self._find_within)

    def find(self, addresses: str | Iterable[str]) -> set[str]:
        """The known institutions that addresses, or institutions' names, stand for."""
        found = set()
        for text in [addresses] if isinstance(addresses, str) else addresses:
            if whole := self._by_key.get(name_key(text)):
                found |= whole
                continue
            for address in addresses_in(text):
                for written in address.names:
                    key, country = Spelling.from_name(written, address.country)
                    found.update(
                        name
                        for name in self._by_key.get(key, ())
                        if not country or self._countries.get(name, country) == country
                    )
        return found

    def add(self, addresses: Iterable[str]) -> None:
        """Learns the institutions in addresses that it lacks. Call it before `named_in`."""
        for text in addresses:
            for part in filter(str.strip, re.split("[;|/]", text)):
                names = [name for address in addresses_in(part) for name in address.names]
                for name in names:
                    if not self.find(name):
                        self._add_spelling(name, name)

    def named_in(self, text: str, is_address: bool = True) -> set[str]:
        """Every institution in a text that may hold several, and people's names among them.

        Unless it `is_address`, a name of one word does not count.
        """
        parts = filter(None, map(str.strip, _BETWEEN_ADDRESSES.split(text)))
        return {name for part in parts for name in self._in_part(part, is_address)}

    def beside_names(self, byline: str) -> set[str]:
        """The institutions in a byline, even of one word, as in "Ada Ash, Weirsoft"."""
        pieces = re.split(r"[,;\n]", _JOINING.sub(",", _MARKS.sub(",", byline)))
        keys = (name_key(piece) for piece in pieces)
        # A shorter key may be an initial, and that of AT&T is one letter.
        return {name for key in keys if len(key) > 2 for name in self._by_key.get(key, ())}

    def _add_spelling(self, spelling: str, name: str) -> None:
        for key in filter(None, (name_key(spelling), stated_acronym(spelling))):
            self._by_key[key].add(name)

    def _find_in_part(self, text: str, is_address: bool) -> set[str]:
        pieces = _MARKS.split(text)
        found = {
            name for piece in pieces for each in piece.split(",") for name in self._within(each)
        }
        if is_address:
            found |= self.find(text)
            pieces += [each for piece in pieces for each in _JOINING.split(piece)]
            # A piece may have lost its country, which a common name needs.
            others = (self._found(piece.strip(" ,")) for piece in set(pieces) - {text})
            found |= {name for names in others for name in names if not is_common(name_key(name))}
        return found

    def _find_within(self, text: str) -> set[str]:
        """The institutions that a run of the text's words names, the longest run first."""
        words = name_key(re.sub(r"\d+", " ", text)).split()
        found = set()
        for start in range(len(words) - 1):
            for end in range(min(start + MOST_WORDS, len(words)), start + 1, -1):
                run = words[start:end]
                names = self._by_key.get(" ".join(run)) or self._reordered(run)
                if names and not is_common(" ".join(run)):
                    # "Tarn University" is not within "Tarn University of Technology".
                    if _LENGTHENING.isdisjoint(words[end : end + 1]):
                        found |= names
                    break
        return found

    def _reordered(self, words: list[str]) -> set[str] | None:
        """Looks up "Tarn University" for "University of Tarn", and the reverse."""
        if words[0] == "univ":
            return self._by_key.get(" ".join([*words[1:], "univ"]))
        return self._by_key.get(" ".join(["univ", *words[:-1]])) if words[-1] == "univ" else None


def _usual_institutions(dataset: Dataset) -> list[tuple[str, str]]:
    """Each spelling with the smallest of the institutions that it usually stands for."""
    pairs = spelling_pairs(dataset.hyperedge_details.get(SPELLINGS))
    counts = pairs.value_counts().reset_index(name="papers")
    counts["size"] = counts.groupby("institution")["papers"].transform("sum")
    is_usual = counts["papers"] >= USUAL * counts.groupby("spelling")["papers"].transform("max")
    # A campus goes before its system, to which all the other campuses belong too.
    smallest = counts[is_usual].sort_values(["size", "institution"]).drop_duplicates("spelling")
    return list(zip(smallest["spelling"], smallest["institution"], strict=True))


def home_countries(dataset: Dataset) -> pd.Series:
    """By institution, the code of the country that it is most often alone with."""
    seen = []
    for table in (dataset.memberships, dataset.hyperedge_details):
        countries = split_cells(table.get("countries"))
        names = split_cells(table.get("institutions"))
        only = countries[~countries.index.duplicated(keep=False)]
        seen.append(pd.DataFrame({"name": names.array, "code": only.reindex(names.index).array}))
    counts = pd.concat(seen).value_counts().sort_index().sort_values(ascending=False, kind="stable")
    return counts.reset_index().drop_duplicates("name").set_index("name")["code"]
