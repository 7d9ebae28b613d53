"""The text that a model reads in a message, a tool call, or any nest of them."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from langchain_core.messages import BaseMessage

from icem_guard.wording import spoken

_TEXT_BLOCKS = ("text", "text-plain")
_MEDIA_BLOCKS = ("image", "audio", "video", "file")


def message_text(message: BaseMessage) -> str:
    """Its text blocks, one to a line. Images, reasoning and tool calls are not text."""
    if isinstance(message.content, str):
        return message.content
    blocks: Sequence[Mapping[str, Any]] = message.content_blocks
    return "\n".join(block["text"] for block in blocks if block["type"] in _TEXT_BLOCKS and block.get("text"))


def call_text(call: Mapping[str, Any]) -> str:
    return "\n".join([spoken(call["name"]), *_lines(call["args"])])


def nested_text(value: object) -> str:
    """One line for each value. JSON would not do: its escapes hide line breaks from an encoder."""
    return "\n".join(_lines(value))


def _lines(value: object, key: str = "") -> Iterator[str]:
    if isinstance(value, Mapping):
        if value.get("type") in _MEDIA_BLOCKS and "base64" in value:
            return
        for name, inner in value.items():
            yield from _lines(inner, f"{key}{spoken(str(name))}: ")
    elif isinstance(value, list | tuple):
        for inner in value:
            yield from _lines(inner, key)
    elif value is not None:
        yield key + (message_text(value) if isinstance(value, BaseMessage) else str(value))
