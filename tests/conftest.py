import os

import pytest
from hypothesis import settings

import icem_guard.llms
from icem_guard import ICEM
from icem_guard.compute.hub import fetch
from icem_guard.llms import load_llm
from tests.support import SMALL_LLM, TICKETS, needs_module, ticket_rows

os.environ["GRADIO_ANALYTICS_ENABLED"] = "False"
# Before anything imports the name: the real default is a download of 5 GB.
icem_guard.llms.DEFAULT_LLM = SMALL_LLM
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_xdist_setupnodes(specs):
    """Workers share the cores. Threads beyond those would spin while they wait for each other."""
    os.environ.setdefault("OMP_NUM_THREADS", str(max(1, os.cpu_count() // len(specs))))


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A file's tests go to one worker, and so do all that use the page's server."""
    for item in items:
        group = "page" if "address" in item.fixturenames else item.nodeid.partition("::")[0]
        item.add_marker(pytest.mark.xdist_group(group))


@pytest.fixture(scope="session")
def restaurant():
    return ICEM.load("restaurant", device="cpu")


@pytest.fixture(scope="session")
def tickets():
    return ICEM.train(TICKETS, ticket_rows(), tune=False, epochs=25, device="cpu")


@pytest.fixture(scope="session")
def small_llm():
    """Held for the whole run, so that everything which names it shares one copy."""
    return load_llm(SMALL_LLM, "cpu")


@pytest.fixture(scope="session")
def gguf_path(tmp_path_factory):
    needs_module("llama_cpp")
    from tests.support.gguf_file import write_gguf

    path = tmp_path_factory.mktemp("gguf") / "smollm2.gguf"
    write_gguf(fetch(SMALL_LLM).folder, path)
    return path


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("ICEM_GUARD_CACHE", str(tmp_path / "cache"))


@pytest.fixture(scope="session")
def critic(restaurant):
    """Pinned, so that the tests know which rule fires."""
    return restaurant.with_policy({"pin": ["bad_food => negative", "good_food => positive"]})
