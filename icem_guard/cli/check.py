"""`icem-guard check`: a guard over logged conversations, or over its own examples."""

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from icem_guard.cli import options
from icem_guard.cli.streaming import engine_from
from icem_guard.compute.devices import chunked
from icem_guard.engines import Ray, map_chunks
from icem_guard.errors import ICEMError
from icem_guard.evaluation.report import check_destination
from icem_guard.guard.conversations import Checked, Line, check_conversation, conversation_lines
from icem_guard.guard.guard import Guard
from icem_guard.guard.report import reporting
from icem_guard.guard.summary import Summary
from icem_guard.logic.wording import printable

_CONVERSATIONS_FOR_A_WORKER = 16


def check(
    guard: Annotated[str, Argument(help="A guard's file or folder, or a shipped guard's name.")],
    conversations: Annotated[
        Path | None, Argument(help='One {"messages": [...]} on each line. Without it, the examples are run.')
    ] = None,
    report: Annotated[
        Path | None, Option(help="Show each finding in its conversation, in this .html.")
    ] = None,
    annotator: options.AnnotatorOption = None,
    device: options.DeviceOption = None,
    engine: options.EngineOption = "local",
    workers: options.WorkersOption = 2,
    ray_address: options.RayAddressOption = None,
) -> None:
    """List a guard's findings in logged conversations, as JSON Lines, or run its examples as tests."""
    ray = engine_from(engine, workers, ray_address)
    if conversations is None and (report or ray):
        raise ICEMError("--report and --engine are for a file of conversations. Name one after the guard.")
    if report:
        check_destination(report)
    if conversations is None:
        _run_examples(Guard.load(guard, annotator=annotator, device=device))
        return
    lines = conversation_lines(conversations)
    if (first := next(lines, None)) is None:
        raise ICEMError(f"{conversations} holds no conversations.")
    loaded = Guard.load(guard, annotator=annotator, device=device)
    for_workers = str(loaded.definition.path.resolve())
    load = partial(
        _load, for_workers if ray else loaded, annotator and options.for_workers(annotator), device
    )
    _list_findings(loaded, _check_each(load, chain([first], lines), ray), conversations, report)


def _load(
    guard: Guard | str, annotator: str | None, device: str | None
) -> Callable[[list[Line]], list[Checked]]:
    loaded = Guard.load(guard, annotator=annotator, device=device)
    return lambda lines: [check_conversation(loaded, line) for line in lines]


def _check_each(
    load: Callable[[], Callable[[list[Line]], list[Checked]]], lines: Iterator[Line], ray: Ray | None
) -> Iterator[Checked]:
    return chain.from_iterable(
        map_chunks(load, chunked(lines, _CONVERSATIONS_FOR_A_WORKER if ray else 1), ray)
    )


def _list_findings(guard: Guard, results: Iterator[Checked], source: Path, page: Path | None) -> None:
    summary = Summary(guard)
    with reporting(page, guard, summary) if page else nullcontext() as report:
        for checked in results:
            summary.add(checked)
            if report:
                report.add(checked)
            if checked.fault:
                print(printable(f"{source}, line {checked.line}: {checked.fault}"), file=sys.stderr)
            for place, finding in checked.findings:
                where = {"conversation": checked.conversation, "message": place}
                print(json.dumps({**where, **finding.model_dump()}), flush=True)
    rows = [summary.header, *summary.rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print(printable("  ".join(map(str.ljust, row, widths)).rstrip()), file=sys.stderr)
    print(summary.headline, file=sys.stderr)
    if summary.malformed:
        raise ICEMError(f"Malformed, and not checked: {summary.malformed:,}. Their lines are named above.")


def _run_examples(guard: Guard) -> None:
    path, examples = guard.definition.path, guard.definition.examples
    if not examples:
        raise ICEMError(f"{path} has no `examples`. Add some, or name a file of conversations to check.")
    failed = print_failing_examples(guard)
    if failed:
        raise ICEMError(f"{failed} of {len(examples)} examples failed.")
    print(f"{len(examples)} of {len(examples)} examples pass.")


def print_failing_examples(guard: Guard) -> int:
    failed = 0
    for example in guard.definition.examples:
        ruling = guard.check(example.messages, example.concepts)
        found = {finding.label for finding in ruling.findings}
        if found != example.expected:
            failed += 1
            expected, got = (f"[{', '.join(sorted(labels))}]" for labels in (example.expected, found))
            lines = [
                f"{guard.definition.path}, line {example.line}: expected {expected}, and found {got}.",
                *(f"  {finding.reason}" for finding in ruling.findings),
                "  " + ", ".join(f"{name} {score:.2f}" for name, score in ruling.concepts.items()),
            ]
            print(*map(printable, lines), sep="\n")
    return failed
