from functools import partial

import pytest
from langchain.agents import create_agent
from langchain.agents.structured_output import ToolStrategy
from langchain_core.language_models.fake_chat_models import FakeListChatModel
from langchain_core.messages import HumanMessage, SystemMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import MessagesState, StateGraph

from icem_guard import ICEMError
from icem_guard.langchain import Ask, Block, ICEMMiddleware, Steer

BAD = "The food was disgusting and inedible."
GOOD = "The food was delicious."


def guard(model, action, **options):
    return ICEMMiddleware(model, on="input", actions={"negative": action}, **options)


async def test_a_blocked_input_reaches_the_model_neither_now_nor_later(critic, talk):
    chat = talk(["Thanks!"], guard(critic, Block("No.")))
    assert (await chat.say(BAD))["messages"][-1].text == "No."
    assert chat.llm.prompts == []
    await chat.say(GOOD)
    assert chat.history() == ["[This message was withheld.]", "No.", GOOD, "Thanks!"]
    assert BAD not in repr(chat.llm.prompts)


async def test_steering_follows_the_agents_own_prompt_for_one_whole_turn(critic, talk, calls):
    log = []
    steer = guard(critic, Steer("Apologise {first}."), audit=log.append)
    chat = talk([calls("x"), "Sorry.", "Thanks!"], steer, system_prompt="Be brief.")
    await chat.say(BAD)
    await chat.say(GOOD)
    first, after_tool, next_turn = chat.system_prompts()
    assert first.startswith("Be brief.\n\n") and first.endswith("Apologise {first}.")
    assert "bad_food => negative" in first
    assert (after_tool, next_turn) == (first, "Be brief.")
    assert [record["action"] for record in log] == ["steer", "pass"]


async def test_steering_keeps_the_blocks_of_a_system_prompt(critic, talk_once):
    block = {"type": "text", "text": "Be brief.", "cache_control": {"type": "ephemeral"}}
    chat = talk_once(["Sorry."], guard(critic, Steer("Apologise.")), system_prompt=SystemMessage([block]))
    await chat.say(BAD)
    kept, added = chat.llm.prompts[0][0].content
    assert kept == block and "Apologise." in added["text"]


async def test_every_text_block_of_every_new_message_is_read(critic, talk_once):
    chat = talk_once([], guard(critic, Block("No.")))
    blocks = [{"type": "image", "url": "file.png"}, {"type": "text", "text": BAD}]
    result = await chat.send({"messages": [HumanMessage(blocks), HumanMessage(GOOD)]})
    assert result["messages"][-1].text == "No."


@pytest.mark.parametrize(("action", "reply"), [(None, "Nice."), (Block("Words, please."), "Words, please.")])
@pytest.mark.parametrize("content", [" ", [{"type": "image", "url": "file.png"}]])
async def test_a_message_with_no_text_is_no_decision(critic, talk_once, content, action, reply):
    log = []
    chat = talk_once(["Nice."], guard(critic, Block(), on_no_decision=action, audit=log.append))
    assert (await chat.say(content))["messages"][-1].text == reply
    assert (log[0]["label"], log[0]["failed"]) == (None, False)


@pytest.mark.parametrize(
    ("answer", "history", "logged"),
    [
        (True, [BAD, "Sorry."], "approve"),
        (False, ["[This message was withheld.]", "Sorry, I can't help with that message."], "reject"),
        ({"type": "respond", "message": "I'll call you."}, [BAD, "I'll call you."], "respond"),
        ({"decisions": [{"type": "approve"}]}, [BAD, "Sorry."], "approve"),
    ],
)
async def test_ask_waits_for_a_person_and_does_as_told(critic, talk, answer, history, logged):
    log = []
    chat = talk(["Sorry."], guard(critic, Ask("Take over?"), audit=log.append))
    (pause,) = (await chat.say(BAD))["__interrupt__"]
    assert {
        "question": "Take over?",
        "text": BAD,
        "rule": "bad_food => negative",
    }.items() <= pause.value.items()
    assert chat.llm.prompts == []
    await chat.resume(answer)
    assert chat.history() == history
    assert [record["action"] for record in log] == ["ask", logged]


@pytest.mark.parametrize(
    "unclear", ["no way", "approve", 1, {"type": "respond"}, {"type": "approve", "message": "Edited."}]
)
async def test_an_unclear_answer_approves_nothing_and_can_be_given_again(critic, talk_once, unclear):
    chat = talk_once(["Sorry."], guard(critic, Ask()))
    await chat.say(BAD)
    with pytest.raises(ICEMError, match="still paused"):
        await chat.resume(unclear)
    assert chat.llm.prompts == []
    await chat.resume(True)
    assert chat.history() == [BAD, "Sorry."]


async def test_a_paused_thread_resumes_in_a_rebuilt_agent_with_a_new_policy(critic, talk_once):
    before = talk_once([], guard(critic, Ask()))
    await before.say(BAD)
    changed = critic.with_policy({"pin": ["bad_food => negative"]})
    after = talk_once(["Sorry."], guard(changed, Ask("Reworded?")), checkpointer=before.saver)
    await after.resume(True)
    assert after.history() == [BAD, "Sorry."]


async def test_another_message_does_not_slip_a_paused_one_through(critic, talk_once):
    chat = talk_once([], guard(critic, Ask()))
    await chat.say(BAD)
    assert BAD in (await chat.say(GOOD))["__interrupt__"][0].value["text"]


@pytest.mark.parametrize("action", [Block(), Ask()], ids=["block", "ask"])
async def test_a_stopped_input_does_not_get_the_last_turns_structured_response(critic, talk, calls, action):
    answer = ToolStrategy({"title": "Answer", "type": "object", "properties": {"text": {"type": "string"}}})
    chat = talk([calls("Hi.", name="Answer")], guard(critic, action), response_format=answer)
    assert (await chat.say(GOOD))["structured_response"] == {"text": "Hi."}
    assert (await chat.say(BAD))["structured_response"] is None
    if isinstance(action, Ask):
        assert (await chat.resume(False))["structured_response"] is None


@pytest.mark.parametrize(
    ("action", "refusal"),
    [(Block("No."), "No."), (Block("No."), "<p>No.</p>"), (Ask(), "Sorry, I can't help with that message.")],
)
async def test_a_stopped_message_that_the_client_sends_again_is_never_read(critic, talk, action, refusal):
    log = []
    chat = talk(["Thanks!"], guard(critic, action, audit=log.append))
    await chat.send(
        {"messages": [("user", GOOD), ("ai", "Good."), ("user", BAD), ("ai", refusal), ("user", GOOD)]}
    )
    assert [message.text for message in chat.llm.prompts[0]][::2] == [
        GOOD,
        "[This message was withheld.]",
        GOOD,
    ]
    assert len(log) == 1


@pytest.mark.parametrize("checkpointer", [None, True])
async def test_inside_another_graph_a_sticky_action_lasts_or_the_guard_says_why_not(critic, checkpointer):
    middleware = [guard(critic, Block("No."), sticky=True)]
    inner = create_agent(
        FakeListChatModel(responses=["Hi."]), middleware=middleware, checkpointer=checkpointer
    )
    outer = (
        StateGraph(MessagesState).add_node("agent", inner).set_entry_point("agent").compile(InMemorySaver())
    )
    say = partial(outer.invoke, config={"configurable": {"thread_id": "one"}})
    if checkpointer:
        say({"messages": [("user", BAD)]})
        assert say({"messages": [("user", GOOD)]})["messages"][-1].text == "No."
    else:
        with pytest.warns(RuntimeWarning, match="checkpointer=True"):
            say({"messages": [("user", BAD)]})
