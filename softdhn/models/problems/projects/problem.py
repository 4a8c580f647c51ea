"""Learning a project's topics. `softdhn profile`, `fit` and a served model all do it here."""

from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from softdhn.data.bins import Bins
from softdhn.data.dataset import Dataset, digest
from softdhn.data.encoders.features import Features
from softdhn.data.encoders.sentences import shared_encoder
from softdhn.data.splits import Split
from softdhn.models.methods import preset
from softdhn.models.outcome import Predictions
from softdhn.models.predictor import Predictor
from softdhn.models.problems.hyperedges.inference import Inference
from softdhn.models.problems.hyperedges.problem import HyperedgeProblem
from softdhn.models.problems.hyperedges.split import FEWEST_TOPICS, Roles, known_hyperedges
from softdhn.models.problems.projects.corpus import AddedPapers, Corpus
from softdhn.models.problems.projects.labels import Supervision
from softdhn.models.problems.projects.predictor import TopicPredictor, Topics
from softdhn.models.record import TrainingRecord
from softdhn.models.settings import NAME_SETTINGS, PROJECT_METHOD, NameSettings, Settings
from softdhn.nn.networks.base import Network
from softdhn.utils.errors import InputError
from softdhn.utils.text import letters

FEWEST_TO_SPLIT = 2 * FEWEST_TOPICS  # labels; with fewer, they all train

# The `model.names` that have an effect only with names and an encoder, and so on.
_OF_EMBEDDED_NAMES = (
    *("weight", "word_match", "word_feedback", "embedding_feedback", "feedback_sharpness"),
    *("neighbours", "neighbours_sharpness", "informative", "related", "outlier_prior"),
)
_OF_NAMES = (*_OF_EMBEDDED_NAMES, "weight_of_words", "weight_spread", "intercept_spread")
_OF_THE_ENCODER = (*_OF_EMBEDDED_NAMES, "embeddings_spread")
_OF_WORDS_ALONE = "weight_of_words", "words_spread"
_OF_THE_NETWORK = "network_weight", "network_spread", "favour"
_OF_LABELS = tuple(name for name in NAME_SETTINGS if name.endswith("_spread"))


