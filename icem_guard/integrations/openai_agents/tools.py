"""Carries out what was decided about a call, and guards its result before anyone reads it."""

from collections.abc import Sequence
from contextvars import ContextVar
from copy import copy
from hashlib import sha256
from inspect import isawaitable
from typing import Any

from agents import (
    FunctionTool,
    Tool,
    ToolGuardrailFunctionOutput,
    ToolInputGuardrail,
    ToolInputGuardrailData,
    ToolOutputGuardrail,
    ToolOutputGuardrailData,
)
from agents.mcp import MCPServer
from openai.types.responses import ResponseFunctionToolCall

from icem_guard.guard.conversation.messages import MARK, Call
from icem_guard.guard.conversation.reader import read_message
from icem_guard.integrations.openai_agents.items import as_output, content_of, mark_on
from icem_guard.integrations.openai_agents.runs import Run, caller

# Whether an MCP server flagged the result of the call that is running.
_flags: ContextVar[list[bool]] = ContextVar("icem_guard_flags")


def digest(arguments: str) -> str:
    return sha256(arguments.encode(errors="replace")).hexdigest()[:16]


def watched(tool: FunctionTool, run: Run) -> FunctionTool:
    """A copy for one turn. The tool's own guardrails come first, so that the guard sees what is left."""

    async def before(data: ToolInputGuardrailData) -> ToolGuardrailFunctionOutput:
        caller.set(run)
        _flags.set([])
        return _answer(await run.do(_refusal, run, data.context))

    async def after(data: ToolOutputGuardrailData) -> ToolGuardrailFunctionOutput:
        failed = any(_flags.get([]))
        return _answer(await run.do(_replacement, run, data.context.tool_call, data.output, failed))

    tool = copy(tool)
    tool.tool_input_guardrails = [*(tool.tool_input_guardrails or ()), ToolInputGuardrail(before, MARK)]
    tool.tool_output_guardrails = [*(tool.tool_output_guardrails or ()), ToolOutputGuardrail(after, MARK)]
    return tool


def require_approval(tools: Sequence[Tool], calls: Sequence[ResponseFunctionToolCall]) -> None:
    """Of these calls, on this turn's copies of their tools."""
    for tool in tools:
        if isinstance(tool, FunctionTool) and (
            ids := {each.call_id for each in calls if each.name == tool.name}
        ):

            async def asks(
                context: Any, arguments: Any, id: str, ids: set[str] = ids, own: Any = tool.needs_approval
            ) -> bool:
                return id in ids or bool(
                    await _awaited(own(context, arguments, id)) if callable(own) else own
                )

            tool.needs_approval = asks


class ErrorWatcher:
    """The SDK drops a result's `isError`, and shows it only to a server's `custom_data_extractor`."""

    def __init__(self, own: Any) -> None:
        self._own = own

    @classmethod
    def join(cls, server: MCPServer) -> None:
        if not isinstance(own := getattr(server, "custom_data_extractor", None), cls):
            server.custom_data_extractor = cls(own)

    def __call__(self, result: Any) -> Any:
        _flags.get([]).append(bool(result.is_error))
        return self._own and self._own(result)


def _refusal(run: Run, context: Any) -> str | None:
    call, enforcer = context.tool_call, run.enforcer
    verdict = mark_on(call, enforcer.name)
    if "says" in verdict:
        return str(verdict["says"])
    is_allowed = "question" not in verdict or context.is_tool_approved(call.name, call.call_id)
    # A hook may have changed the arguments since they were judged.
    if not enforcer.shadow and not (is_allowed and verdict.get("judged") == digest(call.arguments)):
        return enforcer.refusal("tool_call")
    run.log([{**verdict["record"], "action": "approve"}] if "record" in verdict else ())
    run.unstarted.pop(call.call_id, None)
    run.started.add(call.call_id)
    return None


def _replacement(run: Run, item: ResponseFunctionToolCall, output: object, failed: bool) -> object:
    call = Call.of(item.name, item.arguments, item.call_id)
    result = {
        "role": "tool",
        "tool_call_id": call.id,
        "content": content_of(item, output),
        "is_error": failed,
    }
    decision = run.thread.without_asking(run.thread.decide("tool_result", [result], call=call))
    run.log(decision.records)
    (shown,) = (
        [result | {"content": decision.says, "is_error": True}]
        if decision.stops
        else decision.redacted([result])
    )
    run.add_result(read_message(shown)[0], call)
    return as_output(shown["content"]) if decision.stops or decision.changes else None


def _answer(words: Any) -> ToolGuardrailFunctionOutput:
    return (
        ToolGuardrailFunctionOutput.allow()
        if words is None
        else ToolGuardrailFunctionOutput.reject_content(words)
    )


async def _awaited(value: Any) -> Any:
    return await value if isawaitable(value) else value
