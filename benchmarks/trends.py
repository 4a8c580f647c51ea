"""How often the bands hold the truth, and how often a verdict is false. For docs/results.md.

    python benchmarks/trends.py vispubdata ijcai wos --known 0.15

Every topic is known. A draw hides all but some, and the model infers the rest from words alone.
"""

import argparse
import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import topic_corpora as corpora

import softdhn
from softdhn.data.labels import TopicShares
from softdhn.profiles.reports.report import FieldReport
from softdhn.profiles.topics.estimators import from_counting
from softdhn.profiles.topics.learner import Learner

SUBJECTS, SHUFFLES, FEWEST_PAPERS = 10, 40, 5


def dated(name):
    if name == "wos":  # with its places. Papers with none of the commonest subjects are Other.
        files = sorted(Path(os.environ["SOFTDHN_TEST_DATA"]).glob("exports/wos-tab-*"))
        whole = softdhn.import_bibliography(files, topic="subjects", top_topics=SUBJECTS)
        count, listed = len(whole.hyperedges), whole.topic_shares.listed()
        others = pd.Series(corpora.OTHER, np.setdiff1d(np.arange(count), listed.index))
        topics = TopicShares.from_series(name, pd.concat([listed, others]).sort_index(), count)
        return replace(whole, topic_shares=topics).with_topics_as_bins()
    whole = corpora.load(name)
    if name.startswith("ijcai"):
        years = corpora.table("truths/ijcai.csv.gz")["year"].rename(str)
    else:
        years = corpora.table("samples/vispubdata-1990-2015.csv.gz").set_index("Paper DOI")["Year"]
    return with_years(whole, years[whole.hyperedges].array)


def with_years(dataset, years):
    return replace(dataset, hyperedge_details=pd.DataFrame({"year": years}))


def estimates(whole, share, seeds):
    learner, count = Learner(whole), len(whole.hyperedges)
    for seed in seeds:
        kept = np.random.default_rng(seed).permutation(count)[: round(share * count)]
        yield learner.estimate(corpora.keeping(whole, kept, whole.bins.names))


def scores(truth, estimate):
    report, found = FieldReport(estimate), {}
    pairs = {"years": (truth.trend.counts, report.trend.counts)}
    pairs |= {k: (truth.place_counts[k], own) for k, own in report.place_counts.items()}
    for kind, (true, counts) in pairs.items():
        if (rows := counts.sizes >= (1 if kind == "years" else FEWEST_PAPERS)).any():
            holds = (counts.low - 1e-4 <= true.expected) & (true.expected <= counts.high + 1e-4)
            found[f"{kind}: held"] = holds[rows].mean()
            found[f"{kind}: width"] = counts.shares(counts.high - counts.low)[rows].mean()

    true, signs = truth.trend.change, report.trend.change.signs[0]
    found["trends with all known"] = np.count_nonzero(true.signs)
    found["of them found"] = np.count_nonzero(signs * true.signs > 0)
    found["wrong way"] = np.count_nonzero(signs * (true.after - true.before) < 0)
    random, years = np.random.default_rng(0), estimate.dataset.hyperedge_details["year"].to_numpy()
    shuffled = (with_years(estimate.dataset, random.permutation(years)) for _ in range(SHUFFLES))
    called = [FieldReport(replace(estimate, dataset=each)).trend.change.signs for each in shuffled]
    return found | {"called when shuffled": np.mean(np.abs(called))}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="+")
    parser.add_argument("--known", nargs="+", type=float, default=[0.15])
    parser.add_argument("--seeds", nargs="+", type=int, default=range(10, 15))
    options = parser.parse_args()
    for name in options.names:
        truth = FieldReport(from_counting(whole := dated(name)))
        for share in options.known:
            table = pd.DataFrame(scores(truth, e) for e in estimates(whole, share, options.seeds))
            print(f"\n{name}, {share:.0%} known\n{table.agg(['mean', 'min']).T.round(3)}")


if __name__ == "__main__":
    main()
