"""The v0.2.0 files here are written from the format's description."""

import gzip
import json

import numpy as np
import pytest

from softdhn.data.importers.arxiv import _names_in_text
from tests.samples import labels_of, links_of, members_of

CATEGORIES = {
    "0704.0010": "math.CO cs.DM",
    "0704.0011": "math.CO",
    "hep-th/9901001": "hep-th",
    "0704.0012": "math.NT",
}
AUTHORS = {
    "0704.0010": [["Lee", "Ann", ""], ["Ray", "B.", "Jr", "MIT"]],
    "0704.0011": "",
    "hep-th/9901001": [["Lee", "Ann", ""]],
    "0704.0012": [["Ode", "", ""]],
}
REFERENCES = {
    "0704.0010": ["hep-th/9901001v2", "0704.0010", "9999.9999"],
    "1111.1111": ["0704.0010"],
}


def metadata(kaggle):
    records = (
        {"id": paper, "title": "A\n title", "categories": text if kaggle else [text]}
        | ({"authors_parsed": AUTHORS[paper], "abstract": "Words"} if kaggle else {})
        for paper, text in CATEGORIES.items()
    )
    return "\n".join(map(json.dumps, records))


@pytest.mark.parametrize("kaggle", [True, False])
def test_both_releases(imported, kaggle):
    files = {
        "references.json.gz": gzip.compress(json.dumps(REFERENCES).encode()),
        "a.json": metadata(kaggle),
    }
    dataset = imported(
        "arxiv", files | ({} if kaggle else {"authors.json": json.dumps(AUTHORS, indent=1)})
    )
    assert members_of(dataset) == {
        "0704.0010": {"Lee, Ann", "Ray, B. Jr"},
        "0704.0012": {"Ode"},
        "hep-th/9901001": {"Lee, Ann"},
    }
    assert links_of(dataset) == {("0704.0010", "hep-th/9901001")}
    assert labels_of(dataset)["Lee, Ann"] == {"hep-th": 0.5, "math": 0.5}
    assert dataset.hyperedge_attributes.text[0] == ("A title Words" if kaggle else "A title")


def test_the_commonest_categories_as_bins(imported):
    dataset = imported("arxiv", {"a.json": metadata(kaggle=True)}, "--categories", 2)
    assert dataset.bins.names == ["hep-th", "math.CO"]
    assert "Ode" not in labels_of(dataset)


@pytest.mark.parametrize("seed", range(5))
def test_authors_given_only_as_text(seed):
    random = np.random.RandomState(seed)
    people = [
        (random.choice(["A. B.", "Sandra", "C.-P."]), random.choice(["Rand", "O'Neil"]))
        for _ in range(6)
    ]
    places, joints = ["", " (MIT, and (1))"], [", ", " and ", ", and "]
    text = "".join(" ".join(p) + random.choice(places) + random.choice(joints) for p in people)
    assert _names_in_text(text) == [f"{last}, {first}" for first, last in people]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.json": '{"id": 704.001}'}, "line 1: the id must be text"),
        ({"a.json": '{"id": "1", "title": 5}'}, "title must be text"),
        ({"a.json": '{"id": "1", "authors_parsed": [5]}'}, "expected authors as"),
        ({"a.json": ""}, "is empty"),
        ({"a.json": metadata(True), "b.json": '{"9999.0001": ["9999.0002"]}'}, "about no paper"),
        ({"a.json": json.dumps(REFERENCES)}, "metadata file too"),
        (
            {"a.json": metadata(True), "b.json": json.dumps(REFERENCES)[:-5]},
            "b.json is not valid JSON",
        ),
        ({"a.json": metadata(True), "b.json": '{"0704.0010":' + "[" * 5000}, "100 levels"),
    ],
)
def test_a_bad_file_is_explained(not_imported, files, message):
    assert message in not_imported("arxiv", files)


def test_the_real_snapshot(imported, real_data):
    dataset = imported("arxiv", {real_data / "samples/arxiv-metadata-oai-snapshot.head.json": None})
    assert len(dataset.hyperedges) == 200
    assert "Nadolsky, P. M." in members_of(dataset)["0704.0001"]
