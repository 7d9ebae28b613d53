import warnings
from typing import get_args

import pytest
from langchain.agents import create_agent
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.language_models.fake_chat_models import FakeListChatModel
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import tool
from langgraph.types import StreamMode

from icem_guard.langchain import Block, ICEMMiddleware, Retry, Steer

BAD = "The food was disgusting and inedible."
GOOD = "The food was delicious."
SECRET = "inedible"
QUESTION = {"messages": [{"role": "user", "content": "Well?"}]}
MODES = [*dict.fromkeys([*get_args(StreamMode), "tools"])]


async def modes(chat):
    return list(chat.agent.stream(QUESTION, chat.config(), stream_mode=MODES, subgraphs=True))


async def async_modes(chat):
    return [part async for part in chat.agent.astream(QUESTION, chat.config(), stream_mode=MODES)]


async def events(chat):
    return [event async for event in chat.agent.astream_events(QUESTION, chat.config(), version="v2")]


async def protocol_events(chat):
    with warnings.catch_warnings(action="ignore"):  # deprecated, but still in use
        return list(chat.agent.stream_events(QUESTION, chat.config(), version="v3"))


async def run_log(chat):
    with warnings.catch_warnings(action="ignore"):  # deprecated, but still in use
        return [patch async for patch in chat.agent.astream_log(QUESTION, chat.config())]


STREAMS = pytest.mark.parametrize("read", [modes, async_modes, events, protocol_events, run_log])


@tool
def look_up(text: str) -> str:
    """Returns a review."""
    return BAD


@STREAMS
@pytest.mark.parametrize("action", [Block(GOOD), Retry(), Steer("Be kind.")], ids=["block", "retry", "steer"])
async def test_a_refused_reply_is_in_no_stream_and_no_checkpoint(critic, talk_once, read, action):
    chat = talk_once([BAD, GOOD], ICEMMiddleware(critic, actions={"negative": action}))
    streamed = repr(await read(chat))
    assert "delicious" in streamed and "delicious" in chat.everything_saved()
    assert SECRET not in streamed and SECRET not in chat.everything_saved()


@STREAMS
async def test_a_blocked_tool_result_is_in_no_stream_and_no_checkpoint(critic, talk_once, calls, read):
    guard = ICEMMiddleware(critic, on="tool_result", actions={"negative": Block("Stopped")})
    chat = talk_once([calls("x", name="look_up"), "Done."], guard, tools=[look_up])
    streamed = repr(await read(chat))
    assert "Stopped" in streamed
    assert SECRET not in streamed and SECRET not in chat.everything_saved()


@STREAMS
async def test_each_stream_does_show_a_reply_in_shadow_mode(critic, talk_once, read):
    chat = talk_once([BAD], ICEMMiddleware(critic, actions={"negative": Block()}, shadow=True))
    assert SECRET in repr(await read(chat))


@pytest.mark.parametrize(
    ("options", "whole"),
    [({}, True), ({"shadow": True}, False), ({"on": "input"}, False), ({"on": "tool_result"}, False)],
)
def test_only_a_live_reply_guard_turns_tokens_into_one_message(critic, talk_once, options, whole):
    chat = talk_once([GOOD], ICEMMiddleware(critic, actions={"negative": Block()}, **options))
    parts = [part.text for part, _ in chat.agent.stream(QUESTION, chat.config(), stream_mode="messages")]
    assert "".join(parts).strip() == GOOD
    assert (len(parts) == 1) == whole


def test_a_usage_counter_still_sees_every_model_call(critic, talk_once):
    class Counter(BaseCallbackHandler):
        calls = 0

        def on_llm_end(self, response, **details):
            self.calls += 1

    counter, chat = Counter(), talk_once([BAD, GOOD], ICEMMiddleware(critic, actions={"negative": Retry()}))
    list(chat.agent.stream(QUESTION, {**chat.config(), "callbacks": [counter]}, stream_mode="messages"))
    assert counter.calls == 2


async def subgraph_events(chat):
    events = chat.agent.astream_events(QUESTION, chat.config(), version="v2", subgraphs=True)
    return [event async for event in events]


@pytest.mark.parametrize("read", [modes, async_modes, events, subgraph_events, protocol_events, run_log])
@pytest.mark.parametrize("hands_config_on", [False, True])
async def test_a_subagents_blocked_answer_is_in_no_stream(critic, talk_once, calls, read, hands_config_on):
    subagent = create_agent(FakeListChatModel(responses=[BAD]))

    @tool
    def consult(text: str, config: RunnableConfig) -> str:
        """Asks another agent."""
        return subagent.invoke(QUESTION, config if hands_config_on else None)["messages"][-1].text

    guard = ICEMMiddleware(critic, on="tool_result", actions={"negative": Block("Stopped")})
    streamed = repr(await read(talk_once([calls("x", name="consult"), "Done."], guard, tools=[consult])))
    assert "Stopped" in streamed and SECRET not in streamed
