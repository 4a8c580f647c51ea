"""What reviewers say that they want, and how much that counts beside affinity."""

import re

import numpy as np
import pandas as pd

from softdhn.utils.errors import InputError

# The affinity that a yes is worth. A convention: on benchmarks/matching.py, it is over half the gap
# between a paper's best reviewers and a random one.
BID_WEIGHT = 0.1
HOTCRP_CONFLICT = -100  # the preference by which its reviewers declare one

# As shares of `BID_WEIGHT`. The five steps are those that OpenReview's matcher is usually given.
_WORTHS = {
    **dict.fromkeys(["yes", "eager", "very high"], 1.0),
    **dict.fromkeys(["maybe", "willing", "high"], 0.5),
    **dict.fromkeys(["neutral", "not entered", "none", "no conflict", "not a conflict"], 0.0),
    **dict.fromkeys(["no bid", "no preference", "no opinion", "no answer", "no response"], 0.0),
    **dict.fromkeys(["in a pinch", "low"], -0.5),
    **dict.fromkeys(["no", "no thanks", "no interest", "not willing", "very low"], -1.0),
}
_CONFLICT = re.compile(r"(?i)(?!no\b).*conflict.*|coi|x|c")
_PREFERENCE = re.compile(r"(?i)([+-]?\d+(?:\.\d+)?)[xyz]?")  # HotCRP's letter is the expertise


def is_conflict_bid(bid: str, where: str) -> bool:
    """Whether it declares a conflict. Any other bid must be a known one."""
    if number := _PREFERENCE.fullmatch(bid):
        return float(number[1]) <= HOTCRP_CONFLICT
    if _word_of(bid) in _WORTHS:
        return False
    if not _CONFLICT.fullmatch(bid):
        raise InputError(f"{where}: the bid {bid!r} is not yes, maybe, no, conflict or a number")
    return True


def bid_table(rows: list[tuple[int, int, str]]) -> pd.DataFrame:
    """From rows of a paper, a vertex and a bid, a table of those and each one's `worth`, -1 to 1.

    Numbers count relative to the same reviewer's largest of that sign, since each has their own
    scale. Of two bids on one paper, the last counts.
    """
    bids = pd.DataFrame(rows, columns=["paper", "vertex", "bid"])
    bids = bids.astype({"paper": int, "vertex": int, "bid": str})
    bids = bids.drop_duplicates(["paper", "vertex"], keep="last", ignore_index=True)
    distinct = bids["bid"].unique()
    found = {bid: _PREFERENCE.fullmatch(bid) for bid in distinct}
    numbers = bids["bid"].map({bid: float(n[1]) for bid, n in found.items() if n}).astype(float)
    largest = numbers.abs().groupby([bids["vertex"], numbers > 0]).transform("max")
    words = bids["bid"].map({bid: _WORTHS.get(_word_of(bid), 0.0) for bid in distinct})
    bids["worth"] = (numbers / largest).fillna(words).astype(float)
    return bids[bids["worth"] != 0]


def with_bids(
    scores: np.ndarray, pairs: np.ndarray, worths: np.ndarray, is_paperless: np.ndarray, rank: int
) -> np.ndarray:
    """Affinities with the bids on `pairs` added.

    A reviewer with no paper has no affinity. Where they want a paper, they count as its `rank`-th
    closest reviewer does, so that they can get it.
    """
    merits = scores.copy()
    wanted = pairs[is_paperless[pairs[:, 1]] & (worths > 0)]
    if len(wanted) and not is_paperless.all():
        place = min(rank, int(np.count_nonzero(~is_paperless)))
        merits[*wanted.T] = np.partition(scores, -place, axis=1)[wanted[:, 0], -place]
    merits[*pairs.T] += BID_WEIGHT * worths
    return merits


def _word_of(bid: str) -> str:
    """CMT puts a number beside the word, as in "3 - Eager"."""
    return " ".join(re.findall("[a-z]+", bid.lower()))
