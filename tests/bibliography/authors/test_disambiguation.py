import random
from pathlib import Path

import pandas as pd
import pytest

from softdhn.bibliography.authors.doubts import find_doubts
from softdhn.bibliography.authors.index import PeopleIndex
from softdhn.bibliography.authors.spellings import agreement, name_keys, split_name
from softdhn.bibliography.names import parse_author
from softdhn.utils.errors import InputError, SoftdhnWarning
from tests.bibliography.written import table

TOPICS = ["tides", "moss", "bees", "frost", "slate", "wax", "kelp", "dunes", "peat", "hail"]
OSLO = "Univ Oslo, Dept Geol, Oslo, Norway"
LIMA = "Inst Peruano Mar, Lab Acust, Lima, Peru"


def export(*papers):
    """Each paper is its authors, and perhaps the first author's address and ORCID."""
    rows = []
    for number, paper in enumerate(papers):
        names, address, orcid = (*([paper] if isinstance(paper, str) else paper), "", "")[:3]
        first = names.split(";")[0]
        rows.append(
            {"UT": f"WOS:{number}", "AF": names, "TI": TOPICS[number % 10], "PY": 2000 + number}
            | {"C1": address and f"[{first}] {address}"}
            | {"OI": orcid and f"{first}/0000-0001-0000-000{orcid}"}
        )
    return {"a.csv": table(rows)}


def first_authors(dataset):
    """The papers' numbers, grouped by the person who is their first author."""
    firsts = dataset.memberships.query("position == 1")
    numbers = pd.Series(dataset.hyperedges[firsts["hyperedge"]].str[4:].astype(int))
    return sorted(numbers.groupby(firsts["vertex"].to_numpy()).agg(sorted))


@pytest.mark.parametrize(
    ("one", "other", "fit"),
    [
        ("Müller, Jörg", "Mueller, Joerg", True),
        ("van der Loon, Bo", "Loon, Bo van der", True),
        ("Vanderloon, B.", "Bo van der Loon", True),
        ("Zhu, Jian-Gang", "Zhu, Jiangang", True),
        ("Zhu, JG", "Zhu, Jian Gang", True),
        ("Ruiz-Soto, Ana", "Ana Ruiz Soto", True),
        ("Ruiz Soto, Ana", "Ruiz, A.", True),
        ("Orlo, T., Jr.", "Orlo, Tom", True),
        ("Ivanov, Sergey", "Ivanov, Sergei", True),
        ("Marsh, Bill", "Marsh, William T.", True),
        ("Marsh, J. Tamsin", "Marsh, Tamsin", True),
        ("Orlo, T., Jr.", "Orlo, T., Sr.", False),
        ("Wang, Yao", "Wang, Yongyue", False),
        ("Wang, Yong", "Wang, Yongyue", False),
        ("Wang, X.Y.", "Wang, Y.", False),
        ("Lee, Seung Cheol", "Lee, Seungjun", False),
        ("Marsh, C.B.", "Marsh, Cy D.", False),
    ],
)
def test_which_spellings_can_be_one_name(one, other, fit):
    names = [split_name(parse_author(each).parts) for each in (one, other)]
    assert bool(agreement(*names)) == bool(agreement(*names[::-1])) == fit
    assert not fit or set(name_keys(names[0])) & set(name_keys(names[1]))


def test_spellings_are_joined_under_the_fullest_name(read):
    dataset = read(export("Kuster, A.", "Küster, Ada B.", "KUESTER, ADA", "Kuster, Bo"))
    assert first_authors(dataset) == [[0, 1, 2], [3]]
    ada = dataset.vertex_details.iloc[PeopleIndex(dataset).find("kuster, a").sure]
    assert ada["name"] == "Küster, Ada B."
    assert set(ada["spellings"].split("; ")) == {"Kuster, A.", "KUESTER, ADA"}


def test_namesakes_are_parted_and_their_old_id_leads_to_a_choice(read):
    files = export(
        *[("Wang, Wei; Orlo, Tamsin", OSLO), ("Wang, Wei; Venn, Pia", LIMA)] * 2,
        "Wang, W.; Venn, Pia",
    )
    dataset = read(files)
    assert first_authors(dataset) == [[0, 2], [1, 3, 4]]
    match = PeopleIndex(dataset).find("wang, wei")
    assert match.sure is None and len(match.possible) == 2
    by_name = read(files, people_by="name")
    assert first_authors(by_name) == [[0, 1, 2, 3], [4]]
    assert "wang, wei" in by_name.vertices


