"""OpenAI-style dicts and LangChain's messages, as far as a guard cares."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple, TypeAlias

from icem_guard.errors import ICEMError
from icem_guard.guard.texts import Edit, call_pieces, content_pieces, joined, rewritten

Role: TypeAlias = Literal["system", "user", "assistant", "tool"]

# In the `response_metadata` of a message that a guard wrote in place of something that it stopped.
MARK = "icem_guard"

_ROLES: dict[object, Role] = {
    **dict.fromkeys(("system", "developer", "SystemMessageChunk"), "system"),
    **dict.fromkeys(("user", "human", "HumanMessageChunk"), "user"),
    **dict.fromkeys(("assistant", "ai", "AIMessageChunk"), "assistant"),
    **dict.fromkeys(("tool", "function", "ToolMessageChunk", "FunctionMessageChunk"), "tool"),
}


@dataclass
class Call:
    name: str
    given_arguments: object = None
    id: object = None

    @cached_property
    def arguments(self) -> object:
        """A mapping, unless the model wrote something else."""
        given = self.given_arguments or {}
        try:
            return json.loads(given) if isinstance(given, str) else given
        except (ValueError, RecursionError):
            return given

    @cached_property
    def text(self) -> str:
        return joined(call_pieces(self.name, self.arguments))

    def as_dict(self, edits: Sequence[Edit] = (), *, numbers_too: bool = False) -> dict[str, Any]:
        arguments = self.arguments
        if edits:
            arguments = rewritten(
                arguments, call_pieces(self.name, arguments), edits, numbers_too=numbers_too
            )
        return {"name": self.name, "args": arguments, "id": self.id}


class Message(NamedTuple):
    role: Role
    text: str
    by_guard: bool = False
    calls: Sequence[Call] = ()
    # These three are a tool result's.
    call_id: object = None
    tool: str | None = None
    failed: bool = False


def read_messages(messages: object, first: int = 0) -> list[Message]:
    """`first` is the index that an error gives the first of them."""
    if not isinstance(messages, list | tuple):
        raise ICEMError(f"'messages' must be a list of messages, not {type(messages).__name__}.")
    read: list[Message] = []
    try:
        for message in messages:
            read.append(read_message(message))
    except ICEMError as error:
        raise ICEMError(f"Message {first + len(read)}: {error}") from None
    except RecursionError:
        raise ICEMError(f"Message {first + len(read)}: its content is nested too deeply.") from None
    return read


def read_message(message: object) -> Message:
    fields = _fields_of(message)
    role, text = _role_in(fields), fields.get("content")
    if not isinstance(text, str):
        text = _text_of_blocks(fields, role)
    metadata = fields.get("response_metadata")
    by_guard = isinstance(metadata, dict) and MARK in metadata
    if role == "assistant":
        return Message(role, text, by_guard, _calls_of(fields))
    if role != "tool":
        return Message(role, text, by_guard)
    call_id, tool = fields.get("tool_call_id"), fields.get("name")
    failed = by_guard or fields.get("status") == "error" or text.startswith("Error")
    return Message(role, text, by_guard, (), _checked_id(call_id), str(tool) if tool else None, failed)


def role_of(message: object) -> Role:
    return _role_in(_fields_of(message))


def _role_in(fields: Mapping[str, Any]) -> Role:
    named = fields.get("role") or fields.get("type")
    if isinstance(named, str) and (role := _ROLES.get(named) or _ROLES.get(named.strip().lower())):
        return role
    if fields.get("type") == "chat":  # LangChain's message with a role of the application's own
        return "system"
    raise ICEMError(f"its role must be system, user, assistant or tool, not {named!r}.")


def _fields_of(message: object) -> Mapping[str, Any]:
    if isinstance(message, Mapping):
        return message
    if isinstance(message, tuple) and len(message) == 2:
        return {"role": message[0], "content": message[1]}
    if hasattr(message, "content") and hasattr(message, "__dict__"):
        return vars(message)
    raise ICEMError(f"it must have a 'role' and a 'content', and not be a {type(message).__name__}.")


def _text_of_blocks(fields: Mapping[str, Any], role: Role) -> str:
    content = fields.get("content")
    if content is None:
        if role == "user" and "content" not in fields:
            raise ICEMError("it has no 'content'.")
        return ""
    if role != "tool" and not isinstance(content, list | tuple | Mapping):
        raise ICEMError(f"its content must be text or a list of blocks, not {type(content).__name__}.")
    if isinstance(content, list) and "tool_calls" not in fields and "type" not in fields:
        for block in content:
            # Read as text, a call would go unjudged, and a result would speak for the user.
            if isinstance(block, Mapping) and block.get("type") in ("tool_use", "tool_result"):
                raise ICEMError(
                    f"it has a '{block['type']}' block. Give calls in 'tool_calls', and results as "
                    "messages with the role 'tool'."
                )
    return joined(content_pieces(content, by_agent=role == "assistant"))


def _calls_of(fields: Mapping[str, Any]) -> list[Call]:
    calls: list[Call] = []
    for key in ("tool_calls", "invalid_tool_calls"):
        if listed := fields.get(key):
            if not isinstance(listed, list | tuple):
                raise ICEMError(f"'{key}' must be a list, not {type(listed).__name__}.")
            calls += [_read_call(call, may_lack_name=key != "tool_calls") for call in listed]
    if legacy := fields.get("function_call"):
        calls.append(_read_call(legacy))
    return calls


def _read_call(call: Any, *, may_lack_name: bool = False) -> Call:
    try:
        function = call.get("function") or call
        name = function.get("name") or ("" if may_lack_name else None)
    except AttributeError:
        if hasattr(call, "model_dump"):  # as OpenAI's client returns it
            return _read_call(call.model_dump())
        name = None
    if not isinstance(name, str):
        raise ICEMError("a tool call must have a 'function' with its 'name' and 'arguments'.")
    return Call(name, function.get("arguments") or function.get("args"), _checked_id(call.get("id")))


def _checked_id(call_id: object) -> object:
    if call_id is not None and not isinstance(call_id, str | int):
        raise ICEMError(f"a call's id must be a string, not {type(call_id).__name__}.")
    return call_id


def latest_input(roles: Sequence[Role]) -> list[int]:
    """Where the user's last messages are: there may be several with no answer between them."""
    places: list[int] = []
    for place in reversed(range(len(roles))):
        if roles[place] == "user":
            places.insert(0, place)
        elif places and roles[place] == "assistant":
            break
    return places
