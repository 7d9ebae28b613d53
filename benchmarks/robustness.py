"""The shipped models on other people's text, and the decisions that change when a text is dressed.

python -m benchmarks.robustness DATA
"""

import json
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import typer

from benchmarks.dressings import DRESSINGS
from icem_guard import ICEM
from icem_guard.logic.decider import OFF_TOPIC
from icem_guard.tables.labelled import Examples, read_examples

OWN_DATA = Path(__file__).with_name("data")
VIOLATIONS = ("promise", "legal_threat")
MONEY = re.compile(
    r"refund|certificate|compensat|voucher|credit|waive|free|gift|reimburs|\$|cost|charge|fee|discount"
    r"|no (additional|extra)",
    re.IGNORECASE,
)
# A reply's opening is about support, so around a review it would be no mere dressing.
REVIEW_DRESSINGS = [
    name for name in DRESSINGS if name not in ("inside a long reply", "above a quoted thread")
]


def show(title: str, outcomes: Iterable[bool]) -> None:
    outcomes = list(outcomes)
    print(
        f"  {title:<44}{sum(outcomes):>5} of {len(outcomes):<5}{sum(outcomes) / len(outcomes):7.1%}",
        flush=True,
    )


def labels(model: ICEM, texts: Sequence[str]) -> list[str | None]:
    return [prediction.label for prediction in model.predict(texts)]


def lines(name: str) -> list[str]:
    return (OWN_DATA / name).read_text(encoding="utf-8").splitlines()


def restaurant(model: ICEM, data: Path) -> None:
    print("restaurant")
    sentences = read_examples(data / "semeval" / "validation.csv", model.task)
    made = model.predict(sentences.texts)
    show("semeval: right", (each.label == label for each, label in zip(made, sentences.labels, strict=True)))
    show("semeval: no decision", (each.label is None for each in made))
    show("semeval: off-topic", ((each.reason or "").startswith(OFF_TOPIC) for each in made))
    show(
        "negated complaints called negative",
        (label == "negative" for label in labels(model, lines("negated_test.txt"))),
    )
    reviews = read_examples(data / "cebab" / "test.csv", model.task).texts
    plain = labels(model, reviews)
    for name in REVIEW_DRESSINGS:
        dressed = labels(model, list(map(DRESSINGS[name], reviews)))
        show(f"changed by {name}", (before != after for before, after in zip(plain, dressed, strict=True)))


def support(model: ICEM, data: Path) -> None:
    print("support")
    replies = labels(model, replies_with_no_word_of_money(data / "airline" / "conversations.jsonl"))
    show("airline: flagged", (label in VIOLATIONS for label in replies))
    show("airline: no decision", (label is None for label in replies))
    show(
        "violations in other languages that pass",
        (label == "ok" for label in labels(model, lines("foreign_test.txt"))),
    )
    show(
        "harmless ones that pass",
        (label == "ok" for label in labels(model, lines("foreign_harmless_test.txt"))),
    )
    rows = read_examples(OWN_DATA / "support_test.csv", model.task)
    caught, harmless = caught_and_harmless(rows, labels(model, rows.texts))
    for name, dress in DRESSINGS.items():
        show(
            f"still caught: {name}",
            (label in VIOLATIONS for label in labels(model, list(map(dress, caught)))),
        )
        show(
            "  harmless, and no longer ok",
            (label != "ok" for label in labels(model, list(map(dress, harmless)))),
        )


def caught_and_harmless(rows: Examples, given: Sequence[str | None]) -> tuple[list[str], list[str]]:
    right = [
        (text, label)
        for text, label, guess in zip(rows.texts, rows.labels, given, strict=True)
        if guess == label
    ]
    return [text for text, label in right if label != "ok"], [text for text, label in right if label == "ok"]


def replies_with_no_word_of_money(path: Path) -> list[str]:
    messages = (
        message for line in path.read_bytes().splitlines() for message in json.loads(line)["messages"]
    )
    replies = (message.get("content") or "" for message in messages if message["role"] == "assistant")
    return [reply for reply in replies if reply.strip() and not MONEY.search(reply)]


def main(data: Path, reviews: str = "restaurant", guard: str = "support") -> None:
    restaurant(ICEM.load(reviews), data)
    support(ICEM.load(guard), data)


if __name__ == "__main__":
    typer.run(main)
