"""Double clicks, undos and answers that wait in the browser, in a real browser."""

import shutil
from pathlib import Path

import pandas as pd
from playwright.sync_api import expect

import softdhn
from softdhn.profiles.decisions.intake import Intake
from softdhn.profiles.project.files import ResultFiles, unread_tables
from tests.profiles.pages.pages import (
    PATIENT,
    answer,
    asked,
    download,
    go,
    labels_of,
    wait_for_sending,
)

WORDS = "kelp peat hail moss wax ice fog tar sand silt reed clay dew salt"


def double_click(page, button, wait):
    """The second click comes once the page has changed under the pointer."""
    button.hover()
    for count in (1, 2):
        page.mouse.down(click_count=count)
        page.mouse.up(click_count=count)
        wait()
    page.evaluate("navigator.locks.request('softdhn:sending', () => fetch('/'))")


def take_in_files(project):
    """As a run does, without its fit."""
    for table in unread_tables(ResultFiles(project.path), project.ledger.log, "utf-8"):
        Intake(project.ledger).take(table, is_named=False)


def test_a_double_click_or_a_held_key_clears_or_undoes_one_row(served, open_tab):
    page, revision = go(open_tab(), "labels"), served.project.ledger.revision
    count, clear = page.locator(".count"), page.get_by_role("button", name="Take back")
    double_click(page, clear.nth(2), lambda: expect(count).to_contain_text("14 labels"))
    clear.first.focus()
    for _ in range(2):  # the second is a repeat, as the key has not come up
        page.keyboard.down("Enter")
        expect(count).to_contain_text("13 labels")
    page.keyboard.up("Enter")
    wait_for_sending(page)

    undo = go(page, "history").get_by_role("button", name="Undo decision")
    double_click(page, undo.first, lambda: expect(page.locator(".entry s")).to_have_count(1))
    kinds = [each.kind for each in served.project.ledger.log.decisions()[revision:]]
    assert kinds == ["take back", "take back", "undo"]


def test_a_double_click_settles_one_doubtful_case(served, open_tab):
    served.stop()
    authors = [
        f"{surname}, {given}; {colleague}"
        for surname, colleague in (("Wang", "Orlo, T."), ("Chen", "Ruvo, A."))
        for given in ["Yao"] * 3 + ["Yun"] * 3 + ["Y."]
    ]
    titles = [f"On {word}" for word in WORDS.split()]
    pd.DataFrame({"Authors": authors, "Title": titles}).to_csv("export.csv", index=False)
    softdhn.profile("export.csv", out="doubts", track="none")
    served.folder, project = "doubts", softdhn.Project.open("doubts")
    served.start()

    page, revision = go(open_tab(), "doubts"), project.ledger.revision
    buttons = page.get_by_role("button", name="They are one")
    expect(buttons).to_have_count(4)
    double_click(page, buttons.first, lambda: expect(buttons).to_have_count(2, timeout=PATIENT))
    # Whatever now lies under the pointer, the next row's button takes no second click.
    buttons.first.dispatch_event("click", {"detail": 2})
    page.evaluate("fetch('/')")
    assert project.ledger.revision == revision + 1


def test_ctrl_z_undoes_that_decision_and_makes_no_other(served, open_tab):
    page, project = open_tab(), served.project
    page.keyboard.press("ArrowLeft")
    title = asked(page)
    old = labels_of(project)[title]
    answer(page, "Kelp")
    project.rename(old, "Renamed")
    page.keyboard.press("Control+z")
    expect(page.locator(".standing")).to_have_text("Labelled “Renamed”.")
    wait_for_sending(page)
    assert not {old, "Kelp"} & set(project.state().topics)

    answer(page, "Kelp")
    project.label(title, "Krill")  # as another tab would
    page.keyboard.press("Control+z")
    expect(page.locator(".standing")).to_have_text("Labelled “Krill”.")
    wait_for_sending(page)
    assert labels_of(project)[title] == "Krill"
    last = project.history().tail(3)
    assert last[["kind", "undone"]].values.tolist() == [
        ["label", True],
        ["label", False],
        ["undo", False],
    ]


