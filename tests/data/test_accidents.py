"""Input that can be read, but hardly means what it says, is mended or stops the run."""

import shutil
import warnings
from dataclasses import replace

import lightning
import numpy as np
import pandas as pd
import pytest

import softdhn
from softdhn import InputError, dataset_from_frames, load_dataset
from softdhn.data.assembly import DatasetFrames
from softdhn.data.card import Card
from softdhn.data.encoders.features import Encoders
from softdhn.data.folder import save_dataset
from softdhn.data.folder import write_folder as write_import
from softdhn.data.named import catalogue
from softdhn.data.tables.cells import match_spellings
from softdhn.utils.errors import SoftdhnWarning
from softdhn.utils.manifest import MANIFEST
from tests.samples import labels_of, links_of, write_folder

pytestmark = pytest.mark.filterwarnings("error::softdhn.utils.errors.SoftdhnWarning")

RANDOM = np.random.RandomState(0)
IDS = pd.Series(range(1, 61)).astype(str)
CODES = RANDOM.randint(3, size=60)
MEMBERS = pd.DataFrame({"hyperedge": IDS, "vertex": "v" + IDS})
PAPERS = pd.DataFrame({"hyperedge": IDS, "topic": np.array(["Vision", "C", "C++"])[CODES]})
LINKS = pd.DataFrame({"source": ["1", "3"], "target": ["2", "4"]})
COUNTS = pd.DataFrame(RANDOM.randint(1, 20, (60, 3)), columns=list("xyz"))
SHARES = COUNTS.div(COUNTS.sum(axis=1), axis=0)
LABELS = COUNTS.assign(vertex="v" + IDS)
ROUNDED = SHARES.round(2).assign(vertex="v" + IDS)
PERCENTS = (100 * SHARES).round().assign(vertex="v" + IDS)
CLASSES = pd.get_dummies(pd.Series(list("xyz"))[CODES].array, dtype=int).assign(vertex="v" + IDS)
PEOPLE = LABELS[["vertex"]].assign(age=RANDOM.randint(20, 70, 60))
PAPER_COUNTS = RANDOM.randint(1, 4, 60)


def with_row(frame, **cells):
    return pd.concat([frame, pd.DataFrame([cells])], ignore_index=True)


def with_topic(*topics):
    """The first paper has these in place of its own."""
    return pd.concat([pd.DataFrame({"hyperedge": "1", "topic": topics}), PAPERS[1:]])


def built(**frames):
    return dataset_from_frames(**{"members": MEMBERS, "hyperedges": PAPERS} | frames)


# By name: the table, with its accident and without, and what `as_written` calls the accident.
MENDED = {
    "float ids": ("hyperedges", PAPERS.assign(hyperedge=IDS + ".0"), PAPERS, "hyperedges"),
    "zeros": ("hyperedges", PAPERS.assign(hyperedge=IDS.str.zfill(2)), PAPERS, "hyperedges"),
    "case": ("vertices", PEOPLE.replace("v7", "V7"), PEOPLE, "vertices"),
    "link ends": ("links", LINKS.replace("2", "2.0"), LINKS, "links"),
    "totals": ("hyperedges", with_row(PAPERS, hyperedge="Total"), PAPERS, "Total"),
    "fence": ("vertices", with_row(PEOPLE, vertex="```"), PEOPLE, "```"),
    "member totals": ("members", with_row(MEMBERS, hyperedge="SUM", vertex="600"), MEMBERS, "sum"),
    "row numbers": ("hyperedges", PAPERS.assign(n=RANDOM.permutation(60) + 500), PAPERS, "n"),
    "id": ("vertices", PEOPLE.assign(db_id=RANDOM.randint(1e9, size=60)), PEOPLE, "db_id"),
    "final stop": ("hyperedges", with_topic("Vision."), with_topic("Vision"), "Vision."),
    "blank": ("hyperedges", with_topic("n/a"), with_topic(None), "n/a"),
    "blank in list": ("hyperedges", with_topic(["?", "C"]), with_topic("C"), "?"),
    "list": ("hyperedges", with_topic("C; vision"), with_topic("C", "Vision"), "C; vision"),
    "repr": ("hyperedges", with_topic("['C', 'Go']"), with_topic("C", "Go"), "['C', 'Go']"),
    "sum of counts": ("labels", LABELS.assign(all=COUNTS.sum(axis=1)), LABELS, "all"),
    "index by counts": ("labels", LABELS.reset_index(names="k"), LABELS, "k"),
    "sum of shares": ("labels", ROUNDED.assign(s=1), ROUNDED, "s"),
    "count by shares": ("labels", ROUNDED.assign(papers=PAPER_COUNTS), ROUNDED, "papers"),
    "rare flag": ("labels", ROUNDED.assign(gone=(IDS == "4").astype(int)), ROUNDED, "gone"),
    "score by shares": ("labels", ROUNDED.assign(sure=RANDOM.rand(60)), ROUNDED, "sure"),
    "count by percents": ("labels", PERCENTS.assign(h=10 * PAPER_COUNTS), PERCENTS, "h"),
    "count by classes": ("labels", CLASSES.assign(papers=PAPER_COUNTS), CLASSES, "papers"),
}


