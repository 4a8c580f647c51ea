"""Nobody drops off the roster."""

from pathlib import Path

import pandas as pd
import pytest

import softdhn
from softdhn.bibliography.institutions.domains import own_domain
from tests.profiles.matching.conference import FIELDS

pytestmark = pytest.mark.filterwarnings("ignore::softdhn.utils.errors.SoftdhnWarning")

PAPER = pd.DataFrame([{"id": 1, "title": "Reefs", "abstract": FIELDS[1], "authors": "Uma Senn"}])
FORM = Path("out/who-is-who-1.csv")


@pytest.fixture(scope="module")
def namesakes(tmp_path_factory):
    """Two people are called Lin Orvik. The one on ice has more papers, and wrote with Pia Lund."""
    rows = [
        ("Floes", "Orvik, Lin (1); Lund, Pia (3)", 0, "Tarn University"),
        ("Ponds", "Orvik, Lin (1)", 0, "Tarn University"),
        ("Larvae", "Orvik, Lin (2)", 1, "Keld Institute of Technology"),
        ("Lava", "Dray, Ines (4)", 2, "Lusk University"),
    ]
    table = pd.DataFrame(rows, columns=["Title", "Author full names", "Abstract", "Affiliations"])
    table["Abstract"] = [FIELDS[each] for each in table["Abstract"]]
    table["Authors"] = table["Author full names"].str.replace(r" \(\d\)", "", regex=True)
    table["Author(s) ID"] = table["Author full names"].str.findall(r"\d").str.join("; ")
    folder = tmp_path_factory.mktemp("namesakes")
    table.assign(Year=2023, EID="2-s2.0-" + table.index.astype(str)).to_csv(
        folder / "own.csv", index=False
    )
    softdhn.profile(folder / "own.csv", out=folder / "project", track="none")
    return folder / "project"


@pytest.fixture
def match(namesakes):
    def run(roster, papers=PAPER, **options):
        Path("roster.csv").write_text(roster)
        return softdhn.match(
            namesakes, papers, roster="roster.csv", per_paper=1, encoder="none", **options
        )

    return run


def reviewers(result):
    return sorted(result.reviewers["vertex"])


@pytest.mark.parametrize(
    ("roster", "vertex"),
    [
        ("name,affiliation\nLin Orvik,Keld Inst. of Technology", "scopus:2"),
        ("Lin Orvik (University of Tarn)", "scopus:1"),
        ("name,email\nLin Orvik,lo@cs.tarn.ac.uk", "scopus:1"),
        ("name,email\nL. Orvik,lo@kit.example", "scopus:2"),
        ("name,email\nInes Marsh,ines.dray@gmail.com", "scopus:4"),
        ("email\nlin.orvik@keld.example", "scopus:2"),
        ("E-mail,limit\nines.dray@gmail.com,2", "scopus:4"),
    ],
)
def test_an_affiliation_or_an_address_decides(match, roster, vertex):
    assert reviewers(match(roster)) == [vertex]


def test_a_doubt_stops_with_a_form_and_the_same_command_accepts_it(match):
    roster = "name,email\nLin Orvik,lo@gmail.com\nInes Dray,id@gmail.com\nZed Quorn,zq@gmail.com"
    with pytest.raises(softdhn.InputError, match="the first: scopus:1, scopus:2"):
        match(roster)
    with pytest.raises(softdhn.InputError, match=r"who-is-who-1.csv .* the same command"):
        match(roster, out="out")
    form = pd.read_csv(FORM).fillna("")
    assert form[["mark", "vertex"]].to_numpy().tolist() == [
        ["x", "scopus:1"],
        ["", "scopus:2"],
        ["", "none"],
    ]
    assert form["titles"][1] == "Larvae"
    assert reviewers(match(roster, out="out")) == ["roster:zq@gmail.com", "scopus:1", "scopus:4"]

    form.assign(mark=["", "X", ""]).to_csv(FORM, sep=";", index=False)
    result = match(roster, out="out")
    assert reviewers(result) == ["roster:zq@gmail.com", "scopus:2", "scopus:4"]
    assert result.changes.empty  # the same address was invited
    form.assign(mark="x").to_csv(FORM, index=False)
    with pytest.raises(softdhn.InputError, match=r"mark one row for .*3 are marked"):
        match(roster, out="out")


