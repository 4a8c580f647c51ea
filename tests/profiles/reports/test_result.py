from dataclasses import replace
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

import softdhn
from softdhn.profiles.reports.tables import write_workbook
from softdhn.profiles.topics.questions import most_helpful, most_varied
from softdhn.profiles.wording import Noun
from tests.profiles import samples
from tests.profiles.samples import HOSTILE, profiles_of


@pytest.fixture
def profiles():
    return profiles_of(samples.from_topics())


def test_the_tables(profiles):
    assert profiles.vertices.iloc[0].to_dict() == pytest.approx(
        {"vertex": "007", "name": "Müller, Zoë", "hyperedges": 4, "known": 2, "radius": 0.2}
        | {"main_topic": "moss", "ferns": 0.2, "moss": 0.75, "name (bin)": 0.05}
    )
    papers = profiles.hyperedges.set_index("hyperedge")
    assert papers.loc["p2"].tolist() == ["Moss in gutters", "moss", "known", 1]
    assert papers.loc["p3"].tolist() == ["<b>Ferns</b> of chimneys", "ferns", "inferred", 0.7]


def test_ranking_is_by_expected_papers_and_not_by_share(profiles):
    ranked = profiles.rank("FERNS")
    assert ranked["vertex"].tolist() == ["NA", "twin-1", "007", "a&b?c#d", "twin-2"]
    assert ranked["expected"].tolist() == pytest.approx([1, 1, 0.8, 0.7, 0.3])
    mix = profiles.rank(["moss", "ferns", "moss"], without=["müller, zoë", "twin-2"])
    assert mix[["vertex", "expected"]].to_numpy().tolist() == [["NA", 2], ["twin-1", 1]]


def test_similar_people_have_enough_papers_to_compare(profiles):
    assert profiles.similar("NA")[["vertex", "likeness"]].to_numpy().tolist() == [
        ["007", 0.7],
        ["7", 0.5],
    ]
    ratings = profiles_of(samples.from_ratings())
    assert ratings.similar("good")["likeness"].tolist() == [0.8, 0.5]
    assert ratings.rank()["expected"].tolist() == pytest.approx([3.8, 3.4, 1.8])
    assert ratings.rank(5)["vertex"].tolist() == ["mixed", "good", "poor"]


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda result: result.rank("mos"), "Did you mean 'moss'"),
        (lambda result: result.similar("Lau, Y."), "2 authors are named .* twin-1, twin-2"),
        (lambda result: result.rank(without="Muller, Zoe"), "Did you mean 'Müller, Zoë'"),
        (lambda _: profiles_of(samples.from_nothing()).rank(), "no profiles yet"),
    ],
)
def test_a_wrong_name_is_explained(profiles, ask, message):
    with pytest.raises(softdhn.InputError, match=message):
        ask(profiles)


def test_text_in_the_workbook_stays_text(monkeypatch):
    texts = [HOSTILE, "{=A1}", "<r><t>x</t></r>", "#N/A", "007", "http://example.org", "@a"]
    monkeypatch.setattr("softdhn.profiles.reports.tables.MOST_ROWS", 4)
    table = pd.DataFrame({"=name": texts, "share": [0.25, np.nan, 0, 0, 0, 0, 1]})
    write_workbook(path := Path("book.xlsx"), {"a/b": table})
    sheets = openpyxl.load_workbook(path).worksheets
    cells = [row[0] for sheet in sheets for row in sheet.iter_rows()]
    assert [cell.value for cell in cells] == ["=name", *texts[:4], "=name", *texts[4:]]
    assert {cell.data_type for cell in cells} == {"s"}
    assert [cell.value for cell in sheets[0]["B"]] == ["share", 0.25, None, 0, 0]


def texts_dataset(texts):
    papers = [f"p{number:02}" for number in range(len(texts))]
    return softdhn.dataset_from_frames(
        pd.DataFrame({"hyperedge": papers, "vertex": papers}),
        hyperedges=pd.DataFrame({"hyperedge": papers, "text": texts}),
    )


def test_suggestions_are_uncertain_unknown_and_no_near_copies():
    original = "moss growth on north facing slate roofs of old barns"
    dataset = texts_dataset([original, f"Erratum: {original}", "ferns", "lichen", "turf"])
    probabilities = np.array([[0.5, 0.5], [0.51, 0.49], [0.99, 0.01], [0.7, 0.3], [0.5, 0.5]])
    assert most_helpful(dataset, probabilities, np.arange(5) != 4, 5).tolist() == [0, 3, 2]


def test_the_first_suggestions_cover_every_subject():
    subjects = ["moss slate roof"] * 20 + ["cod trawl quota"] * 3 + ["ice floe drift"] * 3
    dataset = texts_dataset([f"{words} own{number}" for number, words in enumerate(subjects)])
    chosen = most_varied(dataset, np.ones(26, bool), 3)
    assert {subjects[paper] for paper in chosen} == set(subjects)


def test_only_a_clearly_contradicted_topic_with_enough_examples_is_doubted():
    papers = [f"p{number}" for number in range(7)]
    dataset = softdhn.dataset_from_frames(
        pd.DataFrame({"hyperedge": papers, "vertex": "v"}),
        hyperedges=pd.DataFrame({"hyperedge": papers, "topic": ["a"] * 6 + ["b"]}),
    )
    probabilities = np.array([0.9, 0.9, 0.1, 0.4, 0.9, 0.9, 0.99])
    estimate = samples.averaged(dataset, dataset.hyperedge_topics.toarray())
    doubted = profiles_of(
        replace(estimate, held_out=np.c_[probabilities, 1 - probabilities])
    ).to_check
    assert doubted[["hyperedge", "known_as", "guess"]].to_numpy().tolist() == [["p2", "a", "b"]]


def test_plurals():
    words = ["author", "company", "day", "class", "person"]
    assert [Noun.from_singular(word).many for word in words] == [
        *("authors", "companies", "days", "classes", "people")
    ]
