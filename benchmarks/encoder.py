"""Text encoders: how fast they read abstracts, and how well names alone sort papers with each.

    python benchmarks/encoder.py speed
    python benchmarks/encoder.py names all-MiniLM-L6-v2 all-MiniLM-L12-v2
    python benchmarks/encoder.py strays all-MiniLM-L6-v2

All use a fixed sample of IJCAI's papers. `speed` compares each way's embeddings with the first's.
`strays` adds 50 papers from each of three other fields, and counts those that become Other.
"""

import argparse
import os
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import topic_corpora as corpora
import torch
from names import scores
from sentence_transformers import SentenceTransformer

from softdhn import import_bibliography
from softdhn.data.bins import Bins
from softdhn.data.encoders.hub import ENGLISH_ENCODER, model_folder
from softdhn.data.encoders.sentences import CPU_BATCH, SentenceEncoder
from softdhn.profiles.topics.learner import Learner

OTHER_FIELDS = {
    "magnetic recording": "wos-plain.txt.gz",
    "physiology": "dimensions.csv.gz",
    "Internet of Things": "wos-tab-1.txt.gz",
}


def speed(name, rows):
    texts = (rows["title"] + " " + rows["abstract"].fillna("")).tolist()[:256]

    def library(change=lambda model: model, **options):
        model = change(SentenceTransformer(str(model_folder(name)), device="cpu"))
        return lambda some: model.encode(some, normalize_embeddings=True, **options)

    def int8(model):
        return torch.ao.quantization.quantize_dynamic(model, {torch.nn.Linear})

    ours = SentenceEncoder(name)
    ways = {
        "the library's default": library(),
        f"batches of {CPU_BATCH}": library(batch_size=CPU_BATCH),
        "and int8": library(int8, batch_size=CPU_BATCH),
        "and bfloat16": library(lambda model: model.bfloat16(), batch_size=CPU_BATCH),
        "softdhn": lambda some: ours.encode(some, cache=False),
    }
    first = None
    for way, encode in ways.items():
        encode(texts[:8])
        start, vectors = time.perf_counter(), encode(texts)
        rate, first = (
            len(texts) / (time.perf_counter() - start),
            vectors if first is None else first,
        )
        print(f"| {way} | {rate:.1f} | {(vectors * first).sum(1).min():.3f} |", flush=True)


def sorting(name, rows):
    ids = rows.index.to_series().astype(str)
    whole = corpora.corpus(
        "ijcai", ids, *(rows[c] for c in ("title", "abstract", "authors", "area"))
    )
    encoder, names = SentenceEncoder.named(name), corpora.names_of(whole)
    rate = np.nan
    if encoder:
        encoder.encode(["loaded"], cache=False)
        start = time.process_time()
        encoder.encode(whole.hyperedge_attributes.text[:64], cache=False)
        rate = 64 / (time.process_time() - start)
    found = scores(
        whole, Learner(whole, encoder).estimate(corpora.keeping(whole, [], names), names)
    )
    print(f"| {name} | {rate:.0f} | {found['accuracy']:.2f} | {found['error']:.2f} |", flush=True)


def strays(name, rows):
    names = dict.fromkeys(sorted(set(rows["area"])), "")
    papers = [rows.assign(area="IJCAI")]
    for field, file in OTHER_FIELDS.items():
        export = import_bibliography(Path(os.environ["SOFTDHN_TEST_DATA"], "exports", file))
        texts = export.hyperedge_attributes.text.sample(50, random_state=1)
        papers.append(pd.DataFrame({"title": texts, "authors": field, "area": field}))
    rows = pd.concat(papers, ignore_index=True)
    ids = rows.index.to_series().map("{:04}".format)
    whole = corpora.corpus("", ids, *(rows[c] for c in ("title", "abstract", "authors", "area")))
    named = replace(corpora.keeping(whole, []), bins=Bins([*names]))
    named = replace(named, labels=np.zeros((len(whole.vertices), len(names)), np.float32))
    estimate = Learner(whole, SentenceEncoder(name)).estimate(named, names)
    is_other = pd.Series(estimate.hyperedge_shares.argmax(1) == estimate.other)
    print(name, is_other.groupby(rows["area"], sort=False).mean().round(3).to_dict(), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["speed", "names", "strays"])
    parser.add_argument("models", nargs="*", default=[ENGLISH_ENCODER])
    options = parser.parse_args()
    sample = corpora.table("truths/ijcai.csv.gz").sample(500, random_state=0)
    for model in options.models:
        {"speed": speed, "names": sorting, "strays": strays}[options.what](model, sample)
