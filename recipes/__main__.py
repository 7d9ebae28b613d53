"""Trains the shipped classifiers again, in place: python -m recipes DATA [NAME ...]"""

import argparse
import csv
import logging
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from icem_guard import ICEM, Policy, Task
from icem_guard.compute.arrays import logit
from icem_guard.compute.devices import choose_device
from icem_guard.compute.progress import bars_or
from icem_guard.llms import DEFAULT_LLM
from icem_guard.logic.calibration import Scaling
from icem_guard.logic.parts import Parts, text_marks
from icem_guard.logic.rules import chance_above
from icem_guard.logic.scores import score_lines
from icem_guard.nn.heads.base import TrainingRows
from icem_guard.nn.heads.rule import RuleHead
from icem_guard.nn.heads.rulebook import OrderedList
from icem_guard.reading.pooling import mean_window
from icem_guard.reading.topic_test import PLAINLY_FOUND
from icem_guard.saved.folders import write_model
from icem_guard.saved.loading import load_networks
from icem_guard.tables.labelled import Examples, read_examples
from icem_guard.training.pipeline import Training
from icem_guard.training.scoring import with_record
from icem_guard.training.settings import Settings
from icem_guard.training.splits import label_indices, stratified_order

ROOT = Path(__file__).parents[1]
# CEBaB's training rows mark fewer aspects than its validation rows, so scores calibrated on them run low.
# These scores become one half. A complaint needs more, since a false one gets an apology.
_TRUE_ENOUGH = {"positive": 1 / 5, "negative": 1 / 3}
# People's concept labels calibrate the LLM on the first rows. It annotates the next, and the rest have none.
_ROWS_WITH_CONCEPTS, _ANNOTATED_ROWS, _ROWS_FOR_THE_HEAD = 100, 600, 1_500
_PROMPTEOL = "prompteol:HuggingFaceTB/SmolLM2-360M-Instruct"
_BEST_SEED_ON_VALIDATION = 2  # of three
_MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


def restaurant(data: Path) -> Parts:
    task, written = Task.load(ROOT / "models/restaurant"), ROOT / "recipes/restaurant"
    rows = Examples.joined(
        with_further_concepts(
            task, read_examples(data / "cebab/train.csv", task), written / "cebab_concepts.csv"
        ),
        read_examples(written / "train.csv", task),
        read_examples(written / "no_verdict.csv", task.model_copy(update={"labels": ()})),
    )
    validation = Examples.joined(
        *(read_examples(at / "validation.csv", task) for at in (data / "cebab", written))
    )
    with bars_or(None) as progress:
        training = Training(task, Settings(epochs=4), None, choose_device(None), progress)
        parts, read = training.fit_reader(rows, [], "supervised")
        parts = parts.with_weights({"memory.labelled": parts.weights["memory.texts"]})
        scaling = parts.manifest.concepts
        lines = np.array([_TRUE_ENOUGH[str(task.supported_label(name))] for name in task.concepts])
        parts = parts.updated(
            concepts=Scaling(scale=scaling.scale, shift=(scaling.shift - logit(lines)).tolist())
        )
        parts = parts.with_weights({"topic.plainly_found": chance_above(PLAINLY_FOUND, lines)})
        read = read._replace(scores=chance_above(read.scores, lines))
        return training.scored(OrderedList.fit(parts, read, 0, progress), validation)


def with_further_concepts(task: Task, reviews: Examples, path: Path) -> Examples:
    """Fills the columns that CEBaB lacks. The file names the true concepts of each review that has any."""
    with path.open(encoding="utf-8") as file:
        true = {int(row["hash"]): row["true"].split() for row in csv.DictReader(file)}
    further = [
        [name in true.get(mark, ()) for name in task.concepts] for mark in text_marks(reviews.texts).tolist()
    ]
    lacking = np.isnan(reviews.concepts).all(axis=0)
    return replace(reviews, concepts=np.where(lacking, further, reviews.concepts))


def restaurant_llm(data: Path) -> Parts:
    """Annotations are cached as they come, so a run that is stopped goes on from there."""
    task = Task.load(ROOT / "models/restaurant-llm")
    reviews = read_examples(data / "cebab/train.csv", task)
    order = stratified_order(label_indices(task, reviews), seed=0)
    reviews.concepts[order[_ROWS_WITH_CONCEPTS:]] = np.nan
    annotated, further = map(reviews.subset, np.split(order[:_ROWS_FOR_THE_HEAD], [_ANNOTATED_ROWS]))
    with bars_or(None) as progress:
        settings = Settings(head="rule", encoder=_PROMPTEOL)
        training = Training(task, settings, DEFAULT_LLM, choose_device(None), progress)
        parts, read = training.fit_reader(annotated, [], "generative")
        marks = np.unique(text_marks(annotated.texts + further.texts))
        parts = parts.with_weights({"memory.texts": marks, "memory.labelled": marks})
        # These are read as new texts will be, errors and all, so the head learns how far to trust a concept.
        reading, encoded = load_networks(parts, None, training.device)[0].read_encoded(further.texts)
        assert encoded is not None
        vectors = mean_window(encoded.vectors, encoded.cut.windows.counts)
        held_out = np.zeros(len(further), dtype=bool)
        more = reading.scores, vectors, label_indices(task, further), further.concepts, held_out
        rows = TrainingRows(*map(np.concatenate, zip(read, more, strict=True)))
        parts = RuleHead.fit(parts, rows, _BEST_SEED_ON_VALIDATION, progress)
        # The reader's own directions stand in for these, which keeps the folder under 5 MB.
        parts = without(parts, "concepts.directions")
        return training.scored(parts, read_examples(data / "cebab/validation.csv", task))


def without(parts: Parts, named: str) -> Parts:
    """Less the weights that have this in their names."""
    return replace(parts, weights={name: array for name, array in parts.weights.items() if named not in name})


def support(_: Path, name: str = "support", **options: Any) -> Parts:
    """With no topic test: a support message may be about anything, and must still be judged."""
    task, written = Task.load(ROOT / "models" / name), ROOT / "chains/support_data"
    validation = read_examples(written / "validation.csv", task)
    trained = ICEM.train(task, written / "train.csv", validation=validation, **options).decider.parts
    parts = without(trained, "topic.")
    reader, head = load_networks(parts, None, "cpu")
    return with_record(
        parts, head, reader.read(validation.texts), label_indices(task, validation), validation.concepts
    )


RECIPES: dict[str, Callable[[Path], Parts]] = {
    "restaurant": restaurant,
    "restaurant-llm": restaurant_llm,
    "support": support,
    "support-multilingual": partial(support, name="support-multilingual", encoder=_MULTILINGUAL, epochs=3),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="The data folder.")
    parser.add_argument("names", nargs="*", default=list(RECIPES), metavar="NAME")
    options = parser.parse_args()
    logging.basicConfig(format="%(message)s")
    logging.getLogger("icem_guard").setLevel(logging.INFO)
    for name in options.names:
        parts, folder = RECIPES[name](options.data), ROOT / "models" / name
        policy = folder / "policy.yaml"
        write_model(parts, Policy.load(policy, parts.task) if policy.exists() else Policy(), folder)
        print(name, *score_lines(parts.manifest), sep="\n")


if __name__ == "__main__":
    main()
