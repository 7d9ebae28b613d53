"""Rules: the ordered list, and the policy that a person lays over it."""

import json
from typing import Literal

from icem_guard.errors import ICEMError
from icem_guard.logic.results import BookEntry
from icem_guard.ui.markup import render
from icem_guard.ui.state.browsing import Page
from icem_guard.ui.state.desk import Desk
from icem_guard.ui.state.results import Results
from icem_guard.ui.state.runs import Impact
from icem_guard.ui.state.shelf import zipped
from icem_guard.ui.state.transfers import Transfer
from icem_guard.ui.state.tuning import ConceptMeasure
from icem_guard.ui.state.window import Window
from icem_guard.ui.tabs.actions import action
from icem_guard.ui.tabs.files import picker

_POLICY_FILE = "policy.yaml"
_ROWS_A_PAGE = 5
_PURPOSE = "With a data file, each edit shows what it changes before you keep it. Batch uses the same one."


def draw(window: Window) -> str:
    desk, results = window.desk, window.results()
    concepts = desk.editor.shown.task.concepts
    tuned = name if (name := window.fields.get("tuned", "")) in concepts else next(iter(concepts))
    shown = Results(desk.trial, window.corrections()) if desk.trial else results
    measure, impact = shown and ConceptMeasure(shown, tuned), None
    if results and desk.trial and results.run.finished and desk.trial.finished:
        impact = Impact(results.run, desk.trial, results.truths, range(len(results.run.texts)))
    source = json.dumps(desk.offer.source, ensure_ascii=False)
    return render(
        "rules",
        "tab",
        window=window,
        entries=_sorted(desk.editor.shown.rules(), window.fields.get("sort", "order")),
        picker=picker(window, "data", "Upload a file", _PURPOSE),
        results=results,
        trial={
            "impact": impact,
            "page": impact and Page.of(impact.changed, window.pages.get("changes", 0), _ROWS_A_PAGE),
            "idle_bans": _idle_bans(desk),
        },
        tuning={
            "name": tuned,
            "measure": measure,
            "run": shown and shown.run,
            "page": measure and Page.of(measure.true_rows, window.pages.get("true", 0), _ROWS_A_PAGE),
        },
        code=f'model = ICEM.load({source}, policy="{_POLICY_FILE}")',
    )


def _sorted(entries: list[BookEntry], column: str) -> list[tuple[int, BookEntry]]:
    """Each with its place in the list. Figures go from the highest down."""
    placed = list(enumerate(entries, 1))
    return placed if column == "order" else sorted(placed, key=lambda pair: -(getattr(pair[1], column) or 0))


def _idle_bans(desk: Desk) -> list[str]:
    """What to say of each ban in the draft that takes no decision away."""
    draft, kept, run = desk.editor.draft, desk.model, desk.run
    entries, words = {str(entry.rule): entry for entry in kept.rules()}, []
    for ban in (ban for ban in draft.policy.ban if ban not in kept.policy.ban) if draft else ():
        if ban not in entries:
            words.append(f'The model has no rule "{ban}", so banning it changes nothing.')
        elif run and run.finished and ban not in run.rules:
            words.append(f'"{ban}" decides no row of {run.sheet.name}, so banning it changes nothing here.')
        elif not run and entries[ban].decisions == 0:
            words.append(f'"{ban}" decided none of the validation texts, so banning it may change nothing.')
    return words


@action
def pin(window: Window, rule: str) -> None:
    window.desk.editor.pin(rule)


@action
def add_rule(window: Window) -> None:
    pin(window, window.fields.get("rule", ""))
    window.fields["rule"] = ""


@action
def ban(window: Window, rule: str) -> None:
    window.desk.editor.ban(rule)


@action
def release(window: Window, rule: str) -> None:
    window.desk.editor.release(rule)


@action
def move(window: Window, rule: str, step: Literal[-1, 1]) -> None:
    window.desk.editor.move(rule, step)


@action
def otherwise(window: Window, label: str | None) -> None:
    window.desk.editor.set_otherwise(label)


@action
def least_confidence(window: Window, least: float | None) -> None:
    window.desk.editor.set_min_confidence(least)


@action
def threshold(window: Window, concept: str, line: float) -> None:
    window.desk.editor.set_threshold(concept, line)


@action
def add_concept(window: Window) -> None:
    name = window.desk.editor.add_concept(window.fields.get("concept", ""))
    window.fields |= {"concept": "", "tuned": name}


@action
def drop_concept(window: Window, concept: str) -> None:
    window.desk.editor.drop_concept(concept)


@action
def keep(window: Window) -> None:
    window.desk.editor.keep()


@action
def discard(window: Window) -> None:
    window.desk.editor.discard()


@action
def undo(window: Window) -> None:
    window.desk.editor.undo()


@action
def dismiss_misfit(window: Window) -> None:
    window.desk.editor.dismiss_misfit()


@action
def sort(
    window: Window, column: Literal["order", "decisions", "decision_precision", "coverage", "precision"]
) -> None:
    window.fields["sort"] = column


@action
def upload_policy(window: Window, file: Transfer) -> None:
    window.desk.editor.replace_from(file)


@action
def download_policy(window: Window) -> Transfer:
    _require_no_draft(window)
    return Transfer(_POLICY_FILE, window.desk.model.policy.to_yaml().encode())


@action
def download_model(window: Window) -> Transfer:
    _require_no_draft(window)
    return zipped(window.desk.offer, window.desk.model)


def _require_no_draft(window: Window) -> None:
    if window.desk.editor.draft:
        raise ICEMError("Keep or discard the edit first, so that the file is the policy that you mean.")
