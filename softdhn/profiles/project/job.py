"""`softdhn.profile`: reading what it is given, and recording its run in MLflow."""

import os
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace
from numbers import Integral
from pathlib import Path
from typing import Any, TypeAlias, TypeGuard

import pandas as pd

from softdhn.bibliography.formats.recognition import WHAT_IS_READ, is_bibliography
from softdhn.bibliography.importer import PathLike, read_bibliography
from softdhn.data.dataset import Dataset
from softdhn.data.encoders.sentences import NO_ENCODER, SentenceEncoder
from softdhn.data.importers.rating_files import Layout, is_ratings, items_beside
from softdhn.data.importers.ratings import import_ratings
from softdhn.data.named.catalogue import is_named, load_dataset
from softdhn.models.options import plain_values
from softdhn.profiles.decisions.names import TopicNames, checked_names, read_names
from softdhn.profiles.decisions.user_files import (
    CorrectionTable,
    TopicTable,
    UserTable,
    read_user_file,
)
from softdhn.profiles.project.folder import ProjectFolder
from softdhn.profiles.project.model import DEFAULT_SUGGEST
from softdhn.profiles.project.run import RememberedOptions, Run
from softdhn.profiles.reports.result import Profiles
from softdhn.profiles.reports.roster import RosterEntry, read_roster_entries
from softdhn.profiles.topics.tuned import Tuned
from softdhn.utils.errors import InputError, unknown_name, warn
from softdhn.utils.files import text_encoding
from softdhn.utils.progress import working

LARGEST_COUNT = 10_000  # of `suggest`, `discover` and `top_topics`
FORGET = "none"  # in place of a file, it ends what the project remembers
TRACK_CHOICES = ("scores", "files", "none")
_NAMING_A_TOPIC = ("expected/precision/", "expected/recall/")  # the start of such a metric's key

TopicSource: TypeAlias = PathLike | pd.DataFrame


