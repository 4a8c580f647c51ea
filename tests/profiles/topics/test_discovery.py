import numpy as np
import pandas as pd
import pytest

import softdhn
from softdhn.profiles.topics.discovery import discover, find_clusters
from softdhn.profiles.topics.keywords import Phrases
from softdhn.utils.errors import InputError, SoftdhnWarning
from tests.encoding import WordHasher
from tests.profiles.samples import from_histograms

SUBJECTS = {
    "sea ice": (30, ["floes", "brine", "albedo", "thaw"]),
    "coral reefs": (20, ["polyps", "lagoon", "atoll", "algae"]),
    "peat bogs": (10, ["moss", "methane", "tannin", "heather"]),
}


def papers():
    random, rows = np.random.default_rng(0), []
    for subject, (count, words) in SUBJECTS.items():
        for number in range(count):
            title = f"On {subject} in the {number}th year"
            abstract = " and the ".join([*random.choice(words, 2), "field data"])
            rows.append(
                (f"{subject} {number}", f"{subject} {number % 3}", title, f"{title}. {abstract}")
            )
    return pd.DataFrame(rows, columns=["hyperedge", "vertex", "name", "text"])


def dataset_of(table):
    return softdhn.dataset_from_frames(
        table[["hyperedge", "vertex"]],
        hyperedges=table.drop(columns="vertex"),
        nouns=("author", "paper"),
    )


@pytest.mark.parametrize("encoder", [None, WordHasher()])
def test_it_finds_the_subjects_and_names_them(encoder):
    table = discover(dataset_of(papers()), 3, encoder)
    assert list(table) == ["topic", "description", "papers", "typical 1", "typical 2", "typical 3"]
    assert table["topic"].tolist() == ["Sea ice", "Coral reefs", "Peat bogs"]
    assert table["papers"].tolist() == [30, 20, 10]
    for (subject, (_, words)), row in zip(SUBJECTS.items(), table.to_numpy(), strict=True):
        first, *others = row[1].split(", ")
        assert first == subject and others and set(others) <= set(words)
        assert len(set(row[3:])) == 3 and all(subject in title for title in row[3:])


def test_the_order_of_rows_changes_nothing_and_names_differ():
    table = discover(dataset_of(papers()), 12)
    pd.testing.assert_frame_equal(table, discover(dataset_of(papers()[::-1]), 12))
    assert table["topic"].str.casefold().nunique() == 12 and table["papers"].sum() == 60


def test_a_paper_with_no_known_word_follows_its_authors_or_is_left_out():
    table = papers()
    table.loc[60] = "z bare", "peat bogs 0", "?", "Zzz"
    table.loc[61] = "z lone", "nobody", "?", "Yyy"
    dataset = dataset_of(table)
    members = find_clusters(
        dataset, Phrases.from_text(dataset.hyperedge_attributes.text), 3, None
    ).members
    assert members[-2:].tolist() == [[False, False, True], [False, False, False]]


def test_with_no_titles_the_text_stands_in():
    table = discover(dataset_of(papers().drop(columns="name")), 3)
    assert table["typical 1"][0].startswith("On sea ice") and table["topic"][0] == "Sea ice"


@pytest.mark.parametrize("texts", [["sea ice", "peat bogs"], ["sea ice", "sea ice"]])
def test_copies_of_a_few_texts_give_fewer_topics(texts):
    table = pd.DataFrame({"hyperedge": range(20), "vertex": range(20), "text": texts * 10})
    with pytest.warns(SoftdhnWarning, match=f"only {len(set(texts))} of the 4"):
        assert len(discover(dataset_of(table), 4)) == len(set(texts))


def test_what_cannot_be_done_is_refused():
    for count, message in {1: "from 2 to 200", 201: "from 2 to 200", 21: "need 63 papers"}.items():
        with pytest.raises(InputError, match=message):
            discover(dataset_of(papers()), count)
    with pytest.raises(InputError, match="has none"):
        discover(from_histograms().dataset, 2)
