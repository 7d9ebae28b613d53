"""A file of logged conversations: JSON Lines, which is streamed, or JSON laid out in any other way."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

from icem_guard.compute.files import file_errors
from icem_guard.errors import ICEMError
from icem_guard.guard.conversation.blocks import fields_of
from icem_guard.guard.conversation.messages import Message
from icem_guard.guard.conversation.reader import last_turn, read_messages
from icem_guard.guard.conversation.texts import as_json

_LINES_TO_TELL_BY = 20
_BETWEEN_VALUES = re.compile(r"[\s,]*")


class Line(NamedTuple):
    """One conversation's JSON."""

    conversation: int  # counted from 0
    number: int  # of the line where it starts
    text: str


class Conversation(NamedTuple):
    messages: list[Message]
    concepts: Any
    now: Any
    id: Any
    # The labels that each message should get, by its index. One that is not here is not scored.
    expected: dict[int, set[str]]
    # The items that the conversation's own `expect` is for, beside the last.
    last_turn: range


def conversation_lines(path: Path) -> Iterator[Line]:
    # A byte that is not UTF-8 spoils only its own conversation.
    with file_errors(f"read {path}"), path.open(encoding="utf-8-sig", errors="surrogateescape") as file:
        yield from conversations_in(file, str(path))


def conversations_in(lines: Iterable[str], name: str) -> Iterator[Line]:
    """`lines` keep their endings. `name` is for an error."""
    lines = iter(lines)
    head = list(islice(lines, _LINES_TO_TELL_BY))
    filled = [line for line in head if line.strip()]
    if filled and "\0" in filled[0]:
        raise ICEMError(f"{name} is not UTF-8 text. Save it as JSON, in UTF-8.")
    opening = filled[0].lstrip()[0] if filled else ""
    is_by_line = opening not in ("[", "{") or (opening == "{" and any(map(_is_a_conversation, filled)))
    if is_by_line:
        found: Iterable[tuple[int, str]] = (
            each for each in enumerate(chain(head, lines), 1) if each[1].strip()
        )
    else:
        found = _values("".join(chain(head, lines)))
    return (Line(conversation, number, text) for conversation, (number, text) in enumerate(found))


def read_conversation(line: Line) -> Conversation:
    try:
        fields = json.loads(line.text.encode())
    except UnicodeError:
        raise ICEMError("It is not UTF-8 text.") from None
    except json.JSONDecodeError as error:
        where = (
            f"line {line.number + error.lineno - 1}"
            if "\n" in line.text.strip()
            else f"character {error.pos + 1}"
        )
        raise ICEMError(f"It is not JSON: {error.msg.lower()}, {where}.") from None
    except (ValueError, RecursionError):
        raise ICEMError("It is nested too deeply, or has a number that is too long.") from None
    fields = {"messages": fields} if isinstance(fields, list) else fields
    if not isinstance(fields, dict) or "messages" not in fields:
        raise ICEMError('It has no "messages". Write each conversation as {"messages": [...]}.')
    messages = read_messages(fields["messages"])
    marks = {at: (fields_of(each) or {}).get("expect") for at, each in enumerate(fields["messages"])}
    if fields.get("expect") is not None and marks:
        marks[len(marks) - 1] = fields["expect"]
    together = range(0 if fields.get("expect") is None else len(marks))[last_turn(fields["messages"]) : -1]
    expected = {at: _labels(mark) for at, mark in marks.items() if mark is not None}
    # In an audit log, `concepts` has the scores of the time, which would stand in for reading the text.
    concepts = fields.get("given" if fields.keys() >= {"guard", "fingerprint"} else "concepts")
    return Conversation(messages, concepts, fields.get("now"), fields.get("id"), expected, together)


def _labels(mark: object) -> set[str]:
    labels = [mark] if isinstance(mark, str) else mark
    if not isinstance(labels, list) or not all(isinstance(label, str) for label in labels):
        raise ICEMError('"expect" must list the labels to find, or be [] for none.')
    return set(as_json(labels))


def _is_a_conversation(line: str) -> bool:
    try:
        return line.startswith("{") and "messages" in json.loads(line)
    except (ValueError, RecursionError):
        return False


def _values(text: str) -> Iterator[tuple[int, str]]:
    """Conversations that follow one another or stand in an array. What is not JSON is the last."""
    decoder, at, counted, number, in_array = json.JSONDecoder(), 0, 0, 1, False
    while (at := _after_gap(text, at)) < len(text):
        number, counted = number + text.count("\n", counted, at), at
        if in_array and text[at] == "]":
            at, in_array = at + 1, False
            continue
        try:
            first = _after_gap(text, at + 1)
            if text[at] == "[" and not in_array and _lists_conversations(decoder, text, first):
                at, in_array = first, True
                continue
            end = decoder.raw_decode(text, at)[1]
        except (ValueError, RecursionError):
            end, in_array = len(text), False
        yield number, text[at:end]
        at = end
    if in_array:  # The file was cut short.
        yield number + text.count("\n", counted), "["


def _lists_conversations(decoder: json.JSONDecoder, text: str, first: int) -> bool:
    """Otherwise it lists one conversation's messages."""
    item = [] if text[first : first + 1] == "]" else decoder.raw_decode(text, first)[0]
    return isinstance(item, list) or (isinstance(item, dict) and "messages" in item)


def _after_gap(text: str, at: int) -> int:
    gap = _BETWEEN_VALUES.match(text, at)
    return gap.end() if gap else at
