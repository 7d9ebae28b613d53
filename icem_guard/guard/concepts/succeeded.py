"""A tool has returned with no error."""

from pydantic import Field

from icem_guard.guard.concepts.base import FALSE, Concept, Fact, Use, Value
from icem_guard.guard.conversation.messages import Stage, is_among
from icem_guard.guard.conversation.scope import Scope
from icem_guard.guard.definition.fields import ToolNames


class Succeeded(Concept):
    """One of these tools has returned earlier, with no error."""

    succeeded: ToolNames = Field(description="A tool's name, or a list. * matches anything.")

    def value(self, scope: Scope, use: Use) -> Value:
        for name, step in scope.history.succeeded.items():
            if step.result and is_among(name, self.succeeded):
                return Value(True, 1.0, [Fact(step.result.index, f"{name} succeeded")])
        return FALSE

    def words(self, truth: bool) -> str:
        return f"{' or '.join(self.succeeded)} has {'' if truth else 'not '}succeeded"

    @property
    def stages(self) -> set[Stage]:
        return {"tool_call", "tool_result"}

    @property
    def looks_back(self) -> bool:
        return True
