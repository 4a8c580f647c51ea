"""The files of an import, out of their folders and archives."""

import json
import shutil
import zipfile
from collections.abc import Generator, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePath
from tempfile import TemporaryDirectory
from typing import NamedTuple

from softdhn.utils.errors import InputError
from softdhn.utils.files import numbered_lines, open_text, require_modest_zip


class Export(NamedTuple):
    """A file on disk, under the name that the user knows it by."""

    name: str
    path: Path
    stated_encoding: str | None
    is_optional: bool = False  # a folder may also hold a PDF or a note

    @property
    def encoding(self) -> str:
        """Web of Science offers UTF-16, which a file's first bytes tell from UTF-8."""
        if self.stated_encoding:
            return self.stated_encoding
        with open_text(self.path, "latin-1") as text:
            return json.detect_encoding(text.read(4).encode("latin-1"))

    def lines(self) -> Iterator[tuple[int, str]]:
        for number, line in numbered_lines(self.path, self.encoding, strip=False):
            yield number, line.lstrip("\ufeff")  # files that were joined have one each

    @contextmanager
    def named_in_errors(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            raise InputError(str(error).replace(str(self.path), self.name)) from error


def exports_in(paths: Iterable[Path], encoding: str | None) -> Generator[Export, None, None]:
    """A member of an archive is on disk only until the next is asked for."""
    for path in paths:
        files = sorted(path.rglob("*")) if path.is_dir() else [path]
        for file in files:
            if file != path and (file.is_dir() or _is_hidden(file.relative_to(path))):
                continue
            if file.suffix.lower() == ".zip":
                yield from _members(file, encoding)
            else:
                yield Export(str(file), file, encoding, is_optional=file != path)


def _members(path: Path, encoding: str | None) -> Iterator[Export]:
    try:
        require_modest_zip(path)
        with zipfile.ZipFile(path) as archive, TemporaryDirectory() as scratch:
            members = [
                member
                for member in sorted(archive.infolist(), key=lambda member: member.filename)
                if not member.is_dir() and not _is_hidden(PurePath(member.filename))
            ]
            for member in members:
                copy = Path(scratch, "member" + PurePath(member.filename).suffix[:10])
                with archive.open(member) as packed, copy.open("wb") as unpacked:
                    shutil.copyfileobj(packed, unpacked)
                yield Export(f"{path}/{member.filename}", copy, encoding, is_optional=True)
    except InputError:
        raise
    except Exception as error:  # a damaged or locked archive fails in many ways
        raise InputError(f"cannot read {path} as a zip archive: {error}") from error


def _is_hidden(path: PurePath) -> bool:
    return any(part.startswith((".", "~$", "__MACOSX")) for part in path.parts)
