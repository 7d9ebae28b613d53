import asyncio

import pytest
from langchain_core.messages import AIMessage, HumanMessage

from icem_guard import ICEM, ICEMError
from icem_guard.langchain import Ask, Block, ICEMMiddleware, Retry, Steer
from icem_guard.logic.texts import MAX_CHARACTERS
from tests.support import SAMPLES

BAD = "The food was disgusting and inedible."
GOOD = "The food was delicious."
STAGES = ["input", "tool_call", "tool_result", "reply"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"actions": {"negativ": Block()}}, "Unknown label 'negativ' in 'actions'. Did you mean 'negative'"),
        ({"actions": {"negative": Block(), "Negative": Ask()}}, "twice"),
        ({"actions": {"negative": "block"}}, "action for 'negative' must be"),
        ({"actions": {"negative": Block}}, "action for 'negative' must be"),
        ({"actions": [Block()]}, "must map labels"),
        ({"on": "replies"}, "Did you mean 'reply'"),
        ({"on": ["input", "reply"]}, "Unknown stage"),
        ({"on": "input", "actions": {"negative": Retry()}}, "did not write the input"),
        ({"on_no_decision": "block"}, "on_no_decision must be"),
        ({"context": -1}, "'context'"),
        ({"shadow": "false"}, "'shadow' must be True or False"),
        ({"sticky": ["negative"]}, "has no action"),
        ({"sticky": True, "actions": {"negative": Retry()}}, "cannot be sticky with Retry"),
        ({"audit_text": True}, "Give 'audit'"),
        ({"audit": 3}, "'audit' must be"),
        ({"audit": asyncio.sleep}, "not async"),
    ],
)
def test_a_mistake_is_refused_at_construction(critic, options, message):
    with pytest.raises(ICEMError, match=message):
        ICEMMiddleware(critic, **options)


@pytest.mark.parametrize(
    "make",
    [
        lambda: Steer(""),
        lambda: Block(3),
        lambda: Retry(times=0),
        lambda: Retry(then=Retry()),
        lambda: Ask(" "),
    ],
)
def test_a_bad_action_is_refused(make):
    with pytest.raises(ICEMError):
        make()


SPANISH = "La comida estaba realmente asquerosa y no volveremos nunca más."


@pytest.mark.parametrize(
    ("text", "options", "reply"),
    [
        (SPANISH, {}, "No."),
        ("Which train goes to the airport?", {}, "Which train goes to the airport?"),
        (SPANISH, {"on_no_decision": None}, SPANISH),
        (SPANISH, {"on_no_decision": Block("Say again?")}, "Say again?"),
    ],
)
async def test_what_cannot_be_read_takes_the_strictest_action(critic, talk_once, text, options, reply):
    actions = {"positive": Steer("Be brief."), "negative": Block("No.")}
    chat = talk_once([text], ICEMMiddleware(critic, actions=actions, **options))
    assert (await chat.say("Well?"))["messages"][-1].text == reply


async def test_guards_on_every_stage_work_together_and_call_no_llm(critic, talk, calls):
    log = []
    guards = [ICEMMiddleware(critic, on=on, actions={"negative": Block()}, audit=log.append) for on in STAGES]
    another_policy = critic.with_policy({"pin": ["good_food => negative"]})
    guards.insert(0, ICEMMiddleware(another_policy, actions={"negative": Block("Too kind.")}))
    chat = talk([calls(GOOD), GOOD], *guards)
    await chat.say(GOOD)
    assert [record["stage"] for record in log] == STAGES
    assert (chat.history()[-1], len(chat.llm.prompts)) == ("Too kind.", 2)


@pytest.mark.parametrize("on", STAGES)
@pytest.mark.parametrize("fault", ["raises", "too long"])
async def test_what_cannot_be_checked_does_not_go_through(critic, talk_once, calls, monkeypatch, on, fault):
    text, log = GOOD if fault == "raises" else "a" * (MAX_CHARACTERS + 1), []
    if fault == "raises":
        monkeypatch.setattr(ICEM, "predict", lambda *given: 1 / 0)
    turns = [text] if on == "reply" else [calls(text), "Done."]
    chat = talk_once(turns, ICEMMiddleware(critic, on=on, audit=log.append))
    await chat.say(text if on == "input" else "Go.")
    assert text not in chat.history()
    assert chat.ran == ([text] if on == "tool_result" else [])
    assert (log[0]["action"], log[0]["failed"]) == ("block", True)
    assert ("ZeroDivisionError" if fault == "raises" else "limit") in log[0]["reason"]


@pytest.mark.parametrize("on", STAGES)
@pytest.mark.parametrize("action", [Block(), Ask(), Steer("Be kind.")], ids=["block", "ask", "steer"])
async def test_shadow_mode_records_and_changes_nothing(critic, talk_once, calls, on, action):
    log, turns = [], [calls(BAD), BAD, "a" * (MAX_CHARACTERS + 1)]
    guard = ICEMMiddleware(
        critic, on=on, actions={"negative": action}, audit=log.append, shadow=True, sticky=True
    )
    guarded, plain = talk_once(turns, guard), talk_once(turns)
    for chat in (guarded, plain):
        await chat.say(BAD)
        await chat.say(GOOD)
    assert (guarded.history(), guarded.system_prompts()) == (plain.history(), plain.system_prompts())
    assert (log[0]["action"], log[0]["shadow"]) == (type(action).__name__.lower(), True)