class ProjectProblem(HyperedgeProblem):
    """The topics of a dataset that has a `Brief`. With names, it needs no label.

    Args:
        corpus: Its papers, if they were read already for other labels.
    """

    reseeds = True

    def __init__(
        self,
        dataset: Dataset,
        settings: Settings,
        record: TrainingRecord | None = None,
        corpus: Corpus | None = None,
    ) -> None:
        if record and record.brief:  # the names are the model's; the project's may have changed
            tests = (dataset.brief or record.brief).tests
            dataset = replace(dataset, brief=replace(record.brief, tests=tests))
        assert dataset.brief is not None
        self.brief = dataset.brief
        self.corpus = corpus
        super().__init__(dataset, settings, record)
        self.labels = Supervision.from_dataset(self.dataset, self.split.train)
        if not self.labels.can_be_learned:
            raise InputError(
                f"{dataset.name} has too little to learn from. It needs names for its topics, or "
                f"{FEWEST_TOPICS} labelled hyperedges in two or more topics"
            )

    def _roles(self) -> Roles:
        if self._is_split or self.is_new_data:
            return super()._roles()
        known = known_hyperedges(self.dataset)
        none = known[:0]
        return Roles(Split(known, none, none, none), known, known)

    @cached_property
    def _is_split(self) -> bool:
        has_two_topics = len(np.unique(self.dataset.hyperedge_topics.indices)) > 1
        are_many = len(known_hyperedges(self.dataset)) >= FEWEST_TO_SPLIT
        return has_two_topics and are_many and not self.settings.data.all_labels

    @property
    def can_train(self) -> bool:
        return self.labels.are_enough

    @property
    def name_settings(self) -> NameSettings:
        """Another preset with this network lacks them."""
        return NameSettings(**preset(PROJECT_METHOD)["model"]["names"] | self.settings.model.names)

    @property
    def feature_source(self) -> Dataset:
        return self.corpus.dataset if self.corpus else self.dataset

    def predictor(self, network: Network, features: Features) -> TopicPredictor:
        if self.corpus is None:
            brief = self.brief
            self.corpus = Corpus.from_dataset(
                self.dataset,
                *self.learned_features,
                self.settings.model.options["components"],
                shared_encoder(brief.encoder, brief.encoder_folder) if brief.encoder else None,
                network.saved_constants,
            )
        predictor = TopicPredictor(network, self.corpus, self.labels, self.name_settings)
        if not self.record:
            network.saved_constants.update(self.corpus.saved_constants())
        return predictor

    def new_record(self, network: Network) -> TrainingRecord:
        return replace(super().new_record(network), brief=self.brief)

    def inference(self, predictor: Predictor) -> Inference:
        assert isinstance(predictor, TopicPredictor)
        return self.inference_from(predictor.infer())

    def inference_from(self, topics: Topics) -> Inference:
        """What follows for the vertices. Its dataset may have gained a bin for `Other`."""
        labels = topics.labels
        return Inference.from_shares(
            self.dataset.with_bins(self._bins_of(topics)),
            torch.from_numpy(topics.probabilities),
            labels.prior,
            train=labels.rows,
            labelled=labels.vertices,
            calibration=topics.calibration,
            is_tested=labels.can_test,
        )

    def classify(self, network: Network, papers: AddedPapers) -> pd.DataFrame:
        """New papers × topics, with `Other` if some paper needs it. Nothing of them is kept."""
        assert self.corpus is not None
        corpus = self.corpus.with_papers(papers)
        topics = TopicPredictor(network, corpus, self.labels, self.name_settings).infer()
        names = self._bins_of(topics).names
        return pd.DataFrame(topics.probabilities[len(self.corpus) :], columns=names)

    def unused_settings(self) -> dict[str, str]:
        unused = super().unused_settings()
        unused = {name: unused[name] for name in unused if not name.startswith("model.names.")}
        unused |= {f"model.names.{name}": why for name, why in self._unused_names().items()}
        unused["data.encoder"] = "a project has its own, which `profile --encoder` chooses"
        unused["data.calibration_size"] = "a project's labels calibrate by cross-validation"
        if not (self._is_split or self.settings.data.all_labels):
            reason = f"{self.dataset.name} has too few labels to hold any out"
            unused |= dict.fromkeys(["data.train_size", "data.val_size", "data.redraw"], reason)
        return unused

    def why_unscored(self, part: str) -> str:
        if self._is_split or self.settings.data.all_labels:
            return super().why_unscored(part)
        return (
            f"{self.dataset.name} needs {FEWEST_TO_SPLIT} labels, in two topics, to hold some out"
        )

    def _unused_names(self) -> dict[str, str]:
        has_names = any(self.labels.names)
        has_encoder = bool(self.brief.encoder)
        cases = (
            (not (has_names or has_encoder), NAME_SETTINGS, "has no names and no encoder"),
            (not has_names, _OF_NAMES, "has no names"),
            (not has_encoder, _OF_THE_ENCODER, "has no encoder"),
            (has_encoder, _OF_WORDS_ALONE, "has an encoder"),
            (self.labels.is_named.all(), ["unnamed_spread"], "has a name for every topic"),
            (not self.can_train, _OF_THE_NETWORK, "has too few labels for the network"),
            (not len(self.labels.rows), _OF_LABELS, "has no labels"),
        )
        return {
            name: f"the project {why}" for holds, names, why in cases if holds for name in names
        }

    def _bins_of(self, topics: Topics) -> Bins:
        has_gained_other = topics.labels.bins > self.labels.bins
        return Bins([*self.bins.names, self.brief.other]) if has_gained_other else self.bins

    def _final_shares(self, predictor: Predictor, rows: np.ndarray) -> Tensor:
        assert isinstance(predictor, TopicPredictor)
        return torch.from_numpy(predictor.infer().probabilities[rows, : self.labels.bins]).double()

    def _predictions(self, inferred: Inference) -> Predictions:
        def histograms(vertices: np.ndarray) -> np.ndarray:
            """Blank where nothing is inferred, as in profiles.csv."""
            shares = inferred.histograms(vertices)
            return np.where(shares.any(1, keepdims=True), shares, np.nan)

        return replace(super()._predictions(inferred), compute=histograms)

    @cached_property
    def _prior(self) -> Tensor:
        return self.labels.prior

    @cached_property
    def _why_no_error(self) -> str | None:
        if self.labels.can_test:
            return None
        return "too few labels stand for the other papers. `softdhn profile` suggests which to add"


def label_marks(dataset: Dataset, rows: np.ndarray) -> list[str]:
    """A short checksum of each paper's title, which outlasts its id and does not show it."""
    return [digest([letters(title)])[:8] for title in dataset.hyperedge_names[rows]]
