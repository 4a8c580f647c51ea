"""Every sheet of a workbook is read or named."""

from pathlib import Path

import pytest
import xlwt
from openpyxl import Workbook

from softdhn import InputError
from softdhn.bibliography.formats.exports import Export
from softdhn.bibliography.formats.recognition import recognise
from softdhn.data.tables.reading import read_table
from tests.spreadsheets import workbook

NOTES = [["Made in May"]]
PAPERS = [["Title", "Authors"], ["Wax", "Ada Ash"]]


def test_the_sheets_that_were_not_read_are_named():
    path = workbook("a.xlsx", Notes=NOTES, People=[["vertex"], ["ada"]], Empty=[])
    with pytest.warns(match="were not read: 'Notes'$"):
        assert read_table(path, ["vertex"]).ids("vertex").tolist() == ["ada"]


def test_a_table_on_two_sheets_is_not_cut_to_the_first():
    path = workbook("a.xlsx", North=[["vertex"], ["ada"]], South=[["x", "Vertex"], [1, "bo"]])
    with pytest.raises(InputError, match="each of the sheets 'North', 'South' may hold the table"):
        read_table(path, ["vertex"])


def test_a_formula_with_no_value_is_not_taken_for_a_blank():
    book = Workbook()
    book.active.append(["vertex", "weight"])
    book.active.append(["ada", "=1+2"])
    book.active["C2"].number_format = "0.0"  # blank, but stored
    book.save("a.xlsx")
    with pytest.raises(InputError, match="the formula in B2 was never calculated"):
        read_table(Path("a.xlsx"), ["vertex"])
    book.active["B2"] = 3
    book.save("a.xlsx")
    assert read_table(Path("a.xlsx"), ["vertex"]).numbers(["weight"]).tolist() == [[3]]


def old_workbook(name, **sheets):
    book = xlwt.Workbook()
    for title, rows in sheets.items():
        sheet = book.add_sheet(title)
        for row, cells in enumerate(rows):
            for column, cell in enumerate(cells):
                sheet.write(row, column, cell)
    book.save(name)
    return Path(name)


@pytest.mark.parametrize(("save", "name"), [(workbook, "a.xlsx"), (old_workbook, "a.xls")])
def test_an_export_is_read_from_all_its_sheets(save, name):
    more = [["From June"], ["Authors", "Title"], ["Bo Elm", "Combs"]]
    path = save(name, May=PAPERS, Notes=NOTES, June=more)
    with pytest.warns(match="were not read: 'Notes'$"):
        rows = list(recognise(Export(name, path)).rows)
    assert [row.cells["title"] for row in rows] == ["Wax", "Combs"]
    assert rows[1].where == "sheet 'June', row 3"


def test_exports_of_two_databases_in_one_workbook_are_refused():
    path = workbook("a.xlsx", Own=PAPERS, Found=[["Authors", "EID"], ["Elm B.", "2-s2.0-1"]])
    with pytest.raises(InputError, match=r"'Own' \(a table of papers\), 'Found' \(Scopus\)"):
        list(recognise(Export("a.xlsx", path)).rows)


def test_a_workbook_that_is_locked_is_not_called_damaged(monkeypatch):
    def locked(path, **options):
        raise PermissionError(13, "Permission denied", str(path))

    path = workbook("a.xlsx", People=[["vertex"], ["ada"]])
    monkeypatch.setattr("openpyxl.load_workbook", locked)
    with pytest.raises(PermissionError):
        read_table(path, ["vertex"])
