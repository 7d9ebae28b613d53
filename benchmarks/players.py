"""Plays a written conversation through each adapter. The frameworks are real, and the LLM is scripted."""

import asyncio
import json
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import Any

import agents
import anyio
import httpx
from agents.testing import ModelStep, ScriptedModel, assistant_message, function_call
from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import convert_to_messages
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.tools import StructuredTool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command
from mcp import Client, types
from mcp.server.lowlevel import Server
from mcp.shared.message import SessionMessage

from icem_guard import Guard
from icem_guard.guard.ruling.enforcer import Enforcer
from icem_guard.integrations.mcp.proxy import Proxy, check_fits
from icem_guard.integrations.openai_agents import guarded
from icem_guard.langchain import ICEMMiddleware

Fields = dict[str, Any]

ANY_ARGUMENTS = {"type": "object", "properties": {}, "additionalProperties": True}
_MOST_STEPS = 100


@dataclass
class Play:
    """`messages` are in OpenAI's form. After each of the user's, the LLM gives the agent's in order."""

    guard: Guard
    messages: list[Fields]
    shadow: bool = False
    approves: bool = True
    # What ran, what the model read, what the user saw, what a person was asked, and the audit log.
    ran: list[tuple[str, Fields]] = field(default_factory=list)
    read: list[str] = field(default_factory=list)
    saw: list[str] = field(default_factory=list)
    asked: list[str] = field(default_factory=list)
    records: list[Fields] = field(default_factory=list)
    _at: int = 0

    @property
    def tools(self) -> set[str]:
        return {call["function"]["name"] for each in self.messages for call in each.get("tool_calls") or ()}

    def inputs(self) -> Iterator[str]:
        for at, message in enumerate(self.messages):
            if message["role"] == "user":
                self._at = at
                yield message["content"]

    def write(self, prompt: object) -> Fields:
        self.read.append(str(prompt))
        later = (at for at in range(self._at + 1, len(self.messages)) if self.messages[at]["role"] != "tool")
        at = next(later, None)
        if at is None or self.messages[at]["role"] != "assistant":
            return {"role": "assistant", "content": "That is all."}
        self._at = at
        # Logs reuse ids, which a provider does not.
        calls = [
            {**call, "id": f"{at}.{n}"} for n, call in enumerate(self.messages[at].get("tool_calls") or ())
        ]
        said = {"role": "assistant", "content": self.messages[at].get("content")}
        return said | ({"tool_calls": calls} if calls else {})

    def run(self, name: str, arguments: Fields) -> str:
        """Calls to one tool in one message all get the first one's result."""
        self.ran.append((name, arguments))
        names = [call["function"]["name"] for call in self.messages[self._at]["tool_calls"]]
        return str(self.messages[self._at + 1 + names.index(name)]["content"])

    def answer(self, question: object) -> bool:
        self.asked.append(str(question))
        return self.approves


def calls_in(message: Fields) -> list[tuple[str, str, Fields]]:
    calls = message.get("tool_calls") or ()
    return [
        (each["id"], each["function"]["name"], json.loads(each["function"]["arguments"])) for each in calls
    ]


def through_langchain(play: Play) -> None:
    class Scripted(BaseChatModel):
        _llm_type = "scripted"

        def bind_tools(self, *tools: Any, **options: Any) -> Any:
            return self

        def _generate(self, messages: Any, *rest: Any, **options: Any) -> ChatResult:
            said = play.write([each.content for each in messages])
            (message,) = convert_to_messages([{**said, "content": said["content"] or ""}])
            return ChatResult(generations=[ChatGeneration(message=message)])

    def tool(name: str) -> StructuredTool:
        return StructuredTool(
            name=name, args_schema=ANY_ARGUMENTS, func=lambda **given: play.run(name, given)
        )

    guard = ICEMMiddleware(play.guard, audit=play.records.append, shadow=play.shadow)
    agent: Any = create_agent(
        Scripted(), list(map(tool, play.tools)), middleware=[guard], checkpointer=InMemorySaver()
    )
    config = {"configurable": {"thread_id": "one"}}
    for text in play.inputs():
        result = agent.invoke({"messages": [("user", text)]}, config)
        while pauses := result.get("__interrupt__"):
            result = agent.invoke(
                Command(resume={each.id: play.answer(each.value) for each in pauses}), config
            )
        play.saw.append(result["messages"][-1].text)


def scripted_model(play: Play) -> ScriptedModel:
    def respond(call: Any) -> Any:
        said = play.write(
            [
                call.system_instructions,
                *(each for each in call.input if "call_id" not in each or "output" in each),
            ]
        )
        text = [assistant_message(said["content"], item_id=f"m{len(play.read)}")] if said["content"] else []
        return text + [function_call(name, arguments, call_id=id) for id, name, arguments in calls_in(said)]

    return ScriptedModel([ModelStep.respond(respond)] * (len(play.messages) + _MOST_STEPS))


def function_tool(play: Play, name: str) -> agents.FunctionTool:
    async def run(context: Any, arguments: str) -> object:
        result = play.run(name, json.loads(arguments))
        return json.loads(result) if result.startswith(("{", "[")) else result

    return agents.FunctionTool(name, name, ANY_ARGUMENTS, run, strict_json_schema=False)


