import pandas as pd
import pytest
from scipy.stats import t

from softdhn.experiments import tables
from softdhn.experiments.comparison import compare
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
