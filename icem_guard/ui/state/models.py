"""The models that an owner has trained, each under a name of its own."""

import shutil
import threading
import uuid
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from icem_guard.errors import ICEMError
from icem_guard.model import ICEM
from icem_guard.ui.services import ListedModel, Services
from icem_guard.ui.state.store import Store
from icem_guard.ui.state.transfers import Transfer, free_name, hidden

MAX_OWN_MODELS = 10


class Models:
    """Training adds to it from another thread, so `records` is replaced and never changed."""

    def __init__(self, store: Store, services: Services) -> None:
        self._store, self._services, self._lock = store, services, threading.Lock()
        self.records: dict[str, dict[str, Any]] = store.all("model")
        self._opened: dict[str, ListedModel] = {}

    @property
    def names(self) -> list[str]:
        """Of every model that the owner may use. Their own come last."""
        return list(dict.fromkeys([*self._services.names, *self.records]))

    def open(self, name: str) -> ListedModel:
        if name not in self.records:
            return self._services.open(name)
        if name not in self._opened:
            record = self.records[name]
            with hidden(folder := self._store.folder("weights", record["folder"])):
                model = self._services.load(folder, trained_here=True)
            self._opened[name] = ListedModel(name, f"./{name}", model, record["example"])
        return self._opened[name]

    def check_room(self) -> None:
        if len(self.records) >= MAX_OWN_MODELS:
            raise ICEMError(
                f"A workspace holds at most {MAX_OWN_MODELS} models. Delete one on the Train tab."
            )
        self._store.check_room()

    def add(self, model: ICEM, wanted: str, example: str, origin: str, notices: Sequence[str] = ()) -> str:
        """Returns the name that it got. A policy is kept apart from the weights, so it is left out."""
        with self._lock:
            self.check_room()
            name, key, model = free_name(wanted, self.names), uuid.uuid4().hex, model.with_policy(None)
            with self._store.filling("weights", key) as folder, hidden(folder):
                model.save(folder)
            story = {"origin": origin, "notices": list(notices), "scores": model.scores}
            record = {"folder": key, "example": example, **story}
            self._store.put("model", name, record)
            self._opened[name] = ListedModel(name, f"./{name}", model, example)
            self.records = {**self.records, name: record}
        return name

    def delete(self, name: str) -> None:
        with self._lock:
            if record := self.records.get(name):
                self._store.drop("model", name)
                self._store.drop("weights", record["folder"])
                self.records = {other: kept for other, kept in self.records.items() if other != name}
                self._opened.pop(name, None)


def zipped(listed: ListedModel, model: ICEM) -> Transfer:
    """`model` is the listed one, under a policy. It unpacks to the folder that the page's code names."""
    name = listed.source[2:] if listed.source.startswith("./") else free_name(listed.name, ())

    def write(path: Path) -> None:
        model.save(path.parent / name)
        shutil.make_archive(str(path.parent / name), "zip", path.parent, name)

    return Transfer.written(f"{name}.zip", write)
