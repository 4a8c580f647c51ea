"""A second run into one folder moves no invitation without saying so, and why."""

import json
import random
from pathlib import Path

import pandas as pd
import pytest

import softdhn
from tests.profiles.matching.conference import (
    COMMITTEE,
    PAPERS,
    pairs_of,
    submissions,
    write_roster,
)

pytestmark = pytest.mark.filterwarnings("ignore::softdhn.utils.errors.SoftdhnWarning")

NAMES = {person.email: person.name for person in COMMITTEE}


@pytest.fixture
def match(project):
    write_roster()

    def run(papers=None, **options):
        papers = submissions() if papers is None else papers
        usual = {"roster": "roster.csv", "encoder": "none", "out": "out"}
        return softdhn.match(project, papers, **usual | options)

    return run


def table(*pairs):
    return pd.DataFrame(pairs, columns=["paper", "email"])


def changes(result, kind):
    rows = result.changes[result.changes["change"] == kind]
    return {(int(row.hyperedge), row.email): row.cause for row in rows.itertuples()}


def test_late_withdrawn_and_declined_papers_move_nothing_else(match):
    before = pairs_of(match(per_paper=2, load=4))
    declined = min(before)
    papers = submissions([*PAPERS, 13, 14]).assign(status="")
    papers.loc[papers["id"] == 9, "status"] = "withdrawn"
    result = match(papers, conflicts=table(declined))
    freed = {pair: "the paper is withdrawn or no longer given" for pair in before if pair[0] == 9}
    assert changes(result, "dropped") == freed | {declined: "conflict: On your list"}
    assert sorted((paper, cause) for (paper, _), cause in changes(result, "added").items()) == [
        (1, "replaces a dropped reviewer"),
        *[(13, "a new paper")] * 2,
        *[(14, "a new paper")] * 2,
    ]
    assert "Round 2: 19 pairs kept, 5 added and 3 dropped." in result.summary
    assert len(pd.read_csv("out/changes.csv")) == 8

    again = match(papers[papers["id"] != 9], conflicts=table((9, declined[1])))
    assert again.changes.empty
    assert again.conflicts.query("cause == 'listed earlier'")["name"].tolist() == [
        NAMES[declined[1]]
    ]


def test_any_sequence_of_rounds_lists_exactly_what_moved(match):
    chance = random.Random(0)
    ever_declined = set()
    before = pairs_of(match(per_paper=2, load=6))
    for _ in range(6):
        ids = chance.sample(range(1, 16), 12)
        people = chance.sample(COMMITTEE, 9)
        limits = {chance.choice(people): chance.randrange(3)}
        write_roster(people=people, limits=limits)
        here = {(paper, person.email) for paper in ids for person in people}
        declined = chance.sample(sorted(before & here), 2)
        ever_declined.update(declined)
        result = match(submissions(ids), conflicts=table(*declined), fair=chance.random() < 0.5)
        after = pairs_of(result)
        assert changes(result, "added").keys() == after - before
        assert changes(result, "dropped").keys() == before - after
        assert ever_declined.isdisjoint(after)
        limited = {person.email for person in limits}
        assert {pair for pair in before & here if pair[1] not in limited} - ever_declined <= after
        assert (result.reviewers["load"] <= result.reviewers["limit"]).all()
        assert result.reviewers["limit"].max() == 6
        before = after


def test_a_pair_that_became_a_conflict_is_dropped_unless_it_is_forced(match):
    pair = max(pairs_of(match(per_paper=2)))
    papers = submissions().assign(Supervisor="")
    papers.loc[papers["id"] == pair[0], "Supervisor"] = NAMES[pair[1]]
    assert "in the column “Supervisor”" in changes(match(papers), "dropped")[pair]
    result = match(papers, fix=table(pair))
    assert changes(result, "added") == {pair: "fixed"}
    assert list(changes(result, "dropped").values()) == ["a fixed pair took its place"]
    assert match(papers).changes.empty
    assert changes(match(papers, conflicts=table(pair)), "dropped") == {
        pair: "conflict: On your list"
    }


