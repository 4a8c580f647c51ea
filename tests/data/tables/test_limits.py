"""Small files that would unfold without bound, and generated input for the readers."""

import gzip
import random
import warnings
import zipfile
from contextlib import suppress

import pandas as pd
import pytest
from openpyxl import Workbook

from softdhn import InputError, dataset_from_frames, load_dataset
from softdhn.data.tables import reading, workbooks
from softdhn.data.tables.reading import read_table
from softdhn.data.tables.table import Table
from softdhn.utils.files import numbered_lines

MEMBERS = [["hyperedge", "vertex"], ["p", "a"], [1, 2.5]]


def workbook(path, **cells):
    book = Workbook()
    for row in MEMBERS:
        book.active.append(row)
    for place, value in cells.items():
        book.active[place] = value
    book.save(path)
    return path


def test_a_space_in_the_last_cell_of_a_workbook_changes_nothing(tmp_path):
    table = read_table(workbook(tmp_path / "a.xlsx", XFD1048576=" "), ["vertex"])
    assert table.frame.to_numpy().tolist() == [["p", "a"], ["1", "2.5"]]


def test_a_word_there_is_noted(tmp_path):
    workbook(tmp_path / "members.xlsx", XFD70000="stray")
    assert load_dataset(tmp_path).notes[0].startswith("columns with no name, ignored")


def test_a_column_of_bytes_is_ignored_or_named():
    members = pd.DataFrame({"hyperedge": ["p"], "vertex": "a"})
    papers = members[["hyperedge"]].assign(picture=b"\xff")
    assert dataset_from_frames(members, hyperedges=papers).notes[0].endswith("picture")
    with pytest.raises(InputError, match="'vertex' is not text"):
        dataset_from_frames(members.assign(vertex=b"\xff"))


def test_a_workbook_of_very_wide_rows_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(workbooks, "ALLOWANCE", 0)
    path = workbook(tmp_path / "a.xlsx", **{f"XFD{row}": " " for row in range(1, 200)})
    with pytest.raises(InputError, match="larger than a file of this size may be"):
        read_table(path, ["vertex"])


def test_packed_files_that_expand_too_far_are_refused(tmp_path):
    filler = b"p,a\n" * 2_000_000
    (packed := tmp_path / "a.csv.gz").write_bytes(
        gzip.compress(b"vertex\n") + gzip.compress(filler)
    )
    with zipfile.ZipFile(workbook(tmp_path / "a.xlsx"), "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/filler.xml", filler)
    for read in (
        lambda: next(numbered_lines(packed, "utf-8")),
        lambda: read_table(packed, ["vertex"]),
        lambda: read_table(tmp_path / "a.xlsx", ["vertex"]),
    ):
        with pytest.raises(InputError, match="unpacks to over 200 times its size"):
            read()


def test_a_wide_header_over_empty_rows_and_a_repetitive_parquet_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "ALLOWANCE", 0)
    (tmp_path / "a.csv").write_text("vertex" + ",x" * 100 + "\n" * 1000)
    with pytest.raises(InputError, match="most of them empty or far shorter"):
        read_table(tmp_path / "a.csv", ["vertex"])
    pd.DataFrame({"vertex": [1] * 100_000}).to_parquet(tmp_path / "a.parquet")
    with pytest.raises(InputError, match="unpacks to 100,000 values"):
        read_table(tmp_path / "a.parquet", ["vertex"])


CELLS = [
    *("a", "b", "p", "q", "1", "2", "0", "", "1.0", "1,5", "-1", "1e308", "1e999", "NaN", "true"),
    *('"', '"x', "\x00", "\x1b[2J", "é", "中", "\ufeff", " ", "Total", "train", "vertex", "topic"),
    *("\n", "\r", ",", ";", "\t", "|", "²", "٣", "5%"),
]
HEADERS = {
    "members": ["hyperedge", "vertex", "rating"],
    "links": ["source", "target"],
    "hyperedges": ["hyperedge", "topic", "text", "name", "x"],
    "vertices": ["vertex", "x", "split"],
    "labels": ["vertex", "1", "2", "weight"],
}


def generated_table(draw, header):
    """Mostly sound, so that the later checks are reached too."""
    separator, ids = draw.choice(",;\t|"), {"hyperedge": "pq", "vertex": "ab", "source": "pq"}
    rows = [header[: draw.randint(2, len(header))]]
    for number in range(draw.randint(0, 3)):
        rows.append([ids.get(name, "12")[number % 2] for name in rows[0]])
    for _ in range(draw.randint(0, 3)):
        row = draw.choice(rows[1:] or rows)
        row[draw.randrange(len(row))] = "".join(draw.choices(CELLS, k=draw.choice([1, 1, 2, 6])))
    return "\n".join(map(separator.join, rows)).encode(draw.choice(["utf-8"] * 30 + ["utf-16"]))


@pytest.mark.parametrize("seed", range(60))
def test_any_folder_gives_a_dataset_or_an_input_error(seed, tmp_path):
    draw = random.Random(seed)
    (tmp_path / "members.csv").write_text("hyperedge,vertex\np,a\nq,b\n")
    for kind in draw.sample(list(HEADERS), 2):
        (tmp_path / f"{kind}.csv").write_bytes(generated_table(draw, HEADERS[kind]))
    with suppress(InputError), warnings.catch_warnings(action="ignore"):
        labels = (dataset := load_dataset(tmp_path)).labels
        assert labels[dataset.labelled].sum(1) == pytest.approx(1)


@pytest.mark.parametrize("seed", range(10))
def test_any_damage_to_a_file_gives_a_table_or_an_input_error(seed, tmp_path):
    draw = random.Random(seed)
    (frame := pd.DataFrame({"vertex": ["a", "b"], "x": [1, 2]})).to_parquet(tmp_path / "a.parquet")
    frame.to_csv(tmp_path / "a.csv.gz")
    for path in (tmp_path / "a.parquet", tmp_path / "a.csv.gz", workbook(tmp_path / "a.xlsx")):
        content = bytearray(path.read_bytes())
        content[draw.randrange(len(content))] = draw.randrange(256)
        path.write_bytes(content)
        with suppress(InputError):
            assert len(read_table(path, ["vertex"])) <= 2


@pytest.mark.parametrize("seed", range(5))
def test_any_cell_gives_a_number_or_an_input_error(seed):
    draw = random.Random(seed)
    for _ in range(25):
        cell = "".join(
            draw.choices([*"0123456789" * 2, *".,eE+-% \u00a0٣_", "inf"], k=draw.randint(1, 7))
        )
        table = Table.from_frame("t", pd.DataFrame({"x": [cell]}), draw.choice([None, ".", ","]))
        with suppress(InputError):
            assert abs(table.numbers(["x"])[0, 0]) != float("inf")


@pytest.mark.parametrize("seed", range(5))
def test_a_number_is_read_back_however_it_is_formatted(seed):
    draw = random.Random(seed)
    values = [round(draw.uniform(-1, 1) * 10 ** draw.randint(0, 9), 2) for _ in range(50)]
    for marks in (",.", ".,", " ,", "\u00a0."):
        cells = [f"{value:,.2f}".translate(str.maketrans(",.", marks)) for value in values]
        table = Table.from_frame("t", pd.DataFrame({"x": cells}))
        assert table.numbers(["x"])[:, 0].tolist() == values
