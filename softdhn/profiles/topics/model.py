"""A project's model as a refit trains it: the one that `fit` would, with no Trainer."""

from threading import RLock
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from softdhn.models.model import Model, new_network
from softdhn.models.problems.projects.corpus import AddedPapers
from softdhn.models.problems.projects.predictor import Topics
from softdhn.models.problems.projects.problem import ProjectProblem
from softdhn.models.steps import train_without_trainer
from softdhn.nn.networks.base import Network
from softdhn.nn.precision import with_gradients
from softdhn.profiles.topics.accuracy import Accuracy, estimate_accuracy
from softdhn.profiles.topics.labels import Audit
from softdhn.utils.process import threads_for

_GENERATOR_LOCK = RLock()  # PyTorch has one random generator for all threads


class TopicModel(NamedTuple):
    """A fit to some labels and names, with what it infers."""

    problem: ProjectProblem
    network: Network
    topics: Topics
    audit: Audit

    @classmethod
    def fit(
        cls, problem: ProjectProblem, audit: Audit, weights: dict[str, Tensor] | None = None
    ) -> "TopicModel":
        """`weights` are those that this problem gave before, if there are some.

        Training never starts from the last fit's. The folds change with each label, so a fold's MLP
        would have seen labels that now test it, and the stated accuracy would flatter.
        """
        threads = threads_for(0, len(problem.dataset.hyperedges))
        with _GENERATOR_LOCK, torch.random.fork_rng([]), with_gradients(), threads:
            network = new_network(problem)
            predictor = problem.predictor(network, problem.features)
            if weights:
                network.load_state_dict(weights)
            elif problem.can_train:
                train_without_trainer(problem, predictor)
        return cls(problem, network, predictor.infer(), audit)

    def as_model(self) -> Model:
        """What a checkpoint stores."""
        return Model.from_network(self.network, self.problem)

    def classify(self, papers: AddedPapers) -> pd.DataFrame:
        return self.problem.classify(self.network, papers)

    def accuracy(self) -> Accuracy | None:
        """On the unlabelled papers. None if the labels cannot tell it."""
        topics = self.topics
        labels = topics.labels
        if not labels.can_test:
            return None
        tests = labels.representative
        true = labels.topics[tests].numpy()
        accuracy = estimate_accuracy(topics.unlabelled, topics.held_out[tests], true)
        is_tested = true.any(0)
        return accuracy._replace(
            # The skipped papers may be those that the model gets wrong.
            low=accuracy.low * (1 - self.audit.skipped_share),
            precision=np.where(is_tested, accuracy.precision, np.nan),
            recall=np.where(is_tested, accuracy.recall, np.nan),
        )
