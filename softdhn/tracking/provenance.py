"""Which code made a run: softdhn's version, and the commit of the user's own repository."""

import subprocess
from functools import cache

from softdhn.version import __version__


@cache
def provenance() -> dict[str, str]:
    """A run's tags. The repository is that of the current folder.

    MLflow's own tags would describe the script that was started, which is softdhn's.
    """
    tags = {"softdhn.version": __version__}
    if commit := _git("rev-parse", "--verify", "HEAD"):
        tags["mlflow.source.git.commit"] = commit
        changes = _git("status", "--porcelain", "--untracked-files=no")
        if changes is not None:
            tags["mlflow.source.git.dirty"] = str(bool(changes)).lower()
    return tags


def _git(*arguments: str) -> str | None:
    """None, if there is no git or no repository."""
    command = ["git", "--no-optional-locks", *arguments]
    try:
        done = subprocess.run(command, capture_output=True, check=True)
    except (OSError, subprocess.SubprocessError):
        return None
    return done.stdout.decode(errors="replace").strip()
