"""The shapes of MCP's results and questions."""

import json
from collections.abc import Sequence
from typing import Any, TypeAlias

from mcp import types

from icem_guard.guard.conversation.messages import Call
from icem_guard.guard.ruling.enforcer import Decision

Fields: TypeAlias = dict[str, Any]

_STRUCTURED = "structuredContent"


def meta_of(request: types.JSONRPCRequest) -> Fields:
    meta = (request.params or {}).get("_meta")
    return meta if isinstance(meta, dict) else {}


def is_modern(request: types.JSONRPCRequest) -> bool:
    """Since 2026-07-28 there is no handshake, and each request says what its client can do."""
    return types.PROTOCOL_VERSION_META_KEY in meta_of(request)


def is_same(first: types.JSONRPCRequest, second: types.JSONRPCRequest) -> bool:
    return all(
        (first.params or {}).get(key) == (second.params or {}).get(key) for key in ("name", "arguments")
    )


def can_ask(request: types.JSONRPCRequest, at_handshake: object) -> bool:
    match meta_of(request).get(types.CLIENT_CAPABILITIES_META_KEY, at_handshake):
        case {"elicitation": dict(modes)}:
            return "form" in modes or not modes
    return False


def elicitation(decision: Decision) -> Fields:
    """A form with no fields, which the person accepts or declines."""
    message = "\n\n".join(filter(None, (decision.question[key] for key in ("question", "finding", "text"))))
    form = {"mode": "form", "message": message, "requestedSchema": {"type": "object", "properties": {}}}
    return {"method": "elicitation/create", "params": form}


def result_in(answer: types.JSONRPCResponse | types.JSONRPCError) -> Fields | None:
    """None if it is malformed. A client shows a protocol error's words to its model too."""
    if isinstance(answer, types.JSONRPCError):
        data = {} if answer.error.data is None else {_STRUCTURED: {"error": answer.error.data}}
        return {"content": [{"type": "text", "text": answer.error.message}], "isError": True, **data}
    content = answer.result.get("content")
    if answer.result.get("resultType") == "input_required":
        return answer.result if content is None and _STRUCTURED not in answer.result else None
    is_whole = isinstance(content, list) and all(isinstance(block, dict) for block in content)
    return answer.result if is_whole else None


def as_message(result: Fields, call: Call) -> Fields:
    """A record is the structured content, where there is any. The text is read as well."""
    value = _value_in(result)
    blocks = (
        result["content"] if value is None or _is_repeated(result) else [{"json": value}, *result["content"]]
    )
    return {
        "role": "tool",
        "tool_call_id": call.id,
        "content": blocks,
        "is_error": bool(result.get("isError")),
    }


def as_shown(result: Fields, message: Fields) -> Fields:
    """Undoes `as_message`, for a message that may have been redacted."""
    blocks = message["content"]
    if _value_in(result) is None:
        return {**result, "content": blocks}
    value, blocks = (blocks[0]["text"], blocks) if _is_repeated(result) else (blocks[0]["json"], blocks[1:])
    # Some servers repeat a file in the value, where it is only base64 to the guard.
    for old, new in zip(map(_blob_in, result["content"]), map(_blob_in, blocks), strict=True):
        if old and old != new:
            value = json.loads(json.dumps(value).replace(json.dumps(old), json.dumps(new)))
    return {**result, "content": blocks, _STRUCTURED: {"result": value} if _is_wrapped(result) else value}


def with_notes(result: Fields, notes: Sequence[str]) -> Fields:
    return {**result, "content": [*result["content"], *({"type": "text", "text": note} for note in notes)]}


def _blob_in(block: Fields) -> object:
    resource = block.get("resource")
    return resource.get("blob") if isinstance(resource, dict) else None


def _is_wrapped(result: Fields) -> bool:
    """The SDKs put a value that is not an object under this one key."""
    return isinstance(result.get(_STRUCTURED), dict) and result[_STRUCTURED].keys() == {"result"}


def _value_in(result: Fields) -> object:
    return result[_STRUCTURED]["result"] if _is_wrapped(result) else result.get(_STRUCTURED)


def _is_repeated(result: Fields) -> bool:
    return [block.get("text") for block in result["content"]] == [_value_in(result)]
