import pandas as pd

from softdhn.experiments import tables
from softdhn.experiments.benchmark_plot import plot_results
from softdhn.experiments.comparison import compare
from softdhn.figures import save_figure


def results(scores, dataset="d"):
    rows = [(dataset, m, k, y) for m, values in scores.items() for k, y in enumerate(values)]
    return pd.DataFrame(rows, columns=["dataset", "method", "split", "mse_x100"])


def test_the_test_is_paired_and_an_incomplete_method_cannot_win():
    scores = {
        "best": [1, 5, 9],
        "always a little worse": [1.1, 5.11, 9.09],
        "sometimes better": [0.5, 6, 9.5],
        "equal": [1, 5, 9],
        "failed twice": [0.1],
    }
    text = tables.markdown(compare(results(scores), [], {"d": "mse_x100"}))
    assert text.splitlines()[2:7] == [
        "| best | **5.00 ± 4.00** |",
        "| always a little worse | 5.10 ± 4.00 |",
        "| sometimes better | 5.33 ± 4.54 † |",
        "| equal | 5.00 ± 4.00 † |",
        "| failed twice | 0.10 (1 of 3) |",
    ]


def test_names_stay_text(tmp_path):
    name = r"<b>|a_b & $\x^$"
    table, metrics = results({name: [1, 2]}, name), {name: "mse_x100"}
    comparison = compare(table, [], metrics)
    assert r"\<b\>\|a_b \& \$\\x^\$" in tables.markdown(comparison)
    escaped = r"\textless{}b\textgreater{}\textbar{}a\_b \& \$\textbackslash{}x\textasciicircum{}\$"
    assert tables.latex(comparison).count(escaped) == 2
    assert save_figure(plot_results(table, [], metrics, comparison), tmp_path / "a.png").exists()
