"""An Optuna study of one method on one split, whose test vertices it never sees."""

import math
import time
from collections.abc import Iterable
from contextlib import ExitStack
from copy import copy
from dataclasses import dataclass, fields
from functools import cached_property
from itertools import chain, count
from statistics import mean
from typing import Any

import optuna
from optuna.trial import FrozenTrial, TrialState

from softdhn.data.dataset import Dataset
from softdhn.experiments import studies
from softdhn.experiments.checksums import OwnCode, package_checksum, require_unchanged
from softdhn.experiments.identity import identity
from softdhn.experiments.searching import pruner_for, sampler_for
from softdhn.experiments.studies import (
    PRESET_MARK,
    TrialResult,
    is_preset,
    lock_storage,
    open_study,
    used_budget,
)
from softdhn.experiments.sweep import Sweep, ends, grid_points, grid_size, suggest
from softdhn.experiments.workers import Failure, require_one_process
from softdhn.models.options import Config, dotted, merged, nested
from softdhn.models.problems.base import Problem
from softdhn.models.problems.choosing import build_problem
from softdhn.models.settings import Settings
from softdhn.models.unused_settings import Reasons, unused_in_training, without_unused
from softdhn.nn.metrics import metric_class
from softdhn.tracking.runs import TrackedRun, reopen_run, start_run
from softdhn.training.fit import Fit, run_settings
from softdhn.utils.errors import InputError, some_names, warn
from softdhn.version import __version__

POLL_SECONDS = 0.5
# Relative. Rounding stays below it, and with counts KL and Sinkhorn differed by ten times as much.
SAME_SCORE = 1e-4


def own_code(settings: Settings, sweep: Sweep | None) -> OwnCode:
    config = settings.as_config()
    if sweep is None:
        return OwnCode.named_in(config["model"], config["trainer"])
    search = sweep.model_dump(include={"sampler", "pruner"})
    # An upgrade of Optuna ends no study.
    own = {key: spec for key, spec in search.items() if "optuna." not in str(spec)}
    return OwnCode.named_in(config["model"], config["trainer"], sweep.space, own)


def unused_in_space(sweep: Sweep, options: Config, dataset: Dataset) -> Reasons:
    """The settings that change nothing, whichever value any one tuned setting takes."""
    sweep.check(options)
    problem = build_problem(run_settings(options, dataset), dataset)

    def unused_with(parameters: Config) -> Reasons:
        return _unused_in(run_settings(merged(options, nested(parameters)), dataset), problem)

    lowest = {name: ends(values)[0] for name, values in sweep.space.items()}
    unused = unused_with(lowest)
    for name, values in sweep.space.items():
        for value in ends(values)[1:]:
            here = unused_with(lowest | {name: value})
            unused = {key: reason for key, reason in unused.items() if key in here}
    return unused


def _unused_in(settings: Settings, problem: Problem) -> Reasons:
    problem = copy(problem)  # no tuned setting changes the split
    problem.settings = settings
    return unused_in_training(problem)


