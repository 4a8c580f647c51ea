import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

import softdhn
from softdhn.data.encoders import hub, sentences
from softdhn.data.encoders.sentences import SentenceEncoder
from tests.encoding import write_encoder
from tests.samples import small_frames

TEXTS = [" ".join(f"w{word}" for word in range(number % 7, number)) for number in range(7, 16)]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return write_encoder(tmp_path_factory.mktemp("model"), [f"w{number}" for number in range(16)])


@pytest.fixture
def computed(monkeypatch):
    """The texts that reach the model."""
    seen, compute = [], SentenceEncoder._computed
    monkeypatch.setattr(
        SentenceEncoder, "_computed", lambda self, texts: seen.extend(texts) or compute(self, texts)
    )
    return seen


@pytest.fixture
def offline(monkeypatch):
    def refuse(repository):
        raise OSError("no network")

    monkeypatch.setattr(hub, "_downloaded", refuse)


def test_a_local_folder_gives_the_librarys_vectors_in_order(model, offline):
    from sentence_transformers import SentenceTransformer

    expected = SentenceTransformer(str(model)).encode(TEXTS, normalize_embeddings=True)
    vectors = SentenceEncoder(model).encode([None, *TEXTS, " "])
    np.testing.assert_allclose(vectors[1:-1], expected, atol=0.01)  # bfloat16, on some processors
    assert not vectors[[0, -1]].any()


def test_only_what_is_new_to_that_model_is_encoded(model, computed):
    first = SentenceEncoder(model).encode(TEXTS[:5])
    computed.clear()
    longer = SentenceEncoder(model).encode([f" {text}\n" for text in TEXTS])
    assert sorted(computed) == sorted(TEXTS[5:])
    assert (longer[:5] == first).all()
    SentenceEncoder(shutil.copytree(model, "other")).encode(TEXTS[:1])
    assert computed[-1] == TEXTS[0]


def test_an_interrupted_run_keeps_what_it_did(model, computed, monkeypatch):
    monkeypatch.setattr(sentences, "SAVED_TOGETHER", 4)
    encoder = SentenceEncoder(model)

    def until_interrupted(texts):
        if computed:
            raise KeyboardInterrupt
        return SentenceEncoder._computed(encoder, texts)

    encoder._computed = until_interrupted
    with pytest.raises(KeyboardInterrupt):
        encoder.encode(TEXTS)
    SentenceEncoder(model).encode(TEXTS)
    assert sorted(computed) == sorted(TEXTS)


def test_a_damaged_cache_costs_only_time_and_none_is_made_on_request(model):
    expected = SentenceEncoder(model).encode(TEXTS, cache=False)
    assert not Path("cache").exists()
    SentenceEncoder(model).encode(TEXTS)
    (file,) = Path("cache/embeddings").iterdir()
    assert b"w7 w8" not in file.read_bytes()
    file.write_bytes(b"not a database" * 100)
    assert (SentenceEncoder(model).encode(TEXTS) == expected).all()


@pytest.mark.parametrize("name", ["someone/no-such-model", "empty"])
def test_with_no_model_the_error_names_the_way_out(name, offline):
    Path("empty").mkdir()
    with pytest.raises(softdhn.InputError, match="--encoder none"):
        SentenceEncoder(name).encode(TEXTS)


def test_a_download_is_announced_first_and_takes_one_kind_of_weights(monkeypatch, capsys):
    from types import SimpleNamespace as Fake

    import huggingface_hub

    sizes = {"a.json": 1e6, "model.safetensors": 9e7, "pytorch_model.bin": 9e7, "onnx/a.onnx": 9e7}
    fetched = []

    def download(repository, allow_patterns, dry_run=False):
        if dry_run:
            return [Fake(file_size=sizes[name], will_download=True) for name in allow_patterns]
        fetched.append((capsys.readouterr().err, allow_patterns))
        return "folder"

    listing = Fake(siblings=[Fake(rfilename=name) for name in sizes])
    monkeypatch.setattr(huggingface_hub.HfApi, "model_info", lambda *_, **__: listing)
    monkeypatch.setattr(huggingface_hub, "snapshot_download", download)
    hub._downloaded("maker/model")
    assert "maker/model (91 MB)" in fetched[0][0]
    assert [names for _, names in fetched] == [["a.json"], ["model.safetensors"]]


def test_fit_uses_embeddings_and_its_export_names_the_encoder(model, folder, softdhn_cli):
    quick = {"max_epochs": 2, "logger": False}
    fitted = softdhn.fit(folder, "kl-dhn", data={"encoder": str(model)}, trainer=quick, out="fit")
    sizes = [
        softdhn.HypergraphDataModule(folder, encoder=each).sizes.hyperedge_features
        for each in (str(model), None)
    ]
    assert sizes[0] - sizes[1] == 64
    assert str(model) in softdhn_cli("export", "--ckpt_path", fitted.checkpoint, "--out", "out")
    assert yaml.safe_load(Path("out/MLmodel").read_text())["metadata"]["encoder"] == str(model)
    assert "sentence-transformers" in Path("out/requirements.txt").read_text()
    pd.testing.assert_frame_equal(
        softdhn.load_model("out").predict(), pd.read_csv("fit/predictions.csv"), atol=1e-4
    )


def test_an_encoder_needs_text():
    frames = small_frames()
    frames["hyperedges"].pop("text")
    with pytest.raises(softdhn.InputError, match="needs a text column"):
        _ = softdhn.HypergraphDataModule(softdhn.dataset_from_frames(**frames), encoder="x").sizes
