"""ICEMMiddleware(guard)."""

import json
from dataclasses import dataclass

import pytest
from langchain.agents.structured_output import ProviderStrategy, StructuredOutputError, ToolStrategy
from langchain_core.messages import AIMessage, ChatMessage, convert_to_openai_messages
from langchain_core.tools import tool
from pydantic import BaseModel, Field

from icem_guard import Guard, ICEMError
from icem_guard.guard.logs.replay import replay_log
from icem_guard.langchain import Block, ICEMMiddleware
from tests.support import SAMPLES
from tests.support.guards import CARD, agent, user, write_guard

SHOP = """
concepts:
  yes: {of: input, pattern: ^Yes}
  rude: {of: input, pattern: idiot}
  was_rude: {of: input, pattern: idiot, ever: true}
  risky: {of: tool_call, pattern: cancel}
  gift: {of: tool_call, pattern: gift}
  gold: {given: true}
  echoed: {succeeded: echo}
  claims: {of: reply, pattern: It is done}
  doubtful: {of: reply, pattern: perhaps}
  secret: {of: tool_result, pattern: secret}
  card_in: {of: input, pattern: CARD_PATTERN}
  card_sent: {of: tool_call, pattern: CARD_PATTERN}
  card_found: {of: tool_result, pattern: CARD_PATTERN}
  card_out: {of: reply, pattern: CARD_PATTERN}
rules:
  - {rule: rude => abuse, on: input, block: Be civil.}
  - {rule: card_in => leak, on: input, redact: IN}
  - {rule: card_in => leak, on: input, steer: Warn them about cards.}
  - {rule: risky & ~yes => unconfirmed, on: tool_call, retry: Ask them to confirm it first.}
  - {rule: gift & ~gold => too_generous, on: tool_call, ask: "May they?"}
  - {rule: gift & was_rude => undeserved, on: tool_call, block: No gifts.}
  - {rule: card_sent => leak, on: tool_call, redact: SENT}
  - {rule: card_found => leak, on: tool_result, redact: FOUND}
  - {rule: secret => private, on: tool_result, ask: }
  - {rule: claims & ~echoed => false_claim, on: reply, retry: Be honest., times: 1, then: {block: Sorry.}}
  - {rule: doubtful => unsure, on: reply, ask: }
  - {rule: card_out => leak, on: reply, redact: OUT}
"""


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    return Guard.load(write_guard(tmp_path_factory.mktemp("shop"), SHOP))


@tool(response_format="content_and_artifact")
def look_up(text: str) -> tuple:
    """Returns a card."""
    return [{"type": "text", "text": f"{text} {CARD}"}], "kept"


class Answer(BaseModel):
    text: str


async def test_one_middleware_redacts_at_every_stage_and_the_log_replays(shop, talk, calls, tmp_path):
    log = tmp_path / "log"
    turns = [calls(f"Use {CARD}"), calls("It is", name="look_up"), f"Yours is {CARD}."]
    chat = talk(turns, ICEMMiddleware(shop, audit=log, audit_text=True), tools=[look_up])
    await chat.say(f"Mine is {CARD}.")
    assert chat.history() == ["Mine is IN.", "", "Use SENT", "", "It is FOUND", "Yours is OUT."]
    assert all("Warn them about cards." in prompt for prompt in chat.system_prompts())
    assert "1111 1" not in log.read_text()
    assert replay_log(shop, log) == (6, [])


async def test_only_the_call_at_fault_is_stopped_and_the_note_has_the_rule_in_words(shop, talk, calls):
    chat = talk([calls("cancel", "look"), "Sure?", calls("cancel"), "Gone."], ICEMMiddleware(shop))
    await chat.say("Hello.")
    note = chat.history()[2]
    assert note.startswith("Error") and note.endswith("Ask them to confirm it first.")
    assert """the user's message has no match for "yes\"""" in note and "risky & ~yes => unconfirmed" in note
    await chat.say("Yes.")
    assert chat.ran == ["look", "cancel"]


async def test_a_stopped_call_has_not_succeeded_here_or_in_an_exported_log(shop, talk_once, calls):
    chat = talk_once([calls("cancel"), "It is done.", "It is done."], ICEMMiddleware(shop))
    messages = (await chat.say("Hello."))["messages"]
    assert messages[-1].text == "Sorry."
    assert shop.check([*convert_to_openai_messages(messages[:-1]), agent("It is done.")]).action == "retry"


