"""What a guard reads: the text of a message or a tool call, and which of a conversation's messages count."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any, Literal, NamedTuple, TypeAlias

from icem_guard.logic.wording import spoken

Speaker: TypeAlias = Literal["system", "user", "agent", "other"]

_TEXT_BLOCKS = ("text", "text-plain")
_MEDIA_BLOCKS = ("image", "audio", "video", "file")


class Said(NamedTuple):
    """A message of any framework, as far as a guard cares."""

    speaker: Speaker
    text: str
    # In the owner's or a reviewer's words, put in place of something that was stopped.
    by_guard: bool = False


def latest_input(speakers: Sequence[Speaker]) -> list[int]:
    """Where the user's last messages are: there may be several with no answer between them."""
    places: list[int] = []
    for place in reversed(range(len(speakers))):
        if speakers[place] == "user":
            places.insert(0, place)
        elif places and speakers[place] == "agent":
            break
    return places


def context_texts(newest_first: Iterable[Said], count: int) -> list[str]:
    """The last `count` texts of the conversation itself, oldest first."""
    own = (said for said in newest_first if said.speaker != "system" and not said.by_guard)
    return list(islice((said.text for said in own if said.text.strip()), count))[::-1]


def blocks_text(blocks: Sequence[Mapping[str, Any]]) -> str:
    """The text blocks, one to a line. Images, reasoning and tool calls are not text."""
    return "\n".join(block["text"] for block in blocks if block["type"] in _TEXT_BLOCKS and block.get("text"))


def call_text(call: Mapping[str, Any], spell: Callable[[object], str] = str) -> str:
    return "\n".join([spoken(call["name"]), *_lines(call["args"], spell)])


def nested_text(value: object, spell: Callable[[object], str] = str) -> str:
    """One line for each value. JSON would not do: its escapes hide line breaks from an encoder."""
    return "\n".join(_lines(value, spell))


def _lines(value: object, spell: Callable[[object], str], key: str = "") -> Iterator[str]:
    if isinstance(value, Mapping):
        if value.get("type") in _MEDIA_BLOCKS and "base64" in value:
            return
        for name, inner in value.items():
            yield from _lines(inner, spell, f"{key}{spoken(str(name))}: ")
    elif isinstance(value, list | tuple):
        for inner in value:
            yield from _lines(inner, spell, key)
    elif value is not None:
        yield key + spell(value)
