"""Rules: the book, and the policy that a person lays over it."""

import json
from collections.abc import Callable
from typing import Any

import gradio as gr

from icem_guard.errors import ICEMError
from icem_guard.logic.results import BookEntry
from icem_guard.ui.markup import render
from icem_guard.ui.state.editing import PolicyEditor
from icem_guard.ui.state.uploads import Sheet
from icem_guard.ui.state.visitor import Visitor
from icem_guard.ui.tabs.sheet_picker import SheetPicker
from icem_guard.ui.wiring import Action, Updates, Wiring, changed, panel

_POLICY_FILE = "policy.yaml"
_SORT_KEYS: dict[str, Callable[[BookEntry], Any]] = {
    "order": lambda entry: 0,
    "rule": lambda entry: str(entry.rule).casefold(),
    "label": lambda entry: entry.rule.label.casefold(),
    "decisions": lambda entry: -1 if entry.decisions is None else entry.decisions,
    "decision_precision": lambda entry: -1 if entry.decision_precision is None else entry.decision_precision,
    "coverage": lambda entry: -1 if entry.coverage is None else entry.coverage,
    "precision": lambda entry: -1 if entry.precision is None else entry.precision,
}


class RulesTab:
    def __init__(self, wiring: Wiring) -> None:
        self._wiring = wiring
        with gr.Row():
            with gr.Column(scale=2, min_width=340, elem_classes="card"):
                with gr.Row(elem_classes="field-row"):
                    self._new = gr.Textbox(
                        label="New rule",
                        placeholder="concept & ~other_concept => label",
                        max_lines=1,
                        elem_id="new-rule",
                        scale=4,
                    )
                    self._add = gr.Button("Add", variant="primary", size="md", scale=0, min_width=80)
                    self._undo = gr.Button("Undo", size="md", scale=0, min_width=80, interactive=False)
                self._errors = wiring.place("rules-error")
                self._book = panel("book")
                self._tuning = panel("tuning")
                with gr.Row(elem_classes="field-row"):
                    self._concept = gr.Textbox(
                        label="New concept",
                        placeholder="allergy: The diner had an allergic reaction.",
                        max_lines=1,
                        elem_id="new-concept",
                        scale=4,
                    )
                    self._add_words = gr.Button("Add the concept", size="md", scale=0, min_width=150)
                self._tuning_error = wiring.place("tuning-error")
            with gr.Column(scale=1, min_width=340, elem_classes="side"):
                with gr.Column(elem_classes="card"):
                    purpose = "With a data file, each edit shows what it changes before you keep it."
                    self._picker = SheetPicker(wiring, "rules", "Upload a data file", purpose, labelled=True)
                    self._impact = panel("impact")
                with gr.Column(elem_classes="card"):
                    self._policy = panel("policy")
                    with gr.Row(elem_classes="actions"):
                        self._download = gr.Button("Download the policy", size="md")
                        self._upload = gr.UploadButton("Upload a policy", size="md")
                    self._policy_error = wiring.place("policy-error")

    def connect(self) -> None:
        wiring, picker = self._wiring, self._picker
        for event in (self._add.click, self._new.submit):
            wiring.on(event, self._add_rule, [self._new], errors=self._errors)
        for event in (self._add_words.click, self._concept.submit):
            wiring.on(event, self._add_concept, [self._concept], errors=self._tuning_error)
        wiring.on(self._undo.click, _editing(PolicyEditor.undo), errors=self._errors)
        edits: dict[str, Callable[..., None]] = {
            "pin": PolicyEditor.pin,
            "ban": PolicyEditor.ban,
            "release": PolicyEditor.release,
            "move": PolicyEditor.move,
            "otherwise": PolicyEditor.set_otherwise,
            "sure": PolicyEditor.set_min_confidence,
            "threshold": PolicyEditor.set_threshold,
            "drop": PolicyEditor.drop_concept,
            "sort": PolicyEditor.sort,
            "keep": PolicyEditor.keep,
            "discard": PolicyEditor.discard,
            "cancel": PolicyEditor.stop,
            "remove": lambda editor: editor.load(None),
        }
        actions = {name: _editing(edit) for name, edit in edits.items()}
        wiring.on_buttons(self._book, actions, errors=self._errors)
        wiring.on_buttons(self._tuning, actions, errors=self._tuning_error)
        for view in (self._impact, picker.about):
            wiring.on_buttons(view, actions, errors=picker.errors)
        wiring.on(picker.upload.upload, _editing(_load), [picker.upload], errors=picker.errors)
        for column in picker.columns:
            wiring.on(column.input, _editing(_choose), picker.columns, errors=picker.errors)
        wiring.on(self._download.click, self._download_policy, errors=self._policy_error)
        replace = _editing(PolicyEditor.replace_from)
        wiring.on(self._upload.upload, replace, [self._upload], errors=self._policy_error)

    def draw(self, visitor: Visitor) -> Updates:
        desk, editor = visitor.desk, visitor.desk.editor
        key = _SORT_KEYS.get(editor.sort_by, _SORT_KEYS["order"])
        entries = list(enumerate(editor.shown.rules(), 1))
        entries.sort(key=lambda pair: (key(pair[1]), pair[0]), reverse=editor.descending)
        source = json.dumps(desk.offer.source, ensure_ascii=False)
        code = f'model = ICEM.load({source}, policy="{_POLICY_FILE}")'
        return {
            self._book: render("rules", "book", editor=editor, entries=entries),
            self._tuning: render("rules", "tuning", model=editor.shown),
            self._impact: render("rules", "impact", editor=editor),
            self._policy: render("rules", "policy", yaml=desk.model.policy.to_yaml(), code=code),
            **self._picker.draw(visitor, editor.sheet, removable=True),
            **changed(visitor, self._undo, interactive=bool(editor.history or editor.draft)),
        }

    def _add_rule(self, visitor: Visitor, typed: str) -> Updates:
        visitor.desk.editor.pin(typed)
        return {self._new: ""}

    def _add_concept(self, visitor: Visitor, typed: str) -> Updates:
        visitor.desk.editor.add_concept(typed)
        return {self._concept: ""}

    def _download_policy(self, visitor: Visitor) -> Updates:
        if visitor.desk.editor.draft:
            raise ICEMError("Keep or discard the edit first, so that the file is the policy that you mean.")
        yaml = visitor.desk.model.policy.to_yaml()
        return self._wiring.download(_POLICY_FILE, lambda path: path.write_text(yaml, encoding="utf-8"))


def _editing(edit: Callable[..., None]) -> Action:
    return lambda visitor, *values: edit(visitor.desk.editor, *values)


def _load(editor: PolicyEditor, uploaded: str) -> None:
    editor.load(Sheet(uploaded, [editor.kept.task.input, "text"]))


def _choose(editor: PolicyEditor, text_column: str | None, label_column: str | None) -> None:
    if sheet := editor.sheet:
        before = sheet.text_column, sheet.label_column
        sheet.choose(text_column, label_column)
        # A menu also reports when it is merely left, which is no reason to read the file again.
        if editor.trial is None or before != (sheet.text_column, sheet.label_column):
            editor.load(sheet)
