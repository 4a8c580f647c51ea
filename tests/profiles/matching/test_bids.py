"""Bids, the fewest papers for a reviewer, and papers that need more or fewer."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.optimize import linprog

import softdhn
from softdhn.profiles.matching.bids import bid_table
from tests.profiles.matching.conference import COMMITTEE, submissions, write_roster

pytestmark = pytest.mark.filterwarnings("ignore::softdhn.utils.errors.SoftdhnWarning")


@pytest.fixture
def match(project):
    def run(papers, *bids, **options):
        table = pd.DataFrame(bids, columns=["paper", "reviewer", "bid"]) if bids else None
        usual = {"roster": write_roster(), "per_paper": 1, "encoder": "none", "bids": table}
        return softdhn.match(project, papers, **usual | options)

    return run


def test_a_bid_outweighs_a_small_gap_and_not_a_large_one(match):
    paper = submissions([7])
    first, second = match(paper, per_paper=2).assignments["name"]
    result = match(paper, (7, second, "Yes"), (7, "Ines Dray", "yes"), (7, "Zed Quorn", "yes"))
    assert result.assignments[["name", "bid"]].to_numpy().tolist() == [[second, "Yes"]]
    assert "A yes counts as 0.1 more affinity" in result.summary
    pd.testing.assert_frame_equal(result.affinity, match(paper).affinity)
    assert first not in match(paper, (7, first, "no")).assignments["name"].tolist()


def test_numbers_count_on_each_reviewers_own_scale():
    bids = bid_table(
        [(0, 1, "20"), (1, 1, "5X"), (2, 1, "-4"), (3, 1, "0"), (0, 2, "1"), (0, 3, "Low")]
    )
    assert bids["worth"].tolist() == [1, 0.25, -1, 1, -0.5]


@pytest.mark.parametrize("bid", ["No preference", "no opinion", "No conflict", "Not a conflict"])
def test_having_no_wish_is_not_a_no(match, bid):
    paper = submissions([7])
    best = match(paper).assignments["name"].tolist()
    assert match(paper, (7, best[0], bid)).assignments["name"].tolist() == best


def test_our_own_rows_can_be_fixed_or_forbidden_though_they_show_a_bid(match):
    paper = submissions([7])
    rows = match(paper, (7, "Odile Pike", "yes")).assignments
    assert match(paper, fix=rows).assignments["name"].tolist() == ["Odile Pike"]
    assert match(paper, conflicts=rows).conflicts["name"].tolist() == ["Odile Pike"]


@pytest.mark.parametrize(
    ("bid", "message"),
    [
        ((7, "Ines Dray", "gladly"), "row 1: the bid 'gladly' is not"),
        ((7, "Ines Dray", "no problem"), "row 1: the bid 'no problem' is not"),
        ((70, "Ines Dray", "yes"), "'70' is the id or title of none"),
        ((7, "Zed Quorn", "yes"), "no bid is by a reviewer"),
    ],
)
def test_a_bid_that_cannot_be_placed_is_refused(match, bid, message):
    with pytest.raises(softdhn.InputError, match=message):
        match(submissions([7]), bid)


def test_a_paper_says_how_many_reviewers_it_needs(match):
    papers = submissions([7, 8, 9]).assign(Reviewers=[4, None, 1])
    result = match(papers, per_paper=2)
    assert result.assignments["hyperedge"].value_counts().to_dict() == {"7": 4, "8": 2, "9": 1}
    assert "with 1 to 4 reviewers each" in result.summary
    with pytest.raises(softdhn.InputError, match="'8' has 'two' in its column 'Reviewers'"):
        match(papers.assign(Reviewers=["4", "two", ""]))


def test_the_least_load_is_met_or_refused(match):
    ice = submissions([4, 7, 10, 13])
    assert match(ice, per_paper=2, load=4).reviewers["load"].min() == 0
    roster = write_roster("limits.csv", limits={COMMITTEE[1]: 0})
    loads = match(ice, per_paper=2, min_load=1, roster=roster).reviewers["load"]
    assert loads.tolist() == [1] * 8 + [0]
    with pytest.raises(softdhn.InputError, match="fewer than --min-load 1 papers are left for"):
        match(ice, per_paper=2, min_load=1)
    with pytest.raises(softdhn.InputError, match="--min-load 3 is above the load, 2"):
        match(ice, min_load=3, load=2)


def test_full_reviewers_are_not_called_far(match):
    result = match(submissions([17, 32, 47, 62, 9]), load=1)
    assert "No reviewer is close" not in result.summary
    assert "The reviewers who are close to 1 paper are full" in result.summary
    assert result.weak.empty


def test_real_bids_get_nearly_the_best_total_by_their_own_values(project, real_data):
    bids = pd.read_csv(real_data / "truths/bids.csv.gz")
    papers, rows = np.unique(bids["paper"], return_inverse=True)
    people, columns = np.unique(bids["reviewer"], return_inverse=True)
    values = np.full((len(papers), len(people)), 0.25)
    values[rows, columns] = bids["bid"].map({"yes": 1, "maybe": 0.5, "conflict": 0})
    best = linprog(
        -values.ravel(),
        A_ub=sparse.kron(np.ones((1, len(papers))), sparse.eye(len(people))),
        b_ub=np.full(len(people), 9),
        A_eq=sparse.kron(sparse.eye(len(papers)), np.ones((1, len(people)))),
        b_eq=np.full(len(papers), 3),
        bounds=np.column_stack([np.zeros(values.size), values.ravel() > 0]),
    )
    addresses = pd.Index([f"r{each}@example.org" for each in people])
    Path("roster.txt").write_text("\n".join(addresses))
    found = softdhn.match(
        project,
        pd.DataFrame({"id": papers, "title": "Untitled"}),
        roster="roster.txt",
        bids=bids.assign(reviewer=addresses[columns]),
        load=9,
        conflicts="none",
        encoder="none",
    ).assignments
    chosen = values[
        papers.searchsorted(found["hyperedge"].astype(int)), addresses.get_indexer(found["email"])
    ]
    assert chosen.min() > 0
    assert chosen.sum() >= 0.97 * -best.fun
