"""Topics files, forms and known_topics.csv: each row counts once."""

import shlex
import shutil
from pathlib import Path

import pandas as pd
import pytest

import softdhn
from tests.profiles.labelling import IDS, PAPERS, TITLES, labels, read, run, topics_file

pytestmark = pytest.mark.usefixtures("unfitted")

FIRST = {0: "A", 1: "B", 2: "A", 3: "B"}


def answered(form, answers):
    rows = read(form)
    return rows.assign(topic=rows["hyperedge"].map({IDS[k]: v for k, v in answers.items()}))


def skipped():
    return {IDS.index(each) for each in softdhn.Project.open("out").state().skipped}


def test_an_old_command_undoes_nothing_and_a_changed_row_counts():
    run(first := topics_file("first.csv", FIRST))
    run(topics_file("corrections.csv", {0: "C"}))
    softdhn.Project.open("out").take_back(IDS[1])
    assert "changed since: 2. The later decisions stand" in run(first).summary
    run(shutil.copy(first, "a copy.csv"))
    assert labels() == {0: "C", 2: "A", 3: "B"}
    run(topics_file(first, FIRST | {2: "B"}))
    assert labels() == {0: "C", 2: "B", 3: "B"}
    run(topics_file(first, FIRST))
    assert labels() == {0: "C", 2: "A", 3: "B"}


def test_the_last_file_counts_and_an_old_name_leads_to_the_new_one():
    run([topics_file("one.csv", FIRST), topics_file("two.csv", {0: "b."})])
    softdhn.Project.open("out").rename("B", "Bogs")
    run(["one.csv", topics_file("two.csv", {0: "b.", 9: "B"})])
    assert labels() == {0: "Bogs", 1: "Bogs", 2: "A", 3: "Bogs", 9: "Bogs"}


def test_a_row_whose_paper_comes_later_is_applied_then():
    with pytest.warns(UserWarning, match="fit no one hyperedge .* 1, such as row 2"):
        run(topics_file("topics.csv", FIRST), PAPERS[1:])
    run("topics.csv", PAPERS)
    assert labels() == FIRST


def test_a_form_counts_without_being_named_and_a_cleared_answer_is_taken_back():
    form = run(suggest=4).files["to_label.csv"]
    answered(form, FIRST).to_csv(form, index=False)
    for _ in range(2):
        assert run(suggest=4).files["to_label.csv"].name == "to_label-2.csv"
        assert labels() == FIRST
    answered(form, {0: "C", 2: "A", 3: "B"}).to_csv(form, index=False)
    softdhn.Project.open("out").write()
    assert labels() == {0: "C", 2: "A", 3: "B"}


@pytest.mark.parametrize("saved", ["out/to_label.csv", "out/to_label.xlsx", "to_label (1).csv"])
def test_only_rows_that_were_passed_over_are_skipped_however_the_form_is_sorted(saved):
    rows = answered(run(suggest=20).files["to_label.csv"], {0: "A", 2: "B"})
    rows = rows.sort_values("topic", na_position="first")
    (rows.to_excel if saved.endswith("xlsx") else rows.to_csv)(saved, index=False)
    assert run(saved, suggest=2).to_label["hyperedge"].tolist() == IDS[3:5]
    assert skipped() == {1}


def test_many_blank_rows_bring_advice_that_names_other():
    form = run(suggest=30).files["to_label.csv"]
    answered(form, {3: "A", 17: "B", 29: "A"}).to_csv(form, index=False)
    for _ in range(2):
        assert run().summary.count("Answer Other for those that are in none") == 1


def test_a_blank_form_is_named_and_a_spoiled_one_stops_the_run():
    form = run(suggest=3).files["to_label.csv"]
    with pytest.warns(UserWarning, match="`topic` column of .* is blank"):
        assert run(form, suggest=3).files["to_label.csv"] == form
    form.write_text("hyperedge,topic,topic\np1,moss,ferns\n")
    with pytest.raises(softdhn.InputError, match=r"label\.csv cannot be read: .* 2 columns named"):
        run(suggest=3)
    form.write_text(f"hyperedge,topic,topic 2\n{IDS[1]},moss,ferns\n")
    run()
    assert labels() == {1: "moss; ferns"}


def test_the_printed_command_is_the_same_run_and_finds_the_pages_file(softdhn_cli):
    printed = softdhn_cli("profile", "export.csv", "--suggest", 7, "--out", "my results")
    command = shlex.split(printed.partition("Then run:\n")[2].splitlines()[0])[1:]
    project = softdhn.Project.open("my results")

    def save(name, topic, action, time, key=project.id):
        row = [IDS[0], TITLES[0], topic, action, f"2030-01-01T00:00:0{time}Z", key]
        columns = ["hyperedge", "title", "topic", "action", "answered", "project"]
        pd.DataFrame([row], columns=columns).to_csv(name, index=False)

    save("topics (1).csv", "B", "", 2)
    save("topics.csv", "A", "", 1)
    save("topics-of-another.csv", "C", "", 3, "p0")
    softdhn_cli(*command)
    assert labels("my results") == {0: "B"}
    assert len(read("my results/to_label.csv")) == 7
    save("my results/topics.csv", "", "take back", 4)
    softdhn_cli(*command)
    assert labels("my results") == {}


def test_known_topics_can_be_edited_even_while_a_later_run_adds_to_it():
    view = run(topics_file("topics.csv", FIRST | {4: "-x"})).files["known_topics.csv"]
    open_in_a_spreadsheet = view.read_text()
    run(topics_file("more.csv", {9: "C"}))
    lines = open_in_a_spreadsheet.replace(",A,", ",C,", 1).splitlines()
    view.write_text(edited := "\n".join(line for line in lines if IDS[1] not in line))
    assert run("topics.csv").files["known_topics.csv"].name == "known_topics-2.csv"
    assert labels() == {0: "C", 2: "A", 3: "B", 4: "-x", 9: "C"}
    assert view.read_text() == edited


def test_a_lost_view_loses_no_label():
    run(topics_file("topics.csv", FIRST)).files["known_topics.csv"].unlink()
    assert len(read(run().files["known_topics.csv"])) == len(FIRST)


def test_the_advice_on_excels_encoding_works_and_leaves_the_names_whole(refused):
    PAPERS.replace(r"^(\w)", "Ö", regex=True).assign(EID=IDS).to_csv("export.csv", index=False)
    Path("own.csv").write_bytes(f"hyperedge,topic\n{IDS[0]},Écologie\n".encode("cp1252"))
    message = refused("profile", "export.csv", "--topics", "own.csv", "--out", "out")
    assert "--topics-encoding cp1252" in message
    run("own.csv", topics_encoding="cp1252")
    assert labels() == {IDS[0]: "Écologie"}
    assert softdhn.Project.open("out").dataset.vertex_names.str.startswith("Ö").any()