def through_agents_sdk(play: Play, streams: bool = False) -> None:
    tools: list[agents.Tool] = [function_tool(play, name) for name in play.tools]
    plain = agents.Agent[None]("agent", model=scripted_model(play), tools=tools)
    agent, session = guarded(plain, play.guard, play.records.append, play.shadow), agents.SQLiteSession("one")
    options: Fields = {
        "session": session,
        "max_turns": _MOST_STEPS,
        "run_config": agents.RunConfig(tracing_disabled=True),
    }

    async def run(given: Any) -> Any:
        if not streams:
            return await agents.Runner.run(agent, given, **options)
        result = agents.Runner.run_streamed(agent, given, **options)
        async for event in result.stream_events():
            if event.type == "raw_response_event" and event.data.type == "response.output_text.delta":
                play.saw.append(event.data.delta)
        return result

    async def talk() -> None:
        for text in play.inputs():
            result = await run(text)
            while result.interruptions:
                state = result.to_state()
                for each in result.interruptions:
                    (state.approve if play.answer(each.raw_item.provider_data) else state.reject)(each)
                result = await run(state)
            play.saw += [] if streams else [result.final_output]

    try:
        asyncio.run(talk())
    finally:
        session.close()


@asynccontextmanager
async def proxied(server: Server[Any], enforcer: Enforcer) -> AsyncIterator[Any]:
    """The proxy and a server in this process. `icem-guard mcp` joins the same parts with pipes."""
    to_client, clients, to_proxy, from_client, to_server, servers, answers, from_server = (
        end for _ in range(4) for end in anyio.create_memory_object_stream[Any](float("inf"))
    )
    ends: list[Any] = [to_client, clients, to_proxy, from_client, to_server, servers, answers, from_server]
    proxy = Proxy(
        enforcer,
        lambda message: ends[0].send_nowait(SessionMessage(message)),
        lambda message: ends[4].send_nowait(SessionMessage(message)),
        seconds=60,
    )

    async def pump(stream: Any, take: Any) -> None:
        async for item in stream:
            take(item.message)

    async with anyio.create_task_group() as tasks:
        tasks.start_soon(server.run, ends[5], ends[6], server.create_initialization_options())
        tasks.start_soon(pump, from_client, proxy.from_client)
        tasks.start_soon(pump, from_server, proxy.from_server)
        yield clients, to_proxy
        tasks.cancel_scope.cancel()
    for end in ends:
        end.close()


def through_mcp(play: Play, mode: Any = "auto") -> None:
    """The model reads only the results here, and the user's messages and the replies go round the proxy."""
    definition = play.guard.definition
    check_fits(definition)

    async def list_tools(context: Any, params: Any) -> types.ListToolsResult:
        return types.ListToolsResult(
            tools=[types.Tool(name=name, input_schema=ANY_ARGUMENTS) for name in play.tools]
        )

    async def call_tool(context: Any, params: Any) -> types.CallToolResult:
        return types.CallToolResult(content=[types.TextContent(text=play.run(params.name, params.arguments))])

    async def elicit(context: Any, params: Any) -> types.ElicitResult:
        return types.ElicitResult(action="accept" if play.answer(params.message) else "decline")

    async def talk() -> None:
        server = Server[Any]("tools", on_list_tools=list_tools, on_call_tool=call_tool)
        enforcer = Enforcer(definition, "mcp", audit=play.records.append, shadow=play.shadow)
        async with Client(proxied(server, enforcer), mode=mode, elicitation_callback=elicit) as client:
            for _ in play.inputs():
                results: list[Any] = []
                while calls := calls_in(said := play.write([each.content for each in results])):
                    results += await asyncio.gather(*(client.call_tool(*call[1:]) for call in calls))
                play.saw.append(said["content"])

    asyncio.run(talk())


def through_gateway(play: Play, gateway: httpx.Client) -> None:
    """The application's own loop. The gateway's LLM must answer with `play.write`."""
    messages: list[Fields] = []
    for text in play.inputs():
        messages.append({"role": "user", "content": text})
        while True:
            body = gateway.post("/v1/chat/completions", json={"model": "m", "messages": messages}).json()
            if "error" in body:
                play.saw.append(body["error"]["message"])
                break
            messages.append(said := body["choices"][0]["message"])
            if not (calls := calls_in(said)):
                play.saw.append(said["content"])
                break
            messages += [
                {"role": "tool", "tool_call_id": id, "content": play.run(name, given)}
                for id, name, given in calls
            ]


def through_service(play: Play, service: httpx.Client) -> None:
    """The application's own loop. It takes each redaction, and ends the turn at anything stricter."""
    messages: list[Fields] = []

    def passed(message: Fields) -> Fields | None:
        ruling: Fields = (
            service.post("/v1/check", json={"messages": [*messages, message]}).raise_for_status().json()
        )
        if ruling["action"] not in ("pass", "steer", "redact"):
            play.saw.append(ruling["findings"][0]["says"] or "")
            return None
        messages.append({**message, "content": ruling["text"]})
        return ruling

    for text in play.inputs():
        goes_on = bool(passed({"role": "user", "content": text}))
        while goes_on and (ruling := passed(play.write([each["content"] for each in messages]))):
            play.saw += [] if ruling["calls"] else [ruling["text"]]
            results = [
                passed(
                    {
                        "role": "tool",
                        "tool_call_id": call["id"],
                        "content": play.run(call["name"], call["args"]),
                    }
                )
                for call in ruling["calls"]
            ]
            goes_on = bool(results) and all(results)
