"""Compare: the model's verdict on a text, beside the verdict after a person steps in."""

from collections.abc import Callable
from typing import Any, NamedTuple

import gradio as gr

from icem_guard.errors import ICEMError
from icem_guard.logic.results import Prediction, Verdict
from icem_guard.logic.rules import TRUE_ABOVE, Rule
from icem_guard.logic.texts import check_text
from icem_guard.logic.wording import spoken
from icem_guard.reading.evidence import evidence_pieces
from icem_guard.ui.controls import card, hint, on_press, options, small_button, view
from icem_guard.ui.jobs import Job
from icem_guard.ui.markup import message, render
from icem_guard.ui.page import Action, Drawing, Page
from icem_guard.ui.state.comparison import Comparison, Question
from icem_guard.ui.state.window import Notice, Window

_CONTEXT_CHARACTERS = 80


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


def build(page: Page) -> None:
    with gr.Column(elem_id="compare"):
        with card("asking"):
            _text(page)
        _verdicts(page)
        _evidence(page)
        with card("steering"):
            _rule(page)
            _concepts(page)


def _text(page: Page) -> None:
    text = gr.Textbox(label="Text", lines=2, max_lines=7, autoscroll=False, elem_id="text")
    with gr.Row(elem_classes="fill"):
        explain, flip = gr.Button("Explain", variant="primary"), gr.Button("Flip the label")
        unruled = gr.Button("Ask with no rule")
    page.field(text, _changing(Comparison.read), _explain)
    page.on(explain.click, _explain)
    page.on(flip.click, _changing(Comparison.apply_counterfactual, explain=True))
    page.on(unruled.click, _ask_without_rule)

    @page.draws
    def draw(window: Window) -> Drawing:
        comparison, task = window.comparison, window.comparison.model.task
        buttons = dict.fromkeys((explain, flip, unruled), gr.update(visible=bool(task.labels)))
        return {text: gr.update(value=comparison.text, label=spoken(task.input).capitalize()), **buttons}


def _verdicts(page: Page) -> None:
    verdicts = view(name="verdicts", classes="derived")

    def press(window: Window, what: str, rule: str = "") -> None:
        if what == "try":
            _changing(Comparison.type_rule, explain=True)(window, rule)
        elif what == "cancel":
            window.workspace.answers.give_up(window.comparison.questions, running_too=True)
        else:
            window.workspace.answers.drop_opinion()

    on_press(page, verdicts, press)

    @page.draws
    def draw(window: Window) -> Drawing:
        comparison, answers = window.comparison, window.workspace.answers

        def side(question: Question | None, prediction: Prediction | None) -> _Side | None:
            if question is None or prediction is None:
                return None
            return _Side(prediction, question.rule, dict(question.concepts), answers.verdict(question))

        sides = side(comparison.controlled, comparison.own), side(comparison.intervened, comparison.steered)
        opinion, ready = (
            answers.opinion(comparison.model, comparison.text),
            window.workspace.services.llm_ready,
        )
        return {verdicts: render("verdicts", "verdicts", comparison, *sides, opinion, ready)}


def _rule(page: Page) -> None:
    with gr.Column(elem_id="ruling") as ruling:
        rule = gr.Textbox(
            label="Rule", placeholder="concept & ~other_concept => label", elem_id="rule", elem_classes="code"
        )
        fault = view(name="rule-fault")
        with gr.Accordion("Or build the rule", open=False):
            required = {
                value: gr.CheckboxGroup(
                    interactive=True, label=f"Must be {str(value).lower()}", elem_classes="chips"
                )
                for value in (True, False)
            }
            label = gr.Radio(label="Then the label is", elem_classes="inline")
        instruction = gr.Textbox(
            label="Instruction for a reply", placeholder="Leave it empty for explanations alone"
        )
    with gr.Row():
        pin, reset = small_button("Pin this rule"), small_button("Reset")
        back = small_button("Bring my changes back", visible=False)
    page.field(rule, _changing(Comparison.type_rule), _explain)
    page.field(instruction, _changing(Comparison.instruct), _explain)
    page.field(label, _changing(Comparison.conclude))
    for value, group in required.items():
        require = _changing(
            lambda it, box, value=value: it.set_literal(box.value, value if box.selected else None)
        )
        page.on(group.select, require, event=True)
    page.on(pin.click, _pin, rule)
    page.on(reset.click, _changing(Comparison.reset))
    page.on(back.click, _changing(Comparison.bring_back))

    @page.draws
    def draw(window: Window) -> Drawing:
        comparison, task = window.comparison, window.comparison.model.task
        literals, concluded = comparison.built
        return {
            **dict.fromkeys((ruling, pin), gr.update(visible=bool(task.labels))),
            **{
                group: gr.update(
                    choices=list(task.concepts), value=[n for n in literals if literals[n] == value]
                )
                for value, group in required.items()
            },
            rule: comparison.field,
            fault: message(comparison.rule_error, "error"),
            label: options(task.labels, concluded),
            instruction: comparison.instruction,
            back: gr.update(visible=comparison.dropped is not None),
        }


