"""Keeps a model or a guard in step with its files."""

import logging
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Generic, TypeVar

from icem_guard.compute.resources import MANIFEST_FILE, POLICY_FILE, TASK_FILE
from icem_guard.errors import ICEMError, first_line
from icem_guard.guard.definition.sources import locate_guard
from icem_guard.guard.guard import Guard
from icem_guard.guard.logs.checking import run_examples
from icem_guard.model import ICEM
from icem_guard.saved.locations import locate

logger = logging.getLogger(__name__)

_SECONDS_BETWEEN_LOOKS = 0.25

Served = TypeVar("Served", bound=ICEM | Guard)


class Live(Generic[Served]):
    """`current` is always whole: another takes its place only when it has loaded.

    The files are read and compared, since change events miss network drives and a ConfigMap's swapped link.
    """

    def __init__(
        self,
        load: Callable[[], Served],
        files: Sequence[Path],
        files_named_by: Callable[[Served], Sequence[Path]] = lambda _: (),
        vet: Callable[[Served, Served], None] = lambda old, new: None,
    ) -> None:
        self._vet = vet
        self._load, self._files_named_by, self._own_files = load, files_named_by, files
        # Read first, so that an edit made during the load is not taken for loaded.
        before = _contents(files)
        self.current = load()
        self._tried = self._seen = self._look() | before
        # Why the files as they stand are not in force.
        self.problem: str | None = None

    def refresh(self) -> None:
        """Loads files that have changed and then stood still, so not one that is half written."""
        earlier, self._seen = self._seen, self._look()
        if self._seen != earlier or self._seen == self._tried:
            return
        self._tried = self._seen
        try:
            self._vet(self.current, loaded := self._load())
            self.current, self.problem = loaded, None
        except Exception as error:  # Whatever is wrong with the new files, the old ones go on serving.
            self.problem = first_line(error) if not isinstance(error, ICEMError) else str(error)
            logger.error("Not reloaded, and %s stays in force: %s", self.current.fingerprint, self.problem)
        else:
            self._tried = self._seen = self._look() | self._tried
            logger.info("Reloaded. The fingerprint is now %s.", self.current.fingerprint)

    @contextmanager
    def watching(self) -> Iterator[None]:
        stop = threading.Event()

        def watch() -> None:
            while not stop.wait(_SECONDS_BETWEEN_LOOKS):
                self.refresh()

        threading.Thread(target=watch, name="reloading", daemon=True).start()
        try:
            yield
        finally:
            stop.set()

    def _look(self) -> dict[Path, bytes | None]:
        return _contents([*self._own_files, *self._files_named_by(self.current)])


def live_model(source: str, policy: Path | None, annotator: str | None, device: str | None) -> Live[ICEM]:
    folder = locate(source)
    return Live(
        lambda: ICEM.load(folder, policy, annotator=annotator, device=device), _model_files(folder, policy)
    )


def live_guard(source: str, annotator: str | None, device: str | None) -> Live[Guard]:
    path = locate_guard(source)
    return Live(
        lambda: Guard.load(path, annotator=annotator, device=device),
        [path],
        lambda guard: [file for folder in guard.definition.model_folders for file in _model_files(folder)],
        _vet_guard,
    )


def _vet_guard(old: Guard, new: Guard) -> None:
    """A file that was cut short may still be a guard. YAML's mark for an end, `...`, says it is whole."""
    path, before, after = new.definition.path, old.definition, new.definition
    labels, earlier = ([rule.rule.label for rule in each.rules] for each in (after, before))
    lost_its_end = before.examples or (len(labels) < len(earlier) and labels == earlier[: len(labels)])
    if lost_its_end and not after.examples and path.read_bytes().split()[-1:] != [b"..."]:
        raise ICEMError(
            f"{path} lacks the last rules or the examples that it had, so it may be half written. "
            "If it is whole, end it with a line of three dots: ..."
        )
    if failing := next((tested for tested in run_examples(new) if not tested.passed), None):
        raise ICEMError(f"An example fails. {path}, {failing}")


def _model_files(folder: Path, policy: Path | None = None) -> list[Path]:
    # The manifest holds the hashes of the weights and graphs, so it changes with them.
    return [folder / MANIFEST_FILE, folder / TASK_FILE, policy or folder / POLICY_FILE]


def _contents(files: Sequence[Path]) -> dict[Path, bytes | None]:
    def read(file: Path) -> bytes | None:
        try:
            return file.read_bytes()
        except OSError:
            return None

    return {file: read(file) for file in files}
