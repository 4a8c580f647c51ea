import re
from pathlib import Path

import numpy as np
import pytest

import softdhn
from softdhn.training.fit import Fit
from softdhn.training.report.findings import Findings
from tests.samples import small_frames


@pytest.mark.draws
@pytest.mark.parametrize(
    ("method", "data", "charts"),
    [("soft-dhn", {}, 4), ("prior", {}, 2), ("kl-mlp", {"train_size": 1.0, "val_size": 0}, 1)],
)
def test_the_page_stands_alone_and_text_stays_text(store, method, data, charts):
    frames = small_frames()
    frames["members"]["vertex"] += "<script>"
    frames["hyperedges"]["topic"] = "<b>" + frames["hyperedges"]["topic"] + "</b>"
    dataset = softdhn.dataset_from_frames(**frames, name="<i>")
    result = softdhn.fit(dataset, method, data=data, trainer={"max_epochs": 3}, out="out")
    page = Path("out/report.html").read_text()
    assert not re.search("<(script|b|i)>|href=", page)
    assert "&lt;i&gt;" in page
    assert re.findall(r'src="(.{10})', page) == ["data:image"] * charts
    if data:
        assert "so it has no score" in page and "<strong>" not in page
    else:
        assert "&lt;script&gt;" in page and "&lt;b&gt;x&lt;/b&gt;" in page
        assert f"<strong>{result.metrics['test/mse_x100']:.3f}</strong>" in page


def test_the_groups_add_up_to_the_whole():
    run = Fit.from_options(
        {"data.train_size": 20, "trainer.max_epochs": 20},
        softdhn.dataset_from_frames(**small_frames()),
    )
    run.train()
    scores, outcome = run.results()
    findings = Findings(run.problem, run.module.predictor, outcome, scores, run.history.curves)
    groups, calibration = findings.by_degree(), findings.calibration()
    assert set(groups.index) <= {"1", "2–3"}
    for column, key in (("error", "test/mse_x100"), ("prior", "test/prior/mse_x100")):
        assert np.average(groups[column], weights=groups["vertices"]) == pytest.approx(scores[key])
    assert np.average(calibration["true"], weights=calibration["count"]) == pytest.approx(1 / 3)
    cases, errors = findings.cases(), findings.per_vertex["error"]
    assert (cases["Best"][0].error, cases["Worst"][0].error) == (errors.min(), errors.max())
