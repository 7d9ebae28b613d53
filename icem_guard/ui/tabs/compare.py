"""Compare: the model's verdict on a text, beside the verdict after a person steps in."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

import gradio as gr

from icem_guard.errors import ICEMError
from icem_guard.logic.results import Prediction, Verdict
from icem_guard.logic.rules import Rule
from icem_guard.logic.wording import spoken
from icem_guard.ui.jobs import Job
from icem_guard.ui.markup import render
from icem_guard.ui.state.comparison import Comparison, Question
from icem_guard.ui.state.visitor import Notice, Visitor
from icem_guard.ui.wiring import Action, Updates, Wiring, beside, changed, panel


class _Side(NamedTuple):
    """One column. All but the explanation is known before the LLM is asked."""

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


class CompareTab:
    def __init__(self, wiring: Wiring) -> None:
        self._wiring = wiring
        with gr.Row(equal_height=True):
            with gr.Column(min_width=340, elem_classes="card"):
                self.text = gr.Textbox(label="Text", lines=2, max_lines=8, elem_id="text", autoscroll=False)
                self._text_error = wiring.place("text-error")
                self._findings = panel("findings")
            with gr.Column(min_width=340, elem_classes="card") as self._rule_card:
                self._rule = gr.Textbox(
                    label="Rule", placeholder="concept & ~other_concept => label", max_lines=1, elem_id="rule"
                )
                self._builder = panel("builder")
        with gr.Row(elem_classes="actions"):
            self._explain = gr.Button("Explain", variant="primary", size="md")
            self._flip = gr.Button("Apply the counterfactual", size="md")
            self._unruled = gr.Button("Ask with no rule", size="md")
            self._pin = gr.Button("Pin this rule", size="md")
            self._reset = gr.Button("Reset", size="md")
        self.errors = wiring.place("compare-notice")
        self._verdicts = panel("verdicts")

    def connect(self) -> None:
        wiring, fields = self._wiring, [self.text, self._rule]
        pressed: list[tuple[Any, Callable[[Visitor], None]]] = [
            (self._explain.click, _explain),
            (self.text.submit, _explain),
            (self._rule.submit, _explain),
            (self._flip.click, _apply_counterfactual),
            (self._unruled.click, lambda visitor: visitor.desk.comparison.ask_without_rule(visitor.workshop)),
            (self._pin.click, self._pin_rule),
            (self._reset.click, lambda visitor: visitor.desk.comparison.reset()),
        ]
        for event, action in pressed:
            wiring.on(event, self._on_fields(action), fields, errors=self.errors)
        wiring.on(self._rule.input, self._type_rule, fields, errors=self.errors, typing=True)
        buttons: dict[str, Callable[..., None]] = {
            "switch": lambda visitor, concept: visitor.desk.comparison.switch(concept),
            "literal": lambda visitor, concept, value: visitor.desk.comparison.set_literal(concept, value),
            "conclude": _conclude,
            "adopt": _adopt,
            "explain": _explain,
            "dismiss": lambda visitor: visitor.desk.comparison.drop_opinion(),
        }
        actions = {name: self._on_fields(action) for name, action in buttons.items()}
        for view in (self._findings, self._builder, self._verdicts):
            wiring.on_buttons(view, actions, fields, errors=self.errors)

    def draw(self, visitor: Visitor) -> Updates:
        comparison, workshop = visitor.desk.comparison, visitor.workshop
        task = comparison.model.task
        verdicts = render(
            "verdicts",
            "verdicts",
            comparison=comparison,
            controlled=_side(comparison, comparison.controlled, comparison.own),
            intervened=_side(comparison, comparison.intervened, comparison.steered),
            llm_ready=workshop.llm_ready,
        )
        return {
            self._findings: render("compare", "findings", comparison=comparison, task=task),
            self._builder: render("compare", "builder", comparison=comparison, task=task),
            self._verdicts: verdicts,
            **changed(visitor, self._pin, interactive=bool(comparison.field), visible=bool(task.labels)),
            **changed(visitor, self._rule_card, visible=bool(task.labels)),
            **changed(visitor, self._flip, visible=bool(task.labels)),
            **changed(visitor, self._unruled, visible=bool(task.labels)),
        }

    def show(self, visitor: Visitor) -> Updates:
        """Fills the fields from the visitor's desk, after a change of model or a row sent from elsewhere."""
        comparison = visitor.desk.comparison
        comparison.follow()
        if visitor.tab == "compare":
            try:
                comparison.explain(visitor.workshop)
            except ICEMError as error:
                visitor.notices[self.errors] = Notice(str(error))
        label = spoken(comparison.model.task.input).capitalize()
        return {self.text: gr.update(value=comparison.text, label=label), self._rule: comparison.field}

    def follow(self, visitor: Visitor) -> Updates:
        """The policy may have changed since the rule field was filled."""
        comparison = visitor.desk.comparison
        field = comparison.field
        comparison.follow()
        return {} if comparison.field == field else {self._rule: comparison.field}

    def keep_text(self, visitor: Visitor, text: str) -> None:
        # An empty box is nothing to come back to.
        with suppress(ICEMError):
            visitor.desk.comparison.read(text)

    def _on_fields(self, action: Callable[..., None]) -> Action:
        """Whatever is pressed, it acts on the text and the rule that are on the screen."""

        def act(visitor: Visitor, text: str, typed: str, *arguments: Any) -> Updates:
            comparison = visitor.desk.comparison
            comparison.confirm_rule(typed)
            with beside(self._text_error):
                comparison.read(text)
            field = comparison.field
            comparison.follow()
            try:
                action(visitor, *arguments)
            except ICEMError as error:
                visitor.notices[self.errors] = Notice(str(error))
            visitor.desk.comparison.follow()
            return {} if comparison.field == field else {self._rule: comparison.field}

        return act

    def _type_rule(self, visitor: Visitor, text: str, typed: str) -> None:
        visitor.desk.comparison.type_rule(typed)
        with beside(self._text_error):
            visitor.desk.comparison.read(text)

    def _pin_rule(self, visitor: Visitor) -> None:
        comparison, editor = visitor.desk.comparison, visitor.desk.editor
        if comparison.rule_error:
            raise ICEMError("Mend the rule before you pin it.")
        rule = Rule.parse(comparison.field, comparison.model.task)
        editor.pin(rule)
        if editor.draft:
            visitor.tab = "rules"
        else:
            comparison.release_rule()
            notice = f'"{rule}" is pinned, and decides wherever it holds. The Rules tab can undo that.'
            visitor.notices[self.errors] = Notice(notice, "done")


def _side(comparison: Comparison, question: Question | None, prediction: Prediction | None) -> _Side | None:
    if question is None or prediction is None:
        return None
    return _Side(prediction, question.rule, dict(question.concepts), comparison.verdict(question))


def _explain(visitor: Visitor) -> None:
    visitor.desk.comparison.explain(visitor.workshop)


def _apply_counterfactual(visitor: Visitor) -> None:
    visitor.desk.comparison.apply_counterfactual()
    _explain(visitor)


def _conclude(visitor: Visitor, label: str) -> None:
    comparison = visitor.desk.comparison
    comparison.build(comparison.literals, comparison.model.task.match_label(label))


def _adopt(visitor: Visitor, spelling: str) -> None:
    comparison = visitor.desk.comparison
    rule = Rule.parse(spelling, comparison.model.task)
    comparison.build(rule.literals, rule.label)
    _explain(visitor)
