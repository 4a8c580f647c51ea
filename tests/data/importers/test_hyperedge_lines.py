"""`data import hyperedges`, and the `class` column of a labels table."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import softdhn
from softdhn import InputError
from tests.files import write_files
from tests.samples import labels_of, members_of

LINES = "1,2,3\n2,4\n1,3,4,5\n"
MEMBERS = {"1": {"1", "2", "3"}, "2": {"2", "4"}, "3": {"1", "3", "4", "5"}}
CLASSES = "1\n1\n2\n2\n1\n"
LABELS = {str(vertex): {name: 1} for vertex, name in enumerate("11221", 1)}


@pytest.fixture
def with_classes(imported):
    def run(classes, *options, lines=LINES):
        write_files({"classes.txt": classes})
        return imported("hyperedges", {"lines.txt": lines}, "--classes", "classes.txt", *options)

    return run


@pytest.mark.parametrize(
    "content",
    [
        LINES,
        *(LINES.replace(",", mark) for mark in ("\t", ";", "|", " ", "   ", ", ")),
        "1,2,3,\r\n2,4,,\r\n,,,\r\n1,3,4,5",
        "Committees of 1993\n\n# a comment\n" + LINES,
        '"1","2","3"\n"2","4"\n\n"1","3","4","5"\n',
        LINES.encode("utf-16"),
        f"```csv\n{LINES}```\n",
        "sep=;\n" + LINES.replace(",", ";"),
    ],
)
def test_lines_as_people_save_them_give_the_same_hyperedges(imported, content):
    assert members_of(imported("hyperedges", {"lines.txt": content})) == MEMBERS


def test_a_name_may_hold_a_comma_or_a_space(imported):
    dataset = imported("hyperedges", {"lines.txt": "Orlo, T.; Dray, I.\nDray, I.\n"})
    assert members_of(dataset) == {"1": {"Orlo, T.", "Dray, I."}, "2": {"Dray, I."}}


@pytest.mark.parametrize(
    "content",
    [
        CLASSES,
        "label\n" + CLASSES,
        "Parties of 1993\n" + CLASSES + "\n\n",
        "\n" + CLASSES.replace("\n", "\r\n\r\n"),
        CLASSES.replace("1", '"1"'),
        CLASSES.replace("\n", ".0\n"),
    ],
)
def test_line_i_is_the_class_of_vertex_i(with_classes, content):
    assert labels_of(with_classes(content)) == LABELS


def test_vertices_may_count_from_zero_be_in_no_hyperedge_or_have_no_class_or_several(with_classes):
    dataset = with_classes("1\n?\n1,2\n2\n", lines="0,1\n1,2\n")
    assert list(dataset.vertices) == ["0", "1", "2", "3"]
    assert labels_of(dataset) == {"0": {"1": 1}, "2": {"1": 0.5, "2": 0.5}, "3": {"2": 1}}


def test_an_empty_line_is_an_unknown_class_if_each_vertex_then_has_a_line(with_classes):
    assert labels_of(with_classes("a\n\nb\nb\na\n")).keys() == {"1", "3", "4", "5"}


def test_a_sets_classes_and_their_names_are_found_beside_it(imported):
    write_files({"node-labels-x.txt": CLASSES, "label-names-x.txt": "Food, Pets\nToys\n"})
    dataset = imported("hyperedges", {"hyperedges-x.txt": LINES})
    names = {"1": "Food, Pets", "2": "Toys"}
    assert labels_of(dataset) == {v: {names[k]: 1 for k in label} for v, label in LABELS.items()}


def test_a_table_gives_the_classes_of_named_vertices(imported):
    write_files({"labels.csv": "Vertex;Class\nAda;ice\nBo;wind\n"})
    dataset = imported("hyperedges", {"lines.txt": "Ada,Bo\nBo,Cy\n"}, "--labels", "labels.csv")
    assert labels_of(dataset) == {"Ada": {"ice": 1}, "Bo": {"wind": 1}}


@pytest.mark.parametrize(
    ("lines", "classes", "message"),
    [
        ("", CLASSES, "has no hyperedge"),
        (LINES, "", "is empty"),
        ("1,2;3\n4,5\n", CLASSES, "another separator"),
        ('1,"2\n', CLASSES, "line 1"),
        ("NaN" + LINES[1:], CLASSES, "line 1: 'NaN' stands among numbered"),
        ("A report\na,b\nb,c\n", CLASSES, "If it is a title"),
        ("a,b\nb,c\nc,d;e\n", CLASSES, "',' on most lines"),
        ("a,b\n", CLASSES, "Give --labels"),
        (LINES, "1\n2\n", "has 2 classes"),
        (LINES, "1\n\n1\n2\n2\n1\n2\n", "line 2 is empty"),
        (LINES, "1,a\n2,a\n3,b\n4,b\n5,a\n", "begins with an id"),
    ],
)
def test_what_is_ambiguous_is_refused_with_its_cause(not_imported, lines, classes, message):
    Path("classes.txt").write_text(classes)
    assert message in not_imported("hyperedges", {"lines.txt": lines}, "--classes", "classes.txt")


def test_a_class_with_no_name_is_refused(not_imported):
    write_files({"node-labels-x.txt": CLASSES, "label-names-x.txt": "Toys\n"})
    assert "has the class '2'" in not_imported("hyperedges", {"hyperedges-x.txt": LINES})


@pytest.mark.parametrize("options", [[], ["--no-header"]])
def test_the_lines_are_never_taken_for_a_graph(not_imported, options):
    widest_first = {"lines.txt": "1,2,3\n2,4\n1,4,5\n"}
    assert "data import hyperedges" in not_imported("edges", widest_first, *options)
    assert "lines.txt" in not_imported("edges", {"lines.txt": LINES}, *options)


def from_labels(**columns):
    vertices = columns.setdefault("vertex", list("abcd"))
    members = pd.DataFrame({"hyperedge": 1, "vertex": sorted(set(vertices))})
    return softdhn.dataset_from_frames(members, labels=pd.DataFrame(columns))


@pytest.mark.parametrize("seed", range(3))
def test_a_class_column_equals_a_column_for_each_bin(seed):
    classes = np.random.RandomState(seed).choice([0, 2, 10], 30)
    vertices = [f"v{number}" for number in range(30)]
    wide = from_labels(vertex=vertices, **pd.get_dummies(classes, dtype=int).rename(columns=str))
    narrow = from_labels(vertex=vertices, Class=classes)
    assert narrow.bins.names == ["0", "2", "10"]
    assert narrow.fingerprint == wide.fingerprint


def test_classes_are_mended_as_topics_are():
    dataset = from_labels(Class=["Ice", "ice ", "n/a", "Wind"], name=list("ABCD"))
    assert labels_of(dataset) == {"a": {"Ice": 1}, "b": {"Ice": 1}, "d": {"Wind": 1}}


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"vertex": list("aab"), "class": list("xyx")}, "another label here than in row 1"),
        ({"class": [1, 2, 1, 2], "size": [3, 4, 5, 6]}, "keep only the columns vertex and class"),
        ({"class": ["vertex", "x", "x", "x"]}, "may not be named vertex"),
    ],
)
def test_doubtful_classes_are_refused(columns, message):
    with pytest.raises(InputError, match=message):
        from_labels(**columns)
