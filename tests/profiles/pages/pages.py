"""What the tests of the explorer share."""

from pathlib import Path

import pandas as pd
from playwright.sync_api import expect

import softdhn
from softdhn.profiles.decisions.state import State
from softdhn.profiles.example import generate
from softdhn.profiles.pages.explorer import write_explorer
from softdhn.profiles.reports.result import Snapshot

LAPTOP = {"width": 1366, "height": 650}  # what a browser leaves of 768 rows
PHONE = {"width": 360, "height": 640}
PATIENT = 30_000  # milliseconds for a refit on a busy machine
EXAMPLE = generate(60, 120)
HOMES = [
    "University of Ennor, Bergen, Norway",
    "Varn Institute of Technology, Tromso, Norway",
    "Sella University, Lisbon, Portugal",
]
EXAMPLE.export["Authors with affiliations"] = [
    "; ".join(
        f"{name}, {HOMES[int(number) % 3]}"
        for name, number in zip(names.split("; "), numbers.split("; "), strict=True)
    )
    for names, numbers in EXAMPLE.export[["Authors", "Author(s) ID"]].to_numpy()
]
ROSTER = ["1", "2", "3", "Nobody, Known"]
TRUTH = dict(zip(EXAMPLE.export["Title"], EXAMPLE.topics, strict=True))


def written(estimate, path=Path("explorer.html"), suggest=50, topics=None):
    state = State(0, set(), topics=[*(topics or estimate.bin_names), "Other"])
    write_explorer(path, Snapshot(estimate, state, suggest))
    return path


def make_project(folder, labelled=slice(15)):
    EXAMPLE.export.to_csv(export := folder.with_suffix(".csv"), index=False)
    known = pd.DataFrame({"hyperedge": EXAMPLE.export["EID"], "topic": EXAMPLE.topics})
    (roster := folder.with_suffix(".txt")).write_text("\n".join(ROSTER))
    softdhn.profile(export, known[labelled], roster=roster, out=folder, track="none")
    return folder


def labels_of(project):
    """By title."""
    titles = dict(zip(project.dataset.hyperedges, project.dataset.hyperedge_names, strict=True))
    labels = project.state().labels
    return {titles[paper]: "; ".join(label.topics) for paper, label in labels.items()}


def download(page, button, within=None):
    with page.expect_download() as started:
        (within or page).get_by_role("button", name=button).first.click()
    return started.value


def downloaded(page, button, within=None):
    file = download(page, button, within).path()
    return pd.read_csv(file, dtype={"vertex": str}, keep_default_na=False)


def card(page, title):
    return page.locator(".card", has=page.get_by_role("heading", name=title, exact=True))


def go(page, view):
    """Returns once the view is drawn."""
    page.evaluate(
        """view => location.hash === `#/${view}` || new Promise(done => {
          addEventListener("hashchange", () => done());
          location.hash = `/${view}`;
        })""",
        view,
    )
    return page


def asked(page):
    return page.locator(".question h2").text_content()


def answer(page, topic=None):
    """Returns the paper's title, once the page has moved on and tried to send the answer."""
    title = asked(page)
    page.keyboard.type(f"{topic or TRUTH[title]}\n")
    expect(page.locator(".question h2")).not_to_have_text(title)
    wait_for_sending(page)
    return title


def wait_for_sending(page):
    if page.url.startswith("http"):
        page.evaluate("navigator.locks.request('softdhn:sending', () => {})")


def assert_sound(page):
    text = page.locator("main").inner_text()
    assert not any(word in text for word in ("NaN", "undefined", "null", "Not found")), text
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), page.url
