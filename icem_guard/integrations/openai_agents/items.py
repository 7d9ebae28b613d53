"""The SDK's items, and the mark that a guard leaves on them.

The mark is in `provider_data`, which sessions and saved runs keep and no provider is sent.
"""

import ast
import json
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, TypeAlias

from agents import ItemHelpers, Session
from agents.handoffs import get_conversation_history_wrappers
from agents.models.fake_id import FAKE_RESPONSES_ID
from openai.types.responses import (
    ResponseFunctionToolCall,
    ResponseOutputMessage,
    ResponseOutputRefusal,
    ResponseOutputText,
)
from pydantic_core import to_json

from icem_guard.guard.conversation.blocks import fields_of
from icem_guard.guard.conversation.messages import Message
from icem_guard.guard.conversation.openai import is_output_item
from icem_guard.guard.conversation.reader import read_messages

Fields: TypeAlias = dict[str, Any]

_PREFIX = "icem_guard/"
_NO_LIMIT = 2**31 - 1


def mark_on(item: object, guard: str) -> Fields:
    mark: Fields = ((fields_of(item) or {}).get("provider_data") or {}).get(_PREFIX + guard, {})
    return mark


def marked(item: Any, guard: str, mark: Fields) -> Any:
    data = {**(getattr(item, "provider_data", None) or {}), _PREFIX + guard: mark}
    return item.model_copy(update={"provider_data": data})


def unmarked(item: Fields) -> Fields:
    if "provider_data" not in item:
        return item
    own = {key: value for key, value in (item["provider_data"] or {}).items() if not key.startswith(_PREFIX)}
    rest = {key: value for key, value in item.items() if key != "provider_data"}
    return rest | ({"provider_data": own} if own else {})


def is_summary(item: Fields) -> bool:
    """With `nest_handoff_history`, the SDK quotes the user in a message of the assistant's."""
    content = item.get("content")
    is_unmarked = item.get("role") == "assistant" and "provider_data" not in item
    return is_unmarked and isinstance(content, str) and get_conversation_history_wrappers()[0] in content


def is_input(item: Fields) -> bool:
    return item.get("role") == "user" or is_summary(item)


def is_models(item: Fields) -> bool:
    return not is_summary(item) and (item.get("role") == "assistant" or is_output_item(item))


def step_of(items: Sequence[object]) -> list[Message]:
    """The items of one step are one message. The results of a provider's own tools follow it."""
    read = read_messages(list(items))
    own = [each for each in read if each.role == "assistant"]
    pieces = [piece for each in own for piece in each.pieces]
    step = Message("assistant", pieces, [call for each in own for call in each.calls])
    return [step, *(each for each in read if each.role == "tool")]


def saying(text: str, *, refuses: bool) -> ResponseOutputMessage:
    said = ResponseOutputText(type="output_text", text=text, annotations=[])
    part = ResponseOutputRefusal(type="refusal", refusal=text) if refuses else said
    return ResponseOutputMessage(
        id=FAKE_RESPONSES_ID, type="message", role="assistant", status="completed", content=[part]
    )


def content_of(call: ResponseFunctionToolCall, output: object) -> object:
    """The SDK prints a dict with str(), and a record needs it as JSON."""
    sent = ItemHelpers.tool_call_output_item(call, output)["output"]
    if isinstance(sent, str) and not isinstance(output, str):
        with suppress(ValueError):
            return to_json(output, fallback=str).decode()
    return sent


def as_output(content: object) -> object:
    """What a tool would return to give this content. A redacted result so keeps its images and files."""
    if not isinstance(content, list):
        return content
    return [{**block, "type": block["type"].removeprefix("input_")} for block in content]


def unprinted(item: Fields) -> Fields:
    """For a result of which only the SDK's print is left."""
    with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        if isinstance(output := item.get("output"), str) and output.startswith(("{'", "[")):
            return {**item, "output": json.dumps(ast.literal_eval(output), ensure_ascii=False)}
    return item


async def all_items(session: Session) -> list[Any]:
    has_limit = getattr(getattr(session, "session_settings", None), "limit", None) is not None
    return await session.get_items(_NO_LIMIT if has_limit else None)


def untrimmed(items: list[Fields], stored: list[Any], guard: str) -> list[Fields]:
    """With the start that a limit or a filter left out of what is stored."""
    kept, shown = ([mark_on(item, guard).get("step", 0) for item in each] for each in (stored, items))
    if not (last := max(kept, default=0)):
        return items
    end = len(kept) - kept[::-1].index(last)
    if last in shown:
        return [*stored[:end], *items[len(shown) - shown[::-1].index(last) :]]
    while stored[end:] and stored[end].get("type") == "function_call_output":
        end += 1
    seen = max((at + 1 for at, step in enumerate(shown) if 0 < step < last), default=0)
    return [*stored[:end], *items[seen:]]
