import errno
from pathlib import Path

import pandas as pd
import pytest
import torch

from softdhn.data.tables.writing import write_csv
from softdhn.utils.files import atomic_write, write_text

resource = pytest.importorskip("resource")


def save_tensor(path):
    with atomic_write(path) as scratch, scratch.open("wb") as file:
        torch.save(torch.zeros(50_000), file)


def save_parquet(path):
    with atomic_write(path) as scratch:
        pd.DataFrame({"x": range(50_000)}).to_parquet(scratch)


@pytest.mark.parametrize(
    "write",
    [
        lambda path: write_text(path, "x" * 200_000),
        lambda path: write_csv(pd.DataFrame({"x": range(50_000)}), path),
        save_tensor,
        save_parquet,
    ],
)
def test_a_write_that_finds_no_room_names_the_file_and_keeps_the_old_one(write):
    (path := Path("result")).write_text("old")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, limits[1]))
    try:
        with pytest.raises(OSError) as caught:
            write(path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (caught.value.errno, caught.value.filename) == (errno.EFBIG, "result")
    assert (path.read_text(), list(Path().iterdir())) == ("old", [path])
