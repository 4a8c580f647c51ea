from pathlib import Path

import pytest

from softdhn import import_bibliography


@pytest.fixture
def read():
    """Imports files, given by name and content."""

    def run(files, **options):
        for name, content in files.items():
            Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return import_bibliography(list(files), **options)

    return run
