"""What `evaluate` does not measure about the shipped model: its reasons, off-topic texts, and evidence.

python -m benchmarks.rules DATA
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated

import typer

from icem_guard import ICEM, Prediction, Rule
from icem_guard.logic.results import Span
from icem_guard.logic.rules import TRUE_ABOVE
from icem_guard.tables.cells import cell_text
from icem_guard.tables.sources import open_table

ASPECTS = {"bad_portions"} | {
    f"{side}_{aspect}"
    for side in ("good", "bad")
    for aspect in ("food", "ambiance", "service", "noise", "price")
}


def rules_that_need_an_aspect(book: Sequence[Rule], readings: Sequence[Mapping[str, float]]) -> set[Rule]:
    """Those with a true aspect whose removal from the rule changes the label of one of these texts."""

    def label(found: Mapping[str, float], without: tuple[Rule, str] | None = None) -> str | None:
        met = (
            rule
            for rule in book
            if rule.holds({**found, without[1]: 1} if without and without[0] == rule else found)
        )
        return next((rule.label for rule in met), None)

    return {
        rule
        for rule in book
        for name, value in rule.literals.items()
        if value and name in ASPECTS and any(label(found, (rule, name)) != label(found) for found in readings)
    }


def print_reasons(model: ICEM, tested: Sequence[Prediction], validation: Sequence[Prediction]) -> None:
    book = [entry.rule for entry in model.rules()]
    print(f"Rules: {len(book)}, of at most {max(len(rule.literals) for rule in book)} literals")
    decided = [made for made in tested if made.label]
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
    rests = [
        (name, _without(review, [span for owner, span in made.spans() if owner == name]), review)
        for review, made in zip(reviews, model.predict(reviews, evidence=True), strict=True)
        for name, score in made.concepts.items()
        if score > TRUE_ABOVE
    ]
    emptied = sum(not any(map(str.isalnum, rest)) for _, rest, _ in rests)
    turned = sum(
        not rest.strip() or model.predict(rest).concepts[name] <= TRUE_ABOVE for name, rest, _ in rests
    )
    share = sum(1 - len(rest) / len(review) for _, rest, review in rests) / len(rests)
    print(f"Deleting the evidence makes its concept false: {turned} of {len(rests)}")
    print(f"It is {share:.0%} of a review on average, and all of it in {emptied}")


def _without(text: str, spans: Sequence[Span]) -> str:
    return "".join(each for at, each in enumerate(text) if not any(start <= at < end for start, end in spans))


if __name__ == "__main__":
    typer.run(main)
