import re
import shutil
import tempfile
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer

import softdhn
from softdhn.data.encoders.sentences import SentenceEncoder
from softdhn.profiles.example import generate
from softdhn.profiles.matching.page import match_pasted
from tests.encoding import WordHasher

pytestmark = pytest.mark.filterwarnings("ignore::softdhn.utils.errors.SoftdhnWarning")


@pytest.fixture
def match(committee, new):
    def run(papers=new, **options):
        usual = {"encoder": "none", "per_paper": 1, "conflicts": "none"}
        return softdhn.match(committee, papers, **usual | options)

    return run


def roster(*lines):
    Path("roster.txt").write_text("\n".join(lines))
    return "roster.txt"


def pairs(*rows):
    return pd.DataFrame(rows, columns=["Paper", "Reviewer"])


def causes(result, paper):
    own = result.conflicts[result.conflicts["hyperedge"] == paper]
    return dict(zip(own["name"], own["cause"], strict=True))


def assigned(result):
    return result.assignments.groupby("hyperedge")["name"].agg(set).to_dict()


def test_each_conflict_has_its_cause_and_none_is_assigned(match):
    result = match(conflicts=pairs(("s2", "Ada Dunmore")))
    assert causes(result, "007") == {
        "Orlo, Tamsin": "author",
        "Brekk, Ivo": "co-author",
        "Haldor, Nils": "institution",
    }
    assert causes(result, "s2") == {
        "Dunmore, Ada": "your list",
        "Varga, Lena": "perhaps an author",
        "Varga, Luis": "perhaps an author",
        "Sato, Ren": "perhaps a co-author",
    }
    assert "Wrote “Floe sizes in the marginal zone” (2023) with" in result.conflicts["reason"].sum()
    assert assigned(result)["007"] == {"Quill, Mara"}
    assert assigned(result)["s3"] == {"Pike, Odile"}
    assert result.assignments.merge(result.conflicts, on=["hyperedge", "vertex"]).empty


def test_the_years_of_a_conflict_count_back_from_the_paper(match, new):
    assert causes(match(coauthor_years=11), "007")["Quill, Mara"] == "co-author"
    assert "Quill, Mara" not in causes(match(new.assign(year=2024), coauthor_years=11), "007")


def test_the_new_papers_themselves_show_conflicts(match, new):
    new.loc[2, "authors"] = "Ximena Strangeby; Mara Quill"
    new["affiliations"] = [None, "University of Fuego", None]
    new.loc[3] = "anonymous", "LARVAE ON A WARMING REEF", "", "", None
    result = match(new)
    assert causes(result, "007")["Quill, Mara"] == "co-author"
    assert causes(result, "s2")["Pike, Odile"] == "institution"
    assert causes(result, "anonymous") == {"Varga, Luis": "author"}


def test_affinity_is_the_cosine_to_the_sum_of_a_reviewers_papers(match, committee, new):
    dataset = softdhn.Project.open(committee).dataset
    new["title"], new["abstract"] = ["Melt ponds", "coral corals coral", "ice magma"], ""
    result = match(new, roster=roster(*dataset.vertices))
    words = TfidfVectorizer(stop_words="english", sublinear_tf=True, token_pattern=r"\w+")
    sums = (
        dataset.hypergraph.incidence
        @ words.fit_transform(dataset.hyperedge_attributes.text).toarray()
    )
    expected = words.transform(new["title"]) @ (sums / np.linalg.norm(sums, axis=1)[:, None]).T
    scores = result.affinity.pivot(index="hyperedge", columns="vertex", values="score")
    np.testing.assert_allclose(scores.loc[new["id"], dataset.vertices], expected, atol=1e-4)


def test_a_roster_gives_limits_and_its_gaps_are_named_with_outsiders(match):
    with pytest.warns(match="Nobody Known") as warned:
        result = match(
            roster=roster("Mara Quill, 1", "Dunmore, Ada", "Nobody Known", "Haldor, Nils")
        )
    assert any("Authors are missing for 1 paper (s3)" in str(w.message) for w in warned)
    assert len(result.affinity) == 12
    assert result.reviewers.set_index("name")["limit"]["Quill, Mara"] == 1
    assert result.weak.set_index("hyperedge")["outsiders"]["s3"] == "Pike, Odile"


