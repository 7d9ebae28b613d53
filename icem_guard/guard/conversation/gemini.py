"""The parts of Gemini's contents, as its client spells them or as its REST API does."""

from collections.abc import Mapping

from icem_guard.guard.conversation.blocks import Block, Item, folded, result, said, text_files
from icem_guard.guard.conversation.messages import Call
from icem_guard.guard.conversation.texts import Keys

_UNSPOKEN = {"filedata", "mediaresolution", "mediaprocessing"}


def read_member(name: str, member: Block, keys: Keys) -> list[Item] | None:
    # An enum's member prints with its class, and its value is the name.
    fields = {folded(key): getattr(value, "value", value) for key, value in member.items()}
    tool, call_id = fields.get("name") or fields.get("toolname") or fields.get("tooltype"), fields.get("id")
    if name in ("functioncall", "toolcall"):
        return [Call.of(tool, fields.get("args"), call_id)]
    if name in ("functionresponse", "toolresponse"):
        response, keys = fields.get("response"), (*keys, "response")
        # The API wants an object, so clients wrap what a function returned in one of these.
        if isinstance(response, Mapping) and set(response) in ({"output"}, {"result"}):
            ((key, response),) = response.items()
            keys = (*keys, key)
        return [result(response, keys, call_id, fields.get("name"))]
    if name == "executablecode":
        return [Call.of("code_execution", {"code": fields.get("code")}, call_id)]
    if name == "codeexecutionresult":
        failed = fields.get("outcome") not in ("OUTCOME_OK", 1)
        return [result(fields.get("output"), (*keys, "output"), call_id, "code_execution", failed)]
    if name == "inlinedata":
        return list(text_files(member, keys))
    if name == "audiotranscription":
        return list(said(member.get("text"), (*keys, "text")))
    return [] if name in _UNSPOKEN or name.endswith("metadata") else None
