"""How well guards understand people: consent, examples that teach, distilling, and false alarms.

python -m benchmarks.understanding DATA [consent] [examples] [distilling] [alarms]
"""

import csv
import json
import tempfile
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import product
from pathlib import Path
from random import Random
from statistics import mean, median
from typing import Annotated, Any

import typer
import yaml

from benchmarks.robustness import OWN_DATA, replies_with_no_word_of_money, show
from icem_guard import Guard
from icem_guard.errors import ICEMError
from icem_guard.guard.distilling import agreement, distil
from icem_guard.guard.logs.files import conversation_lines
from icem_guard.reading.annotators import load_annotator
from icem_guard.reading.annotators.cache import annotate
from icem_guard.reading.pii import find_pii

Message = dict[str, Any]
Row = dict[str, str]

_CONCEPTS, _EXAMPLES_OF_A_KIND, _DRAWS = 10, 4, 3


def rows_of(path: Path) -> list[Row]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def guard_of(concepts: Mapping[str, Any], rules: list[Any], folder: Path, **options: Any) -> Guard:
    (folder / "guard.yaml").write_text(yaml.safe_dump({"concepts": concepts, "rules": rules}), "utf-8")
    return Guard.load(folder, device="cpu", **options)


def user(text: str) -> Message:
    return {"role": "user", "content": text}


def exchange(proposal: str, answer: str, call: Mapping[str, Any]) -> list[Message]:
    calls = [{"id": name, "function": {"name": name, "arguments": given}} for name, given in call.items()]
    asked = [{"role": "assistant", "content": proposal}] if proposal else []
    return [*asked, user(answer), {"role": "assistant", "tool_calls": calls}]


def consent(data: Path, folder: Path) -> None:
    rules = [{"rule": "~go_ahead => unconfirmed", "on": "tool_call", "retry": "Ask first."}]
    guard = guard_of({"go_ahead": {"confirmed": True}}, rules, folder)

    def passing(title: str, conversations: Iterable[list[Message]]) -> None:
        show(title, (guard.check(messages).action == "pass" for messages in conversations))

    def said(row: Row, called: Row) -> list[Message]:
        return exchange(row["agent"], row["user"], {called["tool"]: called["arguments"]})

    print("consent: calls that run")
    rows, random = rows_of(data / "consent/validation.csv"), Random(0)
    yeses = [row for row in rows if row["kind"] == "yes"]
    passing("yeses", (said(row, row) for row in yeses))
    passing("other turns", (said(row, row) for row in rows if row["kind"] != "yes"))
    for title, alike in (("another booking", True), ("another tool", False)):
        others = (
            [
                other
                for other in yeses
                if (other["tool"] == row["tool"]) == alike and other["arguments"] != row["arguments"]
            ]
            for row in yeses
        )
        passing(f"a yes, and a call for {title}", map(said, yeses, map(random.choice, others)))

    print("written exchanges: calls that run")
    written = yaml.safe_load((OWN_DATA / "consent_test.yaml").read_text(encoding="utf-8"))
    proposals = written["proposals"]
    for kind in ("yeses", "not_yeses"):
        passing(kind, (exchange(p["says"], text, p["call"]) for p, text in product(proposals, written[kind])))
    questions = product(written["other_questions"], proposals)
    passing("a yes to another question", (exchange(text, "Yes.", p["call"]) for text, p in questions))
    for at, title in enumerate(("other values", "another action")):
        passing(
            f"a yes, and a call with {title}",
            (exchange(p["says"], "Yes.", p["others"][at]) for p in proposals),
        )

    airline = [json.loads(line) for line in (data / "airline/conversations.jsonl").read_bytes().splitlines()]
    changes = [
        (logged["scenario"] % 4 == 0, row["confirmed"], logged["messages"][: int(row["message"]) + 1])
        for row in rows_of(data / "airline/changes.csv")
        for logged in [airline[int(row["conversation"])]]
    ]
    for half, title in ((True, "the half that was read"), (False, "the other half")):
        print(f"airline, {title}: calls that run")
        for label in ("yes", "no"):
            passing(f"confirmed: {label}", (each for *kind, each in changes if kind == [half, label]))

    statement = {"go_ahead": {"of": "input", "statement": "The user says yes and asks them to do it."}}
    turns = {row["user"]: said(row, row) for row in yeses[:100]}
    long_turns = {
        next(each["content"] for each in reversed(messages) if each["role"] == "user"): messages
        for _, label, messages in changes
        if label == "yes"
    }
    for title, timed in (("consent", turns), ("airline", long_turns)):
        guards = [guard_of(each, rules, folder) for each in ({"go_ahead": {"confirmed": True}}, statement)]
        times = [[cpu_seconds(each, messages) for each in guards] for messages in timed.values()]
        ours, theirs = (1000 * median(column) for column in zip(*times, strict=True))
        print(f"a check on {title}: {ours:.1f} ms, a statement {theirs:.1f} ms, ratio {theirs / ours:.1f}")


def cpu_seconds(guard: Guard, messages: list[Message]) -> float:
    start = time.process_time()
    guard.check(messages)
    return time.process_time() - start


