"""`icem-guard train`."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from icem_guard.cli import options
from icem_guard.cli.table_jobs import engine_from
from icem_guard.cli.train_guard import train_guard
from icem_guard.errors import ICEMError
from icem_guard.evaluation import compare_models
from icem_guard.evaluation.summary import changes_summary
from icem_guard.guard.definition.sources import names_guard
from icem_guard.logic.parts import Regime
from icem_guard.logic.policy import Policy
from icem_guard.logic.scores import score_lines
from icem_guard.logic.task import Task
from icem_guard.model import ICEM
from icem_guard.nn.heads import DEFAULT_HEAD, HEADS, HeadName
from icem_guard.saved.folders import check_model_destination
from icem_guard.tables.labelled import Examples, read_examples

_HEADS = ", ".join(f"{head.title.lower()} ({name})" for name, head in HEADS.items())


def train(
    out: Annotated[Path, Option(help="The folder to save the model in.")],
    task: Annotated[
        str | None, Argument(help="A task's or a guard's file or name. --from needs none.")
    ] = None,
    data: Annotated[
        list[Path] | None,
        Option(help="Texts with a label column, and any concept columns. It may be repeated."),
    ] = None,
    unlabelled: Annotated[
        Path | None, Option(help="Texts with no labels, or a guard's conversations, to teach from.")
    ] = None,
    policy: Annotated[Path | None, Option(help="A policy to save with the model.")] = None,
    validation: Annotated[
        Path | None, Option(help="Rows to score on. By default, a fifth of the data.")
    ] = None,
    start: Annotated[
        str | None, Option("--from", help="Continue this model on the corrected rows in --data.")
    ] = None,
    head: Annotated[HeadName | None, Option(help=f"Decide by: {_HEADS}. By default, {DEFAULT_HEAD}.")] = None,
    regime: Annotated[
        Regime | None, Option(help="Where concepts come from. By default it is chosen from the data.")
    ] = None,
    encoder: Annotated[
        str | None, Option(help="A sentence encoder, or prompteol:ID. By default, all-MiniLM-L6-v2.")
    ] = None,
    tune: Annotated[
        bool | None,
        Option("--tune/--frozen", help="Tune a LoRA adapter. By default it is, unless self-supervised."),
    ] = None,
    in_context: Annotated[
        bool | None,
        Option("--in-context/--alone", help="Read sentences together, or each alone as the list does."),
    ] = None,
    quantise: Annotated[
        bool | None,
        Option("--quantise/--no-quantise", help="Round a tuned encoder to eight bits. By default it is."),
    ] = None,
    annotator: options.AnnotatorOption = None,
    max_annotate: Annotated[int | None, Option(min=1, help="Annotate at most this many rows.")] = None,
    epochs: Annotated[
        int | None, Option(min=1, help="At most this many. By default it suits the data.")
    ] = None,
    seed: Annotated[int, Option(min=0, help="On one machine, the same seed gives the same model.")] = 0,
    text_column: options.TextColumnOption = None,
    label_column: options.LabelColumnOption = None,
    encoding: options.EncodingOption = None,
    device: options.DeviceOption = None,
    engine: options.EngineOption = "local",
    workers: options.WorkersOption = 2,
    ray_address: options.RayAddressOption = None,
) -> None:
    """Train a model, continue one on corrections, or distil a guard's statements, and print the scores."""
    choices = {
        "unlabelled": unlabelled,
        "head": head,
        "regime": regime,
        "encoder": encoder,
        "tune": tune,
        "in_context": in_context,
        "quantise": quantise,
        "annotator": annotator,
        "max_annotate": max_annotate,
        "epochs": epochs,
        "engine": engine_from(engine, workers, ray_address),
    }
    chosen: dict[str, Any] = {name: value for name, value in choices.items() if value is not None}
    if task is not None and names_guard(task):
        others = {"data": data, "policy": policy, "validation": validation, "from": start}
        columns_given = {"text_column": text_column, "label_column": label_column, "encoding": encoding}
        train_guard(task, out, seed, device, {**chosen, **others, **columns_given})
        return
    check_model_destination(out)
    earlier = None if start is None else ICEM.load(start, policy, device=device)
    loaded = _task(task, earlier)
    read = partial(
        read_examples, task=loaded, text_column=text_column, label_column=label_column, encoding=encoding
    )
    examples = Examples.joined(*map(read, data)) if data else None
    held_out = None if validation is None else read(validation)
    if earlier is None:
        checked = None if policy is None else Policy.load(policy, loaded)
        columns: dict[str, Any] = {"text_column": text_column, "encoding": encoding}
        model = ICEM.train(
            loaded, examples, validation=held_out, seed=seed, device=device, **chosen, **columns
        )
        model = model.with_policy(checked)
        model.save(out)
    else:
        for name in chosen:
            raise ICEMError(
                f"--from keeps the model's own settings, so leave out --{name.replace('_', '-')}."
            )
        if examples is None:
            raise ICEMError("--from learns from corrected rows, so give them as --data.")
        model = earlier.learn(examples, validation=held_out, seed=seed)
        model.save(out)
        compared = (("On the corrected rows", examples), ("On the validation rows", held_out))
        for title, rows in compared if loaded.labels else ():
            if rows is None:
                print("Give --validation to see what regressed on other texts.")
            else:
                print(f"{title}:")
                print(changes_summary(compare_models(earlier, model, rows.texts, rows.labels)))
    print(*score_lines(model.decider.parts.manifest), sep="\n")
    print(f"Saved to {out}")


def _task(named: str | None, earlier: ICEM | None) -> Task:
    if named is None:
        if earlier is None:
            raise ICEMError("Name a task to train, or a model to continue with --from.")
        return earlier.task
    task = Task.load(named)
    if earlier and (task.labels, list(task.concepts)) != (earlier.task.labels, list(earlier.task.concepts)):
        raise ICEMError(f"'{named}' has other labels or concepts than the model in --from. Train it afresh.")
    return earlier.task if earlier else task
