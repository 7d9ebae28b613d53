"""Several concepts joined by "or"."""

from pydantic import Field, PrivateAttr

from icem_guard.guard.concepts.base import Concept, Use, Value, any_of, value_in
from icem_guard.guard.conversation.scope import Scope
from icem_guard.guard.definition.fields import Names


class AnyOf(Concept):
    """True if one of these concepts is, false if all are false, and otherwise unknown."""

    any: Names = Field(description="The names of other concepts.")

    _members: dict[str, Concept] = PrivateAttr(default_factory=dict)

    def join(self, members: dict[str, Concept]) -> None:
        """`members` has no `any`: each is replaced by its own members."""
        self._members = members

    @property
    def members(self) -> dict[str, Concept]:
        return self._members

    def value(self, scope: Scope, use: Use) -> Value:
        names = sorted(self._members, key=lambda name: self._members[name].cost)
        found = any_of(value_in(scope, name, self._members[name], use) for name in names)
        if found.truth:
            return found
        values = [value_in(scope, name, self._members[name], use) for name in names]
        return found._replace(evidence=lambda: [clue for value in values for clue in value.clues()])

    def words(self, truth: bool) -> str:
        return (" or " if truth else " and ").join(member.words(truth) for member in self._members.values())

    @property
    def cost(self) -> int:
        return max(member.cost for member in self._members.values())

    def is_settled_by(self, scope: Scope, use: Use) -> bool:
        return True  # Each member answers for itself.
