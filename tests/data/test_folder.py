import gzip

import numpy as np
import pandas as pd
import pytest

from softdhn import InputError, dataset_from_frames, load_dataset
from softdhn.data.dataset import statistics
from softdhn.data.tables import reading
from tests.samples import small_frames, with_label_table, write_folder

MEMBERS = "hyperedge,vertex\np1,a\np1,b\np2,b\np2,c\n"
LABELS = "vertex,x,y,z\na,2,1,0\nb,0.5,0.25,0.25\nc,,,\n"


@pytest.fixture
def load(tmp_path):
    def write_and_load(**files):
        for name, content in ({"members": MEMBERS, "labels": LABELS} | files).items():
            path = tmp_path / (name + (".yaml" if name == "dataset" else ".csv"))
            if content is None:
                path.unlink(missing_ok=True)
            else:
                path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_dataset(tmp_path)

    return write_and_load


def test_counts_become_shares_and_a_blank_row_is_unlabelled(load):
    dataset = load()
    assert dataset.labels == pytest.approx(
        np.array([[2 / 3, 1 / 3, 0], [0.5, 0.25, 0.25], [0, 0, 0]])
    )
    assert dataset.labelled.tolist() == [0, 1]


@pytest.mark.parametrize(
    "labels",
    [
        "vertex;x;y;z\na;2;1;0\nb;0,5;0,25;0,25\nc;;;\n",
        LABELS.replace(",", "\t"),
        LABELS.replace(",", "|"),
        LABELS.replace(",", " , "),
        "\ufeff" + LABELS,
        LABELS.replace("\n", "\r\n"),
        LABELS.replace("\n", "\r"),
        LABELS.replace("\n", ",\n"),
        "Known authors, by topic\n\n" + LABELS,
        "sep=,\n" + LABELS,
        LABELS.replace("\n", "\n\n,,,\n"),
        LABELS.replace("vertex", " Vertex "),
        LABELS + LABELS,
        'vertex,x,y,z\n"a","2","1",""\nb,"0,5","0,25","0,25"\n',
        "vertex,x,y,z\na,2E3,1e3,0\nb,50%,25%,25 %\n",
        'vertex,x,y,z\na,"2,000","1,000.0",0\nb,"2,000,000",1000000,1 000 000\n',
        "vertex;x;y;z\na;2.000;1.000,0;0\nb;2\u00a0000;1000;1.000\n",
        ",vertex,x,y,z\n0,a,2,1,0\n1,b,2,1,1\n",
        "vertex,x,y,z\na,２,１,０\nb,０．５,２５％,.25\n",
        "x,y,z,vertex\n2,1,0,a\n2,1,1,b",
    ],
)
def test_files_as_people_save_them(load, labels):
    assert load(labels=labels).fingerprint == load().fingerprint


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("c,1,-2,0", "labels.csv, row 5: -2 in column 'y' is negative"),
        ("c,1,two,0", "labels.csv, row 5: 'two' in column 'y' is not a number"),
        ("c,1,nan,0", "row 5: 'nan'"),
        ("c,1,1e999,0", "row 5: y is infinite"),
        ("c,0,0,0", "labels.csv, row 5: every bin of 'c' is 0"),
        ("a,1,1,1", "labels.csv, row 5: 'a' has another label here than in row 2"),
        ("d,1,1,1", "labels.csv, row 5: the vertex 'd' is in neither"),
        (",1,1,1", "row 5: the vertex is blank"),
        ("c,1,1,1,1", "labels.csv, row 5: more cells than the 4"),
        ('"c,1,1,1', "row 5: a quotation mark is never closed"),
        ('c,"12,34.5",1,1', "row 5: '12,34.5' in column 'x' is not a number"),
        ("A,1,1,1", "row 5: the vertex 'A' is in neither members nor vertices; they have 'a'"),
        ('c,"1,5",1,1', "row 5: '1,5' in column 'x' does not use the decimal mark"),
    ],
)
def test_a_bad_label_row_is_named(load, row, message):
    with pytest.raises(InputError, match=message):
        load(labels=LABELS + row + "\n")


def test_row_numbers_count_titles_and_empty_rows(load):
    with pytest.raises(InputError, match="row 6: -1"):
        load(labels="Title\n\nvertex,x,y\n\na,1,1\nb,-1,1\n")


