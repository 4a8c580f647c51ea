"""Error against labels, with and without the topics' names, and whether what is stated holds.

    python benchmarks/names.py ijcai vispubdata cora [--figure docs/names.png]

A draw keeps the topics of some random papers, and the rest are the truth. Errors are over all
authors. Coverage is over those with an unknown paper, and "5+" over those of five or more papers.
With --suggested, only the first few are random, and each round adds half as many again.
"""

import argparse
from itertools import product

import numpy as np
import pandas as pd
import topic_corpora as corpora
from matplotlib.figure import Figure

from softdhn.data.bins import Bins
from softdhn.data.encoders.hub import ENGLISH_ENCODER
from softdhn.data.encoders.sentences import SentenceEncoder
from softdhn.profiles.topics.labels import Asked
from softdhn.profiles.topics.learner import Learner
from softdhn.profiles.topics.questions import Questions

FIRST = 6


def scores(whole, estimate):
    topics = len(whole.bins.names)  # a paper that is wrongly Other is an error, and adds no bin
    whole = whole.with_bins(Bins([*dict.fromkeys(whole.bins.names + estimate.bin_names)]))
    columns = [whole.bins.names.index(name) for name in estimate.bin_names]
    shares = np.zeros(whole.labels.shape)
    shares[:, columns] = estimate.shares
    hidden = np.flatnonzero(~estimate.is_known & (whole.hyperedge_topics.sum(1) > 0))
    guesses = np.array(columns)[estimate.hyperedge_shares[hidden].argmax(1)]
    truth = whole.hyperedge_topics[hidden].toarray() > 0
    right = truth[np.arange(len(hidden)), guesses]
    found = {
        "error": 100 * np.square(shares - whole.labels)[whole.labelled].sum(1).mean() / topics,
        "accuracy": right.mean(),
    }
    found["gets a range"] = bool(estimate.trust.accuracy_range)
    if not estimate.trust.accuracy_range:
        return found
    low, high = estimate.trust.accuracy_range
    is_covered = np.abs(shares - whole.labels).sum(1) / 2 <= estimate.radii + 1e-6
    is_open = (estimate.radii > 0) & whole.labels.any(1)
    found |= {"stated": estimate.trust.accuracies[0], "width": high - low}
    found |= {"held": low <= right.mean() <= high, "covered": is_covered[is_open].mean()}
    found["covered, 5+"] = is_covered[is_open & (estimate.activity >= 5)].mean()
    if corpora.OTHER in whole.topic_shares.names and estimate.other is not None:
        own = np.delete(np.arange(len(columns)), estimate.other)
        hits = np.bincount(guesses, right, truth.shape[1])[columns]
        given = np.bincount(guesses, minlength=truth.shape[1])[columns]
        for name, totals in (("precision", given), ("recall", truth.sum(0)[columns])):
            errors = np.abs(getattr(estimate, name) - hits / totals.clip(min=1))
            found[f"{name} is off by"] = pd.Series(errors[own]).mean()
    return found


def estimated(whole, learner, named, kept, options):
    asked = Asked(whole.hyperedges[kept[FIRST:]] if options.suggested else ())
    return learner.estimate(corpora.keeping(whole, kept, named), named, asked)


def draws(whole, options):
    names, known = corpora.names_of(whole), np.flatnonzero(whole.hyperedge_topics.sum(1))
    ways = {"labels alone": (Learner(whole), {})}
    if whole.name != "cora":  # its words are numbers
        ways["with names"] = Learner(whole, SentenceEncoder.named(options.encoder)), names
    for (way, (learner, named)), seed in product(ways.items(), options.seeds):
        order, kept = np.random.default_rng(seed).permutation(known), known[:0]
        for count in options.labels:
            while options.suggested and FIRST <= len(kept) < count:
                estimate = estimated(whole, learner, named, kept, options)
                asked = Questions.from_estimate(
                    estimate, min(count - len(kept), len(kept) // 2)
                ).suggested
                kept = np.append(kept, asked)
            kept = kept if len(kept) >= count else order[:count]
            estimate = estimated(whole, learner, named, kept, options)
            if estimate.known == "topics":
                yield {"corpus": whole.name, "way": way, "labels": count} | scores(whole, estimate)


def draw_curves(errors, path):
    by_corpus = errors.groupby("corpus", sort=False)
    figure = Figure(figsize=(3.6 * len(by_corpus), 2.8), layout="constrained")
    panels = figure.subplots(1, len(by_corpus), squeeze=False)[0]
    for axes, (name, rows) in zip(panels, by_corpus, strict=True):
        for (way, curve), style in zip(rows.groupby("way"), ("s--", "o-"), strict=False):
            axes.plot(curve["labels"], curve["error"], style, label=way, markersize=4)
        axes.set_xscale("symlog", linthresh=10, linscale=0.4)
        axes.set_xticks(ticks := [0, 10, 25, 100, 400], labels=ticks)
        axes.set(title=name, xlabel="Papers labelled", ylabel="100 × MSE", ylim=0, xlim=-1)
        axes.spines[["top", "right"]].set_visible(False)
        axes.legend(frameon=False, loc="lower left")
    figure.savefig(path, dpi=110)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="+")
    parser.add_argument("--labels", nargs="+", type=int, default=[0, 6, 10, 25, 50, 100, 400])
    parser.add_argument("--seeds", nargs="+", type=int, default=range(100, 110))
    parser.add_argument("--encoder", default=ENGLISH_ENCODER)
    parser.add_argument("--suggested", action="store_true")
    parser.add_argument("--figure")
    options = parser.parse_args()
    rows = [row for name in options.corpora for row in draws(corpora.load(name), options)]
    means = pd.DataFrame(rows).groupby(["corpus", "way", "labels"]).mean().astype(float)
    print(means.round(3).to_string())
    if options.figure:
        draw_curves(means.reset_index().query("corpus in ('ijcai', 'vispubdata')"), options.figure)
