"""Learning from a file's corrections, and what that mends and breaks."""

from typing import NamedTuple

from icem_guard.compute.arrays import Array
from icem_guard.compute.progress import Progress
from icem_guard.errors import ICEMError
from icem_guard.logic.rules import TRUE_ABOVE
from icem_guard.tables.labelled import Examples
from icem_guard.ui.jobs import Job
from icem_guard.ui.services import Services
from icem_guard.ui.state.results import Results
from icem_guard.ui.state.runs import Impact, Run


class Learned(NamedTuple):
    """The corrected rows were taught, so only the others say how the model does on new text."""

    run: Run
    taught: Impact
    others: Impact
    # Of the concepts that the person set: how many there are, and how many it found so before and after.
    concepts: tuple[int, int, int]


class Learning:
    def __init__(self, name: str, results: Results, services: Services) -> None:
        self.name, self.before = name, (before := results.run)
        if not before.finished:
            raise ICEMError("Let the model finish the file first, so that every change can be counted.")
        self.lessons = results.lessons
        examples, taught, truths = results.examples(), results.corrected, results.truths
        for position, label in zip(taught, examples.labels, strict=True):
            truths[position] = label
        others = sorted(set(range(len(truths))) - set(taught))

        def work(progress: Progress) -> Learned:
            progress("Preparing", 0, 0)
            after = Run(before.model.learn(examples, progress=progress), before.sheet)
            after.texts = before.texts
            after.work(progress)
            agreeing = (_agreeing(run, taught, examples) for run in (before, after))
            concepts = int((examples.concepts >= 0).sum()), next(agreeing), next(agreeing)
            on_taught, on_others = (Impact(before, after, truths, rows) for rows in (taught, others))
            return Learned(after, on_taught, on_others, concepts)

        self.job: Job[Learned] = services.training.submit(work)

    def is_about(self, name: str, run: Run) -> bool:
        return self.name == name and run.is_of(self.before.model, self.before.sheet)


def _agreeing(run: Run, positions: list[int], examples: Examples) -> int:
    def count(position: int, values: Array) -> int:
        found = [score > TRUE_ABOVE for score in run.predictions[position].concepts.values()]
        return int((values == found).sum()) if found else 0

    return sum(map(count, positions, examples.concepts))