def profile(
    source: Dataset | PathLike | Sequence[PathLike],
    topics: TopicSource | Sequence[TopicSource] | None = None,
    *,
    out: PathLike | None = None,
    suggest: int = DEFAULT_SUGGEST,
    names: PathLike | TopicNames | None = None,
    discover: int | None = None,
    encoder: PathLike | None = None,
    config: PathLike | dict[str, Any] | None = None,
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
    """Gives every vertex a histogram from whatever is known, as `softdhn profile` does.

    Args:
        source: Exports of literature databases, a ratings file, or a dataset or its folder or name.
        topics: Files or data frames with `hyperedge` and `topic`. The last one counts.
        out: The project's folder. It remembers all that it is given; see `Project`. With none,
            no file is written.
        suggest: How many hyperedges to suggest for labelling.
        names: Your topics: a file, a list, or each one's description. They give profiles at once.
        discover: How many topics to propose, for you to edit and give as `names`.
        encoder: A sentence-transformers model or its folder, or "none" for words alone.
        config: The `config` or the best.yaml of `softdhn.tune` on this project. Its settings are
            used while labels that the tuning did not see show a clear gain.
        people: A file that says who is the same person, and who is not.
        people_by: "evidence", or "name" to tell people apart by their ids and spellings alone.
        institutions: A file like that of `people`, for institutions.
        roster: A file of the people of interest, such as a department or a committee.
        topic: "subjects", "venue", "keywords" or a column, from which an export takes its topics.
        top_topics: Only so many of the commonest of these are kept. The others become `Other`.
        encoding: That of the sources and of your own tables. Default: UTF-8.
        topics_encoding: That of your own tables, if it is not that of the sources.
        track: What goes into MLflow: "scores", "files" (with names and titles) or "none".

    Returns:
        The `Profiles`: a `summary`, the tables, and the paths of the `files`.

    Example:
        >>> import pandas as pd
        >>> import softdhn
        >>> from softdhn.profiles.example import generate
        >>> export, topics = generate(authors=24, papers=40)
        >>> export.to_csv("export.csv", index=False)
        >>> known = pd.DataFrame({"hyperedge": export["EID"], "topic": topics}).head(20)
        >>> profiles = softdhn.profile("export.csv", known, track="none")
        >>> print(profiles.summary)
        export has 24 authors and 40 papers.
        Labels from the data frame of topics: 20 new.
        ...
        >>> len(profiles.vertices)
        24
    """
    _require_count("suggest", suggest, least=0)
    _require_count("discover", discover or 0, least=0)
    _require_count("top_topics", 1 if top_topics is None else top_topics, least=1)
    if track not in TRACK_CHOICES:
        raise unknown_name("value of track", str(track), TRACK_CHOICES)
    encoding = encoding and text_encoding(encoding)
    topics_encoding = topics_encoding and text_encoding(topics_encoding)
    own_encoding = topics_encoding or encoding or "utf-8"

    sources = [] if isinstance(source, Dataset) else list(map(_name_or_path, _as_list(source)))
    topic_sources = [
        each if isinstance(each, pd.DataFrame) else _path(each) for each in _as_list(topics)
    ]
    others = filter(_is_file, (*topic_sources, names, people, institutions, roster, config))
    inputs = list(map(_path, [*sources, *others]))
    folder = None if out is None else ProjectFolder(Path(out).expanduser())
    if folder:
        folder.require_room(inputs)

    # The user's own files are read first, as the export may take long.
    tables = _read_tables(topic_sources, people, institutions, folder, own_encoding)
    options = RememberedOptions(
        names=_read_names(names, own_encoding),
        roster=_read_roster(roster, own_encoding),
        discover=discover and int(discover),
        config=_read_config(config),
        encoder=_checked_encoder(encoder),
    )
    if isinstance(source, Dataset):
        _require_no_export_options(topic, top_topics)
        dataset = source
    else:
        with working("Reading"):
            dataset = read_sources(sources, topic, top_topics, encoding, people_by)

    # The project remembers the other options, or finds their files.
    flags = {
        "topic": topic,
        "top-topics": top_topics,
        "encoding": encoding,
        "topics-encoding": topics_encoding,
        "track": None if track == "scores" else track,
        "people-by": None if people_by == "evidence" else people_by,
        "suggest": None if suggest == DEFAULT_SUGGEST else suggest,
        "out": out,
    }
    profiles = Run(
        dataset,
        folder,
        tables,
        options,
        inputs,
        encoding=own_encoding,
        suggest=suggest,
        command=_command(sources, flags),
        sources=list(map(str, sources)),
    ).execute()
    if track != "none":
        record_in_mlflow(profiles, suggest, with_files=track == "files")
    return profiles


def _require_count(name: str, count: object, least: int) -> None:
    if not isinstance(count, Integral) or not least <= int(count) <= LARGEST_COUNT:
        raise InputError(
            f"{name} must be a whole number from {least} to {LARGEST_COUNT:,}; got {count!r}"
        )


def _as_list(given: Any) -> list[Any]:
    if given is None:
        return []
    return list(given) if isinstance(given, list | tuple | Iterator) else [given]


def _name_or_path(given: Any) -> str | Path:
    """A string stays one, as it may be the name of a dataset or an encoder."""
    if not isinstance(given, str | os.PathLike):
        raise InputError(
            f"a {type(given).__name__} is not a file or a dataset; see softdhn.dataset_from_frames"
        )
    return given if isinstance(given, str) else Path(given)


def _path(given: Any) -> Path:
    return Path(_name_or_path(given)).expanduser()


def _is_file(given: object) -> TypeGuard[PathLike]:
    return isinstance(given, str | os.PathLike) and given != FORGET


def _read_tables(
    topics: list[Path | pd.DataFrame],
    people: PathLike | None,
    institutions: PathLike | None,
    folder: ProjectFolder | None,
    encoding: str,
) -> list[UserTable]:
    folder_path = folder.path if folder else None
    tables: list[UserTable] = []
    for given in topics:
        if isinstance(given, pd.DataFrame):
            tables.append(TopicTable.from_frame(given))
        else:
            tables.append(TopicTable.from_file(given, folder_path, encoding))
    for kind, file in (("people", people), ("institutions", institutions)):
        if file is not None:
            tables.append(CorrectionTable.from_file(kind, _path(file), folder_path, encoding))
    return tables


def _read_names(given: PathLike | TopicNames | None, encoding: str) -> dict[str, str] | None:
    if given is None:
        return None
    if _is_file(given):
        return read_user_file(read_names, _path(given), encoding)
    return {} if isinstance(given, str) else checked_names(given)


def _read_roster(given: PathLike | None, encoding: str) -> list[RosterEntry] | None:
    if given is None:
        return None
    if _name_or_path(given) == FORGET:
        return []
    return read_user_file(read_roster_entries, _path(given), encoding)


def _read_config(given: PathLike | dict[str, Any] | None) -> dict[str, Any] | None:
    if given is None:
        return None
    if isinstance(given, dict):
        return Tuned.from_config(plain_values(given))._asdict()
    return {} if _name_or_path(given) == FORGET else Tuned.from_file(_path(given))._asdict()


def _checked_encoder(given: PathLike | None) -> str | None:
    """It is tried before it is remembered, or a mistyped one would stop each later run."""
    if given is None:
        return None
    encoder = SentenceEncoder.named(_name_or_path(given))
    if not encoder:
        return NO_ENCODER
    encoder.encode(["softdhn"])
    return encoder.name


def _command(sources: Sequence[str | Path], flags: dict[str, Any]) -> str:
    """The command line of the same run, in the POSIX quoting that the log uses."""
    if not sources:
        return ""
    words = ["softdhn", "profile", *sources]
    for name, value in flags.items():
        if value is not None:
            words += [f"--{name}", value]
    return shlex.join(map(str, words))


def read_sources(
    sources: Sequence[str | Path],
    topic: str | None,
    top_topics: int | None,
    encoding: str | None,
    people_by: str = "evidence",
) -> Dataset:
    """Reads exports, ratings or one dataset. Only a string may be a dataset's name."""
    if not sources:
        raise InputError("give export files, a ratings file or a dataset")
    if datasets := list(filter(_is_dataset, sources)):
        if len(sources) > 1:
            raise InputError(f"{datasets[0]} is a whole dataset, so it must be the only source")
        _require_no_export_options(topic, top_topics)
        return load_dataset(datasets[0])
    paths = list(map(_path, sources))
    for path in paths:
        if not path.exists():
            raise InputError(f"{path} is not a file, a folder or a named dataset")

    name = _dataset_name(paths)
    others = [path for path in paths if not is_bibliography(path, encoding)]
    ratings = [path for path in others if is_ratings(path, encoding or "utf-8")]
    if ratings == paths:
        _require_no_export_options(topic, top_topics)
        layout = Layout(encoding=encoding or "utf-8")
        imported = import_ratings(paths, layout, min_items=1, items=items_beside(paths[0]))
        return imported.assemble(name)
    if ratings:
        raise InputError(f"{ratings[0]} holds ratings, and not every other source does")
    try:
        imported = read_bibliography(
            paths, topic, top_topics, encoding=encoding, other=True, people_by=people_by
        )
        return imported.assemble(name)
    except InputError as error:
        if WHAT_IS_READ not in str(error):
            raise
        raise InputError(
            f"{others[0] if others else name} is neither ratings nor an export that is recognised "
            f"({WHAT_IS_READ}). Make a dataset folder of it with `softdhn data import`"
        ) from error


def _require_no_export_options(topic: str | None, top_topics: int | None) -> None:
    if topic or top_topics:
        raise InputError(
            "--topic and --top-topics choose a field of an export; "
            "for a file of your own topics, use --topics"
        )


def _is_dataset(source: str | Path) -> bool:
    if isinstance(source, str) and is_named(source):
        return True
    folder = _path(source)
    return folder.is_dir() and any(
        path.name.lower().partition(".")[0] == "members" for path in folder.iterdir()
    )


def _dataset_name(paths: list[Path]) -> str:
    first = paths[0].resolve()
    name = first.name if first.is_dir() else Path(first.name.removesuffix(".gz")).stem
    return f"{name} and {len(paths) - 1} more" if len(paths) > 1 else name


def record_in_mlflow(profiles: Profiles, suggest: int, with_files: bool) -> None:
    """Names, titles and topics go into the store only `with_files`. A failure is only a warning."""
    estimate = profiles.snapshot.estimate
    scores = {
        key: value for key, value in estimate.metrics.items() if not key.startswith(_NAMING_A_TOPIC)
    }
    # It goes by its name: its source is a copy in the project, which the next run replaces.
    dataset = replace(estimate.dataset, source=None)
    try:
        from softdhn.tracking.runs import start_run  # MLflow is slow to import

        with start_run(f"profiles of {dataset.name}", {"softdhn.command": "profile"}) as run:
            if estimate.settings:
                run.log_setup(estimate.settings, dataset)
            else:
                run.log_dataset(dataset)
            encoder = dataset.brief.encoder if dataset.brief else None
            run.log_hyperparams({"known": estimate.known, "suggest": suggest, "encoder": encoder})
            run.log_results(scores)
            if with_files:
                run.log_text(profiles.summary, "summary.txt")
                run.log_files(profiles.files.values())
    except (InputError, ImportError) as error:
        warn(f"this run is not recorded in MLflow, and its results are whole: {error}")
