"""Applies a guard's rules to one scope, and reads only what they need."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import cached_property
from typing import Any, TypeVar

from icem_guard.guard.concepts.base import SUBJECTS, Fact, Quote, Use, Value, value_in
from icem_guard.guard.conversation.history import Part
from icem_guard.guard.conversation.messages import Call
from icem_guard.guard.conversation.scope import Scope
from icem_guard.guard.conversation.texts import placed
from icem_guard.guard.definition.definition import Definition, GuardRule
from icem_guard.guard.ruling.actions import Action, Ask, Redact, Retry, action_name, strictness, words_of
from icem_guard.guard.ruling.phrases import phrase
from icem_guard.guard.ruling.redaction import (
    Edit,
    clipped,
    edited,
    merged,
    redacted_call,
    redacted_text,
    with_partners,
)
from icem_guard.guard.ruling.results import Evidence, Finding, Ruling
from icem_guard.logic.rules import TRUE_ABOVE
from icem_guard.logic.wording import graded, spoken

# A model that was told to try again tends to say the same thing in other words.
TRUE_ABOVE_AFTER_RETRY = 0.1
_LONGEST_FACT = 300


_Kept = TypeVar("_Kept")


class _UnlockedProperty(cached_property[_Kept]):
    """In Python 3.11 all instances share one lock, so a long check would hold up every other thread's."""

    def __init__(self, compute: Callable[[Any], _Kept]) -> None:
        super().__init__(compute)
        self.lock = nullcontext()


