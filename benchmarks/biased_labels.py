"""Whether a stated accuracy holds, however the labelled papers were picked.

    python benchmarks/biased_labels.py vispubdata ijcai

Every topic is known, and a draw shows only those of the papers that a user picks. If no accuracy is
stated, the user then answers the random sample that is asked for, and later 60 suggestions.
"""

import argparse
from dataclasses import replace

import numpy as np
import pandas as pd
import topic_corpora as corpora
from names import scores
from trends import dated

from softdhn.data.encoders.sentences import SentenceEncoder
from softdhn.profiles.reports.report import FieldReport
from softdhn.profiles.topics.estimators import from_counting
from softdhn.profiles.topics.labels import Asked
from softdhn.profiles.topics.learner import Learner
from softdhn.profiles.topics.questions import Questions

WAYS = "random", "newest", "oldest", "searched", "own fields", "suggested"
FORM, MORE = 50, 60


def picked(whole, way, count, random):
    """The papers that get a label, and those that are passed over."""
    order = random.permutation(len(whole.hyperedges))
    years = whole.hyperedge_details["year"].astype(int).to_numpy()[order]
    if way in ("newest", "oldest"):
        order = order[np.argsort(years if way == "oldest" else -years, kind="stable")]
    if way == "searched":  # for common words of the titles, until there are enough
        words = pd.Series(whole.hyperedge_names[order], order).str.lower().str.findall(r"\w{5,}")
        words = words.explode().dropna()
        queries = random.permutation(words.value_counts().index[:100].to_numpy())
        order = pd.unique(np.concatenate([words.index[words == each] for each in queries]))
    if way == "own fields":  # a form on which only the papers of some topics are answered
        topics = whole.hyperedge_topics.toarray().argmax(1)
        own = random.choice(np.unique(topics), max(2, topics.max() // 4), replace=False)
        is_own = np.isin(topics[order[:count]], own)
        return order[:count][is_own], order[:count][~is_own]
    return order[: 0 if way == "suggested" else count], order[:0]


class Session:
    """A user's labels so far, and the estimate that follows."""

    def __init__(self, whole, learner, names, seed, labelled, skipped):
        self.whole, self.learner, self.names, self.seed = whole, learner, names, seed
        self.labelled, self.skipped = labelled, skipped
        self.suggested = labelled if len(skipped) else labelled[:0]
        self.refit()

    def refit(self):
        ids = self.whole.hyperedges
        asked = Asked(ids[self.suggested], ids[self.skipped], self.seed)
        known = corpora.keeping(self.whole, self.labelled, self.names)
        self.estimate = self.learner.estimate(known, self.names, asked)

    def answer(self, count):
        skipped = self.whole.hyperedges[self.skipped]
        form = Questions.from_estimate(self.estimate, count, skipped).to_label(self.estimate)
        rows = self.whole.hyperedges.get_indexer(form["hyperedge"])
        self.labelled = np.union1d(self.labelled, rows)
        self.suggested = np.union1d(self.suggested, rows)
        self.skipped = np.setdiff1d(self.skipped, rows)
        self.refit()

    def scores(self, truth):
        if self.estimate.known != "topics":
            return {"gets a range": False}
        found = scores(self.whole, self.estimate)
        if found["gets a range"]:
            counts = FieldReport(self.estimate).trend.counts
            true = truth.reindex(columns=self.estimate.bin_names, fill_value=0).to_numpy()
            found["bands"] = ((counts.low - 1e-4 <= true) & (true <= counts.high + 1e-4)).mean()
        return found


def draws(whole, options):
    encoder = SentenceEncoder.named(options.encoder)
    learner, names = Learner(whole, encoder), corpora.names_of(whole) if encoder else {}
    by_year = FieldReport(from_counting(whole)).trend.counts.expected
    truth = pd.DataFrame(by_year, columns=whole.bins.names)
    for way in options.ways:
        for seed in options.seeds:
            random = np.random.default_rng(seed)
            count = int(random.integers(options.labels[0], options.labels[1] + 1))
            session = Session(whole, learner, names, seed, *picked(whole, way, count, random))
            while way == "suggested" and len(session.labelled) < count:
                session.answer(min(FORM, count - len(session.labelled)))
            about = {"corpus": whole.name, "labels": way}
            yield about | {"stage": "as picked"} | session.scores(truth)
            while session.estimate.known == "nothing":  # the labels are all of one topic
                session.answer(10)
            audit = session.estimate.audit
            if way != "random" and audit.needs_sample:
                session.answer(len(audit.to_ask) + len(audit.unanswered))
                yield about | {"stage": "with the sample"} | session.scores(truth)
                session.answer(MORE)
                yield about | {"stage": f"and {MORE} more"} | session.scores(truth)


def with_titles(whole):
    if whole.name == "ijcai":
        titles = corpora.table("truths/ijcai.csv.gz")["title"].rename(str)
    else:
        rows = corpora.table("samples/vispubdata-1990-2015.csv.gz")
        titles = rows.set_index("Paper DOI")["Paper Title"]
    details = whole.hyperedge_details.assign(name=titles[whole.hyperedges].array)
    return replace(whole, hyperedge_details=details)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="+", choices=["vispubdata", "ijcai"])
    parser.add_argument("--ways", nargs="+", choices=WAYS, default=WAYS)
    parser.add_argument("--labels", nargs=2, type=int, default=[20, 200], help="fewest and most")
    parser.add_argument("--seeds", nargs="+", type=int, default=range(100, 120))
    parser.add_argument("--encoder", default="none", help="with one, the topics are named too")
    options = parser.parse_args()
    rows = [row for name in options.corpora for row in draws(with_titles(dated(name)), options)]
    shown = ["gets a range", "held", "width", "stated", "accuracy", "covered", "bands"]
    table = pd.DataFrame(rows).set_index(["corpus", "labels", "stage"]).reindex(columns=shown)
    groups = table.astype(float).groupby(level=[0, 1, 2], sort=False)
    print(groups.mean().round(2).assign(draws=groups.size()).to_string())
