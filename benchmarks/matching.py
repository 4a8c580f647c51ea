"""The figures of docs/results.md: python benchmarks/matching.py WHAT

expertise   The loss of Stelmakh et al. (2023) on their reviewers' own ratings.
conference  IJCAI 2020 to 2023 as the project, and 2024 as the submissions.
bylines     The same, with the authors typed in many ways: who is missed, and how many are barred.
memory      The same with initials for given names, and one submission of 3,000 authors.
scale       5,000 generated papers and 2,000 reviewers, with generated embeddings.
chair       The same with initials for given names, 40 bids by each reviewer, and addresses. Then
            --fair, and a second round.
"""

import argparse
import resource
import subprocess
import sys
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
            "project",
            new.drop(columns="text"),
            roster="roster.txt",
            encoder=encoder,
            conflicts="none",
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


def ijcai():
    """The papers up to 2023, and those of 2024."""
    papers = table("truths/ijcai.csv.gz").rename(index="p{}".format).rename_axis("id")
    return papers[papers["year"] < "2024"], papers[papers["year"] == "2024"]


def conference():
    old, new = ijcai()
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


def initials(name):
    *given, surname = name.split()
    return " ".join([*(f"{word[0]}." for word in given), surname])


def surname_first(name, between):
    *given, surname = name.split()
    return surname + between + " ".join(given)


# Each is how one name is typed, and what stands between two.
TYPINGS = {
    "as published": (str, "; "),
    "commas": (str, ", "),
    "titles and marks": ("Prof. Dr. {}1,2*".format, ", "),
    "footnote letters": ("{}a".format, ", "),
    "affiliations": ("{}, Dept. of Computing, Weir University, Chile".format, " / "),
    "nothing between": (str, " "),
    "run together": (str, ""),
    "capitals, surname first": (lambda name: surname_first(name, " ").upper(), " "),
    "small letters, no accents": (lambda name: anyascii(name).lower(), " y "),
    "surname, given, surname": (lambda name: surname_first(name, ", "), ", "),
    "initials": (initials, ", "),
    "addresses": (lambda name: anyascii(".".join(name.split())) + "@example.org", " "),
}


def make_committee(papers):
    """Makes a project, and a roster of those with three or more papers."""
    papers.drop(columns="area").to_csv("old.csv")
    softdhn.profile("old.csv", out="project", track="none")
    dataset = softdhn.Project.open("project").dataset
    is_member = dataset.hypergraph.vertex_degrees >= 3
    Path("roster.txt").write_text("\n".join(dataset.vertices[is_member]))
    return pd.DataFrame({"authors": dataset.vertex_names}, dataset.vertices)[is_member]


def bylines():
    old, new = ijcai()
    committee = make_committee(old)
    own = names_in(new).merge(names_in(committee), on="name")
    own = set(zip(own["id_x"], own["id_y"], strict=True))
    print(f"| Byline | Missed, of {len(own)} own papers | Pairs barred |\n|---|--:|--:|")
    for label, (typed, between) in TYPINGS.items():
        authors = [between.join(map(typed, each.split("; "))) for each in new["authors"]]
        papers = new.drop(columns="area").assign(authors=authors)
        options = {"roster": "roster.txt", "encoder": "none", "conflicts": "none"}
        found = softdhn.match("project", papers, **options).conflicts
        missed = own - set(zip(found["hyperedge"], found["vertex"], strict=True))
        print(f"| {label} | {len(missed)} | {len(found) / len(new) / len(committee):.1%} |")


def peak_of_match(*options):
    """In GiB. The command reports its own, as Linux would count its parent's in `ru_maxrss`."""
    report = "import sys, softdhn.cli; failed = softdhn.cli.main()"
    report += "; print(open('/proc/self/status').read()); sys.exit(failed)"
    command = [sys.executable, "-W", "ignore", "-c", report, "match", "project", "new.csv"]
    command += ["--encoder", "none", "--out", "out", "--anew", *options]
    status = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    return int(status.split("VmHWM:")[1].split()[0]) / 2**20


def memory():
    old, new = (
        each.assign(authors=["; ".join(map(initials, n.split(";"))) for n in each["authors"]])
        for each in ijcai()
    )
    make_committee(old)
    new.drop(columns="area").to_csv("new.csv")
    print(f"initials, with a roster: {peak_of_match('--roster', 'roster.txt'):.2f} GiB")
    print(f"initials, with none: {peak_of_match():.2f} GiB")

    # A collaboration of IJCAI's authors, with one paper in the project and one submitted.
    old, new = ijcai()
    everyone = "; ".join(old["authors"].str.split("; ").explode().unique()[:3000])
    old.loc[old.index[-1], "authors"] = everyone
    Path("project").rename("earlier")
    make_committee(old)
    new[:1].drop(columns="area").assign(authors=everyone).to_csv("new.csv")
    print(f"3,000 authors: {peak_of_match():.2f} GiB")


def large_conference():
    """Makes the project, and gives the submissions and the reviewers' ids."""
    export, _ = generate(8000, 25_000)
    export[:20_000].to_csv("old.csv", index=False)
    people = softdhn.profile("old.csv", out="project", track="none").vertices
    return export[20_000:], people["vertex"][:2000]


def timed_match(label, **options):
    vectors = np.random.default_rng(0).normal(size=(4096, 384)).astype(np.float32)

    def at_hand(_, texts, **options):
        """The sum of a random vector for each word of the title."""
        rows = np.array(
            [vectors[[zlib.crc32(w.encode()) % 4096 for w in t.split()[:12]]].sum(0) for t in texts]
        )
        return rows / np.linalg.norm(rows, axis=1, keepdims=True)

    with patch.object(SentenceEncoder, "encode", at_hand):
        start = time.process_time()
        summary = softdhn.match("project", "new.csv", **options).summary
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(f"{label}: {time.process_time() - start:.0f} s; at most {peak:.2f} GiB")
    return summary


def scale():
    papers, reviewers = large_conference()
    papers.to_csv("new.csv", index=False)
    Path("roster.txt").write_text("\n".join(reviewers))
    timed_match("no files", roster="roster.txt")
    print(timed_match("with files", roster="roster.txt", out="out"))


def chair():
    papers, reviewers = large_conference()
    columns = {
        "id": range(1, len(papers) + 1),
        "title": papers["Title"],
        "abstract": papers["Abstract"],
    }
    pd.DataFrame(columns).assign(authors=papers["Authors"]).to_csv("new.csv", index=False)
    addresses = pd.Series([f"r{number}@place{number % 400}.example" for number in range(2000)])
    pd.DataFrame({"id": reviewers.array, "email": addresses}).to_csv("roster.csv", index=False)
    draws = np.random.default_rng(0)
    count = 40 * len(reviewers)
    bids = {
        "paper": draws.integers(1, len(papers) + 1, count),
        "reviewer": addresses.repeat(40),
        "bid": draws.choice(["yes", "maybe", "no", "conflict"], count, p=[0.4, 0.4, 0.15, 0.05]),
    }
    pd.DataFrame(bids).to_csv("bids.csv", index=False)
    files = {"roster": "roster.csv", "bids": "bids.csv"}
    timed_match("no files", **files)
    timed_match("with files", out="out", **files)
    timed_match("a second round", out="out", **files)
    print(timed_match("--fair, with no files", fair=True, **files))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "what", choices=["expertise", "conference", "bylines", "memory", "scale", "chair"]
    )
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        globals()[parser.parse_args().what]()
