"""`icem-guard rules`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from icem_guard.cli import options
from icem_guard.errors import ICEMError
from icem_guard.evaluation import compare_models
from icem_guard.evaluation.summary import changes_summary
from icem_guard.logic.policy import Policy
from icem_guard.logic.results import BookEntry
from icem_guard.logic.wording import percent, printable
from icem_guard.model import ICEM
from icem_guard.tables.labelled import open_texts, read_examples, row_texts


def rules(
    model: options.ModelArgument,
    policy: options.PolicyOption = None,
    data: Annotated[Path | None, Option(help="Show what the policy changes on these texts.")] = None,
    as_json: Annotated[bool, Option("--json", help="Print the book as JSON Lines.")] = False,
    text_column: options.TextColumnOption = None,
    label_column: options.LabelColumnOption = None,
    encoding: options.EncodingOption = None,
    device: options.DeviceOption = None,
) -> None:
    """Print every rule that a model can use, in order, with its record on validation data."""
    loaded = ICEM.load(model, policy, device=device)
    if data and loaded.policy == Policy():
        raise ICEMError("--data shows what a policy changes, and there is none. Give --policy.")
    if data and not loaded.task.labels:
        raise ICEMError("--data shows the labels that a policy changes, and this task has none.")
    if as_json:
        if data:
            raise ICEMError("For changes as JSON, use: icem-guard evaluate MODEL --against POLICY --json")
        print("".join(f"{entry.model_dump_json()}\n" for entry in loaded.rules()), end="")
        return
    _print_book(loaded)
    if data:
        task = loaded.task
        table, column = open_texts(data, task, text_column, encoding)
        if label_column or table.find_column("label"):
            examples = read_examples(
                data, task, text_column=text_column, label_column=label_column, encoding=encoding
            )
            texts, labels = examples.texts, examples.labels
        else:
            texts, labels = row_texts(table, table, column), None
        print("\nWith the policy, against none:")
        print(changes_summary(compare_models(loaded.with_policy(None), loaded, texts, labels)))


def _print_book(model: ICEM) -> None:
    policy, ordered = model.policy, model.decider.ordered
    if not model.task.labels:
        print("This model only finds concepts: its task has no labels, so it has no rules.")
        for name, concept in model.task.concepts.items():
            print(printable(f"  {name}: {concept.statement}"))
    elif written := model.decider.head and model.decider.head.writes:
        print(f"This model has no book: it writes {written} for each text. `--head rulebook` trains one.")
        _print_entries(model.rules(), ordered=False)
    else:
        if ordered:
            print("The first rule that holds decides. The figures are from validation texts.")
        _print_entries(model.rules(), ordered)
        print(printable(f"When no rule holds: {model.decider.fallback or 'no decision'}."))
    if model.task.none_of_these:
        print(printable(f"When a text is off-topic: {model.task.none_of_these}."))
    if policy.min_confidence:
        print(f"When confidence is under {policy.min_confidence:g}: no decision.")
    for name, concept in policy.concepts.items():
        print(printable(f"Added concept {name}: {concept.statement}"))
    for name, threshold in policy.thresholds.items():
        print(printable(f"{name} is true above {threshold:g}."))


def _print_entries(entries: list[BookEntry], ordered: bool) -> None:
    def lead(place: object, decides: str, right: str) -> str:
        return f"{place:>3}  {decides:>7}  {right:>14}  " if ordered else ""

    if entries:
        print(f"{lead('', 'decides', 'right on those')}coverage  precision  source   rule")
    for place, entry in enumerate(entries, 1):
        shares = entry.decision_precision, entry.coverage, entry.precision
        right, coverage, precision = (percent(share, blank="-") for share in shares)
        decides = "-" if entry.decisions is None else f"{entry.decisions:,}"
        figures = (
            f"{lead('' if entry.source == 'banned' else place, decides, right)}{coverage:>8}  {precision:>9}"
        )
        print(printable(f"{figures}  {entry.source:<7}  {entry.rule}"))
        print(printable(f"{'':{len(figures) + 11}}{entry.words}"))
