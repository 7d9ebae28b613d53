"""Training with no concept labels, on CEBaB with its concept columns hidden.

python -m benchmarks.annotation DATA/cebab ROUTE
"""

import resource
import time
from dataclasses import replace
from pathlib import Path
from typing import Literal

import numpy as np
import typer

from icem_guard import ICEM, Task
from icem_guard.compute.arrays import logit
from icem_guard.compute.progress import Bars
from icem_guard.logic.calibration import fit_concept_scaling
from icem_guard.reading.annotators import load_annotator
from icem_guard.reading.annotators.cache import annotate
from icem_guard.tables.labelled import Examples, read_examples
from icem_guard.training.splits import stratified_order

SMALL_LLM = "HuggingFaceTB/SmolLM2-360M-Instruct"
LARGE_LLM = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
TASK = Task.load("restaurant-llm")
STATEMENTS = [concept.statement for concept in TASK.concepts.values()]


def draw(folder: Path, split: str, rows: int | None) -> Examples:
    examples = read_examples(folder / f"{split}.csv", TASK)
    return examples.subset(stratified_order(np.array(examples.labels), seed=0)[:rows])


def hide_concepts(examples: Examples) -> Examples:
    return replace(examples, concepts=np.full_like(examples.concepts, np.nan))


def report_annotator(name: str | None, test: Examples, calibration: Examples | None = None) -> None:
    annotator = load_annotator(name)
    logits = logit(annotate(annotator, test.texts, STATEMENTS, progress=Bars()).scores)
    print(f"annotator on {len(test)} rows: concepts {((logits > 0) == test.concepts).mean():.2%}")
    if calibration:
        known = logit(annotate(annotator, calibration.texts, STATEMENTS, progress=Bars()).scores)
        logits = fit_concept_scaling(known, calibration.concepts).rescale(logits)
        print(f"calibrated on {len(calibration)} rows: concepts {((logits > 0) == test.concepts).mean():.2%}")


def report_model(model: ICEM, test: Examples) -> None:
    predictions = model.predict(test.texts)
    right = np.mean([p.label == label for p, label in zip(predictions, test.labels, strict=True)])
    undecided = np.mean([p.label is None for p in predictions])
    concepts = (np.array([list(p.concepts.values()) for p in predictions]) > 0.5) == test.concepts
    print(f"validation: {model.scores}")
    print(f"{len(test)} rows: label {right:.2%}, undecided {undecided:.2%}, concepts {concepts.mean():.2%}")


def main(
    folder: Path,
    route: Literal["entailment", "generative", "small-llm", "large-llm", "ship"],
    rows: int | None = None,
    max_annotate: int | None = None,
    test_rows: int | None = None,
    out: Path | None = None,
) -> None:
    """`rows` draws that many training rows, and `test_rows` bounds what an annotator is scored on."""
    test, train = draw(folder, "test", None), hide_concepts(draw(folder, "train", rows))
    scored = draw(folder, "test", test_rows)
    if route == "entailment":
        return report_annotator(None, scored)
    if route == "large-llm":
        return report_annotator(LARGE_LLM, scored, draw(folder, "validation", 50))
    started = time.perf_counter()
    if route == "generative":
        model = ICEM.train(TASK, train, max_annotate=max_annotate)
    else:
        if route == "ship":  # These calibrate the annotator.
            train.concepts[:50] = draw(folder, "train", 50).concepts
        model = ICEM.train(
            TASK,
            train,
            validation=draw(folder, "validation", 150),
            head="rule",
            encoder=f"prompteol:{SMALL_LLM}",
            annotator=LARGE_LLM if route == "ship" else SMALL_LLM,
            max_annotate=max_annotate,
        )
    if out:
        model.save(out)
    usage = resource.getrusage(resource.RUSAGE_SELF)
    minutes, cpu_minutes = (time.perf_counter() - started) / 60, (usage.ru_utime + usage.ru_stime) / 60
    print(f"{minutes:.1f} minutes, {cpu_minutes:.1f} CPU minutes, at most {usage.ru_maxrss / 1e6:.1f} GB")
    report_model(model, test)
    if route == "small-llm":
        report_annotator(SMALL_LLM, scored)
    return None


if __name__ == "__main__":
    typer.run(main)
