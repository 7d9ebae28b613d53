"""Runs a model or an annotator over a file's texts, for the command and the page. A failed row says why."""

from collections.abc import Callable, Sequence

from icem_guard.compute.arrays import Array
from icem_guard.compute.progress import Progress
from icem_guard.errors import ICEMError
from icem_guard.logic.readings import Reading
from icem_guard.logic.results import Prediction
from icem_guard.logic.task import Task, statements_of
from icem_guard.logic.texts import Outcome, each_checked
from icem_guard.model import ICEM
from icem_guard.reading.annotators import Annotator
from icem_guard.reading.annotators.cache import Annotations, annotate
from icem_guard.reading.annotators.speaker import shown_to_annotator

# The fields of a prediction that become columns of a table.
PREDICTION_COLUMNS = ("label", "rule", "confidence", "reason")


def predict_each(model: ICEM, texts: Sequence[str], *, evidence: bool = False) -> list[Prediction]:
    outcomes = _each(lambda sound: model.predict(sound, evidence=evidence), texts)
    return [model.decider.undecided(str(made)) if isinstance(made, ICEMError) else made for made in outcomes]


def read_each(model: ICEM, texts: Sequence[str]) -> list[Reading | ICEMError]:
    """For texts that several policies will decide on. They must add the same concepts."""

    def read(sound: list[str]) -> list[Reading]:
        reading = model.overlay.extended(sound, model.reader.read(sound))
        return [reading.select([row]) for row in range(len(sound))]

    return _each(read, texts)


def decide_each(model: ICEM, readings: Sequence[Reading | ICEMError]) -> list[Prediction]:
    read = [reading for reading in readings if isinstance(reading, Reading)]
    decider = model.decider
    made = iter(decider.decide(model.overlay.shifted(Reading.joined(read))) if read else ())
    return [next(made) if isinstance(row, Reading) else decider.undecided(str(row)) for row in readings]


def annotate_each(
    annotator: Annotator,
    task: Task,
    texts: Sequence[str],
    wanted: Array | None = None,
    progress: Progress | None = None,
) -> Annotations:
    """The annotator is shown each text as training shows it, so that the scores foretell what it teaches."""
    shown = [shown_to_annotator(task.speaker, text) for text in texts]
    return annotate(annotator, shown, statements_of(task), wanted, progress)


def _each(run: Callable[[list[str]], Sequence[Outcome]], texts: Sequence[str]) -> list[Outcome | ICEMError]:
    try:
        return each_checked(run, texts)
    except ICEMError as error:
        # An annotator can fail on one text, and the others should not be lost with it.
        return [error] if len(texts) == 1 else [_each(run, [text])[0] for text in texts]
