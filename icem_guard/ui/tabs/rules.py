"""Rules: the ordered list, and the policy that a person lays over it."""

import json
from collections.abc import Callable
from typing import Any

import gradio as gr

from icem_guard.errors import ICEMError
from icem_guard.evaluation.changes import Changes, compare_predictions
from icem_guard.logic.results import BookEntry
from icem_guard.logic.rules import TRUE_ABOVE
from icem_guard.model import ICEM
from icem_guard.ui.controls import (
    Pager,
    card,
    hint,
    on_press,
    options,
    progress,
    small_button,
    table,
    upload_button,
    view,
)
from icem_guard.ui.markup import counted, message, render
from icem_guard.ui.page import Action, Drawing, Page
from icem_guard.ui.state.editing import PolicyEditor
from icem_guard.ui.state.model_state import ModelState
from icem_guard.ui.state.models import zipped
from icem_guard.ui.state.results import Results
from icem_guard.ui.state.thresholds import ConceptMeasure
from icem_guard.ui.state.transfers import Transfer
from icem_guard.ui.state.window import Window
from icem_guard.ui.tabs.files import data_file

_POLICY_FILE = "policy.yaml"
_ROWS_A_PAGE = 5
_PURPOSE = "With a data file, each edit shows what it changes before you keep it. Batch uses the same one."
_RULE_EDITS: dict[str, Callable[[PolicyEditor, str], None]] = {
    "Pin": PolicyEditor.pin,
    "Ban": PolicyEditor.ban,
    "Unpin": PolicyEditor.release,
    "Allow": PolicyEditor.release,
    "Move up": lambda editor, rule: editor.move(rule, -1),
    "Move down": lambda editor, rule: editor.move(rule, 1),
}


def build(page: Page) -> None:
    _keeping(page)
    with gr.Row(elem_classes="columns"):
        with gr.Column(scale=7, min_width=420):
            with card("book"):
                _book(page)
                _defaults(page)
            with card("tuning"):
                _concepts(page)
        with gr.Column(scale=4):
            with card():
                data_file(page, _PURPOSE)
            _draft(page)
            with card("policy"):
                _policy(page)


def _editing(edit: Callable[..., object]) -> Action:
    return lambda window, *values: edit(window.state.editor, *values)


def _keeping(page: Page) -> None:
    with gr.Row(elem_id="keeping"):
        keep = small_button("Keep", variant="primary")
        discard, undo, waiting = small_button("Discard"), small_button("Undo"), view()
    page.on(keep.click, _editing(PolicyEditor.keep))
    page.on(discard.click, _editing(PolicyEditor.discard))
    page.on(undo.click, _editing(PolicyEditor.undo))

    @page.draws
    def draw(window: Window) -> Drawing:
        editor, impact = window.state.editor, _impact(window)
        words = "Change how the model decides, with no training. An edit applies once you keep it."
        if editor.draft:
            words = f"{counted(len(editor.edits), 'edit')} not kept yet."
            words += f" {counted(len(impact.changed), 'row')} would change." if impact else ""
        elif editor.history:
            words = f"Last kept: {editor.history[-1][1]}"
        return {
            **dict.fromkeys((keep, discard), gr.update(interactive=editor.draft is not None)),
            undo: gr.update(interactive=bool(editor.history) and not editor.draft),
            waiting: message(words, "warning" if editor.draft else "quiet"),
        }


def _book(page: Page) -> None:
    with gr.Row(elem_id="adding", elem_classes="entry") as adding:
        typed = gr.Textbox(
            label="New rule", placeholder="concept & ~other_concept => label", elem_classes="code"
        )
        add = gr.Button("Add", variant="primary")
    with gr.Row(elem_id="rule-buttons") as toolbar:
        buttons = {words: small_button(words) for words in _RULE_EDITS}
        chosen = view()
    rules, about = table("rules", ["9%", "61%", "15%", "15%"], max_height=520), view()

    def add_rule(window: Window) -> None:
        window.state.editor.pin(window.fields.get("rule", ""))
        window.fields["rule"] = ""

    def select(window: Window, cell: gr.SelectData) -> None:
        """By what the row shows, since the table may be sorted, or the list have changed."""
        entries = window.state.editor.shown.rules()
        picked = (
            entry for entry in entries if cell.row_value[1].startswith(render("parts", "symbols", entry.rule))
        )
        window.fields["selected"] = next((str(entry.rule) for entry in picked), "")

    page.field(typed, lambda window, rule: window.fields.update(rule=rule), add_rule)
    page.on(add.click, add_rule)
    page.on(rules.select, select, event=True)
    for words, edit in _RULE_EDITS.items():
        page.on(buttons[words].click, lambda w, edit=edit: edit(w.state.editor, w.fields.get("selected", "")))

    @page.draws
    def draw(window: Window) -> Drawing:
        model = window.state.editor.shown
        entries, pins = model.rules(), model.policy.pin
        entry = next((entry for entry in entries if str(entry.rule) == window.fields.get("selected")), None)
        source, rule = (entry.source, str(entry.rule)) if entry else (None, "")
        usable = {"Pin": source == "learned", "Ban": source == "learned", "Allow": source == "banned"}
        usable |= {"Unpin": rule in pins, "Move up": rule in pins[1:], "Move down": rule in pins[:-1]}
        return {
            **{buttons[words]: gr.update(interactive=can) for words, can in usable.items()},
            adding: gr.update(visible=bool(model.task.labels)),
            typed: window.fields.get("rule", ""),
            toolbar: gr.update(visible=bool(entries)),
            chosen: render("parts", "symbols", entry.rule) if entry else message("Choose a rule below."),
            rules: gr.update(value=rule_rows(model, entries), visible=bool(entries)),
            about: message(_about(model, entries)),
        }


