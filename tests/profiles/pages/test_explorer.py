"""The page, in a real browser."""

import pytest
from playwright.sync_api import expect

from softdhn.profiles.decisions.state import State
from softdhn.profiles.pages import contents
from softdhn.profiles.reports.result import Snapshot
from tests.profiles import samples
from tests.profiles.pages.pages import assert_sound, card, download, downloaded, go, written
from tests.profiles.samples import HOSTILE, profiles_of


def test_from_the_overview_to_a_person_and_back(visit):
    page = visit(written(samples.from_topics()))
    expect(page.locator("hgroup")).to_have_text("Roofs <i>6 authors · 8 papers · 3 topics")
    expect(card(page, "Topics").locator("li").first).to_contain_text("mossabout 4 papers54%")
    expect(card(page, "How far to trust this")).to_contain_text("About 8 in 10 papers")

    page.keyboard.press("/")
    page.keyboard.type("ZOE muller")
    expect(page.locator(".rows a")).to_have_text(["Müller, Zoë"])
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("Müller, Zoë")
    # Two of four papers are known to be on moss, so its share cannot be below a half.
    expect(card(page, "Topics").locator("li").first).to_have_text("moss55 to 95%75%")
    expect(card(page, "Topics")).to_contain_text("2 of 4 papers have a known topic")
    expect(page.locator(".paper")).to_have_text(
        [
            "Moss on slate roofsmoss known",
            "Moss in guttersmoss known",
            "<b>Ferns</b> of chimneysferns inferred, 70%",
            "Green wallsmoss inferred, 80%",
        ]
    )
    page.get_by_role("link", name="Moss on slate roofs").click()
    expect(page.locator("hgroup a")).to_have_attribute("href", "https://doi.org/10.5555/p1")
    expect(card(page, "Authors").locator("a")).to_have_text(["Müller, Zoë", "Łęcka, Søren"])

    page.go_back()
    page.go_back()
    expect(page.locator("#search")).to_have_value("ZOE muller")
    page.go_back()
    expect(page.locator("h1")).to_have_text("Roofs <i>")


def test_search_and_links_take_any_name(visit):
    page = visit(path := written(samples.from_topics()))
    for typed, found in [("lecka soren", ["Łęcka, Søren"]), ("zzz", [])]:
        page.fill("#search", typed)
        expect(page.locator(".rows a")).to_have_text(found)
    page.fill("#search", "onerror")
    page.locator(".rows a").click()
    page.reload()
    expect(page.locator("h1")).to_have_text(HOSTILE)
    assert page.title().startswith(HOSTILE)
    assert page.locator("img").count() == 0

    expect(visit(path, "person?id=twin-2").locator("hgroup")).to_contain_text("id twin-2")
    expect(visit(path, "person?id=nobody").locator("h1")).to_have_text("Not found")


def test_ranking_a_mix_without_coauthors(visit):
    estimate = samples.from_topics()
    page = visit(written(estimate))
    card(page, "Topics").get_by_role("link", name="moss").click()
    page.get_by_role("link", name="Rank by years, place or a mix").click()
    expect(page.locator(".ranked").first).to_have_text("1Müller, Zoëlikely 2 to 4 of 4 papers3.0")
    page.get_by_label("ferns").check()
    table = downloaded(page, "Download CSV")
    own = profiles_of(estimate).rank(["moss", "ferns"])
    assert table["name"].str.removeprefix("'").tolist() == own["name"].tolist()
    assert f"'{HOSTILE}" in table["name"].tolist()
    assert table["expected"].tolist() == pytest.approx(own["expected"].tolist())
    assert table.columns[:6].tolist() == own.columns[:6].tolist()

    page.get_by_label("Leave out the co-authors of").fill("mull")
    page.keyboard.press("Enter")
    page.reload()
    expect(page.locator(".ranked a")).to_have_text(["O'Dask, Rune", "Lau, Y.", "Lau, Y."])
    expect(page.get_by_role("status")).to_have_text("3 authors; 3 left out")
    page.go_back()
    expect(page.locator(".ranked")).to_have_count(6)


