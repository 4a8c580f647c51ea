"""A run's record in MLflow, whose store may be remote or out of order."""

from dataclasses import replace

from softdhn.profiles.reports.result import Profiles
from softdhn.utils.errors import InputError, warn

TRACKED = ("scores", "files", "none")
_OF_ONE_TOPIC = ("expected/precision/", "expected/recall/")  # their names hold the topic's


def record(profiles: Profiles, suggest: int, track: str) -> None:
    """Names, titles and topics go into the store only if `track` is "files"."""
    if track == "none":
        return
    try:
        _record(profiles, suggest, track == "files")
    except (InputError, ImportError) as error:
        warn(f"this run is not recorded in MLflow, and its results are whole: {error}")


def _record(profiles: Profiles, suggest: int, with_files: bool) -> None:
    from softdhn.tracking.runs import start_run

    estimate = profiles._estimate
    scores = {key: y for key, y in estimate.metrics.items() if not key.startswith(_OF_ONE_TOPIC)}
    with start_run(f"profiles of {estimate.dataset.name}", {"softdhn.command": "profile"}) as run:
        # It goes by its name: its source is a copy in the project, which the next run replaces.
        dataset = replace(estimate.dataset, source=None)
        if estimate.settings:
            run.log_setup(estimate.settings, dataset)
        else:
            run.log_dataset(dataset)
        run.log_hyperparams({"known": estimate.known, "suggest": suggest})
        run.log_results(scores)
        if with_files:
            run.log_text(profiles.summary, "summary.txt")
            run.log_files(profiles.files.values())
