"""One MLflow run, as a Lightning logger that outlives a failure of its store."""

import json
import re
import time
from argparse import Namespace
from collections import defaultdict, deque
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, cast

from lightning.pytorch.loggers import Logger
from mlflow import MlflowClient
from mlflow.entities import Dataset as TrackedDataset
from mlflow.entities import DatasetInput, LoggedModelInput, Metric, Param, Run, RunData, RunInfo

from softdhn.data.dataset import Dataset
from softdhn.models.config import method_name
from softdhn.models.options import dotted
from softdhn.models.settings import Settings
from softdhn.tracking.connection import TIMEOUT_SECONDS, brief_and_silent, reason
from softdhn.tracking.store import local_folder
from softdhn.utils.errors import warn

RETRY_AFTER_SECONDS = 60.0
FLUSH_EVERY_SECONDS = 5.0
LONGEST_VALUE = 6000  # MLflow's limit for a parameter
_REFUSED_IN_A_NAME = re.compile(r"[^\w/. :-]")
_UNRECORDED = Run(RunInfo("", "", "", "RUNNING", 0, None, "active", "nowhere:"), RunData())


class Write(NamedTuple):
    """One request to a store."""

    what: str  # names it for the user, in case it never arrives
    run: Callable[[], object]
    # Smaller writes that take its place if the store refuses it, so that only the culprit is lost.
    parts: Callable[[], list["Write"]] = list


class Outbox:
    """Sends writes in order, and never raises. After a failure it holds them for a while."""

    def __init__(self) -> None:
        self._waiting: deque[Write] = deque()
        self._lost: list[str] = []
        self._retry_at = 0.0
        self.failure = ""  # why the latest failed write failed

    @property
    def unsent(self) -> list[str]:
        return list(dict.fromkeys([*self._lost, *(write.what for write in self._waiting)]))

    def send(self, write: Write) -> None:
        self._waiting.append(write)
        if time.monotonic() >= self._retry_at:
            self._flush()

    def close(self, last: Write) -> None:
        """Sends `last`. If the store takes it, each waiting write is tried once more."""
        if not self._attempt(last):
            self._waiting.append(last)
            return
        while self._waiting:
            write = self._waiting.popleft()
            if not self._attempt(write):
                self._lost.append(write.what)

    def _flush(self) -> None:
        while self._waiting:
            write = self._waiting.popleft()
            if not self._attempt(write):
                self._waiting.appendleft(write)
                self._retry_at = time.monotonic() + RETRY_AFTER_SECONDS
                return

    def _attempt(self, write: Write) -> bool:
        """Tries one write. Returns False if it should be tried again."""
        try:
            # A server may take long to answer an upload.
            with brief_and_silent(None if write.what == "files" else TIMEOUT_SECONDS):
                write.run()
        except Exception as error:  # each kind of store fails in its own way
            self.failure = reason(error)
            # With this code the store is well, and will never take this write.
            if getattr(error, "error_code", "") != "INVALID_PARAMETER_VALUE":
                return False
            if parts := write.parts():
                self._waiting.extendleft(reversed(parts))
            else:
                self._lost.append(write.what)
        return True


