"""The one reader of messages. A shape that it does not know is refused, since it may hold a call or text."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

import regex

from icem_guard.errors import ICEMError
from icem_guard.guard.conversation import anthropic, bedrock, gemini, langchain, openai
from icem_guard.guard.conversation.blocks import (
    DOCUMENTS,
    MEDIA,
    TEXTS,
    Block,
    Item,
    cited,
    fields_of,
    folded,
    result,
    said,
)
from icem_guard.guard.conversation.messages import MARK, Call, Message, Role
from icem_guard.guard.conversation.texts import Keys, Piece, value_pieces

_ROLES: dict[str, Role] = {
    **dict.fromkeys(("system", "developer"), "system"),
    **dict.fromkeys(("user", "human"), "user"),
    **dict.fromkeys(("assistant", "ai", "model"), "assistant"),
    **dict.fromkeys(("tool", "function"), "tool"),
}
_READ = {"role", "type", "content", "parts", "additional_kwargs", "response_metadata"}
_READ_FOR: dict[Role, set[str]] = {
    "user": _READ,
    "assistant": _READ
    | {"tool_calls", "invalid_tool_calls", "function_call", "refusal", "audio", "structured_response"},
    "tool": _READ | {"tool_call_id", "tool_name", "ran", "error"},
}
# What providers, frameworks and logs keep beside a message. None of it reaches a user, a model or a tool.
_BESIDE = {"id", "name", "status", "metadata", "expect", "artifact", "usage", "usage_metadata", "model"}
_BESIDE |= {"container", "stop_sequence", "stop_details", "diagnostics", "context_management"}
_BESIDE |= {"cache_control", "reasoning", "reasoning_content", "reasoning_details", "thinking"}
_BESIDE |= {"thinking_blocks", "images", "tool_call_chunks", "provider_specific_fields", "provider_data"}
_BESIDE |= {"agent", "extra_content", "parsed", "annotations", "finish_reason"}
_BESIDE |= {"stop_reason", "timestamp", "created_at", "time", "date"}
_PROSE = regex.compile(r"\p{L}\S*+\s++\S*?\p{L}|^\s*+[{\[]")
_SHAPES = "Give OpenAI, Anthropic, Bedrock, Gemini or LangChain messages."


def read_messages(messages: object, first: int = 0) -> list[Message]:
    """`first` is the index of the first of them."""
    if not isinstance(messages, list | tuple):
        raise ICEMError(f"'messages' must be a list of messages, not {type(messages).__name__}.")
    return [each for index, message in enumerate(messages, first) for each in read_message(message, index)]


def read_message(message: object, index: int = 0) -> list[Message]:
    """At least one. There are more where results stand among its blocks."""
    try:
        return _read(message, index)
    except ICEMError as error:
        raise ICEMError(f"Message {index}: {error}") from None
    except RecursionError:
        raise ICEMError(f"Message {index}: it is nested too deeply.") from None


def last_turn(messages: Sequence[object]) -> int:
    """Where the last message starts. The Responses API gives one as several items, and any may be a call."""
    first = len(messages) - 1
    while first > 0 and all(
        openai.is_output_item(fields_of(each) or {}) for each in messages[first - 1 : first + 1]
    ):
        first -= 1
    return first


def _read(message: object, index: int) -> list[Message]:
    if isinstance(message, tuple) and len(message) == 2:
        message = {"role": message[0], "content": message[1]}
    if (given := fields_of(message)) is None:
        raise ICEMError(f"it must have a 'role' and a 'content', and not be a {type(message).__name__}.")
    fields, keys = langchain.unwrapped(given)
    role = _role_in(fields)
    if role is None:  # an item of the Responses API
        items = None if fields.get("role") else openai.read_block(fields, str(fields.get("type")), keys)
        if items is None or any(isinstance(item, Piece) for item in items):
            named = fields.get("role") or fields.get("type")
            raise ICEMError(f"its role must be system, user, assistant or tool, not {named!r}. {_SHAPES}")
        return _grouped(items, Message("assistant" if items else "system", index=index))
    if role == "system":
        return [Message(role, list(said(fields.get("content") or fields.get("parts"), keys)), index=index)]
    metadata, extra = (fields_of(fields.get(key)) or {} for key in ("response_metadata", "additional_kwargs"))
    # LangChain names the source of a message that its own middleware wrote, such as a summary.
    source = extra.get("lc_source") or (fields.get("type") == "chat" and fields.get("role") not in _ROLES)
    plain = Message(role, index=index, by_guard=MARK in metadata, by_person=not source)
    items = [item for key in ("content", "parts") for item in _content(fields, key, role, (*keys, key))]
    _refuse_unread(fields, role, bool(items))
    if role == "tool" and not fields.get("parts"):
        return [_result_in(fields, keys, plain)]
    if role == "assistant":
        items = _with_fields(items, fields, extra, keys)
    elif (
        any(isinstance(item, Call) for item in items) or extra.get("tool_calls") or extra.get("function_call")
    ):
        raise ICEMError("it holds a tool call, which only the assistant can make.")
    return _grouped(items, plain)


def _role_in(fields: Block) -> Role | None:
    named = fields.get("role") or fields.get("type") or ("user" if "parts" in fields else None)
    # LangChain's classes and chunks are named for their roles.
    role = _ROLES.get(str(named).strip().lower().removesuffix("chunk").removesuffix("message"))
    # Its `ChatMessage` may have a role of the application's own, and is then judged as an input.
    return role or ("user" if fields.get("type") == "chat" else None)


def _content(fields: Block, key: str, role: Role, keys: Keys) -> Iterator[Item]:
    content = fields.get(key)
    if role == "tool" and key == "content":
        return
    if isinstance(content, list | tuple):
        for index, block in enumerate(content):
            yield from _block(block, (*keys, index))
    elif content is not None:
        yield from _block(content, keys)


def _block(given: object, keys: Keys) -> list[Item]:
    if isinstance(given, str):
        return list(said(given, keys))
    block = fields_of(given)
    if block is None:
        raise ICEMError(f"its content must be text or a list of blocks, not {type(given).__name__}.")
    if block.get("type") is None:
        return [item for key, member in block.items() for item in _member(block, key, member, (*keys, key))]
    kind = str(block["type"])
    if kind == "non_standard":
        return _block(block.get("value"), (*keys, "value"))
    if (kind in TEXTS and "text" in block) or kind in MEDIA or kind in DOCUMENTS:
        notes = [
            piece for key in ("citations", "annotations") for piece in cited(block.get(key), (*keys, key))
        ]
        is_file = kind in DOCUMENTS or kind == "file"
        own = [each._replace(is_attached=True) if is_file else each for each in said(block, keys)]
        return [*own, *notes]
    for provider in (langchain, anthropic, openai):
        if (items := provider.read_block(block, kind, keys)) is not None:
            return list(items)
    if _may_speak({key: value for key, value in block.items() if key not in ("type", "id", "index")}):
        raise ICEMError(
            f"it has a block of the unknown type '{kind}', which may hold a call or text. {_SHAPES}"
        )
    return []


def _member(block: Block, key: str, member: object, keys: Keys) -> list[Item]:
    """Bedrock's and Gemini's blocks have no type. Their keys say what they hold."""
    name = folded(key)
    if name == "text":
        return [] if block.get("thought") is True else list(said(member, keys))
    if member is None or name in ("thought", "thoughtsignature", "index"):
        return []
    for provider in (bedrock, gemini) if (fields := fields_of(member)) is not None else ():
        if (items := provider.read_member(name, fields, keys)) is not None:
            return list(items)
    raise ICEMError(f"it has a block with the unknown key '{key}', which may hold a call or text. {_SHAPES}")


def _with_fields(items: list[Item], fields: Block, extra: Block, keys: Keys) -> list[Item]:
    """Frameworks hold one call in several places. The one in `tool_calls` is the one that runs."""
    own = [
        *openai.read_fields(fields, keys),
        *openai.read_calls(fields, "invalid_tool_calls", unnamed=""),
        *value_pieces(fields.get("structured_response"), (*keys, "structured_response")),
    ]
    hosted = _content(extra, "tool_outputs", "assistant", (*keys, "additional_kwargs", "tool_outputs"))
    calls = {(call.name, each) for call in own if isinstance(call, Call) for each in (call.id, None)}
    others = [*hosted, *items, *openai.read_fields(extra, (*keys, "additional_kwargs"))]
    return [item for item in others if not isinstance(item, Call) or (item.name, item.id) not in calls] + own


def _result_in(fields: Block, keys: Keys, plain: Message) -> Message:
    flags = (fields.get(key) for key in ("is_error", "isError", "error"))
    failed = (
        fields.get("status") in ("error", "failed") or any(flags) or plain.by_guard or not plain.by_person
    )
    call_id = fields.get("tool_call_id", fields.get("toolCallId", fields.get("call_id")))
    read = result(
        fields.get("content"),
        (*keys, "content"),
        call_id,
        fields.get("name") or fields.get("tool_name"),
        failed,
    )
    pieces = [*read.pieces, *said(fields.get("error") or None, (*keys, "error"))]
    ran = openai.read_calls(fields, "ran")
    return replace(read, pieces=pieces, calls=ran, index=plain.index, by_guard=plain.by_guard)


def _refuse_unread(fields: Block, role: Role, has_content: bool) -> None:
    is_blank = (
        not has_content
        and fields.get("content") is None
        and not any(map(fields.get, _READ_FOR[role] - _READ))
    )
    for key, value in fields.items():
        if value is None or key in _READ_FOR[role] or key in _BESIDE:
            continue
        if isinstance(value, str) and not is_blank and not _PROSE.search(value):
            continue  # an id, a time or the like
        if _may_speak(value):
            raise ICEMError(
                f"it has the unknown key '{key}', which may hold a call or text. {_SHAPES} "
                "Keep your own fields under 'metadata'."
            )
    if role == "user" and "content" not in fields and "parts" not in fields:
        raise ICEMError("it has no 'content'.")


def _may_speak(value: object) -> bool:
    if isinstance(value, Mapping | list | tuple):
        return any(map(_may_speak, value.values() if isinstance(value, Mapping) else value))
    return not isinstance(value, int | float | None) and value != ""


def _grouped(items: Sequence[Item], plain: Message) -> list[Message]:
    """Each result is a message of its own, and what stands between two of them is one."""
    groups: list[list[Item] | Message] = []
    for item in items:
        if isinstance(item, Message):
            groups.append(replace(item, index=plain.index))
        elif groups and isinstance(groups[-1], list):
            groups[-1].append(item)
        else:
            groups.append([item])
    return [each if isinstance(each, Message) else _spoken(each, plain) for each in groups] or [plain]


def _spoken(items: list[Item], plain: Message) -> Message:
    pieces = [item for item in items if isinstance(item, Piece)]
    if plain.role == "user":  # so that a span of `own_words` is the same span of the whole text
        pieces.sort(key=lambda piece: piece.is_attached)
    elif len(pieces) > 1 and plain.role == "assistant":
        # A citation cuts a sentence into several blocks, which a client shows as one.
        pieces.sort(key=lambda piece: bool({"citations", "annotations"}.intersection(piece.keys or ())))
        pieces[1:] = [
            after._replace(gap="") if " " in before.text[-1:] + (after.lead + after.text)[:1] else after
            for before, after in pairwise(pieces)
        ]
    return replace(plain, pieces=pieces, calls=[item for item in items if isinstance(item, Call)])
