"""The files here are written from the format's description; no real one was at hand."""

import json
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

from softdhn.data.importers import aminer_text
from softdhn.data.importers.aminer import ACM_VENUES
from tests.samples import labels_of, links_of, members_of


class Paper(NamedTuple):
    id: str
    topic: str
    text: str
    authors: list[str]
    references: list[str]


PAPERS = [
    Paper("1", "ICALP (2)", "graph " * 60 + "rare", ["Ann Lee", "Bob Ray, Jr."], ["2", "3", "99"]),
    Paper("2", "kdd", "Graph " * 60 + "mining", ["Ann Lee"], []),
    Paper("3", "conference on citation", "Elsewhere", ["Bob Ray, Jr."], ["1"]),
    Paper("4", "CVPR", "Alone", ["Cy Ode"], ["1"]),
]


def written(papers, variant="v1"):
    def record(paper):
        cited = [f"#%{reference}" for reference in paper.references]
        if variant == "aminer-paper":
            fields = [f"#index {paper.id}", f"#* {paper.text}", "#@ " + ";".join(paper.authors)]
            return [
                *fields,
                "#o -;-",
                "#t 2001",
                f"#c {paper.topic}",
                *(f"#% {c[2:]}" for c in cited),
            ]
        venue = [f"#c{paper.topic}", "#t2001"]
        if variant == "v5":
            venue = ["#year2001", f"#conf{paper.topic}", "#citation-1", "#arnetid7"]
        fields = [f"#*{paper.text}", "#@" + ",".join(paper.authors), *venue, f"#index{paper.id}"]
        return [*fields, *(cited or ["#%"]), "#!"]

    gap = "\n" if variant == "no blank lines" else "\n\n"
    return f"{len(papers)}\n" + gap.join("\n".join(record(paper)) for paper in papers)


@pytest.mark.parametrize("variant", ["v1", "v5", "aminer-paper", "no blank lines"])
@pytest.mark.parametrize("seed", range(3))
def test_any_records_read_back(tmp_path, monkeypatch, variant, seed):
    monkeypatch.setattr(aminer_text, "BLOCK", [97, 301, 10_000][seed])
    random = np.random.RandomState(seed)

    def words():
        return " ".join(random.choice(["conf", "citation", "#", "#%", "é", "index", "O'Neil"], 3))

    papers = PAPERS + [
        Paper(f"id{k}", words(), words(), [words() for _ in range(k % 3)], ["1"] * (k % 4))
        for k in range(20)
    ]
    (path := tmp_path / "a.txt").write_text(
        written(papers, variant), newline=["\n", "\r\n"][seed % 2]
    )
    rows = [row for part in aminer_text.text_papers(path, "utf-8") for row in part.to_pylist()]
    for row in rows:
        assert row.pop("title") == row["text"]
        row |= {key: list(filter(None, row[key])) for key in ("authors", "references")}
    assert [Paper(**row) for row in rows] == papers


def test_entities_and_wrapped_lines(imported):
    text = "#*Wax &amp;\nsmoke\n#@J&#x00f6;rg Li,Ren&eacute; Ost\n#cR&notes;\n#index1\n#!Of\nbees\n"
    dataset = imported("aminer", {"a.txt": text})
    assert members_of(dataset) == {"1": {"Jörg Li", "René Ost"}}
    assert (dataset.hyperedge_names[0], dataset.bins.names) == ("Wax & smoke", ["R&notes;"])
    assert dataset.hyperedge_attributes.text[0] == "Wax & smoke Of bees"


@pytest.mark.parametrize("version", [10, 11, 12, 13])
def test_the_json_versions(imported, version):
    def record(paper):
        number = int if version == 12 else str
        key = "_id" if version == 13 else "id"
        authors = [{"name": name, key: number(len(name))} for name in paper.authors]
        words = {"InvertedIndex": {"bees": [1], "Of": [0]}}
        return (
            {key: number(paper.id), "title": paper.text, "year": 2001}
            | (
                {"authors": paper.authors, "venue": paper.topic, "abstract": "Of bees"}
                if version == 10
                else {"authors": authors, "venue": {"raw": paper.topic}, "indexed_abstract": words}
            )
            | ({"references": list(map(number, paper.references))} if paper.references else {})
        )

    lines = [json.dumps(record(paper), indent=2 if version == 13 else None) for paper in PAPERS]
    text = "\n".join(lines) if version < 12 else "[\n" + "\n,".join(lines) + "\n]"
    dataset = imported(
        "aminer", {"a.txt": text.replace("2001", "NumberInt(2001)") if version == 13 else text}
    )
    assert sorted(dataset.vertex_names) == ["Ann Lee", "Bob Ray, Jr.", "Cy Ode"]
    assert links_of(dataset) == {("1", "2"), ("1", "3"), ("3", "1"), ("4", "1")}
    assert dataset.topics.tolist() == [paper.topic for paper in PAPERS]
    assert dataset.hyperedge_attributes.text[3] == "Alone Of bees"


def test_the_dblp_recipe(imported):
    dataset = imported("aminer", {"a.txt": written(PAPERS)}, "--recipe", "dblp")
    assert members_of(dataset) == {"1": {"Ann Lee"}, "2": {"Ann Lee"}}
    assert links_of(dataset) == {("1", "2")}
    assert labels_of(dataset) == {"Ann Lee": {"algorithms": 0.5, "datamining": 0.5}}
    assert set(" ".join(dataset.hyperedge_attributes.text).split()) == {"graph"}
    assert "papers of other venues, dropped: 1" in imported.printed


def test_a_users_own_venues_and_the_acm_recipe(imported):
    Path("map.csv").write_text("Venue;Category\nKDD;mine\ncvpr;see\n")
    dataset = imported("aminer", {"a.txt": written(PAPERS)}, "--venues", "map.csv")
    assert labels_of(dataset) == {"Ann Lee": {"mine": 1}, "Cy Ode": {"see": 1}}
    papers = [
        Paper(str(k), venue, "t", ["Ann"], []) for k, venue in enumerate([*ACM_VENUES, "KDD"])
    ]
    dataset = imported("aminer", {"a.txt": written(papers)}, "--recipe", "acm")
    assert labels_of(dataset) == {"Ann": dict.fromkeys(ACM_VENUES, 0.1667)}


def test_with_no_map_every_paper_stays(imported):
    papers = [*PAPERS, PAPERS[1]._replace(id="5"), PAPERS[3]._replace(id="6"), PAPERS[0]]
    dataset = imported("aminer", {"a.txt": written(papers)}, "--top-venues", 2)
    assert (len(dataset.hyperedges), dataset.bins.names) == (6, ["CVPR", "kdd"])
    assert "records whose id came before, dropped: 1" in imported.printed


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,title\n1,x\n", "no AMiner record"),
        ("#*A\n#index1\n\n#*B\n#@Ann\n", "line 4: the record has no #index"),
        ("#*A\n#index1\n#index2\n", "line 3: the record has #index twice"),
        ("#*A\n#@Ann,\nBob\n#index1\n", "line 3: expected a tag"),
        ("#*" + "x" * 10_000_001, "line 1 is over 10,000,000"),
        ('{"id": 1}\n{"title": "A"}', "line 2: expected an object with an id"),
        ("#*A\n#index1\n#cNature", "none of the 1 papers"),
    ],
    ids=range(7),
)
def test_a_bad_file_is_explained(not_imported, text, message):
    assert message in not_imported("aminer", {"a.txt": text}, "--recipe", "dblp")
