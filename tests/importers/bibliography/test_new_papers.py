from pathlib import Path

import pandas as pd
import pytest

from softdhn import InputError
from softdhn.importers.bibliography.new_papers import read_papers
from tests.importers.bibliography.written import EXPORTS, PAPERS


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