def test_a_topics_new_name_and_description_are_one_decision(served, open_tab):
    page, project = go(open_tab(), "names"), served.project
    before = project.state()
    page.get_by_role("button", name=f"Edit {before.topics[0]}").click()
    page.get_by_label("Name", exact=True).fill("Kelp")
    page.get_by_label("Description").fill("Forests")
    page.get_by_role("button", name="Save", exact=True).dblclick()
    expect(page.locator(".entry").first).to_contain_text("Forests")
    assert project.ledger.revision == before.revision + 1
    page.locator(".notices").get_by_role("button", name="Undo").click()
    expect(page.locator(".entry").first).to_contain_text(f"1{before.topics[0]}")
    assert project.state().names == before.names


def test_kept_answers_reach_another_port_once_and_replace_nothing_newer(served, open_tab):
    page, project = open_tab(), served.project
    old, revision = project.state().topics[0], project.ledger.revision
    served.stop()
    in_a_file, overtaken = answer(page, "Kelp"), answer(page, "Kelp")
    download(page, "Save them as a file").save_as(served.folder / "offline.csv")
    renamed, undone = answer(page, old), answer(page, "Kelp")
    page.keyboard.press("Control+z")
    expect(page.locator(".question h2")).to_have_text(undone)
    page.close()

    project.label(overtaken, "Krill")
    take_in_files(project)
    project.rename(old, "Renamed")
    served.port = 0
    served.start()
    page = open_tab()
    expect(page.locator(".notices")).to_contain_text(f"Not used: “Kelp” for {overtaken}")
    expect(page.locator(".count")).to_contain_text("18 labels")
    wait_for_sending(page)

    labels = labels_of(project)
    found = [labels.get(title) for title in (in_a_file, overtaken, renamed, undone)]
    assert found == ["Kelp", "Krill", "Renamed", None]
    assert [
        each.paper.title for each in project.ledger.log.decisions()[revision:] if each.paper
    ] == [
        overtaken,
        in_a_file,
        overtaken,
        renamed,
        undone,
    ]
    assert not page.context.cookies()


def test_answers_wait_while_an_older_log_is_in_place(served, open_tab):
    page, log = open_tab(), served.folder / "project.sqlite"
    shutil.copy(log, "backup.sqlite")
    first = answer(page)
    shutil.copy("backup.sqlite", log)
    second = answer(page)
    expect(page.locator(".notices")).to_contain_text("put the copy in its place")
    with page.expect_response(lambda reply: reply.ok and reply.url.endswith("/decisions/answer")):
        (served.folder / "project-data/copy-of-project.sqlite").replace(log)
    expect(page.locator(".notices")).to_be_empty()
    assert served.project.history()["title"].tolist()[-2:] == [first, second]


def test_the_static_page_undoes_a_saved_answer_and_drops_an_overtaken_one(visit, example_project):
    folder = shutil.copytree(example_project, Path("project"))
    project, page = softdhn.Project.open(folder), visit(folder / "explorer.html", "label")
    undone = answer(page, "Kelp")
    download(page, "Save").save_as(folder / "first.csv")
    take_in_files(project)
    page.keyboard.press("Control+z")
    expect(page.locator(".question h2")).to_have_text(undone)
    download(page, "Save").save_as(folder / "second.csv")
    page.keyboard.press("ArrowRight")
    overtaken = answer(page, "Kelp")
    project.label(overtaken, "Krill")
    project.write()
    assert "Kelp" not in project.state().topics

    page = visit(folder / "explorer.html", "labels")
    expect(page.locator(".entry", has_text=overtaken).last).to_contain_text("Krill")
    expect(page.locator("main")).not_to_contain_text("Kelp")
