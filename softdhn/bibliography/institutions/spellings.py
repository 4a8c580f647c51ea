"""Which spellings name one institution."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from softdhn.bibliography.institutions.addresses import DEPARTMENT
from softdhn.bibliography.institutions.keys import (
    ACRONYM,
    country_names,
    initials,
    is_common,
    name_key,
    stated_acronym,
)

LONGEST_KEY = 24  # words; a longer name is not searched for a shorter one inside it


class Spelling(NamedTuple):
    """`country` is blank unless the name needs it, as an acronym or a common name does."""

    key: str
    country: str

    @classmethod
    def of(cls, name: str, country: str) -> "Spelling":
        key = name_key(name)
        return cls(key, country if " " not in key or is_common(key) else "")


@dataclass
class Uses:
    """What was seen with one spelling."""

    written: Counter[str] = field(default_factory=Counter)
    own_names: Counter[str] = field(default_factory=Counter)  # the database's unified ones
    towns: Counter[str] = field(default_factory=Counter)
    countries: Counter[str] = field(default_factory=Counter)
    is_guess: bool = True

    @property
    def name(self) -> str:
        names = self.own_names or self.written
        return min(names, key=lambda name: (name.isupper(), -names[name], -len(name), name))


class Spellings:
    """Each spelling leads to at most one better one, so unlike names are not chained together.

    A database's own name leads to no other.
    """

    def __init__(self) -> None:
        self.uses: defaultdict[Spelling, Uses] = defaultdict(Uses)
        self.leads: dict[Spelling, Spelling] = {}

    def add(
        self,
        name: str,
        country: str,
        towns: Iterable[str] = (),
        count: int = 1,
        *,
        is_own: bool = False,
        is_guess: bool = False,
    ) -> Spelling:
        uses = self.uses[spelling := Spelling.of(name, country)]
        (uses.own_names if is_own else uses.written)[name] += count
        uses.countries[country] += count
        for town in towns:
            uses.towns[town] += count
        uses.is_guess &= is_guess
        return spelling

    def lead(self, spelling: Spelling, to: Spelling) -> None:
        is_free = spelling not in self.leads and not self.uses[spelling].own_names
        if is_free and self._end(to) != spelling:
            self.leads[spelling] = to

    def institutions(self) -> dict[Spelling, str]:
        """The name to show for each spelling. Those that turn out to be towns are left out."""
        order = sorted(self.uses, key=self._standing)
        self._join_reordered(order)
        self._join_acronyms(order)
        self._join_longer(order)
        self._join_offices(order)
        self._join_countryless(order)

        towns = Counter(town for uses in self.uses.values() for town in uses.towns)
        ends = {each: self._end(each) for each in order}
        kept = [
            each
            for each in dict.fromkeys(ends.values())
            if each.key and not (self.uses[each].is_guess and towns[each.key] > 1)
        ]
        # A firm's offices in several countries are one institution; two "Open University" are not.
        bearers = Counter(each.key for each in kept)
        first: dict[str, str] = {}
        shown = {end: each for each, end in reversed(ends.items()) if _is_a_full_name(each.key)}
        shown |= {each: each for each in kept if self.uses[each].own_names or " " not in each.key}
        names = {
            each: first.setdefault(each.key, self.uses[shown.get(each, each)].name) for each in kept
        }
        for each in kept:
            if is_common(each.key) and bearers[each.key] > 1 and each.country:
                names[each] += f" ({country_names()[each.country]})"
        return {each: names[end] for each, end in ends.items() if end in names}

    def _standing(self, spelling: Spelling) -> tuple[bool, int, Spelling]:
        uses = self.uses[spelling]
        return not uses.own_names, -uses.countries.total(), spelling

    def _end(self, spelling: Spelling) -> Spelling:
        while spelling in self.leads:
            spelling = self.leads[spelling]
        return spelling

    def _share_a_town(self, one: Spelling, other: Spelling) -> bool:
        return not self.uses[one].towns.keys().isdisjoint(self.uses[other].towns)

    def _join_reordered(self, order: list[Spelling]) -> None:
        """Only in one town: Washington University is not the University of Washington."""
        seen: defaultdict[tuple[str, ...], list[Spelling]] = defaultdict(list)
        for each in order:
            alike = seen[each.country, *sorted(each.key.split())]
            if better := next((one for one in alike if self._share_a_town(each, one)), None):
                self.lead(each, better)
            alike.append(each)

    def _join_acronyms(self, order: list[Spelling]) -> None:
        """To the one name that gives it in brackets, or that has those initials in that town."""
        stated: defaultdict[Spelling, set[Spelling]] = defaultdict(set)
        possible: defaultdict[Spelling, set[Spelling]] = defaultdict(set)
        for each in order:
            uses = self.uses[each]
            for name in (*uses.written, *uses.own_names) if " " in each.key else ():
                for country in uses.countries:
                    stated[Spelling(stated_acronym(name), country)].add(each)
                    possible[Spelling(initials(name), country)].add(each)
        for each in order:
            if each.key and " " not in each.key and ACRONYM.fullmatch(self.uses[each].name):
                meant = stated.get(each) or [
                    one
                    for one in possible.get(each, ())
                    if self._share_a_town(each, one) or not each.country
                ]
                if len(ends := {self._end(one) for one in meant}) == 1:
                    self.lead(each, ends.pop())

    def _join_longer(self, order: list[Spelling]) -> None:
        """A known name with a department or an acronym before it, or its main town after it."""
        for each in order:
            for shorter in self._names_inside(each):
                self.lead(each, shorter)

    def _names_inside(self, spelling: Spelling) -> Iterator[Spelling]:
        words, uses = spelling.key.split(), self.uses[spelling]
        if not 2 < len(words) <= LONGEST_KEY:
            return
        starts = [0]
        if DEPARTMENT.search(spelling.key):
            starts += range(2, len(words) - 1)
        elif ACRONYM.fullmatch(uses.name.split()[0]) and words[1] != "univ":
            starts.append(1)  # but TU Wien is not the University of Vienna
        country = _commonest(uses.countries)
        for start in starts:
            for end in range(len(words) - (not start), start + 1, -1):
                key, rest = " ".join(words[start:end]), " ".join(words[end:])
                shorter = Spelling(key, country if is_common(key) else "")
                if shorter not in self.uses or DEPARTMENT.search(key):
                    continue
                if start == 1 and not self._share_a_town(spelling, shorter):
                    continue
                town = _commonest(self.uses[shorter].towns)
                if not rest or (town and f"{rest} ".startswith(f"{town} ")):
                    yield shorter

    def _join_offices(self, order: list[Spelling]) -> None:
        """A firm's name that the database has unified in one country means the same in others."""
        meant = defaultdict(set)
        for each in order:
            if each in self.leads and self.uses[self._end(each)].own_names:
                meant[each.key].add(self._end(each))
        for each in order:
            if len(ends := meant.get(each.key, ())) == 1 and not is_common(each.key):
                is_acronym = ACRONYM.fullmatch(self.uses[each].name.split()[0])
                if not is_acronym:
                    self.lead(each, *ends)

    def _join_countryless(self, order: list[Spelling]) -> None:
        """A name that needs a country and has none goes to its commonest bearer."""
        for each in order:
            if each.country and (bare := Spelling(each.key, "")) in self.uses:
                self.lead(bare, each)


def _is_a_full_name(key: str) -> bool:
    return " " in key and not DEPARTMENT.search(key)


def _commonest(counts: Counter[str]) -> str:
    return min(counts, key=lambda each: (-counts[each], each), default="")
