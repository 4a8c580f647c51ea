import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
import yaml

import softdhn
from softdhn.data.attributes import Attributes
from softdhn.data.encoders import hub, sentences
from softdhn.data.encoders.hub import default_encoder
from softdhn.data.encoders.sentences import EmbeddingEncoder, SentenceEncoder
from tests.encoding import write_encoder, write_transformer
from tests.samples import small_frames

TEXTS = [" ".join(f"w{word}" for word in range(number % 7, number)) for number in range(7, 16)]
ENGLISH = ["Melt ponds on Arctic sea ice", "How coral reefs recover from bleaching"]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return write_encoder(tmp_path_factory.mktemp("model"), [f"w{number}" for number in range(16)])


@pytest.fixture(scope="module")
def transformer(tmp_path_factory):
    words = [*(f"w{number}" for number in range(16)), "query", ":"]
    return write_transformer(tmp_path_factory.mktemp("transformer"), words, longest=8)


@pytest.fixture
def computed(monkeypatch):
    """The texts that reach the model."""
    seen, compute = [], SentenceEncoder._computed

    def spy(self, texts, reading):
        seen.extend(texts)
        return compute(self, texts, reading)

    monkeypatch.setattr(SentenceEncoder, "_computed", spy)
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

    def until_interrupted(texts, reading):
        if computed:
            raise KeyboardInterrupt
        return SentenceEncoder._computed(encoder, texts, reading)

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

    def download(repository, revision, allow_patterns, dry_run=False):
        assert revision == hub.REVISIONS[repository]
        if dry_run:
            return [Fake(file_size=sizes[name], will_download=True) for name in allow_patterns]
        fetched.append((capsys.readouterr().err, allow_patterns))
        return "folder"

    listing = Fake(siblings=[Fake(rfilename=name) for name in sizes])
    monkeypatch.setattr(huggingface_hub.HfApi, "model_info", lambda *_, **__: listing)
    monkeypatch.setattr(huggingface_hub, "snapshot_download", download)
    hub._downloaded(hub.ENGLISH_ENCODER)
    assert "all-MiniLM-L6-v2 (91 MB)" in fetched[0][0]
    assert [names for _, names in fetched] == [["a.json", "model.safetensors"]]


@pytest.mark.parametrize("missing", ["vocab.txt", "modules.json", "model.safetensors", None])
def test_a_half_downloaded_model_is_completed(missing, monkeypatch):
    from huggingface_hub import constants

    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(Path("hub").absolute()))
    monkeypatch.setattr(hub, "_downloaded", lambda repository: Path("completed"))
    commit, files = hub.REVISIONS[hub.ENGLISH_ENCODER], ["vocab.txt", "modules.json"]
    files += ["model.safetensors"]
    cache = Path("hub/models--sentence-transformers--all-MiniLM-L6-v2").absolute()
    (snapshot := cache / "snapshots" / commit).mkdir(parents=True)
    for name in set(files) - {missing}:
        (snapshot / name).write_text("x")
    listing = {name: {"size": 1, "blob_id": "0"} for name in [*files, "onnx/model.onnx"]}
    (cache / "trees").mkdir()
    (cache / f"trees/{commit}.json").write_text(json.dumps({"format_version": 1, "files": listing}))
    assert hub.model_folder("all-MiniLM-L6-v2") == (Path("completed") if missing else snapshot)


def test_a_model_with_no_vocabulary_is_refused_and_caches_nothing(transformer):
    half = shutil.copytree(transformer, "half", ignore=shutil.ignore_patterns("tokenizer.json"))
    with pytest.raises(softdhn.InputError, match="knows 5 of its 23 word pieces"):
        SentenceEncoder(half).encode(TEXTS)
    shutil.copy(transformer / "tokenizer.json", half)
    assert (SentenceEncoder(half).encode(TEXTS) == SentenceEncoder(transformer).encode(TEXTS)).all()


def test_a_long_text_is_the_mean_of_its_passages(transformer):
    encoder, passages = SentenceEncoder(transformer), ["w0 w1 w2 w3 w4", "w5 w6 w7 w8 w9"]
    expected = encoder.encode(passages).sum(0)
    whole = encoder.encode([" ".join(passages)])[0]
    np.testing.assert_allclose(whole, expected / np.linalg.norm(expected), atol=0.01)
    # A stored checkpoint was trained on the opening alone, and keeps its predictions.
    stored = EmbeddingEncoder(str(transformer), [0] * len(whole), 1)
    texts = pd.Series([" ".join(passages), "w0 w1 w2 w3 w4 w5"])
    long, opening = stored.transform(Attributes(texts, pd.DataFrame()), [])
    np.testing.assert_allclose(long, opening, atol=0.01)


def test_a_model_gets_the_prompts_that_it_declares_or_that_its_card_shows(transformer):
    plain = SentenceEncoder(transformer).encode(["w1 w3", "w2 w3", "query: w3"])
    declaring = Path(shutil.copytree(transformer, "declaring"))
    settings = json.loads((file := declaring / "config_sentence_transformers.json").read_text())
    file.write_text(json.dumps(settings | {"prompts": {"query": "w1 ", "passage": "w2 "}}))
    carded = Path(shutil.copytree(transformer, "carded"))
    (carded / "README.md").write_text('Start each text with "query: " or "passage: ".')
    found = [
        SentenceEncoder(declaring).encode(["w3"], reading="query")[0],
        SentenceEncoder(declaring).encode(["w3"])[0],
        SentenceEncoder(carded).encode(["w3"])[0],
    ]
    np.testing.assert_allclose(found, plain, atol=0.01)


def test_the_cpu_takes_over_from_a_full_gpu(transformer):
    encoder = SentenceEncoder(transformer)
    encode = encoder._model.encode

    def with_a_full_gpu(texts, device, **options):
        if device != "cpu":
            raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 20.00 MiB")
        return encode(texts, device=device, **options)

    encoder._device, encoder._model.encode = "cuda:0", with_a_full_gpu
    assert (encoder.encode(TEXTS, cache=False) == SentenceEncoder(transformer).encode(TEXTS)).all()


@pytest.mark.parametrize(
    ("texts", "names", "expected"),
    [
        (ENGLISH * 20, "Sea ice. InfoVis. RFID. A. B", hub.ENGLISH_ENCODER),
        (ENGLISH * 20 + ["Таяние морского льда в Арктике"], "", hub.ENGLISH_ENCODER),
        (ENGLISH * 5 + ["Таяние морского льда в Арктике"], "", hub.MULTILINGUAL_ENCODER),
        (["Efecto de la pesca en los arrecifes", None], "", hub.MULTILINGUAL_ENCODER),
        (ENGLISH, "海冰. 渔业", hub.MULTILINGUAL_ENCODER),
        (TEXTS, "", hub.ENGLISH_ENCODER),
    ],
)
def test_the_default_encoder_reads_the_language(texts, names, expected):
    assert default_encoder(texts, [names], None) == expected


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