def rule_rows(model: ICEM, entries: list[BookEntry]) -> dict[str, Any]:
    """In an ordered list, a rule's figures are about the texts that it decides."""
    ordered, rows = model.decider.ordered, []
    for place, entry in enumerate(entries, 1):
        reach = entry.decisions if ordered else _hundredths(entry.coverage)
        right = _hundredths(entry.decision_precision if ordered else entry.precision)
        rows.append(
            [place, render("results", "rule", entry), *("–" if n is None else n for n in (reach, right))]
        )
    return {"headers": ["#", "Rule", "Decides" if ordered else "Holds, %", "Right, %"], "data": rows}


def _hundredths(share: float | None) -> int | None:
    return None if share is None else round(100 * share)


def _about(model: ICEM, entries: list[BookEntry]) -> str:
    head, words = model.decider.head, []
    if not model.task.labels:
        return "This model only finds concepts: its task has no labels, so it has no rules."
    if head is None or head.writes:
        writes = f": it writes {head.writes} for each text" if head and head.writes else ""
        words.append(f"This model has no list of learned rules{writes}.")
    if model.decider.ordered:
        words.append("The first rule that holds decides.")
    words.append("A pinned rule goes before the learned ones, and a banned one is never used.")
    if entries:
        words.append("Any figures are from the model's validation texts.")
    if model.task.none_of_these:
        words.append(f"An off-topic text gets {model.task.none_of_these}.")
    return " ".join(words)


def _defaults(page: Page) -> None:
    otherwise = gr.Radio(label="When no rule holds", elem_classes="inline")
    least = gr.Radio(label="Least confidence for a decision", elem_classes="inline")
    page.field(otherwise, lambda window, label: window.state.editor.set_otherwise(label or None))
    page.field(least, lambda window, share: window.state.editor.set_min_confidence(share or None))

    @page.draws
    def draw(window: Window) -> Drawing:
        model = window.state.editor.shown
        refusal, share, labels = model.task.none_of_these, model.policy.min_confidence or 0, model.task.labels
        fallback = None if model.decider.fallback == refusal else model.decider.fallback
        shares = [(f"{one:.0%}" if one else "any", one) for one in sorted({0, 0.6, 0.7, 0.8, 0.9, share})]
        others = [label for label in labels if label != refusal]
        return {
            otherwise: options(others, fallback, refusal or "no decision", visible=bool(labels)),
            least: gr.update(choices=shares, value=share, visible=bool(labels)),
        }


