"""Choosing a sentence encoder for the texts' language, and finding its files.

The files are in a folder, in Hugging Face's cache, or downloaded once.
"""

import hashlib
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import pandas as pd

from softdhn.utils.errors import InputError

# docs/results.md compares the candidates.
ENGLISH_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
# The commits that were measured. A later one on the hub must not change a project's results.
REVISIONS = {
    ENGLISH_ENCODER: "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    MULTILINGUAL_ENCODER: "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
}
# The English model lost about 65 points of accuracy on Russian titles, and the multilingual one
# loses 4 on English papers (docs/results.md). So they break even near this share.
FOREIGN_SHARE = 0.05
# Of another language against English. None of the 5,853 titles of IJCAI and vispubdata reach 30.
FOREIGN_ODDS = 30
SAMPLED_TEXTS = 1000
SAMPLED_CHARACTERS = 500  # of each text

TIMEOUT_SECONDS = 20
_WEIGHTS = ["*.safetensors", "*pytorch_model*.bin"]  # the first kind that a model has is enough
_OTHER_RUNTIMES = ["onnx/*", "openvino/*", "*.onnx", "*.h5", "*.ot", "*.msgpack"]


def model_folder(name: str) -> Path:
    """The folder of a model, which is downloaded if need be. A whole copy makes no request."""
    folder = Path(name).expanduser()
    if folder.is_dir():
        return folder
    from huggingface_hub.errors import CachedRepoTreeNotFoundError

    # As in sentence-transformers, its own models need no prefix.
    repository = name if "/" in name else f"sentence-transformers/{name}"
    with suppress(CachedRepoTreeNotFoundError, OSError, ValueError):
        return _cached(repository)
    try:
        return _downloaded(repository)
    except Exception as error:  # the hub's client and its HTTP library share no base class
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        raise InputError(
            f"the encoder {name!r} is no folder, is not whole in Hugging Face's cache, and could "
            f"not be downloaded ({cause}). Give --encoder the folder of a sentence-transformers "
            "model, or use --encoder none"
        ) from error


def version_of(folder: Path) -> str:
    """A key that changes when the model does, or when its folder gains a file."""
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    state = [(path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in files]
    return hashlib.sha256(ascii([folder.resolve(), state]).encode()).hexdigest()[:40]


def _cached(repository: str) -> Path:
    """The model's folder in the cache. Raises unless its list of files and each file are there."""
    from huggingface_hub import get_cached_repo_tree, snapshot_download

    revision = REVISIONS.get(repository)
    needed = _needed_files(
        [file.path for file in get_cached_repo_tree(repository, revision=revision)]
    )
    return Path(
        snapshot_download(
            repository, revision=revision, allow_patterns=needed, local_files_only=True
        )
    )


def _downloaded(repository: str) -> Path:
    from huggingface_hub import HfApi, snapshot_download
    from huggingface_hub.utils import disable_progress_bars

    revision = REVISIONS.get(repository)
    commit = HfApi().model_info(repository, revision=revision, timeout=TIMEOUT_SECONDS)
    needed = _needed_files([file.rfilename for file in commit.siblings or []])
    with disable_progress_bars():
        plan = snapshot_download(repository, revision=revision, allow_patterns=needed, dry_run=True)
        megabytes = sum(file.file_size or 0 for file in plan if file.will_download) / 1e6
        print(
            f"softdhn: downloading the text encoder {repository} ({megabytes:,.0f} MB) from "
            "Hugging Face, once. Your papers stay on this machine.",
            file=sys.stderr,
            flush=True,
        )
        return Path(snapshot_download(repository, revision=revision, allow_patterns=needed))


def _needed_files(files: Sequence[str]) -> list[str]:
    """One kind of weights for PyTorch, and all the small files."""
    from huggingface_hub.utils import filter_repo_objects

    small = list(filter_repo_objects(files, ignore_patterns=[*_WEIGHTS, *_OTHER_RUNTIMES]))
    for kind in _WEIGHTS:
        if weights := list(filter_repo_objects(files, allow_patterns=kind)):
            return [*small, *weights]
    raise ValueError("it has no weights for PyTorch")


def default_encoder(*groups: Iterable[str] | None) -> str:
    """The English model, unless some group of texts has a fair share in other languages."""
    if any(_foreign_share(group) >= FOREIGN_SHARE for group in groups if group is not None):
        return MULTILINGUAL_ENCODER
    return ENGLISH_ENCODER


@lru_cache(maxsize=4 * SAMPLED_TEXTS)  # a project asks again at each refit
def is_foreign(text: str) -> bool:
    """Whether the text is clearly not in English."""
    probabilities = dict(_identifier().rank(text[:SAMPLED_CHARACTERS]))
    not_foreign = probabilities["en"] + probabilities["zxx"]  # zxx is numbers, codes and markup
    return bool(max(probabilities.values()) > FOREIGN_ODDS * not_foreign)


def _foreign_share(texts: Iterable[str]) -> float:
    given = pd.Series(texts, dtype=str).dropna()
    sample = given.sample(min(len(given), SAMPLED_TEXTS), random_state=0)
    return sum(map(is_foreign, sample)) / max(len(sample), 1)


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
