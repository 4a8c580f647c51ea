"""`softdhn.profile`."""

import os
from collections.abc import Iterator, Sequence
from numbers import Integral
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from softdhn.data.dataset import Dataset
from softdhn.errors import InputError
from softdhn.files import text_encoding
from softdhn.profiles.caution import with_caution
from softdhn.profiles.estimate import Estimate
from softdhn.profiles.estimators import estimate_profiles
from softdhn.profiles.folder import ResultFolder
from softdhn.profiles.own_topics import OwnTopics
from softdhn.profiles.questions import Questions
from softdhn.profiles.result import Profiles
from softdhn.profiles.sources import read_sources, require_no_export_options
from softdhn.progress import working
from softdhn.tracking.runs import start_run

MOST_SUGGESTED = 10_000

PathLike = str | os.PathLike[str]
Topics: TypeAlias = PathLike | pd.DataFrame


def profile(
    source: Dataset | PathLike | Sequence[PathLike],
    topics: Topics | Sequence[Topics] | None = None,
    *,
    out: PathLike | None = None,
    suggest: int = 50,
    topic: str | None = None,
    top_topics: int | None = None,
    encoding: str | None = None,
) -> Profiles:
    """Give every vertex a histogram from whatever is known, as `softdhn profile` does.

    Args:
        source: Exports of literature databases, a ratings file, or a dataset or its folder or name.
        topics: Files or data frames with `hyperedge` and `topic`. The last one counts.
        out: The folder for the tables and the explorer. It remembers the topics that it is given.
        suggest: How many hyperedges to suggest for labelling.
        topic: "subjects", "venue", "keywords" or a column, from which an export takes its topics.
        top_topics: Only so many of the commonest of these are kept.
    """
    for name, count, least in (
        ("suggest", suggest, 0),
        ("top_topics", 1 if top_topics is None else top_topics, 1),
    ):
        if not isinstance(count, Integral) or not least <= int(count) <= MOST_SUGGESTED:
            raise InputError(
                f"{name} must be a whole number from {least} to {MOST_SUGGESTED:,}; got {count!r}"
            )
    encoding = encoding and text_encoding(encoding)
    sources = [] if isinstance(source, Dataset) else [_named(each) for each in _listed(source)]
    tables = [
        each if isinstance(each, pd.DataFrame) else Path(_named(each)).expanduser()
        for each in _listed(topics)
    ]
    files = [Path(each).expanduser() for each in sources + tables if isinstance(each, str | Path)]
    folder = None if out is None else ResultFolder(Path(out).expanduser(), files)

    if isinstance(source, Dataset):
        require_no_export_options(topic, top_topics)
        dataset = source
    else:
        with working("Reading"):
            dataset = read_sources(sources, topic, top_topics, encoding)
    own = OwnTopics.read(dataset, tables, folder, encoding or "utf-8")

    with start_run(f"profiles of {dataset.name}", {"softdhn.command": "profile"}) as tracked:
        suggested = folder.suggested if folder else ()
        estimate = with_caution(estimate_profiles(own.dataset), bool(top_topics), suggested)
        questions = Questions.of(estimate, suggest, folder.skipped() if folder else ())
        profiles = Profiles(estimate, questions, "\n".join(_summary(estimate, own.remarks)))
        if estimate.settings:
            tracked.log_setup(estimate.settings, estimate.dataset)
        tracked.log_hyperparams({"known": estimate.known, "suggest": suggest})
        tracked.log_results(estimate.metrics)
        tracked.log_text(profiles.summary, "summary.txt")
        if folder:
            with working("Writing"):
                profiles.files = folder.write(profiles, estimate, questions, own.rows)
            tracked.log_files(profiles.files.values())
    return profiles


def _summary(estimate: Estimate, remarks: list[str]) -> list[str]:
    dataset, nouns = estimate.dataset, estimate.nouns
    sizes = (
        nouns.vertex.counted(len(dataset.vertices)),
        nouns.hyperedge.counted(len(dataset.hyperedges)),
    )
    generated = " (generated)" * dataset.card.generated
    opening = f"{dataset.name}{generated} has {' and '.join(sizes)}."
    trust = estimate.trust
    return [opening, *remarks, trust.basis, trust.headline, *trust.details]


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
