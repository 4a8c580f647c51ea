"""An exported model as MLflow runs it. Exported scripts name `ServedModel`, so it cannot move."""

import threading
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from mlflow.exceptions import MlflowException
from mlflow.pyfunc.model import PythonModel, PythonModelContext
from mlflow.types.schema import Array, ColSpec, DataType, Schema

from softdhn.data.dataset import Dataset
from softdhn.data.named.catalogue import load_dataset
from softdhn.models.model import Model
from softdhn.models.outcome import beside_bins
from softdhn.tracking.model_files import ModelFiles, model_in
from softdhn.tracking.request import (
    as_frame,
    columns_read,
    paper_texts,
    with_request,
    with_whole_texts,
)
from softdhn.utils.errors import InputError, some_names
from softdhn.utils.yaml_files import require_format

FORMAT = 1
CHECKPOINT = "model.ckpt"  # in artifacts/
DATASET = "dataset"
_TEXT_COLUMNS = "hyperedge", "links", "rating", "text"


class ServedModel(PythonModel):
    """Answers each row of a request with its vertex's row of predictions.csv.

    A project's model also answers rows that have no vertex, with the topics of their papers.
    """

    def load_context(self, context: PythonModelContext) -> None:
        config = context.model_config
        require_format("the exported model", config["format"], FORMAT)
        own = {"model.network": config["network"]} if "network" in config else {}
        files = ModelFiles(Path(context.artifacts[CHECKPOINT]), Path(context.artifacts[DATASET]))
        self._model = model_in(files, own)
        self._dataset = load_dataset(context.artifacts[DATASET])
        self._known = self._model.predict(self._dataset)
        self._lock = threading.Lock()  # a server calls from several threads

    def predict(
        self, context: PythonModelContext, model_input: pd.DataFrame, params: Any = None
    ) -> pd.DataFrame:
        try:
            return self._answer(as_frame(model_input))
        except InputError as error:  # a server shows only its own kind of error without a trace
            raise MlflowException.invalid_parameter_value(str(error)) from None

    def _answer(self, request: pd.DataFrame) -> pd.DataFrame:
        if self._model.reads_papers and (texts := paper_texts(request)):
            return self._classify(texts).set_axis(request.index)
        if self._model.reads_papers:
            request = with_whole_texts(request)
        dataset, vertices = with_request(self._dataset, request, _takes_ratings(self._model))
        unknown = vertices[dataset.vertices.get_indexer(vertices) < 0]
        if len(unknown):
            raise InputError(
                f"unknown vertex: {some_names(list(unknown.unique()))}. Ids are matched exactly; "
                "for a new vertex, give its `hyperedge` or its own features too"
            )
        predictions = self._known
        if dataset is not self._dataset:
            self._require_same_units(dataset)
            with self._lock:
                predictions = self._model.predict(dataset)
        return predictions.iloc[dataset.vertices.get_indexer(vertices)].set_axis(request.index)

    def _classify(self, texts: list[str]) -> pd.DataFrame:
        """A row for each paper, laid out as that of an author who has no other."""
        with self._lock:
            topics = self._model.classify(texts, self._dataset)
        shares = topics.where(topics.any(axis=1)).to_numpy(float)
        leading = {"vertex": [""] * len(texts), "split": "inferred"}
        return beside_bins(leading, shares, list(topics.columns))

    def _require_same_units(self, dataset: Dataset) -> None:
        """Among all the old rows, a few new ones in other units would pass for outliers."""
        vertices = np.flatnonzero(~dataset.vertices.isin(self._dataset.vertices))
        hyperedges = np.flatnonzero(~dataset.hyperedges.isin(self._dataset.hyperedges))
        self._model.metadata.encoders.require_same_units(
            dataset.vertex_attributes.rows(vertices), dataset.hyperedge_attributes.rows(hyperedges)
        )


def answer_schema(predictions: pd.DataFrame) -> Schema:
    """The columns of an answer."""
    shares = "float" if predictions.dtypes.iloc[-1] == "float32" else "double"
    outputs: list[Any] = [ColSpec("string", name) for name in predictions.columns[:2]]
    outputs += [ColSpec(shares, name) for name in predictions.columns[2:]]
    return Schema(outputs)


def request_schema(model: Model, dataset: Dataset) -> Schema:
    """The columns of a request.

    Given these, MLflow refuses numeric ids and blank columns, and drops a column in another letter
    case before the model sees it. With its `AnyType` it would also refuse every CSV request.
    """
    of_hyperedge, of_vertex = columns_read(dataset, _takes_ratings(model))
    vectors = [*dataset.hyperedge_attributes.vectors]
    vectors += [name for name in of_vertex if of_vertex[name] in dataset.vertex_attributes.vectors]
    columns: list[Any] = [ColSpec("string", "vertex")]
    for name in [*of_hyperedge, *of_vertex]:
        kind: Any = "string" if of_vertex.get(name, name) in _TEXT_COLUMNS else "double"
        columns.append(ColSpec(Array(DataType.double) if name in vectors else kind, name, False))
    return Schema(columns)


def _takes_ratings(model: Model) -> bool:
    return model.settings.data.learn_from == "counts"
