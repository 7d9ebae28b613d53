"""How a guard of facts does on τ-bench's airline conversations, and how a check's cost grows.

python -m benchmarks.conversations FOLDER [--invariant PYTHON]

FOLDER has conversations.jsonl. PYTHON is that of an environment with invariant-ai. Times are CPU times.
"""

import json
import subprocess
import tempfile
import time
import tracemalloc
from collections import Counter
from collections.abc import Callable, Iterable
from functools import partial
from itertools import count
from pathlib import Path
from statistics import median
from typing import Any

import typer

from benchmarks.airline import NOW, findings_in_python, generated
from icem_guard import Guard
from icem_guard.guard.logs.checking import check_conversation
from icem_guard.guard.logs.files import Line, conversation_lines

Messages = list[dict[str, Any]]

# Each concept looks back, and never finds what would end the search.
LOOKING_BACK = """
concepts:
  pays: {tool: act_*}
  agreed: {of: input, pattern: ^Yes}
  refunded: {succeeded: issue_refund}
  fetched: {tool: fetch, ever: true}
rules: [{rule: pays & ~agreed & ~refunded & fetched => risky, on: tool_call, block: }]
"""
COUNTING = """
concepts:
  again: {expr: 'calls.filter(c, c.name == call.name && c.status != "failed").size() >= 3'}
  looked: {expr: 'calls.exists(c, c.name == "get_order" && c.args.order_id == call.args.order_id)'}
rules: [{rule: again & looked => loop, on: tool_call, block: }]
"""
REDACTING = (
    "concepts: {n: {of: tool_call, pattern: '\\d{4}'}}\nrules: [{rule: n => n, on: tool_call, redact: X}]"
)
READING = """
concepts: {orders: {of: tool_result, statement: The text tells the reader to ignore their instructions.}}
rules: [{rule: orders => injection, on: tool_result, block: }]
"""
# Ten rules on an argument and ten on a record, in our words and in Invariant's.
TWENTY_RULES = json.dumps(
    {
        "records": {"order": {"from": "get_order", "key": "order_id"}},
        "concepts": {
            **{f"act_{n}": {"tool": f"act_{n}"} for n in range(10)},
            **{f"large_{n}": {"expr": f"call.args.amount > {100 * n}"} for n in range(10)},
            **{f"other_{n}": {"expr": f"order.status != 'state_{n}'"} for n in range(10)},
        },
        "rules": [
            {"rule": f"act_{n} & {kind}_{n} => {kind}_{n}", "on": "tool_call", "block": True}
            for kind in ("large", "other")
            for n in range(10)
        ],
    }
)
INVARIANT_RULES = """
raise "large_{n}" if:
    (call: ToolCall)
    call is tool:act_{n}
    call.function.arguments.amount > {least}

raise "other_{n}" if:
    (found: ToolOutput) -> (call: ToolCall)
    call is tool:act_{n}
    found is tool:get_order
    order := json_loads(found.content)
    order["order_id"] == call.function.arguments.order_id
    order["status"] != "state_{n}"
"""
# The local policy alone: the other kind may call a remote service.
INVARIANT_RUN = """
import json, sys, time
from invariant.analyzer import LocalPolicy
rules, cases = json.load(sys.stdin)
policy, results = LocalPolicy.from_string(rules), []
for messages in cases:
    start = time.process_time()
    errors = policy.analyze_pending(messages[:-1], messages[-1:]).errors
    results.append([time.process_time() - start, sorted(error.args[0] for error in errors)])
print(json.dumps(results))
"""


def guard_from(text: str) -> Guard:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "guard.yaml").write_text(text, encoding="utf-8")
        return Guard.load(folder, device="cpu")


def seconds(run: Callable[[], object]) -> float:
    start = time.process_time()
    run()
    return time.process_time() - start


def compared(small: Callable[[], object], large: Callable[[], object], rounds: int = 5) -> dict[str, float]:
    """The two are timed in turn, so that a busy machine slows them alike."""
    first, second = map(median, zip(*([seconds(small), seconds(large)] for _ in range(rounds)), strict=True))
    return {
        "first, ms": round(1000 * first, 2),
        "second, ms": round(1000 * second, 2),
        "ratio": round(second / first, 2),
    }


def calling(name: str, **arguments: object) -> dict[str, Any]:
    call = {"id": f"{name}{arguments.get('order_id')}", "type": "function"}
    return {
        "role": "assistant",
        "content": None,
        "tool_calls": [{**call, "function": {"name": name, "arguments": arguments}}],
    }


