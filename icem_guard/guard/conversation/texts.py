"""The text of a message or a tool call, in pieces that remember where they came from."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from decimal import Decimal
from typing import Any, NamedTuple, TypeAlias

from icem_guard.guard.conversation.files import Encoding, decoded, text_type
from icem_guard.logic.wording import spoken

Keys: TypeAlias = tuple[Any, ...]

MAX_DEPTH = 100
JSON_TOKEN = re.compile(r'"(?P<string>(?:[^"\\]++|\\.)*+)"(?P<key>\s*+:)?|[^\s,:\[\]{}"]++', re.DOTALL)
_ENCODED = re.compile(r"[\w+/=\r\n-]*", re.ASCII)
_SURROGATE = re.compile("[\ud800-\udfff]")


class Piece(NamedTuple):
    text: str
    # The way to it in the message or the arguments. A tool's name has none.
    keys: Keys | None = None
    lead: str = ""
    # The message holds a value, and `text` is that value as JSON.
    is_data: bool = False
    gap: str = "\n"
    encoding: Encoding | None = None
    # A file or a document, which its sender need not have written.
    is_attached: bool = False

    @property
    def written(self) -> Any:
        """As its message would hold it."""
        if self.encoding:
            return self.encoding.of(self.text)
        return parsed(self.text) if self.is_data else self.text


def file_pieces(payload: object, kind: str, keys: Keys, lead: str = "") -> list[Piece]:
    text, encoding = decoded(payload, kind) or ("", None)
    return [Piece(mended(text), keys, lead, encoding=encoding, is_attached=True)] if text else []


def placed(pieces: Iterable[Piece]) -> Iterator[tuple[int, Piece]]:
    """Where each piece's text starts in the joined text."""
    end = None
    for piece in pieces:
        start = (0 if end is None else end + len(piece.gap)) + len(piece.lead)
        yield start, piece
        end = start + len(piece.text)


def joined(pieces: Iterable[Piece]) -> str:
    return "".join((piece.gap if at else "") + piece.lead + piece.text for at, piece in enumerate(pieces))


def mended(text: str) -> str:
    """A client that cuts a text inside an emoji leaves half a character, which no tokenizer takes."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def as_json(value: object, depth: int = 0) -> Any:
    """A copy that JSON can hold."""
    if isinstance(value, int | float | Decimal | None):
        return float(value) if isinstance(value, Decimal) else value
    if depth > MAX_DEPTH:
        raise RecursionError
    if hasattr(value, "model_dump"):
        value = value.model_dump(exclude_none=True)
    if isinstance(value, Mapping):
        return {mended(str(key)): as_json(inner, depth + 1) for key, inner in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return [as_json(inner, depth + 1) for inner in value]
    return mended(str(value))


def parsed(text: str) -> Any:
    """The value that a text spells in JSON, or else the text."""
    try:
        return as_json(json.loads(text))
    except (ValueError, RecursionError):
        return text


def is_json(text: str) -> bool:
    """Whether it is an object, an array or a quoted string."""
    return text.lstrip()[:1] in ("{", "[", '"') and parsed(text) is not text


def is_encoded(value: object) -> bool:
    return isinstance(value, str) and bool(_ENCODED.fullmatch(value))


def value_pieces(
    value: object, keys: Keys = (), lead: str = "", spell: Callable[[object], str] = str
) -> Iterator[Piece]:
    """One line for each value. JSON would not do: its escapes hide line breaks from an encoder."""
    if value is None or (isinstance(value, Mapping | list | tuple) and not value):
        yield from [Piece("", keys, lead)] if lead else []  # Its key may say something.
    elif isinstance(value, Mapping):
        is_media = value.get("type") in ("image", "audio", "video", "file") and is_encoded(
            value.get("base64")
        )
        for key, inner in value.items():
            if is_media and key == "base64":
                yield from file_pieces(inner, text_type(value), (*keys, key), lead)
            elif not (is_media and key == "type"):
                yield from value_pieces(inner, (*keys, key), f"{lead}{spoken(str(key))}: ", spell)
    elif isinstance(value, list | tuple):
        for index, inner in enumerate(value):
            yield from value_pieces(inner, (*keys, index), lead, spell)
    else:
        yield Piece(mended(spell(value)), keys, lead)


def call_pieces(name: str, arguments: object, spell: Callable[[object], str] = str) -> list[Piece]:
    return [Piece(spoken(name)), *value_pieces(arguments, spell=spell)]
