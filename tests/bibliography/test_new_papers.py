import json
import random
from pathlib import Path
from unittest.mock import Mock

import openpyxl
import pandas as pd
import pytest

from softdhn import InputError
from softdhn.bibliography.new_papers import read_papers
from tests.bibliography.written import EXPORTS, PAPERS
from tests.spreadsheets import workbook


def papers(text, name="new.csv"):
    Path(name).write_text(text, encoding="utf-8")
    return read_papers([Path(name)])


def test_a_table_keeps_its_ids_and_order_and_needs_no_authors():
    found = papers("Submissions\nID;Title;Abstract\n10;Wax;Of bees.\n007;Wax;Of wasps.\n")
    assert found["id"].tolist() == ["10", "007"]
    assert found["text"].tolist() == ["Wax Of bees.", "Wax Of wasps."]
    assert found["authors"].tolist() == [[], []]


def test_authors_as_a_cell_or_as_a_list():
    names = ["Ada Küster", "Bo van Loon", "Cy Marsh"]
    written = papers('#,Title,Authors\n1,Wax,"Ada Küster, Bo van Loon and Cy Marsh"\n')
    listed = read_papers(pd.DataFrame({"id": [1], "title": ["Wax"], "authors": [names]}))
    assert written["authors"][0] == listed["authors"][0] == names
    assert written["id"][0] == listed["id"][0] == "1"


def test_an_export_gives_ids_and_references():
    found = papers(EXPORTS["2023.csv"][0])
    assert found["id"].tolist() == [paper.doi.lower() for paper in PAPERS]
    assert found["author_ids"][0] == [[f"scopus:{n}"] for _, _, n in PAPERS[0].authors]
    assert any(found["references"])


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("id,title\n1,Wax\n1,Combs\n", "two different papers have the id '1'"),
        ("id,title\n1,Wax\n2,\n", "row 3: the paper '2' has no title"),
        ("id,name\n1,Wax\n", "no header row that names title"),
    ],
)
def test_a_faulty_table_is_refused(text, problem):
    with pytest.raises(InputError, match=problem):
        papers(text)


@pytest.mark.parametrize(
    "text",
    [
        "Manuscript No.,Title,Author\nW-1,Wax,Ada Ash\nW-1,Wax,Bo Elm\nW-2,Combs,Cy Fir",
        "ID,Title,Author\nW-1,Wax,Ada Ash\n,,Bo Elm\nW-2,Combs,Cy Fir\nTotal,,3",
        "paper,#,title,Author 1,Author 2\n✔,W-1,Wax,Ada Ash,Bo Elm\n✔,W-2,Combs,Cy Fir,",
        "paper,Paper title,Title,name\nW-1,Wax,Dr,Ada Ash\nW-1,Wax,Mr,Bo Elm\nW-2,Combs,,Cy Fir",
    ],
)
def test_the_authors_of_one_paper_in_several_rows_or_columns(text):
    found = papers(text).set_index("id")["authors"].to_dict()
    assert found == {"W-1": ["Ada Ash", "Bo Elm"], "W-2": ["Cy Fir"]}


def test_a_workbook_has_tracks_authors_and_other_sheets():
    header = ["#", "title", "decision", "deleted?"]
    path = workbook(
        "new.xlsx",
        Long=[["Long papers"], header, [1, "Wax", "", "no"], [2, "Combs", "", "✔"]],
        Short=[header, [3, "Drones", "not withdrawn"], [4, "Hives", "DESK REJECT"]],
        Withdrawn=[header, [5, "Swarms"]],
        Authors=[["submission #", "first name", "last name"], [1, "Ada", "van Ash"], [2, "B", "E"]],
        Committee=[["#", "first name", "last name"], [3, "Bo", "Elm"]],
    )
    with pytest.warns(match="were not read: 'Committee'"):
        found = read_papers([path])
    assert found.set_index("id")["authors"].to_dict() == {"1": ["van Ash, Ada"], "3": []}
    assert list(found.attrs["left_out"]) == ["2", "4", "5"]


def test_a_sheet_of_authors_is_joined_by_the_papers_reference():
    path = workbook(
        "new.xlsx",
        Papers=[["Ref.", "Title", "Contact author"], ["W-1", "Wax", "Ada Ash"]],
        More=[["Ref.", "Family name", "Given name"], ["W-1", "Elm", "Bo"]],
    )
    assert read_papers([path])["authors"].tolist() == [["Ada Ash", "Elm, Bo"]]