@pytest.mark.parametrize(("decimal", "share"), [(".", 1.5 / 2.5), (",", 1500 / 1501)])
def test_an_ambiguous_number_needs_the_decimal_option(load, decimal, share):
    labels = "vertex;x;y\na;1.500;1\n"
    with pytest.raises(InputError, match="thousands separator"):
        load(labels=labels)
    dataset = load(labels=labels, dataset=f'decimal: "{decimal}"')
    assert dataset.labels[0, 0] == pytest.approx(share)


def test_ids_are_text(load):
    ids = ["007", "7", "NA", "1e5", "0704.0010", "Müller, J.", "null", "=1+1"]
    members = pd.DataFrame({"hyperedge": ids, "vertex": ids}).to_csv(index=False)
    dataset = load(members=members, labels=None)
    assert dataset.vertices.tolist() == dataset.hyperedges.tolist() == sorted(ids)


def test_another_encoding_needs_the_option(load):
    members = (MEMBERS + "p2,Müller\n").encode("cp1252")
    with pytest.raises(InputError, match=r"members\.csv is not utf-8.*`encoding` option"):
        load(members=members)
    assert "Müller" in load(members=members, dataset="encoding: cp1252").vertices


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"members": None}, "no members.csv"),
        ({"members": ""}, "it is empty"),
        ({"members": "paper,author\n1,2\n"}, "names hyperedge, vertex.*paper, author"),
        ({"members": MEMBERS + 'p3,"d\np4,e"\n'}, "row 6: a stray quotation mark"),
        ({"labels": "vertex,x,x\na,1,2\n"}, "2 columns named 'x'"),
        ({"labels": "vertex,x,split\na,1,1\n"}, "cannot be named 'split'"),
        ({"labels": ",".join(["vertex", *map(str, range(1001))])}, "1,001 bins"),
        ({"vertices": "vertex,split\na,trian\n"}, "row 2: the split 'trian'"),
        ({"vertices": "vertex,age\na,1\na,2\n"}, "row 3: the vertex 'a' has other values"),
        ({"vertices": "vertex,age\na,1\nb,old\n"}, "row 3: 'old' in column 'age'"),
        ({"dataset": "format: 2"}, "format 2"),
        ({"dataset": "colour: red"}, "colour"),
        ({"dataset": "encoding: klingon"}, "klingon"),
        ({"dataset": "a: [1"}, "not valid YAML"),
        ({"dataset": "bin_positions: [1, 2]"}, "2 entries for 3 bins"),
        ({"dataset": "bin_positions: [1, 1, 2]"}, "two bins in one place"),
        ({"dataset": "cost: [[0, 1], [1, 0]]"}, "2 × 2, but it has 3 bins"),
    ],
)
def test_a_bad_folder_is_explained(load, files, message):
    with pytest.raises(InputError, match=message):
        load(**files)


def test_an_overlong_cell_is_refused(load, monkeypatch):
    monkeypatch.setattr(reading, "LONGEST_CELL", 20)
    with pytest.raises(InputError, match="row 6: a cell is over 20"):
        load(members=MEMBERS + "p3," + "x" * 21)


def test_oddities_are_kept_or_dropped_and_counted(load):
    dataset = load(
        members=MEMBERS + "p1,a\np3,a\np3,b\n",
        hyperedges="hyperedge,venue\np4,Empty\np1,\n",
        vertices="vertex\nalone\n",
        links="source,target\np1,p2\np1,p2\np2,p2\np4,p1\np1,p9\np9,p1\n",
        link="source,target\n",
    )
    figures = statistics(dataset)
    assert (figures["Hyperedges"], figures["  with no members"]) == ("4", "1")  # p1 and p3 stay two
    assert (figures["Vertices"], figures["  in no hyperedge"]) == ("4", "1")
    assert (figures["Memberships"], figures["Links"]) == ("6", "2")
    assert [note.rpartition(": ")[2] for note in dataset.notes] == [
        *("link.csv", "2", "1", "1", "1", "venue")
    ]


def test_labels_are_the_shares_of_the_known_topics(load):
    dataset = load(
        members=MEMBERS + "p3,c\np3,d\np4,c\n",
        labels=None,
        hyperedges="hyperedge,topic\np1,t10\np2,t9\np3,\np4,T9\n",
    )
    assert dataset.bins.names == ["T9", "t10"]
    assert dataset.labels.tolist() == [[0, 1], [0.5, 0.5], [1, 0], [0, 0]]


