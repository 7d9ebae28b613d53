"""One window's work on one guard: its latest results, and the marks that a person puts on them."""

import json
from functools import partial
from typing import Generic, NamedTuple

from icem_guard.compute.progress import Progress
from icem_guard.errors import ICEMError
from icem_guard.guard.concepts.statement import Statement
from icem_guard.guard.guard import Guard
from icem_guard.guard.logs.checking import Tested, run_examples
from icem_guard.guard.ruling.judgement import secrets_in
from icem_guard.ui.jobs import Job, Outcome
from icem_guard.ui.state.checking import Conversation, Findings, check_lines, marks_in
from icem_guard.ui.state.guard_text import (
    parsed,
    with_counterexample,
    with_example,
    with_expected,
    with_private_mark,
    without_example,
)
from icem_guard.ui.state.guards import Guards


class Attempt(NamedTuple, Generic[Outcome]):
    """A job, with what it was given. Once either differs from what is on show, its result is old."""

    job: Job[Outcome]
    guard: str
    conversations: object = None


class Marked(NamedTuple):
    is_example: bool
    # The statement that a false alarm gave a counterexample.
    concept: str | None


class GuardEditor:
    def __init__(self, guards: Guards, name: str, serial: int = 0) -> None:
        # `serial` counts the guards that the window has opened.
        self.guards, self.name, self.serial = guards, name, serial
        self.examples: Attempt[list[Tested]] | None = None
        self.checked: Attempt[Findings] | None = None
        # The findings in the same conversations before the last edit.
        self.earlier: Findings | None = None
        # The text before and after each mark.
        self._marks: list[tuple[str, str]] = []

    @property
    def text(self) -> str:
        return self.guards.text(self.name)

    @property
    def findings(self) -> Findings | None:
        return self.checked.job.result if self.checked else None

    @property
    def findings_are_old(self) -> bool:
        checked = self.checked
        return checked is None or checked.conversations != self._conversations or self._differs(checked.guard)

    @property
    def can_undo(self) -> bool:
        return bool(self._marks) and self._marks[-1][1] == self.text

    def edit(self, text: str) -> None:
        # The editor's own undo may have taken the last mark back. Gradio strips what it shows.
        if self._marks and self._marks[-1][0].strip() == text.strip():
            self.guards.edit(self.name, self._marks.pop()[0])
            self._follow()
        else:
            self.guards.edit(self.name, text)

    def run_examples(self) -> None:
        earlier, self.examples = self.examples, Attempt(self.guards.submit(self.text, _tested), self.text)
        if earlier:
            earlier.job.cancel()

    def check(self) -> None:
        job = self.guards.submit(self.text, partial(check_lines, self.guards.lines(), self.guards.salt))
        if last := self.checked:
            last.job.cancel()
            if last.conversations != self._conversations:
                self.earlier = None
            elif last.job.result and self._differs(last.guard):
                self.earlier = last.job.result
        self.checked = Attempt(job, self.text, self._conversations)

    def mark(self, key: str, label: str, is_due: bool) -> Marked:
        """Says whether the message with that key should get the label. Its other labels stay as they are."""
        findings, before = self.findings, self.text
        if findings is None or self.findings_are_old:
            raise ICEMError("These findings are old. Check the conversations again.")
        places = (
            (each, at) for each in findings.conversations for at, own in each.keys.items() if own == key
        )
        if (place := next(places, None)) is None:
            raise ICEMError("That conversation is no longer among those that were checked.")
        conversation, at = place
        checked, concept = conversation.checked, None
        found = {finding.label for index, finding in checked.findings if index == at}
        marks = marks_in(before, findings.salt)
        example, earlier = marks.get(key, (None, checked.expected.get(at, found)))
        expected = earlier | {label} if is_due else earlier - {label}
        holds_secrets = partial(_holds_secrets, findings.guard, conversation, at)
        if example is None:
            is_private = key in marks or holds_secrets(expected)
        else:  # An example that had a secret all along is its author's own.
            is_private = holds_secrets(expected) and not holds_secrets(earlier)
        if is_private:  # A guard's file is shared.
            rest = before if example is None else without_example(before, example)
            text = with_private_mark(rest, key, expected)
        elif example is None:
            messages = [message.as_dict() for message in checked.messages if message.index <= at]
            text = with_example(before, messages, conversation.given, expected)
        else:
            text = with_expected(before, example, expected)
        blamed = {} if is_due else _statements_behind(findings.guard, conversation, at, label)
        # With two statements, there is no telling which was misread.
        if len(blamed) == 1:
            [(concept, quotes)] = blamed.items()
            for quote in quotes:
                text = with_counterexample(text, concept, quote)
        if text != before:
            self.guards.edit(self.name, text)
            self._marks.append((before, text))
            self._follow()
        return Marked(not is_private, concept)

    def undo_mark(self) -> None:
        if self.can_undo:
            self.edit(self._marks[-1][0])

    def stop(self) -> None:
        for attempt in (self.examples, self.checked):
            if attempt:
                attempt.job.cancel()

    @property
    def _conversations(self) -> object:
        return self.guards.pasted, self.guards.file

    def _follow(self) -> None:
        self.run_examples()
        if self.checked and self.checked.conversations == self._conversations and self.findings_are_old:
            self.check()

    def _differs(self, guard: str) -> bool:
        """In more than its examples."""
        try:
            return guard != self.text and parsed(guard).without_examples != parsed(self.text).without_examples
        except ICEMError:
            return True


def _tested(guard: Guard, progress: Progress) -> list[Tested]:
    tested: list[Tested] = []
    for each in run_examples(guard):
        tested.append(each)
        progress("Running the examples", len(tested), len(guard.definition.examples))
    return tested


def _holds_secrets(guard: Guard, conversation: Conversation, at: int, expected: set[str]) -> bool:
    """Whether the guard redacts anything up to that message, besides its own false alarms."""
    checked, cleared = conversation.checked, set()
    if secrets_in(guard.definition, json.dumps(conversation.given.get("concepts"), ensure_ascii=False)):
        return True
    for index, finding in checked.findings:
        if index == at and finding.action == "redact" and finding.label not in expected:
            cleared |= {(each.message, each.span) for own in finding.evidence.values() for each in own}
        elif index <= at and finding.action == "redact":
            return True
    return any(
        (message.index, (start, end)) not in cleared
        for message in checked.messages
        if message.index <= at
        for text in (message.text, *(call.text for call in message.calls))
        for start, end, _ in secrets_in(guard.definition, text)
    )


def _statements_behind(guard: Guard, conversation: Conversation, at: int, label: str) -> dict[str, list[str]]:
    """Each statement that was found true for that label, with the words that it was found in."""
    blamed: dict[str, list[str]] = {}
    for index, finding in conversation.checked.findings:
        for name, evidence in finding.evidence.items() if (index, finding.label) == (at, label) else ():
            is_statement = isinstance(guard.definition.concepts.get(name), Statement)
            if is_statement and finding.rule.literals.get(name, True) and name not in finding.unknown:
                blamed.setdefault(name, []).extend(each.text for each in evidence)
    return blamed
