"""All names and addresses are invented, in the forms that the databases use."""

import random
from itertools import pairwise, product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from softdhn import InputError
from softdhn.bibliography.institutions.addresses import addresses_in
from softdhn.bibliography.institutions.corrections import (
    correct_institutions,
    read_institutions,
    unknown_institutions,
)
from softdhn.bibliography.institutions.index import InstitutionIndex
from softdhn.bibliography.institutions.locating import locate
from softdhn.bibliography.institutions.unified import OUT_OF_ORDER, _best_scores
from softdhn.data.attributes import split_cells
from tests.bibliography.written import table, wos_tabs


@pytest.mark.parametrize(
    ("address", "names", "country"),
    [
        ("Tarn Univ, Dept Phys, Wuhan 430074, Peoples R China", "Tarn Univ", "CN"),
        ("Univ Tarn, Sch Biol, Tarn TA1 2RN, England", "Univ Tarn", "GB"),
        ("Fell Coll, Tarn, North Ireland", "Fell Coll", "GB"),
        ("Orlo Technol, Bloomington, MN 55435 USA", "Orlo Technol", "US"),
        ("UNIV TARN,DEPT CHEM,BERKELEY,CA 94720", "UNIV TARN", "US"),
        ("Tarn Univ, Atlanta, GA USA", "Tarn Univ", "US"),
        ("Tarn State Univ, Tbilisi, Georgia", "Tarn State Univ", "GE"),
        ("Tarn University, Atlanta, Georgia", "Tarn University", "US"),
        ("Tarn University, Santa Fe, New Mexico", "Tarn University", "US"),
        ("Univ Tarn, Windhoek, Namibia", "Univ Tarn", "NA"),
        ("Univ Tarn, Izmir, Turkiye", "Univ Tarn", "TR"),
        ("Wax Lab, Tarn University, 12 University Road, Oslo, Norway", "Tarn University", "NO"),
        ("Tarn University School of Medicine, Seoul, Korea, Republic of", "Tarn University", "KR"),
        ("Wax Institute, Tarn Academy of Science, Viet Nam", "Tarn Academy of Science", "VN"),
        ("Orlo Co., Ltd., Kyoto 600-8216, Japan. ada@example.org", "Orlo Co., Ltd.", "JP"),
        ("UMR CNRS 6283, Université de Tarn, Albi, France", "CNRS|Université de Tarn", "FR"),
        ("CNRS and Université de Tarn, Albi, France", "Université de Tarn|CNRS", "FR"),
        ("Agency for Wax, Honey and Bees, Singapore", "Agency for Wax, Honey and Bees", "SG"),
        ("University of California, Davis, CA, USA", "University of California, Davis", "US"),
        ("Department of Physics, 20080 Tarn, Spain", "", "ES"),
        ("云泽大学海洋学院", "云泽大学", ""),
        ("2.云泽科学院大学冰川系", "云泽科学院大学", ""),
        ("云泽科学院冰川研究所", "云泽科学院", ""),
        ("云泽地质大学(北岭)工程学院 北岭 100083", "云泽地质大学(北岭)", ""),
        ("国立大学法人雲沢大学大学院", "雲沢大学", ""),
        ("Senior Member IEEE", "", ""),
    ],
)  # fmt: skip
def test_an_address(address, names, country):
    (found,) = addresses_in(address)
    assert ("|".join(found.names), found.country) == (names, country)


def institutions(*addresses):
    rows = pd.DataFrame({"paper": range(len(addresses)), "affiliation": addresses})
    return locate(rows)["institution_spellings"].str.partition(" = ")[2].tolist()


ONE = [
    ("The National University of Tarn (NUT), Tarn, Peru", "Natl Univ Tarn, Dept Math, Tarn, Peru"),
    ("Fell Institute of Technology (FIT), Oslo, Norway", "Wax Lab, FIT, Bergen, Norway"),
    ("Universität Orlo, Orlo, Germany", "Orlo University, Orlo, Germany"),
    ("Venn Corp., Kyoto, Japan", "Venn Corporation, Austin, TX, United States"),
]
TWO = [
    ("Washington University, St. Louis, MO, USA", "University of Washington, Seattle, WA, USA"),
    ("Open University, Leeds, United Kingdom", "Open University, Raanana, Israel"),
    ("TU Wien, Vienna, Austria", "University of Vienna, Vienna, Austria"),
    ("Tarn University, Tarn, Peru", "Tarn Normal University, Tarn, Peru"),
    ("University of Texas, Austin, TX, USA", "University of Texas, El Paso, TX, USA"),
]


