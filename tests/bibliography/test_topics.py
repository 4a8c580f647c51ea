import json
from pathlib import Path

import pandas as pd
import pytest

from softdhn import InputError, import_bibliography, load_dataset
from softdhn.bibliography.paper_finder import citable_hyperedges
from softdhn.bibliography.topics import read_topic_files
from softdhn.utils.errors import SoftdhnWarning
from tests.bibliography.written import EXPORTS, PAPERS, openalex_works


def export(name):
    return {name: EXPORTS[name][0]}


def topics_of(dataset):
    return dataset.topics.fillna("").tolist()


@pytest.mark.parametrize(
    ("name", "topic"),
    [
        ("tabs.txt", "subjects"),
        ("tabs.txt", "wc"),
        ("a.nbib", "subjects"),
        ("2023.csv", "keywords"),
        ("2023.csv", "Author Keywords"),
    ],
)
def test_a_topic_is_never_in_the_text(read, name, topic):
    dataset = read(export(name), topic=topic)
    assert topics_of(dataset) == ["Bees", "Wax", "Bees; Wax", "Bees"]
    assert "Bees" not in " ".join(dataset.hyperedge_attributes.text)


def test_keywords_are_text_unless_they_are_the_topic(read):
    assert read(export("2023.csv")).hyperedge_attributes.text[2].endswith("Bees; Wax")


def test_the_commonest_topics_stay_and_any_json_field_can_be_one(read):
    dataset = read(export("tabs.txt"), topic="subjects", top_topics=1)
    assert topics_of(dataset) == ["Bees", "", "Bees", "Bees"]
    dataset = read(export("list.json"), topic="primary_topic.field.display_name")
    assert dataset.bins.names == ["Zoology"]


def test_with_no_topic_the_folder_is_unlabelled(imported):
    dataset = imported("bibliography", export("2023.csv"))
    assert dataset.bins is None
    assert dataset.vertex_names.tolist() == ["Küster, Ada", "van Loon, Bo", "Marsh, Cy"]
    tables = {path.stem for path in Path("out").glob("*.parquet")}
    assert tables == {"members", "hyperedges", "links", "vertices"}
    assert "4 of 4 references" in imported.printed
    import_bibliography("2023.csv", "again")
    assert load_dataset("again").fingerprint == dataset.fingerprint


def test_users_own_topics_by_id_doi_or_title(read):
    Path("first.csv").write_text(
        "Hyperedge;guess;Topic\n2-s2.0-1;x;old\nhttps://doi.org/10.4321/HIVE.2;x;Combs.\n"
        f"{PAPERS[2].title.upper()};x;combs\n10.4321/hive.4;x;\nnobody;x;lost\n"
    )
    pd.DataFrame({"DOI": [PAPERS[0].doi], "topic": ["Combs; Drift"]}).to_excel("second.xlsx")
    with pytest.warns(SoftdhnWarning, match=r"first.csv: .*: 1, such as row 6, 'nobody'"):
        dataset = read(export("2023.csv"), topics=["first.csv", "second.xlsx"])
    assert topics_of(dataset) == ["Combs; Drift", "Combs", "Combs", ""]

    given = read_topic_files([Path("first.csv")], citable_hyperedges(dataset))
    assert given.matched["hyperedge"].tolist() == dataset.hyperedges[:3].tolist()
    assert given.unmatched["row"].tolist() == [6]
    dataset = read(export("2023.csv"), topic="venue", topics="second.xlsx")
    assert topics_of(dataset)[:2] == ["Combs; Drift", "Wax Notes"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"topic": "subjects"}, "no record has 'subjects'.*The columns are: abstract, author "),
        ({"topic": "Title"}, "cannot be the topic"),
        ({"top_topics": 3}, "needs --topic"),
        ({"topic": "venue", "top_topics": 0}, "whole number above 0"),
        ({"topics": "2023.csv"}, "names hyperedge, topic"),
    ],
)
def test_a_mistake_is_named(read, options, message):
    with pytest.raises(InputError, match=message):
        read(export("2023.csv"), **options)


def test_too_many_topics_point_to_the_option(read):
    text = "Authors,Title,Keywords\nLi Y.,Wax," + ";".join(f"k{n}" for n in range(1001))
    with pytest.raises(InputError, match=r"1,001 topics.*--top-topics"):
        read({"a.csv": text}, topic="keywords")


@pytest.mark.parametrize("other", ["doi", "title"])
def test_the_users_own_numbering_names_no_paper(read, other):
    rows = [
        {"ID": k + 1, "Authors": "Marsh C.", "Title": p.title, "DOI": p.doi}
        for k, p in enumerate(PAPERS)
    ]
    pd.DataFrame(rows).rename(columns={"ID": "PMID"}).to_csv("papers.csv", index=False)
    named = [getattr(PAPERS[3], other), "10.4321/not.in.the.export"]
    pd.DataFrame({"id": [1, 2], other: named, "topic": ["Wax", "Lost"]}).to_csv("own.csv")
    with pytest.warns(SoftdhnWarning, match="fit no one hyperedge"):
        dataset = import_bibliography("papers.csv", topics="own.csv")
    assert topics_of(dataset) == ["", "", "", "Wax"]


def test_subjects_come_from_one_classification(read):
    works = [work | {"concepts": [{"display_name": "Biology"}]} for work in openalex_works()]
    works[0]["primary_topic"] = None
    assert topics_of(read({"a.json": json.dumps(works)}, topic="subjects"))[:2] == ["", "Wax"]
    for work in works:
        del work["primary_topic"]
    assert read({"a.json": json.dumps(works)}, topic="subjects").bins.names == ["Biology"]


@pytest.mark.parametrize(
    ("options", "command"),
    [("", "profile"), ("--topic subjects --top-topics 1", "profile"), ("--topic subjects", "fit")],
)
def test_the_next_command_suits_what_is_known(imported, options, command):
    imported("bibliography", export("tabs.txt"), *options.split())
    assert f"Next: softdhn {command} " in imported.printed
