"""One browser for all the tests of pages."""

import shutil

import pytest

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]


@pytest.fixture(scope="session")
def browser():
    # The shell is Chromium with no windows, and opens a page in a third of the time.
    chromium = shutil.which("chromium-headless-shell") or shutil.which("chromium")
    if not chromium:
        pytest.skip("neither chromium-headless-shell nor chromium is on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


def _is_own(request):
    """A chart becomes a picture through an address in the page's own memory."""
    return request.is_navigation_request() or request.url.startswith("blob:")


@pytest.fixture
def visit(browser):
    """Opens a page from disk. The test fails if its script does, or if it asks for anything."""
    context, faults = browser.new_context(offline=True), []
    context.on("weberror", lambda failure: faults.append(failure.error))
    context.on("request", lambda sent: _is_own(sent) or faults.append(sent.url))
    page = context.new_page()

    def open_page(path, view=""):
        page.goto("about:blank")
        page.goto(f"{path.absolute().as_uri()}#/{view}")
        page.wait_for_selector("h1")
        return page

    yield open_page
    context.close()
    assert not faults
