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
    """Answers with the names of the `institutions` columns."""

    def __init__(self, dataset: Dataset) -> None:
        self._countries = home_countries(dataset)
        pairs = spelling_pairs(dataset.hyperedge_details.get(SPELLINGS))
        counts = pairs.value_counts().reset_index(name="papers")
        counts["size"] = counts.groupby("institution")["papers"].transform("sum")
        usual = counts["papers"] >= USUAL * counts.groupby("spelling")["papers"].transform("max")
        # A campus goes before its system, to which all the other campuses belong too.
        narrowest = counts[usual].sort_values(["size", "institution"]).drop_duplicates("spelling")
        sides = (dataset.hyperedge_details, dataset.member_details)
        names = pd.concat(split_cells(side.get("institutions")) for side in sides).unique().tolist()
        self._named: defaultdict[str, set[str]] = defaultdict(set)
        for spelling, name in [*narrowest.iloc[:, :2].to_numpy(), *zip(names, names, strict=True)]:
            for key in filter(None, (name_key(spelling), stated_acronym(spelling))):
                self._named[key].add(name)
        self._found = cache(self.find)
        self._in_part = cache(self._find_in_part)
        self._within = cache(self._find_within)

    def find(self, addresses: str | Iterable[str]) -> set[str]:
        """Of addresses or institutions' names. Those that the dataset lacks are left out."""
        found = set()
        for text in [addresses] if isinstance(addresses, str) else addresses:
            if whole := self._named.get(name_key(text)):
                found |= whole
                continue
            for address in addresses_in(text):
                for key, country in (Spelling.of(name, address.country) for name in address.names):
                    bearers = self._named.get(key, ())
                    found |= {
                        name
                        for name in bearers
                        if not country or self._countries.get(name, country) == country
                    }
        return found

    def add(self, addresses: Iterable[str]) -> None:
        """Learns those of their institutions that the dataset lacks. It comes before `named_in`."""
        for text in addresses:
            for part in filter(str.strip, re.split("[;|/]", text)):
                names = [name for address in addresses_in(part) for name in address.names]
                for name in names:
                    if not self.find(name):
                        for key in filter(None, (name_key(name), stated_acronym(name))):
                            self._named[key].add(name)

    def named_in(self, text: str, is_address: bool = True) -> set[str]:
        """Every institution in a text that may hold several, and people's names among them.

        Unless it `is_address`, a name of one word does not count.
        """
        parts = filter(None, map(str.strip, _BETWEEN_ADDRESSES.split(text)))
        return {name for part in parts for name in self._in_part(part, is_address)}

    def beside_names(self, byline: str) -> set[str]:
        """Those of one word too, as in "Ada Ash, Weirsoft". An initial is not AT&T."""
        pieces = re.split(r"[,;\n]", _JOINING.sub(",", _MARKS.sub(",", byline)))
        keys = (name_key(piece) for piece in pieces)
        return {name for key in keys if len(key) > 2 for name in self._named.get(key, ())}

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
        """By runs of words. "Tarn University" is not within "Tarn University of Technology"."""
        words = name_key(re.sub(r"\d+", " ", text)).split()
        found = set()
        for start in range(len(words) - 1):
            for end in range(min(start + MOST_WORDS, len(words)), start + 1, -1):
                run = words[start:end]
                names = self._named.get(" ".join(run)) or self._turned(run)
                if names and not is_common(" ".join(run)):
                    found |= names if _LENGTHENING.isdisjoint(words[end : end + 1]) else set()
                    break
        return found

    def _turned(self, words: list[str]) -> set[str] | None:
        """People write "University of Tarn" for "Tarn University"."""
        if words[0] == "univ":
            return self._named.get(" ".join([*words[1:], "univ"]))
        return self._named.get(" ".join(["univ", *words[:-1]])) if words[-1] == "univ" else None


def home_countries(dataset: Dataset) -> pd.Series:
    """By institution, the code of the country that it is most often alone with."""
    seen = []
    for table in (dataset.memberships, dataset.hyperedge_details):
        countries, names = (
            split_cells(table.get("countries")),
            split_cells(table.get("institutions")),
        )
        only = countries[~countries.index.duplicated(keep=False)]
        seen.append(pd.DataFrame({"name": names.array, "code": only.reindex(names.index).array}))
    counts = pd.concat(seen).value_counts().sort_index().sort_values(ascending=False, kind="stable")
    return counts.reset_index().drop_duplicates("name").set_index("name")["code"]
