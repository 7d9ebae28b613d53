"""Guards a tool call before it runs, or its result before the model reads it.

Each of several parallel calls comes here by itself. One that is stopped still gets a ToolMessage, since
providers refuse a history in which a call has no answer.
"""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Any, NamedTuple, TypeAlias, cast
from uuid import uuid4

from langchain.agents.middleware.types import ToolCallRequest, hook_config
from langchain_core.messages import (
    AIMessage,
    BaseMessage,
    RemoveMessage,
    ToolCall,
    ToolMessage,
    convert_to_messages,
)
from langchain_core.runnables.config import run_in_executor
from langgraph.runtime import Runtime
from langgraph.types import Command

from icem_guard.guard.actions import Ask, Block, Retry
from icem_guard.guard.judge import Memory, Ruling
from icem_guard.guard.phrases import phrase, retry_note
from icem_guard.guard.texts import call_text
from icem_guard.langchain.memory import MEMORY, GuardState, recall
from icem_guard.langchain.messages import mark, message_text, purpose_of
from icem_guard.langchain.review import Answer
from icem_guard.langchain.stages.base import TurnHooks, Update

# ToolNode also passes a list of these through its middleware, though LangChain's types do not say so.
Result: TypeAlias = ToolMessage | Command[Any]


class _Outcome(NamedTuple):
    substitute: ToolMessage | None
    memory: Memory


class _ToolHooks(TurnHooks):
    def _judge_for_call(self, text: str, request: ToolCallRequest) -> Ruling:
        retries = recall(request.state).get(self._key("retries"), 0)
        return self._judge(text, request.state, retries=retries, tool=request.tool_call["name"])

    def _carry_out(self, ruling: Ruling, request: ToolCallRequest) -> _Outcome:
        self._log(ruling.record)
        memory = self._remember(ruling)
        match ruling.action:
            case Block(message):
                return _Outcome(_answer(request.tool_call, self._refusal(message)), memory)
            case Retry(instruction):
                # Parallel calls read the same count, so together they use up one try.
                count = recall(request.state).get(self._key("retries"), 0) + 1
                note = retry_note(self._guard.stage, ruling.finding, instruction, count)
                return _Outcome(_answer(request.tool_call, note), {**memory, self._key("retries"): count})
        return _Outcome(None, memory)

    def _reviewed(self, call: ToolCall, answer: Answer) -> ToolMessage | None:
        if answer.type == "approve":
            return None
        return _answer(call, self._refusal(answer.message), failed=answer.type == "reject")


class ToolCallHooks(_ToolHooks):
    def wrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Result]
    ) -> Result:
        substitute, memory = self._settle(request)
        return _with_memory(substitute or handler(request), memory)

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[Result]]
    ) -> Result:
        substitute, memory = await run_in_executor(None, self._settle, request)
        return _with_memory(substitute or await handler(request), memory)

    def _settle(self, request: ToolCallRequest) -> _Outcome:
        text = call_text(request.tool_call)
        ruling = self._judge_for_call(text, request)
        if not isinstance(ruling.action, Ask):
            return self._carry_out(ruling, request)
        question = {**self._guard.question(ruling, text), "args": request.tool_call["args"]}
        answer = self._ask(question, ruling.record, [ruling.record])
        return _Outcome(self._reviewed(request.tool_call, answer), ruling.memory)


class ToolResultHooks(_ToolHooks):
    """Ask pauses in a later step, or resuming would run the tool again.

    An approved result goes back through the tools' step, where other guards and middleware see it.
    """

    def wrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Result]
    ) -> Result:
        if reviewed := self._released(request):
            return reviewed
        with self._hidden(request.runtime.config):
            result = handler(request)
        return self._settle(request, result)

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[Result]]
    ) -> Result:
        if reviewed := self._released(request):
            return reviewed
        with self._hidden(request.runtime.config):
            result = await handler(request)
        return await run_in_executor(None, self._settle, request, result)

    @hook_config(can_jump_to=["tools"])
    def before_model(self, state: GuardState, runtime: Runtime[Any]) -> Update:
        memory = recall(state)
        for message in reversed(state["messages"]):
            if isinstance(message, AIMessage):
                break
            if held := memory.get(self._key("held", message.id)):
                answer = self._ask(held["question"], held["record"])
                result = self._reviewed(held["call"], answer) or held["result"]
                changes = {
                    self._key("held", message.id): None,
                    self._key("released", held["call"]["id"]): result,
                }
                return {MEMORY: changes, "messages": [RemoveMessage(str(message.id))], "jump_to": "tools"}
        return None

    async def abefore_model(self, state: GuardState, runtime: Runtime[Any]) -> Update:
        return await run_in_executor(None, self.before_model, state, runtime)

    @hook_config(can_jump_to=["tools"])
    def after_agent(self, state: GuardState, runtime: Runtime[Any]) -> Update:
        """No model call follows a tool with `return_direct`."""
        return self.before_model(state, runtime)

    async def aafter_agent(self, state: GuardState, runtime: Runtime[Any]) -> Update:
        return await self.abefore_model(state, runtime)

    def _released(self, request: ToolCallRequest) -> Result | None:
        key = self._key("released", request.tool_call["id"])
        result = recall(request.state).get(key)
        return None if result is None else _with_memory(result, {key: None})

    def _settle(self, request: ToolCallRequest, result: Result) -> Result:
        known = {message.id for message in request.state["messages"]}
        added = [message for message in _messages(result) if message.id not in known]
        if added and all(map(purpose_of, added)):
            return result
        text = "\n".join(map(message_text, added))
        ruling = self._judge_for_call(text, request)
        substitute, memory = self._carry_out(ruling, request)
        if isinstance(ruling.action, Ask):
            substitute = _answer(request.tool_call, phrase("held_tool_result"))
            held = {"call": request.tool_call, "result": result, "record": ruling.record}
            question = self._guard.question(ruling, text)
            memory = {**memory, self._key("held", substitute.id): {**held, "question": question}}
        if substitute is None:
            return _with_memory(result, memory)
        # A stopped tool's changes to the state go with it, but those of inner guards stay.
        inner = {key: value for update in _updates(result) for key, value in update.get(MEMORY, {}).items()}
        return _with_memory(substitute, {**inner, **memory})


def _answer(call: ToolCall, text: str, *, failed: bool = True) -> ToolMessage:
    return ToolMessage(
        text,
        id=str(uuid4()),
        tool_call_id=call["id"],
        name=call["name"],
        status="error" if failed else "success",
        response_metadata=mark(),
    )


def _parts(result: Result | list[Result]) -> list[Result]:
    return result if isinstance(result, list) else [result]


def _updates(result: Result) -> list[dict[str, Any]]:
    updates = [
        {"messages": [part]} if isinstance(part, ToolMessage) else part.update for part in _parts(result)
    ]
    return [update if isinstance(update, dict) else {"messages": update or []} for update in updates]


def _messages(result: Result) -> list[BaseMessage]:
    return [
        message for update in _updates(result) for message in convert_to_messages(update.get("messages", []))
    ]


def _with_memory(result: Result, memory: Memory) -> Result:
    if not memory:
        return result
    if isinstance(result, ToolMessage):
        return Command(update={"messages": [result], MEMORY: memory})
    if isinstance(result, Command) and isinstance(result.update, dict) and result.graph is None:
        return replace(result, update={**result.update, MEMORY: {**result.update.get(MEMORY, {}), **memory}})
    return cast(Result, [*_parts(result), Command(update={MEMORY: memory})])
