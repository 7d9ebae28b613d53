import os
import shutil
import threading

import pytest
from playwright.sync_api import expect, sync_playwright

from icem_guard.ui.services import Services
from icem_guard.ui.state.workspace import Workspaces
from tests.support import SAMPLES, SMALL_NLI
from tests.support.chat_server import scripted_chat
from tests.ui.driving import Server, Visit
from tests.ui.headless import PATIENCE_SECONDS, HeadlessPage, write_reviews


class RemoteLLM:
    """Fails on a prompt with "unlucky" in it, and stalls on "endless". Its other answers are unusable."""

    def __init__(self):
        self.stalled, self.released = threading.Event(), threading.Event()

    def answer(self, prompt):
        if "endless" in prompt:
            self.stalled.set()
            self.released.wait(PATIENCE_SECONDS)
        return 401 if "unlucky" in prompt else "No comment."


@pytest.fixture(scope="session")
def remote_llm():
    remote = RemoteLLM()
    with scripted_chat(remote.answer, timeout=PATIENCE_SECONDS) as remote.chat:
        yield remote


@pytest.fixture
def remote(remote_llm):
    remote_llm.stalled.clear()
    remote_llm.released.clear()
    yield remote_llm
    remote_llm.released.set()


@pytest.fixture(scope="session")
def services(remote_llm):
    services = Services(llm="openai:m", annotator=SMALL_NLI, device="cpu")
    services.llm = remote_llm.chat
    return services


@pytest.fixture
def restart(services, tmp_path):
    """Gives the workspaces as a server that has just started would find them."""
    return lambda: Workspaces(tmp_path / "workspaces", services)


@pytest.fixture
def workspaces(restart):
    return restart()


@pytest.fixture
def page(workspaces):
    page = HeadlessPage(workspaces)
    yield page
    page.finish()


@pytest.fixture
def reviews(tmp_path):
    return write_reviews(tmp_path / "reviews.csv", 12)


@pytest.fixture(scope="session")
def server(tmp_path_factory, remote_llm):
    options = ["restaurant", SAMPLES / "rule-v1", "--llm", "openai:m", "--annotator", SMALL_NLI]
    address = remote_llm.chat.openai_api_base
    remote = {"OPENAI_BASE_URL": address, "OPENAI_API_BASE": address, "OPENAI_API_KEY": "none"}
    with Server(tmp_path_factory.mktemp("server"), *options, environment=remote) as server:
        yield server


@pytest.fixture(scope="session")
def address(server):
    return server.address


# Playwright holds an event loop while it runs, so it must stop before any async test elsewhere starts.
@pytest.fixture(scope="module")
def browser():
    chromium = os.environ.get("ICEM_CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop("Chromium is not on PATH, and ICEM_CHROMIUM does not name it.")
    expect.set_options(timeout=PATIENCE_SECONDS * 1000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def arrive(browser, address):
    """Opens the page as a new visitor. No visit may raise a script error or reach another site."""
    visits = []

    def arrive(width=1280):
        visits.append(Visit(browser, address, width))
        return visits[-1]

    yield arrive
    for visit in visits:
        visit.page.context.close()
    assert [fault for visit in visits for fault in visit.faults] == []
