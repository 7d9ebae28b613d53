"""Trains the shipped `restaurant` and `support` again, in place: python -m recipes DATA [NAME ...]"""

import argparse
import logging
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from icem_guard import ICEM, Policy, Task
from icem_guard.compute.devices import choose_device
from icem_guard.compute.progress import Bars
from icem_guard.logic.parts import Parts
from icem_guard.logic.scores import score_lines
from icem_guard.reading.annotators import load_annotator
from icem_guard.reading.loading import load_networks
from icem_guard.saved.folders import write_model
from icem_guard.tables.labelled import Examples, read_examples
from icem_guard.training.rows import with_task_examples
from icem_guard.training.scoring import with_record
from icem_guard.training.settings import Settings
from icem_guard.training.splits import label_indices
from icem_guard.training.teaching.teacher import Teacher

ROOT = Path(__file__).parents[1]


def restaurant(data: Path) -> Parts:
    """The written rows have every concept. They tune the annotator, which fills in those that CEBaB lacks."""
    task, written = Task.load(ROOT / "models/restaurant"), ROOT / "recipes/restaurant"
    rows = Examples.joined(
        read_examples(data / "cebab/train.csv", task),
        read_examples(written / "train.csv", task),
        read_examples(written / "no_verdict.csv", task.model_copy(update={"labels": ()})),
    )
    validation = Examples.joined(
        *(read_examples(at / "validation.csv", task) for at in (data / "cebab", written))
    )
    teacher = Teacher(
        task, with_task_examples(task, rows), load_annotator(), Settings(), choose_device(), Bars()
    )
    taught = with_verdicts(task, teacher.teach().subset(np.arange(len(rows))))
    trained = ICEM.train(
        task, taught, validation=with_verdicts(task, validation), regime="supervised", epochs=4
    )
    return trained.decider.parts


def with_verdicts(task: Task, rows: Examples) -> Examples:
    """The overall concepts follow the label, stated or implied, so they catch what names no known aspect."""
    concepts, labels = rows.concepts.copy(), label_indices(task, rows)
    labelled, names = labels >= 0, list(task.concepts)
    for name, label in (("good_overall", "positive"), ("bad_overall", "negative")):
        concepts[labelled, names.index(name)] = labels[labelled] == task.labels.index(label)
    return replace(rows, concepts=concepts)


def support(_: Path) -> Parts:
    """With no topic test: a support message may be about anything, and must still be judged."""
    task, written = Task.load(ROOT / "models/support"), ROOT / "chains/support_data"
    validation = read_examples(written / "validation.csv", task)
    trained = ICEM.train(task, written / "train.csv", validation=validation).decider.parts
    parts = replace(
        trained, weights={name: array for name, array in trained.weights.items() if "topic." not in name}
    )
    reader, head = load_networks(parts, None, "cpu")
    return with_record(
        parts, head, reader.read(validation.texts), label_indices(task, validation), validation.concepts
    )


RECIPES: dict[str, Callable[[Path], Parts]] = {"restaurant": restaurant, "support": support}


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
