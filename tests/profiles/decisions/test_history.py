"""The history names people, papers and decisions, and never gives their ids or numbers alone."""

import pytest

import softdhn
from softdhn.profiles.decisions.log import Draft
from tests.profiles.decisions.test_corrections import export
from tests.profiles.labelling import IDS, TITLES, run, topics_file

pytestmark = pytest.mark.usefixtures("unfitted")


def said(project, count):
    return project.history().fillna("").tail(count)[["what", "title"]].to_numpy().tolist()


def test_an_undo_says_what_it_undid():
    run(topics_file("mine.csv", {0: "Kelp", 1: "Kelp", 2: "Krill"}))
    project = softdhn.Project.open("out")
    project.undo(project.rename("Kelp", "Wrack").number)
    assert said(project, 1) == [["undid “renamed Kelp to Wrack”", ""]]
    project.undo(project.skip(IDS[4]).number)
    assert said(project, 1) == [["undid the skip", TITLES[4]]]
    project.undo()
    assert said(project, 1) == [["undid 3 decisions from mine.csv", ""]]
    decision = project.label(IDS[5], "Squid")
    for _ in range(3):
        decision = project.undo(decision.number)
    verbs = "undid", "redid", "undid"
    assert said(project, 3) == [[f"{verb} the label Squid", TITLES[5]] for verb in verbs]


def test_people_go_by_their_names_also_where_a_log_has_stored_their_ids():
    run(source=export(100))
    project = softdhn.Project.open("out")
    ids = dict(zip(project.dataset.vertex_names, project.dataset.vertices, strict=True))
    details = project.keep_apart(ids["Orlo, Tamsin"], ids["Quist, Tamsin"]).details
    project.ledger.append([Draft("people", details | {"sentence": "kept 100 apart from 101"})], "")
    project.part(ids["Varn, Kel"], TITLES[3])
    assert [what for what, _ in said(project, 3)] == [
        *["kept Orlo, Tamsin apart from Quist, Tamsin"] * 2,
        "parted 1 paper from Varn, Kel",
    ]
