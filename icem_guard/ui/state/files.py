"""The tables that an owner has uploaded, and which of them is in use for what."""

import hashlib
from collections.abc import Sequence
from typing import Any, Literal, TypeAlias

from icem_guard.errors import ICEMError
from icem_guard.tables.table import distinct_names
from icem_guard.ui.state.sheets import CHOICES, Sheet
from icem_guard.ui.state.store import Store
from icem_guard.ui.state.transfers import Transfer

MAX_FILES = 20
# Rules and Batch share "data". The other two are for training.
Use: TypeAlias = Literal["data", "labelled", "pool"]


class Files:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._records: dict[str, dict[str, Any]] = store.all("file")
        self.chosen: dict[str, str] = store.get("choice", "files")
        self._read: dict[str, Sheet] = {}

    @property
    def titles(self) -> dict[str, str]:
        """By key. Files of one name are numbered."""
        names, _ = distinct_names(record["name"] for record in self._records.values())
        return dict(zip(self._records, names, strict=True))

    def sheet(self, use: Use) -> Sheet | None:
        try:
            return self.open(self.chosen[use]) if use in self.chosen else None
        except ICEMError:
            self.choose(use, "")  # Or the tab could never be drawn again.
            raise

    def open(self, key: str) -> Sheet:
        if key not in self._records:
            raise ICEMError("That file is no longer in your workspace.")
        if key not in self._read:
            record = self._records[key]
            path = self._store.folder("file", key) / record["name"]
            sheet = self._read[key] = Sheet(key, path, record["text_names"], record["encoding"])
            for name in record.keys() & CHOICES:
                setattr(sheet, name, record[name])
        return self._read[key]

    def add(self, use: Use, upload: Transfer, text_names: Sequence[str], encoding: str | None = None) -> None:
        """A file that is refused leaves no trace. One that is here already keeps its corrections."""
        key = hashlib.sha256(f"{upload.name}/{encoding}/".encode() + upload.content).hexdigest()[:16]
        if key not in self._records:
            if len(self._records) >= MAX_FILES:
                raise ICEMError(f"A workspace holds at most {MAX_FILES} files. Delete one first.")
            with self._store.filling("file", key) as folder:
                sheet = Sheet(key, upload.save_in(folder), text_names, encoding)
            self._read[key] = sheet
            self._note(sheet, name=upload.name, text_names=list(text_names), encoding=encoding)
        self.choose(use, key)

    def choose(self, use: Use, key: str) -> None:
        """An empty key chooses none."""
        if key:
            self.open(key)
        self._use({other: chosen for other, chosen in {**self.chosen, use: key}.items() if chosen})

    def set_column(self, key: str, which: Literal["text", "label"], column: str) -> None:
        sheet = self.open(key)
        chosen = column if column in sheet.columns else None
        if chosen is not None and chosen == (sheet.label_column if which == "text" else sheet.text_column):
            raise ICEMError(f"The column '{column}' cannot hold both the texts and the labels.")
        setattr(sheet, f"{which}_column", chosen)
        if which == "label":
            sheet.has_no_labels = chosen is None
        self._note(sheet)

    def map_label(self, sheet: Sheet, typed: str, label: str) -> None:
        """An empty label leaves those rows out again."""
        sheet.meanings = {name: meant for name, meant in {**sheet.meanings, typed: label}.items() if meant}
        self._note(sheet)

    def delete(self, key: str) -> None:
        if self._records.pop(key, None):
            self._use({use: chosen for use, chosen in self.chosen.items() if chosen != key})
            self._store.drop("file", key)
            self._store.drop_all(f"correction/{key}")

    def _use(self, chosen: dict[str, str]) -> None:
        self._store.put("choice", "files", chosen)
        self.chosen = chosen
        self._read = {key: sheet for key, sheet in self._read.items() if key in chosen.values()}

    def _note(self, sheet: Sheet, **fields: Any) -> None:
        record = {**self._records.get(sheet.key, {}), **fields, **sheet.choices}
        self._store.put("file", sheet.key, record)
        self._records[sheet.key] = record
