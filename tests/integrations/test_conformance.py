"""LiteLLM runs the same suite in tests/server/test_litellm_proxy.py, where its gateway is started."""

from functools import partial

import pytest

from benchmarks import players
from tests.support.conformance import CASES, Conformance, documented
from tests.support.service import Switchable, listening


def test_the_table_has_each_case_and_no_other():
    assert set(documented()) == set(CASES)


class TestLangChain(Conformance):
    column = "LangChain"

    @pytest.fixture
    def through(self):
        return players.through_langchain


class TestAgentsSDK(Conformance):
    column = "Agents SDK"

    @pytest.fixture(params=[False, True], ids=["run", "run_streamed"])
    def through(self, request):
        return partial(players.through_agents_sdk, streams=request.param)


class TestMCP(Conformance):
    column = "MCP"

    @pytest.fixture(params=["legacy", "auto"])
    def through(self, request):
        return partial(players.through_mcp, mode=request.param)


@pytest.fixture(scope="module")
def service():
    with listening(service := Switchable(), lifespan="off") as client:
        yield service, client


class TestService(Conformance):
    column = "/v1/check"

    @pytest.fixture
    def through(self, service):
        def through(play):
            service[0].use(play.guard, play.records, play.shadow)
            players.through_service(play, service[1])

        return through