def test_a_slip_in_a_middle_initial_is_overruled_only_by_all_the_other_evidence(read):
    team = "; Venn, Pia; Quist, Hal"
    papers = [(f"Orlo, Tamsin {initial}.{team}", OSLO) for initial in "AAAE"]
    assert first_authors(read(export(*papers, ("Orlo, Tamsin K.", LIMA)))) == [[0, 1, 2, 3], [4]]


@pytest.mark.parametrize(
    ("usual", "other", "is_one"),
    [
        ("Harbeck, Tamsin D.", "Harbeckt, Tamsin D.", True),
        ("Harbeck, Tamsin", "Harbeek, Tamsin", True),
        ("Harbeck, Tamsin", "Harbcek, Tamsin", True),
        ("Harbeck, Tamsin", "Harbeck, Tamsim", True),
        ("Harbeck, Tamsin", "Harbekt, Tamsim", False),
        ("Harbeck, Mario", "Harbeck, Maria", False),
        ("Harbekov, T.", "Harbekova, T.", False),
        ("Kim, Minsoo", "Kim, Minwoo", False),
        ("Zhang, Tamsin", "Zheng, Tamsin", False),
    ],
)
def test_a_typo_is_overruled_by_the_address_and_the_coauthors(read, usual, other, is_one):
    team = "; Venn, Pia; Quist, Hal; Loon, Bo; Marsh, Cy; Dray, Ines"
    papers = [(name + team, OSLO) for name in (usual, usual, usual, other)]
    others = [(f"{topic.title()}, Ada", LIMA) for topic in TOPICS]
    dataset = read(export(*papers, *others))
    assert first_authors(dataset)[0] == ([0, 1, 2, 3] if is_one else [0, 1, 2])
    assert find_doubts(dataset).pairs.empty
    assert dataset.vertex_names[dataset.vertices.get_loc(parse_author(usual).key)] == usual


def test_a_typo_with_less_evidence_is_doubtful(read):
    dataset = read(export("Harbeck, Tamsin; Venn, Pia", "Harbeek, Tamsin; Venn, Pia"))
    (case,) = find_doubts(dataset).cases.itertuples()
    assert {case.name, case.other_name} == {"Harbeck, Tamsin", "Harbeek, Tamsin"}
    assert case.now == "two people"


def test_names_a_letter_apart_are_two_people_where_nothing_else_agrees(read):
    papers = [("Harbeck, Tamsin; Venn, Pia", OSLO), ("Harbeek, Tamsin; Quist, Hal", LIMA)]
    assert first_authors(read(export(*papers))) == [[0], [1]]


def test_an_initial_chains_no_two_names(read):
    papers = [(f"Wang, {name}; Orlo, Tamsin", OSLO) for name in ("Yao", "Y.", "Yongyue")]
    assert not any({0, 2} <= set(each) for each in first_authors(read(export(*papers))))


def test_two_authors_of_one_paper_are_two_people(read):
    dataset = read(export("Orlo, T.; Orlo, T.; Orlo, Tamsin", "Orlo, Tamsin"))
    assert (dataset.hypergraph.incidence.nnz, len(dataset.vertices)) == (4, 3)


def test_orcids_decide(read):
    papers = [("Orlo, Tamsin", OSLO, 1), ("Orlo, Tamsin", OSLO, 2), ("Quist, Tamsin", LIMA, 1)]
    assert first_authors(read(export(*papers))) == [[0, 2], [1]]


def test_an_id_that_many_names_bear_is_no_id(read):
    names = ["Orlo T.", "Venn P.", "Marsh C.", "Quist H.", "Loon B.", "Venn P."]
    rows = [
        {"Authors": n, "Author(s) ID": 0, "Title": t} for n, t in zip(names, TOPICS, strict=False)
    ]
    assert sorted(read({"a.csv": table(rows)}).vertex_names) == sorted(set(names))


