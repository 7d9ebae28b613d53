"""The blocks of Bedrock's Converse API. Each has one key, which says what it is."""

from icem_guard.guard.conversation.blocks import Block, Item, cited, result, said
from icem_guard.guard.conversation.messages import Call
from icem_guard.guard.conversation.texts import Keys

_SAID = {"document", "guardcontent", "searchresult"}
_UNSPOKEN = {"image", "video", "audio", "cachepoint", "reasoningcontent", "tooladdition", "toolremoval"}


def read_member(name: str, member: Block, keys: Keys) -> list[Item] | None:
    call_id = member.get("toolUseId") or member.get("tool_use_id")
    if name == "tooluse":
        return [Call.of(member.get("name"), member.get("input"), call_id)]
    if name == "toolresult":
        failed = member.get("status") == "error"
        return [result(member.get("content"), (*keys, "content"), call_id, None, failed)]
    if name == "citationscontent":
        citations = cited(member.get("citations"), (*keys, "citations"))
        return [*said(member.get("content"), (*keys, "content")), *citations]
    if name in _SAID:
        return [piece._replace(is_attached=name != "guardcontent") for piece in said(member, keys)]
    return [] if name in _UNSPOKEN else None
