"""What the workers' server imports."""

from softdhn.importing import importing

with importing(lightning=True):
    import softdhn.experiments.benchmark  # noqa: F401
