"""`icem-guard check`: a guard over logged conversations, or over its own examples."""

import json
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from datetime import UTC, datetime
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from icem_guard.cli import options
from icem_guard.cli.table_jobs import engine_from
from icem_guard.compute.devices import chunked
from icem_guard.engines import map_chunks
from icem_guard.errors import ICEMError
from icem_guard.evaluation.report import check_destination
from icem_guard.evaluation.summary import aligned
from icem_guard.guard.concepts.cel import as_time
from icem_guard.guard.guard import Guard
from icem_guard.guard.logs.checking import Checked, changes, check_conversation, run_examples
from icem_guard.guard.logs.files import Line, conversation_lines
from icem_guard.guard.logs.report import reporting
from icem_guard.guard.logs.summary import Summary
from icem_guard.guard.ruling.results import Finding
from icem_guard.logic.wording import printable

_CONVERSATIONS_FOR_A_WORKER = 16


def check(
    guard: options.GuardArgument,
    conversations: Annotated[
        Path | None,
        Argument(help='JSON or JSON Lines of {"messages": [...]}. Without it, the examples are run.'),
    ] = None,
    report: Annotated[
        Path | None, Option(help="Show each finding in its conversation, in this .html.")
    ] = None,
    now: Annotated[str | None, Option(help="The time that expressions see, in ISO 8601.")] = None,
    against: Annotated[
        str | None, Option(help="An earlier guard. List only what is added and removed.")
    ] = None,
    min_recall: Annotated[
        float | None, Option(min=0, max=1, help="Fail if a label's recall is lower.")
    ] = None,
    min_precision: Annotated[
        float | None, Option(min=0, max=1, help="Fail if a label's precision is lower.")
    ] = None,
    annotator: options.AnnotatorOption = None,
    device: options.DeviceOption = None,
    engine: options.EngineOption = "local",
    workers: options.WorkersOption = 2,
    ray_address: options.RayAddressOption = None,
) -> None:
    """List a guard's findings in logged conversations, as JSON Lines, or run its examples as tests."""
    ray = engine_from(engine, workers, ray_address)
    minimums = {"recall": min_recall, "precision": min_precision}
    gates = {name: least for name, least in minimums.items() if least is not None}
    if conversations is None and (report or ray or against or now or gates):
        raise ICEMError("These options are for a file of conversations. Name one after the guard.")
    if report:
        check_destination(report)
    if conversations is None:
        _run_examples(Guard.load(guard, annotator=annotator, device=device))
        return
    time = as_time(now) if now else datetime.now(UTC)
    lines = conversation_lines(conversations)
    if (first := next(lines, None)) is None:
        raise ICEMError(f"{conversations} holds no conversations.")
    guards = [Guard.load(each, annotator=annotator, device=device) for each in (guard, against) if each]
    sources = [str(each.definition.path.resolve()) if ray else each for each in guards]
    load = partial(_load, sources, annotator and options.for_workers(annotator), device, time)
    chunks = chunked(chain([first], lines), _CONVERSATIONS_FOR_A_WORKER if ray else 1)
    summary = _list_findings(
        guards[0], chain.from_iterable(map_chunks(load, chunks, ray)), conversations, report
    )
    if summary.malformed:
        raise ICEMError(f"Malformed, and not checked: {summary.malformed:,}. Their lines are named above.")
    _hold_to(gates, summary)


def _load(
    sources: Sequence[Guard | str], annotator: str | None, device: str | None, now: datetime
) -> Callable[[list[Line]], list[list[Checked]]]:
    guards = [Guard.load(source, annotator=annotator, device=device) for source in sources]
    return lambda lines: [[check_conversation(guard, line, now) for guard in guards] for line in lines]


def _list_findings(
    guard: Guard, results: Iterator[list[Checked]], source: Path, page: Path | None
) -> Summary:
    """Each result is under the guard, and then under any earlier guard that it is compared with."""
    summary, changed, is_compared = Summary(guard), Counter[str](), False
    with reporting(page, guard, summary) if page else nullcontext() as report:
        for checked, *old in results:
            is_compared = bool(old)
            summary.add(old[0] if old and old[0].fault else checked)
            if report:
                report.add(checked)
            if fault := next((each.fault for each in (checked, *old) if each.fault), None):
                print(printable(f"{source}, line {checked.line}: {fault}"), file=sys.stderr)
            elif old:
                for change, at, finding in changes(old[0], checked):
                    changed[change] += 1
                    _print_finding(checked, at, finding, change=change)
            else:
                for at, finding in checked.findings:
                    _print_finding(checked, at, finding)
    _print_table([summary.header, *summary.rows])
    print(summary.headline, file=sys.stderr)
    if is_compared:
        print(f"The edit adds {changed['added']:,} and removes {changed['removed']:,}.", file=sys.stderr)
    if summary.scored:
        print(f"\nAgainst `expect`, with 95% intervals (messages: {summary.scored:,}):", file=sys.stderr)
        _print_table([summary.measures_header, *summary.measures_rows])
    return summary


def _print_finding(checked: Checked, at: int, finding: Finding, **first: str) -> None:
    where = {"conversation": checked.conversation, **({} if checked.id is None else {"id": checked.id})}
    print(json.dumps({**first, **where, "message": at, **finding.model_dump()}), flush=True)


def _print_table(rows: Sequence[Sequence[str]]) -> None:
    print(*map(printable, aligned(rows)), sep="\n", file=sys.stderr)


def _hold_to(gates: dict[str, float], summary: Summary) -> None:
    if gates and not any(measure.recall.total for measure in summary.measures.values()):
        raise ICEMError('No message has "expect" with a label, so there is no recall or precision to test.')
    low = [
        f"the {name} of {printable(label)} is {share}, and must be {least:.0%}"
        for label, measure in summary.measures.items()
        for name, least in gates.items()
        if (share := getattr(measure, name)).is_below(least)
    ]
    if low:
        raise ICEMError(f"Too low: {'; '.join(low)}.")


def _run_examples(guard: Guard) -> None:
    path, examples = guard.definition.path, guard.definition.examples
    if not examples:
        raise ICEMError(f"{path} has no `examples`. Add some, or name a file of conversations to check.")
    if failed := print_failing_examples(guard):
        raise ICEMError(f"{failed} of {len(examples)} examples failed.")
    print(f"{len(examples)} of {len(examples)} examples pass.")


def print_failing_examples(guard: Guard) -> int:
    failing = [tested for tested in run_examples(guard) if not tested.passed]
    for tested in failing:
        lines = [
            f"{guard.definition.path}, {tested}",
            *(f"  {finding.reason}" for finding in tested.ruling.findings),
            "  " + ", ".join(f"{name} {score:.2f}" for name, score in tested.ruling.concepts.items()),
        ]
        print(*map(printable, lines), sep="\n")
    return len(failing)
