"""An Optuna study of one method on one split, whose test vertices it never sees."""

import math
import time
from dataclasses import dataclass, fields
from functools import cached_property
from statistics import mean
from typing import Any

import numpy as np
import optuna
from optuna.trial import FrozenTrial, TrialState

from softdhn.config.layers import Config, dotted, merged, nested, resolve
from softdhn.config.settings import Settings
from softdhn.data.dataset import Dataset
from softdhn.data.notes import some_names
from softdhn.errors import InputError, warn
from softdhn.experiments import study_storage, trials
from softdhn.experiments.identity import identity
from softdhn.experiments.study_storage import one_at_a_time, open_study
from softdhn.experiments.sweep import Sweep
from softdhn.experiments.trials import PRESET_MARK, TrialResult, is_preset, used_budget
from softdhn.experiments.workers import Failure, require_one_process
from softdhn.learning.base import Problem
from softdhn.learning.problems import build_problem
from softdhn.metrics import metric_class
from softdhn.tracking.runs import TrackedRun, reopen_run, start_run
from softdhn.training.fit import Fit
from softdhn.version import __version__

RANDOM_TRIALS = 5  # before TPE takes over
POLL_SECONDS = 0.5


@dataclass
class Tuning:
    """All its state is in the study's storage, so any process with these fields can join in."""

    sweep: Sweep
    options: Config
    dataset: Dataset
    storage: str

    def __post_init__(self) -> None:
        """A study goes on with the features that it began with."""
        sides = self.dataset.vertex_attributes, self.dataset.hyperedge_attributes
        if later := [name for side in sides for name in side.later_columns]:
            earlier = self.dataset.without_later_columns()
            if study_storage.is_from_first_release(self._study_name(earlier), self.storage):
                self.dataset = earlier
                warn(
                    f"this study began without the features {some_names(later)}, and goes on "
                    "without them. Another --out or --storage starts one that has them"
                )

    @cached_property
    def settings(self) -> Settings:
        return resolve(self.options)

    @cached_property
    def study(self) -> optuna.Study:
        name = self._study_name(self.dataset)
        return open_study(name, self.storage, maximise=metric_class(self.metric).higher_is_better)

    @cached_property
    def problem(self) -> Problem:
        return build_problem(self.settings, self.dataset)

    @property
    def metric(self) -> str:
        return self.problem.monitor

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def begin(self, parent: str | None = None) -> TrackedRun:
        """Checks what can be checked, and opens the MLflow run that the trials go under."""
        self.sweep.check(self.options)
        require_one_process(self.settings)
        if not self.problem.sizes["val"]:
            raise InputError(f"tuning needs validation {self.problem.unit}; this split has none")
        study = self.study  # opening it takes the same lock
        with one_at_a_time(self.storage):
            if not study.user_attrs:
                study.set_user_attr("release", __version__)
            if not (tracked := reopen_run(study.user_attrs.get("mlflow_run"))):
                name = f"tune {self.problem.title}"
                tracked = start_run(name, {"softdhn.study": study.study_name}, parent)
                tracked.log_setup(self.settings, self.dataset)
                study.set_user_attr("mlflow_run", tracked.id)
        return tracked

    def work(self, parent: str) -> None:
        """Runs trials until the study has enough. It waits on others', in case they are killed."""
        while (left := self.sweep.trials - len(self.finished())) > 0:
            study_storage.fail_killed_trials(self.study)
            if len(self.study.get_trials(deepcopy=False, states=[TrialState.RUNNING])) >= left:
                time.sleep(POLL_SECONDS)
            elif len(self.finished()) < self.sweep.trials:
                self._queue_preset()
                trials.run_trial(self.study, lambda trial: self._trial(trial, parent))

    def finished(self) -> list[FrozenTrial]:
        return list(filter(used_budget, self.study.get_trials(deepcopy=False)))

    def preset_trial(self) -> FrozenTrial | None:
        """The finished trial of the method's own settings, if the space admits them all."""
        is_whole = self._untuned().keys() == self.sweep.space.keys()
        return next(filter(is_preset, self.finished()), None) if is_whole else None

    def conclude(self, tracked: TrackedRun) -> Settings:
        """The best trial's settings, on the split itself."""
        if not self.study.get_trials(False, [TrialState.COMPLETE]):
            error = self.finished()[-1].user_attrs["error"]
            raise InputError(f"every trial failed, the last with: {error}")
        failed = {str(trial.number) for trial in self.study.get_trials(False, [TrialState.FAIL])}
        tracked.end_children(lambda tags: "KILLED" if tags.get("softdhn.trial") in failed else None)
        tracked.log_results({"best_objective": self.study.best_value})
        best = resolve(merged(self.options, nested(self.study.best_params)))
        return best.with_data(dataset=self.dataset.source)

    def _study_name(self, dataset: Dataset) -> str:
        # The number of trials is left out, so that a study can be given more.
        key = identity(self.settings, dataset, self.sweep.model_dump(exclude={"trials"}))
        return f"{self.settings.method}-split{self.settings.data.split}-{key}"

    def _untuned(self) -> dict[str, Any]:
        """The method's own settings, where the space admits them."""
        own, space = dotted(self.settings.as_config()), self.sweep.space.items()
        return {name: own[name] for name, values in space if name in own and own[name] in values}

    def _queue_preset(self) -> None:
        """It goes first, and again if it was interrupted or killed."""
        with one_at_a_time(self.storage):
            presets = filter(is_preset, self.study.get_trials(deepcopy=False))
            if not any(used_budget(trial) or not trial.state.is_finished() for trial in presets):
                self.study.enqueue_trial(self._untuned(), PRESET_MARK)

    def _trial(self, trial: optuna.Trial, parent: str) -> TrialResult:
        # Seeded by the trial, so that workers never draw alike and a resumed study does not repeat.
        seed = int(np.random.SeedSequence([self.settings.seed, trial.number]).generate_state(1)[0])
        trial.study.sampler = optuna.samplers.TPESampler(n_startup_trials=RANDOM_TRIALS, seed=seed)
        settings = resolve(merged(self.options, self.sweep.suggest(trial)))
        scores: list[float] = []
        means: list[float] = []
        tags = {"softdhn.trial": str(trial.number)}
        try:
            with start_run(f"trial {trial.number}", tags, parent) as tracked:
                tracked.log_setup(settings, self.dataset)
                for redraw in range(self.sweep.redraws):
                    if scores and not is_preset(trial) and trial.should_prune():
                        tracked.set_tag("softdhn.pruned", "true")
                        return TrialResult(TrialState.PRUNED, means)
                    scores.append(self._score(settings.with_data(redraw=redraw)))
                    means.append(mean(scores))
                    trials.report(trial, means)
                    tracked.log_metrics({"redraw_score": scores[-1]}, redraw + 1)
                tracked.log_results({"objective": means[-1]})
        except _FitFailed as failure:
            return TrialResult(TrialState.FAIL, means, str(failure))
        return TrialResult(TrialState.COMPLETE, means)

    def _score(self, settings: Settings) -> float:
        try:
            fit = Fit(settings.as_config(), self.dataset)
            fit.train()
            score = fit.evaluate("val")[f"val/{self.metric}"]
        except Exception as error:
            raise _FitFailed(Failure.of(error)) from error
        if not math.isfinite(score):
            raise _FitFailed(f"its validation score is {score}")
        return score


class _FitFailed(Exception):
    """It fails its trial, where a failure of the storage would stop the worker."""
