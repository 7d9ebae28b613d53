"""A concept is true, false or unknown in a scope."""

from abc import abstractmethod
from collections.abc import Callable, Iterable
from itertools import chain
from typing import TYPE_CHECKING, Any, NamedTuple

from pydantic import Field

from icem_guard.guard.conversation.history import Part
from icem_guard.guard.conversation.messages import Stage
from icem_guard.guard.conversation.scope import Scope
from icem_guard.guard.definition.fields import Section
from icem_guard.logic.results import Span
from icem_guard.logic.rules import TRUE_ABOVE
from icem_guard.logic.wording import spoken

if TYPE_CHECKING:
    from icem_guard.guard.concepts.cel.expressions import Expressions
    from icem_guard.guard.definition.sources import Readers

SUBJECTS: dict[Stage, str] = {
    "input": "the user's message",
    "tool_call": "the tool call",
    "tool_result": "the tool's result",
    "reply": "the reply",
}


class Quote(NamedTuple):
    """Evidence in a text."""

    part: Part
    span: Span


class Fact(NamedTuple):
    """Evidence in a value, and the index of the message that it came from."""

    message: int
    text: str
    # As JSON. It stands at the text's {}, once what a rule redacts is taken out.
    value: str = ""
    # The application's own values are not told to the agent.
    private: bool = False


class Value(NamedTuple):
    truth: bool | None  # None where it is unknown
    score: float = 0.0
    # A function puts off the work until a rule has fired.
    evidence: Iterable[Quote | Fact] | Callable[[], Iterable[Quote | Fact]] = ()
    why_unknown: str = ""
    # Words that take the place of the rule's, and what a thread keeps of a lasting concept.
    reason: str = ""
    kept: Any = True

    def clues(self) -> list[Quote | Fact]:
        return list(self.evidence() if callable(self.evidence) else self.evidence)


FALSE = Value(False)


def unknown(why: str, *evidence: Quote | Fact) -> Value:
    return Value(None, evidence=evidence, why_unknown=why)


class Use(NamedTuple):
    """How one literal of a rule reads a concept."""

    # A negated concept is a permission: only a person's own visible words give it.
    permission: bool = False
    line: float = TRUE_ABOVE


class Loading(NamedTuple):
    """What a concept may need of the rest of its guard."""

    name: str
    readers: "Readers"
    expressions: "Expressions"
    # For each literal that has the concept, whether it is negated.
    permissions: set[bool]


class Concept(Section):
    """A kind's fields are the keys that it takes in a guard's file."""

    _name: str = ""

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, value)
        vars(self)[name] = value  # Read through pydantic, a private attribute costs more than most concepts.

    def load(self, loading: Loading) -> None:
        """Called once the whole file is known to be sound. Models are loaded here."""
        self._name = loading.name

    @abstractmethod
    def value(self, scope: Scope, use: Use) -> Value: ...

    def words(self, truth: bool) -> str:
        """As a clause, for a model or a person to read."""
        return f'"{spoken(self._name)}" is {str(truth).lower()}'

    @property
    def cost(self) -> int:
        """A rule tests its cheapest concepts first. Those that cost nothing are in every ruling."""
        return 0

    @property
    def stages(self) -> set[Stage]:
        """Those whose messages it reads."""
        return set()

    @property
    def looks_back(self) -> bool:
        """Whether it reads more than the latest message of a stage."""
        return False

    def is_settled_by(self, scope: Scope, use: Use) -> bool:
        """Whether messages that are missing from the scope's start could make no difference."""
        return not self.looks_back and all(map(scope.meant, self.stages))


class StageConcept(Concept):
    """A concept of the latest part of a stage, or with `ever` of any so far."""

    ever: bool = Field(default=False, description="True once it has been true of any message so far.")

    @property
    @abstractmethod
    def stage(self) -> Stage: ...

    @abstractmethod
    def value_of(self, part: Part, use: Use, scope: Scope) -> Value: ...

    @property
    def stages(self) -> set[Stage]:
        return {self.stage}

    @property
    def looks_back(self) -> bool:
        return self.ever

    def is_settled_by(self, scope: Scope, use: Use) -> bool:
        return super().is_settled_by(scope, use) or bool(self.ever and self.value(scope, use).truth)

    def value(self, scope: Scope, use: Use) -> Value:
        def values(parts: Iterable[Part | None]) -> Iterable[Value]:
            own = (part for part in parts if part and part.stage == self.stage)
            heard = (
                part for part in own if part.source.by_person or part is scope.judged or not use.permission
            )
            return (self.value_of(part, use, scope) for part in heard)

        if not self.ever:
            return any_of(values([scope.meant(self.stage)]))
        now = any_of(values([scope.judged, *scope.beside]))
        if now.truth:
            return now
        history = scope.history
        count, known = history.seen.get((id(self), use), (0, FALSE))
        before = known if known.truth else any_of(chain(values(reversed(history.parts[count:])), [known]))
        if before.truth is not None:  # What could not be read is tried again.
            history.seen[id(self), use] = len(history.parts), before
        return any_of([now, before])


def lasting_name(name: str, use: Use) -> str:
    return "~" * use.permission + name + ("" if use.line == TRUE_ABOVE else f">{use.line}")


def value_in(scope: Scope, name: str, concept: Concept, use: Use) -> Value:
    """Worked out once for a scope. What the application gave, or the thread kept, comes first."""
    if (name, use) in scope.values:
        found: Value = scope.values[name, use]
        return found
    # What was true is also above any lower line, such as the one after a retry.
    lines = (use.line, max(use.line, TRUE_ABOVE))
    memories = (scope.given.remembered.get(lasting_name(name, use._replace(line=line))) for line in lines)
    if (score := scope.given.scores.get(name)) is not None:
        found = Value(score > use.line, score)
    elif scope.given.remembered and (kept := next(filter(None, memories), None)):
        found = Value(True, 1.0, reason=kept["finding"] if isinstance(kept, dict) else "", kept=kept)
    elif scope.history.is_partial and not concept.is_settled_by(scope, use):
        found = unknown("the earlier messages were not given")
    else:
        found = concept.value(scope, use)
    scope.values[name, use] = found
    return found


def any_of(values: Iterable[Value]) -> Value:
    """The first that is true, and no later one is asked for. Failing that, the first that is unknown."""
    false, unread = [], None
    for value in values:
        if value.truth:
            return value
        if value.truth is None:
            unread = unread or value
        else:
            false.append(value)
    return unread or max(false, key=lambda value: value.score, default=FALSE)
