"""What `evaluate` does not measure about the shipped model: its reasons, off-topic texts, and evidence.

python -m benchmarks.rules DATA
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated

import typer

from icem_guard import ICEM, Prediction, Rule
from icem_guard.logic.rules import TRUE_ABOVE
from icem_guard.tables.cells import cell_text
from icem_guard.tables.sources import open_table

ASPECTS = {"bad_portions"} | {
    f"{side}_{aspect}"
    for side in ("good", "bad")
    for aspect in ("food", "ambiance", "service", "noise", "price")
}

# Unlike a Rule, it may have no literal left, and then it holds on every text.
Clause = tuple[Mapping[str, bool], str]


def rules_that_need_an_aspect(book: Sequence[Rule], readings: Sequence[Mapping[str, float]]) -> set[Rule]:
    """Those with a true aspect whose removal from the rule changes the label of one of these texts."""

    def labels(clauses: Sequence[Clause]) -> list[str | None]:
        truths = ({(name, score > TRUE_ABOVE) for name, score in found.items()} for found in readings)
        return [
            next((label for literals, label in clauses if literals.items() <= true), None) for true in truths
        ]

    whole: list[Clause] = [(rule.literals, rule.label) for rule in book]
    before, needing = labels(whole), set()
    for place, rule in enumerate(book):
        for aspect in (name for name, value in rule.literals.items() if value and name in ASPECTS):
            rest = {name: value for name, value in rule.literals.items() if name != aspect}
            if labels([*whole[:place], (rest, rule.label), *whole[place + 1 :]]) != before:
                needing.add(rule)
    return needing


def print_reasons(model: ICEM, tested: Sequence[Prediction], validation: Sequence[Prediction]) -> None:
    book = [entry.rule for entry in model.rules()]
    print(f"Rules: {len(book)}, of at most {max(len(rule.literals) for rule in book)} literals")
    decided = [made for made in tested if made.label]
    outcomes: dict[frozenset[str], list[Rule | None]] = {}
    for made in decided:
        true = frozenset(name for name, score in made.concepts.items() if score > TRUE_ABOVE)
        outcomes.setdefault(true, []).append(made.rule)
    alike = sum(len(rules) for rules in outcomes.values() if len(set(rules)) == 1)
    print(f"The same true concepts get the same rule and label: {alike} of {len(decided)}")
    needing = rules_that_need_an_aspect(book, [made.concepts for made in validation if made.label])
    citing = sum(made.rule in needing for made in decided)
    print(f"The rule cites a true aspect that it needs: {citing} of {len(decided)}", flush=True)


def main(
    data: Path, split: str = "test", source: Annotated[str, typer.Option("--model")] = "restaurant"
) -> None:
    model = ICEM.load(source)

    def texts(name: str, part: str = split) -> list[str]:
        return [cell_text(row.cells["text"]) for row in open_table(data / name / f"{part}.csv")]

    print_reasons(model, model.predict(texts("cebab")), model.predict(texts("cebab", "validation")))
    off_topic = {name: texts(name) for name in ("drug", "multiemo_it", "depression")}
    opinions = Path(__file__).parent / "data" / f"opinions_{split}.txt"
    off_topic["opinions"] = opinions.read_text(encoding="utf-8").splitlines()
    for name, others in off_topic.items():
        undecided = sum(prediction.label is None for prediction in model.predict(others))
        print(f"No decision on {name}: {undecided} of {len(others)}", flush=True)
    reviews = texts("cebab")
    deletions = [
        (name, review[:start] + review[end:], (end - start) / len(review))
        for review, prediction in zip(reviews, model.predict(reviews, evidence=True), strict=True)
        for name, (start, end) in (prediction.evidence or {}).items()
    ]
    turned = sum(not rest.strip() or model.predict(rest).concepts[name] <= 0.5 for name, rest, _ in deletions)
    print(f"Deleting the evidence makes its concept false: {turned} of {len(deletions)}")
    print(f"A span's mean share of its review: {sum(share for *_, share in deletions) / len(deletions):.0%}")


if __name__ == "__main__":
    typer.run(main)
