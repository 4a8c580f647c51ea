import random

import pytest

from softdhn.bibliography.paper_finder import Citable, ReferenceIndex, split_references

OLD_DOI = "10.4321/(sici)1111-2222(199905)7:2<31::aid-hv4>3.0.co;2-x"
LONG = "Drift of bees between hives, in rows: a survey"
PAPERS = [
    Citable("drift", ["10.4321/hive.1", "PMID:55"], LONG, "van loon", "2011", "11", "101"),
    Citable("old", [OLD_DOI], "Bee wax", "kuster", "1999", "7", "031"),
    Citable("short", [], "Beekeeping; [Imkerei]", "marsh", "2015"),
    Citable("talk", [], "The weight of a comb in the winter months", "marsh", "2020"),
    Citable("article", [], "The weight of a comb in the winter months", "marsh", "2020", "9"),
]


@pytest.mark.parametrize(
    ("reference", "paper"),
    [
        ("https://doi.org/10.4321/HIVE.1.", "drift"),
        ("A text (doi:10.4321%2Fhive.1)", "drift"),
        ("Loon B, 2011, HIVE, DOI [DOI 10.4321/other, 10.4321/hive.1]", "drift"),
        ("Loon B, 2011, HIVE, DOI 10.4321/hive.12", None),
        (f"X Y, 1999, WAX, DOI {OLD_DOI.upper()}", "old"),
        ("Loon, B., (2011) Hive. PMID: 55", "drift"),
        ("VANLOON BJ, 2011, HIVE, V11, P101", "drift"),
        ("VAN LOON B, 2011, HIVE, V11, P101", "drift"),
        ("van Loon, BJ, 2011, HIVE, V11, P101", "drift"),
        ("Van Loon B.-J., Li Y., Hive, 11, 3-4, pp. 101-109, (2011)", "drift"),
        ("Küster, A., (1999) Wax, 7 (2), p. 31", "old"),
        ("Küster A, Li Y. Bee wax. Wax. 1999;7(2):31-9.", "old"),
        ("Marsh C, 2011, HIVE, V11, P101", None),
        ("Van Loon B, 2012, HIVE, V11, P101", None),
        ("Van Loon B, 2011, HIVE, V11, P1010", None),
        ("Loon B., Drift of <i>Bees</i> between hives in rows – a survey, Hive, (2011)", "drift"),
        (f"Loon, B., {LONG} (2011) Hive", "drift"),
        (f'B. Loon, "{LONG}," Hive, 2011.', "drift"),
        (f"Loon B., {LONG}, Hive, (2014)", None),
        (f"Loon B., {LONG} of Wales, Hive, (2011)", None),
        (f"Loon B., On the {LONG}, Hive, (2011)", None),
        ("Marsh C., Beekeeping, (2015)", "short"),
        ("Li Y., Smoke, Beekeeping, 3, (2015)", None),
        ("Marsh C., The weight of a comb in the winter months, Wax, 9, (2020)", "article"),
        ("Marsh C., The weight of a comb in the winter months, (2020)", None),
    ],
)
def test_a_reference_finds_its_paper_and_no_other(reference, paper):
    assert ReferenceIndex(PAPERS).find(reference) == paper


@pytest.mark.parametrize(
    ("cell", "count"),
    [
        (f"A B, 1999, WAX, DOI {OLD_DOI}; C D, 2001, HIVE", 2),
        (f"A B, 1999, WAX, DOI {OLD_DOI}\nC D, 2001, HIVE", 2),
        ("A B, 1999, WAX;C D, 2001, HIVE;", 2),
        ("Li Y.; Øst É.-F.; Marsh C., Wax, (2011); Loon, B.; Li, Y., Smoke, (2012)", 2),
        ("[Li, Y; Marsh, C]|[ur.1; ur.2]|Wax|2011;[Loon, B]|[]|Hive|2012", 2),
        ("W1|W2|W3", 3),
        ("2-s2.0-1;2-s2.0-2", 2),
    ],
)
def test_a_cell_is_split_between_its_references(cell, count):
    assert len(split_references(cell)) == count


@pytest.mark.parametrize("seed", range(3))
def test_the_index_agrees_with_comparing_every_pair(seed):
    draw = random.Random(seed)
    titles = {
        "A long study of the colony"
        + "".join(draw.choices([" wax", ", hives", ": smoke", " bees"], k=4))
        for _ in range(150)
    }
    papers = [Citable(t, [], t, "li", draw.choice(["2001", "2002"])) for t in sorted(titles)]
    index = ReferenceIndex(papers[::2])
    for paper in papers:
        year = draw.choice(["2001", "2002"])
        reference = f"Li Y., {paper.title.upper()}, Hive, ({year})"
        fitting = [
            p.title for p in papers[::2] if p.year == year and f" {p.title.upper()}," in reference
        ]
        assert index.find(reference) == next(iter(fitting), None)
