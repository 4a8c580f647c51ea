import shutil
import threading
from contextlib import ExitStack

import pytest

import softdhn
from softdhn.profiles.server.refitter import Refitter
from softdhn.profiles.server.serving import Server
from tests.profiles.pages.pages import make_project

# The page then looks at an idle server ten times a second, and not once.
QUICK_POLLING = """{
  const usual = setTimeout;
  window.setTimeout = (act, delay) => usual(act, delay === 1000 ? 100 : delay);
}"""


@pytest.fixture(scope="session")
def example_project(tmp_path_factory):
    """To be copied. It has 120 generated papers, of which the oldest 15 are labelled."""
    return make_project(tmp_path_factory.mktemp("example") / "project")


class Served:
    """A project's server in a thread, on a free port that it keeps."""

    def __init__(self, folder):
        self.folder, self.project, self.port = folder, softdhn.Project.open(folder), 0
        self.start()

    def start(self):
        self._running = ExitStack()
        self.refitter = self._running.enter_context(Refitter(softdhn.Project.open(self.folder)))
        self._server = Server(self.refitter, self.port)
        self.address, self.port = self._server.address, self._server.port
        (thread := threading.Thread(target=self._server.run)).start()
        self._running.callback(thread.join)

    def stop(self):
        self._server.should_exit = True
        self._running.close()


@pytest.fixture
def served(example_project, tmp_path):
    served = Served(shutil.copytree(example_project, tmp_path / "project"))
    yield served
    served.stop()


@pytest.fixture
def open_tab(browser, served):
    """Opens the live page. The test fails if its script does, or if it asks another server."""
    context, faults = browser.new_context(), []
    context.add_init_script(QUICK_POLLING)
    own = set()
    context.on("weberror", lambda failure: faults.append(failure.error))
    context.on("request", lambda sent: sent.url.startswith(tuple(own)) or faults.append(sent.url))

    def opened():
        own.add(f"http://127.0.0.1:{served.port}/")
        page = context.new_page()
        page.goto(served.address)
        page.wait_for_selector(".question")
        return page

    yield opened
    context.close()
    assert not faults
