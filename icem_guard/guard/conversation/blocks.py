"""What the providers' content blocks have in common: text, documents, media and the data of results."""

import json
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any, TypeAlias

from icem_guard.guard.conversation.files import text_type
from icem_guard.guard.conversation.messages import Call, Message, checked_id
from icem_guard.guard.conversation.texts import Keys, Piece, as_json, file_pieces, is_encoded, mended

Block: TypeAlias = Mapping[str, Any]
# What a block holds: something said, a call, or a result.
Item: TypeAlias = Piece | Call | Message

TEXTS = {"text", "input_text", "output_text"}
DOCUMENTS = {"document", "search_result", "text-plain", "resource", "resource_link"}
MEDIA = {"media", "base64", "url", "computer_screenshot"} | {
    name for kind in ("image", "audio", "video", "file") for name in (kind, f"{kind}_url", f"input_{kind}")
}
_PAYLOADS = MEDIA | {"data", "source", "file_id", "file_data", "source_type"}
# Bedrock's blocks have no type, and one of these keys.
_UNTYPED = ({"text"}, {"json"}, {"image"}, {"video"}, {"audio"}, {"document"}, {"searchResult"})
_BOOKKEEPING = {"type", "id", "index", "mime_type", "mimeType", "media_type", "source_type", "format"}
_BOOKKEEPING |= {"cache_control", "signature", "encrypted_content", "encrypted_index", "s3Location"}
_BOOKKEEPING |= {"qualifiers", "enabled", "extras", "detail", "_meta", "meta"}
_CONTENTS = _PAYLOADS | {"text", "content", "resource", "uri"}
_OF_A_BLOCK = _CONTENTS | _BOOKKEEPING | {"title", "context", "citations", "annotations", "page_age"}


@lru_cache(maxsize=1024)
def folded(key: object) -> str:
    """One spelling for `toolCalls` and `tool_calls`, since clients differ."""
    return str(key).replace("_", "").lower()


def fields_of(value: object) -> Block | None:
    """A mapping, or the fields of a client's own object."""
    if isinstance(value, Mapping):
        return value
    fields = getattr(value, "__dict__", None)
    extra = getattr(value, "model_extra", None)
    return {**fields, **extra} if fields is not None and extra else fields


def said(content: object, keys: Keys, file_type: str = "") -> Iterator[Piece]:
    """Every string and text file of a block, however it is nested, less its media and its bookkeeping."""
    if isinstance(content, list | tuple):
        for index, inner in enumerate(content):
            yield from said(inner, (*keys, index))
    elif (block := fields_of(content)) is not None and not isinstance(content, str):
        file_type = text_type(block) or file_type
        is_plain = is_kind(block, MEDIA) or (is_kind(block, TEXTS) and "text" in block)
        for key, inner in block.items():
            if is_plain and key not in ("text", "transcript"):
                yield from text_files({key: inner}, keys, file_type)
            elif key in ("base64", "bytes", "blob") and (
                is_encoded(inner) or isinstance(inner, bytes | bytearray)
            ):
                yield from file_pieces(inner, file_type, (*keys, key))
            elif key not in _BOOKKEEPING:
                yield from said(inner, (*keys, key), file_type)
    elif content is not None and content != "" and not isinstance(content, bytes):
        yield Piece(mended(str(content)), keys)


def text_files(media: Block, keys: Keys, file_type: str = "") -> Iterator[Piece]:
    file_type = text_type(media) or file_type
    for key, inner in media.items():
        if key in ("file", "source", "image_url") and (nested := fields_of(inner)) is not None:
            yield from text_files(nested, (*keys, key), file_type)
        elif key in ("base64", "data", "file_data"):
            yield from file_pieces(inner, file_type, (*keys, key))
        elif key in ("url", "file_url", "image_url"):
            # Only a data URL holds the file, and it says its own type.
            yield from file_pieces(inner, "", (*keys, key))


def cited(citations: object, keys: Keys) -> list[Piece]:
    """A client shows these words beside the text."""
    shown = {"cited_text", "title", "document_title", "sourceContent", "url", "filename"}
    return [piece for piece in said(citations, keys) if shown.intersection((piece.keys or ())[len(keys) :])]


def is_kind(block: Block, kinds: set[str]) -> bool:
    return isinstance(kind := block.get("type"), str) and kind in kinds


def result(
    content: object, keys: Keys, call_id: object, tool: object = None, failed: object = False
) -> Message:
    envelope = fields_of(content) or {}
    flags = [envelope[key] for key in ("isError", "is_error") if key in envelope]
    if flags and isinstance(envelope.get("content"), list):  # as MCP wraps a result's blocks
        inner = [key for key in ("structuredContent", "structured_content", "content") if envelope.get(key)]
        pieces = [piece for key in inner for piece in _result_pieces(envelope[key], (*keys, key))]
    else:
        pieces = list(_result_pieces(content, keys))
    name = mended(str(tool)) if tool else None
    return Message("tool", pieces, call_id=checked_id(call_id), tool=name, failed=bool(failed or any(flags)))


def _result_pieces(content: object, keys: Keys) -> Iterator[Piece]:
    """A result may hold anything. What is not a block is data, and all of it is read."""
    if isinstance(content, list | tuple) and any(
        isinstance(each, str) or _is_block(each) for each in content
    ):
        for index, inner in enumerate(content):
            yield from _result_pieces(inner, (*keys, index))
    elif isinstance(content, Mapping) and content.keys() - {"type"} == {"json"}:
        yield Piece(json.dumps(as_json(content["json"]), ensure_ascii=False), (*keys, "json"), is_data=True)
    elif isinstance(content, str | bytes | None) or (isinstance(keys[-1], int) and _is_block(content)):
        yield from said(content, keys)
    else:
        yield Piece(json.dumps(as_json(content), ensure_ascii=False), keys, is_data=True)


def _is_block(content: object) -> bool:
    """A tool's own data may have a `type` too, and then it has fields that no block has."""
    block = fields_of(content) or {}
    keys = {key for key, value in block.items() if value is not None}
    is_typed = is_kind(block, TEXTS | MEDIA | DOCUMENTS | {"web_search_result"})
    # An image's encoded bytes must not be taken for data, whatever stands beside them.
    is_encoded_media = is_kind(block, MEDIA) and (
        "file_data" in keys or any(is_encoded(block.get(key)) for key in ("base64", "data"))
    )
    return (
        keys in _UNTYPED or is_encoded_media or (is_typed and bool(keys & _CONTENTS) and keys <= _OF_A_BLOCK)
    )
