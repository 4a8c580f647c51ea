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
    """The key of a name, with the country if the name needs one, as an acronym does."""

    key: str
    country: str

    @classmethod
    def from_name(cls, name: str, country: str) -> "Spelling":
        key = name_key(name)
        return cls(key, country if " " not in key or is_common(key) else "")


@dataclass
class SpellingUses:
    """What was seen with one spelling, and how often."""

    written: Counter[str] = field(default_factory=Counter)
    unified_names: Counter[str] = field(default_factory=Counter)  # the database's own
    towns: Counter[str] = field(default_factory=Counter)
    countries: Counter[str] = field(default_factory=Counter)
    is_guess: bool = True

    @property
    def name(self) -> str:
        """The form to show: a database's own, and then the commonest that is not in capitals."""
        names = self.unified_names or self.written
        return min(names, key=lambda name: (name.isupper(), -names[name], -len(name), name))


class Spellings:
    """All spellings of an import, and which of them name one institution.

    Each redirects to at most one better one, so unlike names are not chained together. A
    database's unified name redirects to no other.
    """

    def __init__(self) -> None:
        self.uses: defaultdict[Spelling, SpellingUses] = defaultdict(SpellingUses)
        self._redirects: dict[Spelling, Spelling] = {}

    def add(
        self,
        name: str,
        country: str,
        towns: Iterable[str] = (),
        count: int = 1,
        *,
        is_unified: bool = False,
        is_guess: bool = False,
    ) -> Spelling:
        """Counts uses of a name, and returns its spelling."""
        spelling = Spelling.from_name(name, country)
        uses = self.uses[spelling]
        (uses.unified_names if is_unified else uses.written)[name] += count
        uses.countries[country] += count
        for town in towns:
            uses.towns[town] += count
        uses.is_guess &= is_guess
        return spelling

    def redirect(self, spelling: Spelling, to: Spelling) -> None:
        """Makes a spelling stand for another, unless it is settled or that would make a circle."""
        is_free = spelling not in self._redirects and not self.uses[spelling].unified_names
        if is_free and self._resolve(to) != spelling:
            self._redirects[spelling] = to

    def institutions(self) -> dict[Spelling, str]:
        """The name to show for each spelling. Those that turn out to be towns are left out."""
        order = sorted(self.uses, key=self._rank)
        self._join_reordered(order)
        self._join_acronyms(order)
        self._join_longer(order)
        self._join_offices(order)
        self._join_countryless(order)
        targets = {spelling: self._resolve(spelling) for spelling in order}
        names = self._display_names(targets)
        return {spelling: names[target] for spelling, target in targets.items() if target in names}

    def _display_names(self, targets: dict[Spelling, Spelling]) -> dict[Spelling, str]:
        """The name of each spelling that others resolve to."""
        towns = Counter(town for uses in self.uses.values() for town in uses.towns)
        kept = [
            target
            for target in dict.fromkeys(targets.values())
            if target.key and not (self.uses[target].is_guess and towns[target.key] > 1)
        ]
        best_full_name = {
            target: spelling
            for spelling, target in reversed(targets.items())
            if _is_a_full_name(spelling.key)
        }
        # A firm's offices in several countries are one institution; two "Open University" are not.
        bearers = Counter(target.key for target in kept)
        name_of_key: dict[str, str] = {}
        names = {}
        for target in kept:
            keeps_its_name = self.uses[target].unified_names or " " not in target.key
            shown = target if keeps_its_name else best_full_name.get(target, target)
            names[target] = name_of_key.setdefault(target.key, self.uses[shown].name)
            if is_common(target.key) and bearers[target.key] > 1 and target.country:
                names[target] += f" ({country_names()[target.country]})"
        return names

    def _rank(self, spelling: Spelling) -> tuple[bool, int, Spelling]:
        uses = self.uses[spelling]
        return not uses.unified_names, -uses.countries.total(), spelling

    def _resolve(self, spelling: Spelling) -> Spelling:
        while spelling in self._redirects:
            spelling = self._redirects[spelling]
        return spelling

    def _share_a_town(self, one: Spelling, other: Spelling) -> bool:
        return not self.uses[one].towns.keys().isdisjoint(self.uses[other].towns)

    def _join_reordered(self, order: list[Spelling]) -> None:
        """Joins the same words in another order, but only in one town.

        Washington University is not the University of Washington.
        """
        seen: defaultdict[tuple[str, ...], list[Spelling]] = defaultdict(list)
        for each in order:
            alike = seen[each.country, *sorted(each.key.split())]
            if better := next((one for one in alike if self._share_a_town(each, one)), None):
                self.redirect(each, better)
            alike.append(each)

    def _join_acronyms(self, order: list[Spelling]) -> None:
        """Joins an acronym to the one name that states it, or has those initials in its town."""
        stated: defaultdict[Spelling, set[Spelling]] = defaultdict(set)
        possible: defaultdict[Spelling, set[Spelling]] = defaultdict(set)
        for spelling in order:
            if " " not in spelling.key:
                continue
            uses = self.uses[spelling]
            for name in (*uses.written, *uses.unified_names):
                for country in uses.countries:
                    stated[Spelling(stated_acronym(name), country)].add(spelling)
                    possible[Spelling(initials(name), country)].add(spelling)
        for acronym in order:
            is_one_word = acronym.key and " " not in acronym.key
            if not (is_one_word and ACRONYM.fullmatch(self.uses[acronym].name)):
                continue
            meant = stated.get(acronym) or [
                spelling
                for spelling in possible.get(acronym, ())
                if self._share_a_town(acronym, spelling) or not acronym.country
            ]
            targets = {self._resolve(spelling) for spelling in meant}
            if len(targets) == 1:
                self.redirect(acronym, targets.pop())

    def _join_longer(self, order: list[Spelling]) -> None:
        """Joins a known name with a department or an acronym before it, or its town after it."""
        for each in order:
            for shorter in self._names_inside(each):
                self.redirect(each, shorter)

    def _names_inside(self, spelling: Spelling) -> Iterator[Spelling]:
        words = spelling.key.split()
        uses = self.uses[spelling]
        if not 2 < len(words) <= LONGEST_KEY:
            return
        starts = [0]
        if DEPARTMENT.search(spelling.key):
            starts += range(2, len(words) - 1)
        elif ACRONYM.fullmatch(uses.name.split()[0]) and words[1] != "univ":
            starts.append(1)  # but TU Wien is not the University of Vienna
        country = _commonest(uses.countries)
        for start in starts:
            last = len(words) if start else len(words) - 1  # not the whole name
            for end in range(last, start + 1, -1):
                key = " ".join(words[start:end])
                rest = " ".join(words[end:])
                shorter = Spelling(key, country if is_common(key) else "")
                if shorter not in self.uses or DEPARTMENT.search(key):
                    continue
                if start == 1 and not self._share_a_town(spelling, shorter):
                    continue
                town = _commonest(self.uses[shorter].towns)
                if not rest or (town and f"{rest} ".startswith(f"{town} ")):
                    yield shorter

    def _join_offices(self, order: list[Spelling]) -> None:
        """Joins a firm's name in all countries to what the database unified it to in one."""
        meant = defaultdict(set)
        for spelling in order:
            target = self._resolve(spelling)
            if spelling in self._redirects and self.uses[target].unified_names:
                meant[spelling.key].add(target)
        for spelling in order:
            targets = meant.get(spelling.key, ())
            if len(targets) == 1 and not is_common(spelling.key):
                is_acronym = ACRONYM.fullmatch(self.uses[spelling].name.split()[0])
                if not is_acronym:
                    self.redirect(spelling, *targets)

    def _join_countryless(self, order: list[Spelling]) -> None:
        """Joins a name that needs a country, and has none, to its commonest bearer."""
        for spelling in order:
            countryless = Spelling(spelling.key, "")
            if spelling.country and countryless in self.uses:
                self.redirect(countryless, spelling)


def _is_a_full_name(key: str) -> bool:
    return " " in key and not DEPARTMENT.search(key)


def _commonest(counts: Counter[str]) -> str:
    return min(counts, key=lambda each: (-counts[each], each), default="")
