import json
from dataclasses import replace
from datetime import date
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import softdhn
from softdhn.profiles.pages.contents import report_contents
from softdhn.profiles.pages.map import map_points
from softdhn.profiles.project.files import result_writers
from softdhn.profiles.reports.figures import report_charts
from softdhn.profiles.reports.report import REPORT_TABLES, FieldReport
from softdhn.profiles.reports.trends import Years
from tests.profiles import samples
from tests.profiles.reports.field import generated, profiles_of, roster_of, small, with_years

TARN, FELL, ORLO = "Tarn $University$", "=Fell College", "Orlo Inc"


def rows(table, *columns):
    return [tuple(row) for row in table[list(columns)].round(3).to_numpy()]


def whole_page(report):
    dataset = report.estimate.dataset
    sizes = map(len, (dataset.vertices, dataset.hyperedges, dataset.memberships))
    return json.loads(json.dumps(report_contents(report, *map(np.arange, sizes)), allow_nan=False))


def test_a_paper_counts_once_for_each_place():
    profiles = profiles_of(small())
    columns = "papers", "fractional", "people", "known", "moss"
    assert rows(profiles.institutions, "institution", "country", *columns) == [
        (FELL, "Namibia", 4, 3, 3, 3, 0.475),
        (ORLO, "Peru", 2, 1.5, 1, 1, 0.1),
        (TARN, "Peru", 2, 1.5, 2, 2, 1),
    ]
    assert rows(profiles.countries, "code", "papers", "fractional") == [("NA", 4, 3), ("PE", 4, 3)]
    assert profiles.institutions["margin"].gt(0).tolist() == [True, True, False]
    assert rows(profiles.years, "year", "papers", "people", "unfinished", "moss") == [
        (2018, 2, 3, "no", 1),
        (2019, 3, 3, "no", 0.367),
        (2020, 1, 1, "yes", 0),
    ]


def test_each_institution_has_its_papers_by_year_and_topic():
    table = profiles_of(small()).institution_years
    assert rows(table, "institution", "year", "papers", "moss") == [
        (FELL, 2018, 1, 1),
        (FELL, 2019, 2, 0.9),
        (FELL, 2020, 1, 0),
        (ORLO, 2019, 2, 0.2),
        (TARN, 2018, 2, 2),
    ]


def test_a_year_with_very_few_papers_sets_no_axis():
    assert Years(np.repeat([1975, 2001, 2002], [1, 10, 900])).are_drawn.tolist() == [
        False,
        True,
        True,
    ]
    assert Years(np.repeat([2001, 2002], [1, 900])).are_drawn.all()
    estimate, _, years = generated(0)
    years[0] = 1975
    report = FieldReport(replace(estimate, dataset=with_years(estimate.dataset, years)))
    (chart,) = (chart for chart in report_charts(report) if chart.name == "trends")
    assert chart.draw().axes[0].get_xlim()[0] > 1990
    assert report.trends["year"].min() == 1975
    assert whole_page(report)["trend"]["areDrawn"][:2] == [False, True]


def test_what_is_left_out_is_said():
    said = " ".join(FieldReport(small()).summary())
    for words in ("no institution for 1 paper", "no year for 1 paper", "2020 looks unfinished"):
        assert words in said


def test_this_year_and_the_next_are_unfinished():
    years = Years(np.repeat(date.today().year + np.arange(-2, 2), [1, 4, 4, 4]))
    assert years.are_unfinished.tolist() == [False, False, True, True]
    assert not Years(np.repeat([2001, 2002], [10, 9])).are_unfinished.any()


def test_the_bands_hold_the_true_shares_and_a_real_trend_is_found():
    held, widths = [], []
    for seed in range(6):
        estimate, true, years = generated(seed, rise=0.25)
        trends = FieldReport(estimate).trends
        shares = pd.DataFrame(true).groupby(years).mean().to_numpy().T.ravel()
        held += list((trends["low"] - 1e-9 <= shares) & (shares <= trends["high"] + 1e-9))
        widths += list(trends["high"] - trends["low"])
        verdicts = trends.groupby("topic")["verdict"].first().tolist()
        assert verdicts[0] == "growing" and "growing" not in verdicts[1:]
    assert np.mean(held) >= 0.87 and np.mean(widths) < 0.2