class TrackedRun(Logger):
    """A logger for one MLflow run.

    It writes in batches, because a call per value would take longer than the training. A store that
    fails stops nothing: when the run ends, one warning says what it lacks. As a context manager,
    the run ends with the block; otherwise it ends when the Trainer finishes.
    """

    def __init__(self, client: MlflowClient | None = None, run: Run = _UNRECORDED) -> None:
        """With no client, it stands in for a run that the store could not start."""
        super().__init__()
        self.client = cast(MlflowClient, client)
        self.id = run.info.run_id
        self._info = run.info
        self._outbox = Outbox()
        self._parameters_sent = set(run.data.params)
        self._points: list[Metric] = []
        self._flush_at = time.monotonic() + FLUSH_EVERY_SECONDS
        self._epochs_sent = 0
        self._ends_with_block = False

    def __enter__(self) -> "TrackedRun":
        self._ends_with_block = True
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind is None:
            self.end("FINISHED")
        else:
            self.end("FAILED" if issubclass(kind, Exception) else "KILLED")

    @property
    def name(self) -> str:
        return self._info.experiment_id

    @property
    def version(self) -> str:
        return self.id

    @property
    def is_recorded(self) -> bool:
        """Whether the store has taken all that was sent to it so far."""
        return bool(self.id) and not self._outbox.unsent

    @property
    def local_folder(self) -> Path | None:
        """Where its artefacts are, unless that is another machine."""
        return local_folder(self._info.artifact_uri)

    def log_metrics(self, metrics: Mapping[str, Any], step: int | None = None) -> None:
        """Curves go by epoch, counted from 1, wherever Lightning gives the epoch."""
        values = dict(metrics)
        if "epoch" in values:
            step = int(values.pop("epoch")) + 1
        self._points += _points(values, step or 0)
        if time.monotonic() >= self._flush_at:
            self.flush()

    def log_hyperparams(self, params: Mapping[str, Any] | Namespace, *_: Any, **__: Any) -> None:
        """MLflow never changes a parameter, so the first value of each stays."""
        flat = dotted(vars(params) if isinstance(params, Namespace) else params)
        named = {_allowed(key): str(value) for key, value in flat.items()}
        new = {key: value for key, value in named.items() if key not in self._parameters_sent}
        self._parameters_sent.update(new)
        parameters = [Param(key, value[:LONGEST_VALUE]) for key, value in new.items()]
        if parameters:
            self._send_batch("settings", "params", parameters)

    def finalize(self, status: str) -> None:
        if self._ends_with_block:
            self.flush()
        else:
            self.end("FAILED" if status == "failed" else "FINISHED")

    def flush(self) -> None:
        if self._points:
            self._send_batch("curves", "metrics", self._points)
            self._points = []
        self._flush_at = time.monotonic() + FLUSH_EVERY_SECONDS

    def log_setup(self, settings: Settings, dataset: Dataset, tuned: Collection[str] = ()) -> None:
        """Logs the dataset and the settings, except the `tuned` ones, which have no one value."""
        values = dotted(settings.as_config()) | {"data.dataset": dataset.source or dataset.name}
        changes_method = not {"model.network", "model.loss"}.isdisjoint(tuned)
        values["method"] = "tuned" if changes_method else method_name(settings)
        values["preset"] = settings.method
        inside = tuple(f"{name}." for name in tuned)
        fixed = (name for name in values if not f"{name}.".startswith(inside))
        self.log_hyperparams({name: values[name] for name in fixed})
        self.log_dataset(dataset)  # last, so that its parameter takes no request of its own

    def log_dataset(self, dataset: Dataset) -> None:
        self.log_hyperparams({"data.dataset": dataset.source or dataset.name})
        self.set_tag("softdhn.dataset_fingerprint", dataset.fingerprint)
        source = json.dumps({"uri": dataset.source or dataset.name})
        tracked = TrackedDataset(dataset.name, dataset.fingerprint, "local", source)
        self._send("settings", "log_inputs", [DatasetInput(tracked)])

    def log_curves(self, curves: list[dict[str, float]]) -> None:
        """Logs the epochs of `curves` that it has not logged before."""
        for epoch, values in enumerate(curves[self._epochs_sent :], self._epochs_sent + 1):
            self._points += _points(values, epoch)
        self._epochs_sent = len(curves)
        self.flush()

    def log_results(self, metrics: Mapping[str, float]) -> None:
        """Logs the final scores."""
        self._send_batch("scores", "metrics", _points(_as_results(metrics), 0))

    def log_model_scores(self, model_id: str, scores: Mapping[str, float], data: Dataset) -> None:
        """Logs the scores that this run measured of a logged model, as that model's too."""
        self._send("scores", "log_inputs", models=[LoggedModelInput(model_id)])
        links = {"dataset_name": data.name, "dataset_digest": data.fingerprint}
        points = _points(_as_results(scores), 0, model_id=model_id, **links)
        self._send_batch("scores", "metrics", points)

    def log_files(self, paths: Iterable[Path]) -> None:
        """Uploads the files. They must stay until the run ends, in case they are sent again."""
        for path in paths:
            if path.parent != self.local_folder:
                self._send("files", "log_artifact", str(path))

    def log_text(self, text: str, name: str) -> None:
        self._send("files", "log_text", text, name)

    def set_tag(self, key: str, value: str) -> None:
        self._send("tags", "set_tag", key, value[:LONGEST_VALUE])

    def end_children(self, status_of: Callable[[dict[str, str]], str | None]) -> None:
        """Ends the children that a kill left running. `status_of` reads how from their tags."""
        if self.client:
            self._outbox.send(Write("status", partial(self._end_children, status_of)))

    def end(self, status: str) -> None:
        self.flush()
        if self.client:
            self._outbox.close(
                Write("status", partial(self.client.set_terminated, self.id, status))
            )
        if self._outbox.unsent:
            unsent = ", ".join(self._outbox.unsent)
            warn(f"MLflow did not record the {unsent} of run {self.id}: {self._outbox.failure}")

    def _send(self, what: str, method: str, *arguments: Any, **keywords: Any) -> None:
        if self.client:
            write = partial(getattr(self.client, method), self.id, *arguments, **keywords)
            self._outbox.send(Write(what, write))

    def _send_batch(self, what: str, kind: str, entries: list[Metric] | list[Param]) -> None:
        """MLflow refuses a whole batch for one entry. They are then sent name by name."""

        def sending(some: list[Any]) -> Callable[[], object]:
            arguments: dict[str, Any] = {kind: some}
            return partial(self.client.log_batch, self.id, **arguments)

        def by_name() -> list[Write]:
            groups = defaultdict(list)
            for entry in entries:
                groups[entry.key].append(entry)
            return [Write(repr(name), sending(group)) for name, group in groups.items()]

        if self.client:
            self._outbox.send(Write(what, sending(entries), by_name))

    def _end_children(self, status_of: Callable[[dict[str, str]], str | None]) -> None:
        query = f"tags.`mlflow.parentRunId` = '{self.id}' and attributes.status = 'RUNNING'"
        for child in self.client.search_runs([self._info.experiment_id], query):
            if status := status_of(child.data.tags):
                self.client.set_terminated(child.info.run_id, status)


def _as_results(scores: Mapping[str, float]) -> dict[str, float]:
    """MLflow shows a curve's last point, so the kept epoch's val/… becomes best/val/…."""
    return {f"best/{key}" if key.startswith("val/") else key: scores[key] for key in scores}


def _points(values: Mapping[str, Any], step: int, **links: str) -> list[Metric]:
    now = int(time.time() * 1000)
    return [Metric(_allowed(key), float(values[key]), now, step, **links) for key in values]


def _allowed(name: str) -> str:
    """The name, with an underscore for each character that MLflow refuses."""
    return _REFUSED_IN_A_NAME.sub("_", name)