def _concepts(page: Page) -> None:
    switches = gr.CheckboxGroup(
        interactive=True,
        label="Concepts: switch one to overrule the model",
        elem_id="concepts",
        elem_classes=["switches", "derived"],
    )
    scores = view(name="scores")
    page.on(switches.select, _changing(lambda it, box: it.switch(box.value, box.selected)), event=True)

    @page.draws
    def draw(window: Window) -> Drawing:
        comparison = window.comparison
        made = comparison.steered
        found = [name for name, score in made.concepts.items() if score > TRUE_ABOVE] if made else []
        names = list(comparison.model.task.concepts)
        return {
            switches: gr.update(choices=names, value=found, interactive=made is not None),
            scores: render("parts", "scores", "concepts", made.concepts if made else {}, comparison.settings),
        }


def _evidence(page: Page) -> None:
    with card("reading"):
        hint("See which rule decides a text, then change a concept or the rule and watch the LLM follow.")
        evidence = gr.HighlightedText(
            show_label=False, buttons=[], elem_id="evidence", elem_classes="derived"
        )

    @page.draws
    def draw(window: Window) -> Drawing:
        made, pieces = window.comparison.steered, []
        for piece, concepts, _ in evidence_pieces(window.comparison.text, made.spans()) if made else ():
            # A long stretch with no evidence is cut short, so that what matters is in view.
            if not concepts and len(piece) > 3 * _CONTEXT_CHARACTERS:
                piece = f"{piece[:_CONTEXT_CHARACTERS]} […] {piece[-_CONTEXT_CHARACTERS:]}"
            pieces.append((piece, ", ".join(concepts) or None))
        return {evidence: gr.update(value=pieces, visible=bool(pieces))}


def _changing(change: Callable[..., object], *, explain: bool = False) -> Action:
    """Questions that the change leaves behind give up their places in the LLM's queue."""

    def action(window: Window, *values: Any) -> None:
        comparison = window.comparison
        asked = [question for question in (comparison.controlled, comparison.intervened) if question]
        change(comparison, *values)
        still = comparison.controlled, comparison.intervened
        window.workspace.answers.give_up([question for question in asked if question not in still])
        if explain:
            window.explain()

    return action


def _explain(window: Window) -> None:
    comparison = window.comparison
    comparison.read(check_text(comparison.text))
    if comparison.own and not comparison.questions:
        raise ICEMError("There is no decision to explain yet. Switch a concept, or give a rule.")
    window.explain()


def _ask_without_rule(window: Window) -> None:
    window.workspace.answers.ask_without_rule(window.comparison.model, check_text(window.comparison.text))


def _pin(window: Window, shown: str) -> None:
    """The rule that was on show when the button was pressed, even if the text has changed since."""
    if not shown.strip():
        raise ICEMError("There is no rule to pin. Type one, or build it.")
    pinned = Rule.parse(shown, window.comparison.model.task)
    window.state.editor.pin_now(pinned)
    window.comparison.release_rule()
    words = f'"{pinned}" is pinned, and decides wherever it holds. The Rules tab can undo that.'
    window.notice = Notice(words, "done")
