"""Pausing an agent for a person, and reading the answer."""

from collections.abc import Sequence
from typing import Any, Literal, Self

from langgraph.errors import GraphInterrupt
from langgraph.types import interrupt
from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from icem_guard.errors import ICEMError
from icem_guard.guard.logs.audit import Record
from icem_guard.guard.ruling.enforcer import Enforcer
from icem_guard.langchain.middleware.memory import thread_id


class UnclearAnswer(ICEMError):
    """It is for the caller to mend, and no tool's failure."""


class Answer(BaseModel):
    """The reviewer's decision. `message` takes the place of what was stopped."""

    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)

    type: Literal["approve", "reject", "respond"]
    message: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _read_other_spellings(cls, given: Any) -> Any:
        match given:
            case bool():
                return {"type": "approve" if given else "reject"}
            case {"decisions": [only]}:  # as LangChain's HumanInTheLoopMiddleware is answered
                return only
        return given

    @model_validator(mode="after")
    def _check_message(self) -> Self:
        if self.type == "respond" and not self.message:
            raise ValueError("'respond' needs a message")
        if self.type == "approve" and self.message:
            raise ValueError("'approve' would drop the message")
        return self


def ask_person(
    enforcer: Enforcer, question: dict[str, Any], record: Record, unlogged: Sequence[Record] = ()
) -> Answer:
    """Raises LangGraph's interrupt the first time, and gives the answer when the step is resumed.

    A step that pauses runs again when it resumes, so `unlogged` is written only on the way out.
    """
    try:
        # With a schema, LangGraph forgets a bad answer, so the thread can be resumed again.
        answer: Answer = interrupt(question, response_schema=Answer)
    except GraphInterrupt:
        enforcer.log(unlogged, thread_id())
        raise
    except ValidationError:
        raise UnclearAnswer(
            'Resume with True, False, or {"type": "respond", "message": "..."}. The thread is still paused.'
        ) from None
    enforcer.log([{**record, "action": answer.type}], thread_id())
    return answer
