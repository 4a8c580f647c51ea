"""docs/paper.md, followed to the letter."""

import sys
from pathlib import Path

from tests.manual import examples


def test_it_leads_to_a_tuned_table_of_ten_splits(monkeypatch, tmp_path):
    Path("skip.py").write_text(*examples("paper.md", "The method"))
    Path("skip.yaml").write_text(*examples("paper.md", "The method", "yaml"))
    monkeypatch.syspath_prepend(tmp_path)
    names = {}
    try:
        for heading in ("The data", "The table"):
            exec(*examples("paper.md", heading), names)
    finally:
        sys.modules.pop("skip", None)

    result = names["result"]
    assert result.latex == Path("paper/results.tex").read_text()
    assert Path("paper/results.pdf").exists()
    accuracies = result.results.groupby("method")["accuracy"]
    assert accuracies.count().to_dict() == {"skip": 10, "kl-dhn": 10, "propagation": 10}
    assert f"{accuracies.mean()['skip']:.2f}"[:3] in result.latex
    assert accuracies.mean()["skip"] > 0.6
