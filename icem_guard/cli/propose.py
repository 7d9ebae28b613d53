"""`icem-guard propose`."""

import logging
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from icem_guard.cli import options
from icem_guard.compute.files import file_errors
from icem_guard.compute.progress import bars_or
from icem_guard.errors import ICEMError
from icem_guard.evaluation.concept_screening import assess_concepts
from icem_guard.logic.missing_concepts import Gap, gap_lines
from icem_guard.logic.task import Concept, Task
from icem_guard.logic.wording import percent, printable
from icem_guard.model import ICEM
from icem_guard.reading.annotators import load_annotator
from icem_guard.tables.labelled import Examples, read_examples

logger = logging.getLogger(__name__)


def propose(
    description: Annotated[str | None, Argument(help="What is to be decided, in a sentence.")] = None,
    labels: Annotated[str | None, Option(help="The labels, separated by commas.")] = None,
    start: Annotated[
        str | None,
        Option("--from", help="Add to this model's task, where texts of --data differ only in their label."),
    ] = None,
    out: Annotated[Path | None, Option(help="The task file to write. By default it is printed.")] = None,
    data: Annotated[
        Path | None, Option(help="Labelled texts, to show the LLM and to try the concepts on.")
    ] = None,
    per_label: Annotated[int, Option(min=1, max=8, help="How many concepts to ask for, for each label.")] = 3,
    llm: options.LLMOption = None,
    annotator: options.AnnotatorOption = None,
    max_annotate: Annotated[int, Option(min=1, help="Try the concepts on at most this many rows.")] = 100,
    text_column: options.TextColumnOption = None,
    label_column: options.LabelColumnOption = None,
    encoding: options.EncodingOption = None,
    device: options.DeviceOption = None,
) -> None:
    """Have an LLM draft a task file for you to edit. A small LLM gives a rough draft."""
    if out and (out.exists() or not out.parent.is_dir()):
        raise ICEMError(f"{out} already exists." if out.exists() else f"There is no folder {out.parent}.")
    from icem_guard.generation.proposal import propose_missing, propose_task

    read = partial(read_examples, text_column=text_column, label_column=label_column, encoding=encoding)
    if start is not None:
        if labels or not data:
            raise ICEMError("--from takes the labels from the model, and needs labelled texts in --data.")
        model = ICEM.load(start, device=device)
        gaps, examples = _gaps(model, read(data, model.task))
        new = propose_missing(model.task, gaps, description, per_label=per_label, llm=llm, device=device)
        task = Task(**{**dict(model.task), "concepts": model.task.concepts | new})
        tried = Task(**{**dict(task), "concepts": new})
    else:
        if description is None or labels is None:
            raise ICEMError("Describe the task and give --labels, or name a model to add to with --from.")
        names = tuple(label for label in labels.split(",") if label.strip())
        draft = Task(name=out.stem if out else "task", labels=names, concepts={"…": Concept(statement="…")})
        examples = read(data, draft) if data else None
        samples: dict[str, list[str]] = {}
        for text, label in zip(examples.texts, examples.labels, strict=True) if examples else ():
            samples.setdefault(label or "", []).append(text)
        task = tried = propose_task(
            description, draft.labels, samples, name=draft.name, per_label=per_label, llm=llm, device=device
        )
    if out is None:
        print(task.to_yaml(), end="", flush=True)
    else:
        with file_errors(f"write {out}"):
            out.write_text(task.to_yaml(), encoding="utf-8")
        logger.info("Wrote %s. Read it and edit it before you train.", out)
    if examples:
        with bars_or(None) as progress:
            findings = assess_concepts(
                tried, examples, load_annotator(annotator, device), max_annotate, progress
            )
        logger.info("%-28s %8s %12s", "concept", "true in", "tells label")
        for finding in findings:
            shares = percent(finding.frequency, 0), percent(finding.information, 0)
            logger.info("%-28s %8s %12s  %s", finding.concept, *shares, finding.flag or "")


def _gaps(model: ICEM, examples: Examples) -> tuple[list[Gap], Examples | None]:
    """The groups in which a concept is missing, and their rows."""
    from icem_guard.evaluation.assessment import gaps_in

    with bars_or(None) as progress:
        gaps, rows = gaps_in(model, examples, progress)
    if not gaps:
        raise ICEMError(
            "No two of these texts have the same concepts and different labels, so none is missing."
        )
    logger.info("\n".join(map(printable, gap_lines(gaps))))
    return gaps, examples.subset(rows)