def test_a_fixed_pair_stays_unless_its_conflict_is_beyond_doubt(match):
    with pytest.warns(match="Brekk, Ivo is fixed for 007 in spite of a conflict"):
        result = match(fix=pairs(("007", "Ivo Brekk"), ("Volcano eruption FORECASTS", "Sato, R.")))
    assert assigned(result)["007"] == {"Brekk, Ivo"}
    assert assigned(result)["s3"] == {"Sato, Ren"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"fix": pairs(("007", "Tamsin Orlo"))}, "has a conflict. An author"),
        ({"fix": pairs(("s3", "L. Varga"))}, "unclear who 'L. Varga' is"),
        ({"fix": pairs(("s3", "Ren Sato; Ivo Brekk"))}, "more than 1 reviewers are fixed for s3"),
        ({"conflicts": pairs(("7", "Ren Sato"))}, "row 1: '7' is the id or title of none"),
        (
            {"per_paper": 4, "load": 1},
            "need 12 reviews, and the 9 reviewers may take 9. Set --load 2",
        ),
        ({"per_paper": 7}, "free of conflict with 007, s2. Add reviewers.*--per-paper 6"),
        ({"per_paper": 0}, "--per-paper must be a whole number"),
    ],
)
def test_what_cannot_be_done_is_explained(match, options, message):
    with pytest.raises(softdhn.InputError, match=message):
        match(out="out", **options)
    assert not Path("out").exists()


def test_the_command_writes_what_python_returns_and_can_run_again(
    match, committee, new, softdhn_cli, refused
):
    new.to_csv("new.csv", sep=";", index=False)
    command = "match", committee, "new.csv", "--encoder", "none", "--per-paper", 1
    assert "name no authors" in refused(*command, "--out", "out")
    command += "--conflicts", "none"
    assert "3 papers, with 1 reviewer each" in softdhn_cli(*command, "--out", "out")
    for name in ("affinity", "assignments"):
        written = pd.read_csv(f"out/{name}.csv", dtype={"hyperedge": str}).iloc[:, :3]
        pd.testing.assert_frame_equal(written, getattr(match(), name).iloc[:, :3])
    assert "'=Heat" in Path("out/assignments.csv").read_text()
    shutil.copy("out/assignments.csv", "fixed.csv")
    softdhn_cli(*command, "--out", "out", "--fix", "fixed.csv")
    assert Path("out/assignments.csv").read_text() == Path("fixed.csv").read_text()
    assert "confidential" in refused(*command, "--out", committee / "out")


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def test_topics_are_right_and_nothing_of_a_submission_is_left_outside_out(
    monkeypatch, caplog, tmp_path
):
    monkeypatch.setattr(
        SentenceEncoder, "_computed", lambda _, texts, reading: WordHasher().encode(texts)
    )
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    Path("model").mkdir()
    export, truth = generate(60, 150)
    export[:120].to_csv("export.csv", index=False)
    known = pd.DataFrame({"hyperedge": export["EID"], "topic": truth})[:60]
    softdhn.profile("export.csv", known, out="project", encoder="model", track="none")
    hidden = export[120:].assign(Abstract=export["Abstract"] + " Quixotic phlogiston.")
    hidden.to_csv("new.csv", index=False)
    before = contents(".")
    assert any("embeddings" in path.parts for path in before)

    with caplog.at_level("DEBUG"):
        project = softdhn.Project.open("project")
        topics = project.classify("new.csv")
        result = softdhn.match(project, "new.csv", out="out")
        pasted = match_pasted(project, *hidden.iloc[0][["Title", "Abstract"]])
    assert {path: text for path, text in contents(".").items() if path.parts[0] != "out"} == before
    assert "uixotic" not in caplog.text
    with zipfile.ZipFile("out/match.xlsx") as workbook:
        assert sum(bool(re.search(r"sheet\d", name)) for name in workbook.namelist()) == 8

    assert topics["title"].tolist() == hidden["Title"].tolist()
    assert (topics["main_topic"].array == truth[120:].array).mean() > 0.6
    pd.testing.assert_frame_equal(topics, result.topics)
    assert "and topics" in result.summary
    alone = project.classify(hidden.iloc[:1][["Title", "Abstract"]])
    assert pasted["topics"][0][0] == alone["main_topic"][0]
    assert len(pasted["reviewers"]) > 10


def test_a_project_with_no_topics_cannot_classify_but_finds_reviewers(committee, new):
    project = softdhn.Project.open(committee)
    with pytest.raises(softdhn.InputError, match="no topics yet"):
        project.classify(new)
    best = match_pasted(project, "Ridging", *new.iloc[0, 2:])["reviewers"][0]
    assert (best["name"], best["title"]) == ("Quill, Mara", "Ridging of thin arctic ice")
