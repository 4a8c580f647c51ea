import numpy as np
import pandas as pd
import pytest

from softdhn.data.tables.writing import write_csv


def test_text_and_round_numbers_are_written_as_pandas_writes_them(tmp_path, monkeypatch):
    monkeypatch.setattr("softdhn.data.tables.writing.CELLS_AT_ONCE", 12)
    columns = [
        pd.Series(["a,b", 'say "hi"', "two\nlines", None, " é 007"], dtype=str),
        pd.Series([0, 1, np.nan, -1 / 3, np.inf]),
        pd.Series([0.1, 0.25, 123.456789, 1, 0.007], dtype="float32"),
        pd.Series([True, False, True, True, False]),
        pd.Series([1, None, -3, 2**60, 0], dtype="Int64"),
        pd.Series([1, "x", None, 2.5, [1, 2]]),
    ]
    frame = pd.concat(columns, axis=1, keys=["id", "a,b", "twice", "twice", "n", "any"])
    for table in (frame, frame[["id"]], frame[:0]):
        write_csv([table[:2], table[2:]], tmp_path / "out.csv")
        expected = table.to_csv(index=False, float_format="%.7g", lineterminator="\n")
        assert (tmp_path / "out.csv").read_bytes().decode() == expected


def test_numbers_of_any_size_keep_seven_digits(tmp_path):
    random = np.random.RandomState(0)
    numbers = random.randn(2000) * 10.0 ** random.randint(-300, 300, 2000)
    write_csv(pd.DataFrame({"x": numbers}), tmp_path / "out.csv")
    written = [*map(float, (tmp_path / "out.csv").read_text().split()[1:])]
    assert written == pytest.approx(numbers, rel=5e-7, abs=0)
