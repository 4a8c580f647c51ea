"""Looking people and films up, as users do it."""

from dataclasses import replace
from pathlib import Path
from urllib.parse import quote

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

import softdhn
from softdhn.profiles.topics.estimate import Estimate
from tests.profiles import samples
from tests.profiles.pages.pages import PHONE, card, downloaded, go, written

WANGS = 46
NAMES = ["Vandersmissenberg, Anna Beatrix", *["Wang, Y."] * WANGS, *["Li, Q."] * 80]


@pytest.fixture(scope="module")
def crowd(tmp_path_factory):
    """Each wrote one paper alone, and the first wrote three. The model is sure, and poor."""
    people = [f"v{number}" for number in range(len(NAMES))]
    papers = [f"p{number}" for number in range(len(people) + 2)]
    dataset = softdhn.dataset_from_frames(
        pd.DataFrame({"hyperedge": papers, "vertex": [*people, "v0", "v0"]}),
        vertices=pd.DataFrame({"vertex": people, "name": NAMES}),
        hyperedges=pd.DataFrame(
            {"hyperedge": papers, "name": [f"Study {each}" for each in papers]}
        ).assign(topic=pd.Series({1: "ferns", 2: "moss"})),
        nouns=("author", "paper"),
    )
    known = dataset.hyperedge_topics.toarray()
    estimate = samples.averaged(dataset, np.where(known.any(1)[:, None], known, [0.001, 0.999]))
    radii = np.where(dataset.vertices == "v5", 0.9, estimate.radii / 200)
    dataset.vertex_details["spellings"] = pd.Series({0: "Missenberg, A.B."})
    dataset.vertex_details["former_ids"] = pd.Series({0: "old; older", 1: "wang y", 2: "wang y"})
    estimate = replace(estimate, radii=radii, trust=samples.TRUST.no_better_than("guessing"))
    return written(estimate, tmp_path_factory.mktemp("crowd") / "explorer.html")


@pytest.fixture(scope="module")
def films(tmp_path_factory):
    names = {
        "300": "Quiz (1994)",
        "51": "300 (2006)",
        "52": "300: Rise (2014)",
        "53": "Flop (1984)",
    }
    counts = {"0.5": [0, 0, 0, 2], "3": [2, 1, 0, 0], "5": [4, 2, 5, 0]}
    dataset = softdhn.dataset_from_frames(
        pd.DataFrame({"hyperedge": "u", "vertex": list(names)}),
        vertices=pd.DataFrame({"vertex": list(names), "name": list(names.values())}),
        labels=pd.DataFrame({"vertex": list(names), **counts}),
        bin_positions=[0.5, 3, 5],
        nouns=("film", "rater"),
    )
    shares = np.array([[0, 0.4, 0.6]] * 3 + [[0.3, 0.5, 0.2]])
    estimate = Estimate(dataset, "ratings", shares, np.full(4, 0.8), samples.TRUST)
    return written(estimate, tmp_path_factory.mktemp("films") / "explorer.html")


def test_a_person_is_found_by_their_initials_and_shown_in_plain_words(visit, crowd):
    page = visit(crowd)
    page.fill("#search", "Vandersmissenberg AB")
    expect(page.locator(".rows a")).to_have_text(NAMES[:1])
    page.keyboard.press("Enter")
    expect(card(page, "Topics").locator(".amount small")).to_have_text(["over 99%", "under 1%"])
    vague = card(go(page, "person?id=v5"), "Topics")
    expect(vague.locator("h2 + .notice")).to_contain_text("Too few papers to tell")
    expect(vague.locator(".amount small")).to_have_text(["10 to 100%", "0 to 90%"])
    expect(page.locator("hgroup")).to_contain_text("perhaps moss")


def test_a_link_brings_the_caution_or_says_what_it_cannot_find(visit, crowd):
    for view in ("person?id=v0", "ranking?topic=moss"):
        expect((page := visit(crowd, view)).locator(".notice")).to_contain_text("no better than")
    for query, said in [("topic=kelp", "topic “kelp”"), ("without=nobody", "author “nobody”")]:
        expect(go(page, f"ranking?{query}").locator("hgroup")).to_contain_text(said)
        expect(page.locator(".ranked")).to_have_count(0)


def test_an_old_link_leads_to_the_person_or_to_a_choice(visit, crowd):
    page = visit(crowd, "person?id=older")
    expect(page.locator("h1")).to_have_text(NAMES[0])
    expect(page.locator("hgroup")).to_contain_text("Also written Missenberg, A.B.")
    expect(go(page, "person?id=wang+y").locator(".entry")).to_contain_text(["p1", "p10"])
    expect(go(page, "ranking?without=wang+y").get_by_role("status")).to_contain_text("2 left out")


