"""The figures of docs/matching.md: python benchmarks/matching.py expertise|conference|scale

expertise   The loss of Stelmakh et al. (2023) on their reviewers' own ratings.
conference  IJCAI 2020 to 2023 as the project, and 2024 as the submissions.
scale       5,000 generated papers and 2,000 reviewers, with generated embeddings.
"""

import argparse
import resource
import tempfile
import time
import warnings
import zlib
from contextlib import chdir
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
from anyascii import anyascii
from sklearn.feature_extraction.text import TfidfVectorizer
from topic_corpora import table

import softdhn
from softdhn.data.encoders.sentences import SentenceEncoder
from softdhn.profiles.example import generate


def losses(ratings):
    """For each reviewer: the weight of the pairs in the wrong order, and of all pairs."""
    found = []
    for _, own in ratings.groupby("reviewer"):
        gaps, leads = (
            np.subtract.outer(*[own[c].to_numpy(float)] * 2) for c in ("expertise", "score")
        )
        found.append([(abs(gaps) * (1 - np.sign(gaps * leads)) / 2).sum(), abs(gaps).sum()])
    return np.array(found)


def expertise():
    own, new, rated = (
        table(f"truths/reviewers-{each}.csv.gz") for each in ("own", "new", "ratings")
    )
    own, new = (t.assign(text=t["title"] + " " + t["abstract"].fillna("")) for t in (own, new))
    dataset = softdhn.dataset_from_frames(
        own[["id", "reviewer"]].set_axis(["hyperedge", "vertex"], axis=1),
        hyperedges=own[["id", "text"]].drop_duplicates("id").rename(columns={"id": "hyperedge"}),
    )
    softdhn.profile(dataset, out="project", track="none")
    Path("roster.txt").write_text("\n".join(dataset.vertices))
    scores = {
        name: softdhn.match(
            "project", new.drop(columns="text"), roster="roster.txt", encoder=encoder
        ).affinity
        for name, encoder in (("softdhn", None), ("--encoder none", "none"))
    }
    words = TfidfVectorizer(stop_words="english", sublinear_tf=True).fit(
        [*own["text"], *new["text"]]
    )
    cosines = (words.transform(own["text"]) @ words.transform(new["text"]).T).toarray()
    means = pd.DataFrame(cosines, own["reviewer"], new["id"]).groupby(level=0).mean()
    scores["TF-IDF"] = means.T.stack().reset_index()
    for name, pairs in scores.items():
        found = losses(rated.merge(pairs.set_axis(["id", "reviewer", "score"], axis=1)))
        samples = np.random.default_rng(0).choice(found, (2000, len(found))).sum(1)
        low, high = np.quantile(samples[:, 0] / samples[:, 1], [0.025, 0.975])
        print(f"{name}: {np.divide(*found.sum(0)):.3f} ({low:.3f} to {high:.3f})")


def names_in(papers):
    """With no code of the product: a row for each author of each paper."""
    names = papers["authors"].str.split(";").explode().map(anyascii).str.lower()
    return (
        names.str.replace(r"[^a-z]", "", regex=True).rename("name").rename_axis("id").reset_index()
    )


def conference():
    papers = table("truths/ijcai.csv.gz").rename(index="p{}".format).rename_axis("id")
    old, new = papers[papers["year"] < "2024"], papers[papers["year"] == "2024"]
    old.drop(columns="area").to_csv("old.csv")
    new.drop(columns="area").to_csv("new.csv")
    softdhn.profile("old.csv", out="project", track="none")
    dataset = softdhn.Project.open("project").dataset
    work = dataset.memberships.assign(vertex=lambda rows: dataset.vertices[rows["vertex"]])
    work["area"] = old["area"][dataset.hyperedge_details["ids"].str.split().str[0]].array[
        work["hyperedge"]
    ]
    areas = work.groupby("vertex")["area"].agg(lambda each: each.mode()[0])
    committee = work["vertex"].value_counts().loc[lambda counts: counts >= 3].index

    written, authors = names_in(old), names_in(new)
    partners = authors.merge(written, on="name").merge(written, left_on="id_y", right_on="id")
    barred = {*zip(authors["id"], authors["name"], strict=True)}
    barred |= {*zip(partners["id_x"], partners["name_y"], strict=True)}

    def matched(people, **options):
        Path("roster.txt").write_text("\n".join(people))
        return softdhn.match("project", "new.csv", roster="roster.txt", **options)

    for encoder in (None, "none"):
        pairs = (result := matched(committee, encoder=encoder)).assignments
        spelled = pairs.merge(work, on="vertex").rename(columns={"spelling": "authors"})
        found = names_in(spelled.set_index("hyperedge_x"))
        wanted, theirs = new["area"][pairs["hyperedge"]].array, areas[pairs["vertex"]].array
        by_chance = areas[committee].value_counts(normalize=True).reindex(wanted).fillna(0).mean()
        print(result.summary)
        print(f"  in conflict: {len(barred & {*zip(found['id'], found['name'], strict=True)})}")
        print(f"  same area: {np.mean(wanted == theirs):.2f}; at random {by_chance:.2f}")

    for area in new["area"].value_counts().index[1:3]:
        is_weak = new.index.isin(
            matched(committee.difference(work.query("area == @area")["vertex"])).weak["hyperedge"]
        )
        own = new["area"] == area
        print(
            f"nobody from {area}: weak {is_weak[own].mean():.2f}, others {is_weak[~own].mean():.2f}"
        )


def scale():
    export, _ = generate(8000, 25_000)
    export[:20_000].to_csv("old.csv", index=False)
    export[20_000:].to_csv("new.csv", index=False)
    people = softdhn.profile("old.csv", out="project", track="none").vertices
    Path("roster.txt").write_text("\n".join(people["vertex"][:2000]))
    vectors = np.random.default_rng(0).normal(size=(4096, 384)).astype(np.float32)

    def at_hand(_, texts, cache=True):
        """The sum of a random vector for each word of the title."""
        rows = np.array(
            [vectors[[zlib.crc32(w.encode()) % 4096 for w in t.split()[:12]]].sum(0) for t in texts]
        )
        return rows / np.linalg.norm(rows, axis=1, keepdims=True)

    with patch.object(SentenceEncoder, "encode", at_hand):
        for out in (None, "out"):
            start = time.perf_counter()
            result = softdhn.match("project", "new.csv", roster="roster.txt", out=out)
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
            print(
                f"files: {bool(out)}; {time.perf_counter() - start:.0f} s; at most {peak:.2f} GiB"
            )
            summary, result = result.summary, None
    print(summary)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["expertise", "conference", "scale"])
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        globals()[parser.parse_args().what]()