@pytest.mark.parametrize(("kind", "untidy", "tidy", "subject"), MENDED.values(), ids=MENDED)
def test_a_plain_accident_is_mended_unless_it_is_meant(kind, untidy, tidy, subject):
    mended, right = built(**{kind: untidy}), built(**{kind: tidy})
    assert mended.fingerprint == right.fingerprint and not right.is_mended
    assert sum(f"list {subject!r} under".lower() in note.lower() for note in mended.notes) == 1
    meant = built(**{kind: untidy}, as_written=[subject])
    assert meant.fingerprint == built(**{kind: untidy}, as_written=True).fingerprint
    assert meant.fingerprint != right.fingerprint


@pytest.mark.parametrize("name", ["float ids", "id", "list", "count by shares", "member totals"])
def test_a_folder_is_mended_and_an_import_writes_what_it_mended(name, tmp_path):
    kind, untidy, tidy, _ = MENDED[name]
    frames = {"members": MEMBERS, "hyperedges": PAPERS, kind: untidy}
    write_import(DatasetFrames(frames, Card(), []), tmp_path / "imported")
    for folder in (write_folder(tmp_path / "typed", frames), tmp_path / "imported"):
        assert load_dataset(folder).fingerprint == built(**{kind: tidy}).fingerprint


STOPPED = {
    "other ids": ({"hyperedges": PAPERS.assign(hyperedge="W" + IDS)}, "hyperedges"),
    "other link ids": ({"links": "W" + LINKS}, "links"),
    "two like ids": (
        {
            "members": with_row(MEMBERS, hyperedge="1", vertex="V7"),
            "vertices": PEOPLE.replace("v7", "v7."),
        },
        "vertices",
    ),
    "totals or not": ({"members": with_row(MEMBERS, hyperedge="Total", vertex="v2")}, "Total"),
    "weight by counts": ({"labels": LABELS.assign(Weight=2)}, "Weight"),
    "count by counts": ({"labels": LABELS.assign(n_papers=PAPER_COUNTS)}, "n_papers"),
    "mean by counts": ({"labels": LABELS.assign(m=SHARES @ [1, 2, 3])}, "m"),
    "count by part": ({"labels": ROUNDED.drop(columns="z").assign(h=PAPER_COUNTS + 1)}, "h"),
    "code": ({"hyperedges": PAPERS.assign(code=np.array([7, 2, 5])[CODES])}, "code"),
    "flag": ({"hyperedges": PAPERS.assign(is_c=CODES == 1)}, "is_c"),
    "share": ({"labels": LABELS, "vertices": PEOPLE.assign(pct=100 * SHARES.y)}, "pct"),
    "mean bin": ({"labels": LABELS, "vertices": PEOPLE.assign(m=SHARES @ [1, 2, 3])}, "m"),
    "percent": ({"vertices": PEOPLE.assign(rate=["15", *["12%"] * 59])}, "rate"),
    "NA": ({"hyperedges": with_topic("NA")}, "NA"),
    "comma": ({"hyperedges": with_topic("C, Vision")}, "C, Vision"),
    "half a list": ({"hyperedges": with_topic("C|Go")}, "C|Go"),
    "split": ({"hyperedges": PAPERS.assign(split="test")}, "split"),
}


