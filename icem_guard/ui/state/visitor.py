"""Everything that belongs to one open page."""

import threading
from collections.abc import Hashable
from typing import Any, Literal, NamedTuple

from icem_guard.errors import ICEMError
from icem_guard.model import ICEM
from icem_guard.ui.jobs import Job
from icem_guard.ui.state.batch import Batch
from icem_guard.ui.state.comparison import Comparison
from icem_guard.ui.state.editing import PolicyEditor
from icem_guard.ui.state.training import Training, folder_name
from icem_guard.ui.state.uploads import Sheet
from icem_guard.ui.workshop import Offer, Workshop

MAX_OWN_MODELS = 5


class Notice(NamedTuple):
    text: str
    kind: Literal["error", "done"] = "error"


class Desk:
    """A visitor's work with one model. It is still there after a look at another."""

    def __init__(self, offer: Offer, workshop: Workshop) -> None:
        self.offer = offer
        self.editor = PolicyEditor(offer.model, workshop.reading, workshop.annotator)
        self.batch = Batch(offer.model.task)
        self._comparison = Comparison(offer.model, offer.example)

    @property
    def model(self) -> ICEM:
        """Under the policy that the visitor has kept."""
        return self.editor.kept

    @property
    def comparison(self) -> Comparison:
        if self._comparison.model is not self.model:
            self._comparison.use(self.model)
        return self._comparison

    @property
    def jobs(self) -> list[Job[Any]]:
        others = [self.editor.impact, self.batch.run.job if self.batch.run else None]
        return [*self._comparison.jobs, *(job for job in others if job)]

    def stop(self) -> None:
        self.editor.stop()
        self.batch.stop()
        self._comparison.stop(keep=[])
        self._comparison.drop_opinion()


class Visitor:
    def __init__(self, workshop: Workshop) -> None:
        self.workshop = workshop
        self.lock = threading.Lock()
        self.tab = "compare"
        self.desk = Desk(workshop.open(workshop.names[0]), workshop)
        self._desks = {self.desk.offer.name: self.desk}
        self.batch_sheet: Sheet | None = None
        self.training = Training(workshop)
        # By the place on the page where each one shows.
        self.notices: dict[Hashable, Notice] = {}
        # The properties last sent to each control, and when a job was last seen running.
        self.sent: dict[Hashable, Any] = {}
        self.last_busy = 0.0

    @property
    def model_names(self) -> list[str]:
        return list(dict.fromkeys([*self.workshop.names, *self._desks]))

    @property
    def busy(self) -> bool:
        jobs = [*self.training.jobs, *(job for desk in self._desks.values() for job in desk.jobs)]
        return any(job.active for job in jobs)

    def pick(self, name: str) -> None:
        if name not in self._desks:
            self._desks[name] = Desk(self.workshop.open(name), self.workshop)
        self.desk = self._desks[name]

    def adopt(self, model: ICEM, example: str) -> None:
        """Adds a model that this visitor trained to their list, and picks it."""
        own = [desk for name, desk in self._desks.items() if name not in self.workshop.names]
        name = next((desk.offer.name for desk in own if desk.offer.model is model), None)
        if name is None:
            if len(own) >= MAX_OWN_MODELS:
                raise ICEMError(f"A page holds at most {MAX_OWN_MODELS} trained models. Download this one.")
            name = f"{model.task.name} (yours, {len(own) + 1})" if own else f"{model.task.name} (yours)"
            self._desks[name] = Desk(Offer(name, f"./{folder_name(model)}", model), self.workshop)
            self._desks[name].comparison.read(example)
        self.pick(name)

    def leave(self) -> None:
        """Frees the lanes for those who are still here."""
        for job in self.training.jobs:
            job.cancel()
        for desk in self._desks.values():
            desk.stop()
