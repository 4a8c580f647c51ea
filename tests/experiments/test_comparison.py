from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy.stats import rankdata, t, ttest_1samp

from softdhn.experiments import tables
from softdhn.experiments.comparison import compare, holm
from softdhn.experiments.plots import plot_results
from softdhn.utils.figures import save_figure


def results(scores, dataset="d", metric="mse_x100", **more):
    rows = [(dataset, m, k, y) for m, values in scores.items() for k, y in enumerate(values)]
    frame = pd.DataFrame(rows, columns=["dataset", "method", "split", metric])
    task = {"learn_from": "vertices", "test_size": 1200, "test_unit": "vertices"}
    return frame.assign(main_metric=metric, **task | more)


def lines(table, axes=()):
    return tables.markdown(compare(table, axes)).splitlines()


def test_the_test_is_paired_and_an_incomplete_method_cannot_win():
    scores = {
        "best": [1, 3, 5, 7, 9],
        "always a little worse": [1.1, 3.1, 5.11, 7.09, 9.1],
        "sometimes better": [0, 4, 6, 8, 9],
        "equal": [1, 3, 5, 7, 9],
        "failed often": [0.1],
    }
    assert lines(results(scores))[2:8] == [
        "| best | **5.00 ± 3.16** |",
        "| always a little worse | 5.10 ± 3.16 (p ≤ 0.001) |",
        "| sometimes better | 5.40 ± 3.58 † (p = 0.37) |",
        "| equal | 5.00 ± 3.16 † (p = 1) |",
        "| failed often | 0.10 (1 of 5) |",
        "| (test size) | 1,200 vertices |",
    ]
    # The differences have mean 0.4 and standard error 0.4.
    summary = compare(results(scores), []).frame().set_index("row")
    assert summary.loc["sometimes better", "p_value"] == pytest.approx(2 * t.sf(1, df=4))


def test_three_splits_are_too_few_for_a_tie():
    text = "\n".join(lines(results({"model": [6, 8, 14.2], "prior": [15.5, 16, 15.3]})))
    assert "| prior | 15.60 ± 0.36 ? (p = 0.14) |" in text
    assert "too few splits to tell" in text
    assert "†" not in text


def test_each_task_has_its_own_columns(tmp_path):
    task = {"learn_from": "hyperedges", "test_size": 90, "test_unit": "hyperedges"}
    table = pd.concat(
        [
            results({"a": [2], "b": [3]}),
            results({"a": [0.5]}, metric="w1", true_mse_x100=4, expected_mse_x100=5, **task),
        ],
        ignore_index=True,
    ).assign(**{"data.learn_from": lambda frame: frame["learn_from"]})
    header, _, *rows = (line.split(" | ") for line in lines(table, ["data.learn_from"])[:5])
    assert header[1:3] == ["d from vertices (test 100 × MSE)", "d from hyperedges (test W₁)"]
    assert rows == [
        ["| a", "**2.00**", "**0.500**", "**4.00**", "5.00 |"],
        ["| b", "3.00", "", "", " |"],
        ["| (test size)", "1,200 vertices", "90 hyperedges", "", " |"],
    ]
    figure = plot_results(table, ["data.learn_from"], compare(table, ["data.learn_from"]))
    assert figure.axes[2].get_xlabel() == "true 100 × MSE"


def test_a_method_with_no_estimate_of_its_own_error_has_not_failed():
    scores = {"a": [1, 2], "b": [3, 4], "c": [5, 6]}
    table = results(scores, metric="w1", expected_w1=[0.2, 0.2, 0.1, 0.1, None, None])
    cells = [line.split("|")[3].strip() for line in lines(table)[2:5]]
    assert cells == ["0.200 ± 0.000", "0.100 ± 0.000", ""]


@pytest.mark.draws
def test_names_stay_text(tmp_path):
    name = r"<b>|a_b & $\x^$"
    table = results({name: [1, 2]}, name)
    comparison = compare(table, [])
    assert r"\<b\>\|a_b \& \$\\x^\$" in tables.markdown(comparison)
    escaped = (
        r"\ensuremath{<}b\ensuremath{>}\textbar{}a\_b \& \${\textbackslash}x{\textasciicircum}\$"
    )
    assert tables.latex(comparison).count(escaped) == 2
    assert save_figure(plot_results(table, [], comparison), tmp_path / "a.png").exists()


def closed_bonferroni(p_values):
    """Holm's adjusted p-values by their definition: the worst of all the sets that hold a test."""
    places = range(len(p_values))
    sets = [each for size in places for each in combinations(places, size + 1)]
    bonferroni = {each: min(1, len(each) * min(p_values[i] for i in each)) for each in sets}
    return [max(p for each, p in bonferroni.items() if place in each) for place in places]


