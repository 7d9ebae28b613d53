"""Each finding in its conversation, as one HTML page that loads nothing and runs nothing."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

from jinja2 import Environment, StrictUndefined

from icem_guard.compute.files import file_errors, replacing
from icem_guard.guard.conversations import Checked
from icem_guard.guard.guard import Guard
from icem_guard.guard.messages import Message
from icem_guard.guard.summary import Summary
from icem_guard.guard.texts import Edit, merged


class Report:
    """The summary comes first and is known last, so the conversations wait in a file and not in memory."""

    def __init__(self, waiting: IO[str]) -> None:
        self._waiting = waiting
        self.template = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True).from_string(
            Path(__file__).with_name("report.html").read_text(encoding="utf-8")
        )
        self._macros: Any = self.template.make_module({"summary": None})

    def add(self, checked: Checked) -> None:
        if checked.findings or checked.fault:
            shown = [
                (
                    message,
                    marked_pieces(checked, place, message),
                    [f for at, f in checked.findings if at == place],
                )
                for place, message in enumerate(checked.messages)
            ]
            self._waiting.write(self._macros.conversation(checked, shown))


@contextmanager
def reporting(path: Path, guard: Guard, summary: Summary) -> Iterator[Report]:
    text: dict[str, Any] = {"encoding": "utf-8", "errors": "replace"}
    with TemporaryFile("w+", dir=path.parent, **text) as waiting:
        report = Report(waiting)
        yield report
        waiting.seek(0)
        with file_errors(f"write {path}"), replacing(path) as draft, draft.open("w", **text) as page:
            page.writelines(report.template.generate(guard=guard, summary=summary, sections=waiting))


def marked_pieces(checked: Checked, place: int, message: Message) -> list[tuple[str, bool]]:
    """The message's text in order, and whether each piece is evidence."""
    spans = merged(
        Edit(*evidence.span, "")
        for _, finding in checked.findings
        for listed in finding.evidence.values()
        for evidence in listed
        # A span in a call is no span in the text beside it.
        if evidence.message == place
        and evidence.span
        and message.text[slice(*evidence.span)] == evidence.text
    )
    pieces, done = [], 0
    for start, end, _ in spans:
        pieces += [(message.text[done:start], False), (message.text[start:end], True)]
        done = end
    return [*pieces, (message.text[done:], False)]
