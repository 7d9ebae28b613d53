"""The text of a message or a tool call, in pieces that remember where they came from."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

from icem_guard.logic.wording import spoken

Keys: TypeAlias = tuple[Any, ...]

_MEDIA = {"image", "audio", "video", "file"}
_MEDIA_BLOCKS = {
    *_MEDIA,
    *(f"{kind}_url" for kind in _MEDIA),
    *(f"input_{kind}" for kind in _MEDIA),
    *("media", "base64", "url"),
}
_TEXT_BLOCKS = {"text", "input_text", "output_text"}
# What a model thinks, and what it does with tools, is not what it says.
_UNSPOKEN_BLOCK = re.compile("reasoning|thinking|tool|_call|_result|mcp_")
_BOOKKEEPING = {"type", "id", "index", "mime_type", "media_type", "source_type", "cache_control", "signature"}
_ENCODED = re.compile(r"[\w+/=\r\n-]*", re.ASCII)


class Piece(NamedTuple):
    text: str
    # The way to it in the content or the arguments. A tool's name has none.
    keys: Keys | None = None
    is_string: bool = False
    lead: str = ""


class Edit(NamedTuple):
    start: int
    end: int
    replacement: str


def joined(pieces: Iterable[Piece]) -> str:
    return "\n".join(piece.lead + piece.text for piece in pieces)


def content_pieces(content: object, keys: Keys = (), *, by_agent: bool = False) -> Iterator[Piece]:
    """All that a message's content says. A kind of block that we do not know is read, and not passed over."""
    if isinstance(content, list | tuple):
        for index, block in enumerate(content):
            yield from content_pieces(block, (*keys, index), by_agent=by_agent)
    elif isinstance(content, Mapping):
        for key in _spoken_keys(content, by_agent):
            yield from content_pieces(content[key], (*keys, key), by_agent=by_agent)
    elif content is not None and content != "" and not isinstance(content, bytes):
        yield Piece(str(content), keys, isinstance(content, str))


def _spoken_keys(block: Mapping[Any, Any], by_agent: bool) -> list[Any]:
    kind = str(block.get("type"))
    if by_agent and _UNSPOKEN_BLOCK.search(kind):
        return []
    if kind in _MEDIA_BLOCKS or (kind in _TEXT_BLOCKS and "text" in block):
        return ["text"] if "text" in block else []
    return [key for key in block if key not in _BOOKKEEPING and not _is_encoded(key, block[key])]


def _is_encoded(key: object, value: object) -> bool:
    return key == "base64" and isinstance(value, str) and bool(_ENCODED.fullmatch(value))


def value_pieces(
    value: object, keys: Keys = (), lead: str = "", spell: Callable[[object], str] = str
) -> Iterator[Piece]:
    """One line for each value. JSON would not do: its escapes hide line breaks from an encoder."""
    if isinstance(value, Mapping):
        is_media = str(value.get("type")) in _MEDIA and _is_encoded("base64", value.get("base64"))
        for key, inner in value.items():
            if not (is_media and key in ("type", "base64")):
                yield from value_pieces(inner, (*keys, key), f"{lead}{spoken(str(key))}: ", spell)
    elif isinstance(value, list | tuple):
        for index, inner in enumerate(value):
            yield from value_pieces(inner, (*keys, index), lead, spell)
    elif value is not None:
        yield Piece(spell(value), keys, isinstance(value, str), lead)


def call_pieces(name: str, arguments: object, spell: Callable[[object], str] = str) -> list[Piece]:
    return [Piece(spoken(name)), *value_pieces(arguments, spell=spell)]


def merged(edits: Iterable[Edit]) -> tuple[Edit, ...]:
    """In order. Those that overlap become one, with the first's replacement."""
    apart: list[Edit] = []
    for edit in sorted(edits):
        if apart and edit.start < apart[-1].end:
            apart[-1] = apart[-1]._replace(end=max(edit.end, apart[-1].end))
        else:
            apart.append(edit)
    return tuple(apart)


def edited(text: str, edits: Sequence[Edit], offset: int = 0) -> str:
    """`text` stands at `offset` in the text that the merged `edits` were made for."""
    parts, done = [], 0
    for start, end, replacement in edits:
        start, end = max(start - offset, 0), min(end - offset, len(text))
        if start < end:
            parts += [text[done:start], replacement]
            done = end
    return "".join([*parts, text[done:]])


def rewritten(
    value: Any, pieces: Iterable[Piece], edits: Sequence[Edit], *, numbers_too: bool = False
) -> Any:
    """A copy of the content or arguments that `pieces` came from. A tool needs its numbers as they are."""
    offset = 0
    for piece in pieces:
        offset += len(piece.lead)
        text = edited(piece.text, edits, offset)
        if text != piece.text and piece.keys is not None and (piece.is_string or numbers_too):
            value = _with_text(value, piece.keys, text)
        offset += len(piece.text) + 1
    return value


def _with_text(value: Any, keys: Keys, text: str) -> Any:
    if not keys:
        return text
    copy: Any = dict(value) if isinstance(value, Mapping) else list(value)
    copy[keys[0]] = _with_text(value[keys[0]], keys[1:], text)
    return copy
