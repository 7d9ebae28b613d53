"""From concept scores and the head's output to a prediction, under a policy."""

import hashlib
import logging
import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from icem_guard.compute.arrays import Array, logit, sigmoid, softmax
from icem_guard.errors import ICEMError
from icem_guard.logic.calibration import rescale
from icem_guard.logic.parts import Network, Parts
from icem_guard.logic.policy import Policy
from icem_guard.logic.results import BookEntry, Equation, Prediction
from icem_guard.logic.rules import TRUE_ABOVE, Rule
from icem_guard.logic.tally import Tally
from icem_guard.logic.wording import rule_in_words
from icem_guard.reading.reader import DECIMALS

logger = logging.getLogger(__name__)


class Choice(NamedTuple):
    """What the trained head decides, before any policy."""

    label: str
    # What its confidence is made from; see `Network.confidence`.
    signals: tuple[float, float, float, float]
    rivals: list[Rule]
    rule: Rule | None = None
    equation: Equation | None = None


class Decider:
    def __init__(self, parts: Parts, policy: Policy) -> None:
        self._task, self._manifest, self._policy = parts.task, parts.manifest, policy
        self.fingerprint = hashlib.sha256((parts.digest + policy.to_yaml()).encode()).hexdigest()[:16]
        self._tally = Tally(parts.manifest.tally, parts.task)
        self._pins = [Rule.parse(rule, parts.task) for rule in policy.pin]
        self._bans = [Rule.parse(rule, parts.task) for rule in policy.ban]
        network = parts.manifest.network
        if self._bans and (network is None or network.head != "rulebook"):
            raise ICEMError("A ban needs a rulebook, and this model has none. Pin a rule instead.")
        book = [Rule.parse(rule, parts.task) for rule in parts.manifest.book]
        for ban in self._bans:
            if ban not in book:
                logger.warning('The ban on "%s" changes nothing: the book has no such rule.', ban)
        self._banned = [rule for rule in book if rule in self._bans]
        self._book = [rule for rule in book if rule not in self._bans]
        self._trust = [float(logit(self._tally.record(rule).smoothed_precision)) for rule in self._book]

    def entries(self) -> list[BookEntry]:
        def entry(rule: Rule, source: Any) -> BookEntry:
            record = self._tally.record(rule)
            return BookEntry(
                rule=rule,
                words=rule_in_words(self._task, rule),
                source=source,
                coverage=record.holds / record.texts if record.texts else None,
                precision=record.right / record.holds if record.holds else None,
            )

        learned = [rule for rule in self._book if rule not in self._pins]
        groups = {"pinned": self._pins, "learned": learned, "banned": self._banned}
        return [entry(rule, source) for source, rules in groups.items() for rule in rules]

    def decide(self, scores: Array, outputs: Sequence[Array], on_topic: bool) -> Prediction:
        concepts = dict(zip(self._task.concepts, scores.tolist(), strict=True))

        def prediction(label: str | None, confidence: float, **fields: Any) -> Prediction:
            confidence = round(confidence, DECIMALS)
            return Prediction(
                label=label, confidence=confidence, concepts=concepts, fingerprint=self.fingerprint, **fields
            )

        if pin := next((rule for rule in self._pins if rule.holds(concepts)), None):
            others = dict.fromkeys([*self._pins, *self._book])
            rivals = [rule for rule in others if rule.label != pin.label and rule.holds(concepts)]
            # The owner has said what the label is, so the only doubt is whether the rule holds.
            return prediction(pin.label, _chance(pin, concepts), rule=pin, rivals=rivals, source="pinned")
        if not on_topic:
            return prediction(
                None, 0.0, reason="The text is off-topic: it is unlike those that the model learned from."
            )
        network = self._manifest.network
        if network and (choice := self.choose(network, concepts, outputs)):
            confidence = float(sigmoid(np.dot(network.confidence, choice.signals)))
            shown = {"rule": choice.rule, "equation": choice.equation, "rivals": choice.rivals}
            return prediction(choice.label, confidence, source="learned", **shown)
        if self._policy.otherwise:
            nearest = max((_chance(rule, concepts) for rule in [*self._pins, *self._book]), default=0.0)
            reason = "No rule holds, so the policy's 'otherwise' gives the label."
            return prediction(self._policy.otherwise, 1 - nearest, source="otherwise", reason=reason)
        found = ", ".join(name for name, score in concepts.items() if score > TRUE_ABOVE)
        detail = f"on the concepts found ({found})" if found else "because no concept was found in the text"
        return prediction(None, 0.0, reason=f"No rule holds {detail}.")

    def choose(
        self, network: Network, concepts: Mapping[str, float], outputs: Sequence[Array]
    ) -> Choice | None:
        chances = dict(
            zip(self._task.labels, softmax(rescale(outputs[0], network.labels)).tolist(), strict=True)
        )
        if network.head == "linear":
            return self._by_equation(network, concepts, chances, outputs[1], outputs[2])
        if network.head == "rule":
            written = [self._written_rule(label, outputs[1], outputs[2]) for label in range(len(chances))]
            # As in the paper, a label is given even when no label's rule quite holds.
            held = [(rule, 0.0) for rule in written if rule.holds(concepts)]
            candidates = held or [(rule, 0.0) for rule in written]
        else:
            candidates = held = [
                pair for pair in zip(self._book, self._trust, strict=True) if pair[0].holds(concepts)
            ]
        if not candidates:
            return None
        # Of equals `max` keeps the first, and the book is in order of trust.
        rule, trust = max(candidates, key=lambda pair: chances[pair[0].label])
        rivals = [other for other, _ in held if other.label != rule.label]
        return Choice(
            rule.label, (float(logit(chances[rule.label])), trust, float(bool(rivals)), 1.0), rivals, rule
        )

    def _written_rule(self, label: int, polarity: Array, relevance: Array) -> Rule:
        relevant = relevance[:, label] > TRUE_ABOVE
        relevant[relevance[:, label].argmax()] = True
        literals = {
            name: bool(polarity[concept, label] > TRUE_ABOVE)
            for concept, name in enumerate(self._task.concepts)
            if relevant[concept]
        }
        return Rule(literals=literals, label=self._task.labels[label])

    def _by_equation(
        self,
        network: Network,
        concepts: Mapping[str, float],
        chances: Mapping[str, float],
        weights: Array,
        bias: Array,
    ) -> Choice:
        label = max(chances, key=chances.__getitem__)
        column = self._task.labels.index(label)
        terms = {
            name: round(float(weight), DECIMALS)
            for name, weight in zip(concepts, weights[:, column], strict=True)
        }
        # Calibration moves each label's threshold. That is part of the score, so it joins the bias.
        offset = round(
            float(bias[column]) + network.labels.shift[column] / network.labels.scale[column], DECIMALS
        )
        score = offset + sum(weight * concepts[name] for name, weight in terms.items())
        equation = Equation(label=label, weights=terms, bias=offset, score=score)
        return Choice(label, (float(logit(chances[label])), 0.0, 0.0, 1.0), [], equation=equation)


def _chance(rule: Rule, concepts: Mapping[str, float]) -> float:
    return math.prod(concepts[name] if value else 1 - concepts[name] for name, value in rule.literals.items())
