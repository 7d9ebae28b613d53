"""The picker that uploads a table, or takes one that is already here, and chooses its columns."""

from typing import Literal

import gradio as gr

from icem_guard.errors import ICEMError
from icem_guard.tables.text_files import EncodingError
from icem_guard.ui.controls import confirmed, menu, options, progress, small_button, upload_button, view
from icem_guard.ui.markup import counted, message, render
from icem_guard.ui.page import Drawing, Page
from icem_guard.ui.state.files import Use
from icem_guard.ui.state.sheets import MAX_ROWS, Sheet
from icem_guard.ui.state.transfers import MAX_MEGABYTES, Transfer
from icem_guard.ui.state.window import Window

_TITLES = {
    "data": ("Upload a file", "File"),
    "labelled": ("Upload a labelled file", "Labelled file"),
    "pool": ("Upload an unlabelled file", "Unlabelled file"),
}
_LIMITS = f"CSV, TSV, XLSX, JSON Lines or Parquet, up to {MAX_MEGABYTES} MB and {MAX_ROWS:,} rows."
_FOREIGN_LABELS_LISTED = 40
_ENCODINGS = {
    "Western European, as Excel saves it": "cp1252",
    "Unicode text (UTF-16)": "utf-16",
    "Older Mac": "mac_roman",
    "Central European": "cp1250",
    "Cyrillic": "cp1251",
    "Greek": "cp1253",
    "Turkish": "cp1254",
    "Hebrew": "cp1255",
    "Arabic": "cp1256",
    "Japanese": "cp932",
    "Korean": "cp949",
    "Chinese": "gb18030",
    "UTF-8": "utf-8-sig",
}


def shown_sheet(window: Window, use: Use = "data") -> Sheet:
    sheet = window.workspace.files.sheet(use)
    if sheet is None or sheet.key != window.shown_files.get(use):
        raise ICEMError("Another page of yours changed the file, so nothing was done. This is the file now.")
    return sheet


def picker(page: Page, use: Use, purpose: str) -> None:
    def add(window: Window, file: Transfer, encoding: str | None = None) -> None:
        window.undecoded.pop(use, None)
        names = [window.state.model.task.input, "text"]
        try:
            window.workspace.files.add(use, file, names, encoding and _ENCODINGS[encoding])
        except EncodingError:
            window.undecoded[use] = file
            if encoding:
                raise EncodingError(f"{file.name} cannot be read as {encoding}. Try another.") from None

    def decode(window: Window, encoding: str) -> None:
        if use in window.undecoded:
            add(window, window.undecoded[use], encoding)

    def choose(window: Window, key: str) -> None:
        window.undecoded.pop(use, None)
        window.workspace.files.choose(use, key)

    def set_column(window: Window, which: Literal["text", "label"], name: str | None) -> None:
        if name is not None:
            window.workspace.files.set_column(shown_sheet(window, use).key, which, name)

    with gr.Row():
        upload_button(page, _TITLES[use][0], add)
        file = menu(_TITLES[use][1])
        confirmed(
            page,
            "Delete",
            "Yes, delete it and its corrections",
            lambda window: window.workspace.delete_file(shown_sheet(window, use).key),
            lambda window: use in window.workspace.files.chosen,
        )
    with gr.Row():
        texts, labels = menu("Text column"), menu("Label column")
    about = view()
    encoding = gr.Radio(list(_ENCODINGS), visible=False, elem_classes="pending")
    page.field(file, choose)
    page.field(texts, lambda window, name: set_column(window, "text", name))
    page.field(labels, lambda window, name: set_column(window, "label", name))
    page.field(encoding, decode)

    @page.draws
    def draw(window: Window) -> Drawing:
        files, waiting = window.workspace.files, window.undecoded.get(use)
        sheet = files.sheet(use)
        window.shown_files[use] = sheet.key if sheet else ""
        titles = [("(none)", ""), *((title, key) for key, title in files.titles.items())]
        question = waiting and f"{waiting.name} is not in UTF-8. Which encoding was it saved in?"
        drawing: Drawing = {
            file: gr.update(choices=titles, value=window.shown_files[use], visible=len(titles) > 1),
            encoding: gr.update(visible=bool(waiting), label=question or "", value=None),
        }
        if sheet is None:
            hidden = gr.update(visible=False)
            return drawing | {texts: hidden, labels: hidden, about: message(f"{purpose} {_LIMITS}")}
        column = options(sheet.columns, sheet.label_column, "(none)", visible=use != "pool")
        if use == "labelled" and window.workspace.training.data.unasked:
            column["value"] = None
        return drawing | {
            texts: options(sheet.columns, sheet.text_column, visible=True),
            labels: column,
            about: _about(sheet),
        }


def _about(sheet: Sheet) -> str:
    if not sheet.text_column:
        return message("Choose the column that holds the texts.", "warning")
    words = f"{counted(len(sheet.rows), 'row')}."
    if sheet.is_log:
        words += " This is an audit log. Its texts are decided again, beside what was logged."
    if sheet.left_out:
        words += f" Left out, for having no text: {counted(sheet.left_out, 'decision')}."
    return message(words)


def data_file(page: Page, purpose: str) -> None:
    """The file that Rules and Batch share, with the model's progress through it and the labels it lacks."""
    picker(page, "data", purpose)

    def foreign(window: Window) -> tuple[list[str], str | None]:
        """Those that the menu lists, and the one that it shows."""
        results = window.results()
        names = list(results.file_truth.foreign if results else ())[:_FOREIGN_LABELS_LISTED]
        unmapped = [name for name in names if results and name not in results.sheet.meanings]
        picked = window.fields.get("foreign")
        return names, picked if picked in names else next(iter(unmapped + names), None)

    def map_label(window: Window, label: str) -> None:
        if typed := foreign(window)[1]:
            window.workspace.files.map_label(shown_sheet(window), typed, label)
        window.fields.pop("foreign", None)

    progress(
        page,
        lambda w: it.run.job if (it := w.results()) else None,
        "Deciding",
        lambda window: window.state.stop(),
    )
    resume, problems = small_button("Go on", visible=False), view()
    with gr.Row():
        theirs, ours = menu("The file's label"), menu("stands for")
    page.on(resume.click, lambda window: window.state.resume())
    page.field(theirs, lambda window, name: window.fields.update(foreign=name))
    page.field(ours, map_label)

    @page.draws
    def draw(window: Window) -> Drawing:
        results, (names, typed), known = window.results(), foreign(window), window.state.model.task.labels
        meant = results.sheet.meanings.get(typed) if results and typed else None
        return {
            resume: gr.update(visible=window.state.is_halted),
            problems: render("results", "problems", results) if results else "",
            theirs: options(names, typed, visible=bool(names)),
            ours: options(known, meant if meant in known else None, "(left out)", visible=bool(names)),
        }
