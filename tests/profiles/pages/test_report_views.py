"""Topics, places, trends, the roster and the map, beside the project's own tables."""

from xml.etree import ElementTree

import pandas as pd
import pytest
from matplotlib.image import imread
from playwright.sync_api import expect

import softdhn
from tests.profiles.pages.pages import (
    EXAMPLE,
    HOMES,
    PHONE,
    ROSTER,
    assert_sound,
    card,
    download,
    downloaded,
    go,
    make_project,
)

TOPIC = "Coral reefs"


@pytest.fixture(scope="module")
def fairly_labelled(tmp_path_factory):
    return make_project(tmp_path_factory.mktemp("fair") / "project", slice(None, None, 8))


@pytest.fixture
def page(visit, fairly_labelled):
    return visit(fairly_labelled / "explorer.html")


@pytest.fixture(scope="module")
def profiles(fairly_labelled):
    return softdhn.Project.open(fairly_labelled).refit()


def papers_at(place):
    return EXAMPLE.export["Authors with affiliations"].str.contains(place).sum()


def test_from_a_search_to_an_institution_its_country_and_their_ranking(page, profiles):
    institution, country = HOMES[0].split(", ")[::2]
    page.fill("#search", institution.lower())
    page.keyboard.press("Enter")
    expect(page.locator("hgroup")).to_contain_text(f"{institution}{papers_at(institution)} papers")
    years = downloaded(page, "Download CSV", card(page, "Over the years"))
    assert years["papers"].sum() == papers_at(institution)
    page.locator("hgroup").get_by_role("link", name=country).click()
    expect(page.locator("hgroup")).to_contain_text(f"{country}{papers_at(country)} papers")

    page.get_by_role("link", name="Rank them by topic").click()
    page.get_by_label(TOPIC).check()
    page.get_by_label("From year").select_option("2015")
    page.get_by_label("To year").select_option("2020")
    page.get_by_label("Only at the institution").fill(institution)
    page.keyboard.press("Enter")
    page.reload()
    table = downloaded(page, "Download CSV").set_index("vertex")
    own = profiles.rank(TOPIC, years=(2015, 2020), country=country, institution=institution)
    own = own.set_index("vertex").query("expected > 0.01")
    assert len(own) > 3
    pd.testing.assert_series_equal(table["expected"][own.index], own["expected"], atol=2e-3)
    assert set(table["years"] + table["place"]) == {f"2015 to 2020{institution}, {country}"}


def test_a_topic_has_its_words_its_places_and_a_trend_that_can_be_saved(page, profiles):
    card(page, "Topics").get_by_role("link", name=TOPIC).click()
    expect(page.locator(".words")).to_contain_text("reef")
    places = downloaded(page, "Download CSV", card(page, "Institutions")).set_index("institution")
    own = profiles.institutions.set_index("institution").loc[places.index]
    assert places["expected papers"].array == pytest.approx(own["papers"] * own[TOPIC], abs=0.02)

    trend = downloaded(page, f"Download CSV: {TOPIC}")
    assert trend["share"].array == pytest.approx(profiles.years[TOPIC], abs=2e-4)
    assert (trend["low"] <= trend["share"]).all() and (trend["high"] > trend["low"]).any()
    drawing = ElementTree.parse(download(page, f"Download SVG: {TOPIC}").path())
    assert "nine times in ten" in " ".join(drawing.getroot().itertext())
    assert len(drawing.findall(".//{*}circle")) == len(trend)
    download(page, f"Download PNG: {TOPIC}").save_as("trend.png")
    pixels = imread("trend.png")
    assert pixels.shape[1] == 2000 and 0.5 < pixels[..., :3].mean() < 0.995
    expect(go(page, "trends").locator(".multiples svg")).to_have_count(len(profiles.topics))


def test_with_only_the_oldest_papers_labelled_no_view_has_a_band(visit, example_project):
    page, institution = visit(example_project / "explorer.html"), HOMES[0].partition(",")[0]
    views = ["", "trends", "roster", f"institution?id={institution}", f"topic?id={TOPIC}"]
    for view in ["person?id=scopus:1", *views]:
        assert_sound(go(page, view))
        text = page.locator("main").inner_text()
        assert "likely range" not in text and "nine times in ten" not in text
    for table in (
        downloaded(page, f"Download CSV: {TOPIC}"),
        downloaded(page, "Download CSV", card(page, "Institutions")),
    ):
        assert set(table["low"]) == set(table["high"]) == {""}
    assert "nine times in ten" not in (example_project / "figures/trends.svg").read_text()


def test_the_roster_names_its_members_and_who_was_not_found(page, profiles):
    go(page, "roster")
    expect(card(page, "Members").locator(".person")).to_have_count(len(ROSTER) - 1)
    expect(card(page, "Not matched")).to_contain_text(ROSTER[-1])
    shares = downloaded(page, "Download CSV: Topics").set_index("topic")["share"]
    own = profiles.roster_profile.set_index("topic")["share"]
    assert shares[own.index].array == pytest.approx(own, abs=2e-4)


def test_the_map_zooms_and_leads_to_a_page(page):
    points = downloaded(go(page, "map"), "Download CSV")
    name, x, y = points.loc[0, ["name", "x", "y"]]
    canvas = go(page, f"map?of=people&at={x},{y},100").locator("canvas")
    canvas.hover()
    page.mouse.wheel(0, -300)
    page.wait_for_url(lambda url: url.endswith("200"))
    canvas.click()
    expect(page.locator("h1")).to_have_text(name)
    page.go_back()
    assert page.url.endswith("200")
    page.get_by_role("button", name="Show the whole map").click()
    drawing = ElementTree.parse(download(page, "Download SVG").path())
    assert sum(path.get("d").count("M") for path in drawing.findall(".//{*}path")) == len(points)


def test_each_fits_a_phone(page):
    page.set_viewport_size(PHONE)
    institution = HOMES[0].partition(",")[0]
    views = ["institutions", f"countries?topic={TOPIC}", f"institution?id={institution}"]
    views += ["country?id=NO", f"topic?id={TOPIC}", "trends?by=papers", "roster", "map?of=papers"]
    for view in [
        *views,
        f"paper?id={EXAMPLE.export['EID'][0]}",
        "person?id=scopus:1",
        "ranking",
        "",
    ]:
        assert_sound(go(page, view))