@pytest.mark.parametrize(("frames", "subject"), STOPPED.values(), ids=STOPPED)
def test_two_meanings_stop_the_run_unless_one_is_meant(frames, subject):
    with pytest.raises(InputError) as stop:
        built(**frames)
    assert f"list {subject!r} under as_written" in str(stop.value)
    meant = built(**frames, as_written=[subject])
    assert meant.fingerprint == built(**frames, as_written=True).fingerprint


def test_not_features_answers_a_leak():
    dataset = built(hyperedges=PAPERS.assign(Code=CODES), not_features=["code"])
    assert dataset.fingerprint == built().fingerprint


def test_honest_data_is_left_alone():
    noisy = PAPERS.assign(year=RANDOM.randint(1990, 2000, 60), paid=CODES + RANDOM.randn(60))
    noisy.loc[:1, "topic"] = ["Physics, Applied", "Proceedings 1; Part B"]
    fields = LABELS.rename(columns={"x": "Number theory", "y": "Body weight", "z": "N"})
    sleep = ROUNDED.rename(columns={"x": "Weight"})
    for labels in (fields, sleep, LABELS.rename(columns={k: f"n_{k}" for k in "xyz"})):
        dataset = built(hyperedges=noisy, labels=labels, vertices=PEOPLE.assign(constant=1))
        assert len(dataset.bins.names) == 3 and not dataset.is_mended


@pytest.mark.parametrize("seed", range(30))
def test_random_histograms_keep_their_bins_and_lose_what_stands_beside_them(seed):
    random = np.random.RandomState(seed)
    bins = [f"b{k}" for k in range(random.randint(2, 12))]
    sizes = random.geometric(random.choice([0.05, 0.5, 0.9]), 60)
    prior = random.dirichlet(np.ones(len(bins)))
    counts = pd.DataFrame([random.multinomial(size, prior) for size in sizes], columns=bins)
    shares = counts.div(sizes, axis=0).round(random.choice([2, 4]))
    for values in (counts, shares, (100 * shares).round(1)):
        assert built(labels=values.assign(vertex="v" + IDS)).bins.names == bins
    for name, cells in {"a": sizes, "b": range(60), "c": random.randint(1990, 2020, 60)}.items():
        shares.insert(random.randint(shares.shape[1] + 1), name, cells)
    assert built(labels=shares.assign(vertex="v" + IDS)).bins.names == bins


def typed(tmp_path, labels, card=""):
    folder = write_folder(tmp_path / "typed", {"members": MEMBERS})
    (folder / "labels.csv").write_text(labels)
    (folder / "dataset.yaml").write_text(card or "{}")
    return load_dataset(folder)


@pytest.mark.parametrize(
    "rows",
    [
        "vertex,ice,fog\nv1,70%,30\nv2,25%,75%",
        "vertex,ice,fog\nv1,70%,30\nv2,25%,75",
        "vertex,ice,fog\nv1,70%,0.3\nv2,25,75",
        "vertex,ice,fog\nv1,0.7,30\nv2,0.25,0.75",
        "vertex;ice;fog;papers\nv1;70 %;30;1\nv2;25,0 %;75 %;2",
        "row,vertex,ice,fog\n1,v1,.7,.3\n2,v3,,\n3,V2,.25,.75\n,Total,.95,1.05",
        "vertex,ice,fog,Total\nv1,7,3,10\nv2,1,3,4",
        "row,vertex,ice,fog\n1,v1,.7,.3\n2,v2,.25,.75\nTotal,,.95,1.05\n```",
        "index,vertex,ice,fog\n0,v1,7,3\n1,v2,1,3",
    ],
)
def test_labels_as_people_type_them(tmp_path, rows):
    right = {"v1": {"ice": 0.7, "fog": 0.3}, "v2": {"ice": 0.25, "fog": 0.75}}
    assert labels_of(typed(tmp_path, rows)) == right


def test_a_percent_sign_that_no_sum_settles_stops(tmp_path):
    with pytest.raises(InputError, match="row 2: only some numbers have a percent sign"):
        typed(tmp_path, "vertex,ice,fog\nv1,70%,3\nv2,25%,75%")


