"""What a person has said of a file's rows. It holds for any model with the same labels and concepts."""

from typing import NamedTuple

from icem_guard.compute.caches import digest
from icem_guard.logic.task import Task
from icem_guard.ui.state.sheets import Sheet
from icem_guard.ui.state.store import Store


class Correction(NamedTuple):
    """Only what the person said: `label` is None unless they chose one."""

    label: str | None
    concepts: dict[str, bool]


NO_CORRECTION = Correction(None, {})


class Corrections:
    def __init__(self, store: Store, sheet: Sheet, task: Task) -> None:
        self._store, self._kind = store, f"correction/{sheet.key}"
        self._prefix = f"{digest(sheet.text_column, sorted(task.labels), sorted(task.concepts))}/"
        self.by_position = {
            int(key.removeprefix(self._prefix)): Correction(**fields)
            for key, fields in store.all(self._kind).items()
            if key.startswith(self._prefix)
        }

    def set(self, position: int, correction: Correction) -> None:
        if correction == NO_CORRECTION:
            self._store.drop(self._kind, f"{self._prefix}{position}")
            self.by_position.pop(position, None)
        else:
            self._store.put(self._kind, f"{self._prefix}{position}", correction._asdict())
            self.by_position[position] = correction
