"""Labelling in explorer.html. The live page has the same view."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect

import softdhn
from softdhn.profiles.decisions.state import State
from softdhn.profiles.pages.explorer import write_explorer
from softdhn.profiles.reports.result import Snapshot
from softdhn.profiles.topics.labels import Audit
from tests.profiles import samples
from tests.profiles.pages.pages import (
    LAPTOP,
    PHONE,
    TRUTH,
    asked,
    download,
    downloaded,
    labels_of,
    written,
)

TOPICS = ["Paramagnetism", "Domain walls", "ferns", "moss", "name"]


@pytest.fixture
def page(visit):
    """With four papers to label."""
    return visit(written(samples.from_topics(), topics=TOPICS), "label")


def saved(page):
    table = downloaded(page, "Save")
    return dict(zip(table["title"].str.removeprefix("'"), table["topic"], strict=True))


def test_enter_gives_what_was_typed_and_never_a_topic_that_holds_it(page):
    for typed in ("Magnetism", "AI", "5G", "domain  WALLS"):
        page.keyboard.type(f"{typed}\n")
    assert list(saved(page).values()) == ["Magnetism", "AI", "5G", "Domain walls"]


def test_a_number_that_no_topic_has_makes_none(page):
    first = asked(page)
    page.keyboard.type("1;9\n")
    expect(page.locator(".choices")).to_have_text("No topic has the number 9.")
    page.keyboard.press("Backspace")
    page.keyboard.type("2\n")
    assert saved(page) == {first: "Paramagnetism; Domain walls"}


def test_a_page_with_no_topics_asks_for_no_flag(visit):
    path = written(samples.from_nothing())
    for view in ("", "label", "doubts"):
        assert " --" not in visit(path, view).locator("main").inner_text()


def test_enter_alone_labels_nothing(page):
    first = asked(page)
    page.keyboard.type("Paramagnetism\n\n")
    for key in ("ArrowLeft", "Enter", "ArrowRight", "ArrowRight", "Enter", "Enter"):
        page.keyboard.press(key)
    assert {title: topic for title, topic in saved(page).items() if topic} == {
        first: "Paramagnetism"
    }


def test_the_best_guess_is_one_step_down(page):
    guess = samples.profiles_of(samples.from_topics()).to_label["guess"][0]
    page.keyboard.press("ArrowDown")
    page.keyboard.type("\n\n")
    assert list(saved(page).values()) == [guess]


def test_a_double_click_labels_one_paper(page):
    first = asked(page)
    page.locator(".choices button", has_text="moss").dblclick(delay=20)
    assert saved(page) == {first: "moss"}


def test_a_key_keeps_its_topic_over_papers_and_rounds(page, visit):
    page.keyboard.press("2")
    expect(page.locator(".last-answer")).to_contain_text("Kept “Domain walls”")
    page.keyboard.type("2\nAardvarks\n")
    page = visit(written(samples.from_topics(), topics=["Aardvarks", *TOPICS[::-1]]), "label")
    page.keyboard.type("2\n")
    assert list(saved(page).values()) == [*["Domain walls"] * 2, "Aardvarks", "Domain walls"]


def test_after_the_last_paper_it_is_done_and_keys_change_nothing(page):
    page.keyboard.type("1\n2\n0\n3\n")
    expect(page.locator(".question h2")).to_have_text("Done")
    page.keyboard.type("1\n")
    assert list(saved(page).values()) == ["Paramagnetism", "Domain walls", "Other", "ferns"]
    page.get_by_role("button", name="Undo").click()
    expect(page.locator(".count")).to_have_text("3 labels, 1 to go")


def test_the_skipped_papers_of_the_random_sample_can_be_answered(visit):
    estimate = samples.from_topics()
    skipped = np.flatnonzero(~estimate.is_known)[:2]
    state = State(0, set(), topics=["Other"], skipped=set(estimate.dataset.hyperedges[skipped]))
    fitted = Snapshot(replace(estimate, audit=Audit(unanswered=skipped)), state, 50)
    write_explorer(path := Path("explorer.html"), fitted)
    page, titles = visit(path, "label"), estimate.dataset.hyperedge_names[skipped]
    for title, left in zip(titles, ("2 random papers", "1 random paper"), strict=True):
        page.get_by_role("link", name=f"Answer the {left} that you skipped").click()
        expect(page.locator(".question h2")).to_have_text(title)
        page.keyboard.type("0\n")
    expect(page.get_by_role("link", name="that you skipped")).to_have_count(0)
    assert list(saved(page).values()) == ["Other", "Other"]


def test_two_tabs_see_and_save_each_others_answers(page):
    other, first = page.context.new_page(), asked(page)
    other.goto(page.url)
    expect(other.locator(".question h2")).to_have_text(first)
    page.keyboard.type("moss\n")
    expect(other.locator(".standing")).to_have_text("Labelled “moss”.")
    other.keyboard.press("ArrowRight")
    second = asked(other)
    other.keyboard.type("ferns\n")
    expect(page.locator(".count")).to_contain_text("2 labels")
    assert saved(page) == {first: "moss", second: "ferns"}


def test_labelling_goes_on_where_nothing_can_be_stored(visit):
    page = visit(written(samples.from_nothing()), "label")
    page.evaluate("() => { Storage.prototype.setItem = () => { throw new Error('full'); }; }")
    page.keyboard.type("moss\n1\n")
    expect(page.locator(".notice:visible")).to_contain_text("cannot keep your labels")
    assert list(saved(page).values()) == ["moss", "moss"]


def test_answers_that_an_older_page_left_in_the_browser_are_offered(page):
    page.evaluate("""localStorage["softdhn:ab12"] = JSON.stringify([['["p4",""]', "moss"]])""")
    page.reload()
    page.get_by_role("button", name="Take them over").click()
    expect(page.locator(".entry")).to_have_count(1)
    assert saved(page) == {"Green walls": "moss"}


@pytest.mark.parametrize("size", [LAPTOP, PHONE], ids=["laptop", "phone"])
def test_the_paper_the_choices_and_the_steps_fit(visit, size):
    visit(path := written(samples.with_many_topics())).set_viewport_size(size)
    page = visit(path, "label")
    expect(page.locator(".choices button")).to_have_count(10)
    expect(page.locator(".choices button").last).to_contain_text("Other")
    for part in page.locator(".question h2, .choices button, .steps > *").all():
        expect(part).to_be_in_viewport(ratio=0.99)


def test_answers_outlast_a_run_until_it_has_used_them(visit, example_project):
    folder = shutil.copytree(example_project, Path("project"))
    project = softdhn.Project.open(folder)
    before, page = labels_of(project), visit(folder / "explorer.html", "label")

    def label(count):
        for _ in range(count):
            page.keyboard.type(f"{TRUTH[(title := asked(page))]}\n")
            yield title

    def save_and_run(name, between=list):
        download(page, "Save").save_as(folder / name)
        meanwhile = between()
        project.write()
        visit(folder / "explorer.html", "labels")
        return meanwhile

    used = list(label(3))
    later = save_and_run("topics-1.csv", lambda: list(label(2)))
    assert labels_of(project).keys() - before.keys() == set(used)
    expect(page.locator(".entry", has_text="not saved yet").locator("a")).to_have_text(later[::-1])

    # One is cleared in the page, and one is taken back outside it.
    page.get_by_role("button", name=f"Take back the label of {used[0]}").click()
    project.take_back(used[1])
    save_and_run("topics-2.csv")
    assert labels_of(project).keys() - before.keys() == {used[2], *later}
    expect(page.locator(".count")).to_contain_text(f"{len(before) + 3} labels")
    expect(page.get_by_role("button", name="Save")).to_be_disabled()
