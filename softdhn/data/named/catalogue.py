"""The named datasets, and the one function that loads any dataset."""

import os
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from softdhn.data.assembly import DatasetFrames
from softdhn.data.card import Card, TextWeighting
from softdhn.data.dataset import Dataset
from softdhn.data.folder import read_folder
from softdhn.data.named import published
from softdhn.data.named.generated import demo, demo_arxiv
from softdhn.data.named.published import cached_path, fetch, is_downloaded, planetoid, tu_graphs
from softdhn.data.projects import is_project
from softdhn.utils.cache import DiskCache
from softdhn.utils.errors import InputError
from softdhn.utils.yaml_files import read_yaml

LARGE_FOLDER = 2**21  # bytes of files, from which it pays to keep what is read of them
_SCALED = re.compile(r"demo-arxiv-x(\d*\.?\d+)")

Loader = Callable[[str, Card], Dataset]


class NamedDataset(NamedTuple):
    """A named dataset: how it is loaded, and the sizes of its default split."""

    load: Loader
    description: str
    train_size: float = 0.05
    val_size: float = 1000
    is_large: bool = False  # whether it pays to cache its arrays
    graphs_folder: str | None = None  # if PyTorch Geometric fetches it
    nouns: tuple[str, str] | None = ("author", "paper")
    text_weighting: TextWeighting = "shares"

    def card(self) -> Card:
        return Card(
            description=self.description,
            train_size=self.train_size,
            val_size=self.val_size,
            nouns=self.nouns,
            text_weighting=self.text_weighting,
        )


def _converted(convert: Callable[..., DatasetFrames], **options: Any) -> Loader:
    """The loader that fetches a dataset's files and gives them to `convert`."""

    def load(name: str, card: Card) -> Dataset:
        files = fetch(name, checksums(name))
        return convert(files, card, **options).assemble(name, source=name)

    return load


def _authors(papers: str) -> NamedDataset:
    return NamedDataset(_converted(published.coauthorship), f"Authors of {papers}", is_large=True)


def _classified(
    convert: Callable[..., DatasetFrames], description: str, nouns: tuple[str, str]
) -> NamedDataset:
    """A set of the standard benchmark, which splits its vertices 50/25/25."""
    return NamedDataset(
        _converted(convert), description, 0.5, 0.25, nouns=nouns, text_weighting="tfidf"
    )


def _graphs(load: Callable[..., Dataset], folder: str, description: str) -> NamedDataset:
    read = partial(load, folder=folder)
    return NamedDataset(read, description, val_size=0.1, graphs_folder=folder, nouns=None)


CATALOGUE = {
    "demo": NamedDataset(_converted(demo), "Generated authors, papers and citations"),
    "demo-25": NamedDataset(
        _converted(demo, names=[f"topic_{number}" for number in range(25)]),
        "Generated like demo, with 25 topics",
    ),
    "demo-arxiv": NamedDataset(
        partial(demo_arxiv, scale=1),
        "Generated at the size of the paper's arXiv set; demo-arxiv-x0.1 is a tenth of it",
        is_large=True,
    ),
    "cora": NamedDataset(
        _converted(published.cora), "Authors of machine-learning papers, with words", 140, 300
    ),
    "dblp-52k": _authors("52,040 DBLP papers"),
    "acm-100k": _authors("100,376 ACM papers"),
    "arxiv-64k": _authors("63,660 arXiv papers, with words"),
    "amazon-office": NamedDataset(
        _converted(published.amazon_office),
        "Star ratings of office products",
        is_large=True,
        nouns=("item", "rater"),
    ),
    "cocitation-cora": _classified(
        published.papers_as_vertices, "Papers that are cited together", ("paper", "bibliography")
    ),
    "cocitation-citeseer": _classified(
        published.papers_as_vertices, "Papers that are cited together", ("paper", "bibliography")
    ),
    "coauthorship-cora": _classified(
        published.papers_as_vertices, "Papers that have one author", ("paper", "author")
    ),
    "senate": _classified(
        published.hyperedge_lines, "US senators' parties and committees", ("senator", "committee")
    ),
    "house": _classified(
        published.hyperedge_lines,
        "US representatives' parties and committees",
        ("representative", "committee"),
    ),
    "walmart": _classified(
        published.hyperedge_lines, "Products that are bought together", ("product", "basket")
    )._replace(is_large=True),
    "planetoid-cora": _graphs(planetoid, "Cora", "An ordinary graph: papers and citations"),
    "planetoid-citeseer": _graphs(planetoid, "CiteSeer", "An ordinary graph: papers and citations"),
    "planetoid-pubmed": _graphs(planetoid, "PubMed", "An ordinary graph: papers and citations"),
    "nell": _graphs(planetoid, "NELL", "An ordinary graph: entities and relations"),
    "tu-mutag": _graphs(tu_graphs, "MUTAG", "188 graphs of molecules"),
    "tu-ptc-mr": _graphs(tu_graphs, "PTC_MR", "344 graphs of molecules"),
    "tu-proteins": _graphs(tu_graphs, "PROTEINS_full", "1,113 graphs of proteins"),
    "tu-imdb-binary": _graphs(tu_graphs, "IMDB-BINARY", "1,000 graphs of actors"),
}


