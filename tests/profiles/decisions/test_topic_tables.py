"""Tables of topics as people lay them out."""

from pathlib import Path

import pandas as pd
import pytest

import softdhn
from tests.profiles.labelling import IDS, PAPERS, TITLES, labels, run

pytestmark = [pytest.mark.usefixtures("unfitted"), pytest.mark.filterwarnings("error::UserWarning")]


def given(text):
    Path("own.csv").write_text(text.format(*IDS, titles=TITLES))
    return run("own.csv")


@pytest.mark.parametrize(
    "text",
    [
        "Article,Theme\n{0},Peat\n{1},Fens\n",
        "Paper ID;Topics;Notes\n{0};Peat;\n{1};Fens;hard\n",
        'Document Title,Year,Category\n"{titles[0]}",2020,Peat\n"{titles[1]}",2021,Fens\n',
        "Nr,Aufsatz,topic\n1,{0},Peat\n2,{1},Fens\n",
        "id,label,topic\n{0},x,Peat\n{1},y,Fens\n",
    ],
)
def test_the_columns_are_found_under_other_headers(text):
    given(text)
    assert labels() == {0: "Peat", 1: "Fens"}


@pytest.mark.parametrize(
    "header", ["topic,Topic 2", "topic_1,topic_2", "Main topic,Second topic", "topic,topic.1"]
)
def test_each_column_of_topics_counts(header):
    given(f"eid,{header}\n{{0}},Peat,Fens\n{{1}},,Fens\n{{2}},Peat,n/a\n")
    assert labels() == {0: "Peat; Fens", 1: "Fens", 2: "Peat"}


@pytest.mark.parametrize("header", ["old topic", ""])
def test_a_column_that_may_hold_topics_is_named_if_it_is_not_read(header):
    with pytest.warns(UserWarning, match="topic 2"):
        given(f"eid,topic,{header}\n{{0}},Peat,Fens\n")
    assert labels() == {0: "Peat"}


def test_a_placeholder_is_no_topic_unless_the_user_has_named_it():
    marks = ["??", "N/A", "–", "#N/A", "TBD", "unknown.", "NA"]
    rows = "".join(f"{{{place}}},{mark}\n" for place, mark in enumerate(["C++", *marks]))
    assert "count as blank, for a topic such as '??': 7" in given(f"eid,topic\n{rows}").summary
    assert labels() == {0: "C++"}
    run("own.csv", names=["NA"], encoder="none")
    assert labels() == {0: "C++", 7: "NA"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Nr,Ort,topic\n1,Bergen,Peat\n", "no column that names the papers"),
        ("eid,theme,label\n{0},Peat,Fens\n", "no column 'topic'"),
        ("hyperedge,main_topic,basis\n{0},Peat,inferred\n", "no header row that names topic"),
    ],
)
def test_what_is_ambiguous_or_a_guess_is_refused(text, message):
    with pytest.raises(softdhn.InputError, match=message):
        given(text)


def skipped():
    return sorted(map(IDS.index, softdhn.Project.open("out").state().skipped))


def test_a_row_that_is_deleted_from_a_form_is_skipped():
    form = run(suggest=6).files["to_label.csv"]
    rows = pd.read_csv(form, dtype=str).iloc[[3, 0, 5]].assign(topic=["A", "B", None])
    rows.to_csv(form, index=False)
    run()
    assert skipped() == [1, 2]


@pytest.mark.parametrize(("count", "expected"), [(6, [1, 2]), (len(IDS), [])])
def test_blanks_are_skips_in_a_sample_and_not_in_the_whole_export(count, expected):
    rows = pd.DataFrame(
        {"hyperedge": IDS[:count], "topic": pd.Series({0: "A", 3: "B"})}, range(count)
    )
    run(rows)
    assert skipped() == expected


def test_an_exports_own_column_of_topics_has_no_topic_for_a_blank():
    PAPERS.assign(Group=["Peat", "Fens", "n/a", "--", "?"] * 8).to_csv("own.csv", index=False)
    dataset = softdhn.import_bibliography("own.csv", topic="Group")
    assert dataset.topic_shares.names == ["Fens", "Peat"]
    assert dataset.topic_shares.shares.sum() == 16