def _concepts(page: Page) -> None:
    with gr.Row(elem_classes="entry"):
        example = "allergy: The diner had an allergic reaction."
        typed = gr.Textbox(label="New concept", placeholder=example, elem_classes="code")
        add = gr.Button("Add the concept")
    hint(
        "A name, a colon and a sentence. It needs no training, but a larger model must then read every text."
    )
    concept = gr.Radio(label="The concept to look at", elem_classes="chips")
    with gr.Row():
        statement, drop = view(), small_button("Drop", visible=False)
    threshold = gr.Slider(0.01, 0.99, TRUE_ABOVE, step=0.01, label="True above a score of", buttons=[])
    measured = view(name="measure", classes="derived")
    pager = Pager(page, "true", _ROWS_A_PAGE)

    def tuned(window: Window) -> str:
        concepts = window.state.editor.shown.task.concepts
        return name if (name := window.fields.get("tuned", "")) in concepts else next(iter(concepts))

    def add_concept(window: Window) -> None:
        name = window.state.editor.add_concept(window.fields.get("concept", ""))
        window.fields |= {"concept": "", "tuned": name}

    page.field(typed, lambda window, line: window.fields.update(concept=line), add_concept)
    page.on(add.click, add_concept)
    page.field(concept, lambda window, name: window.fields.update(tuned=name))
    # The box beside the slider passes through 0 while a number is typed in it.
    page.field(
        threshold, lambda window, line: line and window.state.editor.set_threshold(tuned(window), line)
    )
    page.on(drop.click, lambda window: window.state.editor.drop_concept(tuned(window)))
    on_press(page, statement, _editing(PolicyEditor.pin))

    @page.draws
    def draw(window: Window) -> Drawing:
        state, results, name = window.state, window.results(), tuned(window)
        model, lines = state.editor.shown, state.editor.shown.policy.thresholds
        shown = Results(state.trial, results.corrections) if results and state.trial else results
        measure = shown and ConceptMeasure(shown, name)
        rows, paging = pager.draw(window, measure.true_rows if measure else [])
        names = [(f"{each} {lines.get(each, '')}".strip(), each) for each in model.task.concepts]
        return paging | {
            typed: window.fields.get("concept", ""),
            concept: gr.update(choices=names, value=name),
            statement: render("results", "statement", model, name),
            drop: gr.update(visible=name in model.policy.concepts),
            threshold: lines.get(name, TRUE_ABOVE),
            measured: render("results", "measure", name, measure, shown and shown.run, rows),
        }


def _impact(window: Window) -> Changes | None:
    results, trial = window.results(), window.state.trial
    if not (results and trial and results.run.finished and trial.finished):
        return None
    return compare_predictions(results.run.predictions, trial.predictions, trial.texts, results.truths)


def _draft(page: Page) -> None:
    with card("impact"):
        changes = view(classes="derived")
        progress(
            page, lambda w: it.job if (it := w.state.trial) else None, "Deciding", lambda w: w.state.stop()
        )
        pager = Pager(page, "changes", _ROWS_A_PAGE)

    @page.draws
    def draw(window: Window) -> Drawing:
        state, impact = window.state, _impact(window)
        rows, paging = pager.draw(window, impact.changed if impact else [])
        html = render("results", "draft", state, window.results(), impact, rows, _idle_bans(state))
        return paging | {changes: html}


def _idle_bans(state: ModelState) -> list[str]:
    """What to say of each ban in the draft that takes no decision away."""
    draft, kept, run = state.editor.draft, state.model, state.run
    entries, words = {str(entry.rule): entry for entry in kept.rules()}, []
    for ban in (ban for ban in draft.policy.ban if ban not in kept.policy.ban) if draft else ():
        if ban not in entries:
            words.append(f'The model has no rule "{ban}", so banning it changes nothing.')
        elif run and run.finished and ban not in run.rules:
            words.append(f'"{ban}" decides no row of {run.sheet.name}, so banning it changes nothing here.')
        elif not run and entries[ban].decisions == 0:
            words.append(f'"{ban}" decided none of the validation texts, so banning it may change nothing.')
    return words


def _policy(page: Page) -> None:
    misfit, forget = view(), small_button("Forget it", visible=False)
    looks: dict[str, Any] = {"interactive": False, "lines": 1, "wrap_lines": True, "show_line_numbers": False}
    policy = gr.Code(language="yaml", label="The kept policy", buttons=["copy"], **looks)
    code = gr.Code(language="python", label="In your program", buttons=["copy"], **looks)
    with gr.Row():
        download_policy = small_button("Download the policy")
        upload_button(page, "Upload a policy", _editing(PolicyEditor.replace_from), small=True)
        download_model = small_button("Download the model")

    def kept(window: Window) -> ICEM:
        if window.state.editor.draft:
            raise ICEMError("Keep or discard the edit first, so that the file is the policy that you mean.")
        return window.state.model

    page.on(forget.click, _editing(PolicyEditor.dismiss_misfit))
    page.on(
        download_policy.click, lambda window: Transfer(_POLICY_FILE, kept(window).policy.to_yaml().encode())
    )
    page.on(download_model.click, lambda window: zipped(window.state.listed, kept(window)))

    @page.draws
    def draw(window: Window) -> Drawing:
        editor = window.state.editor
        given = {"policy": _POLICY_FILE, "annotator": editor.unnamed_annotator}
        arguments = [
            _quoted(window.state.listed.source),
            *(f"{k}={_quoted(v)}" for k, v in given.items() if v),
        ]
        return {
            misfit: render("results", "misfit", editor.misfit) if editor.misfit else "",
            forget: gr.update(visible=bool(editor.misfit)),
            policy: editor.kept.policy.to_yaml().rstrip(),
            code: f"model = ICEM.load({', '.join(arguments)})",
        }


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
