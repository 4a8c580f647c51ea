"""The live page, in a real browser."""

import re
import threading

import pandas as pd
import pytest
from playwright.sync_api import expect

import softdhn
from softdhn.utils.errors import InputError
from tests.profiles.pages.pages import (
    EXAMPLE,
    LAPTOP,
    PATIENT,
    PHONE,
    TRUTH,
    answer,
    asked,
    assert_sound,
    card,
    go,
    labels_of,
    wait_for_sending,
)
from tests.profiles.samples import HOSTILE


def test_an_answer_is_on_disk_at_once_and_the_model_follows(served, open_tab, monkeypatch):
    page, project = open_tab(), served.refitter.project
    assert "token" not in page.url
    may_refit, refit = threading.Event(), project.refit
    monkeypatch.setattr(project, "refit", lambda: may_refit.wait(30) and refit())
    for topic in (HOSTILE, HOSTILE, "Other"):
        title = answer(page, topic)
        assert labels_of(served.project)[title] == topic
        expect(page.locator(".last-answer")).to_contain_text(f"Stored “{topic}” for {title}")
    expect(page.locator(".count")).to_have_text("18 labels · learning…")

    page.get_by_role("button", name="Undo").click()
    expect(page.locator(".question h2")).to_have_text(title)
    wait_for_sending(page)
    assert title not in labels_of(served.project)

    go(page, "")
    may_refit.set()
    card(page, "Topics").get_by_role("link", name=HOSTILE).click(timeout=PATIENT)
    expect(page.locator("hgroup")).to_contain_text("2 known")
    assert page.locator("img").count() == 0
    expect(card(go(page, "label"), "Progress")).to_contain_text(
        refit().snapshot.estimate.trust.headline
    )


def test_answers_wait_in_the_browser_while_the_server_is_away(served, open_tab):
    page = open_tab()
    served.stop()
    titles = [answer(page), answer(page)]
    expect(page.locator(".notices")).to_contain_text("server has stopped")
    expect(page.locator(".notices")).to_contain_text("2 answers are kept in this browser")
    assert not labels_of(served.project).keys() & titles

    served.start()
    expect(page.locator(".notices")).to_contain_text("Open the address")
    expect(open_tab().locator(".count")).to_contain_text("17 labels")
    expect(page.locator(".notices")).to_be_empty()
    titles.append(answer(page))
    assert served.project.history().query("source == 'softdhn label'")["title"].tolist() == titles


def test_no_key_is_dropped_while_the_server_hangs(served, open_tab):
    page, titles = open_tab(), []
    page.clock.install()
    with served.refitter.project.ledger.log.lock:
        for keys in ("Kelp\n", "1;2\n", "Krill\n"):
            titles.append(asked(page))
            page.keyboard.type(keys)
        page.keyboard.press("Control+z")
        assert asked(page) == titles[2]
        page.clock.fast_forward(3000)
        expect(page.locator(".notices")).to_contain_text("slow to answer. 3 answers are kept")
    expect(page.locator(".notices")).to_be_empty()
    wait_for_sending(page)
    first_two = "; ".join(served.project.state().topics[:2])
    assert list(map(labels_of(served.project).get, titles)) == ["Kelp", first_two, None]


def test_ctrl_z_goes_back_through_answers_and_skips(served, open_tab):
    page, before = open_tab(), labels_of(served.project)
    titles = [answer(page), answer(page), asked(page)]
    page.keyboard.press("ArrowRight")
    shown = asked(page)
    page.keyboard.press("1")  # which still waits for a second digit
    for title in [shown, *titles[::-1], titles[0]]:
        page.keyboard.press("Control+z")
        assert asked(page) == title
    wait_for_sending(page)
    assert (labels_of(served.project), served.project.state().skipped) == (before, set())


def test_two_tabs_and_another_process_see_each_other(served, open_tab):
    one, other = open_tab(), open_tab()
    first = answer(one, "Kelp")
    expect(other.locator(".standing")).to_have_text("Labelled “Kelp”.")
    other.keyboard.press("ArrowRight")
    second = answer(other, "Krill")
    served.project.label(third := list(TRUTH)[-1], "Squid")
    expect(one.locator(".count")).to_contain_text("18 labels")
    labels = labels_of(served.project)
    assert [labels[title] for title in (first, second, third)] == ["Kelp", "Krill", "Squid"]


