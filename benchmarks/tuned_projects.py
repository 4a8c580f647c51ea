"""Whether tuning helps a project, and whether its guard knows.

    python benchmarks/tuned_projects.py ijcai [--labels 100 400] [--trials 15]

A draw labels some random papers of a project with names, and tunes it. The errors are those of all
authors, against the topics of all the papers.
"""

import argparse
import tempfile
import warnings
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import topic_corpora as corpora
from names import scores

import softdhn
from softdhn.data.encoders.sentences import SentenceEncoder
from softdhn.profiles.topics.labels import Asked
from softdhn.profiles.topics.learner import Learner
from softdhn.profiles.topics.tuned import Tuned


def draw(whole, learner, count, seed, options):
    names = corpora.names_of(whole)
    kept = np.random.default_rng(seed).permutation(len(whole.hyperedges))[:count]
    known = corpora.keeping(whole, kept, names)
    asked = Asked(whole.hyperedges[kept])
    dataset, _ = learner.briefed(known, names, asked)
    with tempfile.TemporaryDirectory() as scratch:
        search = {"trials": options.trials, "redraws": options.redraws}
        study = softdhn.tune(dataset, **search, trainer={"logger": False}, out=Path(scratch))
    tuned = Tuned.from_config(study.config)
    preset = scores(whole, learner.estimate(known, names, asked))["error"]
    always = scores(whole, learner.estimate(known, names, asked, tuned.settings))["error"]
    is_used = learner.judge(tuned, known, names, asked).is_gain
    return {"labels": count, "seed": seed, "preset": preset, "tuned": always, "used": is_used}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    parser.add_argument("--labels", nargs="+", type=int, default=[30, 400])
    parser.add_argument("--seeds", nargs="+", type=int, default=range(100, 103))
    parser.add_argument("--trials", type=int, default=8)
    parser.add_argument("--redraws", type=int, default=2)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    whole = corpora.load(options.corpus)
    learner = Learner(whole, SentenceEncoder())
    cases = product(options.labels, options.seeds)
    table = pd.DataFrame(draw(whole, learner, *case, options) for case in cases)
    print(table.round(3).to_string(index=False))