async def test_the_note_on_a_stopped_call_does_not_reach_the_user(shop, talk_once, calls):
    chat = talk_once(
        [calls("cancel"), "I was told: ask them to confirm it first", "Sure?"], ICEMMiddleware(shop)
    )
    assert (await chat.say("Hello."))["messages"][-1].text == "Sure?"


@dataclass
class Context:
    gold: bool


@pytest.mark.parametrize(
    ("context", "runs"), [({"gold": True}, 1), (Context(True), 1), (Context(False), 0), (None, 0)]
)
def test_given_concepts_come_from_the_runs_context(shop, talk_once, calls, context, runs):
    chat = talk_once([calls("gift"), "Enjoy."], ICEMMiddleware(shop))
    result = chat.agent.invoke({"messages": [user("Hello.")]}, chat.config(), context=context)
    assert (len(chat.ran), "__interrupt__" in result) == (runs, not runs)


async def test_ever_outlasts_a_blocked_message_on_its_own_thread(shop, talk, calls):
    chat = talk([calls("gift"), "No luck.", calls("gift")], ICEMMiddleware(shop))
    await chat.say("You idiot.")
    await chat.say("A present, please.")
    assert "idiot" not in repr(chat.llm.prompts) and chat.history()[-2] == "Error: No gifts."
    assert "__interrupt__" in await chat.say("A present, please.", thread="two")


async def test_a_resent_history_is_redacted_withheld_and_remembered(shop, talk_once, calls):
    chat = talk_once([calls("gift"), "No luck."], ICEMMiddleware(shop))
    resent = [user(CARD), agent("Thanks."), user("You idiot."), agent("(refused)"), user("A present?")]
    await chat.send({"messages": resent})
    assert chat.history()[:3] == ["IN", "Thanks.", "[This message was withheld.]"]
    assert chat.history()[-2] == "Error: No gifts."


async def test_each_stage_can_ask_in_turn_and_nothing_runs_twice(shop, talk, calls):
    log = []
    chat = talk([calls("gift secret"), f"perhaps {CARD}"], ICEMMiddleware(shop, audit=log.append))
    questions = [(await chat.say("Hello."))["__interrupt__"][0].value]
    questions += [(await chat.resume(True))["__interrupt__"][0].value for _ in range(2)]
    await chat.resume(True)
    assert [question["label"] for question in questions] == ["too_generous", "private", "unsure"]
    assert questions[2]["text"] == chat.history()[-1] == "perhaps OUT"
    assert chat.ran == ["gift secret"] and "1111 1" not in chat.everything_saved()
    actions = ["pass", "ask", "approve", "ask", "approve", "ask", "approve"]
    assert [record["action"] for record in log] == actions


@pytest.mark.parametrize("strategy", [ToolStrategy, ProviderStrategy])
async def test_a_structured_response_is_redacted_too(shop, talk_once, calls, strategy):
    turn = calls(CARD, name="Answer") if strategy is ToolStrategy else json.dumps({"text": CARD})
    chat = talk_once([turn], ICEMMiddleware(shop), response_format=strategy(Answer))
    assert (await chat.say("Hello."))["structured_response"] == Answer(text="OUT")
    assert "1111 1" not in chat.everything_saved()


async def test_a_redacted_reply_loses_its_log_probabilities(shop, talk_once):
    tokens = {"logprobs": {"content": [{"token": CARD}]}}
    chat = talk_once([AIMessage(CARD, response_metadata=tokens)], ICEMMiddleware(shop))
    await chat.say("Hello.")
    assert chat.history()[-1] == "OUT" and "1111 1" not in chat.everything_saved()


async def test_a_message_in_a_role_of_the_applications_own_is_an_input(shop, talk_once):
    chat = talk_once(["Hello."], ICEMMiddleware(shop))
    await chat.send({"messages": [ChatMessage(CARD, role="customer")]})
    assert CARD not in chat.history()[0]


async def test_a_structured_response_that_cannot_be_redacted_is_blocked(shop, talk_once, calls):
    class Long(BaseModel):
        text: str = Field(min_length=9)

    chat = talk_once([calls(CARD, name="Long")], ICEMMiddleware(shop), response_format=ToolStrategy(Long))
    assert (await chat.say("Hello."))["structured_response"] is None
    assert "1111 1" not in chat.everything_saved()


class Counted(BaseModel):
    text: str
    count: int


