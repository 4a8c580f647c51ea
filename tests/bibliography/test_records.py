import random

import pytest

from softdhn.utils.errors import SoftdhnWarning
from tests.bibliography import written
from tests.bibliography.written import EXPORTS, PAPERS, table
from tests.samples import links_of, members_of

TITLE = "A census of the bees of one valley"


def papers(*rows):
    blank = dict.fromkeys(["EID", "DOI", "Volume"], "")
    return table([{"Authors": "Marsh C.", "Title": TITLE, "Year": 2020} | blank | r for r in rows])


def test_databases_are_merged_in_any_order(read):
    names = ["2023.csv", "tabs.txt", "list.json", "a.nbib", "a.ris", "a.bib"]
    alone = read({"2023.csv": EXPORTS["2023.csv"][0]})
    datasets = [
        read(
            {name: EXPORTS[name][0] for name in random.Random(seed).sample(names, 6)},
            topic="subjects",
        )
        for seed in range(3)
    ]
    assert len({dataset.fingerprint for dataset in datasets}) == 1
    assert (members_of(datasets[0]), links_of(datasets[0])) == (members_of(alone), links_of(alone))
    assert "records of a paper that another has too, merged: 20" in datasets[0].notes


def test_a_person_is_followed_from_one_database_to_another(read):
    """Scopus has two papers. The last, with its only author, is known through the third."""
    scopus = {"a.csv": table(written.scopus_rows(2016, PAPERS[::2]))}
    expected = {p.doi.lower(): {f"scopus:{n}" for _, _, n in p.authors} for p in PAPERS}
    for other in ("tabs.txt", "list.json"):
        assert members_of(read(scopus | {other: EXPORTS[other][0]})) == expected


def test_ids_tell_namesakes_apart_and_join_spellings(read):
    text = papers(
        {"Authors": "Li Y., Marsh C.", "Author(s) ID": "1;3;", "EID": "2-s2.0-1"},
        {"Authors": "Li Y., Marsh C.B., Swarm Study", "Author(s) ID": "2;3;", "EID": "2-s2.0-2"},
        {"Authors": "Li Y.", "Author(s) ID": "5.72E+10", "EID": "2-s2.0-3"},
        {
            "Authors": "[No author name available]",
            "Author(s) ID": "[No author id available]",
            "EID": "2-s2.0-4",
        },
    )
    dataset = read({"a.csv": text})
    assert list(members_of(dataset).values()) == [
        {"scopus:1", "scopus:3"},
        {"scopus:2", "scopus:3"},
        {"li, y"},
        set(),
    ]


@pytest.mark.parametrize(
    ("first", "second", "count"),
    [
        ({"DOI": "10.4321/AB"}, {"DOI": "https://doi.org/10.4321/ab", "Title": "Censo"}, 1),
        ({"DOI": "10.4321/ab"}, {"Title": TITLE.upper() + "."}, 1),
        ({"EID": "2-s2.0-1"}, {"EID": "2-s2.0-1", "Year": 2021}, 1),
        ({"Title": "Editorial"}, {"Title": "Editorial"}, 1),
        ({"Title": "Editorial", "Volume": 1}, {"Title": "Editorial"}, 2),
        ({"DOI": "10.4321/conference"}, {"DOI": "10.4321/journal"}, 2),
        ({"EID": "2-s2.0-1"}, {"EID": "2-s2.0-2"}, 2),
        ({"DOI": "10.4321/ab", "Volume": 1}, {"Volume": 2}, 2),
        ({"DOI": "10.4321/book"}, {"DOI": "10.4321/book", "Title": "Wax", "Authors": "Li Y."}, 2),
    ],
)
def test_what_counts_as_the_same_paper(read, first, second, count):
    assert len(read({"a.csv": papers(first), "b.csv": papers(second)}).hyperedges) == count


def test_ids_last_when_a_file_is_added_and_are_no_numbers(read):
    files = {
        "a.csv": papers({}, {"Title": "Wax", "EID": "2-s2.0-7"}),
        "b.csv": EXPORTS["pubmed.csv"][0],
    }
    before, after = read(files), read({"c.txt": EXPORTS["lens.csv"][0]} | files)
    assert set(before.hyperedges) < set(after.hyperedges)
    assert {name[:5] for name in before.hyperedges} == {"paper", "2-s2.", "PMID:"}


def test_references_that_all_miss_are_warned_of(read):
    with pytest.warns(SoftdhnWarning, match="none of the references in a.csv"):
        dataset = read({"a.csv": table(written.scopus_rows(2025, PAPERS[2:3]))})
    assert "0 of 2 references are to papers in the set" in " ".join(dataset.notes)


def test_a_name_is_one_person_wherever_its_surname_starts(read):
    names = [
        "Xiao Bin Li; Thi Le Nguyen; Ana Ruiz Soto; Li, Wei",
        "Li, Xiao Bin; Nguyen, Thi Le; Ruiz Soto, Ana; Wei, Li",
    ]
    rows = [{"Authors": each, "Title": f"Part {k}"} for k, each in enumerate(names)]
    first, second = members_of(read({"a.csv": table(rows)})).values()
    assert (len(first & second), len(first | second)) == (3, 5)


def test_endnotes_group_authors_are_no_people(read):
    authors = "".join(f"AU  - {name}\n" for name in ("World Bee Council,", "Suto,", "Orlo T.,"))
    dataset = read({"a.ris": f"TY  - JOUR\n{authors}TI  - {TITLE}\nER  - \n"})
    assert sorted(dataset.vertex_names) == ["Orlo T.", "Suto"]
    assert "group authors, such as consortia, dropped: 1" in dataset.notes