def test_any_paper_is_found_labelled_and_corrected(served, open_tab):
    page, title = go(open_tab(), "labels"), list(TRUTH)[-1]
    page.get_by_label("Find any paper").fill(title.upper())
    for topic in ("Kelp", "Krill"):
        page.get_by_role("link", name=title, exact=True).click()
        expect(page.locator(".abstract")).not_to_be_empty()
        page.keyboard.type(f"{topic}\n")
        expect(page.locator(".entry", has_text=title).first).to_contain_text(topic)
        wait_for_sending(page)
        assert labels_of(served.project)[title] == topic
    page.get_by_role("button", name=f"Take back the label of {title}").click()
    expect(page.locator(".last-answer")).to_contain_text("Took “Krill” back")
    wait_for_sending(page)
    assert title not in labels_of(served.project)


def test_topics_are_renamed_and_merged_and_that_is_undone(served, open_tab):
    page, before = go(open_tab(), "names"), labels_of(served.project)
    first, second = served.project.state().topics[:2]
    page.get_by_role("button", name=f"Edit {first}").click()
    page.keyboard.type(f"{second}\n")
    expect(page.locator("form .notice")).to_contain_text("merge the two instead")
    page.get_by_label("Name", exact=True).fill("Kelp")
    page.keyboard.press("Enter")
    expect(page.locator(".entry").first).to_contain_text("1Kelp")  # it keeps its key
    page.get_by_role("button", name=f"Edit {second}").click()
    page.get_by_label("Merge into").select_option("Kelp")
    page.get_by_role("button", name="Merge").click()
    expect(page.locator(".notices")).to_contain_text(f"merged {second} into Kelp")
    merged = {title: "Kelp" if own in (first, second) else own for title, own in before.items()}
    assert labels_of(served.project) == merged

    last = served.project.ledger.revision
    go(page, "history")
    for number in (last, last - 1):
        page.get_by_role("button", name=f"Undo decision {number}", exact=True).click()
    expect(page.locator(".entry s")).to_have_count(2)
    assert labels_of(served.project) == before


def test_a_pasted_list_loses_its_marks_and_no_description(served, open_tab):
    served.project.describe("Kelp", "forests")
    page = go(open_tab(), "names")
    page.get_by_label("New topics").fill("1. KELP\n•\tKrill: swarms")
    page.get_by_role("button", name="Add").click()
    expect(page.locator(".entry", has_text="Krill")).to_contain_text("swarms")
    assert served.project.state().names == {"Kelp": "forests", "Krill": "swarms"}


def test_a_topics_count_opens_its_labels_and_no_others(served, open_tab):
    page = go(open_tab(), "names")
    topic = served.project.state().topics[0]
    page.locator(".entry").first.get_by_role("link").click()
    own = {title for title, label in labels_of(served.project).items() if label == topic}
    expect(page.locator(".entry a")).to_have_count(len(own))
    assert set(page.locator(".entry a").all_text_contents()) == own


@pytest.mark.parametrize("size", [LAPTOP, PHONE], ids=["laptop", "phone"])
def test_a_ranking_follows_every_decision_with_no_reload(served, open_tab, monkeypatch, size):
    page, project = open_tab(), served.project
    page.set_viewport_size(size)
    first, second = project.state().topics[:2]
    go(page, f"ranking?topic={first}&from=2000").get_by_label("Only at the institution").focus()

    def assert_followed(topic):
        own = project.refit().rank(topic, years=(2000, None)).head(8)
        rows = [
            re.compile(rf"{re.escape(row.name)}.* of {row.hyperedges} papers?{row.expected:.1f}$")
            for row in own.itertuples()
        ]
        expect(page.locator(".ranked:nth-child(-n+8)")).to_have_text(rows, timeout=PATIENT)
        expect(page.locator(".notices")).to_have_text("", timeout=PATIENT)
        return own["vertex"].tolist()

    may_refit, refit = threading.Event(), served.refitter.project.refit
    monkeypatch.setattr(served.refitter.project, "refit", lambda: may_refit.wait(30) and refit())
    for paper in EXAMPLE.export["EID"][-3:]:
        project.label(paper, first)
    expect(page.locator(".notices")).to_contain_text("The profiles will follow")
    may_refit.set()
    leader, runner_up, *_ = assert_followed(first)
    project.join(leader, runner_up)
    leader, *_ = assert_followed(first)
    dataset = project.dataset
    papers = dataset.hypergraph.incidence[[dataset.vertices.get_loc(leader)]].indices
    project.part(leader, dataset.hyperedges[papers[:2]].tolist())
    assert_followed(first)
    project.merge(first, second)
    assert_followed(second)


