"""What few labels teach us, beside a logistic regression and SetFit on the same rows and encoder.

python -m benchmarks.teaching DATA [--part banking|unlabelled|clinc|suggest] [--split validation]
"""

import logging
import resource
import statistics
import time
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import numpy as np
import typer
from matplotlib.figure import Figure
from sentence_transformers import SentenceTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.multiclass import OneVsRestClassifier

from icem_guard import ICEM, Task
from icem_guard.compute.arrays import Array
from icem_guard.compute.hub import fetch
from icem_guard.evaluation.suggestions import worth_labelling
from icem_guard.logic.rules import TRUE_ABOVE
from icem_guard.reading.encoders import DEFAULT_ENCODER
from icem_guard.tables.labelled import Examples, read_examples
from icem_guard.training.splits import label_indices

PLOT = Path(__file__).parents[1] / "docs" / "images" / "suggest.png"
SIZES = (104, 150, 200, 300)


class Field:
    def __init__(self, folder: Path, split: str) -> None:
        self.folder, self.task = folder, Task.load(folder / "task.yaml")
        self.tested = self.rows(split)

    def rows(self, name: str) -> Examples:
        return read_examples(self.folder / f"{name}.csv", self.task)

    def truth(self, rows: Examples) -> Array:
        return label_indices(self.task, rows) if self.task.labels else rows.concepts.astype(int)

    def score(self, given: Any) -> float:
        """Micro F1, which for one label to a text is the accuracy."""
        return 100 * float(f1_score(self.truth(self.tested), np.asarray(given), average="micro"))

    def score_model(self, model: ICEM) -> float:
        made, labels = model.predict(self.tested.texts), self.task.labels
        if labels:
            return self.score([labels.index(each.label) if each.label else -1 for each in made])
        return self.score([[score > TRUE_ABOVE for score in each.concepts.values()] for each in made])


@cache
def frozen_encoder() -> SentenceTransformer:
    return SentenceTransformer(str(fetch(DEFAULT_ENCODER).folder))


def balanced_head(field: Field, freedom: float) -> Any:
    head = LogisticRegression(C=freedom, class_weight="balanced", max_iter=1_000)
    return head if field.task.labels else OneVsRestClassifier(head)


def baselines(field: Field, rows: Examples) -> None:
    from datasets import Dataset
    from setfit import SetFitModel, Trainer, TrainingArguments

    known, tested = frozen_encoder().encode(rows.texts), frozen_encoder().encode(field.tested.texts)
    for freedom in (1, 10, 100):
        given = balanced_head(field, freedom).fit(known, field.truth(rows)).predict(tested)
        print(f"  logistic regression, C={freedom}: {field.score(given):.1f}", flush=True)
    setfit = SetFitModel(
        model_body=SentenceTransformer(str(fetch(DEFAULT_ENCODER).folder)),
        model_head=balanced_head(field, 1),
        multi_target_strategy=None if field.task.labels else "one-vs-rest",
    )
    data = Dataset.from_dict({"text": rows.texts, "label": field.truth(rows).tolist()})
    with TemporaryDirectory() as folder:
        arguments = TrainingArguments(
            output_dir=folder, num_iterations=20, save_strategy="no", report_to="none"
        )
        Trainer(model=setfit, args=arguments, train_dataset=data).train()
    print(f"  SetFit: {field.score(setfit.predict(field.tested.texts)):.1f}", flush=True)


def ours(field: Field, train: Callable[[], ICEM]) -> None:
    began = time.perf_counter()
    model = train()
    minutes, peak = (
        (time.perf_counter() - began) / 60,
        resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6,
    )
    print(f"  ours: {field.score_model(model):.1f}, trained in {minutes:.1f} min and {peak:.1f} GB")
    shipped = ICEM.load("restaurant")
    ratios = [seconds(model, text) / seconds(shipped, text) for text in field.tested.texts]
    print(f"  one text takes {statistics.median(ratios):.2f} times as long as with `restaurant`", flush=True)


def seconds(model: ICEM, text: str) -> float:
    began = time.perf_counter()
    model.predict(text)
    return time.perf_counter() - began


def banking(data: Path, split: str) -> None:
    field = Field(data / "banking", split)
    ours(field, partial(ICEM.train, field.task, field.rows("labelled"), unlabelled=field.folder / "pool.csv"))
    baselines(field, field.rows("labelled"))


def unlabelled(data: Path, split: str) -> None:
    field = Field(data / "banking", split)
    ours(field, partial(ICEM.train, field.task, unlabelled=field.folder / "pool.csv"))


def clinc(data: Path, split: str) -> None:
    field = Field(data / "clinc", split)
    ours(field, partial(ICEM.train, field.task, field.rows("train")))
    baselines(field, field.rows("train"))


def suggest(data: Path, split: str) -> None:
    """The pool's own columns play the person. Every point is a training, so none tunes or has a teacher."""
    field = Field(data / "banking", split)
    first, pool = field.rows("labelled"), field.rows("pool")

    def trained(rows: list[int]) -> ICEM:
        taken = Examples.joined(first, pool.subset(np.array(rows, dtype=int)))
        return ICEM.train(
            field.task, taken, validation=field.rows("validation"), tune=False, progress=lambda *_: None
        )

    chosen: list[int] = []
    model = trained(chosen)
    curves = {"suggested": [field.score_model(model)], "at random": [field.score_model(model)]}
    shuffles = [np.random.default_rng(seed).permutation(len(pool)).tolist() for seed in range(3)]
    for size in SIZES[1:]:
        left = [row for row in range(len(pool)) if row not in chosen]
        texts, wanted = [pool.texts[row] for row in left], size - len(first) - len(chosen)
        chosen += [left[at] for at in worth_labelling(texts, model.predict(texts), wanted)]
        model = trained(chosen)
        curves["suggested"].append(field.score_model(model))
        curves["at random"].append(
            statistics.mean(field.score_model(trained(rows[: len(chosen)])) for rows in shuffles)
        )
        print(
            f"  {size} rows:",
            ", ".join(f"{name} {curve[-1]:.1f}" for name, curve in curves.items()),
            flush=True,
        )
    plot(curves)


def plot(curves: dict[str, list[float]]) -> None:
    figure = Figure(figsize=(5, 3), layout="constrained")
    axes = figure.subplots()
    for name, curve in curves.items():
        axes.plot(SIZES, curve, marker="o", label=name)
    axes.set(xlabel="Rows labelled", ylabel="Micro F1")
    axes.legend()
    figure.savefig(PLOT, dpi=120)


PARTS = {part.__name__: part for part in (banking, unlabelled, clinc, suggest)}


def main(data: Path, part: Annotated[list[str] | None, typer.Option()] = None, split: str = "test") -> None:
    logging.basicConfig(format="%(message)s")
    logging.getLogger("icem_guard").setLevel(logging.INFO)
    for name in part or PARTS:
        print(name, flush=True)
        PARTS[name](data, split)


if __name__ == "__main__":
    typer.run(main)
