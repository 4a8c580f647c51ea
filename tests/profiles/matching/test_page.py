import warnings

import pandas as pd
import pytest
from playwright.sync_api import expect

import softdhn
from tests.profiles.matching.conference import (
    COMMITTEE,
    PAPERS,
    pairs_of,
    submissions,
    write_roster,
)
from tests.profiles.pages.pages import PHONE, assert_sound, card, download, go


@pytest.fixture
def page(committee, new, visit, tmp_path):
    (tmp_path / "roster.txt").write_text(
        "Mara Quill\nAda Dunmore\nIvo Brekk\nNils Haldor\nRen Sato"
    )
    with pytest.warns(match="Authors are missing"):
        result = softdhn.match(
            committee,
            new,
            roster="roster.txt",
            per_paper=1,
            encoder="none",
            conflicts="none",
            out="out",
        )
    return visit(result.files["match.html"])


def test_it_goes_through_the_papers_and_the_reviewers_with_reasons(page):
    assert "Authors are missing for 1 paper" in page.locator(".notice").inner_text()
    page.get_by_role("link", name="Go through the papers").click()
    assert "Melt ponds seen from orbit (2023)" in card(page, "Reviewers").inner_text()
    assert "Dunmore, Ada" in card(page, "Runners-up").inner_text()
    assert "Wrote “Floe sizes" in card(page, "Conflicts").inner_text()

    page.keyboard.press("ArrowRight")
    page.get_by_role("heading", name="=Heat and coral larvae").wait_for()
    card(page, "Reviewers").get_by_role("link", name="Dunmore, Ada").click()
    assert "recovery & =grazing" in card(page, "To review").inner_text()
    assert "of 2 papers to review" in page.locator("hgroup").inner_text()

    go(page, "paper?id=s3")
    assert "Pike, Odile" in card(page, "Outsiders who would fit").inner_text()
    page.locator("#search").fill("zanzibar")
    page.keyboard.press("Enter")
    page.get_by_role("heading", name="Zanzibar floes").wait_for()
    assert go(page, "paper?id=7").locator("h1").inner_text() == "Not found"

    page.set_viewport_size(PHONE)
    for view in ("", "papers?by=affinity", "reviewers?by=load", "paper?id=007", "search?q=a"):
        assert_sound(go(page, view))


@pytest.fixture
def match(project):
    def run(papers, **options):
        with warnings.catch_warnings(action="ignore"):
            return softdhn.match(
                project, papers, roster="roster.csv", encoder="none", out="out", **options
            )

    write_roster()
    return run


def test_a_swap_two_declines_five_late_papers_and_a_withdrawal(match, visit):
    result = match(submissions(), per_paper=2, load=5)
    before = pairs_of(result)
    addresses = {person.name: person.email for person in COMMITTEE}
    page = visit(result.files["match.html"], "paper?id=4")
    first = card(page, "Reviewers").locator(".entry").first

    def first_name():
        return first.get_by_role("link").inner_text()

    swapped_out = 4, addresses[first_name()]
    first.get_by_role("button", name="Swap").click()
    choice = first.locator(".choices button:enabled").first
    name, _, load = choice.inner_text().split(" · ")
    choice.click()
    expect(first).to_contain_text(f"{int(load[0]) + 1} of 5 papers")
    assert first_name() == name
    declined = set()
    for paper in (5, 6, 7):
        go(page, f"paper?id={paper}")
        declined.add((paper, addresses[first_name()]))
        first.get_by_role("button", name="Mark declined").click()
    first.get_by_role("button", name="Undo").click()
    declined.remove(max(declined))

    page = visit(result.files["match.html"], "changes")
    expect(card(page, "Your decisions").locator(".entry")).to_have_count(3)
    download(page, "Save decisions.csv").save_as("decisions.csv")
    papers = submissions([*(paper for paper in PAPERS if paper != 9), *range(13, 18)])
    result = match(papers, decisions="decisions.csv")
    after = pairs_of(result)
    assert before - after == {swapped_out, *declined, *(pair for pair in before if pair[0] == 9)}
    assert sorted(paper for paper, _ in after - before) == sorted(
        [4, 5, 6, *range(13, 18), *range(13, 18)]
    )
    assert (4, addresses[name]) in after
    assert f"4,primary,{addresses[name]}" in result.files["hotcrp.csv"].read_text()

    page = visit(result.files["match.html"], "changes")
    listed = card(page, "Round 2")
    expect(listed.locator(".entry")).to_have_count(18)
    for cause, count in {"Declined": 2, "Swapped": 2, "A new paper": 10, "withdrawn": 2}.items():
        assert listed.inner_text().count(cause) == count
    expect(page.locator(".pending")).to_have_count(0)
    assert match(papers, decisions="decisions.csv").changes.empty
    expect(go(page, "roster").locator(".entry")).to_have_count(9)
    page.set_viewport_size(PHONE)
    for view in ("changes", "roster", "paper?id=4"):
        assert_sound(go(page, view))


def test_it_keeps_the_place_and_the_order_and_flags_a_forced_pair(match, visit):
    papers = submissions(range(1, 71)).assign(Supervisor=["Ines Dray"] + [""] * 69)
    fix = pd.DataFrame({"paper": [1], "reviewer": ["Ines Dray"]})
    bids = pd.DataFrame({"paper": [1], "reviewer": ["Ines Dray"], "bid": "yes"})
    page = visit(match(papers, per_paper=1, fix=fix, bids=bids).files["match.html"])
    card(page, "Forced in spite of a conflict").get_by_role("link").first.click()
    expect(card(page, "Reviewers")).to_contain_text("in spite of a conflict. May be “Ines Dray”")
    expect(card(page, "Reviewers")).to_contain_text("bid: yes")

    go(page, "papers?by=affinity").get_by_role("button", name="Show more").click()
    links = page.locator(".entry b a")
    following = links.nth(61).inner_text()
    links.nth(60).scroll_into_view_if_needed()
    top = page.evaluate("scrollY")
    links.nth(60).click()
    page.get_by_role("link", name="Next").click()
    expect(page.locator("h1")).to_have_text(following)
    page.evaluate("history.go(-2)")
    expect(links).to_have_count(70)
    assert page.evaluate("scrollY") == top > 0

    page.locator("#search").fill("#7")
    expect(links).to_have_text([papers["title"][6]])