def test_spellings_are_joined_and_namesakes_are_not_in_any_order():
    addresses = [address for pair in ONE + TWO for address in pair]
    found = dict(zip(addresses, institutions(*addresses), strict=True))
    assert [found[one] == found[other] for one, other in ONE + TWO] == [True] * 4 + [False] * 5
    random.Random(0).shuffle(addresses)
    assert institutions(*addresses) == [found[address] for address in addresses]


def test_an_id_joins_the_names_that_a_database_gave_it():
    names = ["Tarn University [I1]", "Tarn University [I1]", "Tarn College [I1]", "Fell [I2]"]
    found = locate(pd.DataFrame({"paper": range(4), "institutions": names, "countries": "pe"}))
    assert found["institution_spellings"].str.partition(" = ")[2].tolist() == [
        *["Tarn University"] * 3,
        "Fell",
    ]
    assert set(found["countries"]) == {"PE"}


@pytest.fixture
def wos(read):
    north, south = "Univ Tarn N, Dept Wax, Tarn, Peru", "Univ Tarn S, Fell, Peru"
    orlo = "Orlo Inst Technol, Orlo, Scotland"
    papers = [
        (f"[Ash, Ada] {north}; [Birch, Bo] {orlo}", "Orlo Tech; Tarn System; North Tarn"),
        (f"[Ash, Ada; Birch, Bo] {north}", "Tarn System; North Tarn"),
        (f"[Ash, Ada] {south}; [Birch, Bo] {orlo}", "Orlo Tech; Tarn System; South Tarn"),
        (f"[Ash, Ada; Birch, Bo] {south}", "Tarn System; South Tarn"),
        (orlo, ""),
        ("", ""),
    ]
    rows = [
        {"PT": "J", "AU": "Ash, A; Birch, B", "AF": "Ash, Ada; Birch, Bo", "TI": f"Paper {k}"}
        | {"C1": addresses, "C3": unified, "PY": "2020", "UT": f"WOS:00{k}"}
        for k, (addresses, unified) in enumerate(papers)
    ]
    return read({"wos.txt": wos_tabs(rows)})


def counts(dataset):
    return split_cells(dataset.hyperedge_details["institutions"]).value_counts().to_dict()


def test_unified_names_go_to_the_authors_whose_address_they_are(wos):
    assert counts(wos) == {"Tarn System": 4, "Orlo Tech": 3, "North Tarn": 2, "South Tarn": 2}
    own = wos.memberships.set_index(["hyperedge", "position"])[["institutions", "countries"]]
    assert own.loc[0, 1].tolist() == ["North Tarn; Tarn System", "PE"]
    assert own.loc[0, 2].tolist() == own.loc[4, 1].tolist() == ["Orlo Tech", "GB"]
    assert own.loc[5].isna().all(axis=None)


def tied(read, *papers):
    """Each paper is addresses, with an author at each, and names. The result is the first's."""
    rows = []
    for number, (addresses, unified) in enumerate(papers):
        names = [f"Ash{'e' * k}, Ada" for k in range(len(addresses))]
        cell = "; ".join(f"[{name}] {each}" for name, each in zip(names, addresses, strict=True))
        # The authors are in another order than their addresses.
        rows.append({"PT": "J", "AF": "; ".join(names[::-1]), "TI": f"Paper {number}"})
        rows[-1] |= {"C1": cell, "C3": unified, "UT": f"WOS:00{number}"}
    dataset = read({"wos.txt": wos_tabs(rows)})
    members = dataset.memberships.query("hyperedge == 0").sort_values("position", ascending=False)
    return members["institutions"].tolist(), dataset.hyperedge_details["institutions"][0]


def test_a_unified_name_goes_to_its_abbreviation_and_other_addresses_keep_their_own(read):
    addresses = ["WEIR Digital AS, Oslo, Norway", "Orlomicroelectron, Albi, France", "Fell, Peru"]
    assert tied(read, (addresses, "Orlomicroelectronics"))[0] == [
        *("WEIR Digital AS", "Orlomicroelectronics", "Fell")
    ]


def test_a_firms_office_with_no_unified_name_follows_the_others(read):
    office = ["Orlomicroelectron Pvt Ltd, Pune, India"], ""
    head = ["Orlomicroelectron, Albi, France"], "Orlomicroelectronics"
    assert tied(read, office, head)[0] == ["Orlomicroelectronics"]


def test_unified_names_follow_the_order_of_the_addresses(read):
    addresses = ["Univ Tarn, Tarn, Peru", "Fell Coll, Leeds, England"]
    names = "Hive Works; University of Tarn; Fell College; Bumble Group"
    assert tied(read, (addresses, names))[0] == [
        *("Hive Works; University of Tarn", "Bumble Group; Fell College")
    ]


