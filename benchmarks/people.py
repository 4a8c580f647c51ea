"""How well an import tells people apart, against truths that it is not shown.

It needs the folder of real data that SOFTDHN_TEST_DATA names. Each corpus is written as an export
without its ids, and read by `softdhn.import_bibliography`, as `data import bibliography` does:

- conferences: authors at WWW 2024 and 2025 and CoRL 2024 with their OpenReview profiles (Paper
  Copilot's lists), as a Web of Science table. Three papers in ten have only initials.
- scopus: a Scopus export, against its author ids. `scopus, initials` lacks the full names too.
- vispubdata: `Author Names`, against `Deduped author names` (Isenberg et al.).
- wos: five Web of Science files, against the ORCIDs that some of their authors have. `wos,
  initials` lacks the full names too. Only the mentions with an ORCID are scored.

B³ precision is the share of a mention's person that is really that person, as a mean over
mentions; recall is the reverse. "Top 50" counts the most active who are exactly right.

--fit prints new weights for softdhn/bibliography/authors/evidence.py, and scores each
corpus with weights that were fitted without it.
"""

import argparse
import os
import re
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import expit

from softdhn import import_bibliography
from softdhn.bibliography.authors.evidence import MEASURES, WEIGHTS, MentionEvidence
from softdhn.bibliography.authors.grouping import GroupPairs, MentionGroups, group_mentions
from softdhn.data.assembly import dataset_to_frames
from softdhn.data.attributes import split_cells
from softdhn.data.dataset import Dataset

REFITS = 3  # the pairs that are compared depend on the weights
# The weights keep the signs of these guesses, and are pulled to them. Some cases are rare.
PULL = 5
EXPECTED = {
    "surname's bearers": -1,
    "given name's share": -1,
    "further given names": 2,
    "recurrence": 1,
    "one lacks a middle name": -1,
    "another transliteration": -1,
    "a short form of the given name": -2,
    "one lacks part of the surname": -2,
    "one lacks the first given name": -3,
    "another middle initial": -9,
    "a typo in the surname": -8,
    "a typo in the given name": -8,
    "more papers": 0.5,
    "co-authors beyond chance": 0.5,
    "rare co-authors": 1,
    "both have addresses": -2,
    "addresses alike": 5,
    "words alike": 3,
    "same venues": 0.5,
    "cites the other": 2,
}

MISLABELLED = 0.01  # of pairs: the truths too give some people two ids


class Corpus(NamedTuple):
    """`truth` is indexed by hyperedge and position."""

    name: str
    export: pd.DataFrame
    truth: pd.Series

    def imported(self, **options: str) -> Dataset:
        with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
            self.export.to_csv(path := Path(folder, "export.txt"), sep="\t", index=False)
            return import_bibliography(path, **options)

    def people_of(self, members: pd.DataFrame) -> np.ndarray:
        """A number for each row's true person, or -1."""
        places = pd.MultiIndex.from_frame(
            members[["hyperedge", "position"]].astype({"position": int})
        )
        return pd.factorize(self.truth.reindex(places))[0]


def by_position(papers: pd.Series, people: pd.Series) -> pd.Series:
    """From a list of people for each paper."""
    people = people.set_axis(papers)[~papers.duplicated().to_numpy()].explode()
    return people.set_axis([people.index, people.groupby(level=0).cumcount() + 1])


def read(path: Path, **options: object) -> pd.DataFrame:
    return pd.read_csv(path, dtype=str, keep_default_na=False, index_col=False, **options)