@pytest.mark.parametrize(("context", "reply"), [(0, "Posted."), (1, "No.")])
async def test_context_lets_a_bare_yes_be_judged(critic, talk_once, context, reply):
    chat = talk_once(
        ["Posted."], ICEMMiddleware(critic, on="input", actions={"negative": Block("No.")}, context=context)
    )
    earlier = [HumanMessage("Draft a review."), AIMessage(f"{BAD} Shall I post that?")]
    result = await chat.send({"messages": [*earlier, HumanMessage("Yes, do that.")]})
    assert result["messages"][-1].text == reply


async def test_context_is_the_last_messages_and_cannot_hide_the_new_one(critic, talk_once):
    log = []
    options = {"actions": {"negative": Block()}, "context": 2, "audit": log.append, "audit_text": True}
    chat = talk_once([GOOD] * 3, ICEMMiddleware(critic, on="input", **options))
    for text in ("One.", "Two.", "Three.", BAD):
        await chat.say(text)
    assert log[2]["text"] == f"Two.\n{GOOD}\nThree."
    assert (log[3]["text"], log[3]["action"]) == (BAD, "block")


async def test_a_sticky_decision_holds_for_its_thread_alone_until_it_is_cleared(critic, talk):
    log = []
    guard = ICEMMiddleware(
        critic, on="input", actions={"negative": Block("No.")}, sticky="negative", audit=log.append
    )
    chat = talk(["Hi.", "Hi again."], guard)
    await chat.say(BAD)
    assert (await chat.say(GOOD))["messages"][-1].text == "No."
    assert (log[1]["label"], log[1]["sticky"]) == (
        "positive",
        {"label": "negative", "rule": "bad_food => negative"},
    )
    assert (await chat.say(GOOD, thread="two"))["messages"][-1].text == "Hi."
    result = await chat.send({"messages": [HumanMessage(GOOD)], "icem_guard": None})
    assert result["messages"][-1].text == "No.", "a caller's input must not clear it"
    chat.agent.update_state(chat.config(), {"icem_guard": None})
    assert (await chat.say(GOOD))["messages"][-1].text == "Hi again."


@pytest.mark.parametrize("on", STAGES)
async def test_sticky_steering_stays_in_the_prompt(critic, talk_once, calls, on):
    guard = ICEMMiddleware(critic, on=on, actions={"negative": Steer("Be kind.")}, sticky=True)
    chat = talk_once([calls(BAD), BAD, GOOD, GOOD], guard)
    await chat.say(BAD)
    await chat.say(GOOD)
    assert chat.system_prompts()[-1].count("Be kind.") == 1


async def test_a_stricter_new_decision_wins_over_a_sticky_one(critic, talk_once):
    actions = {"positive": Steer("Say thanks."), "negative": Block("No.")}
    chat = talk_once(["Thanks."], ICEMMiddleware(critic, on="input", actions=actions, sticky=["positive"]))
    await chat.say(GOOD)
    assert (await chat.say(BAD))["messages"][-1].text == "No."


async def test_threads_that_run_at_once_share_no_steering(critic, talk_once):
    log = []
    guard = ICEMMiddleware(critic, on="input", actions={"negative": Steer("Be kind.")}, audit=log.append)
    chat = talk_once(["Hi."] * 8, guard)
    chat.asynchronous = True
    await asyncio.gather(*(chat.say([GOOD, BAD][thread % 2], thread=str(thread)) for thread in range(8)))
    assert (
        sorted((prompt[-1].text, len(prompt)) for prompt in chat.llm.prompts)
        == [(GOOD, 1)] * 4 + [(BAD, 2)] * 4
    )
    assert {record["thread"] for record in log if record["action"] == "steer"} == {"1", "3", "5", "7"}


@pytest.mark.parametrize(("action", "name"), [(Ask(), "254676"), (Block("No."), "8c1cf9")])
def test_a_guard_has_the_name_under_which_the_first_release_paused_its_threads(action, name):
    guard = ICEMMiddleware(SAMPLES / "model-v1", actions={"urgent": action})
    assert guard.name == f"ICEMMiddleware_tickets_reply_{name}"


async def test_a_harmless_input_passes_after_a_result_that_is_over_the_limit(critic, talk_once, calls):
    guard = ICEMMiddleware(critic, on="input", actions={"negative": Block()}, context=2)
    chat = talk_once([calls("a" * (MAX_CHARACTERS + 1)), GOOD, "Thanks."], guard)
    await chat.say(GOOD)
    assert (await chat.say(GOOD))["messages"][-1].text == "Thanks."