def test_a_name_that_may_be_of_either_address_is_only_the_papers(read):
    addresses = ["Univ Tarn, Tarn, Peru", "Fell Coll, Leeds, England"]
    paper = addresses, "University of Tarn; Hive Works; Fell College"
    assert tied(read, paper) == (
        ["University of Tarn", "Fell College"],
        "Hive Works; University of Tarn; Fell College",
    )
    other = addresses[1:], "Hive Works; Fell College"
    assert tied(read, paper, other)[0] == ["University of Tarn", "Fell College; Hive Works"]


def test_two_institutes_of_one_academy_keep_their_own_names(read):
    addresses = [f"Tarn Acad Sci, Inst {each}, Tarn, Peru" for each in ("Apiol", "Glaciol")]
    academy = "Tarn Academy of Sciences"
    names = f"{academy}; Institute of Apiology; {academy}; Institute of Glaciology"
    assert tied(read, (addresses, names))[0] == [
        f"Institute of {each}; {academy}" for each in ("Apiology", "Glaciology")
    ]


def test_the_alignments_scores_are_those_of_trying_every_one():
    draw = np.random.default_rng(0)
    for _ in range(20):
        names, fits = draw.choice([*"abc"], 4).tolist(), draw.random((4, 3))
        best = np.full(fits.shape, -np.inf)
        for places in product(range(3), repeat=4):
            for cuts in product([False, True], repeat=3):  # a new run may start at one place
                runs = np.cumsum(
                    [0, *(c or a != b for c, (a, b) in zip(cuts, pairwise(places), strict=True))]
                )
                if len(set(zip(runs, names, strict=True))) == 4:
                    back = (np.diff(runs) > 0) & (np.diff(places) <= 0)
                    score = fits[range(4), places].sum() - OUT_OF_ORDER * back.sum()
                    best[range(4), places] = np.maximum(best[range(4), places], score)
        assert _best_scores(fits, names) == pytest.approx(best)


def test_scopus_authors_get_their_own_addresses(read):
    tarn, fell = "Wax Lab, Tarn University, Tarn, Peru", "Fell College, Leeds, United Kingdom"
    row = {"Authors": "Ash A.; Birch B.", "Author(s) ID": "1; 2", "Title": "Wax", "Year": 2020}
    row |= {"Source title": "Hives", "EID": "2-s2.0-1", "Affiliations": f"{tarn}; {fell}"}
    row["Authors with affiliations"] = f"Ash A., {tarn}, {fell}; Birch B., {fell}"
    members = read({"scopus.csv": table([row])}).memberships
    assert members["institutions"].tolist() == ["Tarn University; Fell College", "Fell College"]
    assert members["countries"].tolist() == ["PE; GB", "GB"]


def test_a_new_address_finds_its_campus_and_not_the_whole_system(wos):
    index = InstitutionIndex(wos)
    assert index.find("Dept. of Bees, Orlo Institute of Technology, Orlo, UK") == {"Orlo Tech"}
    assert index.find(["Univ Tarn N, Tarn, Peru", "south tarn"]) == {"North Tarn", "South Tarn"}
    assert index.find("Venn University, Oslo, Norway") == index.find("") == set()


def test_corrections_join_rename_part_and_can_be_taken_back(wos):
    join, part = (True, ["north tarn", "South Tarn"]), (False, ["North Tarn", "South Tarn"])
    joined = correct_institutions(wos, [join, (True, ["Orlo Tech", "OIT"])])
    assert counts(joined) == {"Tarn System": 4, "South Tarn": 4, "OIT": 3}
    assert joined.memberships["institutions"][0] == "South Tarn; Tarn System"
    assert InstitutionIndex(joined).find("Orlo Inst Technol, Orlo, Scotland") == {"OIT"}
    assert counts(correct_institutions(wos, [join, part])) == counts(wos)
    parted = correct_institutions(wos, [(False, ["Univ Tarn N", "Tarn System"])])
    assert counts(parted) == counts(wos) | {"Tarn System": 2, "Univ Tarn N": 2}

    waiting = [(True, ["Nowhere", "Orlo Tech"]), (False, ["Elsewhere"])]
    assert counts(correct_institutions(wos, waiting)) == counts(wos)
    assert unknown_institutions(wos, [join, *waiting]) == ["Nowhere", "Elsewhere"]


def test_a_file_of_corrections():
    file = Path("mine.csv")
    file.write_text("Institution;Other;Same\nA;B;Yes\nC;D;\nE;F;no\n")
    assert read_institutions(file) == [(True, ["A", "B"]), (False, ["E", "F"])]
    file.write_text("institution,other,same\nA,B,perhaps\n")
    with pytest.raises(InputError, match="row 2"):
        read_institutions(file)