def test_no_limit_is_raised_unasked(match):
    before = pairs_of(match(per_paper=2))
    stored = Path("out/rounds.json").read_bytes()
    with pytest.raises(softdhn.InputError, match=r"may take 36\. Set --load 5"):
        match(submissions([*PAPERS, *range(13, 22)]))
    assert Path("out/rounds.json").read_bytes() == stored
    assert before < pairs_of(match(submissions([*PAPERS, *range(13, 22)]), load=5))


def test_anew_starts_over_and_keeps_the_old_file(match):
    before = pairs_of(match(per_paper=1, fix=table((1, COMMITTEE[1].email))))
    old = Path("out/assignments.csv").read_text()
    result = match(per_paper=1, anew=True)
    assert pairs_of(result) == pairs_of(match(per_paper=1, out=None))
    assert changes(result, "dropped") == dict.fromkeys(before - pairs_of(result), "started anew")
    match(per_paper=1, anew=True)
    match()
    assert Path("out/earlier-assignments-1.csv").read_text() == old


def test_papers_are_followed_through_new_ids_and_titles(match):
    before = pairs_of(match(per_paper=2))
    papers = submissions().assign(id=lambda rows: 12 - rows["id"])
    result = match(papers)
    assert pairs_of(result) == {(12 - paper, address) for paper, address in before}
    papers.loc[0, "title"] = "Another title"
    with pytest.warns(match="a new title, and keep their reviewers: 11"):
        assert match(papers).changes.empty
    papers.loc[0, ["title", "authors"]] = "A third title", "Zeno Pratt"
    assert list(changes(match(papers), "added").values()) == ["a new paper"] * 2


def test_a_slip_stops_the_round(match):
    match(per_paper=1)
    with pytest.raises(softdhn.InputError, match="holds a match of other papers"):
        match(submissions([13, 14]).assign(id=[1, 2]))
    with pytest.raises(softdhn.InputError, match="had a --roster"):
        match(roster=None)
    Path("out/.softdhn-files.json").unlink()
    Path("out/rounds.json").write_text('{"format": 2}')
    with pytest.raises(softdhn.InputError, match="a later softdhn"):
        match()


def decide(path, key, vertex, replacement=""):
    """A decision on the first paper, as the page saves it."""
    match = json.loads(Path("out/rounds.json").read_text())["match"]
    row = {"format": 1, "match": match, "key": key, "hyperedge": 1, "vertex": vertex}
    row |= {"decision": "swap" if replacement else "decline", "replacement": replacement}
    pd.DataFrame([row]).to_csv(path, index=False)
    return path


def test_someone_who_was_forced_after_declining_can_decline_again(match):
    own = match(per_paper=1, load=4).assignments.iloc[0]
    pair = 1, own["email"]
    for key in ("first", "second"):
        result = match(decisions=decide("decisions.csv", key, own["vertex"]))
        assert changes(result, "dropped") == {pair: "declined"}
        assert pair in pairs_of(match(fix=table(pair)))


def test_a_swap_that_is_now_a_conflict_is_not_made(match):
    result = match(per_paper=1, load=4)
    own = result.assignments.iloc[0]
    other = result.runners_up.iloc[0]
    decisions = decide("decisions.csv", "key", own["vertex"], other["vertex"])
    with pytest.raises(softdhn.InputError, match="row 2: it is from the page of another match"):
        match(decisions=decisions, out="elsewhere")
    with pytest.warns(match="was not swapped .*now have a conflict"):
        assert match(decisions=decisions, conflicts=table((1, other["email"]))).changes.empty


