"""Training with no concept labels, on CEBaB's four `good_*` concepts with their columns hidden.

python -m benchmarks.annotation DATA/cebab ROUTE
"""

from dataclasses import replace
from pathlib import Path
from typing import Literal

import numpy as np
import typer

from icem_guard import ICEM, Task
from icem_guard.compute.progress import Bars
from icem_guard.llms import DEFAULT_LLM
from icem_guard.reading.annotators import load_annotator
from icem_guard.reading.annotators.cache import annotate
from icem_guard.tables.labelled import Examples, read_examples
from icem_guard.training.splits import stratified_order

_EIGHT = Task.load("restaurant-llm")
_FOUR = {name: concept for name, concept in _EIGHT.concepts.items() if name.startswith("good_")}
TASK = _EIGHT.model_copy(update={"concepts": _FOUR})


def draw(folder: Path, split: str, rows: int | None) -> Examples:
    examples = read_examples(folder / f"{split}.csv", TASK)
    return examples.subset(stratified_order(np.array(examples.labels), seed=0)[:rows])


def report_annotator(name: str | None, test: Examples) -> None:
    statements = [concept.statement for concept in _FOUR.values()]
    scores = annotate(load_annotator(name), test.texts, statements, progress=Bars()).scores
    print(f"annotator on {len(test)} rows: concepts {((scores > 0.5) == test.concepts).mean():.2%}")


def report_model(model: ICEM, test: Examples) -> None:
    predictions = model.predict(test.texts)
    right = np.mean([p.label == label for p, label in zip(predictions, test.labels, strict=True)])
    undecided = np.mean([p.label is None for p in predictions])
    concepts = (np.array([[p.concepts[name] for name in _FOUR] for p in predictions]) > 0.5) == test.concepts
    print(f"{len(test)} rows: label {right:.2%}, undecided {undecided:.2%}, concepts {concepts.mean():.2%}")


def main(
    folder: Path,
    route: Literal["entailment", "llm", "generative"],
    rows: int | None = None,
    max_annotate: int | None = None,
    test_rows: int | None = None,
    llm: str = DEFAULT_LLM,
) -> None:
    """`rows` and `test_rows` draw that many for training and for the score."""
    test = draw(folder, "test", test_rows)
    if route == "generative":
        train = draw(folder, "train", rows)
        hidden = replace(train, concepts=np.full_like(train.concepts, np.nan))
        report_model(ICEM.train(TASK, hidden, max_annotate=max_annotate), test)
    else:
        report_annotator(llm if route == "llm" else None, test)


if __name__ == "__main__":
    typer.run(main)