def test_names_that_look_alike_merge_as_topics_and_are_reported_as_ids(load):
    dataset = load(
        members=MEMBERS + "p3,Ann Lee\np3,Ann\u00a0Lee\n",
        labels=None,
        hyperedges="hyperedge,topic\np1,Caf\u00e9\np2,cafe\u0301\np3,Tea\n",
    )
    assert (len(dataset.vertices), dataset.bins.names) == (5, ["Caf\u00e9", "Tea"])
    assert r"('Ann Lee', 'Ann\xa0Lee'), kept apart: 1" in dataset.notes[0]


def test_frames_are_trimmed_and_lists_in_them_are_refused():
    frames = small_frames()
    padded = frames | {"members": frames["members"] + " "}
    assert dataset_from_frames(**padded).fingerprint == dataset_from_frames(**frames).fingerprint
    with pytest.raises(InputError, match="'vertex' holds lists"):
        dataset_from_frames(frames["members"].groupby("hyperedge").agg(list))


def test_topics_sort_whatever_their_case_and_one_number_makes_no_feature(load):
    rows = "hyperedge,topic,title\np1,Cherry,1984\np2,apple,A\np3,,B\np4,,C\np5,,D\n"
    dataset = load(labels=None, hyperedges=rows)
    assert dataset.bins.names == ["apple", "Cherry"]
    assert dataset.hyperedge_attributes.numbers.empty


def test_bins_on_a_line_are_put_in_order(load):
    dataset = load(dataset="bin_positions: {z: 1, y: 2, x: 4, unseen: 5}")
    assert (dataset.bins.names, dataset.bins.positions) == (["z", "y", "x", "unseen"], [1, 2, 4, 5])
    assert dataset.labels[1].tolist() == [0.25, 0.25, 0.5, 0]


def test_bin_positions_ignore_letter_case_and_a_blank_key_has_its_default(load):
    dataset = load(dataset="description:\nbin_positions: {Z: 1, Y: 2, X: 4}")
    assert (dataset.bins.names, dataset.card.description) == (["z", "y", "x"], "")


def test_a_folder_keeps_the_fingerprint_that_the_first_release_gave_it(load):
    papers = "hyperedge,topic,name,open,rare,year\np1,x,One,true,1,2001\np2,w,Two,FALSE,NA,\n"
    dataset = load(
        members="hyperedge,vertex,rating\np1,a,x\np1,b,9\np2,b,\np2,c,y\n",
        hyperedges=papers + "".join(f"q{k},,,,n/a,\n" for k in range(3)),
    )
    assert dataset.hyperedge_attributes.column_names == ["open", "rare", "year"]
    assert dataset.fingerprint == "61acc473f32a5fea"


def test_every_file_type_and_row_order_gives_the_same_dataset(tmp_path):
    frames = with_label_table(small_frames())
    expected = dataset_from_frames(**frames).fingerprint
    assert load_dataset(write_folder(tmp_path / "csv", frames)).fingerprint == expected

    (mixed := tmp_path / "mixed").mkdir()
    shuffled = {name: frame.sample(frac=1, random_state=0) for name, frame in frames.items()}
    shuffled["members"].to_parquet(mixed / "members.parquet")
    shuffled["labels"].set_index("vertex").to_parquet(mixed / "labels.parquet")
    shuffled["links"].to_csv(mixed / "Links.TSV", sep="\t", index=False)
    shuffled["hyperedges"].to_csv(mixed / "hyperedges.csv.gz", index=False)
    assert load_dataset(mixed).fingerprint == expected

    (mixed / "links.csv").write_text("source,target\n")
    with pytest.raises(InputError, match="keep one"):
        load_dataset(mixed)


@pytest.mark.parametrize("name", ["members.csv.gz", "members.parquet"])
def test_a_truncated_file_is_named(tmp_path, name):
    (tmp_path / name).write_bytes(gzip.compress(MEMBERS.encode())[:-12])
    with pytest.raises(InputError, match=f"cannot read .*{name}"):
        load_dataset(tmp_path)


@pytest.mark.parametrize("seed", range(12))
def test_any_ids_survive_any_dialect(tmp_path, seed):
    random = np.random.RandomState(seed)
    letters = list("ab07,;|\t\"' é=#\\")
    ids = sorted({"".join(random.choice(letters, 5)).strip() + "." for _ in range(30)})
    pd.DataFrame({"hyperedge": "p", "vertex": ids}).to_csv(
        tmp_path / "members.csv",
        sep=random.choice(list(",;\t|")),
        lineterminator=random.choice(["\n", "\r\n"]),
        quoting=int(random.randint(2)),
        index=False,
    )
    assert load_dataset(tmp_path).vertices.tolist() == ids
