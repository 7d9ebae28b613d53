"""What a tool returns: a message, a command that updates the state, or a list of them."""

from dataclasses import replace
from typing import Any, TypeAlias, cast

from langchain_core.messages import BaseMessage, ToolMessage, convert_to_messages
from langgraph.types import Command

from icem_guard.guard.ruling.enforcer import Memory
from icem_guard.langchain.middleware.memory import MEMORY

# ToolNode also passes a list of these through its middleware, though LangChain's types do not say so.
Result: TypeAlias = ToolMessage | Command[Any]


def _parts(result: Result | list[Result]) -> list[Result]:
    return result if isinstance(result, list) else [result]


def updates_of(result: Result) -> list[dict[str, Any]]:
    updates = [
        {"messages": [part]} if isinstance(part, ToolMessage) else part.update for part in _parts(result)
    ]
    return [update if isinstance(update, dict) else {"messages": update or []} for update in updates]


def messages_of(result: Result) -> list[BaseMessage]:
    return [
        message
        for update in updates_of(result)
        for message in convert_to_messages(update.get("messages", []))
    ]


def with_messages(result: Result, old: list[BaseMessage], new: list[BaseMessage]) -> Result:
    def swapped(message: BaseMessage) -> Any:
        return new[old.index(message)] if message in old else message

    def rebuilt(part: Result) -> Any:
        if isinstance(part, ToolMessage):
            return swapped(part)
        messages = list(map(swapped, messages_of(part)))
        if not messages:
            return part
        return replace(
            part, update={**part.update, "messages": messages} if isinstance(part.update, dict) else messages
        )

    return cast(Result, list(map(rebuilt, result)) if isinstance(result, list) else rebuilt(result))


def with_memory(result: Result, memory: Memory) -> Result:
    if not memory:
        return result
    if isinstance(result, ToolMessage):
        return Command(update={"messages": [result], MEMORY: memory})
    if isinstance(result, Command) and isinstance(result.update, dict) and result.graph is None:
        return replace(result, update={**result.update, MEMORY: {**result.update.get(MEMORY, {}), **memory}})
    return cast(Result, [*_parts(result), Command(update={MEMORY: memory})])
