"""The controls that upload a table and choose its columns."""

import gradio as gr
from gradio.blocks import Block

from icem_guard.ui.markup import render
from icem_guard.ui.state.uploads import MAX_MEGABYTES, MAX_ROWS, Sheet
from icem_guard.ui.state.visitor import Visitor
from icem_guard.ui.wiring import Updates, Wiring, changed, panel


class SheetPicker:
    def __init__(self, wiring: Wiring, name: str, button: str, purpose: str, *, labelled: bool) -> None:
        self._purpose, self._labelled = purpose, labelled
        with gr.Row(elem_classes="picker-row"):
            self.upload = gr.UploadButton(button, size="md", scale=0, min_width=190)
            self.about = panel(f"{name}-file")
        with gr.Row(visible=False, elem_classes="columns") as self._columns:
            self.text_column = gr.Dropdown([], label="Text column", filterable=False)
            self.label_column = gr.Dropdown([], label="Label column", filterable=False, visible=labelled)
        self.errors = wiring.place(f"{name}-file-error")
        self.columns = [self.text_column, self.label_column]
        self.controls: list[Block] = [self.about, self._columns, *self.columns]

    def draw(self, visitor: Visitor, sheet: Sheet | None, *, removable: bool = False) -> Updates:
        limits = f"CSV, TSV, XLSX, JSON Lines or Parquet, up to {MAX_MEGABYTES} MB and {MAX_ROWS:,} rows."
        about = render("parts", "file", sheet=sheet, hint=f"{self._purpose} {limits}", removable=removable)
        updates: Updates = {self.about: about, **changed(visitor, self._columns, visible=sheet is not None)}
        if sheet:
            names = [(column, column) for column in sheet.columns]
            label = (sheet.label_column or "") if self._labelled else ""
            updates |= changed(visitor, self.text_column, choices=names, value=sheet.text_column)
            updates |= changed(visitor, self.label_column, choices=[("(none)", ""), *names], value=label)
        return updates