def test_many_topics_are_filtered_and_similar_people_match_python(visit):
    estimate = samples.with_many_topics()
    page = visit(path := written(estimate), "ranking")
    page.get_by_label("Filter 130 topics").fill("field 12")
    expect(page.locator(".option:visible")).to_have_count(11)
    similar = card(visit(path, "person?id=v3"), "Similar members").locator(".rows a")
    expect(similar).to_have_text(profiles_of(estimate).similar("v3", 8)["name"].tolist())


def test_ratings_are_ranked_by_their_mean_or_by_chosen_ratings(visit):
    page = visit(written(samples.from_ratings()), "ranking")
    expect(page.locator("nav a")).to_have_text(["Overview", "Items", "Ranking"])
    expect(page.locator(".ranked b")).to_have_text(["3.80", "3.40", "1.80"])
    page.get_by_label("5").check()
    expect(page.locator(".ranked a")).to_have_text(["mixed", "good", "poor"])
    page.get_by_role("link", name="good").click()
    expect(card(page, "Expected ratings").locator("b")).to_have_text(["10%", "40%", "50%"])


def test_an_item_with_very_few_ratings_is_ranked_last(visit):
    estimate = samples.from_ratings(fives_of_good=1)
    expected = ["mixed", "poor", "good"]
    page = visit(written(estimate), "ranking")
    expect(page.locator(".ranked a")).to_have_text(expected)
    assert samples.profiles_of(estimate).rank()["vertex"].tolist() == expected
    expect(page.locator(".ranked").last.locator("h3")).to_contain_text("Fewer than 3 ratings")

    page.get_by_label("At most").fill("2")
    page.reload()
    radius = estimate.radii[estimate.dataset.vertices.get_loc("good")]
    expect(page.locator(".ranked")).to_have_text([f"1good2 ratings · ± {radius:.2f}3.80"])
    assert downloaded(page, "Download CSV")["vertex"].tolist() == ["good"]
    assert "With 2 or fewer ratings" in download(page, "Download SVG").path().read_text()
    page.get_by_label("At least").fill("2")
    expect(page.get_by_text("1 item · with 2 ratings")).to_be_visible()


@pytest.mark.parametrize(
    "sample",
    ["from_topics", "with_many_topics", "from_nothing", "from_ratings", "from_histograms"],
)
def test_every_view_fits_a_phone(visit, sample):
    estimate = getattr(samples, sample)()
    page = visit(written(estimate))
    page.set_viewport_size({"width": 340, "height": 700})
    person = f"person?id={estimate.dataset.vertices[1]}"
    views = ["people", person, "ranking", "label", "labels", "search?q=a", "trends", "map", ""]
    if estimate.bin_names and not estimate.positions:
        views.append(f"topic?id={estimate.bin_names[0]}")
    if not estimate.positions:
        views.append(f"paper?id={estimate.dataset.hyperedges[0]}")
    for view in views:
        assert_sound(go(page, view))


@pytest.mark.parametrize(
    ("limit", "value", "held"),
    [("VERTICES", 2, 2), ("HYPEREDGES", 7, 5), ("MEMBERSHIPS", 4, 1), ("SHARES", 10, 3)],
)
def test_past_a_limit_the_page_holds_the_most_active(monkeypatch, limit, value, held):
    monkeypatch.setattr(contents, f"MOST_{limit}", value)
    estimate = samples.from_topics()
    people = contents.explorer_contents(Snapshot(estimate, State(0, set()), 0), "")["people"]
    assert people["ids"] == ["007", "7", "NA", "a&b?c#d", "twin-1"][:held]


def test_a_page_with_some_of_the_people_says_so(visit, monkeypatch):
    monkeypatch.setattr(contents, "MOST_VERTICES", 2)
    page = visit(written(samples.from_topics()))
    expect(page.locator(".notice")).to_contain_text("holds the 2 most active of 6 authors")
