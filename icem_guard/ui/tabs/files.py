"""The picker that uploads a table, or takes one that is already here, and chooses its columns."""

from typing import Literal

from markupsafe import Markup

from icem_guard.tables.text_files import EncodingError
from icem_guard.ui.markup import render
from icem_guard.ui.state.files import Use
from icem_guard.ui.state.sheets import MAX_ROWS
from icem_guard.ui.state.transfers import MAX_MEGABYTES, Transfer
from icem_guard.ui.state.window import Window
from icem_guard.ui.tabs.actions import action

_ENCODINGS = {
    "cp1252": "Western European, as Excel saves it",
    "utf-16": "Unicode text (UTF-16)",
    "mac_roman": "Older Mac",
    "cp1250": "Central European",
    "cp1251": "Cyrillic",
    "cp1253": "Greek",
    "cp1254": "Turkish",
    "cp1255": "Hebrew",
    "cp1256": "Arabic",
    "cp932": "Japanese",
    "cp949": "Korean",
    "gb18030": "Chinese",
    "utf-8-sig": "UTF-8",
}


def picker(window: Window, use: Use, button: str, purpose: str) -> Markup:
    limits = f"CSV, TSV, XLSX, JSON Lines or Parquet, up to {MAX_MEGABYTES} MB and {MAX_ROWS:,} rows."
    values = {"button": button, "hint": f"{purpose} {limits}", "encodings": _ENCODINGS}
    return Markup(render("files", "picker", window=window, use=use, **values))


@action
def upload(window: Window, use: Use, file: Transfer) -> None:
    _add(window, use, file, None)


@action
def decode(window: Window, encoding: str) -> None:
    if window.undecoded and encoding in _ENCODINGS:
        _add(window, *window.undecoded, encoding)


@action
def choose(window: Window, use: Use, key: str) -> None:
    window.workspace.files.choose(use, key)


@action
def column(window: Window, key: str, which: Literal["text", "label"], name: str) -> None:
    window.workspace.files.set_column(key, which, name)


@action
def delete(window: Window, key: str) -> None:
    window.workspace.delete_file(key)


def _add(window: Window, use: Use, file: Transfer, encoding: str | None) -> None:
    window.undecoded = None
    try:
        window.workspace.files.add(use, file, [window.desk.model.task.input, "text"], encoding)
    except EncodingError:
        window.undecoded = use, file
        if encoding:
            raise EncodingError(
                f"{file.name} cannot be read as {_ENCODINGS[encoding]}. Try another."
            ) from None
