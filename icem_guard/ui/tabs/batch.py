"""Batch: a model's decisions on a file, to filter, correct and download."""

from collections import Counter

import gradio as gr

from icem_guard.errors import ICEMError
from icem_guard.ui.markup import render
from icem_guard.ui.state.batch import FLAGS, LOW_CONFIDENCE, ROWS_A_PAGE
from icem_guard.ui.state.uploads import Sheet
from icem_guard.ui.state.visitor import Visitor
from icem_guard.ui.tabs.compare import CompareTab
from icem_guard.ui.tabs.sheet_picker import SheetPicker
from icem_guard.ui.wiring import Action, Updates, Wiring, changed, panel

_ANY = ("(any)", "")


class BatchTab:
    def __init__(self, wiring: Wiring, compare: CompareTab) -> None:
        self._wiring, self._compare = wiring, compare
        with gr.Column(elem_classes="card"):
            self._picker = SheetPicker(
                wiring, "batch", "Upload a spreadsheet", "One text a row.", labelled=False
            )
            with gr.Row(elem_classes="actions"):
                self._run = gr.Button("Run", variant="primary", size="md", interactive=False)
            self._progress = panel("batch-progress")
        with gr.Column(elem_classes="card", visible=False) as self._results:
            with gr.Row():
                self._label = gr.Dropdown([_ANY], label="With label", filterable=False, min_width=140)
                self._rule = gr.Dropdown([_ANY], label="By rule", filterable=False, scale=2, min_width=240)
                self._flags = gr.CheckboxGroup(list(FLAGS), label="Only", scale=3, min_width=300)
            self._rows = panel("rows")
            self._errors = wiring.place("batch-error")
            with gr.Row(elem_classes="actions"):
                self._save_results = gr.Button("Download results", size="md")
                self._save_corrections = gr.Button("Download corrections", size="md")
                self._format = gr.Radio(["csv", "xlsx"], value="csv", label="Format", show_label=False)

    def connect(self) -> None:
        wiring, picker = self._wiring, self._picker
        wiring.on(picker.upload.upload, _load, [picker.upload], errors=picker.errors)
        wiring.on(picker.text_column.input, _choose, [picker.text_column], errors=picker.errors)
        wiring.on(self._run.click, _run, [picker.text_column], errors=picker.errors)
        filters = [self._label, self._rule, self._flags]
        for edited in (self._label.input, self._rule.input, self._flags.input):
            wiring.on(edited, self._filter, filters, errors=self._errors)
        actions: dict[str, Action] = {
            "cancel": lambda visitor: visitor.desk.batch.stop(),
            "page": _turn_page,
            "open": self._open,
            "correct": _correct,
            "label": lambda visitor, row, label: visitor.desk.batch.correct_label(row, label),
            "concept": lambda visitor, row, concept: visitor.desk.batch.correct_concept(row, concept),
            "forget": lambda visitor, row: visitor.desk.batch.forget(row),
        }
        for view in (self._progress, self._rows):
            wiring.on_buttons(view, actions, errors=self._errors)
        wiring.on(self._save_results.click, self._download_results, [self._format], errors=self._errors)
        wiring.on(
            self._save_corrections.click, self._download_corrections, [self._format], errors=self._errors
        )

    def draw(self, visitor: Visitor) -> Updates:
        batch, model = visitor.desk.batch, visitor.desk.model
        run, rows = batch.run, batch.rows()
        # The row being corrected stays in view, even if the correction takes it out of the filter.
        matching = [row for row in rows if batch.matches(row) or row.position == batch.correcting]
        batch.page = max(0, min(batch.page, (len(matching) - 1) // ROWS_A_PAGE))
        first = batch.page * ROWS_A_PAGE
        table = render(
            "batch",
            "table",
            batch=batch,
            task=batch.task,
            rows=matching[first : first + ROWS_A_PAGE],
            first=first,
            matching=len(matching),
            labels=Counter(row.prediction.label for row in rows),
            flags=Counter(flag for row in rows for flag in row.flags),
            low=LOW_CONFIDENCE,
        )
        stale = run is not None and run.fingerprint != model.fingerprint
        labels, rules = model.task.labels, sorted({row.rule for row in rows if row.rule})
        return {
            self._rows: table,
            self._progress: render("batch", "state", run=run, stale=stale),
            **self._picker.draw(visitor, visitor.batch_sheet),
            **changed(
                visitor, self._run, interactive=bool(visitor.batch_sheet) and not (run and run.job.active)
            ),
            **changed(visitor, self._results, visible=bool(rows or batch.corrections)),
            **changed(
                visitor, self._label, choices=[_ANY, *labels], value=batch.label or "", visible=bool(labels)
            ),
            **changed(
                visitor, self._rule, choices=[_ANY, *rules], value=batch.rule or "", visible=bool(labels)
            ),
            **changed(visitor, self._flags, value=batch.flags),
        }

    def _filter(self, visitor: Visitor, label: str | None, rule: str | None, flags: list[str]) -> None:
        batch = visitor.desk.batch
        if (label or None, rule or None, flags) != (batch.label, batch.rule, batch.flags):
            batch.filter(label, rule, flags)
            batch.correcting = None
        # Sending the ticks back could undo the visitor's next one.
        changed(visitor, self._flags, value=flags)

    def _open(self, visitor: Visitor, position: int) -> Updates:
        row, comparison = visitor.desk.batch.row(position), visitor.desk.comparison
        comparison.read(row.text)
        comparison.reset()
        corrected, known = row.correction.concepts if row.correction else {}, comparison.model.task.concepts
        comparison.settings = {name: value for name, value in corrected.items() if name in known}
        visitor.tab = "compare"
        return self._compare.show(visitor)

    def _download_results(self, visitor: Visitor, suffix: str) -> Updates:
        return self._wiring.download(f"results.{suffix}", visitor.desk.batch.write_results)

    def _download_corrections(self, visitor: Visitor, suffix: str) -> Updates:
        return self._wiring.download(f"corrections.{suffix}", visitor.desk.batch.write_corrections)


def _load(visitor: Visitor, uploaded: str) -> None:
    visitor.batch_sheet = Sheet(uploaded, [visitor.desk.model.task.input, "text"])


def _choose(visitor: Visitor, column: str | None) -> None:
    if visitor.batch_sheet:
        visitor.batch_sheet.choose(column, None)


def _run(visitor: Visitor, column: str | None) -> None:
    if visitor.batch_sheet is None:
        raise ICEMError("Upload a spreadsheet first.")
    _choose(visitor, column)
    visitor.desk.batch.start(visitor.desk.model, visitor.batch_sheet, visitor.workshop.reading)


def _turn_page(visitor: Visitor, step: int) -> None:
    visitor.desk.batch.page += int(step)


def _correct(visitor: Visitor, position: int) -> None:
    batch = visitor.desk.batch
    batch.correcting = None if batch.correcting == position else position