@pytest.mark.parametrize(
    ("header", "positions", "right"),
    [
        ("1,10,2", "[1, 2, 10]", {"1": 1, "2": 2, "10": 10}),
        ("-1,-2,0", "[-2, -1, 0]", {"-2": -2, "-1": -1, "0": 0}),
        ("1,10,2", "[0, 9, 1]", {"1": 0, "2": 1, "10": 9}),
        ("3,2,1", "[0, 1, 2]", {"3": 0, "2": 1, "1": 2}),
        ("A,B,C", "[1, 2, 3]", {"A": 1, "B": 2, "C": 3}),
        ("low,mid,high", "[1, 2, 3]", {"low": 1, "mid": 2, "high": 3}),
        ("bad,fair,good", "{bad: 1, fair: 2, good: 3}", {"bad": 1, "fair": 2, "good": 3}),
        ("1,10,2", "[0, 1, 9]", None),
        ("0-4,10-14,5-9", "[2, 7, 12]", None),
        ("high,low,mid", "[1, 2, 3]", None),
    ],
)
def test_a_list_of_positions_does_not_follow_sorted_text(tmp_path, header, positions, right):
    files = f"vertex,{header}\nv1,5,3,1", f"bin_positions: {positions}"
    if right is None:
        with pytest.raises(InputError, match="position by name"):
            typed(tmp_path, *files)
        return
    dataset = typed(tmp_path, *files)
    assert dict(zip(dataset.bins.names, dataset.bins.positions, strict=True)) == right
    assert dataset.counts[0, dataset.bins.names.index(header.split(",")[1])] == 3


def test_a_cost_does_not_follow_sorted_text_and_topics_are_put_in_place(tmp_path):
    with pytest.raises(InputError, match="1, 10, 2, which the cost follows"):
        typed(tmp_path, "vertex,1,10,2\nv1,5,3,1", "cost: [[0, 1, 9], [1, 0, 8], [9, 8, 0]]")
    papers = PAPERS.assign(topic=np.array(["-1", "-2", "0"])[CODES])
    assert built(hyperedges=papers, bin_positions=[-2, -1, 0]).bins.names == ["-2", "-1", "0"]


def test_ids_stay_apart_where_both_tables_keep_their_zeros():
    members = pd.DataFrame({"hyperedge": "p", "vertex": ["007", "008"]})
    people = pd.DataFrame({"vertex": ["7", "008"], "age": [30, 40]})
    assert dataset_from_frames(members, vertices=people).vertices.tolist() == ["007", "008", "7"]


@pytest.mark.parametrize(
    ("frames", "message"),
    [
        ({"vertices": PEOPLE[["vertex"]].assign(topic="C")}, "only in the hyperedges table"),
        ({"hyperedges": PAPERS.assign(Abstract="On fog")}, "'Abstract' is ignored.*name it text"),
    ],
)
def test_an_unread_column_that_seems_to_matter_is_a_warning(frames, message):
    with pytest.warns(SoftdhnWarning, match=message):
        assert built(**frames).fingerprint == built().fingerprint


def test_other_columns_of_members_get_a_note():
    assert built(members=MEMBERS.assign(role="x")).notes == ["columns, ignored, in members: role"]


def test_a_misnamed_table_stops(tmp_path):
    folder = write_folder(tmp_path / "d", {"members": MEMBERS, "Link (1)": LINKS})
    with pytest.raises(InputError, match=r"Save it as links\.csv"):
        load_dataset(folder)
    (folder / "Link (1).csv").rename(folder / "to_label.csv")
    assert links_of(load_dataset(folder)) == set()


def test_a_cached_dataset_warns_again(tmp_path, monkeypatch):
    monkeypatch.setattr(catalogue, "LARGE_FOLDER", 0)
    folder = write_folder(tmp_path / "d", {"members": MEMBERS.assign(topic="x")})
    for _ in range(2):
        with pytest.warns(SoftdhnWarning, match="'topic' is ignored"):
            load_dataset(folder)
        monkeypatch.setattr(
            catalogue, "read_folder", lambda *_, **__: pytest.fail("it was read again")
        )


UNTIDY = {
    "members": MEMBERS,
    "hyperedges": with_topic("?").assign(paper_id=range(60), weight=RANDOM.rand(60)),
    "labels": ROUNDED.assign(papers=PAPER_COUNTS),
}
LEAKING = UNTIDY | {"vertices": PEOPLE.assign(copy=ROUNDED.x / (1 + PAPER_COUNTS))}


