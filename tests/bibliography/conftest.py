import pytest

from softdhn import import_bibliography
from tests.files import write_files


@pytest.fixture
def read():
    """Imports files, given by name and content."""

    def run(files, **options):
        write_files(files)
        return import_bibliography(list(files), **options)

    return run
