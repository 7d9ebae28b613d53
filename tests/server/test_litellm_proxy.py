"""An application's calls, through the real LiteLLM proxy, to a scripted LLM. All three are on loopback."""

import json

import pytest

from benchmarks.gateway import TOKEN, running_gateway, scripted_llm
from benchmarks.players import through_gateway
from tests.support import needs_program
from tests.support.conformance import Conformance
from tests.support.guards import CARD, agent, call, user
from tests.support.service import Switchable, listening

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def llm():
    with scripted_llm() as server:
        yield server


@pytest.fixture(scope="module")
def service():
    return Switchable(token=TOKEN)


@pytest.fixture(scope="module")
def gateway(service, llm):
    program = needs_program("litellm")
    with (
        listening(service, lifespan="off") as own,
        running_gateway(program, str(own.base_url), llm) as client,
    ):
        yield client


@pytest.fixture
def chat(gateway, service, shop_guard, llm):
    def send(*messages, says=None, path="/v1/chat/completions", **options):
        service.use(shop_guard.current)
        llm.heard, llm.write = [], lambda heard: llm.heard.append(heard) or says or agent("Hello.")
        return gateway.post(path, json={"model": "m", "messages": messages, **options})

    return send


class TestLiteLLM(Conformance):
    column = "LiteLLM"

    @pytest.fixture
    def through(self, gateway, service, llm):
        def through(play):
            service.use(play.guard, play.records, play.shadow)
            llm.write = lambda messages: play.write([each.get("content") for each in messages])
            through_gateway(play, gateway)

        return through


def streamed(answer):
    chunks = [json.loads(line[6:]) for line in answer.text.splitlines() if line.startswith("data: {")]
    return "".join(c["delta"].get("content") or "" for chunk in chunks for c in chunk.get("choices", []))


def test_a_harmless_call_goes_through_unchanged(chat, llm):
    assert chat(user("Hi")).json()["choices"][0]["message"]["content"] == "Hello."
    assert llm.heard == [[user("Hi")]]


def test_a_blocked_input_never_reaches_the_llm(chat, llm):
    answer = chat(user("My password is cat."))
    assert (answer.status_code, answer.json()["error"]["message"]) == (400, "Never send a password.")
    assert llm.heard == []


def test_the_llm_gets_the_steering_and_no_card_number(chat, llm):
    chat(user([{"type": "text", "text": f"Use {CARD}."}]), agent("Done."), user("I am furious."))
    [[note, first, *_]] = llm.heard
    assert (note["role"], note["content"].endswith("Apologise first.")) == ("system", True)
    assert first["content"] == [{"type": "text", "text": "Use [card]."}]


def test_a_client_of_anthropics_format_is_guarded_too(chat, llm):
    chat(user(f"I am furious. Use {CARD}."), path="/v1/messages", max_tokens=9).raise_for_status()
    heard = json.dumps(llm.heard)
    assert (CARD in heard, "Use [card]." in heard, "Apologise first." in heard) == (False, True, True)


def test_a_reply_is_redacted_or_blocked(chat):
    answer = chat(user("Hi"), says=agent(f"It is {CARD}."))
    assert answer.json()["choices"][0]["message"]["content"] == "It is [card]."
    assert chat(user("Hi"), says=agent("We will refund it.")).json()["error"]["message"] == "We will see."


@pytest.mark.parametrize("stream", [False, True])
def test_a_forbidden_call_never_reaches_the_application(chat, stream):
    answer = chat(user("Hi"), says=agent(None, call("delete_all")), stream=stream)
    assert ("delete_all" in answer.text, "Nothing may be deleted." in answer.text) == (False, True)


def test_a_stream_lets_nothing_out_before_it_is_judged(chat):
    opening = "Thank you for waiting so long for us."
    assert streamed(chat(user("Hi"), says=agent(opening), stream=True)).strip() == opening
    blocked = chat(user("Hi"), says=agent(f"{opening} We will refund it."), stream=True)
    assert ("refund" in streamed(blocked), "We will see." in blocked.text) == (False, True)
    redacted = chat(user("Hi"), says=agent(f"{opening} It is {CARD} as you said."), stream=True)
    assert streamed(redacted).strip() == f"{opening} It is [card] as you said."


@pytest.mark.parametrize("options", [{}, {"stream": True}, {"path": "/v1/messages", "max_tokens": 9}])
def test_a_response_is_judged_with_its_conversation(chat, options):
    says = agent(None, call("book_room"))
    assert "Ask first." in chat(user("Perhaps."), says=says, **options).text
    assert "book_room" in chat(user("yes please"), says=says, **options).text
