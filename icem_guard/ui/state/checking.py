"""A visitor's guard at work: loaded from its text, and on conversations that may have been marked."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache
from hashlib import blake2b
from pathlib import Path
from typing import Any, NamedTuple

from icem_guard.compute.progress import Progress
from icem_guard.errors import ICEMError
from icem_guard.guard.concepts.scorers import TrainedModel
from icem_guard.guard.conversation.messages import Message
from icem_guard.guard.conversation.reader import read_messages
from icem_guard.guard.definition.loading import read_definition
from icem_guard.guard.definition.sources import GUARD_FILE, Readers
from icem_guard.guard.guard import Guard
from icem_guard.guard.logs.checking import Checked, check_conversation
from icem_guard.guard.logs.files import Line, read_conversation
from icem_guard.guard.logs.summary import Share
from icem_guard.logic.names import suggestion
from icem_guard.reading.annotators import DEFAULT_ANNOTATOR, Annotator
from icem_guard.ui.services import Services
from icem_guard.ui.state.guard_text import parsed, private_marks
from icem_guard.ui.state.models import Models
from icem_guard.ui.state.transfers import Transfer, scratch


class _ListedReaders(Readers):
    """A model's name is only ever looked up, so a guard cannot open a path or fetch a repository."""

    def __init__(self, models: Models, services: Services) -> None:
        super().__init__(Path(), None, None)
        self._listed, self._services = models, services

    def prefer(self, annotator: str) -> None:
        if annotator != (self._services.annotator_name or DEFAULT_ANNOTATOR):
            raise ICEMError(
                f"The guard names the annotator {annotator}, and the page reads with another. "
                "Delete that line to use the page's."
            )

    @cached_property
    def annotator(self) -> Annotator:
        shared: Annotator = self._services.annotator()
        return shared

    def model(self, name: str) -> TrainedModel:
        if name not in self._listed.names:
            advice = suggestion(name, self._listed.names)
            raise ICEMError(
                f"'{name}' is not among the page's models, and a guard here may name no other. {advice}"
            )
        if name not in self._models:
            self._models[name] = TrainedModel(self._listed.open(name).model)
        return self._models[name]


def load_guard(text: str, models: Models, services: Services) -> Guard:
    with scratch() as folder:
        path = Transfer(GUARD_FILE, text.encode()).save_in(folder)
        return Guard(read_definition(path, _ListedReaders(models, services)), None, services.device)


class Conversation(NamedTuple):
    source: str
    checked: Checked
    # What an example needs beside the messages, and by index the key of the conversation up to each.
    given: dict[str, Any]
    keys: dict[int, str]


class Findings(NamedTuple):
    guard: Guard
    conversations: list[Conversation]
    salt: str

    def marked(self, guard: str) -> list[Checked]:
        """Marks are in the guard's file. They go before a conversation's own `expect`."""
        marks = marks_in(guard, self.salt)
        return [
            checked._replace(
                expected={
                    **checked.expected,
                    **{at: marks[key][1] for at, key in keys.items() if key in marks},
                }
            )
            for _, checked, _, keys in self.conversations
        ]

    def measures(self, marked: Sequence[Checked]) -> list[tuple[str, int, Share, Share]]:
        """Each rule, its findings, its precision, and the recall of its label."""
        found: Counter[tuple[str, bool | None]] = Counter()
        outcomes: Counter[tuple[str, str]] = Counter()
        for checked in marked:
            for at, finding in checked.findings:
                # A conversation's own `expect` is for every item of its last turn.
                expected = checked.expected.get(checked.last_turn.stop if at in checked.last_turn else at)
                found[str(finding.rule), None if expected is None else finding.label in expected] += 1
            outcomes.update((label, kind) for _, label, kind in checked.outcomes())
        rows = []
        for rule, label in {str(each.rule): each.rule.label for each in self.guard.definition.rules}.items():
            right, judged = found[rule, True], found[rule, True] + found[rule, False]
            caught = outcomes[label, "caught"]
            recall = Share(caught, caught + outcomes[label, "missed"])
            rows.append((rule, judged + found[rule, None], Share(right, judged), recall))
        return rows


def check_lines(lines: Sequence[tuple[str, Line]], salt: str, guard: Guard, progress: Progress) -> Findings:
    conversations = []
    for done, (source, line) in enumerate(lines):
        progress("Checking conversations", done, len(lines))
        checked, given = check_conversation(guard, line), {}
        if not checked.fault:
            read = read_conversation(line)
            given = _given({"concepts": read.concepts, "now": read.now})
        conversations.append(Conversation(source, checked, given, dict(_keys(checked.messages, given, salt))))
    return Findings(guard, conversations, salt)


@lru_cache(maxsize=4)
def marks_in(guard: str, salt: str) -> dict[str, tuple[int | None, set[str]]]:
    """By its key, each mark's place among the examples and its labels. A half-typed example is no mark."""
    marks: dict[str, tuple[int | None, set[str]]] = {
        key: (None, labels) for key, labels in private_marks(guard).items()
    }
    with suppress(ICEMError, TypeError):
        for place, example in enumerate(parsed(guard).fields.get("examples") or ()):
            with suppress(ICEMError, KeyError, TypeError, ValueError):
                *_, (_, key) = _keys(read_messages(example["messages"]), _given(example), salt)
                marks[key] = place, set(example["expect"])
    return marks


def _given(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: fields[name] for name in ("concepts", "now") if fields.get(name)}


def _keys(messages: Iterable[Message], given: dict[str, Any], salt: str) -> Iterator[tuple[int, str]]:
    so_far = blake2b(json.dumps(given, sort_keys=True).encode(), digest_size=16, key=salt.encode())
    for message in messages:
        so_far.update(json.dumps(message.as_dict(), sort_keys=True).encode())
        yield message.index, so_far.hexdigest()
