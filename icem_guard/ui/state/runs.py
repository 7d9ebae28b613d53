"""A model's decisions on a file. The file is read once, and decided on again under each policy."""

from collections.abc import Hashable, Sequence
from functools import cached_property

from icem_guard.compute.progress import Progress, in_steps
from icem_guard.errors import ICEMError
from icem_guard.evaluation.batches import decide_each, read_each
from icem_guard.logic.readings import Reading
from icem_guard.logic.results import Prediction
from icem_guard.model import ICEM
from icem_guard.ui.jobs import Job
from icem_guard.ui.services import Services
from icem_guard.ui.state.sheets import Sheet


class Run:
    """The decisions arrive step by step, so a cancelled run keeps those that it made."""

    def __init__(self, model: ICEM, sheet: Sheet, others: Sequence["Run"] = ()) -> None:
        self.model, self.sheet, self.texts = model, sheet, sheet.texts()
        self._reads = _what_is_read(model, sheet)
        # Runs that read alike share one list. Only the reading queue's one worker adds to it.
        alike = (other.readings for other in others if other._reads == self._reads)
        self.readings: list[Reading | ICEMError] = next(alike, [])
        self.predictions: list[Prediction] = []
        # Spelled once, since every redraw filters all the rows.
        self.rules: list[str] = []
        self.job: Job[None] | None = None

    @property
    def finished(self) -> bool:
        return len(self.predictions) == len(self.texts)

    @cached_property
    def taught(self) -> list[bool]:
        """Whether the model learned from each text's label."""
        reader = self.model.reader
        return list(reader.was_labelled(self.texts) & reader.was_trained_on(self.texts))

    def is_of(self, model: ICEM, sheet: Sheet) -> bool:
        return (self.model.fingerprint, self._reads) == (model.fingerprint, _what_is_read(model, sheet))

    def start(self, services: Services) -> "Run":
        queue = services.deciding if len(self.readings) == len(self.texts) else services.reading
        self.job = queue.submit(self.work)
        return self

    def stop(self) -> None:
        if self.job:
            self.job.cancel()

    def work(self, progress: Progress) -> None:
        for prediction in in_steps(self._decide, range(len(self.texts)), progress, "Deciding"):
            self.rules.append(str(prediction.rule or ""))
            self.predictions.append(prediction)

    def _decide(self, positions: Sequence[int]) -> list[Prediction]:
        first, end = positions[0], positions[-1] + 1
        if unread := self.texts[len(self.readings) : end]:
            self.readings.extend(read_each(self.model, unread))
        return decide_each(self.model, self.readings[first:end])


def _what_is_read(model: ICEM, sheet: Sheet) -> Hashable:
    added = tuple(model.policy.concepts.values())
    return model.decider.parts.digest, added, sheet.key, sheet.text_column
