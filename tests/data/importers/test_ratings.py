import json
from collections import defaultdict
from itertools import permutations
from pathlib import Path

import numpy as np
import pytest

from softdhn.data.importers import ratings
from softdhn.data.importers.rating_files import is_ratings
from tests.samples import labels_of, links_of, members_of

ANN, BOB, CY, DEE = (f"A{letter}234567890XY" for letter in "ABCD")
PEN, INK, PAD = "B000000PEN", "0123456789", "B000000PAD"
ROWS = [
    *[(ANN, PEN, 5, 1), (ANN, INK, 4, 9), (ANN, INK, 1, 2), (BOB, PEN, 5, 1), (BOB, INK, 2.5, 1)],
    *[(CY, PEN, 4, 1), (CY, PAD, 4, 1), (DEE, PEN, 1, 1)],
]


def lines(separator=",", header="", order=(0, 1, 2, 3)):
    return header + "".join(separator.join(str(row[k]) for k in order) + "\n" for row in ROWS)


def json_lines(*keys):
    return "".join(json.dumps(dict(zip(keys, row, strict=True))) + "\n" for row in ROWS)


def amazon_2023():
    """`asin` is a colour or size of the product."""
    text = json_lines("user_id", "parent_asin", "rating", "timestamp")
    return "".join(f'{{"asin": "v{k}", {line[1:]}\n' for k, line in enumerate(text.splitlines()))


