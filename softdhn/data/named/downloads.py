"""Fetching a published file once, checking it, and keeping it in the cache."""

import os
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pooch
import requests
from rich.progress import DownloadColumn

from softdhn.utils.cache import cache_folder
from softdhn.utils.errors import InputError
from softdhn.utils.files import is_uri
from softdhn.utils.progress import progress_bar

UPSTREAM = "https://raw.githubusercontent.com"
TIMEOUT_SECONDS = 30


def cached_path(dataset: str, path: str) -> Path:
    return cache_folder() / "downloads" / dataset / Path(path).name


def fetch(dataset: str, checksums: Mapping[str, str]) -> dict[str, Path]:
    """The local copies, by file name, of the upstream paths that `checksums` lists."""
    mirror = (os.environ.get("SOFTDHN_MIRROR") or UPSTREAM).rstrip("/").removeprefix("file://")
    pooch.get_logger().setLevel("ERROR")
    local = {path: cached_path(dataset, path) for path in checksums}
    for path, checksum in checksums.items():
        url, kept = f"{mirror}/{path}", local[path]
        try:
            pooch.retrieve(url, f"sha256:{checksum}", kept.name, kept.parent, downloader=_download)
        except OSError as error:
            needed = [other for other in checksums if other == path or not local[other].exists()]
            raise InputError(
                f"cannot fetch {url} ({_reason(error)}). Get "
                f"{' and '.join(f'{UPSTREAM}/{other}' for other in needed)} and put "
                f"{'them' if len(needed) > 1 else 'it'} in {kept.parent}, or set SOFTDHN_MIRROR"
            ) from error
        except ValueError as error:
            raise InputError(f"{url} does not match its checksum, so it was not kept") from error
    return {kept.name: kept for kept in local.values()}


def _download(url: str, destination: str, _: Any) -> None:
    if not is_uri(url):
        shutil.copyfile(Path(url).expanduser(), destination)
        return
    with (
        requests.get(url, stream=True, timeout=TIMEOUT_SECONDS) as response,
        progress_bar(DownloadColumn()) as bar,
        Path(destination).open("wb") as file,
    ):
        response.raise_for_status()
        size = int(response.headers.get("content-length", 0)) or None
        task = bar.add_task(f"Downloading {url.rpartition('/')[2]}", total=size)
        for chunk in response.iter_content(2**16):
            file.write(chunk)
            bar.update(task, completed=response.raw.tell())


def _reason(error: OSError) -> str:
    if isinstance(error, requests.HTTPError) and error.response is not None:
        return f"HTTP {error.response.status_code}"
    return "no connection" if isinstance(error, requests.RequestException) else str(error.strerror)
