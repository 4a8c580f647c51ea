"""The files here are written from the format's description; no real one was at hand."""

from pathlib import Path

import numpy as np
import pytest

from softdhn.data.importers.aminer import ACM_VENUES, read_papers
from softdhn.data.importers.groups import Paper
from tests.samples import labels_of, links_of, members_of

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
def test_any_records_read_back(tmp_path, variant, seed):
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
    assert list(read_papers(path)) == papers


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
        ("#*A\n#index1\n#cNature", "none of the 1 papers"),
    ],
    ids=range(6),
)
def test_a_bad_file_is_explained(not_imported, text, message):
    assert message in not_imported("aminer", {"a.txt": text}, "--recipe", "dblp")
