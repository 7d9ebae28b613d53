"""Measure the paper's tables: python -m benchmarks.paper DATA_FOLDER. docs/paper.md has the method."""

import json
import logging
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import get_args

import pandas as pd

from benchmarks.paper.corpora import SOURCES, read_corpus
from benchmarks.paper.experiments import Experiment, Setup, run_experiment, write_json
from benchmarks.paper.figures import draw_corrections, draw_efficiency
from benchmarks.paper.tables import all_tables
from icem_guard import ICEMError
from icem_guard.compute.devices import choose_device

logger = logging.getLogger(__name__)


def main(arguments: Sequence[str] | None = None) -> None:
    options = _parser().parse_args(arguments)
    if not find_spec("xgboost"):
        logger.warning("CBM+XG is left out. To measure it, install icem-guard[xgboost].")
    for name in options.data_sets:
        _run(name, options)
    # Earlier runs into this folder count too, so data sets can be run apart, each with its own flags.
    files = sorted((options.out / "records").glob("*.json"))
    records = pd.DataFrame([record for file in files for record in json.loads(file.read_bytes())])
    if records.empty:
        raise ICEMError("These data sets have none of these experiments, so nothing was measured.")
    tables = all_tables(records)
    (options.out / "tables.md").write_text(tables, encoding="utf-8")
    draw_efficiency(records, options.out / "concept-labels.png")
    draw_corrections(records, options.out / "corrections.png")
    print(tables)


def _run(name: str, options: Namespace) -> None:
    corpus = read_corpus(options.folder, SOURCES[name])
    setup = Setup(
        encoder=options.encoder or SOURCES[name].model,
        in_context=options.in_context,
        frozen=options.frozen,
        epochs=options.epochs,
        annotator=options.annotator or SOURCES[name].model,
        annotate=options.annotate,
        annotate_test=options.annotate_test,
        seeds=options.seeds,
        device=choose_device(options.device),
        cache=options.out / "cache",
    )
    for experiment in options.experiments:
        needs_labels = experiment in ("supervised", "efficiency")
        # The paper has no cebab8. It is here for the rule measures, which are supervised.
        if (needs_labels and not corpus.has_concept_labels) or (
            name == "cebab8" and experiment != "supervised"
        ):
            continue
        records = run_experiment(corpus, experiment, setup)
        write_json(
            options.out / "records" / f"{name}-{experiment}.json",
            [{"data": name, "experiment": experiment, **record} for record in records],
        )


def _positive(typed: str) -> int:
    if int(typed) < 1:
        raise ValueError(typed)
    return int(typed)


def _parser() -> ArgumentParser:
    parser = ArgumentParser(prog="python -m benchmarks.paper", description=__doc__)
    add, experiments = parser.add_argument, get_args(Experiment)
    add("folder", type=Path, help="holds cebab/, multiemo_it/, drug/ and depression/")
    add("--out", type=Path, default=Path("build/paper"), help="where results and unfinished work are kept")
    add("--data-sets", nargs="+", choices=list(SOURCES), default=list(SOURCES))
    add("--experiments", nargs="+", choices=experiments, default=experiments)
    add("--seeds", type=_positive, default=5)
    add("--encoder", help="in place of each data set's own")
    add("--in-context", action="store_true", help="read sentences together, and not each alone")
    tuning = parser.add_mutually_exclusive_group().add_argument
    tuning("--frozen", action="store_true", help="do not tune the encoder")
    tuning("--epochs", type=_positive, help="of tuning")
    add("--annotator", help="in place of each data set's own")
    add(
        "--annotate",
        type=_positive,
        metavar="ROWS",
        help="annotate only this many training rows",
    )
    add(
        "--annotate-test",
        type=_positive,
        metavar="ROWS",
        help="validate and test self-supervised models on only this many",
    )
    add("--device", help="for the encoder and the annotator")
    return parser


if __name__ == "__main__":
    logging.basicConfig(format="%(message)s")
    try:
        main()
    except ICEMError as error:
        sys.exit(str(error))
