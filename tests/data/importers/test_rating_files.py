import json
from pathlib import Path

import pandas as pd
import pytest

RATINGS = {"r.csv": "user,item,rating\nu,1,5\nu,2,3\nv,2,4\nv,3,1\n"}
FILMS = [(1, "Pen, The (1995)", "Drama|War"), (2, "Ink (2001)", "Comedy"), (9, "Unseen (1999)", "")]
HEADER = ("movieId", "title", "genres")


def imported_items(imported, name, text):
    Path(name).write_text(text)
    imported("ratings", RATINGS, "--items", name)
    return pd.read_parquet("out/vertices.parquet").set_index("vertex")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("movies.csv", pd.DataFrame(FILMS, columns=HEADER).to_csv(index=False)),
        (
            "ours.csv",
            "Our films\n\n"
            + pd.DataFrame(FILMS + FILMS, columns=["ID", "Name", "Kind"]).to_csv(
                sep=";", index=False
            ),
        ),
        ("movies.dat", "".join(f"{k}::{title}::{genres}\n" for k, title, genres in FILMS)),
        ("a.jsonl", "".join(json.dumps(dict(zip(HEADER, f, strict=True))) + "\n" for f in FILMS)),
    ],
)
def test_every_form_gives_names_genres_and_years(imported, name, text):
    assert imported_items(imported, name, text).to_dict("index") == {
        "1": {"name": "Pen, The (1995)", "text": "Drama|War", "release year": 1995},
        "2": {"name": "Ink (2001)", "text": "Comedy", "release year": 2001},
    }
    assert f"items that {name} lacks: 1" in imported.printed


def test_a_catalogue_gives_no_rating_away(imported):
    shared = {"average_rating": 4.5, "rating_number": 7, "imdbId": 12, "details": {"a": 1}}
    records = [
        {"parent_asin": "1", "title": "Pen", "categories": ["Office", ["Pens"]], "price": 2.5},
        {"parent_asin": "2", "title": "Ink", "categories": [], "price": "from 3"},
    ]
    text = "".join(json.dumps(record | shared) + "\n" for record in records)
    items = imported_items(imported, "meta.jsonl", text)
    assert items.columns.tolist() == ["name", "text", "price"]
    assert items.loc["1"].tolist() == ["Pen", "Office Pens", 2.5]
    assert items["price"].isna().tolist() == [False, True]
    assert "left out: average_rating, rating_number" in imported.printed


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("film,title\n1,Pen\n", "cannot tell the items' ids"),
        ("item,title\nx,Pen\n", "no rated item"),
    ],
)
def test_items_that_cannot_be_matched_are_explained(not_imported, softdhn_cli, text, message):
    Path("items.csv").write_text(text)
    assert message in not_imported("ratings", RATINGS, "--items", "items.csv")


def test_ids_as_pandas_writes_them_and_wide_digits(imported):
    items = imported_items(imported, "i.csv", "id,price\n1.0,１２．５\n2.0,3\n3.0,4\n")
    assert items["price"].to_dict() == {"1": 12.5, "2": 3, "3": 4}


def test_a_row_that_is_too_wide_is_refused_as_its_cells_have_shifted(not_imported):
    Path("items.csv").write_text("id,title,maker\n1,Kelp,Tern\n2,Peat, Moss,Sons\n")
    assert "row 3: more cells" in not_imported("ratings", RATINGS, "--items", "items.csv")
