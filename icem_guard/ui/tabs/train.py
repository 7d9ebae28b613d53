"""Train: from files of texts to a model that the other tabs can use."""

from typing import Literal

from icem_guard.nn.heads import HEADS
from icem_guard.ui.markup import render
from icem_guard.ui.state.concept_lines import concept_line, with_lines
from icem_guard.ui.state.shelf import zipped
from icem_guard.ui.state.transfers import Transfer
from icem_guard.ui.state.window import Window
from icem_guard.ui.tabs.actions import action
from icem_guard.ui.tabs.files import picker


def draw(window: Window) -> str:
    workspace, training = window.workspace, window.workspace.training
    pickers = [
        picker(window, "labelled", "Upload a labelled file", "A label for each text, or yes-or-no columns."),
        picker(window, "pool", "Upload an unlabelled file", "Texts alone, to learn the concepts from."),
    ]
    proposed = training.proposal.result if training.proposal else None
    records, picked = workspace.shelf.records, window.fields.get("trained", "")
    opened = picked if picked in records else next(reversed(records), None)
    return render(
        "train",
        "tab",
        window=window,
        pickers=pickers,
        heads={name: head.title for name, head in HEADS.items()},
        proposed=[concept_line(*concept) for concept in proposed.concepts.items()] if proposed else [],
        records=records,
        opened=opened and workspace.desk(opened),
    )


@action
def fill(window: Window, name: str, value: str | bool | None) -> None:
    window.workspace.training.fill(**{name: value})


@action
def add(window: Window, lines: list[str]) -> None:
    training = window.workspace.training
    training.fill(concepts=with_lines(training.form.concepts, lines))


@action
def propose(window: Window) -> None:
    window.workspace.training.propose()


@action
def preview(window: Window) -> None:
    window.workspace.training.try_concepts()


@action
def start(window: Window) -> None:
    window.workspace.training.train()
    window.fields.pop("trained", None)


@action
def cancel(window: Window, which: Literal["proposal", "preview", "training"]) -> None:
    training = window.workspace.training
    if which == "training":
        training.cancel()
    elif job := getattr(training, which):
        job.cancel()


@action
def use(window: Window, name: str) -> None:
    window.pick(name)
    window.tab = "compare"


@action
def download(window: Window, name: str) -> Transfer:
    """With the policy that has been kept for it."""
    desk = window.workspace.desk(name)
    return zipped(desk.offer, desk.model)


@action
def delete(window: Window, name: str) -> None:
    window.workspace.delete_model(name)
