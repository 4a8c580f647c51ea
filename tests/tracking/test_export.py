import importlib
import io
import json
import shutil
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import mlflow.pyfunc
import numpy as np
import pandas as pd
import pytest
from lightning import Trainer
from lightning.pytorch.loggers import MLFlowLogger
from mlflow.exceptions import MlflowException
from mlflow.pyfunc.scoring_server import invocations
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import softdhn
from softdhn.cli import main
from tests.manual import DOCS, examples
from tests.models.problems.counts.samples import STARS, generated_ratings, labels_table, rated
from tests.samples import small_frames, with_label_table, write_folder

PAPER = {"hyperedge": "new", "text": "w8 w9 w10", "links": ["p2", "p5", "not ours"]}
QUICK = {"max_epochs": 5, "logger": False}


@pytest.fixture(autouse=True)
def own_path(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))  # loading a model adds to it


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    """A folder with the export, its checkpoint and its predictions, and no dataset."""
    home = tmp_path_factory.mktemp("exported")
    data = write_folder(home / "small", small_frames())
    fitted = softdhn.fit(data, "mix-dhn", trainer=QUICK, out=home / "fit")
    assert main(["export", "--ckpt_path", str(fitted.checkpoint), "--out", str(home / "out")]) == 0
    for name in ("best.ckpt", "predictions.csv"):
        shutil.move(home / "fit" / name, home)
    shutil.rmtree(data)
    shutil.rmtree(home / "fit")
    return home


@pytest.fixture
def served(exported):
    return mlflow.pyfunc.load_model(str(exported / "out"))


def with_paper(*authors):
    """The dataset as its owner would rewrite it, with the new paper."""
    frames = small_frames()
    added = {
        "members": {"hyperedge": "new", "vertex": authors},
        "hyperedges": {"hyperedge": ["new"], "text": PAPER["text"]},
        "links": {"source": "new", "target": ["p2", "p5"]},
    }
    return softdhn.dataset_from_frames(
        **{kind: pd.concat([frames[kind], pd.DataFrame(added[kind])]) for kind in frames}
    )


def test_it_gives_the_rows_of_predictions_csv_with_the_data_and_the_fit_gone(exported, served):
    expected = pd.read_csv(exported / "predictions.csv")
    asked = expected.sample(frac=1.5, replace=True, random_state=0)
    pd.testing.assert_frame_equal(served.predict(asked[["vertex"]]), asked, check_dtype=False)
    loaded = softdhn.load_model(exported / "out").predict()
    pd.testing.assert_frame_equal(loaded, expected, check_dtype=False)


def with_their_own_requirements(names):
    found, waiting = set(), list(names)
    while waiting:
        name = canonicalize_name(waiting.pop())
        if name not in found:
            found.add(name)
            required = map(Requirement, metadata.requires(name) or [])
            waiting += [each.name for each in required if not each.marker or each.marker.evaluate()]
    return found


