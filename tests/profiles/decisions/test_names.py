from pathlib import Path

import pandas as pd
import pytest

import softdhn
from softdhn.data.encoders.hub import ENGLISH_ENCODER
from softdhn.profiles.decisions.names import pasted_names, read_names
from tests.profiles.labelling import IDS, labels, run

PLAIN = {"Sea ice": "", "Planning, routing": "", "+ve results": ""}
DESCRIBED = {"Sea ice": "Floes; leads", "Reefs": ""}


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("Sea ice\nPlanning, routing\n+ve results", PLAIN),
        ('\ufeff\r\nSea ice,,\r\n"Planning, routing",,\r\n,,\r\n\'+ve results\r\nSEA ICE', PLAIN),
        ("```\n1. Sea ice\n2) Planning, routing\n- +ve results\n```", PLAIN),
        ("Topics\nSea ice\nPlanning, routing\n+ve results\n", PLAIN),
        ("Our themes:\nSea ice\nPlanning, routing\n+ve results\n", PLAIN),
        ("# Plan\n## Cold\n- Sea ice\n---\nThe rest:\n- Planning, routing\n+ve results", PLAIN),
        ('Topic,Name\n1,Sea ice\n2,"Planning, routing"\n3,+ve results\n', PLAIN),
        ("Research areas\nSea ice\nPlanning, routing\n+ve results\n", PLAIN),
        ('Rank,Categories\n1,Sea ice\n2,"Planning, routing"\n3,+ve results\n', PLAIN),
        (
            "Fields, waves and rays\nClass\nReefs",
            {"Fields, waves and rays": "", "Class": "", "Reefs": ""},
        ),
        ("Sea ice\tFloes; leads\nReefs\n", DESCRIBED),
        ("Subject area\tScope\nSea ice\tFloes; leads\nReefs\t\n", DESCRIBED),
        ('My topics\n\nPapers;Topic;Description\n3;Sea ice;"Floes; leads"\n1;Reefs;\n', DESCRIBED),
    ],
)
def test_a_list_as_users_type_it(content, expected):
    Path("names.txt").write_text(content, newline="")
    assert read_names(Path("names.txt"), "utf-8") == expected


@pytest.mark.parametrize(
    "mark",
    ["- ", "  * ", "•", "\uf0b7\t", "o\t", "– ", "1.\t", "2.1. ", "(3) ", "b) ", "a.\t", "- [ ] "],
)
def test_a_list_loses_its_marks_in_a_file_and_when_pasted(mark):
    names = ["E. coli", "3D printing", "-omics", "1.5 degrees"]
    listed = "".join(f"{mark}{name}\n" for name in names)
    Path("names.txt").write_text(listed, encoding="utf-8")
    assert list(read_names(Path("names.txt"), "utf-8")) == list(pasted_names(listed)) == names
    assert list(pasted_names("\n".join(names))) == names


def test_a_pasted_list_has_descriptions_after_a_colon_or_a_tab():
    assert pasted_names("Our topics:\r\n\r\n1. **Sea ice:** Floes; leads\r\n2. Reefs") == DESCRIBED
    assert pasted_names("Topic\tScope\nSea ice\tFloes; leads\nReefs\t") == DESCRIBED
    assert pasted_names("Fields") == {"Fields": ""}
    with pytest.raises(softdhn.InputError, match="names no topic"):
        pasted_names(" \n•\n")


@pytest.mark.parametrize("header", [False, True])
def test_a_workbook(header):
    rows = pd.DataFrame(DESCRIBED.items(), columns=["topic", "description"])
    rows.to_excel("names.xlsx", index=False, header=header)
    assert read_names(Path("names.xlsx"), "utf-8") == DESCRIBED


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("Thema,Rang\nMoore,1\n", "is a table, .* names no column of topics"),
        ("\n", "names no topic"),
        ("A\nSea ice;frozen", "row 2: .* header topic, description"),
    ],
)
def test_a_mistake_is_named(content, message):
    Path("names.txt").write_text(content)
    with pytest.raises(softdhn.InputError, match=message):
        read_names(Path("names.txt"), "utf-8")


def test_a_column_of_text_that_is_not_read_is_named():
    Path("names.csv").write_text("Theme,Rank,About\nPeat,1,Bogs and fens\n")
    with pytest.warns(UserWarning, match="'About' is not read"):
        assert read_names(Path("names.csv"), "utf-8") == {"Peat": ""}


def test_names_are_remembered_and_only_their_changes_count(unfitted):
    run(names=["Ice", "Reefs"], encoder="none")
    project = softdhn.Project.open("out")
    project.label(IDS[0], "ice")
    project.rename("Ice", "Sea ice")
    project.describe("Kelp", "Forests")
    for names in (None, ["Ice", "Reefs"]):
        run(names=names)
        assert project.state().names == {"Sea ice": "", "Reefs": "", "Kelp": "Forests"}
    run(names={"Ice": "Floes", "Tides": ""})
    assert project.state().names == {"Sea ice": "Floes", "Kelp": "Forests", "Tides": ""}
    run(names="none")
    assert (project.state().names, labels(), project.model.encoder) == ({}, {0: "Sea ice"}, None)


def test_only_a_list_of_names_asks_for_the_default_encoder(unfitted):
    run()
    project = softdhn.Project.open("out")
    project.describe("Kelp")
    assert project.model.encoder is None
    project.set_names(["Kelp", "Ice"])
    assert project.model.encoder.name == ENGLISH_ENCODER
