"""What an entailment model finds in words that an LLM wrote. Explanations and replies ask it alike."""

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Literal, NamedTuple

from icem_guard.compute.hub import fetch
from icem_guard.compute.installation import require_full
from icem_guard.errors import ICEMError
from icem_guard.generation.brief import Brief, Point
from icem_guard.llms.base import ReplyError
from icem_guard.logic.results import Check
from icem_guard.model import ICEM
from icem_guard.reading.annotators.entailment import EntailmentModel

DEFAULT_CHECKER = "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli"

_HINTED, _LIKELY, SURE = 0.1, 0.5, 0.9
_WORTH_A_LOOK = 0.3
# Well within the tokens that the model takes as a claim.
_LONGEST_CLAIM = 600


class Fault(NamedTuple):
    check: str
    detail: str


def as_checks(tested: Mapping[str, str], faults: Iterable[Fault]) -> list[Check]:
    """`tested` has the words for each check that passes."""
    checks = {name: Check(name=name, passed=True, detail=detail) for name, detail in tested.items()}
    checks |= {name: Check(name=name, passed=False, detail=detail) for name, detail in faults}
    return list(checks.values())


class Checker:
    def __init__(self, model: EntailmentModel, classifier: ICEM) -> None:
        if "contradiction" not in model.outcomes:
            raise ICEMError(f"'{model.spec.id}' cannot be the checker: it has no 'contradiction' class.")
        self._model, self._classifier = model, classifier
        self._scores = lru_cache(maxsize=64)(lambda words: classifier.predict(words).concepts)
        self._chances = lru_cache(maxsize=256)(self._judge)

    def says(self, passage: str, claim: str, at_least: float = _LIKELY) -> bool:
        return self._chances(passage, claim)["entailment"] >= at_least

    def denies(self, passage: str, claim: str, at_least: float = SURE) -> bool:
        return self._chances(passage, claim)["contradiction"] >= at_least

    def contradicts(
        self, brief: Brief, points: Sequence[Point], words: str, at_least: float = _LIKELY
    ) -> bool:
        """The model often takes one side of a mixed text to deny the other, so the quotes must agree."""
        passages = (" ".join(point.quote or point.statement for point in points), brief.text)
        return all(self.denies(passage, words, at_least) for passage in passages if passage)

    def footing(self, brief: Brief, point: Point) -> Literal["doubted", "stated"] | None:
        """Whether the text denies the concept, or says it though no quote does. The classifier errs."""
        if point.quote and self.says(point.quote, point.statement):
            return None
        if self.denies(brief.text, point.statement):
            return "doubted"
        hinted = point.quote and self.says(point.quote, point.statement, _HINTED)
        return "stated" if not hinted and self.says(brief.text, point.statement) else None

    def takes_up(self, point: Point, words: str, asked: Sequence[str] = ()) -> bool:
        """An apology or a report only hints at its subject, so either model's word is enough."""
        scores = self._scores(words)
        found = any(scores[name] > _WORTH_A_LOOK for name in point.concepts)
        claims = [(point.statement, _HINTED), (point.quote, _HINTED), *((one, _LIKELY) for one in asked)]
        return found or any(self.says(words, claim, at_least) for claim, at_least in claims if claim)

    def strays(self, brief: Brief, points: Sequence[Point], words: str, allowed: Iterable[str]) -> list[str]:
        """The other concepts that both models find in the words, unless the points' own quotes have them."""
        general = self._classifier.decider.parts.manifest.general
        scores, in_text = self._scores(words), brief.prediction.evidence or {}
        others = scores.keys() - {*allowed, *general}
        return [
            name
            for name, concept in brief.task.concepts.items()
            if name in others and scores[name] > _WORTH_A_LOOK
            if self.says(words, concept.statement, _HINTED if name in in_text else _LIKELY)
            if not any(self.says(one.quote, concept.statement, _HINTED) for one in points if one.quote)
        ]

    def _judge(self, passage: str, claim: str) -> dict[str, float]:
        if len(claim) > _LONGEST_CLAIM:
            raise ReplyError("It is too long to test.")
        return dict(zip(self._model.outcomes, self._model.judge([(passage, claim)])[0].tolist(), strict=True))


@lru_cache(maxsize=2)
def load_entailment(name: str, device: str) -> EntailmentModel:
    require_full("Checking what an LLM writes")
    return EntailmentModel(fetch(name), device)
