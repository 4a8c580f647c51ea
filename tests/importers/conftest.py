from pathlib import Path

import pytest

from softdhn import load_dataset


@pytest.fixture
def imported(softdhn_cli):
    """Imports files, given by name and content, and returns the dataset that was written."""

    def run(kind, files, *options):
        for name, content in files.items():
            if content is not None:
                Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
        run.printed = softdhn_cli(
            "data", "import", kind, *files, "--out", "out", "--overwrite", *options
        )
        return load_dataset("out")

    return run


@pytest.fixture
def not_imported(refused):
    def run(kind, files, *options):
        for name, content in files.items():
            Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
        before = set(Path().iterdir())
        message = refused("data", "import", kind, *files, "--out", "out", *options)
        assert set(Path().iterdir()) == before
        return message

    return run
