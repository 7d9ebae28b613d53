"""From a reading to predictions: pins, then legibility, the topic test, the head, and `otherwise`."""

import hashlib
import logging
import math
import operator
from collections.abc import Mapping, Sequence
from functools import cached_property, partial
from typing import Any, ClassVar, NamedTuple, Protocol, TypeAlias

import numpy as np

from icem_guard.compute.arrays import LEAST_CHANCE, Array, logit
from icem_guard.errors import ICEMError
from icem_guard.logic.calibration import DECIMALS
from icem_guard.logic.parts import Parts
from icem_guard.logic.policy import Policy
from icem_guard.logic.readings import Reading
from icem_guard.logic.results import BookEntry, Equation, Prediction
from icem_guard.logic.rules import TRUE_ABOVE, Rule, can_escape, chance_of
from icem_guard.logic.tally import Tally, Turn
from icem_guard.logic.task import Task
from icem_guard.logic.wording import rule_in_words

logger = logging.getLogger(__name__)

_IDLE_BANS_SHOWN = 10

# How a prediction's reason begins, for the callers that act on why there is no decision.
UNREAD = "The text could not be read"
PARTLY_UNREAD = "Part of the text could not be read"
OFF_TOPIC = "The text is off-topic"
UNSURE = "The model is not sure enough"
NO_LABELS = "The task has no labels"

# The rules that a head may choose from, in order, each with its precision as log-odds.
Book: TypeAlias = Mapping[Rule, float]


class Choice(NamedTuple):
    """What a head decides for one text, before any policy."""

    label: str
    chance: float  # of the label, before `Network.confidence` calibrates it
    rule: Rule | None = None
    trust: float = 0.0
    rivals: Sequence[Rule] = ()
    equation: Equation | None = None

    @property
    def signals(self) -> tuple[float, float, float, float]:
        """What its confidence is made from; see `Network.confidence`."""
        chance = min(max(self.chance, LEAST_CHANCE), 1 - LEAST_CHANCE)
        return math.log(chance / (1 - chance)), self.trust, float(bool(self.rivals)), 1.0

    def confidence(self, weights: Sequence[float]) -> float:
        """In plain floats, since NumPy takes ten times as long over four numbers."""
        return 0.5 + 0.5 * math.tanh(sum(map(operator.mul, weights, self.signals)) / 2)


class Chooser(Protocol):
    """The learned part of deciding. `nn.heads` has the kinds."""

    # What it writes anew for each text, in words. None if it decides from its book.
    writes: ClassVar[str | None]
    # Whether the book's first rule that holds decides.
    ordered: ClassVar[bool]

    def choices(self, reading: Reading, book: Book) -> list[Choice | None]:
        """For each text. The reading has only the concepts that the head was trained on."""