def test_without_coauthors_leaves_out_those_who_may_be_them(visit):
    """Y. Wang may be Yao or Yun, and each of the three has one co-author of their own."""
    teams = ["Wang, Yao; Orlo, Tamsin", "Wang, Yun; Orlo, Tamsin"] * 3
    teams += ["Wang, Yao; Orlo, Tamsin; Quist, Hal", "Wang, Yun; Orlo, Tamsin; Dray, Ines"]
    teams += ["Wang, Y.; Orlo, Tamsin; Loon, Bo"]
    titles = [f"Study {number}" for number in range(len(teams))]
    papers = pd.DataFrame({"Authors": teams, "Title": titles, "Affiliations": "Tarn Univ, Peru"})
    papers.to_csv("papers.csv", index=False)
    known = pd.DataFrame({"title": titles[:8], "topic": ["moss", "ferns"] * 4})
    profiles = softdhn.profile("papers.csv", known, out="out", track="none")
    assert "Wang, Y." in profiles.rank()["name"].tolist()
    remaining = {
        "quist, hal": {"Wang, Yun", "Loon, Bo", "Dray, Ines"},
        "wang, yun": {"Quist, Hal"},
    }
    for person, names in remaining.items():
        assert set(profiles.rank(without=person)["name"]) == names
        page = visit(Path("out/explorer.html"), f"ranking?without={quote(person)}")
        assert set(page.locator(".ranked a").all_text_contents()) == names

    Path("people.csv").write_text('person,other,same\n"wang, y","wang, yao",no\n')
    profiles = softdhn.profile("papers.csv", people="people.csv", out="out", track="none")
    assert "Wang, Y." in profiles.rank(without="quist, hal")["name"].tolist()


def test_back_returns_to_the_same_place_in_a_long_list(visit, crowd):
    page = visit(crowd)
    for view in ("ranking?topic=moss", "search?q=q"):
        go(page, view)
        for _ in range(2):
            page.get_by_role("button", name="Show more").click()
        (link := page.locator(".rows a").nth(70)).scroll_into_view_if_needed()
        before = page.locator(".rows a").count(), page.evaluate("scrollY")
        link.click()
        expect(page.locator("h1")).to_have_text("Li, Q.")
        page.go_back()
        expect(link).to_be_focused()
        assert (page.locator(".rows a").count(), page.evaluate("scrollY")) == before


def test_every_namesake_can_be_left_out_and_the_download_says_who_was(visit, crowd):
    page = visit(crowd, "ranking?topic=moss&topic=ferns")
    box, choices = page.get_by_label("Leave out the co-authors of"), page.locator(".matches li")
    box.fill("Zzyzx")
    expect(card(page, "Leave out co-authors")).to_contain_text("No name matches “Zzyzx”")
    box.fill("Wang")
    assert len(set(choices.all_text_contents())) == WANGS
    choices.filter(has_text="“Study p46”").get_by_role("button").click()
    table = downloaded(page, "Download CSV")
    assert set(table["vertex"]) == {f"v{number}" for number in range(len(NAMES))} - {"v46"}
    assert table.loc[0, ["hyperedges", "expected", "chosen topics", "left out"]].tolist() == [
        3,
        3,
        "moss + ferns",
        "Wang, Y. and their co-authors",
    ]


def test_on_a_phone_the_trust_comes_early_and_names_stay_whole(visit, crowd):
    (page := visit(crowd)).set_viewport_size(PHONE)
    expect(card(page, "How far to trust this").locator(".verdict")).to_be_in_viewport(ratio=1)
    lines_of_surname = """link => {
      const range = new Range();
      range.setStart(link.firstChild, 0);
      range.setEnd(link.firstChild, link.textContent.indexOf(","));
      return range.getClientRects().length;
    }"""
    assert go(page, "ranking?topic=moss").locator(".ranked a").first.evaluate(lines_of_surname) == 1


def test_a_film_is_found_by_a_title_that_is_a_number_and_shows_its_own_ratings(visit, films):
    page = visit(films)
    page.fill("#search", "300")
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("300 (2006)")

    ratings = card(go(page, "person?id=53"), "Expected ratings")
    expect(ratings).to_contain_text("2.65, give or take 0.80Its own")
    expect(ratings).to_contain_text("Its own 2 ratings average 0.50")
    expect(ratings.locator("li").first).to_have_text("0.52 given30%")
    expect(ratings.locator("li .inferred")).to_have_count(3)

    for query, meaning in [("", "expected rating"), ("?topic=5", "share of the chosen ratings")]:
        table = downloaded(go(page, f"ranking{query}"), "Download CSV").set_index("vertex")
        assert table.loc["53", ["expected rating", "ranked by"]].tolist() == [2.65, meaning]