def test_a_mistyped_name_is_no_stranger(match):
    with pytest.raises(softdhn.InputError, match="the first: scopus:1, scopus:2"):
        match("Lin Orvick\nInes Dray")


def test_two_reviewers_of_one_name_stay_two(match):
    roster = "name,email\nInes Dray,a@gmail.com\nInes Dray,b@gmail.com\nInes Dray,A@gmail.com"
    with pytest.raises(softdhn.InputError, match="meant by 2 lines"):
        match(roster, out="out")
    with pytest.warns(match="the same person as another: Ines Dray, Ines Dray"):
        assert reviewers(match(roster, out="out")) == ["roster:b@gmail.com", "scopus:4"]


def test_the_form_does_not_propose_someone_whom_another_line_has(match):
    roster = "Lin Orvik (Tarn University)\nL. Orvik"
    with pytest.raises(softdhn.InputError, match="meant by 1 line "):
        match(roster, out="out")
    assert reviewers(match(roster, out="out")) == ["scopus:1", "scopus:2"]


@pytest.mark.parametrize("row", [{"authors": "Pia Lund"}, {"affiliations": "Tarn University"}])
def test_every_candidates_conflicts_count(match, row):
    result = match("Lin Orvik (Keld Institute of Technology)\nInes Dray", PAPER.assign(**row))
    assert result.conflicts[["vertex", "cause"]].to_numpy().tolist() == [["scopus:2", "namesake"]]
    assert result.assignments["vertex"].tolist() == ["scopus:4"]


def test_a_candidate_is_no_outsider(match):
    papers = PAPER.assign(title="Ice", abstract=FIELDS[0])
    result = match("Lin Orvik (Keld Institute of Technology)", papers)
    assert result.weak["outsiders"].tolist() == ["Lund, Pia"]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ({"authors": "Uma Senn; Zed Quorn"}, "author"),
        ({"authors": "Uma Senn, supervised by Prof. Z. Quorn"}, None),
        ({"emails": "zq@weir.example"}, "author"),
        ({"emails": "us@bio.weir.example"}, "e-mail domain"),
        ({"Domains": "ulm.example; weir.example"}, "e-mail domain"),
        ({"affiliations": "Skarv University"}, "institution"),
    ],
)
def test_a_reviewer_with_no_paper_has_conflicts_too(match, row, cause):
    roster = (
        "name,email,affiliation\nZed Quorn,zq@weir.example,Skarv University\nInes Dray,i@qq.com,"
    )
    bids = pd.DataFrame({"paper": [1], "reviewer": "Zed Quorn", "bid": "yes"})
    assert match(roster, bids=bids).assignments["name"].tolist() == ["Zed Quorn"]
    result = match(roster, PAPER.assign(**row), bids=bids)
    assert result.assignments["name"].tolist() == ["Dray, Ines"]
    assert cause in (None, *result.conflicts["cause"])


@pytest.mark.parametrize(
    ("address", "domain"),
    [
        ("a@cs.tarn.edu", "tarn.edu"),
        ("a@mail.tarn.edu.cn", "tarn.edu.cn"),
        ("a@inf.tarn.de", "tarn.de"),
        ("ac.uk", ""),
        *((f"a@{each}", "") for each in ("GMail.com", "yahoo.co.jp", "vip.163.com", "acm.org")),
    ],
)
def test_a_domain_is_the_institutions_and_no_public_providers(address, domain):
    assert own_domain(address) == domain
