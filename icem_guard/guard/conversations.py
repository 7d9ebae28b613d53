"""A file of logged conversations, and a guard's findings in each."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from icem_guard.compute.files import file_errors
from icem_guard.errors import ICEMError
from icem_guard.guard.definition import read_given
from icem_guard.guard.guard import Guard, rule_on
from icem_guard.guard.messages import Message, read_messages
from icem_guard.guard.rulings import Finding
from icem_guard.guard.transcripts import Transcript


class Line(NamedTuple):
    conversation: int  # counted from 0, without the blank lines
    number: int
    text: str


class Checked(NamedTuple):
    conversation: int
    line: int
    messages: list[Message]
    # With the index of the message that each is about.
    findings: list[tuple[int, Finding]]
    fault: str | None = None


def conversation_lines(path: Path) -> Iterator[Line]:
    # A byte that is not UTF-8 spoils only its own line.
    with file_errors(f"read {path}"), path.open(encoding="utf-8-sig", errors="surrogateescape") as file:
        written = ((number, text) for number, text in enumerate(file, 1) if text.strip())
        for conversation, (number, text) in enumerate(written):
            if not conversation and "\0" in text:
                raise ICEMError(f"{path} is not UTF-8 text. Save it as JSON Lines, in UTF-8.")
            if not conversation and text.strip() in ("[", "{"):
                raise ICEMError(f'{path} is not JSON Lines. Put each {{"messages": [...]}} on one line.')
            yield Line(conversation, number, text)


def read_conversation(line: Line) -> tuple[Transcript, object]:
    """Its messages and its `concepts`."""
    try:
        fields = json.loads(line.text.encode())
    except UnicodeError:
        raise ICEMError("It is not UTF-8 text.") from None
    except json.JSONDecodeError as error:
        raise ICEMError(f"It is not JSON: {error.msg.lower()}, character {error.pos + 1}.") from None
    except (ValueError, RecursionError):
        raise ICEMError("It is nested too deeply, or has a number that is too long.") from None
    if not isinstance(fields, dict) or "messages" not in fields:
        raise ICEMError('It has no "messages". Write each line as {"messages": [...]}.')
    return Transcript(read_messages(fields["messages"])), fields.get("concepts")


def check_conversation(guard: Guard, line: Line) -> Checked:
    """Judges each message, given those before it."""
    try:
        messages, concepts = read_conversation(line)
        given = read_given(concepts, guard.definition.concepts)
        findings = [
            (place, finding)
            for place in range(len(messages))
            for finding in rule_on(guard.definition, messages, place, given).findings
        ]
    except ICEMError as error:
        return Checked(line.conversation, line.number, [], [], str(error))
    return Checked(line.conversation, line.number, messages, findings)