@pytest.mark.parametrize(
    ("column", "cell"), [("reviewer", COMMITTEE[-1].name), ("email", COMMITTEE[-1].email)]
)
def test_a_conflict_counts_for_someone_who_joins_later(match, column, cell):
    match(per_paper=1, load=4, conflicts=pd.DataFrame({"paper": [7], column: [cell]}))
    match()
    write_roster(people=COMMITTEE)
    bids = pd.DataFrame({"paper": [7], "email": [COMMITTEE[-1].email], "bid": ["yes"]})
    result = match(per_paper=2, bids=bids)
    listed = result.conflicts.query("cause == 'listed earlier'")
    assert listed[["hyperedge", "name"]].to_numpy().tolist() == [["7", COMMITTEE[-1].name]]
    assert (7, COMMITTEE[-1].email) not in pairs_of(result)


def test_a_conflict_follows_a_reviewer_with_no_paper_to_a_new_address(match):
    write_roster(people=COMMITTEE)
    match(per_paper=1, conflicts=table((7, COMMITTEE[-1].email)))
    write_roster(people=[*COMMITTEE[:-1], COMMITTEE[-1]._replace(place="Elsewhere")])
    for _ in range(2):
        listed = match().conflicts.query("cause == 'listed earlier'")
        assert listed[["hyperedge", "name"]].to_numpy().tolist() == [["7", COMMITTEE[-1].name]]


def test_a_conflict_stays_with_its_paper_while_another_has_its_id(match):
    kept = next(pair for pair in pairs_of(match(per_paper=1, load=4)) if pair[0] == 8)
    match(conflicts=table((7, kept[1])))
    renumbered = submissions().query("id != 7").assign(id=range(1, 11))
    match(renumbered)
    assert match(renumbered).changes.empty
    listed = match().conflicts.query("cause == 'listed earlier'")
    assert listed[["hyperedge", "name"]].to_numpy().tolist() == [["7", NAMES[kept[1]]]]


def test_a_decline_counts_when_its_paper_comes_back(match):
    own = match(per_paper=1, load=4).assignments.iloc[0]
    match(submissions(PAPERS[1:]), decisions=decide("decisions.csv", "key", own["vertex"]))
    assert (1, own["email"]) not in pairs_of(match())


def test_late_papers_with_no_list_of_conflicts_are_named(match):
    match(per_paper=1, load=4, conflicts=table((7, COMMITTEE[1].email)))
    match()
    with pytest.warns(match="has none for its new papers: 13"):
        match(submissions([*PAPERS, 13]))


def test_hotcrp_is_told_to_clear_a_former_address(match):
    before = pairs_of(match(per_paper=2))
    old = min(before)[1]
    Path("roster.csv").write_text(Path("roster.csv").read_text().replace(old, f"x{old}"))
    match()
    match()
    cleared = pd.read_csv("out/hotcrp-dropped.csv")[["paper", "email"]].to_numpy()
    assert set(map(tuple, cleared)) == {pair for pair in before if pair[1] == old}


def test_a_folder_that_has_lost_its_record_does_not_start_over_unasked(match):
    match(per_paper=1)
    Path("out/rounds.json").unlink()
    with pytest.warns(match="goes on from assignments.csv"):
        assert match(submissions().assign(title=lambda p: p["title"].str.upper())).changes.empty
    Path("out/rounds.json").unlink()
    Path("out/assignments.csv").unlink()
    with pytest.raises(softdhn.InputError, match="Put one back"):
        match()
    assert len(match(anew=True, per_paper=1).assignments) == len(PAPERS)


@pytest.mark.parametrize(
    ("column", "cell"), [("action", "conflict"), ("action", "clearreview"), ("change", "dropped")]
)
def test_a_row_that_undoes_a_pair_is_not_fixed(match, column, cell):
    pair = 7, COMMITTEE[1].email
    with pytest.raises(softdhn.InputError, match=f"row 1 says '{cell}'"):
        match(fix=table(pair).assign(**{column: cell}))
    assert pair in pairs_of(match(fix=table(pair).assign(action="primary")))
