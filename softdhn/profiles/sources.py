"""From what the user names to a dataset: exports, ratings, a dataset folder or a name."""

from collections.abc import Sequence
from pathlib import Path

from softdhn.bibliography.formats.recognition import WHAT_IS_READ, is_bibliography
from softdhn.bibliography.importer import read_bibliography
from softdhn.data.dataset import Dataset
from softdhn.data.importers.rating_files import Layout, is_ratings, items_beside
from softdhn.data.importers.ratings import import_ratings
from softdhn.data.named.catalogue import is_named, load_dataset
from softdhn.utils.errors import InputError


def read_sources(
    sources: Sequence[str | Path],
    topic: str | None,
    top_topics: int | None,
    encoding: str | None,
    people_by: str = "evidence",
) -> Dataset:
    """A string may be the name of a dataset; a `Path` never is."""
    paths = [Path(source).expanduser() for source in sources]
    if not paths:
        raise InputError("give export files, a ratings file or a dataset")
    if datasets := [source for source in sources if _is_dataset(source)]:
        if len(sources) > 1:
            raise InputError(f"{datasets[0]} is a whole dataset, so it must be the only source")
        require_no_export_options(topic, top_topics)
        return load_dataset(datasets[0])
    for path in paths:
        if not path.exists():
            raise InputError(f"{path} is not a file, a folder or a named dataset")

    name = _title(paths)
    others = [path for path in paths if not is_bibliography(path, encoding)]
    rated = [path for path in others if is_ratings(path, encoding or "utf-8")]
    if rated == paths:
        require_no_export_options(topic, top_topics)
        layout = Layout(encoding=encoding or "utf-8")
        source = import_ratings(paths, layout, min_items=1, items=items_beside(paths[0]))
        return source.assemble(name)
    if rated:
        raise InputError(f"{rated[0]} holds ratings, and not every other source does")
    try:
        source = read_bibliography(
            paths, topic, top_topics, encoding=encoding, other=True, people_by=people_by
        )
        return source.assemble(name)
    except InputError as error:
        if WHAT_IS_READ not in str(error):
            raise
        raise InputError(
            f"{others[0] if others else name} is neither ratings nor an export that is recognised "
            f"({WHAT_IS_READ}). Make a dataset folder of it with `softdhn data import`"
        ) from error


def require_no_export_options(topic: str | None, top_topics: int | None) -> None:
    if topic or top_topics:
        raise InputError(
            "--topic and --top-topics choose a field of an export; "
            "for a file of your own topics, use --topics"
        )


def _is_dataset(source: str | Path) -> bool:
    if isinstance(source, str) and is_named(source):
        return True
    folder = Path(source).expanduser()
    return folder.is_dir() and any(
        path.name.lower().partition(".")[0] == "members" for path in folder.iterdir()
    )


def _title(paths: list[Path]) -> str:
    first = paths[0].resolve()
    name = first.name if first.is_dir() else Path(first.name.removesuffix(".gz")).stem
    return name + (f" and {len(paths) - 1} more" if len(paths) > 1 else "")