def test_labels_are_stored_while_the_model_fails(served, open_tab, monkeypatch):
    def fail():
        raise InputError("no encoder")

    page = open_tab()
    monkeypatch.setattr(served.refitter.project, "refit", fail)
    title = answer(page)
    expect(card(page, "Progress")).to_contain_text("could not follow: no encoder.")
    assert title in labels_of(served.project)
    page.set_viewport_size(PHONE)
    for view in ("labels", "names", "history", "new", "doubts", "label"):
        assert_sound(go(page, view))


def test_a_pasted_paper_gets_topics_and_reviewers_and_is_kept_nowhere(served, open_tab):
    page, paper = go(open_tab(), "new"), EXAMPLE.export.iloc[0]
    page.get_by_label("Title").fill("Quixotic " + paper["Title"])
    page.get_by_label("Abstract").fill(paper["Abstract"])
    page.get_by_role("button", name="Find topics and reviewers").click()
    expect(card(page, "Best reviewers")).to_contain_text("Among the roster", timeout=PATIENT)
    expect(card(page, "Best reviewers")).to_contain_text("Nearest: ")
    expect(card(page, "Topics")).to_contain_text(re.compile(r"\d\d%"))
    assert "uixotic" not in page.url + page.evaluate(
        "JSON.stringify([localStorage, sessionStorage])"
    )
    files = (path for path in served.folder.rglob("*") if path.is_file())
    assert not any(b"uixotic" in path.read_bytes() for path in files)


def test_a_doubtful_case_is_settled_and_a_namesake_is_parted(served, open_tab):
    served.stop()
    authors = ["Wang, Yao; Orlo, T."] * 3 + ["Wang, Yun; Orlo, T."] * 3 + ["Wang, Y.; Orlo, T."]
    titles = [f"On {word}" for word in ("kelp", "peat", "hail", "moss", "wax", "ice", "fog")]
    pd.DataFrame({"Authors": authors, "Title": titles}).to_csv("wangs.csv", index=False)
    files = softdhn.profile("wangs.csv", out="wangs", track="none").files
    assert pd.read_csv(files["people_to_check.csv"])["name"].tolist() == ["Wang, Y."] * 2
    served.folder, project = "wangs", softdhn.Project.open("wangs")
    served.start()

    page = go(open_tab(), "doubts")
    case = page.locator(".doubt", has_text="Are Wang, Y. and Wang, Yun one person?")
    expect(case).to_contain_text("Both write with Orlo, T.")
    case.get_by_role("button", name="They are one").click()
    expect(page.get_by_text("There are none.")).to_be_visible(timeout=PATIENT)
    assert sorted(project.dataset.vertex_names) == ["Orlo, T.", "Wang, Yao", "Wang, Yun"]

    go(page, "person?id=wang,+yao").get_by_text("are a namesake’s").click()
    page.get_by_label("On kelp").check()
    with page.expect_response("**/decisions/part"):
        page.get_by_role("button", name="Part the ticked").click()
    assert list(project.dataset.vertex_names).count("Wang, Yao") == 2


def test_papers_in_doubt_are_confirmed_or_given_to_a_namesake(served, open_tab):
    served.stop()
    authors = ["Li, W.", "Li, Wei", "Wu, Y.", "Wu, Yan"]
    titles = [f"On {word}" for word in ("kelp", "peat", "hail", "moss")]
    pd.DataFrame({"Authors": authors, "Title": titles}).to_csv("joined.csv", index=False)
    softdhn.profile("joined.csv", out="joined", track="none")
    served.folder, project = "joined", softdhn.Project.open("joined")
    people = len(project.dataset.vertices)
    served.start()

    page = go(open_tab(), "doubts")
    cases = page.locator(".doubt", has_text="by the same")
    for left, verdict, added in ((2, "The same person", 0), (1, "A namesake", 1)):
        expect(cases).to_have_count(left, timeout=PATIENT)
        cases.first.get_by_role("button", name=verdict).click()
        expect(cases).to_have_count(left - 1, timeout=PATIENT)
        assert len(project.dataset.vertices) == people + added
    assert [what.split()[0] for what in project.history()["what"][-2:]] == ["confirmed", "parted"]
