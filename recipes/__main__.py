"""Trains the shipped `restaurant` and `support` again, in place: python -m recipes DATA [NAME ...]"""

import argparse
import logging
from collections.abc import Callable
from pathlib import Path

from icem_guard import ICEM, Task
from icem_guard.logic.scores import score_lines
from icem_guard.tables.labelled import Examples, read_examples

ROOT = Path(__file__).parents[1]


def restaurant(data: Path) -> ICEM:
    """The written rows have every concept. They tune the annotator, which fills in those that CEBaB lacks."""
    task, written = Task.load(ROOT / "models/restaurant"), ROOT / "recipes/restaurant"
    rows = Examples.joined(
        read_examples(data / "cebab/train.csv", task),
        read_examples(written / "train.csv", task),
        read_examples(
            written / "no_verdict.csv",
            Task(
                name=task.name, concepts={name: concept.statement for name, concept in task.concepts.items()}
            ),
        ),
    )
    validation = [read_examples(folder / "validation.csv", task) for folder in (data / "cebab", written)]
    return ICEM.train(task, rows, validation=Examples.joined(*validation), epochs=4)


def support(_: Path) -> ICEM:
    folder, written = ROOT / "models/support", ROOT / "chains/support_data"
    model = ICEM.train(folder, written / "train.csv", validation=written / "validation.csv")
    return model.with_policy(folder / "policy.yaml")


RECIPES: dict[str, Callable[[Path], ICEM]] = {"restaurant": restaurant, "support": support}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="The data folder.")
    parser.add_argument("names", nargs="*", default=list(RECIPES), metavar="NAME")
    options = parser.parse_args()
    logging.basicConfig(format="%(message)s")
    logging.getLogger("icem_guard").setLevel(logging.INFO)
    for name in options.names:
        model = RECIPES[name](options.data)
        model.save(ROOT / "models" / name)
        print(name, *score_lines(model.decider.parts.manifest), sep="\n")


if __name__ == "__main__":
    main()