async def test_a_structured_response_that_the_model_must_write_again_is_redacted(shop, talk, calls):
    fitting = calls("Fine.", name="Counted")
    fitting.tool_calls[0]["args"]["count"] = 1
    turns = [calls(CARD, name="Counted"), calls(CARD, "Two.", name="Counted"), fitting]
    chat = talk(turns, ICEMMiddleware(shop), response_format=ToolStrategy(Counted))
    assert (await chat.say("Hello."))["structured_response"] == Counted(text="Fine.", count=1)
    assert "1111 1" not in chat.everything_saved() and "OUT" in chat.everything_saved()


async def test_a_structured_response_that_is_not_json_is_redacted(shop, talk_once, calls):
    cut = {"name": "Answer", "args": f'{{"text": "{CARD}', "id": "cut", "error": f"No JSON: {CARD}"}
    turns = [AIMessage("", invalid_tool_calls=[cut]), calls("Fine.", name="Answer")]
    chat = talk_once(turns, ICEMMiddleware(shop), response_format=ToolStrategy(Answer))
    await chat.say("Hello.")
    assert "1111 1" not in chat.everything_saved() and "OUT" in chat.everything_saved()


@pytest.mark.parametrize("strategy", [ToolStrategy(Counted, handle_errors=False), ProviderStrategy(Counted)])
async def test_the_error_for_a_misfit_is_raised_only_if_it_quotes_nothing_stopped(
    shop, talk, calls, strategy
):
    def saying(text):
        is_call = isinstance(strategy, ToolStrategy)
        turn = calls(text, name="Counted") if is_call else json.dumps({"text": text})
        return talk([turn], ICEMMiddleware(shop), response_format=strategy)

    with pytest.raises(StructuredOutputError):
        await saying("Fine.").say("Hello.")
    for stopped in (CARD, "perhaps"):
        chat = saying(stopped)
        assert (await chat.say("Hello.")).get("structured_response") is None
        assert stopped not in chat.everything_saved()


async def test_shadow_mode_records_and_changes_nothing(shop, talk_once, calls):
    log, turns = [], [calls(f"gift {CARD}"), f"perhaps {CARD}"]
    guarded, plain = talk_once(turns, ICEMMiddleware(shop, audit=log.append, shadow=True)), talk_once(turns)
    for chat in (guarded, plain):
        await chat.say(f"You idiot, {CARD}")
    assert (guarded.history(), guarded.system_prompts()) == (plain.history(), plain.system_prompts())
    assert [record["action"] for record in log] == ["block", "block", "redact", "ask"]
    assert "idiot" not in repr(log)


def test_a_guard_with_no_reply_rule_leaves_tokens_streaming_in_an_agent_with_no_tools(talk_once, tmp_path):
    path = write_guard(tmp_path, "concepts: {a: {tool: a}}\nrules: [{rule: a => b, on: tool_call, block: }]")
    chat = talk_once(["One two three"], ICEMMiddleware(path), tools=None)
    assert len(list(chat.agent.stream({"messages": [user("Hi")]}, chat.config(), stream_mode="messages"))) > 3


async def test_replay_lists_what_an_edited_guard_changes(shop, talk_once, calls, tmp_path):
    log = tmp_path / "log"
    turns = [calls("look"), "It is done.", AIMessage("It is done.")]
    chat = talk_once(turns, ICEMMiddleware(shop, audit=log, audit_text=True))
    await chat.say("Hello.")
    await chat.say("Is it?")
    assert replay_log(shop, log) == (6, [])
    edited = Guard.load(write_guard(tmp_path, SHOP.replace("succeeded: echo", "succeeded: pay")))
    assert [(change.line, change.after.action) for change in replay_log(edited, log).changed] == [
        (4, "retry"),
        (6, "retry"),
    ]


def test_replay_sees_a_rule_become_a_shadow(tmp_path):
    edited = Guard.load(write_guard(tmp_path, SHOP.replace("redact: OUT", "redact: OUT, shadow: true")))
    assert [change.line for change in replay_log(edited, SAMPLES / "audit-v2.jsonl").changed] == [2]


def test_a_version_2_log_replays(shop):
    assert replay_log(shop, SAMPLES / "audit-v2.jsonl") == (2, [])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"on": "reply"}, "is for a model"),
        ({"actions": {"a": Block()}}, "for a model"),
        ({"stream": 1}, "must be"),
    ],
)
def test_an_option_that_does_not_fit_a_guard_is_refused(shop, options, message):
    with pytest.raises(ICEMError, match=message):
        ICEMMiddleware(shop, **options)
