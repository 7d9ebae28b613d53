"""A guard, ready to judge: its concepts with their models, and its rules."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from icem_guard.errors import ICEMError
from icem_guard.guard.concepts.any_of import AnyOf
from icem_guard.guard.concepts.base import Concept, StageConcept, Use, lasting_name
from icem_guard.guard.concepts.cel import as_time
from icem_guard.guard.concepts.given import GivenConcept
from icem_guard.guard.concepts.textual import TextConcept
from icem_guard.guard.conversation.history import History, RecordSource, Tally
from icem_guard.guard.conversation.messages import STAGES, Call, Message, Stage, is_among
from icem_guard.guard.conversation.scope import Given
from icem_guard.guard.conversation.texts import as_json
from icem_guard.guard.ruling.actions import Action, Redact
from icem_guard.logic.names import find_name, match_name
from icem_guard.logic.rules import Rule

if TYPE_CHECKING:
    from icem_guard.guard.definition.classifier import Classifier


class GuardRule(NamedTuple):
    rule: Rule
    stage: Stage
    action: Action
    fires_on_unknown: bool = True
    description: str | None = None
    shadow: bool = False
    line: int = 0


class Example(NamedTuple):
    messages: list[object]
    concepts: dict[str, Any]
    expected: set[str]
    line: int
    now: datetime | None = None


@dataclass(frozen=True)
class Definition:
    name: str
    path: Path
    concepts: dict[str, Concept]
    rules: list[GuardRule]
    fingerprint: str
    examples: list[Example] = field(default_factory=list)
    model_folders: list[Path] = field(default_factory=list)
    records: Mapping[str, RecordSource] = field(default_factory=dict)
    failed: Callable[[Call, Message], bool | None] | None = None
    tallies: Sequence[Tally] = ()
    # The words of its expressions, and the values that they take from `given`.
    expression_words: Collection[str] = ()
    given_values: Collection[str] = ()
    # For a guard that was built from a model's labels.
    classifier: "Classifier | None" = None

    def history(self, *, is_partial: bool = False) -> History:
        """An empty one."""
        return History(self.records, self.failed, self.tallies, is_partial=is_partial)

    @cached_property
    def rules_at(self) -> dict[Stage, list[GuardRule]]:
        return {stage: [rule for rule in self.rules if rule.stage == stage] for stage in STAGES}

    @cached_property
    def costs(self) -> dict[str, int]:
        return {name: concept.cost for name, concept in self.concepts.items()}

    @cached_property
    def literals(self) -> set[tuple[str, Use]]:
        """Each concept that a rule uses, with how it reads it."""
        return {literal for rule in self.rules for literal in literals_of(rule, self.concepts)}

    @cached_property
    def lasting_names(self) -> list[str]:
        """Every name under which a thread may have kept a lasting concept."""
        uses = {Use(False), Use(True), *(use for _, use in self.literals)}
        return [lasting_name(name, use) for name in self.lasting for use in uses]

    @cached_property
    def lasting(self) -> dict[str, Stage]:
        """The concepts that stay true on a thread, and the stage at which each can become so."""
        return {
            name: each.stage
            for name, each in self.concepts.items()
            if isinstance(each, StageConcept) and each.ever
        }

    @cached_property
    def secrets(self) -> list[tuple[TextConcept, str]]:
        """The exact concepts that a rule redacts, each with its replacement."""
        return [
            (concept, rule.action.replacement)
            for rule in self.rules
            if isinstance(rule.action, Redact)
            for concept in self.replaced_by(rule).values()
            if concept.finds_secrets
        ]

    def replaced_by(self, rule: GuardRule) -> dict[str, TextConcept]:
        """The concepts of a rule whose evidence lies in the text that it judges."""
        plain = {
            name: self.concepts[name] for name, use in literals_of(rule, self.concepts) if not use.permission
        }
        return {
            name: each
            for name, each in plain.items()
            if isinstance(each, TextConcept) and each.stage == rule.stage
        }

    def stages_read_by(self, rule: GuardRule) -> set[Stage]:
        return {rule.stage}.union(
            *(self.concepts[name].stages for name, _ in literals_of(rule, self.concepts))
        )

    @cached_property
    def looks_back(self) -> bool:
        """Whether a rule reads any message but the one that it judges."""
        far = any(self.concepts[name].looks_back for name, _ in self.literals)
        own = {"tool_result": {"tool_result", "tool_call"}}
        return far or any(
            self.stages_read_by(rule) - own.get(rule.stage, {rule.stage}) for rule in self.rules
        )

    def rereads_result_of(self, tool: str) -> bool:
        """Whether a later check may need what this tool returned, and not only whether it succeeded."""
        is_record = any(is_among(tool, source.tools) for source in self.records.values())
        return is_record or self._rereads_results

    @cached_property
    def _rereads_results(self) -> bool:
        texts = {
            name
            for name, each in self.concepts.items()
            if isinstance(each, TextConcept) and each.stage == "tool_result"
        }
        later = {
            name
            for rule in self.rules
            if rule.stage != "tool_result"
            for name, _ in literals_of(rule, self.concepts)
        }
        return "result" in self.expression_words or bool(texts & {*later, *self.lasting})

    def given(self, concepts: object = None, now: object = None) -> Given:
        """What the application says. None leaves a concept as if it had said nothing."""
        if not isinstance(concepts, Mapping | None):
            raise ICEMError(
                f"'concepts' must map names to True or False, not be a {type(concepts).__name__}."
            )
        scores, values, has_values = {}, {}, bool(self.given_values)
        for typed, value in (concepts or {}).items():
            is_score = isinstance(value, int | float | np.bool_ | np.number) and 0 <= value <= 1
            name = typed if typed in self.concepts else find_name(str(typed), self.concepts)
            if typed in self.given_values:
                values[typed] = _as_value(typed, value)
                if not (name and is_score and isinstance(self.concepts[name], GivenConcept)):
                    continue
            if value is None or (has_values and name is None):
                continue
            name = name or match_name(str(typed), self.concepts, "concept")
            if not is_score:
                raise ICEMError(
                    f"The concept '{name}' was set to {value!r}. Use True, False, or a score from 0 to 1."
                )
            scores[name] = float(value)
        return Given(scores, values) if now is None else Given(scores, values, as_time(now))

    def given_in(self, context: object) -> Given:
        """From a run's context, a mapping or an object. It sets no concept that the guard reads itself."""
        names = [name for name, concept in self.concepts.items() if isinstance(concept, GivenConcept)]
        names += self.given_values
        said = (
            context
            if isinstance(context, Mapping)
            else {name: getattr(context, name, None) for name in names}
        )
        return self.given(
            {name: said[name] for name in names if said.get(name) is not None and not callable(said[name])}
        )


def literals_of(rule: GuardRule, concepts: Mapping[str, Concept]) -> list[tuple[str, Use]]:
    """Each concept's name, and how the rule reads it. The members of an `any` follow it."""
    found = []
    for name, value in rule.rule.literals.items():
        concept = concepts[name]
        found += [
            (each, Use(not value, rule.rule.line(name)))
            for each in (name, *(concept.members if isinstance(concept, AnyOf) else ()))
        ]
    return found


def _as_value(name: str, value: object) -> Any:
    try:
        return as_json(value.item() if isinstance(value, np.generic) else value)
    except RecursionError:
        raise ICEMError(f"The given value '{name}' is nested too deeply.") from None
