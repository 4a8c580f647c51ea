"""Labelling the suggested papers against labelling at random, where every topic is really known.

Usage: python benchmarks/labelling.py cora VISPUBDATA_FOLDER [--figure docs/labelling.png]
"""

import argparse
from dataclasses import replace

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import softdhn
from softdhn.profiles.estimators import estimate_profiles
from softdhn.profiles.labelled import topic_rows, with_topics
from softdhn.profiles.lookup import ranking
from softdhn.profiles.questions import Questions

PERCENTS = (5, 10, 15, 20)
RANKED_AT = 15


def estimate_from(whole, known):
    rows = topic_rows(whole)
    dataset = with_topics(
        replace(whole, topic_shares=None), rows[rows["hyperedge"].isin(whole.hyperedges[known])]
    )
    return estimate_profiles(dataset.with_bins(whole.bins))


def scores(whole, estimate):
    hidden = ~estimate.is_known & (whole.hyperedge_topics.sum(1) > 0)
    guesses = estimate.hyperedge_shares[hidden].argmax(1)
    return {
        "papers": estimate.is_known.sum(),
        "error": 100 * np.square(estimate.shares - whole.labels)[whole.labelled].mean(),
        "stated error": estimate.metrics["expected/mse_x100"],
        "accuracy": np.mean(whole.hyperedge_topics[hidden].argmax(1) == guesses),
        "stated accuracy": estimate.metrics["expected/accuracy"],
        "accuracy on the known": estimate.metrics["cross_validated/accuracy"],
    }


def top_ten_found(whole, estimate):
    """For each topic, how many of our first ten have at least the papers of the true tenth."""
    papers = (whole.hypergraph.incidence @ whole.hyperedge_topics).toarray()
    found = {}
    for topic, counts in zip(whole.bins.names, papers.T, strict=True):
        ours = whole.vertices.get_indexer(ranking(estimate, [topic], [])["vertex"][:10])
        found[topic] = int(np.sum(counts[ours] >= np.sort(counts)[-10]))
    return found


def one_draw(whole, draw):
    """Both ways start from the same random 5%, and add 5% a round."""
    order = np.random.default_rng(draw).permutation(np.flatnonzero(whole.hyperedge_topics.sum(1)))
    chosen = None
    for percent in PERCENTS:
        size = round(percent / 100 * len(order))
        at_random = estimate_from(whole, order[:size])
        if chosen is None:
            chosen = at_random
        else:
            known = np.flatnonzero(chosen.is_known)
            suggested = Questions.of(chosen, size - len(known)).suggested
            chosen = estimate_from(whole, np.union1d(known, suggested))
        for way, estimate in {"at random": at_random, "as suggested": chosen}.items():
            yield {"dataset": whole.name, "percent": percent, "way": way} | scores(whole, estimate)
            if percent == RANKED_AT:
                print(f"{whole.name}, draw {draw}, {way}: {top_ten_found(whole, estimate)}")


def draw_curves(means, path):
    datasets = means.groupby("dataset", sort=False)
    figure = Figure(figsize=(3.6 * len(datasets), 2.8), layout="constrained")
    for axes, (name, rows) in zip(
        figure.subplots(1, len(datasets), squeeze=False)[0], datasets, strict=True
    ):
        for (way, curve), style in zip(rows.groupby("way"), ("o-", "s--"), strict=True):
            axes.plot(curve["papers"], curve["error"], style, label=way, markersize=4)
        axes.set(title=name, xlabel="Papers labelled", ylabel="100 × MSE", ylim=0)
        axes.spines[["top", "right"]].set_visible(False)
        axes.legend(frameon=False, loc="lower left")
    figure.savefig(path, dpi=110)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("datasets", nargs="+")
    parser.add_argument("--draws", type=int, default=3)
    parser.add_argument("--figure")
    options = parser.parse_args()
    rows = [
        row
        for whole in map(softdhn.load_dataset, options.datasets)
        for draw in range(options.draws)
        for row in one_draw(whole, draw)
    ]
    means = pd.DataFrame(rows).groupby(["dataset", "percent", "way"], sort=False).mean()
    print(means.round(3).to_string())
    errors = means["error"].unstack()
    print("Less error:", (1 - errors["as suggested"] / errors["at random"]).round(3), sep="\n")
    if options.figure:
        draw_curves(means.reset_index(), options.figure)


if __name__ == "__main__":
    main()