@dataclass
class Tuning:
    """The search for one method's best settings on one split.

    All its state is in the study's storage, so any process with these fields can join in.
    """

    sweep: Sweep
    options: Config
    dataset: Dataset
    storage: str
    code: OwnCode | None = None  # default: as it is now

    def __post_init__(self) -> None:
        self.code = self.code or own_code(self.settings, self.sweep)
        self._keep_features_of_stored_study()

    @cached_property
    def settings(self) -> Settings:
        return run_settings(self.options, self.dataset)

    @cached_property
    def study(self) -> optuna.Study:
        """The first one of these settings whose trials this code would also have made."""
        first = self._study_name(self.dataset)
        maximise = metric_class(self.metric).higher_is_better
        names = chain([first], (f"{first}-{number}" for number in count(2)))
        pruner = pruner_for(self.sweep.pruner)
        studies = (open_study(name, self.storage, maximise, pruner) for name in names)
        return next(filter(self._is_reproduced, studies))

    @cached_property
    def unused(self) -> Reasons:
        return unused_in_space(self.sweep, self.options, self.dataset)

    @cached_property
    def space(self) -> dict[str, Any]:
        """The sweep's, without the settings that change nothing."""
        whole = self.sweep.space
        space = {name: values for name, values in whole.items() if name not in self.unused}
        if not space:
            name = next(iter(self.sweep.space))
            raise InputError(f"there is nothing to tune. As for {name}, {self.unused[name]}")
        return space

    @property
    def budget(self) -> int:
        """The number of trials. A grid has no more than it has points."""
        trials = self.sweep.trials
        return min(trials, grid_size(self.space)) if self.sweep.is_grid else trials

    @property
    def live_classes(self) -> Iterable[str]:
        """The paths of the classes that a worker must be sent."""
        assert self.code is not None
        return self.code.live_classes

    @cached_property
    def problem(self) -> Problem:
        return build_problem(self.settings, self.dataset)

    @property
    def metric(self) -> str:
        return self.problem.monitor

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def require_possible(self) -> None:
        _ = self.space
        require_one_process(self.settings)
        if not self.problem.sizes["val"]:
            if self.dataset.brief:
                raise InputError(self.problem.why_unscored("val"))
            raise InputError(f"tuning needs validation {self.problem.unit}; this split has none")

    def begin(self, parent: str | None = None) -> TrackedRun:
        """Checks what can be checked, and opens the MLflow run that the trials go under."""
        self.require_possible()
        study = self.study  # opening it takes the same lock
        with lock_storage(self.storage):
            if "mlflow_run" not in study.user_attrs:
                study.set_user_attr("release", __version__)
                study.set_user_attr("mlflow_run", "")
            if not self.settings.is_tracked:
                return TrackedRun()
            tracked = reopen_run(study.user_attrs.get("mlflow_run"))
            if tracked is None:
                name = f"tune {self.problem.title}"
                tracked = start_run(name, {"softdhn.study": study.study_name}, parent)
                tracked.log_setup(self.settings, self.dataset, list(self.space))
                search = {key: getattr(self.sweep, key) for key in ("redraws", "sampler", "pruner")}
                space = {f"space.{name}": repr(values) for name, values in self.space.items()}
                tracked.log_hyperparams(search | space)
                study.set_user_attr("mlflow_run", tracked.id)
        return tracked

    def work(self, parent: str) -> None:
        """Runs trials until the study has enough. It waits on others', in case they are killed."""
        watched: set[int] = set()
        while len(self.finished()) < self.budget:
            if self._try_a_trial(parent):
                continue
            trials_now = self.study.get_trials(deepcopy=False, states=[TrialState.RUNNING])
            running = {trial.number for trial in trials_now}
            studies.give_heartbeats(self.study, self.storage, running - watched)
            watched |= running
            time.sleep(POLL_SECONDS)

    def finished(self) -> list[FrozenTrial]:
        return list(filter(used_budget, self.study.get_trials(deepcopy=False)))

    def preset_trial(self) -> FrozenTrial | None:
        """The finished trial of the method's own settings, if the space admits them all."""
        is_whole = self._untuned().keys() == self.space.keys()
        return next(filter(is_preset, self.finished()), None) if is_whole else None

    def conclude(self, tracked: TrackedRun) -> Settings:
        """The best trial's settings, on the split itself."""
        if not self.study.get_trials(False, [TrialState.COMPLETE]):
            error = self.finished()[-1].user_attrs["error"]
            raise InputError(f"every trial failed, the last with: {error}")
        failed = {str(trial.number) for trial in self.study.get_trials(False, [TrialState.FAIL])}
        tracked.end_children(lambda tags: "KILLED" if tags.get("softdhn.trial") in failed else None)
        names = "best_objective", f"val/{self.metric}"
        tracked.log_results(dict.fromkeys(names, self.study.best_value))
        # These are tags, because a longer study has another best and a parameter cannot change.
        best = self.study.best_trial
        tracked.set_tag("best.trial", str(best.number))
        for name in self.space:
            tracked.set_tag(f"best.{name}", str(best.params[name]))
        return self._trial_settings(best.params).with_data(dataset=self.dataset.source)

    def origin(self, tracked: TrackedRun) -> dict[str, str]:
        """Where the best settings come from, as `study` in best.yaml has it."""
        origin = {"name": self.study.study_name, "trial": str(self.study.best_trial.number)}
        return origin | ({"run": tracked.id} if tracked.id else {})

    def first_score(self, parameters: Config) -> float:
        """The score of a trial with those parameters, on its first redraw."""
        try:
            return self._score(self._trial_settings(parameters).with_data(redraw=0))
        except _FitFailed as failure:
            raise InputError(str(failure)) from failure

    def _trial_settings(self, parameters: Config) -> Settings:
        """A trial's settings. One choice may leave another unused, as the KL loss does ε."""
        settings = run_settings(merged(self.options, nested(parameters)), self.dataset)
        return without_unused(settings, _unused_in(settings, self.problem))

    def _is_reproduced(self, study: optuna.Study) -> bool:
        """A study that another softdhn began goes on only if its trials' scores still hold."""
        verdict = f"reproduced by {package_checksum()}"
        if verdict not in study.user_attrs:
            complete = study.get_trials(deepcopy=False, states=[TrialState.COMPLETE])
            samples = {t.number: t for t in (complete[0], study.best_trial)} if complete else {}
            agrees = all(map(self._reproduces, samples.values()))
            study.set_user_attr(verdict, agrees)
            if not agrees:
                warn(
                    f"another softdhn made the study {study.study_name}, and this one gives its "
                    "trials other scores. It stays in the storage, and a new study begins"
                )
        return study.user_attrs[verdict]

    def _reproduces(self, trial: FrozenTrial) -> bool:
        score = self.first_score(trial.params)
        return math.isclose(score, trial.intermediate_values[0], rel_tol=SAME_SCORE)

    def _study_name(self, dataset: Dataset) -> str:
        # The number of trials is left out, so that a study can be given more.
        assert self.code is not None
        sweep = self.sweep.model_dump(exclude={"trials"})
        key = identity(self.settings, dataset, sweep, code=self.code.checksum)
        return f"{self.settings.method}-split{self.settings.data.split}-{key}"

    def _untuned(self) -> dict[str, Any]:
        """The method's own settings, where the space admits them."""
        own = dotted(self.settings.as_config())
        space = self.space.items()
        return {name: own[name] for name, values in space if name in own and own[name] in values}

    def _try_a_trial(self, parent: str) -> bool:
        """Runs one trial, unless those that are finished or running fill the budget."""
        study = self.study  # opening it takes the same lock
        studies.fail_killed_trials(study)
        with ExitStack() as lock:
            # Held until the trial counts as running, or two workers would take the last place.
            lock.enter_context(lock_storage(self.storage))
            trials = study.get_trials(deepcopy=False)
            taken = sum(used_budget(each) or each.state == TrialState.RUNNING for each in trials)
            if taken >= self.budget:
                return False
            self._queue_next()

            def objective(trial: optuna.Trial) -> TrialResult:
                lock.close()
                return self._trial(trial, parent)

            studies.run_trial(study, objective)
        return True

    def _queue_next(self) -> None:
        """Queues the method's own settings, then a grid's points; again, if one is interrupted."""
        trials = self.study.get_trials(deepcopy=False)
        standing = [each for each in trials if used_budget(each) or not each.state.is_finished()]
        own = self._untuned()
        if self.sweep.is_grid:
            taken = [each.system_attrs.get("fixed_params") for each in standing]
            points = grid_points(self.space, self.settings.seed)
            point = next((each for each in points if each not in taken), None)
            own = (point or {}) | own
        if not any(map(is_preset, standing)):
            self.study.enqueue_trial(own, PRESET_MARK)
        elif self.sweep.is_grid and point:
            self.study.enqueue_trial(point)

    def _trial(self, trial: optuna.Trial, parent: str) -> TrialResult:
        trial.study.sampler = sampler_for(self.sweep.sampler, self.settings.seed, trial.number)
        parameters = {name: suggest(trial, name, values) for name, values in self.space.items()}
        settings = self._trial_settings(parameters)
        scores: list[float] = []
        means: list[float] = []
        tags = {"softdhn.trial": str(trial.number)}
        try:
            with start_run(f"trial {trial.number}", tags, parent, settings.is_tracked) as tracked:
                tracked.log_setup(settings, self.dataset)
                for redraw in range(self.sweep.redraws):
                    if scores and not is_preset(trial) and trial.should_prune():
                        tracked.set_tag("softdhn.pruned", "true")
                        return TrialResult(TrialState.PRUNED, means)
                    # The run's curve is that of the first redraw, which is the split itself.
                    listener = None if redraw else tracked
                    scores.append(self._score(settings.with_data(redraw=redraw), listener))
                    means.append(mean(scores))
                    studies.report(trial, means)
                    tracked.log_metrics({"redraw_score": scores[-1]}, redraw + 1)
                tracked.log_results({"objective": means[-1], f"val/{self.metric}": means[-1]})
        except _FitFailed as failure:
            return TrialResult(TrialState.FAIL, means, str(failure))
        return TrialResult(TrialState.COMPLETE, means)

    def _score(self, settings: Settings, tracked: TrackedRun | None = None) -> float:
        assert self.code is not None
        require_unchanged(self.code)
        try:
            fit = Fit.from_options(settings.as_config(), self.dataset)
            fit.train()
            score = fit.evaluate("val")[f"val/{self.metric}"]
        except Exception as error:
            raise _FitFailed(Failure.from_error(error)) from error
        if tracked:
            key = f"val/{self.metric}"
            curve = [{key: epoch[key]} if key in epoch else {} for epoch in fit.history.curves]
            tracked.log_curves(curve)
        if not math.isfinite(score):
            raise _FitFailed(f"its validation score is {score}")
        return score

    def _keep_features_of_stored_study(self) -> None:
        """A migration: release 0.1 read fewer columns as features, and its studies go on so."""
        sides = self.dataset.vertex_attributes, self.dataset.hyperedge_attributes
        later = [name for side in sides for name in side.later_columns]
        if not later:
            return
        earlier = self.dataset.without_later_columns()
        if studies.is_from_first_release(self._study_name(earlier), self.storage):
            self.dataset = earlier
            warn(
                f"this study began without the features {some_names(later)}, and goes on "
                "without them. Another --out or --storage starts one that has them"
            )


class _FitFailed(Exception):
    """A failure that ends only its trial. One of the storage would stop the worker."""
