import pytest

import softdhn
from tests.profiles.pages.pages import PHONE, assert_sound, card, go


@pytest.fixture
def page(committee, new, visit, tmp_path):
    (tmp_path / "roster.txt").write_text(
        "Mara Quill\nAda Dunmore\nIvo Brekk\nNils Haldor\nRen Sato"
    )
    with pytest.warns(match="Authors are missing"):
        result = softdhn.match(
            committee,
            new,
            roster="roster.txt",
            per_paper=1,
            encoder="none",
            conflicts="none",
            out="out",
        )
    return visit(result.files["match.html"])


def test_it_goes_through_the_papers_and_the_reviewers_with_reasons(page):
    assert "Authors are missing for 1 paper" in page.locator(".notice").inner_text()
    page.get_by_role("link", name="Go through the papers").click()
    assert "Melt ponds seen from orbit (2023)" in card(page, "Reviewers").inner_text()
    assert "Dunmore, Ada" in card(page, "Runners-up").inner_text()
    assert "Wrote “Floe sizes" in card(page, "Conflicts").inner_text()

    page.keyboard.press("ArrowRight")
    page.get_by_role("heading", name="=Heat and coral larvae").wait_for()
    card(page, "Reviewers").get_by_role("link", name="Dunmore, Ada").click()
    assert "recovery & =grazing" in card(page, "To review").inner_text()
    assert "of 2 papers to review" in page.locator("hgroup").inner_text()

    go(page, "paper?id=s3")
    assert "Pike, Odile" in card(page, "Outsiders who would fit").inner_text()
    page.locator("#search").fill("zanzibar")
    page.keyboard.press("Enter")
    page.get_by_role("heading", name="Zanzibar floes").wait_for()
    assert go(page, "paper?id=7").locator("h1").inner_text() == "Not found"

    page.set_viewport_size(PHONE)
    for view in ("", "papers?by=affinity", "reviewers?by=load", "paper?id=007", "search?q=a"):
        assert_sound(go(page, view))