@pytest.mark.parametrize(
    ("files", "options"),
    [
        ({"amazon-2014.csv": lines()}, []),
        ({"amazon-2018.csv": lines(order=(1, 0, 2, 3))}, []),
        ({"a.csv": lines(order=(1, 0, 2, 3))}, ["--order", "item,user"]),
        ({"ratings.csv": lines(header="userId,movieId,rating,timestamp\n")}, []),
        (
            {
                "a.csv": lines(
                    ";", "Our shop\n\n Rating ;ITEM;User ID;Timestamp\n", (2, 1, 0, 3)
                ).replace(".", ",")
            },
            [],
        ),
        ({"a.csv": lines(header="Ratings of 2020\n\n")}, []),
        ({"ratings.dat": lines("::")}, []),
        ({"u.data": lines("\t")}, []),
        ({"mixed.txt": "".join(f"{u} {i}  {r}\t{t}\n" for u, i, r, t in ROWS)}, []),
        ({"a.csv": lines(header="user,item,rating,timestamp\n") + ",stray,,\n"}, []),
        ({"a.csv": lines() + f"{DEE},{PAD},0,1\n"}, ["--unrated", "0"]),
        ({"a.csv": lines() + f"{DEE},{PAD},-1,1\n"}, ["--unrated", "-1"]),
        ({"rating.txt": lines(" ").replace("\n", "\r\n")}, []),
        (
            {"a.csv": lines(header="who,what,grade,timestamp\n")},
            ["--user", "who", "--item", "what", "--rating", "grade"],
        ),
        ({"2018.json": json_lines("reviewerID", "asin", "overall", "unixReviewTime")}, []),
        ({"2023.jsonl": amazon_2023()}, []),
    ],
)
def test_every_form_gives_the_papers_construction(imported, files, options):
    dataset = imported("ratings", files, *options)
    assert members_of(dataset) == {ANN: {PEN, INK}, BOB: {PEN, INK}, CY: {PEN, PAD}}
    assert links_of(dataset) == {(ANN, BOB), (BOB, ANN)}
    assert labels_of(dataset) == {
        PEN: {"4": 0.3333, "5": 0.6667},
        INK: {"2.5": 0.5, "4": 0.5},
        PAD: {"4": 1},
    }
    assert dataset.bins.positions == [2.5, 4, 5]
    assert dataset.vertex_attributes.numbers.empty
    assert "users with one item, dropped: 1" in imported.printed
    assert is_ratings(Path(*files))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("scopus.csv", "Authors,Title,Year\nAnn,On pens,2020\nBob,On ink,2021\n"),
        ("a.ris", "TY  - JOUR\nPY  - 2020\nVL  - 3\nSP  - 5\nER  -\n"),
        ("a.jsonl", '{"id": 1, "title": "On pens", "year": 2020}\n'),
        ("empty.csv", ""),
        ("damaged.parquet", "PAR1"),
    ],
)
def test_other_files_are_not_taken_for_ratings(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    assert not is_ratings(tmp_path / name)


def test_a_zero_may_mean_not_rated(imported, not_imported):
    files = {"a.csv": '"User-ID";"ISBN";"Book-Rating"\n1;a;0\n1;b;9\n2;a;8\n2;b;0\n'}
    assert "2 ratings are 0" in not_imported("ratings", files)
    assert imported("ratings", files, "--as-written", 0).bins.positions == [0, 8, 9]
    assert imported("ratings", files, "--unrated", 0, "--min-items", 1).bins.positions == [8, 9]
    imported("ratings", {"likes.csv": "1,a,0\n1,b,1\n"})
    assert "--unrated" not in imported.printed


@pytest.mark.parametrize("code", [99, -99, -1])
def test_a_value_off_the_scale_may_mean_not_rated(imported, not_imported, code):
    files = {"a.csv": f"1,a,1\n1,b,5\n2,a,3\n2,b,4\n2,c,{code}\n"}
    assert f"--unrated {code}`" in not_imported("ratings", files)
    assert imported("ratings", files, "--unrated", code).bins.positions == [1, 3, 4, 5]


def test_the_latest_rating_is_found_by_its_date(imported, not_imported):
    rows = "1,a,5,2021-03-01,x\n1,a,2,2020-11-30 08:00,x\n1,b,4,2019-01-01,x\n"
    dataset = imported("ratings", {"a.csv": "user,item,rating,date,shop\n" + rows})
    assert dataset.bins.positions == [4, 5]
    assert "ignored, in a.csv: shop" in imported.printed
    files = {"a.csv": "user,item,rating,date,shop\n" + rows.replace("2021-03-01", "1/3/21")}
    assert "row 2: cannot tell from '1/3/21'" in not_imported("ratings", files, "--overwrite")


def test_ratings_that_differ_by_rounding_share_a_bin(imported):
    files = {"a.csv": "1,a,0.3\n1,b,0.30000000000000004\n2,a,2.5\n2,b,0.3\n"}
    assert imported("ratings", files).bins.positions == [0.3, 2.5]


def test_rare_items_can_go(imported):
    assert list(members_of(imported("ratings", {"a.csv": lines()}, "--min-ratings", 2))) == [
        ANN,
        BOB,
    ]


@pytest.mark.parametrize("seed", range(4))
def test_links_match_a_plain_count(imported, monkeypatch, seed):
    monkeypatch.setattr(ratings, "PAIRS_AT_ONCE", 300)
    rows = np.random.RandomState(seed).randint([10, 0, 1], [50, 20, 6], (250, 3))
    files = {"a.csv": "".join(f"{user},{item},{stars}\n" for user, item, stars in rows)}
    items = defaultdict(set)
    for user, item, _ in rows:
        items[str(user)].add(item)
    common = {(a, b): len(items[a] & items[b]) for a, b in permutations(items, 2)}
    exact = {pair for pair, count in common.items() if count > 1}
    assert links_of(imported("ratings", files)) == exact

    ranked = sorted(exact, key=lambda pair: (-common[pair], pair))
    strongest = {pair for user in items for pair in [p for p in ranked if p[0] == user][:3]}
    assert links_of(imported("ratings", files, "--max-links", 3)) == strongest
    assert "kept only their 3 strongest links" in imported.printed
    assert set() < links_of(imported("ratings", files, "--max-raters", 6)) < exact
    assert "compared in groups of 6" in imported.printed


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.csv": lines(header="who,what,grade,when\n")}, "--user, --item and --rating"),
        ({"a.csv": lines() + "u,i,five,1\n"}, "row 9: 'five'"),
        ({"a.csv": lines() + ",i,5,1\n"}, "row 9: the user is blank"),
        ({"a.csv": "u,i,5\nv,i,4\n"}, "no user rated two"),
        ({"a.csv": ""}, "is empty"),
        ({"a.csv": "u,i,n/a,1\n" + lines()}, "row 1: 'u, i, n/a, 1' is neither"),
        ({"a.csv": "".join(f"u,{k},{k}\n" for k in range(1001))}, "1,001 bins"),
        ({"a.json": json_lines("user", "item", "rating", "t") + "{"}, "line 9 is not valid JSON"),
        ({"a.json": '{"a": 1}'}, "cannot tell"),
        ({"a.json": "[1]"}, "one JSON object per line"),
        ({"a.json": '{"a":' * 101 + "1" + "}" * 101}, "100 levels"),
        ({"a.json": "[" * 100_000}, "100 levels"),
    ],
)
def test_a_bad_file_is_explained(not_imported, files, message):
    assert message in not_imported("ratings", files)


@pytest.mark.parametrize(
    ("name", "said", "memberships"),
    [
        ("ml-latest-small", "10 on a line", 100_836),
        ("Magazine_Subscriptions.head.csv", "read as item, user", 19),
        ("AMAZON_FASHION_5.json.gz", "latest counts: 134", 3042 - 4),
    ],
)
def test_real_files(imported, real_data, name, said, memberships):
    dataset = imported("ratings", {real_data / "samples" / name: None})
    assert dataset.hypergraph.incidence.nnz == memberships
    assert said in imported.printed
