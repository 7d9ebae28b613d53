"""Writing a file or a folder so that it appears whole or not at all."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from icem_guard.errors import ICEMError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Gives a draft's path beside `path`. What is made there takes its place, unless the block fails."""
    target = path.resolve()
    with TemporaryDirectory(prefix=".icem-", dir=target.parent) as scratch:
        draft, aside = Path(scratch, "new"), Path(scratch, "old")
        yield draft
        if target.is_file():
            shutil.copymode(target, draft)
        try:
            # A folder, unlike a file, cannot be renamed over another.
            if target.is_dir() and draft.is_dir():
                target.replace(aside)
            draft.replace(target)
        except BaseException:
            if aside.exists() and not target.exists():
                aside.replace(target)
            raise


def check_writable(path: Path) -> None:
    """Finds now what would stop this file being written after long work."""
    if not path.parent.is_dir():
        raise ICEMError(f"Cannot write {path}: there is no folder {path.parent}.")
    if path.exists() and not path.is_file():
        raise ICEMError(f"Cannot write {path}: it is a folder or a pipe. Name a file.")
    if not os.access(path.parent, os.W_OK):
        raise ICEMError(f"Cannot write {path}: the folder {path.parent} is read-only.")


@contextmanager
def file_errors(doing: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ICEMError(f"Cannot {doing}: {error.strerror or error}.") from None
