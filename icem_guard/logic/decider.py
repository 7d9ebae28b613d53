"""From a reading to predictions: pins first, then the topic test, then the head, then `otherwise`."""

import hashlib
import logging
import math
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, ClassVar, NamedTuple, Protocol, TypeAlias

from icem_guard.compute.arrays import Array, logit
from icem_guard.errors import ICEMError
from icem_guard.logic.calibration import DECIMALS
from icem_guard.logic.parts import Parts
from icem_guard.logic.policy import Policy
from icem_guard.logic.readings import Reading
from icem_guard.logic.results import BookEntry, Equation, Prediction
from icem_guard.logic.rules import TRUE_ABOVE, Rule
from icem_guard.logic.tally import Tally
from icem_guard.logic.wording import rule_in_words

logger = logging.getLogger(__name__)

# The rules that a head may choose from, most trusted first, each with its precision as log-odds.
Book: TypeAlias = Mapping[Rule, float]


class Choice(NamedTuple):
    """What a head decides for one text, before any policy."""

    label: str
    chance: float  # of the label, by the head's network
    rule: Rule | None = None
    trust: float = 0.0
    rivals: Sequence[Rule] = ()
    equation: Equation | None = None

    @property
    def signals(self) -> tuple[float, float, float, float]:
        """What its confidence is made from; see `Network.confidence`."""
        return float(logit(self.chance)), self.trust, float(bool(self.rivals)), 1.0


class Chooser(Protocol):
    """The learned part of deciding. `nn.heads` has one for each head."""

    has_book: ClassVar[bool]
    # What it writes anew for each text, in words, if anything.
    writes: ClassVar[str | None]

    def run(self, reading: Reading) -> Sequence[Sequence[Array]]:
        """For each text, what `choose` needs beside its concepts."""

    def choose(
        self, concepts: Mapping[str, float], outputs: Sequence[Array], book: Book
    ) -> Choice | None: ...

    def confidence(self, choice: Choice) -> float: ...


class Decider:
    """With no head, only the policy decides."""

    def __init__(self, parts: Parts, head: Chooser | None, policy: Policy | None = None) -> None:
        self._task, self.head, self.policy = parts.task, head, policy or Policy()
        self.fingerprint = hashlib.sha256((parts.digest + self.policy.to_yaml()).encode()).hexdigest()[:16]
        self._tally = Tally(parts.manifest.tally, parts.task)
        self._pins, bans, learned = (
            [Rule.parse(rule, parts.task) for rule in rules]
            for rules in (self.policy.pin, self.policy.ban, parts.manifest.book)
        )
        if bans and not (head and head.has_book):
            raise ICEMError("A ban needs a rulebook, and this model has none. Pin a rule instead.")
        for ban in bans:
            if ban not in learned:
                logger.warning('The ban on "%s" changes nothing: the book has no such rule.', ban)
        self._banned = [rule for rule in learned if rule in bans]
        allowed = [rule for rule in learned if rule not in bans]
        self._book = {rule: float(logit(self._tally.record(rule).smoothed_precision)) for rule in allowed}

    def entries(self) -> list[BookEntry]:
        def entry(rule: Rule, source: Any) -> BookEntry:
            coverage, precision, _ = self._tally.record(rule)
            words = rule_in_words(self._task, rule)
            return BookEntry(rule=rule, words=words, source=source, coverage=coverage, precision=precision)

        learned = [rule for rule in self._book if rule not in self._pins]
        groups = {"pinned": self._pins, "learned": learned, "banned": self._banned}
        return [entry(rule, source) for source, rules in groups.items() for rule in rules]

    def decide(self, reading: Reading) -> list[Prediction]:
        outputs = self.head.run(reading) if self.head else [()] * len(reading.scores)
        return list(map(self._decide, self._concepts(reading), reading.on_topic, outputs))

    def choices(self, reading: Reading) -> list[Choice | None]:
        """What the head would choose for each text, were it on topic and no pin held."""
        assert self.head is not None
        texts = zip(self._concepts(reading), self.head.run(reading), strict=True)
        return [self.head.choose(concepts, outputs, self._book) for concepts, outputs in texts]

    def undecided(self, reason: str) -> Prediction:
        """For a text that could not be read."""
        return self._prediction({}, None, 0.0, reason=reason)

    def _concepts(self, reading: Reading) -> list[dict[str, float]]:
        return [dict(zip(self._task.concepts, row, strict=True)) for row in reading.scores.tolist()]

    def _decide(self, concepts: dict[str, float], on_topic: bool, outputs: Sequence[Array]) -> Prediction:
        prediction = partial(self._prediction, concepts)
        if pin := next((rule for rule in self._pins if rule.holds(concepts)), None):
            others = dict.fromkeys([*self._pins, *self._book])
            rivals = [rule for rule in others if rule.label != pin.label and rule.holds(concepts)]
            # The owner has said what the label is, so the only doubt is whether the rule holds.
            return prediction(pin.label, _chance(pin, concepts), rule=pin, rivals=rivals, source="pinned")
        if not on_topic:
            return prediction(
                None, 0.0, reason="The text is off-topic: it is unlike those that the model learned from."
            )
        if self.head and (choice := self.head.choose(concepts, outputs, self._book)):
            shown = {"rule": choice.rule, "equation": choice.equation, "rivals": choice.rivals}
            return prediction(choice.label, self.head.confidence(choice), source="learned", **shown)
        if self.policy.otherwise:
            nearest = max((_chance(rule, concepts) for rule in [*self._pins, *self._book]), default=0.0)
            reason = "No rule holds, so the policy's 'otherwise' gives the label."
            return prediction(self.policy.otherwise, 1 - nearest, source="otherwise", reason=reason)
        found = ", ".join(name for name, score in concepts.items() if score > TRUE_ABOVE)
        detail = f"on the concepts found ({found})" if found else "because no concept was found in the text"
        return prediction(None, 0.0, reason=f"No rule holds {detail}.")

    def _prediction(
        self, concepts: dict[str, float], label: str | None, confidence: float, **fields: Any
    ) -> Prediction:
        confidence = round(confidence, DECIMALS)
        return Prediction(
            label=label, confidence=confidence, concepts=concepts, fingerprint=self.fingerprint, **fields
        )


def _chance(rule: Rule, concepts: Mapping[str, float]) -> float:
    return math.prod(concepts[name] if value else 1 - concepts[name] for name, value in rule.literals.items())
