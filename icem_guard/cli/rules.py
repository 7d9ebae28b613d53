"""`icem-guard rules`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from icem_guard.cli import options
from icem_guard.cli.terminal import print_changes
from icem_guard.errors import ICEMError
from icem_guard.evaluation import compare_models
from icem_guard.logic.policy import Policy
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
    """Print every rule that a model can use, with its coverage and precision on validation data."""
    loaded = ICEM.load(model, policy, device=device)
    if data and loaded.policy == Policy():
        raise ICEMError("--data shows what a policy changes, and there is none. Give --policy.")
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
        print_changes(compare_models(loaded.with_policy(None), loaded, texts, labels))


def _print_book(model: ICEM) -> None:
    if written := model.decider.head and model.decider.head.writes:
        print(f"This model has no book: it writes {written} for each text. `--head rulebook` trains one.")
    if entries := model.rules():
        print("coverage  precision  source   rule")
    for entry in entries:
        coverage, precision = (percent(share, blank="-") for share in (entry.coverage, entry.precision))
        print(printable(f"{coverage:>8}  {precision:>9}  {entry.source:<7}  {entry.rule}"))
        print(printable(f"{'':30}{entry.words}"))
    # A head that writes its own rule gives a label to every text that is on topic.
    if not written:
        print(printable(f"When no rule holds: {model.policy.otherwise or 'no decision'}."))