@pytest.mark.parametrize(
    "sheet",
    [
        {"Co-authors": [["Entry", "Who"], [1, "Bo Elm"]]},
        {"Sheet2": [["#", "Name"], [1, "Bo Elm"], [1, "Cy Fir"]]},
    ],
)
def test_a_sheet_of_authors_that_cannot_be_joined_stops_the_run(sheet):
    path = workbook("new.xlsx", Papers=[["#", "Title", "Author"], [1, "Wax", "Ada Ash"]], **sheet)
    with pytest.warns(match="not read"), pytest.raises(InputError, match="seems to list authors"):
        read_papers([path])


@pytest.mark.parametrize(
    "text",
    [
        'Title of your submission,Your abstract,Your full name\nWax,Of bees.,"Ash, Ada"',
        "Titel;Zusammenfassung;Autor*innen\nWax;Of bees.;Ash, Ada",
        "Talk title,Abstract,A1 Surname,A1 Forename\nWax,Of bees.,Ash,Ada",
    ],
)
def test_the_headers_of_a_form(text):
    found = papers(text).iloc[0]
    assert (found["text"], found["authors"]) == ("Wax Of bees.", ["Ash, Ada"])


@pytest.mark.parametrize(
    ("byline", "is_cut"),
    [
        ("Ada Ash, Bo Elm (+3)", True),
        ("Ada Ash + 2 more", True),
        ("Ada Ash and two others", True),
        ("Ada Ash and colleagues", True),
        ("Ada Ash, Bo Elm, etc.", True),
        ("Ada Ash + Bo Elm", False),
        ("Ada Ash and Bo More", False),
        ("Ada Ash1+2", False),
        ("Ada Ash, +47 555 0100", False),
    ],
)
def test_a_byline_that_says_that_there_are_more(byline, is_cut):
    assert read_papers(pd.DataFrame({"title": ["Wax"], "authors": [byline]}))["is_cut"][0] == is_cut


@pytest.mark.parametrize("width", [50, 500])
def test_bylines_that_a_form_cut_off(width):
    names = ["Ada Ash", "Bo Elmsworth", "Cyril Fir", "Dag van Oak", "Eli Yew", "Fay Larchmont"]
    chance = random.Random(0)
    whole = [", ".join(chance.sample(names, 1 + paper % 6)) for paper in range(30)]
    table = pd.DataFrame({"id": range(30), "title": "Wax", "authors": [x[:width] for x in whole]})
    is_cut = read_papers(table)["is_cut"]
    lengths = pd.Series(map(len, whole))
    assert is_cut[lengths > width].all()
    assert not is_cut[lengths < width - 1].any()


def test_an_abstract_under_an_unknown_header_stops_the_run():
    with pytest.raises(InputError, match=r"'Pitch' was not read.*name it 'abstract'"):
        papers("title,Pitch\nWax," + "Bees make wax. " * 20)
    assert papers("title,has abstract\nWax,no")["text"].tolist() == ["Wax"]


def test_json_with_a_number_and_an_object_for_each_author():
    person = {"email": "a@example.org", "given_name": "Ada", "family_name": "Ash"}
    records = [{"pid": 8, "title": "Wax", "authors": [person | {"affiliation": "Weir (WU)"}]}]
    found = papers(json.dumps(records), "new.json")
    assert (found["id"][0], found["authors"][0]) == ("8", ["Ash, Ada"])
    assert "a@example.org" in found["cells"][0][1].text


def test_a_workbook_of_submissions_is_opened_once(monkeypatch):
    with pd.ExcelWriter("all.xlsx") as book:
        papers = pd.DataFrame({"Paper ID": [1], "Title": ["Sea ice"]})
        papers.to_excel(book, sheet_name="Papers", index=False)
        authors = pd.DataFrame({"Paper ID": [1], "Authors": ["Ada Ash"]})
        authors.to_excel(book, sheet_name="Authors", index=False)
    load = Mock(wraps=openpyxl.load_workbook)
    monkeypatch.setattr(openpyxl, "load_workbook", load)
    assert read_papers([Path("all.xlsx")])["authors"].tolist() == [["Ada Ash"]]
    assert load.call_count == 1
