"""Dividing the hyperedges whose topic is known."""

import numpy as np

from softdhn.config.settings import DataSettings
from softdhn.data.dataset import Dataset
from softdhn.data.splits import Split, draw_among, part_size
from softdhn.errors import InputError

FEWEST_TOPICS = 5


def known_hyperedges(dataset: Dataset) -> np.ndarray:
    return np.flatnonzero(np.diff(dataset.hyperedge_topics.indptr))


def usable_labels(dataset: Dataset) -> np.ndarray:
    """The vertices with a row in the labels table, unless the split column holds them out."""
    rows = dataset.labelled[:0] if dataset.labels_are_from_topics else dataset.labelled
    if dataset.given_split is None:
        return rows
    return rows[dataset.given_split.fillna("train").to_numpy(object)[rows] == "train"]


def split_hyperedges(dataset: Dataset, data: DataSettings) -> Split:
    """It depends on which topics are known, and not on what they are."""
    known, calibration = known_hyperedges(dataset), data.calibration_size
    if not len(known):
        raise InputError(
            f"no hyperedge of {dataset.name} has a topic: --data.learn_from hyperedges needs some "
            "in a topic column of the hyperedges table"
        )
    if dataset.bins and len(names := dataset.bins.names) < 2:
        raise InputError(f"two or more topics are needed; {dataset.name} has only {names[0]!r}")
    train = dataset.card.train_size if data.train_size is None else data.train_size
    val = dataset.card.val_size if data.val_size is None else data.val_size
    if data.all_labels:
        calibration = part_size("calibration_size", calibration, len(known))
        train, val = max(1, len(known) - calibration), 0
    sizes = train, val, calibration
    split = draw_among(known, data.split, *sizes, dataset.name, "hyperedges").redrawn(data.redraw)
    if len(split.train) < FEWEST_TOPICS:
        raise InputError(
            f"training needs at least {FEWEST_TOPICS} hyperedges with a topic, and gets "
            f"{len(split.train)} of the {len(known)} in {dataset.name}"
        )
    return split
