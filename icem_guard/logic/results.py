"""What a model and a chain return."""

from typing import Any, Literal, NamedTuple

from pydantic import BaseModel, ConfigDict, SerializeAsAny

from icem_guard.logic.rules import SpelledRule

Span = tuple[int, int]
Source = Literal["learned", "pinned", "otherwise"]


class Result(BaseModel):
    model_config = ConfigDict(frozen=True)


class Equation(Result):
    """L-ICEM's account of one label on one text: score = bias + the sum of weight × concept score."""

    label: str
    weights: dict[str, float]
    bias: float
    score: float

    def __str__(self) -> str:
        terms = " ".join(f"{weight:+.2f}·{name}" for name, weight in self.weights.items())
        return f"{self.label} = {terms} {self.bias:+.2f} = {self.score:.2f}"


class Prediction(Result):
    label: str | None
    confidence: float
    concepts: dict[str, float]
    rule: SpelledRule | None = None
    equation: Equation | None = None
    rivals: list[SpelledRule] = []
    source: Source | None = None
    reason: str | None = None
    evidence: dict[str, Span] | None = None
    # Where a text says a thing more than once, the other spans that hold the concept up.
    more_evidence: dict[str, list[Span]] | None = None
    fingerprint: str

    def spans(self) -> list[tuple[str, Span]]:
        """All of the evidence, each span with its concept."""
        more = [(name, span) for name, spans in (self.more_evidence or {}).items() for span in spans]
        return [*(self.evidence or {}).items(), *more]


class Counterfactual(NamedTuple):
    concepts: dict[str, bool]
    prediction: Prediction


class BookEntry(Result):
    """A rule that a model can use. Coverage and precision are shares of its validation texts."""

    rule: SpelledRule
    words: str
    source: Literal["learned", "pinned", "banned"]
    coverage: float | None
    precision: float | None
    # Where order alone settles it: the validation texts on which it is the first to hold, and the share
    # of those that carry its label.
    decisions: int | None = None
    decision_precision: float | None = None


class Reason(Result):
    """One literal of the rule. `supported` is False where the model does not find it so in the text."""

    concept: str
    value: bool
    quote: str | None
    supported: bool


class Check(Result):
    name: str
    passed: bool
    detail: str


class ReplySentence(Result):
    """One sentence of a reply, or the gap that one left. `fault` is why the LLM's last try was refused."""

    text: str
    concepts: list[str]
    outcome: Literal["written", "rewritten", "replaced", "left_out"]
    fault: str | None = None


class Verdict(Result):
    label: str | None
    rule: SpelledRule | None
    explanation: str
    reasons: list[Reason]
    checks: list[Check]
    fell_back: bool
    # True where a person's rule, and not the model, gave the label.
    bypassed: bool
    notes: list[str]
    extra: SerializeAsAny[BaseModel] | dict[str, Any] | None = None
    prediction: Prediction
    # None with no instruction or no decision, and if the guard lets nothing through.
    reply: str | None = None
    reply_sentences: list[ReplySentence] = []
    # False only on the drafts that `stream` yields before its last verdict.
    final: bool = True


class Opinion(Result):
    """What an LLM says when it is given no rule."""

    label: str
    explanation: str
