"""Topics, places, trends, the roster and the map, beside the project's own tables."""

from dataclasses import replace
from xml.etree import ElementTree

import pandas as pd
import pytest
from matplotlib.image import imread
from playwright.sync_api import expect

import softdhn
from softdhn.bibliography.institutions.keys import country_spellings
from tests.profiles.pages.pages import (
    EXAMPLE,
    HOMES,
    LAPTOP,
    PHONE,
    ROSTER,
    assert_sound,
    card,
    download,
    downloaded,
    go,
    make_project,
    written,
)
from tests.profiles.reports.field import small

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


def texts_of(drawing):
    return ElementTree.parse(drawing).getroot().itertext()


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

    page.fill("#search", "NOR")
    page.keyboard.press("Enter")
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


@pytest.mark.parametrize("size", [LAPTOP, PHONE], ids=["laptop", "phone"])
def test_a_span_of_years_holds_in_every_view_that_counts_papers(visit, tmp_path, size):
    page = visit(make_project(tmp_path / "project", slice(None)) / "explorer.html")
    page.set_viewport_size(size)
    export = EXAMPLE.export.assign(topic=EXAMPLE.topics).query("Year >= 2020")
    at = {
        home.partition(",")[0]: export["Authors with affiliations"].str.contains(home)
        for home in HOMES
    }
    truth = {name: (is_at & (export["topic"] == TOPIC)).sum() for name, is_at in at.items()}
    truth = {name: papers for name, papers in truth.items() if papers}

    def ranked(within=None):
        table = downloaded(page, "Download CSV", within).set_index("institution")
        assert table["expected papers"].is_monotonic_decreasing
        assert_sound(page)
        return table["expected papers"].to_dict()

    go(page, f"topic?id={TOPIC}")
    assert ranked(card(page, "Institutions")) != truth
    page.get_by_label("From year").select_option("2020")
    expect(page.locator("hgroup")).to_contain_text(f"{(export['topic'] == TOPIC).sum()} papers")
    assert ranked(card(page, "Institutions")) == truth
    page.locator("nav").get_by_role("link", name="Ranking").click()
    page.get_by_role("checkbox", name=TOPIC).check()
    page.locator(".tabs").get_by_role("link", name="Institutions").click()
    expect(page.locator("h1")).to_have_text("Institutions")
    assert ranked() == truth
    leader = page.locator(".ranked a").first.text_content()
    page.locator(".ranked a").first.click()
    expect(page.locator("hgroup")).to_contain_text(f"From 2020 · {at[leader].sum()} papers")
    expect(go(page, "roster?from=2020").locator(".notice")).to_contain_text("covers all years")

    by_year = pd.read_csv(tmp_path / "project/institution_years.csv").query("year >= 2020")
    assert by_year.groupby("institution")[TOPIC].sum()[list(truth)].to_dict() == truth


def test_places_in_a_mix_and_a_span_are_those_of_python(page, profiles):
    mix = sorted(set(EXAMPLE.topics))[:2]
    go(page, f"institutions?topic={mix[0]}&topic={mix[1]}&from=2016&to=2021&country=NOR")
    table = downloaded(page, "Download CSV")
    own = profiles.rank(mix, of="institutions", years=(2016, 2021), country="Norway")
    assert table["institution"].tolist() == own["institution"].tolist()
    assert table["expected papers"].array == pytest.approx(own["expected"], abs=0.01)
    assert table["fractional"].array == pytest.approx(own["fractional"], abs=0.01)
    assert "Plain guessing gets" in " ".join(texts_of(download(page, "Download SVG").path()))


def test_each_telling_word_leads_to_the_papers_that_use_it(page):
    texts = (EXAMPLE.export["Title"] + " " + EXAMPLE.export["Abstract"]).str.lower()
    texts.index = EXAMPLE.export["Title"]
    links = go(page, f"topic?id={TOPIC}").locator(".words a")
    words = links.evaluate_all("links => links.map(link => [link.text, link.hash.slice(2)])")
    assert len(words) > 5
    for word, view in words:
        titles = go(page, view).locator(".paper > a").all_text_contents()
        assert len(titles) > 1
        assert texts[titles].str.contains(word.lower().removesuffix("s"), regex=False).all()


def test_a_country_is_found_by_its_other_names():
    for code, typed in [("US", "usa"), ("GB", "uk"), ("TR", "turkey"), ("NL", "nld")]:
        assert typed in map(str.lower, country_spellings(code))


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

    page.get_by_role("button", name=TOPIC, exact=True).click()
    own = points[points["main topic"] == TOPIC]
    assert downloaded(page, "Download CSV")["vertex"].tolist() == own["vertex"].tolist()
    said = set(texts_of(download(page, "Download SVG").path()))
    assert said & set(points["main topic"]) == {TOPIC}


def test_places_have_no_topics_where_only_people_do(visit):
    page = visit(written(replace(small(), known="histograms", hyperedge_shares=None)))
    for view in ("", "institutions?from=2019", "country?id=PE", "ranking?topic=moss&from=2019"):
        assert_sound(go(page, view))
    expect(page.locator(".ranked")).not_to_have_count(0)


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
