"""`softdhn.profile`."""

import os
import shlex
from collections.abc import Iterator, Sequence
from numbers import Integral
from pathlib import Path
from typing import Any, TypeAlias, TypeGuard

import pandas as pd

from softdhn.data.dataset import Dataset
from softdhn.data.encoders.sentences import NO_ENCODER, SentenceEncoder
from softdhn.profiles.decisions.correcting import GivenCorrections
from softdhn.profiles.decisions.forms import Given
from softdhn.profiles.decisions.given import GivenTable, read_own
from softdhn.profiles.decisions.names import Names, described_names, read_names
from softdhn.profiles.decisions.options import Options
from softdhn.profiles.project.project import SUGGEST
from softdhn.profiles.project.run import Run
from softdhn.profiles.recording import TRACKED, record
from softdhn.profiles.reports.result import Profiles
from softdhn.profiles.reports.roster import Entry, roster_entries
from softdhn.profiles.sources import read_sources, require_no_export_options
from softdhn.profiles.storage import Storage
from softdhn.utils.errors import InputError, unknown_name
from softdhn.utils.files import text_encoding
from softdhn.utils.progress import working

MOST_SUGGESTED = 10_000
NONE = "none"

PathLike = str | os.PathLike[str]
Topics: TypeAlias = PathLike | pd.DataFrame


def profile(
    source: Dataset | PathLike | Sequence[PathLike],
    topics: Topics | Sequence[Topics] | None = None,
    *,
    out: PathLike | None = None,
    suggest: int = SUGGEST,
    names: PathLike | Names | None = None,
    discover: int | None = None,
    encoder: PathLike | None = None,
    people: PathLike | None = None,
    people_by: str = "evidence",
    institutions: PathLike | None = None,
    roster: PathLike | None = None,
    topic: str | None = None,
    top_topics: int | None = None,
    encoding: str | None = None,
    topics_encoding: str | None = None,
    track: str = "scores",
) -> Profiles:
    """Give every vertex a histogram from whatever is known, as `softdhn profile` does.

    Args:
        source: Exports of literature databases, a ratings file, or a dataset or its folder or name.
        topics: Files or data frames with `hyperedge` and `topic`. The last one counts.
        out: The project's folder. It remembers all that it is given; see `Project`.
        suggest: How many hyperedges to suggest for labelling.
        names: Your topics: a file, a list, or each one's description. They give profiles at once.
        discover: How many topics to propose, for you to edit and give as `names`.
        encoder: A sentence-transformers model or its folder, or "none" for words alone.
        people: A file that says who is the same person, and who is not.
        people_by: "evidence", or "name" to tell people apart by their ids and spellings alone.
        institutions: A file like that of `people`, for institutions.
        roster: A file of the people of interest, such as a department or a committee.
        topic: "subjects", "venue", "keywords" or a column, from which an export takes its topics.
        top_topics: Only so many of the commonest of these are kept. The others become `Other`.
        topics_encoding: That of the user's own tables, if it is not that of the sources.
        track: What goes into MLflow: "scores", "files" (with names and titles) or "none".
    """
    for name, count, least in (
        ("suggest", suggest, 0),
        ("discover", discover or 0, 0),
        ("top_topics", 1 if top_topics is None else top_topics, 1),
    ):
        if not isinstance(count, Integral) or not least <= int(count) <= MOST_SUGGESTED:
            raise InputError(
                f"{name} must be a whole number from {least} to {MOST_SUGGESTED:,}; got {count!r}"
            )
    if track not in TRACKED:
        raise unknown_name("value of track", str(track), TRACKED)
    encoding = encoding and text_encoding(encoding)
    topics_encoding = topics_encoding and text_encoding(topics_encoding)
    sources = [] if isinstance(source, Dataset) else [_named(each) for each in _listed(source)]
    tables = [
        each if isinstance(each, pd.DataFrame) else Path(_named(each)).expanduser()
        for each in _listed(topics)
    ]
    files = [Path(each).expanduser() for each in sources + tables if isinstance(each, str | Path)]
    own_files = (names, people, institutions, roster)
    files += [Path(each).expanduser() for each in own_files if _is_file(each)]
    storage = None if out is None else Storage(Path(out).expanduser())
    if storage:
        storage.require_room(files)
    folder = storage.folder if storage else None
    own_encoding = topics_encoding or encoding or "utf-8"
    given: list[Given] = [GivenTable.read(table, folder, own_encoding) for table in tables]
    given += [
        GivenCorrections.read(kind, Path(_named(file)).expanduser(), folder, own_encoding)
        for kind, file in (("people", people), ("institutions", institutions))
        if file is not None
    ]
    options = Options(
        names=_names(names, own_encoding),
        roster=_roster(roster, own_encoding),
        discover=discover and int(discover),
        encoder=_encoder(encoder),
    )

    if isinstance(source, Dataset):
        require_no_export_options(topic, top_topics)
        dataset = source
    else:
        with working("Reading"):
            dataset = read_sources(sources, topic, top_topics, encoding, people_by)
    again: dict[str, Any] = {"topic": topic, "top-topics": top_topics, "encoding": encoding}
    again |= {"topics-encoding": topics_encoding, "track": None if track == "scores" else track}
    again |= {"people-by": None if people_by == "evidence" else people_by}
    again |= {"suggest": None if suggest == SUGGEST else suggest, "out": out}
    command = _command(sources, again)
    typed = list(map(str, sources))
    run = Run(dataset, storage, given, files, own_encoding, suggest, command, options, typed)
    profiles = run.profiles()
    record(profiles, suggest, track)
    return profiles


def _is_file(given: object) -> TypeGuard[PathLike]:
    """The word "none" ends what the project remembers."""
    return isinstance(given, str | os.PathLike) and given != NONE


def _names(given: PathLike | Names | None, encoding: str) -> dict[str, str] | None:
    if _is_file(given):
        return read_own(read_names, Path(given).expanduser(), encoding)
    return None if given is None else {} if isinstance(given, str) else described_names(given)


def _roster(given: PathLike | None, encoding: str) -> list[Entry] | None:
    if given is None or not _is_file(file := _named(given)):
        return None if given is None else []
    return read_own(roster_entries, Path(file).expanduser(), encoding)


def _encoder(given: PathLike | None) -> str | None:
    """It is tried before it is remembered, or a mistyped one would stop each later run."""
    if given is None:
        return None
    if not (encoder := SentenceEncoder.named(_named(given))):
        return NO_ENCODER
    encoder.encode(["softdhn"])
    return encoder.name


def _command(sources: Sequence[str | Path], options: dict[str, Any]) -> str:
    """The same run again, in the log's POSIX quoting. The project remembers or finds the user's
    own files."""
    if not sources:
        return ""
    flags = [
        word
        for name, value in options.items()
        if value is not None
        for word in (f"--{name}", value)
    ]
    return shlex.join(map(str, ["softdhn", "profile", *sources, *flags]))


def _listed(given: Any) -> list[Any]:
    if given is None:
        return []
    return list(given) if isinstance(given, list | tuple | Iterator) else [given]


def _named(given: Any) -> str | Path:
    if not isinstance(given, str | os.PathLike):
        raise InputError(
            f"a {type(given).__name__} is not a file or a dataset; see softdhn.dataset_from_frames"
        )
    return given if isinstance(given, str) else Path(given)
