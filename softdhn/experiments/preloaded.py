"""What the workers' server imports."""

from softdhn.utils.process import importing

with importing(lightning=True):
    import softdhn.experiments.benchmark  # noqa: F401
