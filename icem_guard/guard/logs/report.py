"""Each finding in its conversation, as one HTML page that loads nothing and runs nothing."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any, NamedTuple

from jinja2 import Environment, StrictUndefined

from icem_guard.compute.files import file_errors, replacing
from icem_guard.guard.conversation.messages import Message
from icem_guard.guard.guard import Guard
from icem_guard.guard.logs.checking import Checked
from icem_guard.guard.logs.summary import Summary
from icem_guard.guard.ruling.redaction import Edit, clipped, edited, merged
from icem_guard.guard.ruling.results import Finding


class Turn(NamedTuple):
    message: Message
    # Its redacted text in order, and whether each piece is evidence.
    pieces: list[tuple[str, bool]]
    findings: list[Finding]
    # Each label that was missed here, or was a false alarm, and which.
    errors: list[tuple[str, str]]


def turns_of(checked: Checked) -> list[Turn]:
    turns = {message.index: Turn(message, [], [], []) for message, _ in checked.shown}
    marks: dict[int, list[Edit]] = {}
    for at, finding in checked.findings:
        turns[at].findings.append(finding)
        for evidence in (each for listed in finding.evidence.values() for each in listed):
            marks.setdefault(evidence.message, []).extend(
                [Edit(*evidence.span, evidence.text)] if evidence.span else []
            )
    for at, label, kind in checked.outcomes():
        turns[at].errors.extend([(label, kind)] if kind != "caught" else [])
    shown = []
    for message, edits in checked.shown:
        # A provider's message may be several turns. Its findings follow the last.
        turn = turns[message.index] if turns[message.index].message is message else Turn(message, [], [], [])
        shown.append(turn._replace(pieces=_marked(message.text, edits, marks.get(message.index, []))))
    return shown


def _marked(text: str, edits: Sequence[Edit], marks: list[Edit]) -> list[tuple[str, bool]]:
    def shown(start: int, end: int) -> str:
        return edited(text[start:end], clipped(edits, start, end))

    pieces, done = [], 0
    # A span in a call is no span in the text beside it.
    for start, end, _ in merged(mark for mark in marks if shown(mark.start, mark.end) == mark.replacement):
        pieces += [(shown(done, start), False), (shown(start, end), True)]
        done = end
    return [*pieces, (shown(done, len(text)), False)]


class Report:
    """The summary comes first and is known last, so the conversations wait in a file and not in memory."""

    def __init__(self, path: Path, waiting: IO[str]) -> None:
        self._path, self._waiting = path, waiting
        self.template = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True).from_string(
            Path(__file__).with_name("report.html").read_text(encoding="utf-8")
        )
        self._macros: Any = self.template.make_module({"summary": None})

    def add(self, checked: Checked) -> None:
        if checked.shown or checked.fault:
            with file_errors(f"write {self._path}"):
                self._waiting.write(self._macros.conversation(checked, turns_of(checked)))


@contextmanager
def reporting(path: Path, guard: Guard, summary: Summary) -> Iterator[Report]:
    text: dict[str, Any] = {"encoding": "utf-8", "errors": "replace"}
    with file_errors(f"write {path}"):
        waiting = TemporaryFile("w+", dir=path.parent, **text)  # noqa: SIM115
    try:
        yield (report := Report(path, waiting))
        with file_errors(f"write {path}"):
            with replacing(path) as draft, draft.open("w", **text) as page:
                draft.chmod(0o600)  # It holds conversations.
                waiting.seek(0)
                page.writelines(report.template.generate(guard=guard, summary=summary, sections=waiting))
            path.chmod(0o600)
    finally:
        with suppress(OSError):  # On a full disk, closing would fail a second time.
            waiting.close()
