"""Guards a tool call before it runs, or its result before the model reads it.

Each of several parallel calls comes here by itself. One that is stopped still gets a ToolMessage, since
providers refuse a history in which a call has no answer.
"""

from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple
from uuid import uuid4

from langchain.agents.middleware.types import ToolCallRequest, hook_config
from langchain_core.messages import (
    AIMessage,
    RemoveMessage,
    ToolCall,
    ToolMessage,
)
from langchain_core.runnables.config import run_in_executor
from langgraph.errors import GraphBubbleUp
from langgraph.runtime import Runtime

from icem_guard.guard.actions import Ask, Block, Retry, Steer
from icem_guard.guard.judge import Decision, Memory, Tried, question_for
from icem_guard.guard.messages import Call
from icem_guard.guard.phrases import phrase, retry_note
from icem_guard.guard.texts import edited, joined
from icem_guard.langchain.memory import MEMORY, GuardState, recall
from icem_guard.langchain.messages import mark, pieces_of, purpose_of, redacted
from icem_guard.langchain.review import Answer, UnclearAnswer
from icem_guard.langchain.stages.base import PRIVATE, TurnHooks, Update
from icem_guard.langchain.tool_results import Result, messages_of, updates_of, with_memory, with_messages


class _Outcome(NamedTuple):
    substitute: ToolMessage | None
    memory: Memory


class _ToolHooks(TurnHooks):
    def _decide_for(self, request: ToolCallRequest, call: Call, text: str) -> Decision:
        tried = Tried(recall(request.state).get(self._key("retries"), 0))
        return self._decide(text, request.state, request.runtime.context, call=call, tried=tried)

    def _carry_out(self, decision: Decision, request: ToolCallRequest) -> _Outcome:
        self._log(decision.record)
        memory = self._remember(decision)
        match decision.action:
            case Block(message):
                return _Outcome(self._stopped(request.tool_call, self._refusal(message)), memory)
            case Retry(instruction):
                # Parallel calls read the same count, so together they use up one try.
                count = recall(request.state).get(self._key("retries"), 0) + 1
                note = retry_note(self.stage, decision.finding, instruction, count)
                noted = {self._key("retries"): count, self._key(PRIVATE, count): [note, instruction or ""]}
                return _Outcome(self._stopped(request.tool_call, note), {**memory, **noted})
        return _Outcome(None, memory)

    def _stopped(self, call: ToolCall, text: str) -> ToolMessage:
        return _answer(call, self._judge.stopped_tool_text(text))

    def _reviewed(self, call: ToolCall, answer: Answer) -> ToolMessage | None:
        if answer.type == "reject":
            return self._stopped(call, self._refusal(answer.message))
        return _answer(call, answer.message, failed=False) if answer.message else None


class ToolCallHooks(_ToolHooks):
    stage = "tool_call"

    def wrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Result]
    ) -> Result:
        request, (substitute, memory) = self._settle(request)
        return with_memory(substitute or handler(request), memory)

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[Result]]
    ) -> Result:
        request, (substitute, memory) = await run_in_executor(None, self._settle, request)
        return with_memory(substitute or await handler(request), memory)

    def _settle(self, request: ToolCallRequest) -> tuple[ToolCallRequest, _Outcome]:
        call = _call_of(request)
        decision = self._decide_for(request, call, call.text)
        if decision.edits:
            arguments = call.as_dict(decision.edits)["args"]
            request = request.override(tool_call={**request.tool_call, "args": arguments})
        if not isinstance(decision.action, Ask):
            return request, self._carry_out(decision, request)
        question = {**question_for(decision, call.text), "args": request.tool_call["args"]}
        answer = self._ask(question, decision.record, [decision.record])
        return request, _Outcome(self._reviewed(request.tool_call, answer), self._remember(decision))


class ToolResultHooks(_ToolHooks):
    """Ask pauses in a later step, or resuming would run the tool again.

    An approved result goes back through the tools' step, where other guards and middleware see it.
    """

    stage = "tool_result"

    def wrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Result]
    ) -> Result:
        if reviewed := self._released(request):
            return reviewed
        try:
            with self._hidden(request.runtime.config):
                result = handler(request)
        except Exception as error:
            if (substitute := self._settle_error(request, error)) is None:
                raise
            return substitute
        return self._settle(request, result)

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[Result]]
    ) -> Result:
        if reviewed := self._released(request):
            return reviewed
        try:
            with self._hidden(request.runtime.config):
                result = await handler(request)
        except Exception as error:
            if (substitute := await run_in_executor(None, self._settle_error, request, error)) is None:
                raise
            return substitute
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
        return None if result is None else with_memory(result, {key: None})

    def _settle(self, request: ToolCallRequest, result: Result) -> Result:
        known = {message.id for message in request.state["messages"]}
        added = [message for message in messages_of(result) if message.id not in known]
        if added and all(map(purpose_of, added)):
            return result
        text = joined(pieces_of(added))
        decision = self._decide_for(request, _call_of(request), text)
        if decision.edits:
            result = with_messages(result, added, redacted(added, decision.edits))
        return self._deliver(request, result, text, decision)

    def _settle_error(self, request: ToolCallRequest, error: Exception) -> Result | None:
        """Outer middleware may hand an error's text to the model. None lets the error go on to it."""
        if isinstance(error, GraphBubbleUp | UnclearAnswer) or not (text := str(error)).strip():
            return None
        decision = self._decide_for(request, _call_of(request), text)
        if isinstance(decision.action, Steer | None):
            self._log(decision.record)
            return None
        call = request.tool_call
        failure = ToolMessage(
            edited(text, decision.edits), tool_call_id=call["id"], name=call["name"], status="error"
        )
        return self._deliver(request, failure, text, decision)

    def _deliver(self, request: ToolCallRequest, result: Result, text: str, decision: Decision) -> Result:
        substitute, memory = self._carry_out(decision, request)
        if isinstance(decision.action, Ask):
            substitute = _answer(request.tool_call, phrase("held_tool_result"))
            held = {"call": request.tool_call, "result": result, "record": decision.record}
            question = question_for(decision, text)
            memory = {**memory, self._key("held", substitute.id): {**held, "question": question}}
        if substitute is None:
            return with_memory(result, memory)
        # A stopped tool's changes to the state go with it, but those of inner guards stay.
        inner = {key: value for update in updates_of(result) for key, value in update.get(MEMORY, {}).items()}
        return with_memory(substitute, {**inner, **memory})


def _call_of(request: ToolCallRequest) -> Call:
    return Call(request.tool_call["name"], request.tool_call["args"], request.tool_call["id"])


def _answer(call: ToolCall, text: str, *, failed: bool = True) -> ToolMessage:
    return ToolMessage(
        text,
        id=str(uuid4()),
        tool_call_id=call["id"],
        name=call["name"],
        status="error" if failed else "success",
        response_metadata=mark(),
    )
