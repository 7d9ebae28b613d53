"""Compare: the model's verdict on a text, beside the verdict after a person steps in."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from icem_guard.errors import ICEMError
from icem_guard.logic.results import Prediction, Verdict
from icem_guard.logic.rules import Rule
from icem_guard.logic.texts import check_text
from icem_guard.ui.jobs import Job
from icem_guard.ui.markup import render
from icem_guard.ui.state.comparison import Comparison, Question
from icem_guard.ui.state.window import Notice, Window
from icem_guard.ui.tabs.actions import action

MAX_FIELD_CHARACTERS = 2_000


class _Side(NamedTuple):
    """One column. All but the LLM's words is known before it is asked."""

    prediction: Prediction
    given_rule: Rule | None
    settings: dict[str, bool]
    job: Job[Verdict] | None

    @property
    def rule(self) -> Rule | None:
        return self.given_rule or self.prediction.rule

    @property
    def label(self) -> str | None:
        return self.given_rule.label if self.given_rule else self.prediction.label

    @property
    def verdict(self) -> Verdict | None:
        return self.job.result if self.job else None


def draw(window: Window) -> str:
    comparison, answers = window.comparison, window.workspace.answers

    def side(question: Question | None, prediction: Prediction | None) -> _Side | None:
        if question is None or prediction is None:
            return None
        return _Side(prediction, question.rule, dict(question.concepts), answers.verdict(question))

    return render(
        "compare",
        "tab",
        window=window,
        controlled=side(comparison.controlled, comparison.own),
        intervened=side(comparison.intervened, comparison.steered),
        opinion=answers.opinion(comparison.model, comparison.text),
    )


@contextmanager
def _changing(window: Window) -> Iterator[Comparison]:
    """Questions that the change leaves behind give up their places in the LLM's lane."""
    comparison = window.comparison
    asked = [question for question in (comparison.controlled, comparison.intervened) if question]
    yield comparison
    still = comparison.controlled, comparison.intervened
    window.workspace.answers.give_up([question for question in asked if question not in still])


def _short(typed: str) -> str:
    if len(typed) > MAX_FIELD_CHARACTERS:
        raise ICEMError(f"This field holds at most {MAX_FIELD_CHARACTERS:,} characters.")
    return typed


@action
def text(window: Window, typed: str) -> None:
    with _changing(window) as comparison:
        comparison.read(typed)


@action
def rule(window: Window, typed: str) -> None:
    with _changing(window) as comparison:
        comparison.type_rule(_short(typed))


@action
def instruction(window: Window, typed: str) -> None:
    with _changing(window) as comparison:
        comparison.instruction = _short(typed)


@action
def switch(window: Window, concept: str, value: bool) -> None:
    with _changing(window) as comparison:
        comparison.switch(concept, value)


@action
def require(window: Window, concept: str, value: bool | None) -> None:
    with _changing(window) as comparison:
        comparison.set_literal(concept, value)


@action
def conclude(window: Window, label: str) -> None:
    with _changing(window) as comparison:
        comparison.conclude(label)


@action
def reset(window: Window) -> None:
    with _changing(window) as comparison:
        comparison.reset()


@action
def explain(window: Window) -> None:
    comparison = window.comparison
    comparison.read(check_text(comparison.text))
    if comparison.own and not comparison.questions:
        raise ICEMError("There is no decision to explain yet. Switch a concept, or give a rule.")
    window.explain()


@action
def adopt(window: Window, spelling: str) -> None:
    rule(window, spelling)
    window.explain()


@action
def flip(window: Window) -> None:
    with _changing(window) as comparison:
        comparison.apply_counterfactual()
    window.explain()


@action
def ask_without_rule(window: Window) -> None:
    window.workspace.answers.ask_without_rule(window.comparison.model, check_text(window.comparison.text))


@action
def dismiss(window: Window) -> None:
    window.workspace.answers.drop_opinion()


@action
def cancel(window: Window) -> None:
    window.workspace.answers.give_up(window.comparison.questions, running_too=True)


@action
def pin(window: Window, shown: str) -> None:
    """The page sends the rule that was on show when the button was pressed."""
    if not shown.strip():
        raise ICEMError("There is no rule to pin. Type one, or build it.")
    pinned = Rule.parse(shown, window.comparison.model.task)
    window.desk.editor.pin_now(pinned)
    window.comparison.release_rule()
    words = f'"{pinned}" is pinned, and decides wherever it holds. The Rules tab can undo that.'
    window.notice = Notice(words, "done", "actions")