class Judgement:
    """It reads nothing until it is asked. With `shadow`, every finding is only recorded."""

    def __init__(self, definition: Definition, scope: Scope, shadow: bool = False) -> None:
        self.definition, self.scope, self.shadow = definition, scope, shadow
        self._rules = definition.rules_at[scope.judged.stage]
        retried = [rule for rule in self._rules if rule.rule.label in scope.given.retried]
        self._suspect = {name for rule in retried for name in definition.replaced_by(rule)}
        self._hidden: dict[tuple[str, str], list[Edit]] = {}

    def value(self, name: str, negated: bool = False, line: float = TRUE_ABOVE) -> Value:
        concept = self.definition.concepts[name]
        if self._suspect and not negated and self._suspect & {name, *getattr(concept, "members", ())}:
            line = min(line, TRUE_ABOVE_AFTER_RETRY)
        return value_in(self.scope, name, concept, Use(negated, line))

    def literal(self, fired: GuardRule, name: str) -> Value:
        return self.value(name, not fired.rule.literals[name], fired.rule.line(name))

    @_UnlockedProperty
    def fired(self) -> list[GuardRule]:
        return [self._worded(rule) for rule in self._rules if self._holds(rule)]

    @_UnlockedProperty
    def findings(self) -> list[Finding]:
        return list(map(self._finding, self.fired))

    @property
    def action(self) -> Action | None:
        """The strictest. In shadow mode it is what would be done."""
        return max((rule.action for rule in self.fired if not rule.shadow), key=strictness, default=None)

    @_UnlockedProperty
    def edits(self) -> list[Edit]:
        """Those that are carried out."""
        edits = [] if self.shadow else self._edits([rule for rule in self.fired if not rule.shadow])
        return edits and with_partners(self.scope.judged.text, edits)

    @property
    def text(self) -> str:
        judged = self.scope.judged
        return redacted_text(judged.pieces, self.edits) if self.edits else judged.text

    @property
    def call(self) -> Call | None:
        judged = self.scope.judged
        return judged.call and redacted_call(judged.call, self.edits if judged.stage == "tool_call" else ())

    def hidden(self, part: Part) -> list[Edit]:
        """What no log or finding may show. A card taken out of a reply must not be quoted from the input."""
        if (key := (part.stage, part.text)) not in self._hidden:
            own = self._edits(self.fired) if key == (self.scope.judged.stage, self.scope.judged.text) else []
            self._hidden[key] = merged([*own, *secrets_in(self.definition, part.text)])
        return self._hidden[key]

    def scores(self) -> dict[str, float]:
        """Of every fact, and of each other concept that the rules needed."""
        # A search for a lower line may have stopped early, so the highest score counts.
        found = sorted(self.scope.values.items(), key=lambda pair: pair[1].score)
        values = {name: value for (name, _), value in found}
        for name, cost in self.definition.costs.items():
            if name not in values and (not cost or name in self.scope.given.scores):
                values[name] = self.value(name)
        known = {name: value.score for name, value in values.items() if value.truth is not None}
        return {name: known[name] for name in self.definition.concepts if name in known}

    def facts(self, rule: GuardRule) -> str:
        """The values behind a finding, for the agent to mend its call by."""
        clues = [clue for name in rule.rule.literals for clue in self.literal(rule, name).clues()]
        told = [self._evidence(clue).text for clue in clues if isinstance(clue, Fact) and not clue.private]
        # A tool's bare name says nothing that the agent does not know.
        said = "; ".join(text for text in dict.fromkeys(told) if " " in text)
        return phrase("facts", facts=said) if said else ""

    def _holds(self, rule: GuardRule) -> bool:
        literals, costs, given = rule.rule.literals, self.definition.costs, self.scope.given.scores
        for name in sorted(literals, key=lambda name: name not in given and costs[name]):
            truth = self.literal(rule, name).truth
            if truth != literals[name] and not (truth is None and rule.fires_on_unknown):
                return False
        return True

    def _unread(self, rule: GuardRule) -> dict[str, str]:
        """For each of its concepts that could not read a text, that in words."""
        return {
            name: phrase("unread", subject=SUBJECTS[clue.part.stage], why=value.why_unknown)
            for name in rule.rule.literals
            if (value := self.literal(rule, name)).truth is None
            for clue in value.clues()
            if isinstance(clue, Quote)
        }

    def _worded(self, rule: GuardRule) -> GuardRule:
        """Of a text that was not read, nobody may be told what the rule suspects."""
        if not (unread := self._unread(rule)):
            return rule
        action, question = rule.action, Ask(phrase("unread_question"))
        if isinstance(action, Retry) and isinstance(action.then, Ask):
            action = replace(action, then=question)
        words = " ".join(dict.fromkeys(unread.values()))
        words = edited(words, secrets_in(self.definition, words))
        return rule._replace(description=words, action=question if isinstance(action, Ask) else action)

    def _edits(self, rules: Sequence[GuardRule]) -> list[Edit]:
        return merged(
            Edit(*clue.span, rule.action.replacement)
            for rule in rules
            if isinstance(rule.action, Redact)
            for cited, true in rule.rule.literals.items()
            for name in (getattr(self.definition.concepts[cited], "members", [cited]) if true else ())
            for clue in self.value(name, False, rule.rule.line(cited)).clues()
            if isinstance(clue, Quote) and clue.part is self.scope.judged
        )

    def _finding(self, fired: GuardRule) -> Finding:
        rule, judged = fired.rule, self.scope.judged
        values = {name: self.literal(fired, name) for name in rule.literals}
        unknown = {
            name: self._scrubbed(value.why_unknown) for name, value in values.items() if value.truth is None
        }
        reasons = [
            fired.description
            or " ".join(value.reason for value in values.values()).strip()
            or self._in_words(fired)
        ]
        said = self._unread(fired)
        reasons += [
            phrase("unknown", concept=name, why=why) for name, why in unknown.items() if name not in said
        ]
        evidence = {name: list(map(self._evidence, value.clues())) for name, value in values.items()}
        call = self.scope.meant("tool_call") if judged.call else None
        return Finding(
            label=rule.label,
            rule=rule,
            action=action_name(fired.action),
            stage=fired.stage,
            reason=" ".join(reasons),
            says=words_of(fired.action),
            evidence={name: listed for name, listed in evidence.items() if listed},
            unknown=unknown,
            call=call and call.call and redacted_call(call.call, self.hidden(call)).as_dict(),
            shadow=fired.shadow or self.shadow,
        )

    def _in_words(self, fired: GuardRule) -> str:
        concepts, rule = self.definition.concepts, fired.rule
        conditions = " and ".join(
            graded(concepts[name].words(True), truth, rule.thresholds[name])
            if name in rule.thresholds
            else concepts[name].words(truth)
            for name, truth in rule.literals.items()
        )
        words = phrase("rule_in_words", conditions=conditions, label=spoken(rule.label))
        return phrase("by_rule", words=words, rule=rule)

    def _evidence(self, clue: Quote | Fact) -> Evidence:
        if isinstance(clue, Fact):
            text = clue.text.replace("{}", self._scrubbed(clue.value), 1)
            return Evidence(
                message=clue.message, text=text[:_LONGEST_FACT] + "…" * (len(text) > _LONGEST_FACT)
            )
        part, span = clue
        text = edited(part.text[slice(*span)], clipped(self.hidden(part), *span))
        return Evidence(message=part.source.index, text=text, span=span)

    def _scrubbed(self, text: str) -> str:
        """A rule may have found a secret by what stands beside it, such as an argument's name."""
        text = edited(text, secrets_in(self.definition, text))
        for part in filter(
            None, map(self.scope.meant, ("tool_call", self.scope.judged.stage) if text else ())
        ):
            for at, piece in placed(part.pieces) if (edits := self.hidden(part)) else ():
                for start, end, replacement in clipped(edits, at, at + len(piece.text)):
                    text = text.replace(piece.text[start:end], replacement)
        return text


def secrets_in(definition: Definition, text: str) -> list[Edit]:
    edits = []
    for concept, replacement in definition.secrets if text else ():
        read = concept.read_safely(text)
        edits += [Edit(*span, replacement) for span in (*(span for _, span in read.scores), *read.unread)]
    return merged(edits)


def ruling_of(judgements: Sequence[Judgement], text: str = "") -> Ruling:
    """Of one message. `text` is for one in which nothing is judged."""
    stages = [each.scope.judged.stage for each in judgements]
    # What a provider's own tool returned is no part of the reply.
    unsaid = ("tool_call", "tool_result") if {"reply", "tool_call"}.intersection(stages) else ()
    texts = [each.text for each, stage in zip(judgements, stages, strict=True) if stage not in unsaid]
    actions = [each.action for each in judgements if not each.shadow]
    findings = [finding for each in judgements for finding in each.findings]
    scores: dict[str, float] = {}
    for each in judgements:
        scores |= {name: max(score, scores.get(name, 0.0)) for name, score in each.scores().items()}
    calls = [each.call for each, stage in zip(judgements, stages, strict=True) if stage == "tool_call"]
    return Ruling(
        action=action_name(max(actions, key=strictness, default=None)),
        findings=findings,
        text="\n".join(texts) if judgements else text,
        calls=[call.as_dict() for call in calls if call],
        concepts=scores,
    )
