"""A guard's findings in a logged conversation, and in its own examples."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from icem_guard.errors import ICEMError
from icem_guard.guard.conversation.messages import Message
from icem_guard.guard.conversation.scope import Scope
from icem_guard.guard.definition.definition import Example
from icem_guard.guard.guard import Guard
from icem_guard.guard.logs.files import Line, read_conversation
from icem_guard.guard.ruling.judgement import Judgement, secrets_in
from icem_guard.guard.ruling.redaction import Edit, redacted_call
from icem_guard.guard.ruling.results import Finding, Ruling
from icem_guard.logic.names import find_name


class Shown(NamedTuple):
    """A message as a report may show it: its calls are redacted, and `edits` redact its text."""

    message: Message
    edits: Sequence[Edit] = ()


class Checked(NamedTuple):
    conversation: int
    line: int
    # Several have one `index` where a provider's message held results.
    messages: Sequence[Message] = ()
    # With the index of the message that each is about.
    findings: Sequence[tuple[int, Finding]] = ()
    fault: str | None = None
    id: Any = None
    expected: Mapping[int, set[str]] = {}
    # Only where there is something to report.
    shown: Sequence[Shown] = ()
    last_turn: range = range(0)

    def outcomes(self) -> list[tuple[int, str, str]]:
        """For the messages that are scored: an index, a label, and "caught", "missed" or "false alarm"."""
        scored = ((self.last_turn.stop if at in self.last_turn else at, each) for at, each in self.findings)
        found = {(at, finding.label) for at, finding in scored if at in self.expected}
        expected = {(at, label) for at, labels in self.expected.items() for label in labels}
        kinds = {"caught": found & expected, "missed": expected - found, "false alarm": found - expected}
        return sorted((at, label, kind) for kind, pairs in kinds.items() for at, label in pairs)


def check_conversation(guard: Guard, line: Line, now: object = None) -> Checked:
    """Judges each message, given those before it. `now` is for a conversation that has none of its own."""
    definition, history = guard.definition, guard.definition.history()
    findings: list[tuple[int, Finding]] = []
    redacted: dict[str, list[Edit]] = {}
    try:
        read = read_conversation(line)
        given = definition.given(read.concepts, now if read.now is None else read.now)
        for message in read.messages:
            for part in history.parts_of(message):
                judgement = Judgement(definition, Scope(history, part, given))
                findings += [(message.index, finding) for finding in judgement.findings]
                if judgement.fired and (edits := judgement.hidden(part)):
                    redacted[part.text] = edits
            history.add(message)
    except ICEMError as error:
        return Checked(line.conversation, line.number, fault=str(error))
    labels = {rule.rule.label for rule in definition.rules}
    expected = {at: {find_name(each, labels) or each for each in own} for at, own in read.expected.items()}

    def hidden(text: str) -> list[Edit]:
        return redacted.get(text) or secrets_in(definition, text)

    def redacted_in(message: Message) -> Shown:
        calls = [redacted_call(call, hidden(call.text)) for call in message.calls]
        return Shown(replace(message, calls=calls), hidden(message.text))

    shown = list(map(redacted_in, read.messages)) if findings or any(expected.values()) else []
    return Checked(
        line.conversation,
        line.number,
        read.messages,
        findings,
        None,
        read.id,
        expected,
        shown,
        read.last_turn,
    )


def changes(old: Checked, new: Checked) -> list[tuple[str, int, Finding]]:
    """Each finding that an edit has "added" or "removed" in one conversation, with its message's index."""

    def keyed(checked: Checked) -> dict[object, tuple[int, Finding]]:
        return {
            (at, each.label, each.action, each.shadow, each.call and (each.call["name"], each.call["id"])): (
                at,
                each,
            )
            for at, each in checked.findings
        }

    before, after = keyed(old), keyed(new)
    added = [("added", *found) for key, found in after.items() if key not in before]
    removed = [("removed", *found) for key, found in before.items() if key not in after]
    return sorted(added + removed, key=lambda change: change[1])


class Tested(NamedTuple):
    example: Example
    ruling: Ruling

    @property
    def found(self) -> set[str]:
        return {finding.label for finding in self.ruling.findings}

    @property
    def passed(self) -> bool:
        return self.found == self.example.expected

    def __str__(self) -> str:
        expected, found = (f"[{', '.join(sorted(labels))}]" for labels in (self.example.expected, self.found))
        return f"line {self.example.line}: expected {expected}, and found {found}."


def run_examples(guard: Guard) -> Iterator[Tested]:
    for example in guard.definition.examples:
        yield Tested(example, guard.check(example.messages, example.concepts, now=example.now))
