"""All that belongs to one login or one browser, and the register of those that are in memory."""

import hashlib
import threading
from pathlib import Path
from typing import Any

from icem_guard.compute.files import file_errors
from icem_guard.errors import ICEMError
from icem_guard.ui.jobs import Job
from icem_guard.ui.state.answers import Answers
from icem_guard.ui.state.desk import Desk
from icem_guard.ui.state.files import Files
from icem_guard.ui.state.guards import Guards
from icem_guard.ui.state.mending import Mending
from icem_guard.ui.state.shelf import Shelf
from icem_guard.ui.state.store import Store
from icem_guard.ui.state.training import Training
from icem_guard.ui.workshop import Workshop

MAX_IN_MEMORY = 50


class Workspace:
    def __init__(self, folder: Path, workshop: Workshop) -> None:
        self._folder, self.workshop = folder, workshop
        # Held for each action and each drawing.
        self.lock = threading.Lock()
        # Its open pages, by the name that each gave itself.
        self.windows: dict[str, Any] = {}
        self._open()

    def _open(self) -> None:
        store = self.store = Store(self._folder)
        self.files, self.shelf = Files(store), Shelf(store, self.workshop)
        self.guards, self.answers = Guards(store, self.shelf, self.workshop), Answers(self.workshop)
        self.training = Training(store, self.files, self.shelf, self.workshop)
        self.mending: Mending | None = None
        self._desks: dict[str, Desk] = {}
        self.training.resume()

    @property
    def jobs(self) -> dict[str, list[Job[Any]]]:
        """By the tab that shows them."""
        runs = [job for desk in list(self._desks.values()) for job in desk.jobs]
        return {
            "compare": self.answers.jobs,
            "batch": [*runs, *([self.mending.job] if self.mending else [])],
            "guard": self.guards.jobs,
            "train": self.training.jobs,
        }

    @property
    def busy_tabs(self) -> list[str]:
        return [tab for tab, jobs in self.jobs.items() if any(job.active for job in jobs)]

    def desk(self, name: str) -> Desk:
        if name not in self._desks:
            self._desks[name] = Desk(self.shelf.open(name), self.store, self.workshop)
        return self._desks[name]

    def keep_mending(self) -> str:
        """The learned model joins the shelf, under the earlier one's policy. Returns its name."""
        mending = self.mending
        if mending is None or (mended := mending.job.result) is None:
            raise ICEMError("There is no learned model to keep.")
        earlier, run = self.desk(mending.name), mended.run
        origin = f"{mending.name}, with {mended.taught.rows:,} corrected rows of {run.sheet.name}"
        wanted = f"{mending.name.partition('-mended')[0]}-mended"
        name = self.shelf.add(run.model, wanted, earlier.offer.example, origin)
        self.desk(name).editor.inherit(earlier.model.policy)
        self.desk(name).run, self.mending = run, None
        return name

    def drop_mending(self) -> None:
        if self.mending:
            self.mending.job.cancel()
        self.mending = None

    def delete_model(self, name: str) -> None:
        if name in self.shelf.records:
            if desk := self._desks.pop(name, None):
                desk.stop()
            if self.mending and self.mending.name == name:
                self.drop_mending()
            self.shelf.delete(name)
            for kind in ("policy", "comparison"):
                self.store.drop(kind, name)

    def delete_file(self, key: str) -> None:
        for desk in self._desks.values():
            if desk.run and desk.run.sheet.key == key:
                desk.follow(None)
        if self.mending and self.mending.before.sheet.key == key:
            self.drop_mending()
        self.files.delete(key)

    def erase(self) -> None:
        self.answers.stop()
        for job in (job for tab, jobs in self.jobs.items() if tab != "compare" for job in jobs):
            job.cancel()
        self.store.erase()
        self.windows.clear()
        self._open()


class Workspaces:
    def __init__(self, root: Path, workshop: Workshop) -> None:
        with file_errors(f"keep workspaces in {root}"):
            root.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._root, self.workshop, self._lock = root.resolve(), workshop, threading.Lock()
        self._in_memory: dict[str, Workspace] = {}

    def of(self, owner: str) -> Workspace:
        """The folder is named by a hash, so that its name does not give a browser's secret away."""
        name = hashlib.sha256(owner.encode()).hexdigest()[:32]
        with self._lock:
            workspace = self._in_memory.pop(name, None) or Workspace(self._root / name, self.workshop)
            # Those longest unused leave memory first. Nothing is lost, since it is all on disk.
            for other, idle in list(self._in_memory.items())[: -MAX_IN_MEMORY + 1]:
                if not idle.lock.locked() and not idle.busy_tabs:
                    del self._in_memory[other]
            self._in_memory[name] = workspace
            return workspace