@pytest.mark.parametrize("has_checksums", [True, False])
def test_a_folder_that_an_earlier_release_wrote_is_read_as_it_was(tmp_path, has_checksums):
    literal = built(**LEAKING, as_written=True)
    earlier = replace(literal, card=Card(description="Imported from a.csv"))
    save_dataset(earlier, folder := tmp_path / "earlier")
    if not has_checksums:
        (folder / MANIFEST).unlink()
    with pytest.warns(SoftdhnWarning, match="read as it is written"):
        assert load_dataset(folder).fingerprint == literal.fingerprint


def test_a_table_that_the_user_adds_to_an_import_is_checked(tmp_path):
    write_import(DatasetFrames({"members": MEMBERS}, Card(), []), folder := tmp_path / "imported")
    UNTIDY["labels"].to_parquet(folder / "labels.parquet")
    assert load_dataset(folder).bins.names == list("xyz")


@pytest.mark.parametrize("frames", [UNTIDY, LEAKING], ids=["mended", "stopped"])
def test_a_checkpoint_keeps_its_own_data_as_it_was_read(tmp_path, frames, softdhn_cli, store):
    warnings.simplefilter("ignore", SoftdhnWarning)
    folder = write_folder(tmp_path / "typed", frames)
    (folder / "dataset.yaml").write_text("as_written: true")  # as earlier releases read it
    options = ["--data.dataset", folder, "--method", "kl-dhn", "--trainer.max_epochs", 2]
    softdhn_cli("fit", *options, "--out", "fit")
    (folder / "dataset.yaml").unlink()

    expected = pd.read_csv("fit/predictions.csv")
    assert "papers" in expected
    pd.testing.assert_frame_equal(softdhn.predict("fit/best.ckpt"), expected, atol=1e-4)
    shutil.copytree(folder, "moved")
    pd.testing.assert_frame_equal(softdhn.predict("fit/best.ckpt", "moved"), expected, atol=1e-4)
    softdhn_cli("predict", "--ckpt_path", "fit/best.ckpt", "--data.dataset", "moved", "--out", "p")
    pd.testing.assert_frame_equal(pd.read_csv("p/predictions.csv"), expected, atol=1e-4)
    module = softdhn.HistogramModule.load_from_checkpoint("fit/best.ckpt")
    trainer = lightning.Trainer(logger=False, enable_progress_bar=False)
    trainer.test(module, softdhn.HypergraphDataModule("moved"), verbose=False)
    assert not module.problem.is_new_data


def test_a_model_that_needs_a_mended_column_says_how_to_keep_it():
    papers = PAPERS.assign(paper_id=range(60))
    encoders = Encoders.fit(built(hyperedges=papers, as_written=True), "shares")
    with pytest.raises(InputError, match=r"lacks.*list 'paper_id' under as_written"):
        encoders.transform(built(hyperedges=papers))


def test_an_import_of_edges_mends_its_vertices_and_labels(tmp_path, softdhn_cli):
    (tmp_path / "e.csv").write_text("source,target\n1,2\n2,3\nTotal,17\n")
    (tmp_path / "v.csv").write_text("vertex,size\n1.0,4\n2.0,5\n3.0,9\nTotal,18\n")
    (tmp_path / "l.csv").write_text("vertex,p,q,papers\n1.0,.5,.5,2\n3.0,0,1,7\n")
    options = ["--vertices", "v.csv", "--labels", "l.csv", "--out", "out"]
    softdhn_cli("data", "import", "edges", "e.csv", *options)
    dataset = load_dataset("out")
    assert dataset.hyperedge_attributes.numbers["size"].tolist() == [4, 5, 9]
    assert labels_of(dataset) == {"1": {"p": 0.5, "q": 0.5}, "3": {"q": 1}}


def test_an_id_is_respelled_only_where_one_known_id_is_like_it():
    ids, known = pd.Series(["1.0", "AB", "ab", "07", None]), pd.Index(["1", "ab", "Ab", "7"])
    assert match_spellings(ids, known).fillna("").tolist() == ["1", "AB", "ab", "07", ""]


def test_the_error_for_a_table_of_another_kind_names_its_header(tmp_path):
    folder = write_folder(tmp_path / "d", {"members": MEMBERS})
    rows = ["My films", "movieId,title,genres", "1,One,A|B|C|D|E", "2,Two,A", '3,"Three, The",A|B']
    (folder / "vertices.csv").write_text("\n".join(rows))
    with pytest.raises(InputError, match=r"likeliest header is: movieId, title, genres$"):
        load_dataset(folder)
