"""OpenAI's chat messages, and the items of its Responses API."""

from icem_guard.errors import ICEMError
from icem_guard.guard.conversation.blocks import Block, Item, fields_of, result, said
from icem_guard.guard.conversation.messages import Call
from icem_guard.guard.conversation.texts import Keys

_UNSPOKEN = {"reasoning", "reasoning_deadline", "current_time_reminder", "compaction", "configuration_update"}
_UNSPOKEN |= {"mcp_list_tools", "mcp_approval_response", "additional_tools"}
_OUTPUTS = ("output", "outputs", "results", "result", "tools")
_NOT_ARGUMENTS = {"type", "id", "call_id", "status", "name", "index", "error", "agent", "caller", *_OUTPUTS}


def is_output_item(fields: Block) -> bool:
    """Whether it is among the items that the Responses API gives for a single turn of the model."""
    kind = str(fields.get("type"))
    is_text = kind == "message" and fields.get("role") == "assistant" and "stop_reason" not in fields
    return is_text or _is_call(kind) or kind in _UNSPOKEN


def _is_call(kind: str) -> bool:
    return kind.endswith("_call") or kind in ("mcp_approval_request", "program")


def read_block(block: Block, kind: str, keys: Keys) -> list[Item] | None:
    failed = block.get("error") or block.get("status") in ("failed", "incomplete")
    if kind == "refusal":
        return [piece for key in ("refusal", "text") for piece in said(block.get(key), (*keys, key))]
    if kind.endswith("_call_output") or kind in ("program_output", "tool_search_output"):
        key = next((key for key in _OUTPUTS if block.get(key) is not None), "output")
        return [result(block.get(key), (*keys, key), block.get("call_id") or block.get("id"), None, failed)]
    if not _is_call(kind):
        return [] if kind in _UNSPOKEN else None
    name = block.get("name") if kind == "function_call" else block.get("name") or kind.removesuffix("_call")
    rest = {key: value for key, value in block.items() if key not in _NOT_ARGUMENTS and value is not None}
    arguments = next((rest[key] for key in ("arguments", "input") if key in rest), rest)
    call = Call.of(name, arguments, block.get("call_id") or block.get("id"), block.get("server_label"))
    if "call_id" in block or kind in ("function_call", "mcp_approval_request"):
        return [call]
    # The provider has run it, and the item holds the result. An image's is the picture.
    key = next((key for key in ("error", *_OUTPUTS) if block.get(key)), "output")
    output = None if kind == "image_generation_call" and key == "result" else block.get(key)
    return [call, result(output, (*keys, key), call.id, None, failed)]


def read_fields(fields: Block, keys: Keys) -> list[Item]:
    """What an assistant's chat message has beside its content."""
    audio = fields_of(fields.get("audio")) or {}
    return [
        *said(fields.get("refusal"), (*keys, "refusal")),
        *said(audio.get("transcript"), (*keys, "audio", "transcript")),
        *read_calls(fields, "tool_calls"),
        *([_read_call(fields["function_call"])] if fields.get("function_call") else []),
    ]


def read_calls(fields: Block, key: str, unnamed: str | None = None) -> list[Call]:
    listed = fields.get(key) or []
    if not isinstance(listed, list | tuple):
        raise ICEMError(f"'{key}' must be a list, not {type(listed).__name__}.")
    return [_read_call(call, unnamed) for call in listed]


def _read_call(written: object, unnamed: str | None = None) -> Call:
    call = fields_of(written) or {}
    function = fields_of(call.get("function") or call.get("custom")) or call
    named = [key for key in ("arguments", "args", "input", "parameters") if function.get(key) is not None]
    if not named and any(isinstance(value, dict) and value for value in function.values()):
        raise ICEMError("a tool call must have its arguments in 'arguments'.")
    return Call.of(function.get("name") or unnamed, function[named[0]] if named else None, call.get("id"))
