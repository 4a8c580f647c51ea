"""Accidents in a labels table: columns that are no bins, lost percent signs, and sorted bins."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from softdhn.data.accidents import Accidents
from softdhn.data.accidents.columns import ID_NAME, mend_topics, numbers_the_rows
from softdhn.data.accidents.ids import mend_ids
from softdhn.data.bins import require_few_bins
from softdhn.data.card import Card
from softdhn.data.labels import counts_from_table, has_classes, natural_order
from softdhn.data.tables.cells import TOTAL, Decimal
from softdhn.data.tables.reading import read_table
from softdhn.data.tables.table import Table

_ABOUT_THE_ROW = re.compile(
    rf"(?i){TOTAL}|{ID_NAME.pattern}|weights?|counts?|n|year|mean|average|confidence"
    r"|(n|num|total|count|mean|avg|average)[_.].+|(number|no\.) of .+|.+[_. ](count|total)"
)
# These are by convention, and not fitted.
FEWEST_ROWS = 4  # distinct ones; in fewer, whole numbers may add up by chance
FEWEST_CLASS_ROWS = 20  # the same, where the bins hold only 0 and 1
RULE_SHARE = 0.9  # the share of rows that must follow a rule, as a few may hold typos
ROUNDING = 0.005  # of a share with two decimals
MOST_ROUNDING = 0.05  # of a row's sum


def read_labels(
    path: Path, vertices: pd.Index, encoding: str, decimal: Decimal | None, accidents: Accidents
) -> pd.DataFrame:
    """A user's file of labels, checked and mended, as the labels table of a dataset folder."""
    table = read_table(path, ["vertex"], encoding, decimal)
    table = mend_ids(table, "vertex", pd.Series(vertices), "labels", accidents)
    counts = counts_from_table(mend_labels(table, accidents), vertices)
    counts = counts.set_axis(vertices.rename("vertex"))
    return counts[counts.any(axis=1)].reset_index()


def mend_labels(table: Table, accidents: Accidents) -> Table:
    """The labels as numbers, without the columns that are about the row, such as its total."""
    if has_classes(table):
        return _mend_classes(table, accidents)
    names = table.columns_besides("vertex")
    if "class" in table:
        finding = f"{table.origin} has the column 'class' beside others, which would all be bins"
        accidents.stop("class", finding, "For classes, keep only the columns vertex and class")
    require_few_bins(table.origin, len(names))
    counts = pd.DataFrame(table.numbers(names), table.frame.index, names)
    if (counts < 0).any(axis=None) or counts.empty:  # reading has its own error
        return table
    is_percent = pd.DataFrame({name: table.percents(name) for name in names})

    with np.errstate(over="ignore", invalid="ignore"):
        counts, is_percent = _add_percent_signs(counts, is_percent, table, accidents)
        for find in (_columns_beside_shares, _columns_that_number_rows, _column_of_totals):
            for name, why in list(find(counts)):
                finding = f"{table.origin}: the column {name!r} {why}"
                if accidents.may_mend(name, finding, "it is no bin"):
                    counts = counts.drop(columns=name)
        for name, why in _odd_columns(counts):
            finding = f"{table.origin}: the column {name!r} {why}"
            accidents.stop(name, finding, "Remove it, as every column but vertex is a bin")
        _require_one_unit(counts, is_percent[counts.columns], table, accidents)
    return table.without([name for name in names if name not in counts]).with_columns(dict(counts))


def _mend_classes(table: Table, accidents: Accidents) -> Table:
    """Mends them as topics are mended. A row with several classes gets a list of them."""
    table.note_other_columns(["vertex", "class"], accidents.notes)
    mended = mend_topics(table, accidents, "class")
    if mended is table:
        return table
    classes = mended.cells("class")
    if classes.index.has_duplicates:
        classes = classes.groupby(level=0).agg(list)
    return table.with_columns({"class": classes.reindex(table.frame.index)})


def _sum_to(whole: float, counts: pd.DataFrame) -> pd.Series:
    """Which rows sum to `whole`, but for rounding."""
    return (counts.sum(axis=1) - whole).abs() <= whole * _slack(counts)


def _slack(counts: pd.DataFrame) -> float:
    return min(ROUNDING * counts.shape[1], MOST_ROUNDING) + 1e-9


