"""New paper's conflicts, in a real browser."""

from playwright.sync_api import expect

from tests.profiles.pages.pages import EXAMPLE, PATIENT, PHONE, assert_sound, card, go


def test_it_shows_whom_it_recognised_and_whom_it_left_out(open_tab):
    page, paper = go(open_tab(), "new"), EXAMPLE.export.iloc[0]
    page.get_by_label("Abstract").fill(paper["Abstract"])
    find = page.get_by_role("button", name="Find topics and reviewers")
    find.click()
    best = card(page, "Best reviewers")
    expect(best).to_contain_text("Authors are missing", timeout=PATIENT)
    name = best.locator("b").first.inner_text()

    surname, given = name.split(", ")
    page.get_by_label("Authors").fill(f"Uma Strangeby¹\nProf. {given} {surname.upper()}²* (Weir)")
    find.click()
    authors = card(page, "Its authors").get_by_role("listitem")
    expect(authors).to_have_text(
        ["Uma Strangeby Not in this project", f"{given} {surname.upper()} Recognised as {name}"]
    )
    left_out = card(page, "Left out for a conflict").get_by_role("listitem")
    expect(left_out.first).to_contain_text(f"{name} An author")
    assert name not in best.locator("b").all_inner_texts()
    assert "missing" not in best.inner_text()
    page.set_viewport_size(PHONE)
    assert_sound(page)


def test_it_forgets_the_last_paper_and_can_look_beyond_the_roster(open_tab):
    page = go(open_tab(), "new")
    find = page.get_by_role("button", name="Find topics and reviewers")
    best = card(page, "Best reviewers")
    abstract = EXAMPLE.export["Abstract"][0]
    page.get_by_label("Abstract").fill(abstract)
    find.click()
    expect(best).to_contain_text("Among the roster", timeout=PATIENT)
    page.get_by_label("Keep to the roster").uncheck()
    expect(best).to_have_count(0)
    find.click()
    expect(best).to_contain_text("Among everyone", timeout=PATIENT)
    assert "close to it" not in best.inner_text()

    page.get_by_label("Abstract").fill("Quixotic phlogiston of xylophones")
    expect(best).to_have_count(0)
    find.click()
    expect(best).to_contain_text("close to it", timeout=PATIENT)
