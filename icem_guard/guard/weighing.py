"""Applies a guard's rules to one scene, and reads only what they need."""

from collections.abc import Collection, Mapping
from functools import cached_property

from icem_guard.guard.actions import Redact, action_name, words_of
from icem_guard.guard.concepts.base import Value
from icem_guard.guard.definition import Definition, GuardRule, replaced_concepts
from icem_guard.guard.phrases import phrase
from icem_guard.guard.rulings import Finding
from icem_guard.guard.scenes import Scene
from icem_guard.guard.texts import Edit, merged
from icem_guard.logic.rules import TRUE_ABOVE
from icem_guard.logic.wording import spoken

# A model that was told to try again tends to say the same thing in other words.
TRUE_ABOVE_AFTER_RETRY = 0.1


class Weighing:
    """`given` replaces what would be found. `retried` has the labels that earlier drafts were refused for."""

    def __init__(
        self,
        definition: Definition,
        scene: Scene,
        given: Mapping[str, float],
        retried: Collection[str] = (),
    ) -> None:
        self._concepts, self.scene = definition.concepts, scene
        self._rules = [rule for rule in definition.rules if rule.stage == scene.judged.stage]
        self._suspect = {
            name
            for rule in self._rules
            if rule.rule.label in retried
            for name in replaced_concepts(rule, self._concepts)
        }
        self.values = {name: Value(score > TRUE_ABOVE, score) for name, score in given.items()}

    def value(self, name: str) -> Value:
        if name not in self.values:
            line = TRUE_ABOVE_AFTER_RETRY if name in self._suspect else TRUE_ABOVE
            self.values[name] = self._concepts[name].value(self.scene, line)
        return self.values[name]

    @cached_property
    def fired(self) -> list[GuardRule]:
        return [rule for rule in self._rules if self._holds(rule)]

    @cached_property
    def edits(self) -> tuple[Edit, ...]:
        return merged(
            Edit(*evidence.span, rule.action.replacement)
            for rule in self._rules
            if isinstance(rule.action, Redact) and self._holds(rule)
            for name in replaced_concepts(rule, self._concepts)
            for evidence in self.value(name).evidence
            if evidence.span and evidence.message == self.scene.judged.message
        )

    @cached_property
    def findings(self) -> list[Finding]:
        return list(map(self._finding, self.fired))

    def scores(self) -> dict[str, float]:
        """Of every fact, and of each other concept that the rules needed."""
        needed = {name for rule in self.fired for name in rule.rule.literals} | self.values.keys()
        names = [name for name, concept in self._concepts.items() if not concept.cost or name in needed]
        return {name: self.value(name).score for name in names if self.value(name).truth is not None}

    def _holds(self, rule: GuardRule) -> bool:
        literals = rule.rule.literals
        for name in sorted(literals, key=lambda name: (name not in self.values) * self._concepts[name].cost):
            truth = self.value(name).truth
            if truth != literals[name] and not (truth is None and rule.fires_on_unknown):
                return False
        return True

    def _finding(self, fired: GuardRule) -> Finding:
        rule, call = fired.rule, self.scene.judged.call
        values = {name: self.value(name) for name in rule.literals}
        unknown = {name: value.why_unknown for name, value in values.items() if value.truth is None}
        conditions = " and ".join(self._concepts[name].words(truth) for name, truth in rule.literals.items())
        words = phrase("rule_in_words", conditions=conditions, label=spoken(rule.label))
        reasons = [phrase("by_rule", words=words, rule=rule)]
        reasons += [phrase("unknown", concept=name, why=why) for name, why in unknown.items()]
        return Finding(
            label=rule.label,
            rule=rule,
            action=action_name(fired.action),
            stage=fired.stage,
            reason=" ".join(reasons),
            says=words_of(fired.action),
            evidence={name: list(value.evidence) for name, value in values.items() if value.evidence},
            unknown=unknown,
            call=call and call.as_dict(self.edits if fired.stage == "tool_call" else ()),
        )
