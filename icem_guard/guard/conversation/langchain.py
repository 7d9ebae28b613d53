"""LangChain's messages, as objects or serialised, and the blocks that it adds to the providers' own."""

from collections.abc import Mapping

from icem_guard.guard.conversation.blocks import Block, Item, result, said
from icem_guard.guard.conversation.messages import Call
from icem_guard.guard.conversation.texts import Keys

_CALLS = {"tool_call", "invalid_tool_call", "tool_call_chunk", "server_tool_call", "server_tool_call_chunk"}
# A streamed call's arguments come in the first of these, and are whole only in the message's `tool_calls`.
_UNSPOKEN = {"input_json_delta", "reasoning_content", "function_call_signature"}


def unwrapped(fields: Block) -> tuple[Block, Keys]:
    """The message inside what `messages_to_dict` or `dumpd` made, and the way to it."""
    if "role" not in fields and isinstance(fields.get("data"), Mapping):
        return {"type": fields.get("type"), **fields["data"]}, ("data",)
    if fields.get("lc") == 1 and isinstance(fields.get("kwargs"), Mapping):
        path = fields.get("id")
        return {"type": path[-1] if isinstance(path, list) and path else None, **fields["kwargs"]}, (
            "kwargs",
        )
    return fields, ()


def read_block(block: Block, kind: str, keys: Keys) -> list[Item] | None:
    if kind in _CALLS:
        name = block.get("name") if kind == "tool_call" else block.get("name") or ""
        return [
            Call.of(name, block.get("args") or block.get("arguments") or block.get("input"), block.get("id"))
        ]
    if kind == "server_tool_result":
        failed = block.get("status") == "error"
        return [result(block.get("output"), (*keys, "output"), block.get("tool_call_id"), None, failed)]
    if kind == "executable_code":
        return [Call.of("code_execution", {"code": block.get(kind)})]
    if kind == "code_execution_result":
        failed = block.get("outcome") not in ("OUTCOME_OK", 1)
        return [result(block.get(kind), (*keys, kind), None, "code_execution", failed)]
    if kind in ("guard_content", "json"):
        return list(said(block, keys))
    return [] if kind in _UNSPOKEN else None
