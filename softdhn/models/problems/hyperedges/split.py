"""Dividing the hyperedges whose topic is known."""

from typing import NamedTuple

import numpy as np

from softdhn.data.dataset import Dataset
from softdhn.data.splits import Split, draw_among, part_size
from softdhn.models.record import SEEN_PARTS, TrainingRecord
from softdhn.models.settings import DataSettings
from softdhn.utils.errors import InputError

FEWEST_TOPICS = 5  # to train on, or to calibrate on
HELD_BACK = 0.2  # of the training topics


class Roles(NamedTuple):
    """What each known hyperedge is used for. Validation and test topics shape no prediction."""

    split: Split
    taught: np.ndarray  # the network gets their topics
    calibrating: np.ndarray  # it infers them without their topics, to calibrate its shares

    @classmethod
    def drawn(cls, dataset: Dataset, data: DataSettings, is_cross_validated: bool) -> "Roles":
        """The roles in a seeded split. They depend only on which topics are known."""
        split = _split(dataset, data)
        if is_cross_validated:
            return cls(split, split.train, np.union1d(split.train, split.calibration))
        count = int(HELD_BACK * len(split.train))
        if len(split.calibration) or count < FEWEST_TOPICS:
            return cls(split, split.train, split.calibration)
        held = np.sort(np.random.RandomState(data.split).permutation(split.train)[:count])
        return cls(split, np.setdiff1d(split.train, held), held)

    @classmethod
    def on_new_data(
        cls, dataset: Dataset, record: TrainingRecord, is_cross_validated: bool, may_copy: bool
    ) -> "Roles":
        """Every topic is used. Those new to the model also test it, unless it may copy them."""
        known = known_hyperedges(dataset)
        none = known[:0]
        test = none if may_copy else known[~were_seen(dataset, known, record, *SEEN_PARTS)]
        return cls(Split(known, none, none, test), known, known if is_cross_validated else none)

    def without_seen(self, dataset: Dataset, record: TrainingRecord) -> "Roles":
        """On another split than its own, a model is scored only on what it has not seen."""
        train, val, _, test = self.split
        if were_seen(dataset, train, record, "train").sum() == len(record.seen["train"]):
            calibrating = self.calibrating  # its own, which were held back from its training
        else:
            calibrating = self.calibrating[~were_seen(dataset, self.calibrating, record, "train")]
        split = self.split._replace(
            val=val[~were_seen(dataset, val, record, "train")],
            test=test[~were_seen(dataset, test, record, *SEEN_PARTS)],
        )
        return self._replace(split=split, calibrating=calibrating)

    def part_names(self, count: int) -> np.ndarray:
        """Each hyperedge's part. On new data, one that both trains and tests is called train."""
        names = np.full(count, "unlabelled", object)
        for name, rows in reversed(self.split._asdict().items()):
            names[rows] = name
        return names


def known_hyperedges(dataset: Dataset) -> np.ndarray:
    return np.flatnonzero(np.diff(dataset.hyperedge_topics.indptr))


def were_seen(
    dataset: Dataset, rows: np.ndarray, record: TrainingRecord, *parts: str
) -> np.ndarray:
    """Whether each hyperedge was in one of those parts of the model's own split."""
    return dataset.hyperedges[rows].isin(record.seen_in(*parts))


def usable_labels(dataset: Dataset) -> np.ndarray:
    """The vertices with a row in the labels table, unless the split column holds them out."""
    rows = dataset.labelled[:0] if dataset.labels_are_from_topics else dataset.labelled
    if dataset.given_split is None:
        return rows
    return rows[dataset.given_split.fillna("train").to_numpy(object)[rows] == "train"]


def _split(dataset: Dataset, data: DataSettings) -> Split:
    known = known_hyperedges(dataset)
    calibration = data.calibration_size
    if not len(known):
        raise InputError(
            f"no hyperedge of {dataset.name} has a topic: --data.learn_from hyperedges needs some "
            "in a topic column of the hyperedges table"
        )
    topics = np.unique(dataset.hyperedge_topics.indices)
    if len(topics) < 2:
        assert dataset.bins is not None
        only = dataset.bins.names[topics[0]]
        raise InputError(f"two or more topics are needed; {dataset.name} has only {only!r}")
    train = dataset.card.train_size if data.train_size is None else data.train_size
    val = dataset.card.val_size if data.val_size is None else data.val_size
    if data.all_labels:
        calibration = part_size("calibration_size", calibration, len(known))
        train = max(1, len(known) - calibration)
        val = 0
    sizes = train, val, calibration
    split = draw_among(known, data.split, *sizes, dataset.name, "hyperedges").redrawn(data.redraw)
    if len(split.train) < FEWEST_TOPICS:
        raise InputError(
            f"training needs at least {FEWEST_TOPICS} hyperedges with a topic, and gets "
            f"{len(split.train)} of the {len(known)} in {dataset.name}"
        )
    return split