def load_dataset(name_or_path: str | os.PathLike[str]) -> Dataset:
    """Loads a named dataset or a dataset folder. A name wins over a folder of that name."""
    if isinstance(name_or_path, str):
        name = name_or_path.lower()
        if entry := _entry(name):
            cache = DiskCache.for_source(name, checksums(name)) if entry.is_large else DiskCache()
            return _load_cached(cache, partial(entry.load, name, entry.card()))
    path = Path(name_or_path).expanduser()
    if is_project(path):
        raise InputError(
            f"{path} is a project. Give the dataset that softdhn.load_dataset makes of it"
        )
    if path.is_dir():
        return load_folder(path)
    if path.exists():
        raise InputError(f"{path} is a file, and a dataset is a folder that holds members.csv")
    raise InputError(f"{path} is neither a folder nor a named dataset ({', '.join(CATALOGUE)})")


def load_folder(folder: Path, reads_weights: bool = True) -> Dataset:
    """`read_folder`, through the cache."""
    cache = _cache_of_folder(folder)
    if not reads_weights:
        cache = cache.under("no weights")
    read = partial(read_folder, folder, reads_weights=reads_weights)
    return _load_cached(cache, read).show_warnings()


def is_named(name: str) -> bool:
    """Whether `load_dataset` takes this text for a name, and not for a folder."""
    return _entry(name.lower()) is not None


def checksums(name: str) -> dict[str, str]:
    """The SHA-256 of each file that a named dataset downloads, by its upstream path."""
    return read_yaml(Path(__file__).with_name("checksums.yaml")).get(name, {})


def is_on_disk(name: str) -> bool:
    """Whether a named dataset loads with no download."""
    if folder := CATALOGUE[name].graphs_folder:
        return is_downloaded(folder)
    return all(cached_path(name, path).exists() for path in checksums(name))


def _entry(name: str) -> NamedDataset | None:
    scaled = _SCALED.fullmatch(name)
    if not scaled:
        return CATALOGUE.get(name)
    scale = float(scaled[1])
    return CATALOGUE["demo-arxiv"]._replace(
        load=partial(demo_arxiv, scale=scale),
        val_size=1000 if scale >= 0.002 else 100,  # below that, there are too few authors
        description=f"Generated at {scaled[1]} times the size of the paper's arXiv set",
    )


def _cache_of_folder(folder: Path) -> DiskCache:
    files = {path.name: path.stat() for path in sorted(folder.iterdir()) if path.is_file()}
    if sum(status.st_size for status in files.values()) < LARGE_FOLDER:
        return DiskCache()
    # A program can set a file's mtime back, but not its ctime.
    state = [(name, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for name, s in files.items()]
    return DiskCache.for_source(str(folder.resolve()), state)


def _load_cached(cache: DiskCache, load: Callable[[], Dataset]) -> Dataset:
    def with_derived() -> Dataset:
        dataset = load()
        # These read every array, so they are kept with them.
        _ = dataset.fingerprint, dataset.hypergraph.undirected_links, dataset.hypergraph.members
        return dataset

    dataset = cache.get(with_derived if cache.folder else load)
    object.__setattr__(dataset, "cache", cache)  # not kept on disk, as the cache may be moved
    return dataset
