"""Opening an Optuna study that several processes, on any machines, may be opening at once."""

import warnings
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress

import optuna
import sqlalchemy
from filelock import FileLock
from optuna.exceptions import ExperimentalWarning
from optuna.storages import RDBStorage
from optuna.study import StudyDirection
from sqlalchemy.exc import IntegrityError, SQLAlchemyError

from softdhn.tracking.connection import reason, require_database, sqlite_file
from softdhn.utils.errors import InputError

# A trial whose process has been silent for the grace period counts as killed.
HEARTBEAT, GRACE = 2, 15  # seconds
UNPRUNED_TRIALS = 3


def open_study(name: str, url: str, maximise: bool) -> optuna.Study:
    storage = _opened(url)
    pruner = optuna.pruners.MedianPruner(n_startup_trials=UNPRUNED_TRIALS)
    direction = StudyDirection.MAXIMIZE if maximise else StudyDirection.MINIMIZE
    return optuna.create_study(
        study_name=name, storage=storage, direction=direction, pruner=pruner, load_if_exists=True
    )


def is_from_first_release(name: str, url: str) -> bool:
    """Whether release 0.1 left a study of that name. Later ones note their release."""
    try:
        return "release" not in optuna.load_study(study_name=name, storage=_opened(url)).user_attrs
    except KeyError:
        return False


def give_heartbeats(study: optuna.Study, url: str, numbers: Collection[int]) -> None:
    """One for each of those trials. One that was stopped before its first would never go stale."""
    if numbers:
        storage = _opened(url)
        study_id = storage.get_study_id_from_name(study.study_name)
        for number in numbers:
            trial_id = storage.get_trial_id_from_study_id_trial_number(study_id, number)
            with suppress(IntegrityError):  # its own process gave it one just now
                storage.record_heartbeat(trial_id)


def fail_killed_trials(study: optuna.Study) -> None:
    with warnings.catch_warnings(action="ignore", category=ExperimentalWarning):
        optuna.storages.fail_stale_trials(study)


@contextmanager
def one_at_a_time(url: str) -> Iterator[None]:
    """A lock among all who use this storage. Two that create its tables at once both fail."""
    if path := sqlite_file(url):
        with FileLock(f"{path}.lock"):
            yield
        return
    engine = sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool)
    with engine.begin() as transaction:
        if engine.name == "postgresql":
            transaction.exec_driver_sql("select pg_advisory_xact_lock(hashtext('softdhn'))")
        yield


def _opened(url: str) -> RDBStorage:
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    if path := sqlite_file(url):
        path.parent.mkdir(parents=True, exist_ok=True)
    require_database(url, "the study's storage")
    is_impatient = path and "timeout" not in sqlalchemy.make_url(url).query
    patience = {"connect_args": {"timeout": 60}} if is_impatient else {}
    try:
        with one_at_a_time(url), warnings.catch_warnings(action="ignore"):  # "experimental"
            return RDBStorage(url, patience, heartbeat_interval=HEARTBEAT, grace_period=GRACE)
    except (SQLAlchemyError, RuntimeError, ValueError) as error:
        raise InputError(f"cannot open the study's storage: {reason(error)}") from None
