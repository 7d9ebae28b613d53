"""Work that is kept on disk between runs. Texts are stored only as hashes."""

import hashlib
import json
import os
import shutil
import sqlite3
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from icem_guard.errors import ICEMError

_FOLDERS_KEPT = 12


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:32]


@contextmanager
def _cache_root() -> Iterator[Path]:
    root = Path(os.environ.get("ICEM_GUARD_CACHE") or user_cache_path("icem-guard"))
    try:
        root.mkdir(parents=True, exist_ok=True)
        yield root
    except (OSError, sqlite3.Error) as error:
        raise ICEMError(
            f"Cannot use the cache in {root}: {error}. Delete it, or set ICEM_GUARD_CACHE to another folder."
        ) from error


class Store:
    """Bytes by key. SQLite makes each write atomic, and safe beside other processes."""

    def __init__(self, name: str) -> None:
        self.name = name

    def get(self, keys: Sequence[str]) -> dict[str, bytes]:
        with self._open() as database:
            rows = database.execute(
                "SELECT key, value FROM entries WHERE key IN (SELECT value FROM json_each(?))",
                [json.dumps(list(keys))],
            )
            return dict(rows.fetchall())

    def put(self, entries: Mapping[str, bytes]) -> None:
        with self._open() as database:
            database.executemany("INSERT OR REPLACE INTO entries VALUES (?, ?)", entries.items())

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        with (
            _cache_root() as root,
            closing(sqlite3.connect(root / f"{self.name}.sqlite", timeout=60)) as database,
            database,
        ):
            database.execute("CREATE TABLE IF NOT EXISTS entries (key TEXT PRIMARY KEY, value BLOB)")
            yield database


def cached_folder(kind: str, key: str, build: Callable[[Path], None]) -> Path:
    """A folder that `build` fills once. It appears whole or not at all; the least used ones are dropped."""
    with _cache_root() as root:
        shelf = root / kind
        folder = shelf / key
        if not folder.is_dir():
            shelf.mkdir(exist_ok=True)
            with FileLock(root / f"{kind}.lock"):
                if not folder.is_dir():
                    _build(folder, build)
        if os.access(folder, os.W_OK):
            folder.touch()
        return folder


def _build(folder: Path, build: Callable[[Path], None]) -> None:
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        draft = Path(scratch) / "draft"
        draft.mkdir()
        build(draft)
        draft.rename(folder)
    by_age = sorted(folder.parent.iterdir(), key=lambda path: path.stat().st_mtime, reverse=True)
    for stale in by_age[_FOLDERS_KEPT:]:
        shutil.rmtree(stale, ignore_errors=True)
