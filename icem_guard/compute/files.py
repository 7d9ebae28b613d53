"""Writing a file or a folder so that it appears whole or not at all."""

import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock

from icem_guard.errors import ICEMError

_SCRATCH_PREFIX = ".icem-"
_SECONDS_TO_LOCK = 60


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Gives a draft's path beside `path`. What is made there takes its place, unless the block fails."""
    target = path.resolve()
    clear_scratch(target.parent)
    with (
        TemporaryDirectory(prefix=_SCRATCH_PREFIX, dir=target.parent, ignore_cleanup_errors=True) as scratch,
        FileLock(Path(scratch, "lock")),
    ):
        Path(scratch, "target").write_bytes(os.fsencode(target.name))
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


def clear_scratch(folder: Path) -> None:
    """Removes what killed runs left. A run that is alive holds its lock, and so is left alone."""
    for scratch in folder.glob(_SCRATCH_PREFIX + "?" * 8):
        # A lock that is held raises an OSError too. Neither it nor another user's folder stops this run.
        with suppress(OSError):
            names = {path.name for path in scratch.iterdir()}
            just_made = names <= {"lock"} and time.time() - scratch.stat().st_mtime < _SECONDS_TO_LOCK
            ours = names >= {"lock", "target"} or names <= {"lock", "new", "old"}
            if just_made or not ours or scratch.is_symlink():
                continue
            with FileLock(scratch / "lock", timeout=0):
                if (scratch / "old").exists() and (scratch / "new").exists():
                    # Killed between the two renames, so this is the only copy of the earlier folder.
                    target = folder / Path(os.fsdecode((scratch / "target").read_bytes())).name
                    if not target.exists():
                        (scratch / "old").replace(target)
            shutil.rmtree(scratch)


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