def _add_percent_signs(
    counts: pd.DataFrame, is_percent: pd.DataFrame, table: Table, accidents: Accidents
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Gives the sign to the numbers that lack it, in rows that then sum to 100%."""
    lacks_sign = _lacking_signs(counts, is_percent)
    if not lacks_sign.any(axis=None):
        return counts, is_percent
    row = lacks_sign.any(axis=1).idxmax()
    finding = (
        f"{table.origin}, row {row}: {counts.loc[row][lacks_sign.loc[row]].iloc[0]:g} lacks its "
        f"percent sign ({lacks_sign.sum(axis=None):,} such cells in all)"
    )
    if not accidents.may_mend("%", finding, "it is read with one"):
        return counts, is_percent | lacks_sign
    return counts.mask(lacks_sign, counts / 100), is_percent | lacks_sign


def _lacking_signs(counts: pd.DataFrame, is_percent: pd.DataFrame) -> pd.DataFrame:
    """Which cells need a percent sign for their row to sum to 100%."""
    has_signs = is_percent.any(axis=None)
    if has_signs:
        is_bare = ~is_percent & (counts > 0)
        holds_shares = is_percent.any()
    else:  # a workbook or a data frame has 0.6 for 60%
        has_share = ((counts > 0) & (counts < 1)).any(axis=1)
        is_bare = (counts > 1).mul(has_share, axis=0)
        holds_shares = counts.median() <= 1
    signed = counts.mask(is_bare, counts / 100)
    # Another column may be no bin, such as the number of papers, or may lack all of its signs.
    for columns in (counts.columns[holds_shares], counts.columns):
        is_whole = _sum_to(1, signed[columns])
        if is_whole[counts.any(axis=1)].mean() >= RULE_SHARE:
            break
    else:
        is_whole &= has_signs
    is_short = ~_sum_to(1, counts.mask(is_bare)[columns]) & ~_sum_to(1, counts[columns])
    lacking = is_bare[columns].mul(is_whole & is_short, axis=0)
    return lacking.reindex(columns=counts.columns, fill_value=False)


def _require_one_unit(
    counts: pd.DataFrame, is_percent: pd.DataFrame, table: Table, accidents: Accidents
) -> None:
    has_bare = (~is_percent & (counts > 0)).any(axis=1)
    is_mixed = is_percent.any(axis=1) & has_bare & ~_sum_to(1, counts)
    if is_mixed.any():
        finding = (
            f"{table.origin}, row {is_mixed.idxmax()}: only some numbers have a percent sign, and "
            "the row does not sum to 100% either way"
        )
        accidents.stop("%", finding, "Give the sign to all of them, or to none")


def _columns_beside_shares(counts: pd.DataFrame) -> Iterator[tuple[str, str]]:
    """The columns without which the rows sum to 1, or to 100. Each comes with that reason."""
    # An unlabelled vertex may still have its number or its count.
    has_gaps = counts.isna().any()
    judged = counts.loc[:, has_gaps] if has_gaps.sum() > 1 else counts
    counts = counts[judged.any(axis=1)].fillna(0)
    for whole in (1, 100):
        bins = _shares_among(counts, whole)
        if bins is not None:
            why = f"stands beside others that sum to {whole}"
            yield from ((name, why) for name in counts if name not in bins)
            return


def _shares_among(counts: pd.DataFrame, whole: float) -> pd.DataFrame | None:
    """The columns whose rows sum to `whole`, if there are such."""
    bins = _drop_until_whole(counts, whole, share_of_rows=1)
    if bins is None and _sum_to(whole, counts).mean() < 1 / 2:
        bins = _drop_until_whole(counts, whole, RULE_SHARE)
    if bins is None or (bins % 1 > 0).any(axis=None):
        return bins
    # Counts may add up by chance, above all where most vertices have one observation.
    fewest = FEWEST_CLASS_ROWS if whole == 1 else FEWEST_ROWS
    return bins if len(bins) >= fewest and _sum_to(whole, bins).all() else None


def _drop_until_whole(
    counts: pd.DataFrame, whole: float, share_of_rows: float
) -> pd.DataFrame | None:
    """Takes out the largest column that those rows can spare, until they sum to `whole`."""
    while _sum_to(whole, counts).mean() < share_of_rows:
        excess = counts.sum(axis=1) - whole * (1 - _slack(counts))
        can_go = (counts.le(excess, axis=0).mean() >= share_of_rows) & counts.any()
        if counts.shape[1] <= 2 or not can_go.any():
            return None
        counts = counts.drop(columns=counts.sum()[can_go].idxmax())
    return counts


def _columns_that_number_rows(counts: pd.DataFrame) -> Iterator[tuple[str, str]]:
    if counts.shape[1] <= 2:
        return
    for name in counts.columns:
        if numbers_the_rows(counts[name].to_numpy(), is_named=bool(ID_NAME.fullmatch(name))):
            yield name, "numbers the rows"


def _column_of_totals(counts: pd.DataFrame) -> Iterator[tuple[str, str]]:
    rows = counts.fillna(0)[counts.any(axis=1)]
    if rows.shape[1] <= 2 or rows.empty:
        return
    halves = (rows / 2).sum(axis=1).to_numpy()[:, None]  # a total is half of its row's sum
    is_sum = np.isclose(rows, halves, rtol=2 * ROUNDING + 1e-3, atol=0).all(0)
    if is_sum.sum() == 1:
        name = rows.columns[is_sum][0]
        if _ABOUT_THE_ROW.fullmatch(name) or len(rows.drop_duplicates()) >= FEWEST_ROWS:
            yield name, "is the sum of the others"


def _odd_columns(counts: pd.DataFrame) -> Iterator[tuple[str, str]]:
    """Columns that may be no bins, where no sum says so."""
    rows = counts.fillna(0)[counts.any(axis=1)]
    if rows.empty or any(_sum_to(whole, rows).mean() >= RULE_SHARE for whole in (1, 100)):
        return
    named = [name for name in rows if _ABOUT_THE_ROW.fullmatch(name) and name != "N"]
    if len(named) < rows.shape[1]:  # n_good and n_bad are bins
        yield from ((name, "is named as something about the row") for name in named)
    if len(rows) < FEWEST_ROWS or rows.shape[1] <= 2:
        return
    is_whole = (rows % 1 == 0).all()
    is_share = (rows <= 1).all()
    if (~is_whole).sum() == 1 and (rows.loc[:, ~is_whole] % 1 > 0).mean(axis=None) > 1 / 2:
        yield rows.columns[~is_whole][0], "holds fractions, where the others hold counts"
    elif (is_share & ~is_whole).sum() > 1 and (is_share | is_whole).all():
        for name in rows.columns[rows.median() > 1]:
            yield name, "holds counts, where the others hold shares"


def mend_bin_positions(card: Card, names: list[str], origin: str, accidents: Accidents) -> Card:
    """Checks a list of positions, or a cost, against bins that a program may have sorted."""
    positions = card.bin_positions
    numbers = pd.to_numeric(pd.Series(names, dtype=str).str.replace(",", "."), errors="coerce")
    order = f"{origin}: the bins are in the order {', '.join(names[:12])}"
    if numbers.notna().all():
        is_shuffled = not (numbers.is_monotonic_increasing or numbers.is_monotonic_decreasing)
    else:
        is_shuffled = names == sorted(names) != sorted(names, key=natural_order)
        is_shuffled &= all(re.search(r"\d", name) for name in names)
    if card.cost is not None and is_shuffled:
        accidents.stop("cost", f"{order}, which the cost follows", "Put the columns in its order")
    if not isinstance(positions, list) or positions != sorted(positions):
        return card  # whoever wrote that has looked at the order

    finding = f"{order}, and bin_positions is a rising list"
    if numbers.tolist() != positions == sorted(numbers):
        if accidents.may_mend("bin_positions", finding, "each bin is at its own number"):
            by_name = dict(zip(names, numbers.astype(float), strict=True))
            return card.model_copy(update={"bin_positions": by_name})
    elif len(names) == len(positions) and (is_shuffled or _are_alphabetical_words(names)):
        example = f"{{{names[0]}: {positions[0]:g}, ...}}"
        accidents.stop("bin_positions", finding, f"Give each bin's position by name: {example}")
    return card


def _are_alphabetical_words(names: list[str]) -> bool:
    """Whether they are sorted words, as high, low, medium are. Grades are rightly in that order."""
    are_words = all(len(name) > 1 and not re.search(r"\d", name) for name in names)
    return len(names) > 2 and are_words and names in (sorted(names), sorted(names, key=str.lower))
