"""What an LLM says of a text when it is given no rule."""

from contextlib import suppress
from dataclasses import dataclass

from icem_guard.errors import ICEMError
from icem_guard.generation.prompting import SENTENCES, fields_of, one_of, schema_of
from icem_guard.generation.writer import write
from icem_guard.llms.base import LLM, ReplyError, Request
from icem_guard.llms.templates import load_prompt
from icem_guard.logic.names import find_name
from icem_guard.logic.results import Opinion
from icem_guard.logic.task import Task


@dataclass(eq=False)
class _Draft:
    task: Task
    text: str
    max_tokens: int
    opinion: Opinion | None = None

    def request(self, attempt: int) -> Request:
        messages = load_prompt("opinion").messages(text=self.text, labels=", ".join(self.task.labels))
        schema = schema_of("Opinion", {"label": one_of(self.task.labels), "explanation": SENTENCES})
        return Request(messages, schema, self.max_tokens, attempt)

    def accepts(self, answer: str | ReplyError) -> bool:
        with suppress(ReplyError):
            fields = fields_of(answer, ["label", "explanation"])
            if label := find_name(fields["label"], self.task.labels):
                self.opinion = Opinion(label=label, explanation=fields["explanation"])
        return self.opinion is not None


def opinion_of(llm: LLM, task: Task, text: str, max_tokens: int, retries: int) -> Opinion:
    if not task.labels:
        raise ICEMError("The task has no labels, so there is nothing for the LLM to choose between.")
    draft = _Draft(task, text, max_tokens)
    if not llm.fits(draft.request(0)):
        raise ICEMError(f"The text is too long for {llm.name} to read whole.")
    for error in write(llm, [draft], retries).values():
        raise error
    if draft.opinion is None:
        raise ICEMError(f"{llm.name} gave no usable answer in {1 + retries} attempts.")
    return draft.opinion
