import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from icem_guard.ui.state.visitor import Visitor
from icem_guard.ui.workshop import Workshop
from tests.support import SMALL_LLM, SMALL_NLI
from tests.ui.driving import PATIENCE_SECONDS, Visit, served, write_reviews


@pytest.fixture(scope="session")
def workshop():
    return Workshop(llm=SMALL_LLM, annotator=SMALL_NLI, device="cpu")


@pytest.fixture
def visitor(workshop):
    return Visitor(workshop)


@pytest.fixture
def reviews(tmp_path):
    return write_reviews(tmp_path / "reviews.csv", 48)


@pytest.fixture(scope="session")
def address(tmp_path_factory):
    with served(tmp_path_factory.mktemp("server"), "--llm", SMALL_LLM, "--annotator", SMALL_NLI) as url:
        yield url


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