@pytest.mark.parametrize("seed", range(20))
def test_holms_correction_is_the_closure_of_bonferronis(seed):
    random = np.random.default_rng(seed)
    p_values = (random.random(random.integers(1, 8)) ** 3).round(2)  # some are tied
    adjusted = holm(pd.Series([*p_values, np.nan]))
    assert adjusted[:-1].tolist() == pytest.approx(closed_bonferroni(p_values))
    assert np.isnan(adjusted.iloc[-1])


def test_a_reference_is_tested_against_and_the_correction_decides():
    base = np.array([1.0, 3, 5, 7, 9])
    noise = np.array([-2, -1, 0, 1, 2]) / 10
    scores = {
        "ours": base,
        "far better": base - 0.9 + noise,
        "a little worse": base + 0.21 + noise,
        "like ours": base + 0.01 + noise,
    }
    raw = [ttest_1samp(scores[name] - base, 0).pvalue for name in list(scores)[1:]]
    assert raw[1] < 0.05 < closed_bonferroni(raw)[1]
    for correction, verdict in {"none": "worse", "holm": "tied"}.items():
        table = compare(results(scores), [], reference="ours", correction=correction)
        summary = table.frame().set_index("row").loc[list(scores)]
        assert summary["verdict"].tolist() == ["reference", "better", verdict, "tied"]
        assert summary["p_value"][1:].tolist() == pytest.approx(raw)
        assert summary["p_holm"][1:].tolist() == pytest.approx(closed_bonferroni(raw))
    text = tables.markdown(table)
    assert "| far better | **4.10 ± 3.32 (p ≤ 0.001)** |" in text
    assert f"† (p = {closed_bonferroni(raw)[1]:.2g})" in text
    assert "against ours, with Holm's correction" in text


def test_a_reference_that_failed_on_a_dataset_gives_no_test_there():
    table = pd.concat([results({"a": [1, 2], "b": [3, 5]}), results({"b": [1, 2]}, "e")])
    summary = compare(table.reset_index(drop=True), [], reference="a").frame()
    assert summary["p_value"].isna().tolist() == [True, False, True]


def test_mean_ranks_follow_each_metric_and_put_a_failure_last():
    random = np.random.default_rng(0)
    means = random.integers(0, 3, (4, 3)).astype(float)  # datasets × methods, with ties
    frames = [
        results(dict(zip("abc", np.c_[row, row], strict=True)), f"set {number}")
        for number, row in enumerate(means)
    ]
    table = pd.concat(frames, ignore_index=True).assign(cosine=lambda frame: frame["mse_x100"])

    def ranks(table, *metrics):
        return compare(table, [], metrics=metrics).rank_frame()["mean_rank"].tolist()

    up, down = (rankdata(sign * means, axis=1).mean(0) for sign in (1, -1))
    assert ranks(table) == pytest.approx(up)
    assert ranks(table, "mse_x100", "cosine") == pytest.approx([*up, *down])
    assert ranks(frames[0]) == []
    means[3, 2] = np.inf
    assert ranks(table[:-1]) == ranks(table[:-2]) == pytest.approx(rankdata(means, axis=1).mean(0))


def test_with_several_metrics_each_dataset_is_a_block_of_rows():
    scores = {"a": [1.0], "b": [2.0]}
    table = pd.concat([results(scores, name) for name in ("x_1", "y")], ignore_index=True)
    table["cosine"] = table["mse_x100"] / 4
    comparison = compare(table, [], metrics=["mse_x100", "cosine"])
    latex = tables.latex(comparison).splitlines()
    assert "higher is better for test Cosine, and otherwise lower" in latex[3]
    scored = [r"a & \textbf{1.00} & 0.250 \\", r"b & 2.00 & \textbf{0.500} \\", r"\midrule"]
    assert latex[5:-3] == [
        r"\begin{tabular}{lcc}",
        r"\toprule",
        r"method & 100 $\times$ MSE $\downarrow$ & Cosine $\uparrow$ \\",
        r"\midrule",
        r"\multicolumn{3}{l}{\textit{x\_1, tested on 1,200 vertices}} \\",
        *scored,
        r"\multicolumn{3}{l}{\textit{y, tested on 1,200 vertices}} \\",
        *scored,
        r"\multicolumn{3}{l}{\textit{mean rank}} \\",
        r"a & \textbf{1.00} & 2.00 \\",
        r"b & 2.00 & \textbf{1.00} \\",
    ]
    assert len(plot_results(table, [], comparison).axes) == 4