@pytest.mark.parametrize("known", [0.15, 1])
def test_shuffled_years_show_no_trend(known):
    estimate, _, years = generated(0, rise=0.25, known=known)
    random, signs = np.random.default_rng(0), []
    for _ in range(30):
        dataset = with_years(estimate.dataset, random.permutation(years))
        signs += list(FieldReport(replace(estimate, dataset=dataset)).trend.change.signs[0])
    assert np.mean(np.abs(signs)) <= 0.05


def test_a_rise_that_the_labels_oppose_gets_no_verdict():
    estimate, _, years = generated(0, rise=-0.2)
    probabilities = estimate.hyperedge_shares.copy()
    probabilities[~estimate.is_known & (years >= 2005)] = [0.9, 0.04, 0.03, 0.03]
    trend = FieldReport(replace(estimate, hyperedge_shares=probabilities)).trend
    assert trend.change.after[0, 0] > 2 * trend.change.before[0, 0]
    assert trend.verdict(0) == "cannot tell"


def test_a_person_has_a_change_of_their_own():
    estimate, true, years = generated(0, known=1)
    own = np.arange(len(years)) % 30 == 0
    true[own] = np.eye(4)[np.where(years[own] < 2005, 1, 2)]
    report = FieldReport(replace(estimate, hyperedge_shares=true))
    found = report_contents(report, np.arange(30), *np.empty((2, 0), int))["changes"]
    split, topic, before, after, verdict = found[0]
    assert abs(split - 2005) <= 1 and abs(after - before) > 7000
    assert (topic, verdict) in [(1, "shrinking"), (2, "growing")]
    assert sum(change[-1] != "cannot tell" for change in found[1:]) <= 2


@pytest.mark.parametrize(
    ("limits", "wanted"),
    [
        ({}, {"ada": 2.9, "bo": 1, "cy": 1, "di": 0.2}),
        ({"years": 2019}, {"ada": 0.9, "di": 0.2}),
        ({"years": (None, 2018)}, {"ada": 2, "bo": 1, "cy": 1}),
        ({"years": "2019-"}, {"ada": 0.9, "di": 0.2}),
        ({"years": range(2018, 2019), "country": "peru"}, {"ada": 2, "bo": 1}),
        ({"country": "NA"}, {"cy": 1, "ada": 0.9}),
        ({"institution": "orlo"}, {"di": 0.2}),
        ({"of": "institutions"}, {TARN: 2, FELL: 1.9, ORLO: 0.2}),
        ({"of": "institutions", "country": "PE"}, {TARN: 2, ORLO: 0.2}),
        ({"of": "countries", "years": (2019, 2020)}, {"NA": 0.9, "PE": 0.2}),
    ],
)
def test_a_ranking_within_limits(limits, wanted):
    table = profiles_of(small()).rank("moss", **limits)
    assert dict(zip(table.iloc[:, 1], table["expected"], strict=True)) == pytest.approx(wanted)
    assert table["expected"].is_monotonic_decreasing
    assert table["rank"].tolist() == list(range(1, len(wanted) + 1))


@pytest.mark.parametrize(
    ("limits", "message"),
    [
        ({"years": (2020, 2018)}, "first and last"),
        ({"years": "soon"}, "first and last"),
        ({"country": "Norway"}, "Namibia, Peru"),
        ({"institution": "Fell Colege"}, "Did you mean '=Fell College'"),
        ({"of": "towns"}, "countries"),
        ({"of": "countries", "without": "ada"}, "leaves out people"),
    ],
)
def test_bad_limits_are_refused(limits, message):
    with pytest.raises(softdhn.InputError, match=message):
        profiles_of(small()).rank("moss", **limits)


