"""What the LLM has written for an owner. An answer is filed under its question, and shows for no other."""

from collections.abc import Sequence
from typing import Any

from icem_guard.compute.progress import Progress
from icem_guard.logic.results import Opinion, Verdict
from icem_guard.model import ICEM
from icem_guard.ui.jobs import Job
from icem_guard.ui.services import Services
from icem_guard.ui.state.comparison import Question

_VERDICTS_KEPT = 16


class Answers:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._verdicts: dict[Question, Job[Verdict]] = {}
        self._opinion: tuple[object, Job[Opinion]] | None = None

    @property
    def jobs(self) -> list[Job[Any]]:
        return [*self._verdicts.values(), *([self._opinion[1]] if self._opinion else [])]

    def verdict(self, question: Question) -> Job[Verdict] | None:
        return self._verdicts.get(question)

    def explain(self, model: ICEM, question: Question, *, shared: bool = False) -> None:
        """Unless it is written or under way. A `shared` verdict is written once for all visitors."""
        given = {
            model.task.input: question.text,
            "rule": question.rule,
            "concepts": dict(question.concepts) or None,
        }

        def work(_: Progress) -> Verdict:
            return self._services.chain(model, question.instruction).invoke(given)

        store: dict[Any, Job[Verdict]] = self._services.example_verdicts if shared else self._verdicts
        job = store.get(question)
        if job is None or job.halted:
            job = store[question] = self._services.writing.submit(work)
        self._verdicts.pop(question, None)
        self._verdicts = dict([*self._verdicts.items(), (question, job)][-_VERDICTS_KEPT:])

    def give_up(self, questions: Sequence[Question], *, running_too: bool = False) -> None:
        """Frees places in the LLM's queue, but never a shared one, which others may be waiting on."""
        for question in questions:
            job = self._verdicts.get(question)
            if job and (job.status == "waiting" or (running_too and job.active)):
                del self._verdicts[question]
                if job is not self._services.example_verdicts.get(question):
                    job.cancel()

    def opinion(self, model: ICEM, text: str) -> Job[Opinion] | None:
        return self._opinion[1] if self._opinion and self._opinion[0] == (model.task, text) else None

    def ask_without_rule(self, model: ICEM, text: str) -> None:
        job = self.opinion(model, text)
        if job is None or job.halted:
            self.drop_opinion()
            job = self._services.writing.submit(lambda _: self._services.chain(model).without_rule(text))
            self._opinion = (model.task, text), job

    def drop_opinion(self) -> None:
        if self._opinion:
            self._opinion[1].cancel()
        self._opinion = None

    def stop(self) -> None:
        self.give_up(list(self._verdicts), running_too=True)
        self.drop_opinion()