class Decider:
    """With no head, only the policy decides. Readings have a score for each concept of `task`."""

    def __init__(self, parts: Parts, head: Chooser | None, policy: Policy | None = None) -> None:
        self.parts, self.head, self.policy = parts, head, policy or Policy()
        self.task = self.policy.extend(parts.task)
        self.fingerprint = hashlib.sha256((parts.digest + self.policy.to_yaml()).encode()).hexdigest()[:16]
        self._tally = Tally(parts.manifest.tally, parts.task, parts.manifest.grades)
        self._pins, bans, learned = (
            [Rule.parse(rule, self.task) for rule in rules]
            for rules in (self.policy.pin, self.policy.ban, parts.manifest.book)
        )
        if bans and (head is None or head.writes):
            raise ICEMError("A ban needs a rulebook, and this model has none. Pin a rule instead.")
        in_book, self.bans = set(learned), set(bans)
        idle = [ban for ban in bans if ban not in in_book]
        for ban in idle[:_IDLE_BANS_SHOWN]:
            logger.warning('The ban on "%s" changes nothing: the book has no such rule.', ban)
        if len(idle) > _IDLE_BANS_SHOWN:
            logger.warning("Nor do %d more bans.", len(idle) - _IDLE_BANS_SHOWN)
        self._banned = [rule for rule in learned if rule in self.bans]
        self.learned = [rule for rule in learned if rule not in self.bans]
        self.rules = list(dict.fromkeys([*self._pins, *self.learned]))
        self.ordered = bool(head and head.ordered)
        self._book = dict(zip(self.learned, logit(self._precisions(self.learned)).tolist(), strict=True))
        if refusal := self.task.none_of_these:
            self._refusal_precision = self._tally.leftover(self.rules, refusal).smoothed()
        nothing = dict.fromkeys(self.task.concepts, 0.0)
        wordless = next((rule.label for rule in self.rules if rule.holds(nothing)), None)
        self._labels_of_silence = {self.policy.otherwise, refusal, wordless}

    def entries(self) -> list[BookEntry]:
        """A rule has no figures where the counted texts were read otherwise than they would be now."""
        manifest, task = self.parts.manifest, self.parts.task
        counts = {} if manifest.tally_is_inherited else manifest.tally
        tally = Tally(counts, task, manifest.grades, uncounted=self.policy.thresholds)
        turns = tally.turns(self.rules if self.ordered else self._pins)

        def entry(rule: Rule, source: Any) -> BookEntry:
            record, turn = tally.record(rule), turns.get(rule)
            return BookEntry(
                rule=rule,
                words=rule_in_words(self.task, rule),
                source=source,
                coverage=record.coverage,
                precision=record.precision,
                decisions=turn.texts if turn else None,
                decision_precision=turn.precision if turn else None,
            )

        groups = {"pinned": self._pins, "learned": self.rules[len(self._pins) :], "banned": self._banned}
        return [entry(rule, source) for source, rules in groups.items() for rule in rules]

    def lines(self, name: str) -> list[float]:
        """The scores at which a concept can turn a decision."""
        lines = {rule.line(name) for rule in self._reachable if name in rule.literals}
        return sorted(lines | {TRUE_ABOVE} if self.head and not self.ordered else lines)

    @cached_property
    def _reachable(self) -> list[Rule]:
        return [*self._pins, *(rule for rule in self.learned if can_escape(rule, self._pins))]

    def would_change(self, name: str, score: float, setting: float) -> bool:
        """Whether a person's setting crosses 0.5, or a grade of the concept."""
        return any((score > line) != (setting > line) for line in (TRUE_ABOVE, *self.lines(name)))

    @property
    def fallback(self) -> str | None:
        """The label for an on-topic text on which no rule holds."""
        return self.policy.otherwise or self.task.none_of_these

    def decide(self, reading: Reading) -> list[Prediction]:
        return list(map(self._if_sure, self.decide_however_unsure(reading)))

    def decide_however_unsure(self, reading: Reading) -> list[Prediction]:
        choices, topical, legible = self.choices(reading), reading.on_topic.tolist(), reading.legible.tolist()
        return list(map(self._decide, concepts_of(self.task, reading), topical, legible, choices))

    def choices(self, reading: Reading) -> list[Choice | None]:
        """What the head would choose for each text, were it on topic and no pin held."""
        check_finite(reading.scores, reading.legible)
        trained = reading._replace(scores=reading.scores[:, : len(self.parts.task.concepts)])
        return self.head.choices(trained, self._book) if self.head else [None] * len(reading.scores)

    def undecided(self, reason: str) -> Prediction:
        """For a text that could not be read."""
        return self._prediction({}, None, 0.0, reason=reason)

    def _precisions(self, rules: Sequence[Rule]) -> list[float]:
        if not self.ordered:
            return [self._tally.record(rule).smoothed_precision for rule in rules]
        # A rule that decided few texts is taken to be about as good as the whole list.
        turns = self._tally.turns(rules)
        whole = Turn(sum(turn.texts for turn in turns.values()), sum(turn.right for turn in turns.values()))
        return [turns.get(rule, Turn(0, 0)).smoothed(whole.smoothed()) for rule in rules]

    def _decide(
        self, concepts: dict[str, float], on_topic: bool, legible: float, choice: Choice | None
    ) -> Prediction:
        pins = [rule for rule in self._pins if rule.holds(concepts)]
        # What was found stands. But the part that was not read may say anything, so silence decides nothing.
        if pin := next((rule for rule in pins if legible == 1 or _cites_truth(rule, concepts)), None):
            rivals = [rule for rule in self.rules if rule.label != pin.label and rule.holds(concepts)]
            # The owner has said what the label is, so the only doubt is whether the rule holds.
            chance = chance_of(pin, concepts)
            return self._prediction(concepts, pin.label, chance, rule=pin, rivals=rivals, source="pinned")
        learned = self._learned(concepts, choice) if on_topic and legible > 0 and not pins else None
        if legible == 1:
            return learned or self._unruled(concepts, on_topic)
        if learned and _cites_truth(learned.rule, concepts) and learned.label not in self._labels_of_silence:
            return learned
        reason = f"{PARTLY_UNREAD if legible else UNREAD}: it is in another language or unknown characters."
        return self._prediction(concepts, None, 0.0, reason=reason)

    def _learned(self, concepts: dict[str, float], choice: Choice | None) -> Prediction | None:
        if (network := self.parts.manifest.network) and choice:
            shown = {"rule": choice.rule, "equation": choice.equation, "rivals": choice.rivals}
            confidence = choice.confidence(network.confidence)
            return self._prediction(concepts, choice.label, confidence, source="learned", **shown)
        return None

    def _unruled(self, concepts: dict[str, float], on_topic: bool) -> Prediction:
        prediction, refusal = partial(self._prediction, concepts), self.task.none_of_these
        nearest = max((chance_of(rule, concepts) for rule in self.rules), default=0.0)
        if not on_topic:
            reason = f"{OFF_TOPIC}: it is unlike those that the model learned from."
            if refusal is None:
                return prediction(None, 0.0, reason=reason)
            # A rule that holds speaks against the topic test, and at most makes it an even call.
            return prediction(refusal, 1 - nearest / 2, source="otherwise", reason=reason)
        if not self.task.labels:
            return prediction(None, 0.0, reason=f"{NO_LABELS}, so the model only finds concepts.")
        if self.policy.otherwise:
            reason = "No rule holds, so the policy's 'otherwise' gives the label."
            return prediction(self.policy.otherwise, 1 - nearest, source="otherwise", reason=reason)
        found = ", ".join(name for name, score in concepts.items() if score > TRUE_ABOVE)
        detail = f"on the concepts found ({found})" if found else "because no concept was found in the text"
        if refusal is None:
            return prediction(None, 0.0, reason=f"No rule holds {detail}.")
        reason = f"No rule holds {detail}, so the task's 'none_of_these' gives the label."
        return prediction(refusal, (1 - nearest) * self._refusal_precision, source="otherwise", reason=reason)

    def _if_sure(self, made: Prediction) -> Prediction:
        least = self.policy.min_confidence
        if least is None or made.label is None or made.confidence >= least:
            return made
        basis = f' by "{made.rule}"' if made.rule else ""
        reason = (
            f"{UNSURE}: it would give '{made.label}'{basis} with confidence {made.confidence:g}, "
            f"and the policy's 'min_confidence' is {least:g}."
        )
        return self._prediction(made.concepts, None, 0.0, reason=reason)

    def _prediction(
        self, concepts: dict[str, float], label: str | None, confidence: float, **fields: Any
    ) -> Prediction:
        confidence = round(confidence, DECIMALS)
        return Prediction(
            label=label, confidence=confidence, concepts=concepts, fingerprint=self.fingerprint, **fields
        )


def concepts_of(task: Task, reading: Reading) -> list[dict[str, float]]:
    return [dict(zip(task.concepts, row, strict=True)) for row in reading.scores.tolist()]


def check_finite(*arrays: Array) -> None:
    # Every comparison with NaN is false, so it would pass for a text that says nothing.
    if not all(np.isfinite(array).all() for array in arrays):
        raise ICEMError(
            "The model gave a score that is not a finite number, so it is damaged. "
            "Restore it from a copy, or train it again."
        )


def _cites_truth(rule: Rule | None, concepts: Mapping[str, float]) -> bool:
    return rule is not None and any(
        value and concepts[name] > TRUE_ABOVE for name, value in rule.literals.items()
    )
