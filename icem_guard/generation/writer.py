"""The one loop for all that an LLM writes: ask, check, and ask again with the fault named."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Literal, Protocol, TypeAlias

from icem_guard.errors import ICEMError
from icem_guard.llms.base import LLM, ReplyError, Request

Control: TypeAlias = Literal["prompt", "constrained", "verified"]


class Draft(Protocol):
    def request(self, attempt: int) -> Request: ...

    def accepts(self, answer: str | ReplyError) -> bool:
        """Checks an answer, and keeps what it needs to ask again or to fall back."""


def write(
    llm: LLM, drafts: Sequence[Draft], retries: int, on_text: Callable[[Draft, str], None] | None = None
) -> dict[Draft, ICEMError]:
    """All drafts go to the LLM together. Returns those that met an outage, which no retry would mend."""
    pending, errors = list(drafts), {}
    for attempt in range(1 + retries):
        if not (waiting := pending):
            break
        requests, pending = {}, []
        for draft in waiting:
            try:
                requests[draft] = draft.request(attempt)
            except ICEMError as error:
                errors[draft] = error
        answers = llm.generate(list(requests.values()), on_text and partial(_tell, on_text, list(requests)))
        for draft, answer in zip(requests, answers, strict=True):
            try:
                if not isinstance(answer, str | ReplyError):
                    raise answer
                if not draft.accepts(answer):
                    pending.append(draft)
            except ICEMError as error:
                errors[draft] = error
    return errors


def _tell(on_text: Callable[[Draft, str], None], drafts: Sequence[Draft], row: int, text: str) -> None:
    on_text(drafts[row], text)
