"""The blocks of Anthropic's Messages API."""

from icem_guard.guard.conversation.blocks import Block, Item, fields_of, result
from icem_guard.guard.conversation.messages import Call
from icem_guard.guard.conversation.texts import Keys

_UNSPOKEN = {"thinking", "redacted_thinking", "container_upload", "fallback", "mcp_tool_listing"}


def read_block(block: Block, kind: str, keys: Keys) -> list[Item] | None:
    if kind.endswith("tool_use"):
        # A block that was streamed keeps its arguments as they came.
        arguments = block.get("input") or block.get("partial_json")
        return [Call.of(block.get("name"), arguments, block.get("id"), block.get("server_name"))]
    if kind.endswith("tool_result"):
        content = block.get("content")
        failed = block.get("is_error") or str((fields_of(content) or {}).get("type")).endswith("_error")
        return [result(content, (*keys, "content"), block.get("tool_use_id"), None, failed)]
    return [] if kind in _UNSPOKEN else None
