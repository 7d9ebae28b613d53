"""All that belongs to one login or one browser, and the register of those that are in memory."""

import hashlib
import threading
from pathlib import Path
from typing import Any

from icem_guard.compute.files import file_errors
from icem_guard.errors import ICEMError
from icem_guard.ui.jobs import Job
from icem_guard.ui.services import Services
from icem_guard.ui.state.answers import Answers
from icem_guard.ui.state.files import Files
from icem_guard.ui.state.guards import Guards
from icem_guard.ui.state.learning import Learning
from icem_guard.ui.state.model_state import ModelState
from icem_guard.ui.state.models import Models
from icem_guard.ui.state.store import Store
from icem_guard.ui.state.training import Training

MAX_IN_MEMORY = 50


class Workspace:
    def __init__(self, folder: Path, services: Services) -> None:
        self._folder, self.services = folder, services
        # Held for each action and each drawing.
        self.lock = threading.Lock()
        # Its open pages, by Gradio's name for each.
        self.sessions: dict[str, Any] = {}
        self._open()

    def _open(self) -> None:
        store = self.store = Store(self._folder)
        self.files, self.models = Files(store), Models(store, self.services)
        self.guards, self.answers = Guards(store, self.models, self.services), Answers(self.services)
        self.training = Training(store, self.files, self.models, self.services)
        self.learning: Learning | None = None
        self._states: dict[str, ModelState] = {}
        self.training.resume()

    @property
    def jobs(self) -> list[Job[Any]]:
        runs = [job for state in list(self._states.values()) for job in state.jobs]
        learning = [self.learning.job] if self.learning else []
        return [*self.answers.jobs, *runs, *learning, *self.guards.jobs, *self.training.jobs]

    @property
    def is_busy(self) -> bool:
        return any(job.active for job in self.jobs)

    def state_of(self, name: str) -> ModelState:
        if name not in self._states:
            self._states[name] = ModelState(self.models.open(name), self.store, self.services)
        return self._states[name]

    def keep_learning(self) -> str:
        """The learned model joins the owner's own, under its own policy. Returns its name."""
        learning = self.learning
        if learning is None or (learned := learning.job.result) is None:
            raise ICEMError("There is no learned model to keep.")
        earlier, run = self.state_of(learning.name), learned.run
        origin = f"{learning.name}, with {learned.taught.rows:,} corrected rows of {run.sheet.name}"
        wanted = f"{learning.name.partition('-mended')[0]}-mended"
        name = self.models.add(run.model, wanted, earlier.listed.example, origin)
        self.state_of(name).editor.inherit(run.model.policy)
        self.state_of(name).run, self.learning = run, None
        return name

    def drop_learning(self) -> None:
        if self.learning:
            self.learning.job.cancel()
        self.learning = None

    def delete_model(self, name: str) -> None:
        if name in self.models.records:
            if state := self._states.pop(name, None):
                state.stop()
            if self.learning and self.learning.name == name:
                self.drop_learning()
            self.models.delete(name)
            for kind in ("policy", "comparison"):
                self.store.drop(kind, name)

    def delete_file(self, key: str) -> None:
        for state in self._states.values():
            if state.run and state.run.sheet.key == key:
                state.follow(None)
        if self.learning and self.learning.before.sheet.key == key:
            self.drop_learning()
        self.files.delete(key)

    def erase(self) -> None:
        self.answers.stop()  # First, so that no verdict which others wait for is among the jobs.
        for job in self.jobs:
            job.cancel()
        self.store.erase()
        self._open()


class Workspaces:
    def __init__(self, root: Path, services: Services) -> None:
        with file_errors(f"keep workspaces in {root}"):
            root.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._root, self.services, self._lock = root.resolve(), services, threading.Lock()
        self._in_memory: dict[str, Workspace] = {}

    def of(self, owner: str) -> Workspace:
        """The folder is named by a hash, so that its name does not give a browser's secret away."""
        name = hashlib.sha256(owner.encode()).hexdigest()[:32]
        with self._lock:
            workspace = self._in_memory.pop(name, None) or Workspace(self._root / name, self.services)
            # Those longest unused leave memory first. Nothing is lost, since it is all on disk.
            for other, idle in list(self._in_memory.items())[: -MAX_IN_MEMORY + 1]:
                if not idle.lock.locked() and not idle.is_busy:
                    del self._in_memory[other]
            self._in_memory[name] = workspace
            return workspace
