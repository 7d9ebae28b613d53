"""Each provider's own client, against a stand-in for its service."""

import json
import time
from email.utils import formatdate
from types import SimpleNamespace

import pytest
from langchain.chat_models import init_chat_model
from pydantic import BaseModel

from icem_guard import ICEMError
from icem_guard.llms import load_llm
from icem_guard.llms.base import ReplyError, Request
from icem_guard.llms.failures import asked_wait
from icem_guard.llms.templates import Message
from tests.support.provider_server import PAGE, Fails, Says, provider_server

pytestmark = pytest.mark.slow
OPENAI, CLAUDE, OLLAMA = "openai:gpt-4o", "anthropic:claude-sonnet-4-6", "ollama:llama3"
GEMINI = "google_genai:gemini-2.0-flash"
EACH = [OPENAI, "azure_openai:gpt-4o", CLAUDE, GEMINI, OLLAMA]
ANSWER = '{"word": "yes"}'


class Word(BaseModel):
    word: str


@pytest.fixture
def server(monkeypatch):
    """Every provider's address is this server's, so no test can reach a real one."""
    with provider_server() as server:
        server.script = [Says(ANSWER)]
        addresses = (
            "OPENAI_BASE_URL AZURE_OPENAI_ENDPOINT ANTHROPIC_BASE_URL GOOGLE_GEMINI_BASE_URL OLLAMA_HOST"
        )
        for name in addresses.split():
            monkeypatch.setenv(name, server.address)
        for name in ("OPENAI", "AZURE_OPENAI", "ANTHROPIC", "GOOGLE"):
            monkeypatch.setenv(f"{name}_API_KEY", "none")
        for name in ("OPENAI_API_BASE", "ANTHROPIC_API_URL", "GOOGLE_GENAI_USE_VERTEXAI"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("OPENAI_API_VERSION", "2024-10-21")
        yield server


def ask(source, form=Word, text="Say yes."):
    llm = source if hasattr(source, "fits") else load_llm(source)
    return llm.generate([Request([Message("user", text)], form and form.model_json_schema())])[0]


@pytest.mark.parametrize("name", EACH)
def test_a_named_model_answers_at_temperature_zero(server, name):
    assert ask(name) == ANSWER
    assert '"temperature": 0' in json.dumps(server.requests)


@pytest.mark.parametrize("name", ["openai:o3", "anthropic:claude-opus-5-5", "google_genai:gemini-2.5-flash"])
def test_a_model_that_takes_no_temperature_is_sent_none(server, name):
    assert ask(name) == ANSWER
    assert "temperature" not in json.dumps(server.requests)


def test_a_temperature_that_the_server_refuses_is_dropped_for_good(server):
    server.script = [Fails(400, "Unsupported parameter: 'temperature'"), Says(ANSWER)]
    llm = load_llm("azure_openai:our-deployment")
    assert [ask(llm), ask(llm)] == [ANSWER, ANSWER]
    assert ["temperature" in request for request in server.requests] == [True, False, False]


def test_openai_is_strict_unless_it_refuses_the_schema_or_a_field_is_a_dict(server):
    class Counts(BaseModel):
        counts: dict[str, int]

    server.script = [Says(ANSWER), Fails(400, "Invalid schema for response_format"), Says(ANSWER)]
    assert [ask(OPENAI), ask(OPENAI), ask(OPENAI, Counts)] == [ANSWER] * 3
    sent = [request["response_format"]["json_schema"] for request in server.requests]
    assert [schema["strict"] for schema in sent] == [True, True, False, False]
    assert sent[0]["schema"]["additionalProperties"] is False


def test_anthropic_gets_its_strict_mode_and_prose_is_an_unusable_reply(server):
    ask("anthropic:claude-opus-5-5")
    assert server.requests[0]["output_config"]["format"]["type"] == "json_schema"
    server.script = [Says("Yes, of course.")]
    # With no profile there is no strict mode, and this model's tool cannot be forced.
    with pytest.warns(UserWarning, match="forced tool"):
        assert isinstance(ask("anthropic:claude-opus-5-5-unlisted"), ReplyError)


@pytest.mark.parametrize("name", [OPENAI, CLAUDE, GEMINI, OLLAMA])
def test_retry_after_is_honoured(server, name):
    server.script = [Fails(429, headers={"Retry-After": 1.2}), Says(ANSWER)]
    assert ask(name) == ANSWER
    assert server.times[1] - server.times[0] >= 1.2


def test_a_wait_may_be_a_date_and_a_long_one_is_reported_and_not_sat_out(server):
    error = Exception()
    error.response = SimpleNamespace(headers={"retry-after": formatdate(time.time() + 30, usegmt=True)})
    assert 20 < asked_wait(error) <= 30
    server.script = [Fails(429, headers={"Retry-After": 3600})]
    assert "again in 3,600 seconds" in str(ask(OPENAI))
    assert len(server.requests) == 1


@pytest.mark.parametrize("name", [OPENAI, CLAUDE, GEMINI])
def test_our_tries_do_not_multiply_those_of_a_users_client(server, name):
    server.script = [Fails(503)]
    # Gemini's setting counts tries, and the others count retries.
    error = ask(init_chat_model(name, max_retries=2 if name == GEMINI else 1))
    assert type(error) is ICEMError
    assert len(server.requests) == 2


@pytest.mark.parametrize("name", EACH)
def test_a_wrong_key_is_not_tried_again(server, name):
    server.script = [Fails(401)]
    assert type(ask(name)) is ICEMError
    assert len(server.requests) == 1


@pytest.mark.parametrize("form", [Word, None])
@pytest.mark.parametrize("name", [*EACH, "responses"])
def test_a_cut_reply_is_unusable(server, name, form):
    server.script = [Says('{"word": "ye', cut=True)]
    source = init_chat_model(OPENAI, use_responses_api=True) if name == "responses" else name
    assert isinstance(ask(source, form), ReplyError)


@pytest.mark.parametrize("form", [Word, None])
@pytest.mark.parametrize("name", [*EACH, "responses"])
def test_a_web_page_is_called_one(server, name, form):
    server.script = [PAGE]
    error = ask(init_chat_model(OPENAI, use_responses_api=True) if name == "responses" else name, form)
    assert type(error) is ICEMError and "HTML page and status 200" in str(error)
    assert len(server.requests) == 1


def test_each_deployment_and_host_has_its_own_identity(server):
    other = f"{server.address}/other"
    sources = [
        *(init_chat_model("azure_openai:gpt-4o", azure_deployment=name) for name in ("a", "b")),
        init_chat_model("azure_openai:gpt-4o", azure_deployment="a", azure_endpoint=other),
        *(init_chat_model(name, base_url=other) for name in (OPENAI, CLAUDE, GEMINI, OLLAMA)),
        *(OPENAI, CLAUDE, GEMINI, OLLAMA),
    ]
    assert len({load_llm(source).identity for source in sources}) == len(sources)
    # As in the first release, so that annotations already paid for are found.
    assert load_llm(sources[3]).identity == f"ChatOpenAI ['gpt-4o', 'gpt-4o', None] {other}"


def test_ollama_gets_a_timeout_and_a_context_and_no_prompt_that_it_would_cut(server):
    ask(OLLAMA), ask(init_chat_model(OLLAMA))
    assert [request["options"]["num_ctx"] for request in server.requests] == [16_384] * 2
    assert load_llm(OLLAMA)._provider.chat._client._client.timeout.read == 120
    assert "2,048 tokens" in str(ask(init_chat_model(OLLAMA, num_ctx=2048), text="word " * 2000))
    assert len(server.requests) == 2
