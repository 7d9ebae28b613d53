"""Hashes that show whether the files of a folder are still the ones that were written."""

import hashlib
from collections.abc import Mapping
from pathlib import Path

import xxhash


def file_hash(path: Path) -> str:
    # Against damage, not forgery. Every load pays for it, and SHA-256 is several times slower.
    with path.open("rb") as file:
        return hashlib.file_digest(file, xxhash.xxh3_128).hexdigest()


def folder_hashes(folder: Path, pattern: str = "*") -> dict[str, str]:
    files = sorted(path for path in folder.rglob(pattern) if path.is_file())
    return {path.relative_to(folder).as_posix(): file_hash(path) for path in files}


def first_changed(folder: Path, hashes: Mapping[str, str]) -> Path | None:
    """A file that is missing or has another hash, if there is one."""
    paths = {folder / name: expected for name, expected in hashes.items()}
    return next((path for path in paths if not path.is_file() or file_hash(path) != paths[path]), None)
