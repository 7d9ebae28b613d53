"""A concept that only the application knows."""

from pydantic import Field, field_validator

from icem_guard.guard.concepts.base import Concept, Use, Value, unknown
from icem_guard.guard.conversation.scope import Scope
from icem_guard.guard.definition.fields import Mistake


class GivenConcept(Concept):
    """The application says whether it is true, with each check."""

    given: bool = Field(description="Always true.")

    @field_validator("given")
    @classmethod
    def _is_true(cls, given: bool) -> bool:
        if not given:
            raise Mistake("write `given: true`. The value comes from the application, with each check.")
        return given

    def value(self, scope: Scope, use: Use) -> Value:
        return unknown("the application did not give it")
