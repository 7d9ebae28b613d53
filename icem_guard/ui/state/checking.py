"""A visitor's guard at work: loaded from its text, on its examples, and on conversations."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from icem_guard.compute.progress import Progress
from icem_guard.errors import ICEMError
from icem_guard.guard.concepts.scorers import TrainedModel
from icem_guard.guard.definition.loading import read_definition
from icem_guard.guard.definition.sources import GUARD_FILE, Readers
from icem_guard.guard.guard import Guard
from icem_guard.guard.logs import checking
from icem_guard.guard.logs.checking import Checked, Tested, check_conversation
from icem_guard.guard.logs.files import Line, read_conversation
from icem_guard.guard.logs.summary import Summary
from icem_guard.logic.names import suggestion
from icem_guard.logic.rules import TRUE_ABOVE
from icem_guard.reading.annotators import Annotator
from icem_guard.ui.state.conversations import with_example
from icem_guard.ui.state.shelf import Shelf
from icem_guard.ui.state.transfers import Transfer, scratch
from icem_guard.ui.workshop import Workshop


class _ListedReaders(Readers):
    """A model's name is only ever looked up, so a guard cannot open a path or fetch a repository."""

    def __init__(self, shelf: Shelf, workshop: Workshop) -> None:
        super().__init__(Path(), None, None)
        self._shelf, self._workshop = shelf, workshop

    @cached_property
    def annotator(self) -> Annotator:
        shared: Annotator = self._workshop.annotator()
        return shared

    def model(self, name: str) -> TrainedModel:
        if name not in self._shelf.names:
            advice = suggestion(name, self._shelf.names)
            raise ICEMError(
                f"'{name}' is not among the page's models, and a guard here may name no other. {advice}"
            )
        if name not in self._models:
            self._models[name] = TrainedModel(self._shelf.open(name).model)
        return self._models[name]


def load_guard(text: str, shelf: Shelf, workshop: Workshop) -> Guard:
    with scratch() as folder:
        path = Transfer(GUARD_FILE, text.encode()).save_in(folder)
        return Guard(read_definition(path, _ListedReaders(shelf, workshop)), None, workshop.device)


def run_examples(guard: Guard, progress: Progress) -> list[Tested]:
    tested: list[Tested] = []
    for each in checking.run_examples(guard):
        tested.append(each)
        progress("Running the examples", len(tested), len(guard.definition.examples))
    return tested


class Noted(NamedTuple):
    """A conversation that has a finding, or that could not be read."""

    source: str
    line: Line
    checked: Checked

    def as_example_in(self, guard: str, place: int, wrong: set[str]) -> str:
        """The guard's text with an example that ends at this message, and expects no wrong label."""
        found = {finding.label for at, finding in self.checked.findings if at == place}
        given: Any = read_conversation(self.line).concepts or {}
        flags = {name: value > TRUE_ABOVE for name, value in given.items() if value is not None}
        return with_example(guard, self.checked.messages[: place + 1], flags, sorted(found - wrong))


class Findings(NamedTuple):
    guard: str
    summary: Summary
    noted: list[Noted]
    # The conversation's place in `noted`, the message's, and the label, for each that was called wrong.
    refuted: set[tuple[int, int, str]]


def check_lines(text: str, lines: Sequence[tuple[str, Line]], guard: Guard, progress: Progress) -> Findings:
    findings = Findings(text, Summary(guard), [], set())
    for done, (source, line) in enumerate(lines):
        progress("Checking conversations", done, len(lines))
        findings.summary.add(checked := check_conversation(guard, line))
        if checked.findings or checked.fault:
            findings.noted.append(Noted(source, line, checked))
    return findings
