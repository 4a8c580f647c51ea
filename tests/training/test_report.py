import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import ttest_rel

import softdhn
from softdhn.training.fit import Fit
from softdhn.training.report.findings import Findings
from softdhn.training.report.page import verdict
from tests.samples import small_frames


def findings_of(dataset, options):
    run = Fit.from_options(options, dataset)
    run.train()
    scores, outcome = run.results()
    return Findings(run.problem, run.module.predictor, outcome, scores, run.history.curves)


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
        assert ("their errors are the same" in page) == (method == "prior")
        assert page.count("is better.</small>") == page.count('<td class="number">') / 2 == 10


def test_the_groups_add_up_to_the_whole():
    dataset = softdhn.dataset_from_frames(**small_frames())
    findings = findings_of(dataset, {"data.train_size": 20, "trainer.max_epochs": 20})
    scores = findings.metrics
    groups, calibration = findings.by_degree(), findings.calibration()
    assert set(groups.index) <= {"1", "2–3"}
    for column, key in (("error", "test/mse_x100"), ("prior", "test/prior/mse_x100")):
        assert np.average(groups[column], weights=groups["vertices"]) == pytest.approx(scores[key])
    assert np.average(calibration["true"], weights=calibration["count"]) == pytest.approx(1 / 3)
    cases, errors = findings.cases(), findings.per_vertex["error"]
    assert (cases["Best"][0].error, cases["Worst"][0].error) == (errors.min(), errors.max())


def test_a_gap_is_clear_where_a_paired_t_test_says_so():
    draw, verdicts = np.random.default_rng(0), set()
    for count in [2, 5, 30] * 20:
        errors, guesses = draw.random(count), draw.random(count) + 0.15
        findings = Findings(None, None, None, {}, [])
        vars(findings)["per_vertex"] = pd.DataFrame(
            {"error": errors, "prior": guesses, "weight": 1}
        )
        assert findings.is_gap_clear() == (ttest_rel(errors, guesses).pvalue < 0.05)
        verdicts.add(findings.is_gap_clear())
    assert verdicts == {True, False}


@pytest.mark.parametrize(
    ("error", "guessing", "is_clear", "said"),
    [
        (1, 4, True, "beats guessing: its error is 75% lower."),
        (3.9, 4, False, "not clearly better than guessing: its error is 2.5% lower, which may be"),
        (5, 4, True, "does worse than guessing: its error is 25% higher."),
        (1, 0, True, "does worse than guessing: its error is at least twice as large."),
        (0, 0, False, "no better than guessing"),
    ],
)
def test_the_verdict(error, guessing, is_clear, said):
    assert said in verdict(error, guessing, is_clear)


def test_the_worst_of_a_ratings_fit_may_be_a_seldom_rated_item(softdhn_cli):
    """Fifty items always get 4 or 5. Forty have one rating, which may be anything."""
    rows = [
        (user, f"hit {item}", 4 + (user + item) % 2) for user in range(40) for item in range(50)
    ]
    rows += [(user, f"rare {user}", 1 + user % 5) for user in range(40)]
    pd.DataFrame(rows, columns=["user", "item", "rating"]).to_csv("ratings.csv", index=False)
    softdhn_cli("data", "import", "ratings", "ratings.csv", "--out", "films")
    options = {"data.learn_from": "counts", "trainer.max_epochs": 2}
    findings = findings_of(softdhn.load_dataset("films"), options)
    assert findings.cases()["Worst"][0].name.startswith("rare")
    errors = findings.per_vertex
    mean = np.average(errors["error"], weights=errors["weight"])
    assert mean == pytest.approx(findings.metrics["test/log_loss"], rel=1e-5)


def test_nothing_scrolls_sideways_on_a_phone(store, visit):
    dataset = softdhn.dataset_from_frames(**small_frames(), name="long_" * 20)
    data = {"train_size": 10, "val_size": 5, "calibration_size": 10}
    softdhn.fit(dataset, data=data, trainer={"max_epochs": 1}, out="out")
    page = visit(Path("out/report.html"))
    page.set_viewport_size({"width": 320, "height": 640})
    page.get_by_text("config.yaml").click()
    assert page.get_by_role("heading", name="Error radius").count() == 1
    assert page.evaluate("document.documentElement.scrollWidth") == 320
