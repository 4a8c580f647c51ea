"""How many other people may bear a name, as far as the export shows."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence

from softdhn.bibliography.people.known_names import COMMON_GIVEN_NAMES, COMMON_SURNAMES
from softdhn.bibliography.people.spellings import Name, syllables

# A small export is drawn from a large field, so counts start from these. They are round guesses,
# made before the weights in odds.py were fitted.
UNSEEN_BEARERS, UNSEEN_BEARERS_IF_COMMON = 0.2, 8
UNSEEN_NAMES, UNSEEN_MENTIONS = 1000, 50
UNSEEN_SHARES = {"initial": 1 / 15, "common": 1 / 100, "other": 1 / 4000}

# A Chinese or Korean name in its own script is one word, whose first sign is a common surname.
_UNSPACED = re.compile("[\u3400-\u9fff\uac00-\ud7a3]{2,5}")


class Rarity:
    """It counts different names and not papers, so that one busy author is one person."""

    def __init__(self, names: Sequence[Name], mentions: Sequence[int]) -> None:
        spelled, abbreviated = defaultdict(set), defaultdict(set)
        mentions_of: Counter[tuple[str, str]] = Counter()
        for name, count in zip(names, mentions, strict=True):
            first = _first_name(name.given)
            block = "".join(name.surname), first[:1]
            if len(first) > 1:
                spelled[block].add(first)
            else:
                abbreviated[block].add(name.given)
            mentions_of[block] += count
        self._given = Counter(first for firsts in spelled.values() for first in firsts)
        self._spelled = self._given.total()
        self._bearers: Counter[str] = Counter()
        for block in mentions_of:
            seen = max(len(spelled.get(block, ())), len(abbreviated.get(block, ())))
            self._bearers[block[0]] += seen
            self._given[block[1]] += seen
        self._all = self._bearers.total()

        # A rare surname's mentions are one person's, so they show how often people recur.
        rare = [count for (surname, _), count in mentions_of.items() if self._bearers[surname] < 3]
        once = rare.count(1)
        self.recurrence = (sum(rare) - once + UNSEEN_MENTIONS) / (once + UNSEEN_MENTIONS)

        # Initials hide how many people have a common surname. Their mentions stand in for that.
        hidden: Counter[str] = Counter()
        for (surname, _), count in mentions_of.items():
            hidden[surname] += count * (surname in COMMON_SURNAMES)
        self._bearers |= Counter({s: int(n / (1 + self.recurrence)) for s, n in hidden.items()})

    def other_bearers(self, name: Name) -> float:
        """Of its surname."""
        surname = "".join(name.surname)
        seen = self._bearers[surname] - 1
        is_common = surname in COMMON_SURNAMES or _UNSPACED.fullmatch(surname)
        return seen + (UNSEEN_BEARERS_IF_COMMON if is_common else UNSEEN_BEARERS)

    def share(self, given: tuple[str, ...], surname: tuple[str, ...]) -> float:
        """Of people with this first given name, or this first initial."""
        if not given and _UNSPACED.fullmatch(whole := "".join(surname)):
            return UNSEEN_SHARES["common" if len(whole) == 2 else "other"]
        if not (first := _first_name(given)):
            return 1
        is_common = first in COMMON_GIVEN_NAMES or len(syllables(given)) == 1
        kind = "initial" if len(first) == 1 else "common" if is_common else "other"
        seen = max(self._given[first] - 1, 0) + UNSEEN_NAMES * UNSEEN_SHARES[kind]
        return seen / ((self._all if kind == "initial" else self._spelled) + UNSEEN_NAMES)


def _first_name(given: tuple[str, ...]) -> str:
    return "".join(syllables(given) or given[:1])
