"""What the workers' server imports."""

from softdhn.utils.process import importing

with importing():
    import softdhn.experiments.benchmark  # noqa: F401