def test_the_order_of_the_records_changes_nothing(read):
    draw = random.Random(0)
    names = [
        f"{s}, {g}" for s in ("Li", "Orlo", "Venn") for g in ("Y.", "Yao", "Yun", "Y.B.", "T.")
    ]
    papers = [("; ".join(draw.sample(names, 3)), draw.choice([OSLO, LIMA, ""])) for _ in range(60)]
    header, *rows = export(*papers)["a.csv"].splitlines()
    datasets = [read({"a.csv": "\n".join([header, *draw.sample(rows, 60)])}) for _ in range(3)]
    assert len({(each.fingerprint, *each.vertices) for each in datasets}) == 1
    members = datasets[0].memberships
    assert len(members) == 180
    for _, spellings in members.groupby("vertex")["spelling"]:
        assert not {"Yao", "Yun"} <= {each.partition(", ")[2] for each in spellings}


def test_the_doubtful_cases_filled_in_are_a_file_for_people(imported):
    files = export(
        *[("Wang, Yao; Orlo, Tamsin", OSLO)] * 3, *[("Wang, Yun; Orlo, Tamsin", OSLO)] * 3,
        ("Wang, Y.; Orlo, Tamsin", OSLO), "Li, W.", "Li, Wei",
    )  # fmt: skip
    assert first_authors(imported("bibliography", files)) == [[0, 1, 2], [3, 4, 5], [6], [7, 8]]
    assert "3 doubtful cases" in imported.printed
    cases = pd.read_csv("out/people_to_check.csv", dtype=str)
    assert sorted(cases["now"]) == ["one person", "two people", "two people"]
    assert "Both write with Orlo, Tamsin" in " ".join(cases["evidence"])

    cases["same"] = ["yes" if name == "Wang, Yun" else "no" for name in cases["other_name"]]
    cases.loc[len(cases)] = {"person": "Bo Loon", "other": "Cy Marsh", "same": "yes"}
    cases.to_csv("people.csv", index=False)
    dataset = imported("bibliography", files, "--people", "people.csv")
    assert first_authors(dataset) == [[0, 1, 2], [3, 4, 5, 6], [7], [8]]
    assert not Path("out/people_to_check.csv").exists()


def test_a_row_about_another_export_is_ignored_and_a_mistyped_one_stops_the_import(read):
    files = export("Marsh, Cy", "Harbeck, Tamsin")

    def people(*rows):
        Path("people.csv").write_text("\n".join(["label,replace by", *rows]))
        return first_authors(read(files, people="people.csv"))

    join = "Tamsin Harbeck,Cy Marsh"
    with pytest.warns(SoftdhnWarning, match="2, as .*row 2: nobody has the id or name 'Bo Loon'"):
        assert people("Bo Loon,Cy Marsh", "Tamsin Harbek,Tamsin Harbeck", join) == [[0, 1]]
    with pytest.raises(InputError, match="no row of --people can be used"):
        people("Bo Loon,Cy Marsh")
    with pytest.raises(InputError, match=r"row 2: .* Did you mean 'Harbeck, Tamsin'"):
        people("Tamsin Harbek,Cy Marsh", join)


def test_dblps_numbers_tell_namesakes_apart_and_are_no_part_of_a_name(read):
    names = ["Ines Dray 0001", "Ines Dray 0002", "0001, Ines Dray", "Omar Tolk 0003"]
    dataset = read(export(*[(f"{name}; Venn, Pia", OSLO) for name in names]))
    assert first_authors(dataset) == [[0, 2], [1], [3]]
    index = PeopleIndex(dataset)
    assert dataset.vertex_names[index.find("Tolk, Omar").sure] == "Omar Tolk"
    assert dataset.vertices[index.find("Ines Dray 0002").sure] == "dblp:dray, ines 0002"
    assert index.find("Ines Dray").sure is None
    assert index.find("Omar Tolk 0001").possible == []


def test_a_name_in_chinese_script_is_as_telling_as_it_is_long(read):
    sea, ice, other = "云泽大学海洋学院", "云泽大学冰川研究所", "北岭石油有限公司"
    rare = [("沈霁舟", sea), ("沈霁舟", ice)]
    dataset = read(export(*rare, ("王伟", sea), ("王伟", other), ("王伟", sea), ("王伟明", sea)))
    assert first_authors(dataset) == [[0, 1], [2, 4], [3], [5]]
