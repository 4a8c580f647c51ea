from pathlib import Path

import pandas as pd
import pytest

from softdhn import InputError, import_bibliography
from softdhn.bibliography.authors.corrections import Correction, correct_people, resolve_row
from softdhn.bibliography.authors.index import PeopleIndex
from softdhn.bibliography.thesaurus import read_people
from softdhn.data.assembly import DatasetFrames
from softdhn.data.card import Card
from tests.bibliography.written import table
from tests.samples import members_of

ORCID = "0000-0002-1825-0097"
LISTS = [
    "Orlo, Tamsin; Venn, Pia",
    "Orlo, Tamsin; Marsh, Cy",
    "Orlo, Tamsin; Küster, Ada",
    "Quist, Tamsin; Wang, Yao",
    "Wang, Yongyue; Marsh, Cy",
]


@pytest.fixture
def dataset():
    rows = [
        {"AF": names, "TI": f"Paper {k}", "DI": f"10.5555/{k}", "UT": f"WOS:{k}", "SO": "AB"[k % 2]}
        | {"OI": f"Orlo, T./{ORCID}" * (k == 0)}
        for k, names in enumerate(LISTS)
    ]
    Path("a.csv").write_text(table(rows), encoding="utf-8")
    return import_bibliography("a.csv", topic="venue")


def papers_by_name(dataset, start):
    found = {}
    for paper, vertices in members_of(dataset).items():
        for vertex in vertices:
            found.setdefault(vertex, []).append(int(paper[-1]))
    return sorted(papers for vertex, papers in found.items() if vertex.startswith(start))


def told(dataset, text):
    Path("people.csv").write_text(text, encoding="utf-8")
    rows = read_people(Path("people.csv"))
    return correct_people(dataset, [resolve_row(row, dataset) for row in rows])


@pytest.mark.parametrize(
    ("text", "sure", "possible"),
    [
        ("orlo, tamsin", "orlo, tamsin", 1),
        (f"https://orcid.org/{ORCID}", "orlo, tamsin", 1),
        ("T. Orlo", "orlo, tamsin", 1),
        ("ORLO Tamsin", "orlo, tamsin", 1),
        ("Ada Kuester", "kuster, ada", 1),
        ("Y. Wang", None, 2),
        ("Tom Orlo", None, 0),
        ("0000-0001-5109-3700", None, 0),
    ],
)
def test_a_person_is_found(dataset, text, sure, possible):
    match = PeopleIndex(dataset).find(text)
    assert (None if match.sure is None else dataset.vertices[match.sure]) == sure
    assert len(match.possible) == possible


def test_an_orcid_counts_for_more_than_a_name(dataset):
    index = PeopleIndex(dataset)
    assert index.find("Tamsin Quist", [ORCID]) == index.find("Tamsin Orlo")
    assert index.find("Tamsin Orlo", ["0000-0001-5109-3700"]).possible == []


def test_a_join_keeps_the_old_id_and_counts_the_topics_anew(dataset):
    joined = told(dataset, 'person,other,same\nTamsin Quist,"Orlo, T.",Yes\nCy Marsh,Pia Venn,\n')
    assert papers_by_name(joined, "orlo") == [[0, 1, 2, 3]]
    assert len(joined.vertices) == len(dataset.vertices) - 1
    person = PeopleIndex(joined).find("quist, tamsin").sure
    assert joined.labels[person].tolist() == [0.5, 0.5]
    assert joined.vertex_details["orcid"][person] == ORCID


@pytest.mark.parametrize("is_first", [True, False])
@pytest.mark.parametrize(
    ("usual", "rare", "name", "orcid"),
    [
        (("Orlo, Tam", ORCID), ("Vandermissen, Tamsin", "0000-0001-5109-3700"), "Orlo, Tam", ORCID),
        (("Orlo, T.", ORCID), ("Quist, Tamsin", ""), "Orlo, T.", ORCID),
        (("Orlo, T.", ""), ("Orlo, Tamsin", ORCID), "Orlo, Tamsin", ORCID),
    ],
)
def test_a_small_record_only_fills_the_gaps_of_a_large_one(usual, rare, name, orcid, is_first):
    authors = [usual, (usual[0], ""), (usual[0], ""), rare]
    rows = [
        {"AF": author, "TI": f"Paper {k}", "UT": f"WOS:{k}", "OI": id and f"{author}/{id}"}
        for k, (author, id) in enumerate(authors)
    ]
    Path("a.csv").write_text(table(rows), encoding="utf-8")
    dataset = import_bibliography("a.csv", people_by="name")
    dataset = correct_people(dataset, [Correction(False, [0, 1, 2], [3])])
    assert len(dataset.vertices) == 2
    sides = ([0], [3]) if is_first else ([3], [0])
    joined = correct_people(dataset, [Correction(True, *sides)])
    assert joined.vertex_names.tolist() == [name]
    assert joined.vertex_details["orcid"].tolist() == [orcid]
    assert {name, *joined.vertex_details["spellings"]} == {usual[0], rare[0]}


def test_papers_are_parted_by_doi_or_title(dataset):
    parted = told(dataset, "person,papers,same\nTamsin Orlo,10.5555/1 | paper 2,no\n")
    assert papers_by_name(parted, "orlo") == [[0], [1, 2]]
    assert len(PeopleIndex(parted).find("Tamsin Orlo").possible) == 2
    assert parted.vertex_details["orcid"].count() == 1


def test_a_later_correction_counts_for_more(dataset):
    orlo = dataset.memberships.query("spelling == 'Orlo, Tamsin'").index.tolist()
    part, join = (Correction(is_same, orlo[:2], orlo[2:]) for is_same in (False, True))
    assert papers_by_name(correct_people(dataset, [join, part]), "orlo") == [[0, 1], [2]]
    assert members_of(correct_people(dataset, [part, join])) == members_of(dataset)


@pytest.mark.parametrize(
    ("row", "problem"),
    [
        ("Tamsin Orlo,Pia Venn,,yes", "two authors of 'Paper 0' cannot be one person"),
        ("Y Wang,Pia Venn,,yes", "fits several people"),
        ("Bo Loon,Pia Venn,,yes", "nobody has"),
        ("Pia Venn,,Paper 1,no", "is no author of"),
        ("Pia Venn,,Paper 9,no", "no paper has"),
        ("Pia Venn,Cy Marsh,,maybe", "yes, no or blank"),
    ],
)
def test_a_row_that_cannot_be_followed_is_named(dataset, row, problem):
    with pytest.raises(InputError, match=f"people.csv, row 2: .*{problem}"):
        told(dataset, f"person,other,papers,same\n{row}\n")


def test_any_dataset_can_be_corrected():
    members = pd.DataFrame({"hyperedge": list("pqrs"), "vertex": list("aabc")})
    dataset = DatasetFrames({"members": members}, Card(), []).assemble("plain")
    changed = correct_people(dataset, [Correction(True, [0], [2]), Correction(False, [0, 2], [1])])
    assert changed.vertex_names.tolist() == ["a", "a", "c"]
    assert members_of(changed)["r"] == {"a"} != members_of(changed)["q"]
    assert PeopleIndex(changed).find("b").sure == 0