def corpora(data: Path) -> Iterator[Corpus]:
    rows = read(data / "truths/people.csv.gz")
    rows["UT"] = "WOS:" + rows["paper"].str.zfill(15)
    rows["C1"] = ("[" + rows["name"] + "] " + rows["affiliation"]).where(rows["affiliation"] != "")
    papers = rows.groupby("UT", as_index=False).agg(
        AF=("name", "; ".join),
        TI=("title", "first"),
        C1=("C1", lambda cells: "; ".join(cells.dropna())),
        person=("person", list),
    )
    truth, papers = by_position(papers["UT"], papers["person"]), papers.drop(columns="person")
    yield Corpus("conferences", papers, truth)
    yield Corpus("conferences, first half", papers[: len(papers) // 2], truth)
    yield Corpus("conferences, second half", papers[len(papers) // 2 :], truth)

    rows = read(data / "exports/scopus.csv.gz")
    rows["DOI"] = rows["DOI"].where(rows["DOI"].duplicated(keep=False), "")
    truth = by_position(rows["EID"], rows.pop("Author(s) ID").str.findall(r"\d+"))
    rows["Author full names"] = rows["Author full names"].str.replace(r" \(\d+\)", "", regex=True)
    yield Corpus("scopus", rows := rows.drop(columns="DOI"), truth)
    yield Corpus("scopus, initials", rows.drop(columns="Author full names"), truth)

    rows = read(data / "samples/vispubdata-1990-2015.csv.gz")
    names = {"Author Names": "AF", "Paper Title": "TI", "Paper DOI": "DI", "Year": "PY"}
    names |= {"Conference": "SO", "Abstract": "AB", "References": "CR", "Author Keywords": "DE"}
    people = rows["Deduped author names"].str.split(";")
    people = people.where(people.str.len() == rows["Author Names"].str.count(";") + 1)
    export = rows[list(names)].rename(columns=names).assign(PT="C")
    yield Corpus("vispubdata", export, by_position(rows["Paper DOI"].str.lower(), people))

    files = sorted((data / "exports").glob("wos-tab-*"))
    rows = pd.concat(read(path, sep="\t", quoting=3) for path in files).drop(columns="DI")
    rows = rows.replace('"', "", regex=True)
    members = dataset_to_frames(Corpus("", rows, truth).imported(people_by="name")).frames[
        "members"
    ]
    ids = split_cells(members.set_index(["hyperedge", "position"])["author_ids"])
    ids = ids[ids.str.startswith("orcid")]
    truth, rows = ids[~ids.index.duplicated()], rows.drop(columns=["OI", "RI"])
    yield Corpus("wos", rows, truth)
    addresses = [
        re.sub(
            r"[^][;]+(?=;[^[]*\]|\])",
            lambda name, short=short: short.get(name[0].strip(), name[0]),
            cell,
        )
        for full, initials, cell in rows[["AF", "AU", "C1"]].itertuples(index=False)
        for short in [dict(zip(full.split("; "), initials.split("; "), strict=False))]
    ]
    yield Corpus("wos, initials", rows.drop(columns="AF").assign(C1=addresses), truth)


def scores(found: np.ndarray, truth: np.ndarray) -> str:
    table = pd.DataFrame({"found": found, "truth": truth})[truth >= 0]
    both, ours, theirs = (
        table.groupby(by)["truth"].transform("size")
        for by in (["found", "truth"], "found", "truth")
    )
    precision, recall = (both / ours).mean(), (both / theirs).mean()
    is_exact = ((both == ours) & (both == theirs)).groupby(table["truth"]).all()
    top = is_exact[table["truth"].value_counts(sort=False).nlargest(50).index].sum()
    f = 2 * precision * recall / (precision + recall)
    return f"{f:.4f} | {precision:.3f} | {recall:.3f} | {top}"


class Labelled(NamedTuple):
    evidence: MentionEvidence
    truth: np.ndarray

    @classmethod
    def of(cls, corpus: Corpus) -> "Labelled":
        frames = dataset_to_frames(corpus.imported(people_by="name")).frames
        evidence = MentionEvidence(frames["members"], frames["hyperedges"], frames["links"])
        return cls(evidence, corpus.people_of(frames["members"]))

    def examples(self) -> tuple[np.ndarray, np.ndarray]:
        """Each pair that the rounds compare, and whether most of both is one person."""
        measures, answers, log_odds = [], [], MentionGroups.log_odds

        def recorded(groups: MentionGroups, pairs: GroupPairs) -> np.ndarray:
            counts = pd.DataFrame({"group": groups.labels, "person": self.truth})[self.truth >= 0]
            counts = counts.value_counts().reset_index().drop_duplicates("group")
            people = counts.set_index("group")["person"]
            ones, others = (people.reindex(side).to_numpy() for side in pairs)
            is_known = ~np.isnan(ones + others)
            if not self.evidence.addresses.matrix.nnz:
                # vispubdata's truth has "Huamin Qu" and "Qu, H." as two people, and the like.
                is_known &= groups.names[pairs.ones] == groups.names[pairs.others]
            measures.append(groups.measures(pairs.only(is_known)))
            answers.append((ones == others)[is_known])
            return log_odds(groups, pairs)

        with patch.object(MentionGroups, "log_odds", recorded):
            group_mentions(self.evidence)
        rows = np.unique(np.column_stack([np.vstack(measures), np.concatenate(answers)]), axis=0)
        return rows[:, :-1], rows[:, -1]


def refit(examples: list[tuple[np.ndarray, np.ndarray]]) -> None:
    """Each corpus counts the same."""
    measures, answers = map(np.concatenate, zip(*examples, strict=True))
    weights = np.concatenate([np.full(len(each), 3000 / len(each)) for _, each in examples])
    measures = np.column_stack([np.ones(len(measures)), measures]).astype(float)
    names, signs = ["constant", *MEASURES], 2 * answers - 1
    start = np.array([EXPECTED.get(name, 0) for name in names])

    def loss(x: np.ndarray) -> tuple[float, np.ndarray]:
        right = expit(signs * (measures @ x))
        chance = MISLABELLED + (1 - 2 * MISLABELLED) * right
        slopes = (1 - 2 * MISLABELLED) * right * (1 - right) / chance
        pull = PULL * (x - start)
        value = pull @ (x - start) / 2 - weights @ np.log(chance)
        return value, pull - measures.T @ (weights * signs * slopes)

    bounds = [(0 if each > 0 else None, 0 if each < 0 else None) for each in start]
    fitted = minimize(loss, start, jac=True, bounds=bounds).x
    WEIGHTS.update(zip(names, fitted.round(2).tolist(), strict=True))


def fit(labelled: dict[str, Labelled]) -> None:
    # Two mentions that both have an ORCID are one person more often than any two.
    fitted_on = [name for name in labelled if not name.startswith("wos") and "half" not in name]
    for _ in range(REFITS):
        examples = {name: each.examples() for name, each in labelled.items() if "wos" not in name}
        refit([examples[name] for name in fitted_on])
    print(f"WEIGHTS = {WEIGHTS}\n\n| Fitted without | F | Precision | Recall | Top 50 |")
    for name, (evidence, truth) in labelled.items():
        others = [each for each in fitted_on if not each.startswith(name.partition(",")[0])]
        others += [each for each in examples if "half" in each and "half" in name and each != name]
        refit([examples[each] for each in others])
        print(f"| {name} | {scores(group_mentions(evidence).people, truth)} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fit", action="store_true")
    given, data = parser.parse_args(), Path(os.environ["SOFTDHN_TEST_DATA"])
    if given.fit:
        fit({corpus.name: Labelled.of(corpus) for corpus in corpora(data)})
    else:
        print("| Corpus | Rule | F | Precision | Recall | Top 50 |\n|---|---|--:|--:|--:|--:|")
        for corpus in corpora(data):
            for rule in ("name", "evidence"):
                members = dataset_to_frames(corpus.imported(people_by=rule)).frames["members"]
                found = scores(members["vertex"].to_numpy(), corpus.people_of(members))
                print(f"| {corpus.name} | {rule} | {found} |", flush=True)
