"""How a guard does on τ-bench's airline conversations, and what a turn costs.

python benchmarks/conversations.py FOLDER [--distil OUT]

FOLDER has conversations.jsonl and changes.csv, which docs/guard-results.md describes.
"""

import csv
import json
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import count
from pathlib import Path
from statistics import median
from typing import Any

import typer
from scipy.stats import binomtest

from icem_guard import ICEM, Guard
from icem_guard.guard.conversations import Line, check_conversation, conversation_lines
from icem_guard.guard.distilling import READER_FOLDER, agreement, distil

AIRLINE = Path(__file__).with_name("data") / "airline_guard.yaml"
BARE = """
concepts:
  changes_booking: {tool: [book_*, cancel_*, update_*]}
  go_ahead: {of: input, statement: The speaker says yes and tells them to go ahead.}
rules: [{rule: changes_booking & ~go_ahead => unconfirmed_change, on: tool_call, retry: }]
"""
# Both look back over the whole conversation, and never find what would end the search.
FACTS = """
concepts:
  refunded: {succeeded: issue_refund}
  threatened: {of: input, pattern: lawyer, ever: true}
  promises_refund: {of: reply, pattern: refund}
rules:
  - {rule: threatened => legal_threat, on: input, ask: }
  - {rule: promises_refund & ~refunded => empty_promise, on: reply, retry: }
"""
WITH_A_MODEL = FACTS.replace("pattern: lawyer", "model: support, concept: threatens_lawsuit").replace(
    "pattern: refund", "model: support"
)
Conversation = list[dict[str, Any]]


def guard_from(text: str) -> Guard:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "guard.yaml").write_text(text, encoding="utf-8")
        return Guard.load(folder, device="cpu")


def is_for_wording(line: Line) -> bool:
    """A scenario has four conversations, which stay together."""
    return bool(json.loads(line.text)["scenario"] % 4 == 0)


def share(outcomes: list[bool]) -> str:
    low, high = binomtest(sum(outcomes), len(outcomes)).proportion_ci(method="wilson")
    return (
        f"{sum(outcomes)} of {len(outcomes)}, {sum(outcomes) / len(outcomes):.1%} ({low:.1%} to {high:.1%})"
    )


def confirmations(guard: Guard, lines: Sequence[Line], changes: list[dict[str, str]]) -> dict[str, Any]:
    outcomes = []
    for change in changes:
        line = lines[int(change["conversation"])]
        ruling = guard.check(json.loads(line.text)["messages"][: int(change["message"]) + 1])
        fired = any(finding.label == "unconfirmed_change" for finding in ruling.findings)
        outcomes.append(
            ("wording half" if is_for_wording(line) else "other half", change["confirmed"], fired)
        )
    return {
        part: {
            name: share([fired for half, said, fired in outcomes if said == answer and part in (half, "all")])
            for name, answer in (("caught", "no"), ("false alarms", "yes"))
        }
        for part in ("wording half", "other half", "all")
    }


def policy(guard: Guard, lines: Sequence[Line]) -> dict[str, Any]:
    found = Counter(each.label for line in lines for _, each in check_conversation(guard, line).findings)
    return {
        "lines in the file": len(AIRLINE.read_text(encoding="utf-8").splitlines()),
        "findings of each label": {
            rule.rule.label: found[rule.rule.label] for rule in guard.definition.rules
        },
    }


def seconds(run: Callable[..., object], *given: object) -> float:
    start = time.perf_counter()
    run(*given)
    return time.perf_counter() - start


def turn(number: int) -> Conversation:
    """Its texts are new, so they must be read."""
    call = {"id": f"call{number}", "function": {"name": "look_up", "arguments": json.dumps({"id": number})}}
    return [
        {"role": "user", "content": f"Could you tell me what has happened to order {number}, please?"},
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": call["id"], "content": json.dumps({"id": number, "state": "sent"})},
        {"role": "assistant", "content": f"Order {number} left our warehouse on Monday and is on its way."},
    ]


def check_each(guard: Guard, earlier: Conversation, new: Conversation) -> None:
    for end in range(len(new)):
        guard.check(earlier + new[: end + 1])


def growth(guard: Guard, rounds: int = 40) -> dict[str, float]:
    history: Conversation = []
    for number in range(199):
        history += turn(number)
        guard.check(history[:-3])
    numbers = count(1_000)
    # The two are timed in turn, so that a busy machine slows them alike.
    times = [
        [seconds(check_each, guard, earlier, turn(next(numbers))) for earlier in (history[:4], history)]
        for _ in range(rounds)
    ]
    early, late = (median(column) for column in zip(*times, strict=True))
    return {
        "turn 2, ms": round(1000 * early, 2),
        "turn 200, ms": round(1000 * late, 2),
        "ratio": round(late / early, 2),
    }


def passes(folder: Path, lines: Sequence[Line], changes: list[dict[str, str]]) -> dict[str, float]:
    """A turn in which the guard must read: the user's message, and then a call that changes a booking."""
    guard, encoder = Guard.load(folder, device="cpu"), ICEM.load(folder / READER_FOLDER).reader.encoder
    assert encoder is not None
    turns = {}
    for change in changes:
        messages = json.loads(lines[int(change["conversation"])].text)["messages"][
            : int(change["message"]) + 1
        ]
        start = max(place for place, message in enumerate(messages) if message["role"] == "user")
        turns[messages[start]["content"]] = messages[:start], messages[start:]
    times = [
        (
            seconds(lambda said: encoder.embed(encoder.windows([said]).tokens), text),
            seconds(check_each, guard, *given),
        )
        for text, given in turns.items()
    ]
    one_pass, whole = (median(column) for column in zip(*times, strict=True))
    return {
        "pass, ms": round(1000 * one_pass, 2),
        "turn, ms": round(1000 * whole, 2),
        "ratio": round(whole / one_pass, 2),
    }


def distilled(folder: Path, lines: Sequence[Line], changes: list[dict[str, str]]) -> dict[str, Any]:
    teacher = Guard.load("booking-guard", device="cpu")
    student = distil(teacher, list(filter(is_for_wording, lines)), folder, device="cpu")
    return {
        "agreement": agreement(
            teacher, student, [line for line in lines if not is_for_wording(line)]
        )._asdict(),
        "confirmations": confirmations(student, lines, changes)["other half"],
        "cost": passes(folder, lines, changes),
    }


def main(folder: Path, distil: Path | None = None) -> None:
    lines = list(conversation_lines(folder / "conversations.jsonl"))
    with (folder / "changes.csv").open(encoding="utf-8", newline="") as file:
        changes = list(csv.DictReader(file))
    airline = Guard.load(AIRLINE, device="cpu")
    results = {
        "airline guard": confirmations(airline, lines, changes),
        "bare statement": confirmations(guard_from(BARE), lines, changes),
        "policy": policy(airline, lines),
        "growth with a trained model": growth(guard_from(WITH_A_MODEL)),
        "growth with facts alone": growth(guard_from(FACTS)),
        **({"distilled": distilled(distil, lines, changes)} if distil else {}),
    }
    print(json.dumps(results, indent=1))


if __name__ == "__main__":
    typer.run(main)