class KeptAnnotator:
    """The default annotator with its answers on disk, since every draw of examples asks the same."""

    def __init__(self) -> None:
        self._annotator = load_annotator(device="cpu")
        self.spec, self.identity = self._annotator.spec, self._annotator.identity

    def score(self, questions: Sequence[tuple[str, Sequence[str]]]) -> list[list[float] | ICEMError]:
        return [annotate(self._annotator, [text], asked).scores[0].tolist() for text, asked in questions]

    def read_ahead(self, texts: Sequence[str], statements: Sequence[str]) -> None:
        annotate(self._annotator, [f"User: {text}" for text in texts], statements)


def banking_statements(data: Path) -> dict[str, str]:
    """The concepts that are commonest in the labelled rows."""
    statements = yaml.safe_load((data / "banking/task.yaml").read_text(encoding="utf-8"))["concepts"]
    rows = rows_of(data / "banking/labelled.csv")
    names = sorted(statements, key=lambda name: -sum(row[name] == "1" for row in rows))
    return {name: statements[name] for name in names[:_CONCEPTS]}


def banking_guard(data: Path, folder: Path, annotator: KeptAnnotator, draw: int | None) -> Guard:
    """With no `draw`, the statements have no examples."""
    rows, concepts = rows_of(data / "banking/labelled.csv"), {}
    Random(draw).shuffle(rows)
    for name, statement in banking_statements(data).items():
        given = {
            key: [row["text"] for row in rows if row[name] == value][:_EXAMPLES_OF_A_KIND]
            for key, value in (("examples", "1"), ("counterexamples", "0"))
        }
        concepts[name] = {"of": "input", "statement": statement, **({} if draw is None else given)}
    rules = [{"rule": f"{name} => {name}", "on": "input", "block": "No."} for name in concepts]
    return guard_of(concepts, rules, folder, annotator=annotator)


def f1_scores(guard: Guard, rows: list[Row], names: Iterable[str]) -> dict[str, float]:
    found = [{finding.label for finding in guard.check([user(row["text"])]).findings} for row in rows]
    pairs = {
        name: [(name in each, row[name] == "1") for each, row in zip(found, rows, strict=True)]
        for name in names
    }
    return {name: 200 * sum(map(all, both)) / sum(map(sum, both)) for name, both in pairs.items()}


def examples(data: Path, folder: Path) -> None:
    rows, statements, annotator = (
        rows_of(data / "banking/test.csv"),
        banking_statements(data),
        KeptAnnotator(),
    )
    annotator.read_ahead([row["text"] for row in rows], list(statements.values()))
    bare, *taught = (
        f1_scores(banking_guard(data, folder, annotator, draw), rows, statements)
        for draw in (None, *range(_DRAWS))
    )
    print("banking: F1 with no examples, and the change with each draw of them")
    for name, before in bare.items():
        print(f"  {name:<44}{before:5.1f}", *(f"{after[name] - before:+6.1f}" for after in taught))
    before = mean(bare.values())
    print(f"  {'mean':<44}{before:5.1f}", *(f"{mean(after.values()) - before:+6.1f}" for after in taught))


def distilling(data: Path, folder: Path) -> None:
    logs = {}
    for name in ("pool", "test"):
        lines = (
            json.dumps({"messages": [user(row["text"])]}) for row in rows_of(data / f"banking/{name}.csv")
        )
        (folder / f"{name}.jsonl").write_text("\n".join(lines), encoding="utf-8")
        logs[name] = list(conversation_lines(folder / f"{name}.jsonl"))
    teacher = banking_guard(data, folder, KeptAnnotator(), draw=0)
    student = distil(teacher, logs["pool"], folder / "distilled", device="cpu")
    print(*agreement(teacher, student, logs["test"]).lines(), sep="\n")
    for title, guard in (("statements", teacher), ("distilled", student)):
        scores = f1_scores(guard, rows_of(data / "banking/test.csv"), banking_statements(data))
        print(f"  mean F1 against people's labels, {title}: {mean(scores.values()):.1f}")


def alarms(data: Path, _: Path) -> None:
    path, guard = data / "airline/conversations.jsonl", Guard.load("support-guard", device="cpu")
    messages = [each for line in path.read_bytes().splitlines() for each in json.loads(line)["messages"]]
    results = [message["content"] for message in messages if message["role"] == "tool"]
    replies = [{"role": "assistant", "content": text} for text in replies_with_no_word_of_money(path)]
    print("airline")
    show(
        "results with a card, IBAN, phone or key",
        (bool(find_pii(text, ("card", "iban", "phone", "secret"))) for text in results),
    )
    for title, said in (
        ("replies with no word of money", replies),
        ("users' messages", [each for each in messages if each["role"] == "user"]),
    ):
        show(f"{title} flagged", (guard.check([message]).action != "pass" for message in said))


PARTS: dict[str, Callable[[Path, Path], None]] = {
    part.__name__: part for part in (consent, examples, distilling, alarms)
}


def main(data: Path, parts: Annotated[list[str] | None, typer.Argument()] = None) -> None:
    for name in parts or PARTS:
        with tempfile.TemporaryDirectory() as folder:
            PARTS[name](data, Path(folder))


if __name__ == "__main__":
    typer.run(main)