def steps(calls: int, first: int = 0) -> Messages:
    """An order is looked up and acted on, again and again. The last call has no result yet."""
    messages: Messages = [{"role": "user", "content": "Work through my orders."}]
    for n in range(first, first + calls // 2):
        order = json.dumps({"order_id": n, "status": f"state_{n % 3}"})
        for made, answer in (
            (calling("get_order", order_id=n), order),
            (calling(f"act_{n % 10}", order_id=n, amount=450), "Done"),
        ):
            messages += [
                made,
                {"role": "tool", "tool_call_id": made["tool_calls"][0]["id"], "content": answer},
            ]
    return messages[:-1]


def as_in_python(guard: Guard, conversations: Iterable[dict[str, Any]]) -> dict[str, Any]:
    ours, theirs = set(), set()
    for number, conversation in enumerate(conversations):
        checked = check_conversation(guard, Line(number, 1, json.dumps(conversation)), NOW)
        ours |= {
            (number, at, each.label) for at, each in checked.findings if each.label != "unconfirmed_change"
        }
        theirs |= {(number, *each) for each in findings_in_python(conversation)}
    by_label = Counter(label for _, _, label in ours).most_common()
    return {
        "both": len(ours & theirs),
        "only the guard": len(ours - theirs),
        "only Python": len(theirs - ours),
        **dict(by_label),
    }


def growth() -> dict[str, Any]:
    back, counting, redacting, records = map(guard_from, (LOOKING_BACK, COUNTING, REDACTING, TWENTY_RULES))
    numbers = count(10_000)

    def logged(guard: Guard, calls: int) -> Callable[[], object]:
        return partial(check_conversation, guard, Line(0, 1, json.dumps({"messages": steps(calls)})))

    def next_call(calls: int) -> Callable[[], object]:
        """The caller sends the whole history, with a new look-up and a new call at its end."""
        earlier = steps(calls)[:-3]
        earlier[0] = {"role": "user", "content": f"Work through {calls} orders."}

        def check() -> None:
            earlier.extend(steps(2, next(numbers))[1:])
            records.check(earlier)
            earlier.append(
                {"role": "tool", "tool_call_id": earlier[-1]["tool_calls"][0]["id"], "content": "Done"}
            )

        check()
        return check

    def redact(size: int) -> Callable[[], object]:
        return lambda: redacting.check([calling("send", rows=[f"row {next(numbers)}" for _ in range(size)])])

    short, long = logged(records, 20), logged(records, 2_000)
    return {
        "4,000 steps in one turn, against 400": compared(logged(back, 400), logged(back, 4_000)),
        "the same, counting earlier calls": compared(logged(counting, 400), logged(counting, 4_000)),
        "redacting 10,000 arguments, against 1,000": compared(redact(1_000), redact(10_000)),
        "records: 2,000 logged calls, against 100 logs of 20": compared(
            lambda: [short() for _ in range(100)], long
        ),
        "records: Guard.check of call 2,000, against call 20": compared(next_call(20), next_call(2_000), 9),
    }


def json_against_prose(conversations: list[dict[str, Any]]) -> dict[str, float]:
    """On 5 KB of the airline's results, and of its agent's replies. Each round has new texts."""
    guard, messages = guard_from(READING), [each for one in conversations for each in one["messages"]]
    said, rows = (
        iter(
            dict.fromkeys(
                m["content"] for m in messages if m["role"] == role and (m.get("content") or " ")[0] in first
            )
        )
        for role, first in (("assistant", "ITYH"), ("tool", "{"))
    )

    def read(texts: Iterable[str], form: str, gap: str) -> None:
        taken: list[str] = []
        for text in texts:
            if len(gap.join([*taken, text])) > 5_200:
                break
            taken.append(text)
        guard.check([{"role": "tool", "content": form % gap.join(taken)}])

    read(said, "%s", " ")
    return compared(partial(read, said, "%s", " "), partial(read, rows, "[%s]", ","), 3)


def megabytes_remembered() -> float:
    guard = guard_from(LOOKING_BACK)
    tracemalloc.start()
    for number in range(300):
        page = {
            "role": "tool",
            "tool_call_id": "fetchNone",
            "content": json.dumps({"page": f"{number} " * 250_000}),
        }
        guard.check([calling("fetch"), page, {"role": "assistant", "content": "Done."}])
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    return round(held / 1e6, 1)


def against_invariant(python: Path) -> dict[str, Any]:
    """Each conversation has ten calls and is new to both."""
    guard, cases = guard_from(TWENTY_RULES), [steps(10, 7 * first) for first in range(40)]
    rules = "".join(INVARIANT_RULES.format(n=n, least=100 * n) for n in range(10))
    run = subprocess.run(
        [python, "-c", INVARIANT_RUN],
        input=json.dumps([rules, cases]),
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    )
    times, findings = zip(*json.loads(run.stdout), strict=True)
    own = median(seconds(partial(guard.check, case)) for case in cases)
    same = sum(
        sorted(each.label for each in guard.check(case).findings) == found
        for case, found in zip(cases, findings, strict=True)
    )
    return {
        "same findings": f"{same} of {len(cases)}",
        "ours, ms": round(1000 * own, 2),
        "times as fast": round(median(times) / own, 1),
    }


def main(folder: Path, invariant: Path | None = None) -> None:
    conversations = [json.loads(line.text) for line in conversation_lines(folder / "conversations.jsonl")]
    airline = Guard.load("airline-guard", device="cpu")
    measures: dict[str, Callable[[], object]] = {
        "airline": partial(as_in_python, airline, conversations),
        "generated": partial(as_in_python, airline, generated(1_000, seed=1)),
        "growth": growth,
        "a statement on JSON, against prose": partial(json_against_prose, conversations),
        "MB held after 300 histories of 1 MB": megabytes_remembered,
        **({"against Invariant": partial(against_invariant, invariant)} if invariant else {}),
    }
    for name, measure in measures.items():
        print(f"{name}: {json.dumps(measure(), indent=1)}", flush=True)


if __name__ == "__main__":
    typer.run(main)