def test_it_is_served_with_only_the_packages_that_it_requires(exported):
    lines = (exported / "out/requirements.txt").read_text().splitlines()
    required = with_their_own_requirements(Requirement(line).name for line in lines)
    others = with_their_own_requirements(["softdhn"]) - required - {"softdhn"}
    assert others >= {"lightning", "optuna", "pot", "transformers"}
    hidden = [
        module
        for module, owners in metadata.packages_distributions().items()
        if set(map(canonicalize_name, owners)) <= others
    ]
    script = f"""
import sys
sys.modules.update(dict.fromkeys({hidden}))
import mlflow.pyfunc
model = mlflow.pyfunc.load_model({str(exported / "out")!r})
assert len(model.predict({{"vertex": "a0", **{PAPER}}})) == 1
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_new_paper_counts_for_that_call_alone(exported, served):
    old = pd.DataFrame({"vertex": ["a0"]})
    before = served.predict(old)
    rows = [{"vertex": "newcomer", **PAPER}, {"vertex": "a0", "hyperedge": "new"}, {"vertex": "a1"}]
    answer = served.predict(pd.DataFrame(rows)).set_index("vertex")[["x", "y", "z"]]
    whole = softdhn.predict(exported / "best.ckpt", with_paper("newcomer", "a0"))
    expected = whole.set_index("vertex").loc[["newcomer", "a0", "a1"], ["x", "y", "z"]]
    pd.testing.assert_frame_equal(answer, expected, atol=1e-6)
    assert answer.loc["a0", "z"] != before["z"][0]
    pd.testing.assert_frame_equal(served.predict(old), before)


def test_json_and_csv_requests_agree(served):
    def asked(body, kind):
        response = invocations(body, kind, served, served.metadata.get_input_schema())
        return json.loads(response.response)["predictions"]

    rows = [{"vertex": "007", **PAPER}, {"vertex": "a1"}]
    as_json = asked(json.dumps({"dataframe_records": rows}), "application/json")
    csv = "vertex,hyperedge,text,links\n007,new,w8 w9 w10,p2; p5\na1,,,\n"
    assert asked(csv, "text/csv") == as_json
    assert [row["vertex"] for row in as_json] == ["007", "a1"]


def test_a_request_may_be_one_row_or_columns(served):
    row = {"vertex": "newcomer", **PAPER}
    expected = served.predict(pd.DataFrame([row]))
    for request in (row, [row], {name: [cell] for name, cell in row.items()}):
        pd.testing.assert_frame_equal(served.predict(request), expected)
        answer = invocations(json.dumps({"inputs": request}), "application/json", served, None)
        assert json.loads(answer.response)["predictions"][0]["x"] == expected["x"][0]


def test_columns_may_have_the_types_and_spellings_of_the_users_table():
    frames = small_frames()
    frames["members"]["vertex"] = frames["members"]["vertex"].str[1:].replace({"1": "001"})
    frames["members"].loc[0, "vertex"] = "002"
    frames["hyperedges"]["Year"] = 2000 + np.arange(150) % 20
    expected, served = exported_and_loaded(write_folder(Path("small"), frames), "kl-dhn")
    expected = expected.set_index("vertex").loc[["3", "001"]].reset_index()
    blanks = pd.read_csv(io.StringIO("vertex,hyperedge,text,links,year\n3,,,,\n001,,,,\n"))
    for request in (blanks, blanks[["vertex"]], expected[["vertex"]].astype("category")):
        pd.testing.assert_frame_equal(served.predict(request), expected)
    with pytest.raises(MlflowException, match="as numbers, the ids 002, 2 are alike"):
        served.predict(pd.DataFrame({"vertex": [2]}))

    plain = pd.DataFrame([{"vertex": "900", "hyperedge": "5", "text": "w8 w9", "year": 2019.0}])
    own = plain.astype({"vertex": int, "hyperedge": int, "text": "category", "year": int})
    answer = served.predict(plain)
    pd.testing.assert_frame_equal(served.predict(own.rename(columns=str.title)), answer)
    assert not served.predict(plain.drop(columns="year")).equals(answer)
    with pytest.warns(UserWarning, match="ignored: topic"):
        pd.testing.assert_frame_equal(served.predict(plain.assign(topic="x")), answer)


def test_an_embedding_of_the_links_refuses_a_new_hyperedge_as_the_docs_say(folder):
    expected, served = exported_and_loaded(folder, "laplacian")
    pd.testing.assert_frame_equal(served.predict(expected[["vertex"]]), expected)
    assert len(served.predict(pd.DataFrame([{"vertex": "newcomer", "hyperedge": "p2"}]))) == 1
    with pytest.raises(MlflowException, match="embeds only the hyperedges"):
        served.predict(pd.DataFrame([{"vertex": "newcomer", **PAPER}]))
    assert "`laplacian`" in (DOCS / "training.md").read_text()


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([{"vertex": "a1"}, {"vertex": "A2"}], "unknown vertex: A2"),
        ([{"vertex": "a1"}, {"vertex": None}], "row 2 of the request has no vertex"),
        ([{"vertex": "a1", "text": "w1"}], "needs the `hyperedge`"),
        ([{"vertex": "a1", **PAPER}, {"vertex": "a2", **PAPER, "text": "w1"}], "differ in `text`"),
        ([{"vertex": "a1", "hyperedge": "p1", "rating": 5}], "trained with no rating"),
        ([{"vertex": ["a1"]}], "holds lists"),
    ],
)
def test_a_bad_request_is_explained(served, rows, message):
    with pytest.raises(MlflowException, match=message) as refusal:
        served.predict(pd.DataFrame(rows))
    assert refusal.value.get_http_status_code() == 400


def exported_and_loaded(dataset, method, *more, **options):
    fitted = softdhn.fit(dataset, method, trainer=QUICK, out="fit", **options)
    assert main(["export", "--ckpt_path", "fit/best.ckpt", "--out", "out", *more]) == 0
    return fitted.predictions, mlflow.pyfunc.load_model("out")


@pytest.mark.parametrize("learn_from", ["hyperedges", "counts"])
def test_the_other_tasks_are_served_too(learn_from):
    frames = with_label_table(small_frames()) if learn_from == "counts" else small_frames()
    folder = write_folder(Path("small"), frames)
    expected, served = exported_and_loaded(folder, "mix-dhn", data={"learn_from": learn_from})
    pd.testing.assert_frame_equal(served.predict(expected[["vertex"]]), expected)
    new = served.predict(pd.DataFrame([{"vertex": "0 newcomer", **PAPER}, {"vertex": "a0"}]))
    assert new[["x", "y", "z"]].sum(axis=1).tolist() == pytest.approx([1, 1])
    # The newcomer sorts first, so every other vertex has another number.
    assert new.iloc[1, 2:].tolist() == pytest.approx(expected.iloc[0, 2:].tolist(), abs=0.02)


def test_a_new_item_is_predicted_from_its_text_and_its_ratings():
    members, _ = generated_ratings()
    means = members.groupby("vertex")["rating"].mean()
    items = pd.DataFrame({"text": np.where(means > 3.3, "acclaimed", "panned")}, means.index)
    items["year"] = 1990 + np.arange(len(items)) % 30
    tables = {"members": members, "vertices": items.reset_index(), "labels": labels_table(members)}
    folder = write_folder(Path("films"), tables)
    (folder / "dataset.yaml").write_text("bin_positions: [1, 2, 3, 4, 5]")
    options = {"learn_from": "counts", "all_labels": True}
    _, served = exported_and_loaded(folder, "mix-dhn", data=options)

    def shares(*rows):
        return served.predict(pd.DataFrame(rows)).iloc[0, 2:].to_numpy(float)

    good, bad = (
        shares({"vertex": "new", "text": each}) @ STARS for each in ("acclaimed", "panned")
    )
    assert good > bad + 0.3

    # The same as if the owner had added the rows to the dataset, where one replaces an old rating.
    old = members.iloc[0]
    rows = [{"vertex": old["vertex"], "hyperedge": str(old["hyperedge"]), "rating": 1}]
    rows += [{"vertex": old["vertex"], "hyperedge": f"new {k}", "rating": 2} for k in range(3)]
    whole = rated(pd.concat([members[1:], pd.DataFrame(rows)]), vertices=items.reset_index())
    expected = softdhn.predict("fit/best.ckpt", whole).set_index("vertex").loc[old["vertex"]]
    np.testing.assert_allclose(shares(*rows), expected.iloc[1:].to_numpy(float), atol=1e-6)

    for row, message in [
        ({"hyperedge": "u", "rating": 7}, "one rating, out of 1, 2, 3, 4, 5"),
        ({"rating": 2}, "needs the `hyperedge`"),
        ({"year": 1_600_000_000}, "trained on: year"),
    ]:
        with pytest.raises(MlflowException, match=message):
            shares({"vertex": "new", **row})


def test_an_own_network_travels_and_a_request_brings_numbers_and_vectors(monkeypatch):
    (code,) = examples("lightning.md", "Your own network")
    Path("carried_network.py").write_text(code)
    frames = small_frames()
    frames["hyperedges"] = frames["hyperedges"].assign(pages=np.arange(150) % 7)
    frames["hyperedges"]["embedding"] = list(np.eye(3)[np.arange(150) % 3])
    Path("small").mkdir()
    for kind, frame in frames.items():
        frame.to_parquet(f"small/{kind}.parquet", index=False)
    network = "carried_network.TwoWay"
    sys.path.insert(0, str(Path.cwd()))
    exported_and_loaded("small", "kl-dhn", "--model.network", network, model={"network": network})
    Path("carried_network.py").unlink()
    monkeypatch.delitem(sys.modules, "carried_network")
    importlib.invalidate_caches()

    served = mlflow.pyfunc.load_model("out")
    paper = {"vertex": "newcomer", **PAPER, "pages": 1.0, "embedding": [1.0, 0.0, 0.0]}
    changes = [{}, {"pages": 6.0}, {"embedding": [0.0, 0.0, 1.0]}]
    assert len({served.predict(pd.DataFrame([paper | c]))["x"][0] for c in changes}) == 3


def test_versions_are_registered_and_load_by_uri(exported, store, softdhn_cli, refused):
    export = ["export", "--ckpt_path", exported / "out", "--out", "again", "--register"]
    assert "models:/authors/1" in softdhn_cli(*export, "authors")
    assert "models:/authors/2" in softdhn_cli(*export, "authors")
    assert "cannot be blank or hold" in refused(*export, "a/b")
    shutil.rmtree("again")
    store.set_registered_model_alias("authors", "live", "1")
    run = store.get_model_version("authors", "2").run_id
    expected = softdhn.load_model(exported / "out").predict()
    for uri in ("models:/authors/2", "models:/authors@live", f"runs:/{run}/model"):
        pd.testing.assert_frame_equal(softdhn.load_model(uri).predict(), expected)
    assert not Path("mlflow.db").exists()  # MLflow's own default store
    with pytest.raises(softdhn.InputError, match=r"cannot fetch models:/authors/3.*not found"):
        softdhn.load_model("models:/authors/3")


@pytest.mark.parametrize("own_trainer", [False, True])
def test_a_version_shows_its_scores_and_links_to_its_fit(
    own_trainer, folder, store, softdhn_cli, monkeypatch
):
    if own_trainer:
        monkeypatch.setattr(mlflow, "set_tracking_uri", lambda _: None)  # it would outlast the test
        logger = MLFlowLogger(tracking_uri=store.tracking_uri)
        trainer = Trainer(max_epochs=3, logger=logger, enable_checkpointing=False)
        module, data = softdhn.HistogramModule("kl-dhn"), softdhn.HypergraphDataModule(folder)
        trainer.fit(module, data)
        trainer.save_checkpoint(checkpoint := "own.ckpt")
        (scores,), fit_run = trainer.test(module, data), logger.run_id
    else:
        fitted = softdhn.fit(folder, "kl-dhn", trainer={"max_epochs": 3})
        checkpoint, scores, fit_run = fitted.checkpoint, fitted.metrics, fitted.run_id
    softdhn_cli("export", "--ckpt_path", checkpoint, "--out", "out", "--register", "authors")
    version = store.get_model_version("authors", "1")
    run, error = store.get_run(version.run_id).data, scores["test/mse_x100"]
    assert run.metrics["test/mse_x100"] == pytest.approx(error)
    assert float(version.tags["test/mse_x100"]) == pytest.approx(error, rel=1e-3)
    assert version.tags["softdhn.fit_run"] == run.tags["mlflow.parentRunId"] == fit_run
    assert run.params["trainer.max_epochs"] == "3"


def test_a_fits_checkpoint_loads_by_its_run(folder, store):
    fitted = softdhn.fit(folder, "prior")
    loaded = softdhn.load_model(f"runs:/{fitted.run_id}/best.ckpt")
    pd.testing.assert_frame_equal(loaded.predict(), fitted.predictions)


def test_what_cannot_be_exported_is_one_line(exported, refused):
    released = Path(__file__).parents[1] / "released"
    export = ["export", "--out", "out", "--ckpt_path"]
    assert "predicts links" in refused(*export, released / "2/vgae.ckpt")
    assert "no checkpoint file" in refused(*export, "nowhere.ckpt")
    assert "there is no" in refused(*export, "models:/authors/1")
    assert "small" in refused(*export, exported / "best.ckpt")  # its dataset is gone
    assert not list(Path().iterdir())
    Path("out").mkdir()
    Path("out/requirements.txt").write_text("mine")
    assert "requirements.txt would be replaced" in refused(*export, exported / "out")
