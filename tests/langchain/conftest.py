"""A real agent and a real ICEM. Only the chat model's turns are scripted."""

import json
from itertools import count

import pytest
from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AIMessageChunk, ToolMessage
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command


class Scripted(BaseChatModel):
    turns: list
    prompts: list = []  # noqa: RUF012 (pydantic copies it)

    @property
    def _llm_type(self):
        return "scripted"

    def bind_tools(self, tools, **options):
        return self

    def _next(self, messages):
        self.prompts.append(messages)
        turn = self.turns[len(self.prompts) - 1]
        return turn.model_copy(deep=True) if isinstance(turn, AIMessage) else AIMessage(turn)

    def _generate(self, messages, stop=None, run_manager=None, **options):
        return ChatResult(generations=[ChatGeneration(message=self._next(messages))])

    def _stream(self, messages, stop=None, run_manager=None, **options):
        turn = self._next(messages)
        for word in turn.text.split(" ") if turn.text else []:
            yield ChatGenerationChunk(message=AIMessageChunk(word + " "))
        calls = [
            {"name": call["name"], "args": json.dumps(call["args"]), "id": call["id"], "index": index}
            for index, call in enumerate(turn.tool_calls)
        ]
        yield ChatGenerationChunk(message=AIMessageChunk("", tool_call_chunks=calls))


class Conversation:
    """An agent with a checkpointer and one tool, `echo`, which returns its text and notes that it ran."""

    def __init__(self, turns, guards, asynchronous, tools=(), **options):
        self.ran = []

        @tool
        def echo(text: str) -> str:
            """Returns the text."""
            self.ran.append(text)
            return text

        self.llm, self.asynchronous = Scripted(turns=turns), asynchronous
        self.saver = options.pop("checkpointer", None) or InMemorySaver()
        tools = None if tools is None else [echo, *tools]
        self.agent = create_agent(self.llm, tools, middleware=guards, checkpointer=self.saver, **options)

    def config(self, thread="one"):
        return {"configurable": {"thread_id": thread}}

    async def send(self, given, thread="one"):
        if self.asynchronous:
            return await self.agent.ainvoke(given, self.config(thread))
        return self.agent.invoke(given, self.config(thread))

    async def say(self, content, thread="one"):
        return await self.send({"messages": [{"role": "user", "content": content}]}, thread)

    async def resume(self, answer):
        return await self.send(Command(resume=answer))

    def history(self, thread="one"):
        messages = self.agent.get_state(self.config(thread)).values["messages"]
        calls = [call["id"] for message in messages for call in getattr(message, "tool_calls", [])]
        answers = [message.tool_call_id for message in messages if isinstance(message, ToolMessage)]
        assert sorted(calls) == sorted(answers), "a provider needs one answer to each call"
        return [message.text.strip() for message in messages]

    def everything_saved(self):
        return repr(list(self.saver.list(None)))

    def system_prompts(self):
        return [prompt[0].text if prompt[0].type == "system" else "" for prompt in self.llm.prompts]


@pytest.fixture(params=[False, True], ids=["sync", "async"])
def talk(request):
    return lambda turns, *guards, **options: Conversation(turns, guards, request.param, **options)


@pytest.fixture
def talk_once():
    """For behaviour that has no sync and async versions."""
    return lambda turns, *guards, **options: Conversation(turns, guards, False, **options)


@pytest.fixture
def calls():
    numbers = count()

    def turn(*texts, content="", name="echo"):
        made = [{"name": name, "args": {"text": text}, "id": f"call{next(numbers)}"} for text in texts]
        return AIMessage(content, tool_calls=made)

    return turn
