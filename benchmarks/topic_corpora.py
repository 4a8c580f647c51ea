"""Corpora in which every paper's topic is known, from the files in SOFTDHN_TEST_DATA.

A paper's text is its title and abstract, so that keywords and venues can serve as hidden topics.
"""

import csv
import os
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import softdhn
from softdhn.data.bins import Bins
from softdhn.data.labels import TopicShares

OTHER = "Other"
THREE_AREAS = "Planning and Scheduling", "AI Ethics, Trust, Fairness", "Search"
VIS_KEYWORDS = (
    "volume rendering; flow visualization; uncertainty; graph; isosurface; parallel coordinates; "
    "perception; virtual reality; topology; medical; text visualization; clustering; "
    "user study; graphics hardware; tensor; time series; geovisualization; molecular"
)
IOT_KEYWORDS = (
    "security; privacy; rfid; cloud computing; smart grid; smart home; smart city; health; "
    "big data; energy harvesting; routing; localization; middleware; semantic; agriculture; "
    "supply chain; 5g; vehic; trust; antenna; education; manufacturing; fog computing; social"
)
WOS_SUBJECTS, VENUES = 20, 5


def table(path, **options):
    return pd.read_csv(Path(os.environ["SOFTDHN_TEST_DATA"], path), dtype=str, **options)


def corpus(name, ids, titles, abstracts, authors, topics, references=None):
    """`authors` and `references` are lists with semicolons, and `topics` is indexed as they are."""

    def listed(cells, *columns):
        pairs = cells.str.split(";").explode().str.strip().replace("", None).dropna()
        return pd.DataFrame(dict(zip(columns, (ids[pairs.index], pairs), strict=True)))

    papers = pd.DataFrame({"hyperedge": ids, "text": titles + " " + abstracts.fillna("")})
    links = None if references is None else listed(references, "source", "target")
    return softdhn.dataset_from_frames(
        listed(authors, "hyperedge", "vertex"),
        hyperedges=papers.assign(topic=topics.dropna().groupby(level=0).agg(list)),
        links=links if links is None else links[links["target"].isin(ids)],
        name=name,
    )


def with_keywords(cells, keywords):
    """A row for each of `keywords` that starts a word in a paper's own."""
    found = {word: cells.str.contains(rf"(?i)\b{word}", na=False) for word in keywords.split("; ")}
    pairs = pd.DataFrame(found).rename(columns={"vehic": "vehicles"}).stack()
    return pairs[pairs].reset_index(level=1).iloc[:, 0]


def ijcai(name):
    rows = table("truths/ijcai.csv.gz")
    areas = rows["area"]
    if name == "ijcai-other":
        areas = areas.where(areas.isin(THREE_AREAS), OTHER)
    ids = rows.index.to_series().astype(str)
    return corpus(name, ids, rows["title"], rows["abstract"], rows["authors"], areas)


def vispubdata(name):
    rows = table("samples/vispubdata-1990-2015.csv.gz")
    topics = rows["Conference"].dropna()
    if name == "vis-keywords":
        topics = with_keywords(rows["Author Keywords"], VIS_KEYWORDS)
    rows = rows.loc[topics.index.unique()]
    columns = "Paper DOI", "Paper Title", "Abstract", "Deduped author names"
    return corpus(name, *(rows[each] for each in columns), topics, rows["References"])


def web_of_science(name):
    """The papers on the Internet of Things that have one of the keywords."""
    read = partial(table, sep="\t", quoting=csv.QUOTE_NONE, index_col=False)
    rows = pd.concat([read(f"exports/wos-tab-{n}.txt.gz") for n in range(1, 6)])
    rows = rows.drop_duplicates("UT").reset_index(drop=True)
    topics = with_keywords(rows["DE"], IOT_KEYWORDS)
    if name == "wos-subjects":
        subjects = rows["WC"][topics.index.unique()].str.split("; ").explode()
        topics = subjects[subjects.isin(subjects.value_counts().index[:WOS_SUBJECTS])]
    rows = rows.loc[topics.index.unique()]
    return corpus(name, rows["UT"], rows["TI"], rows["AB"], rows["AF"], topics)


def scopus(name):
    rows = table("exports/scopus.csv.gz").drop_duplicates("EID")
    venues = rows["Source title"]
    venues = venues.where(venues.isin(venues.value_counts().index[:VENUES]), OTHER)
    return corpus(name, rows["EID"], rows["Title"], rows["Abstract"], rows["Author(s) ID"], venues)


CORPORA = {
    "ijcai": ijcai,
    "ijcai-other": ijcai,
    "vispubdata": vispubdata,
    "vis-keywords": vispubdata,
    "wos-subjects": web_of_science,
    "wos-keywords": web_of_science,
    "scopus-venues": scopus,
}


def load(name):
    return CORPORA.get(name, softdhn.load_dataset)(name)


def names_of(whole):
    return {name: "" for name in whole.bins.names if name != OTHER}


def keeping(whole, kept, names=()):
    """As a user's project has it: a topic is a bin only if it is named, or some paper has it."""
    listed = whole.topic_shares.to_series()
    topics = TopicShares.from_series(
        whole.name, listed[listed.index.isin(kept)], len(whole.hyperedges)
    )
    bins = Bins([name for name in whole.bins.names if name in {*names, *topics.names}])
    labels = np.zeros((len(whole.vertices), len(bins.names)), np.float32)
    return replace(whole, topic_shares=topics, bins=bins, labels=labels)
