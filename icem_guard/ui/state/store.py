"""One owner's lasting work: records in SQLite, and files in folders beside it."""

import json
import shutil
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from icem_guard.compute.files import file_errors, replacing
from icem_guard.errors import ICEMError

WORKSPACE_VERSION = 1
QUOTA_MEGABYTES = 200
# Anyone can start another workspace, so the quota alone would not keep the disk from filling.
_MEGABYTES_LEFT_FREE = 200
_DATABASE = "workspace.sqlite"
_UPSERT = "INSERT INTO records VALUES (?, ?, ?) ON CONFLICT (kind, key) DO UPDATE SET value = excluded.value"
_TABLE = "CREATE TABLE IF NOT EXISTS records (kind TEXT, key TEXT, value TEXT, PRIMARY KEY (kind, key))"


class Store:
    """Nothing is on disk until something is put. A record is JSON, under a kind and a key."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._erased, self._lock = folder, False, threading.RLock()

    def all(self, kind: str) -> dict[str, Any]:
        """In the order in which they were first put."""
        rows = self._read("SELECT key, value FROM records WHERE kind = ? ORDER BY rowid", kind)
        return {key: json.loads(value) for key, value in rows}

    def get(self, kind: str, key: str = "") -> dict[str, Any]:
        rows = self._read("SELECT value FROM records WHERE kind = ? AND key = ?", kind, key)
        return dict(json.loads(rows[0][0])) if rows else {}

    def put(self, kind: str, key: str, value: dict[str, Any]) -> None:
        self._run(_UPSERT, kind, key, json.dumps(value))

    def drop(self, kind: str, key: str) -> None:
        """With its folder, if it has one."""
        self._read("DELETE FROM records WHERE kind = ? AND key = ?", kind, key)
        if key.isalnum():
            shutil.rmtree(self.folder(kind, key), ignore_errors=True)

    def drop_all(self, kind: str) -> None:
        self._read("DELETE FROM records WHERE kind = ?", kind)

    def folder(self, kind: str, key: str) -> Path:
        return self._folder / kind / key

    @contextmanager
    def filling(self, kind: str, key: str) -> Iterator[Path]:
        """A folder that becomes `folder(kind, key)`, unless the block fails or it passes the quota."""
        with self._lock, file_errors("save your work on the server"):
            self._make()
            self.folder(kind, key).parent.mkdir(exist_ok=True)
            with replacing(self.folder(kind, key)) as draft:
                draft.mkdir()
                yield draft
                self.check_room()

    @property
    def megabytes(self) -> float:
        with self._lock:
            return sum(path.stat().st_size for path in self._folder.rglob("*") if path.is_file()) / 2**20

    def check_room(self) -> None:
        if self.megabytes > QUOTA_MEGABYTES:
            raise ICEMError(
                f"Your workspace holds at most {QUOTA_MEGABYTES} MB. Delete a file or a model first."
            )
        if shutil.disk_usage(self._folder.parent).free < _MEGABYTES_LEFT_FREE * 2**20:
            raise ICEMError("The server's disk is nearly full, so it takes no more files or models.")

    def erase(self) -> None:
        """For good: a job that ends later cannot bring anything back."""
        with self._lock, file_errors("delete your work"):
            if self._folder.exists():
                shutil.rmtree(self._folder)
            self._erased = True

    def _make(self) -> None:
        if self._erased:
            raise ICEMError("This workspace was deleted.")
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)

    def _read(self, statement: str, *values: str) -> list[Any]:
        with self._lock:
            return self._run(statement, *values) if (self._folder / _DATABASE).exists() else []

    def _run(self, statement: str, *values: str) -> list[Any]:
        try:
            with self._lock, file_errors("save your work on the server"):
                self._make()
                with closing(sqlite3.connect(self._folder / _DATABASE)) as database, database:
                    _prepare(database)
                    return database.execute(statement, values).fetchall()
        except sqlite3.Error as error:
            raise ICEMError(f"Your workspace on the server cannot be used: {error}.") from None


def _prepare(database: sqlite3.Connection) -> None:
    (version,) = database.execute("PRAGMA user_version").fetchone()
    if version > WORKSPACE_VERSION:
        raise ICEMError(
            f"Your workspace has format version {version}, and this release reads up to {WORKSPACE_VERSION}. "
            "Upgrade icem-guard."
        )
    if not version:
        database.execute(_TABLE)
        database.execute(f"PRAGMA user_version = {WORKSPACE_VERSION}")
    # Otherwise a deleted text would linger in the file's free pages.
    database.execute("PRAGMA secure_delete = ON")
