"""Finding a text encoder's files: in a folder, in Hugging Face's cache, or by one download."""

import hashlib
import sys
from contextlib import suppress
from pathlib import Path

from softdhn.errors import InputError

TIMEOUT_SECONDS = 20
_WEIGHTS = ["*.safetensors", "*pytorch_model*.bin"]  # the first kind that a model has is enough
_OTHER_RUNTIMES = ["onnx/*", "openvino/*", "*.onnx", "*.h5", "*.ot", "*.msgpack"]


def model_folder(name: str) -> Path:
    """A model that is on this machine already is used as it is, with no request."""
    if (own := Path(name).expanduser()).is_dir():
        return own
    from huggingface_hub import snapshot_download

    # As in sentence-transformers, its own models need no prefix.
    repository = name if "/" in name else f"sentence-transformers/{name}"
    with suppress(OSError, ValueError):
        kept = Path(snapshot_download(repository, local_files_only=True, allow_patterns="*.json"))
        if any(any(kept.rglob(pattern)) for pattern in _WEIGHTS):
            return kept
    try:
        return _downloaded(repository)
    except Exception as error:  # the hub's client and its HTTP library share no base class
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        raise InputError(
            f"the encoder {name!r} is no folder, and could not be downloaded ({cause}). Give "
            "--encoder the folder of a sentence-transformers model, or use --encoder none"
        ) from error


def version_of(folder: Path) -> str:
    """Changes when the model does."""
    if folder.parent.name == "snapshots":  # the hub's cache names a model's folder by its commit
        return folder.name
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    state = [(path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in files]
    return hashlib.sha256(ascii([folder.resolve(), state]).encode()).hexdigest()[:40]


def _downloaded(repository: str) -> Path:
    from huggingface_hub import HfApi, snapshot_download
    from huggingface_hub.utils import disable_progress_bars, filter_repo_objects

    commit = HfApi().model_info(repository, timeout=TIMEOUT_SECONDS)
    files = [file.rfilename for file in commit.siblings or []]
    small = list(filter_repo_objects(files, ignore_patterns=[*_WEIGHTS, *_OTHER_RUNTIMES]))
    kinds = (list(filter_repo_objects(files, allow_patterns=each)) for each in _WEIGHTS)
    if not (weights := next(filter(None, kinds), None)):
        raise ValueError("it has no weights for PyTorch")
    with disable_progress_bars():
        planned = snapshot_download(repository, allow_patterns=[*small, *weights], dry_run=True)
    megabytes = sum(file.file_size or 0 for file in planned if file.will_download) / 1e6
    print(
        f"softdhn: downloading the text encoder {repository} ({megabytes:,.0f} MB) from Hugging "
        "Face, once. Your papers stay on this machine.",
        file=sys.stderr,
        flush=True,
    )
    # The weights come last, so a download that was cut short is not taken for a whole one.
    with disable_progress_bars():
        snapshot_download(repository, allow_patterns=small)
        return Path(snapshot_download(repository, allow_patterns=weights))
