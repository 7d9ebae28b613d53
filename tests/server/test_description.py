"""Requests that schemathesis makes up from the OpenAPI description, well formed and not."""

import pytest
import schemathesis
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import response_schema_conformance, status_code_conformance

from tests.support.guards import CARD

CHECKS = [not_a_server_error, status_code_conformance, response_schema_conformance]
LITELLM = "/beta/litellm_basic_guardrail_api"
fuzzed = settings(max_examples=40, suppress_health_check=list(HealthCheck))


@pytest.mark.slow
@pytest.mark.parametrize("mode", list(schemathesis.GenerationMode))
@pytest.mark.parametrize(
    ("service", "path"), [("reviews", "/v1/predict"), ("shop", "/v1/check"), ("shop", LITELLM)]
)
def test_every_answer_is_one_that_the_description_promises(service, path, mode, request):
    client = request.getfixturevalue(service)
    operation = schemathesis.openapi.from_dict(client.get("/openapi.json").json())[path]["POST"]

    @fuzzed
    @given(operation.as_strategy(generation_mode=mode))
    def ask(case):
        case.call_and_validate(base_url=str(client.base_url), checks=CHECKS)

    ask()


# The description says only that a message is an object, so these get further in.
words = st.sampled_from(["", " ", CARD, "furious", "password", "will refund", "text", "delete_x", "{", "[1]"])
keys = st.sampled_from(["type", "text", "function", "name", "arguments", "id", "content", "base64"])
values = st.recursive(
    st.none() | st.booleans() | st.integers() | words,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(keys, inner, max_size=3),
    max_leaves=6,
)
calls = st.lists(
    st.fixed_dictionaries({"function": st.fixed_dictionaries({"name": words, "arguments": values})})
)
messages = st.lists(
    st.fixed_dictionaries(
        {"role": st.sampled_from(["system", "user", "assistant", "tool"])},
        optional={"content": words | values, "tool_calls": calls | values, "tool_call_id": values},
    ),
    max_size=4,
)


@settings(fuzzed, max_examples=100)
@given(messages, st.sampled_from(["request", "response"]), st.lists(words, max_size=2), calls)
def test_no_shape_of_message_gives_a_server_error(shop, conversation, input_type, texts, tool_calls):
    assert shop.post("/v1/check", json={"messages": conversation}).status_code in (200, 422)
    body = {"input_type": input_type, "structured_messages": conversation, "tool_calls": tool_calls}
    assert shop.post(LITELLM, json={**body, "texts": texts}).status_code in (200, 422)
