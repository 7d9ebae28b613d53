"""Work that is kept on disk between runs. Texts are stored only as hashes."""

import hashlib
import json
import logging
import os
import shutil
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import diskcache
from filelock import FileLock
from platformdirs import user_cache_path

from icem_guard.compute.files import replacing
from icem_guard.compute.hashes import first_changed, folder_hashes
from icem_guard.errors import ICEMError

logger = logging.getLogger(__name__)

HASHES_FILE = "hashes.json"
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


class _NoPickles(diskcache.Disk):  # type: ignore[misc]
    def fetch(self, mode: int, *entry: Any) -> Any:
        # We store only bytes, and another's pickle could run code. diskcache takes this error for a miss.
        if mode == diskcache.core.MODE_PICKLE:
            raise OSError
        return super().fetch(mode, *entry)


@contextmanager
def open_store(name: str) -> Iterator[diskcache.Cache]:
    """Bytes by key, safe beside other processes. The block is one transaction: keep slow work out."""
    open_cache = partial(diskcache.Cache, disk=_NoPickles, eviction_policy="none")
    with _cache_root() as root, open_cache(root / name) as store, store.transact(retry=True):
        yield store


def cached_folder(kind: str, key: str, build: Callable[[Path], None]) -> Path:
    """A folder that `build` fills once, and again if it is damaged. The least used ones are dropped."""
    with _cache_root() as root:
        parent = root / kind
        folder = parent / key
        if not _is_whole(folder):
            parent.mkdir(exist_ok=True)
            with FileLock(root / f"{kind}.lock"):
                if not _is_whole(folder):
                    if folder.exists():
                        logger.warning("The cached files in %s are damaged, so they are built again.", folder)
                    with replacing(folder) as draft:
                        draft.mkdir()
                        build(draft)
                        (draft / HASHES_FILE).write_text(json.dumps(folder_hashes(draft)), encoding="utf-8")
                    _drop_least_used(parent)
        if os.access(folder, os.W_OK):
            folder.touch()
        return folder


def _is_whole(folder: Path) -> bool:
    try:
        hashes = json.loads((folder / HASHES_FILE).read_bytes())
        return isinstance(hashes, dict) and bool(hashes) and first_changed(folder, hashes) is None
    except (FileNotFoundError, ValueError):
        return False


def _drop_least_used(parent: Path) -> None:
    by_age = sorted(parent.iterdir(), key=lambda path: path.stat().st_mtime, reverse=True)
    for stale in by_age[_FOLDERS_KEPT:]:
        shutil.rmtree(stale, ignore_errors=True)