def test_a_roster_beside_the_field():
    profiles = profiles_of(small(), "ada", "bo", "nobody")
    assert rows(profiles.roster_profile, "topic", "papers", "field", "verdict") == [
        ("ferns", 0.1, 0.557, "lacking"),
        ("moss", 2.9, 0.443, "strong"),
    ]
    assert rows(
        profiles.roster_gaps, "topic", "vertex", "institution", "expected", "with_roster"
    ) == [
        ("ferns", "di", ORLO, 2.8, 0),
        ("ferns", "cy", FELL, 2, 1),
    ]
    assert profiles.roster_names["problem"].notna().tolist() == [False, False, True]


@pytest.mark.parametrize(
    "make",
    [samples.from_topics, samples.from_nothing, samples.from_ratings, samples.from_histograms],
)
def test_data_with_no_places_or_years(make):
    estimate = make()
    for name in (estimate.dataset.vertices[0], "nobody at all"):
        report = FieldReport(estimate, roster_of(estimate, name))
        assert all(file.startswith("roster") for file in report.tables())
        assert report.summary()[0].startswith("The roster has")
        assert {chart.name for chart in report_charts(report)} <= {"roster"}
        page = whole_page(report)
        assert page["institutions"] is page["trend"] is None and page["roster"]
    with pytest.raises(softdhn.InputError, match="holds no years"):
        profiles_of(estimate).rank(years=2020)


def test_the_page_follows_its_own_order():
    report = FieldReport(estimate := small(), roster_of(estimate, "ada", "bo"))
    page = report_contents(report, np.array([3, 0]), np.array([4, 1]), np.array([8, 1]))
    assert page["institutions"]["ofPapers"] == [[1], [0, 2]]
    assert page["institutions"]["ofMemberships"] == [[1], [2]]
    assert (page["roster"]["people"], page["roster"]["papers"]) == ([1], [1])
    assert page["roster"]["gaps"] == [
        {"topic": 0, "outsiders": [{"person": 0, "expected": 2.8, "joint": 0}]}
    ]


@pytest.mark.draws
def test_each_figure_has_its_numbers_and_keeps_names_as_text(tmp_path):
    writers = result_writers(profiles_of(small(), "ada"), pd.DataFrame(), "")
    charts = "topics", "trends", "institutions", "countries", "leading_institutions", "roster"
    figures = [f"figures/{name}.{suffix}" for name in charts for suffix in ("svg", "csv")]
    assert {*figures, *(f"{name}.csv" for name in REPORT_TABLES)} <= set(writers)
    (tmp_path / "figures").mkdir()
    for name in figures:
        writers[name](tmp_path / name)
    drawn = ElementTree.parse(tmp_path / "figures/leading_institutions.svg").getroot()
    assert {TARN, FELL, "moss"} <= set(drawn.itertext())
    numbers = pd.read_csv(tmp_path / "figures/institutions.csv")
    assert rows(numbers, "institution", "papers") == [(f"'{FELL}", 4), (ORLO, 2), (TARN, 2)]


def test_the_map_keeps_like_texts_together():
    random, groups = np.random.default_rng(0), np.arange(90) % 3
    texts = [" ".join(f"{'abc'[g]}w{k}" for k in random.integers(0, 20, 8)) for g in groups]
    ids = [f"p{k:02}" for k in range(90)]
    dataset = softdhn.dataset_from_frames(
        pd.DataFrame({"hyperedge": ids, "vertex": [f"v{k % 30:02}" for k in range(90)]}),
        hyperedges=pd.DataFrame({"hyperedge": ids, "text": texts}),
    )
    people, papers = map_points(dataset, np.arange(30), np.arange(90))
    centres = np.array([papers[groups == each].mean(0) for each in range(3)])
    for points in (people, papers):
        nearest = np.linalg.norm(points[:, None] - centres, axis=2).argmin(1)
        assert (nearest == groups[: len(points)]).all() and 0 <= points.min() <= points.max() <= 1
    assert (map_points(dataset, np.arange(30)[::-1], np.arange(90))[0] == people[::-1]).all()
