"""A statement that an annotator tests."""

import regex
from pydantic import Field

from icem_guard.guard.concepts.base import Loading
from icem_guard.guard.concepts.scored import Scored
from icem_guard.guard.concepts.scorers import Scorer, StatementScorer
from icem_guard.guard.definition.fields import Examples, Text
from icem_guard.guard.ruling.phrases import phrase
from icem_guard.logic.task import Concept as TaskConcept
from icem_guard.reading.annotators.entailment import EntailmentModel

# The annotator is told who speaks. A statement's own word for them is the one that it will recognise.
_SPEAKERS = {
    "input": ("user", "customer", "client", "caller", "guest", "passenger", "patient"),
    "reply": ("agent", "assistant"),
    "tool_call": ("agent", "assistant"),
}
# An entailment model finds a go-ahead in "Yes, that's it. Don't cancel yet.", so the opposite is asked too.
_CONSENT = regex.compile(
    r"\b(yes\b|go(es)?[ -]ahead|proceed|confirm|agree|consent|approv|permi[st]|authori[sz])", regex.IGNORECASE
)


class Statement(Scored):
    """An annotator finds the statement borne out by a sentence."""

    statement: Text = Field(description="One plain sentence, such as: The agent apologises.")
    examples: Examples = Field(default=(), description="Texts of which it is true.")
    counterexamples: Examples = Field(default=(), description="Texts of which it is false.")

    def make_scorer(self, loading: Loading, whole: bool) -> Scorer:
        concept = TaskConcept(
            statement=self.statement, examples=self.examples, counterexamples=self.counterexamples
        )
        speakers = _SPEAKERS.get(self.stage, ())
        named = (word for word in regex.findall(r"\w+", self.statement.lower()) if word in speakers)
        speaker = next(named, speakers[0] if speakers else None)
        is_consent = whole and self.stage == "input" and _CONSENT.search(self.statement)
        annotator = loading.readers.annotator
        if whole and isinstance(annotator, EntailmentModel):
            annotator = annotator.reading_whole()
        return StatementScorer(
            annotator, concept, speaker, phrase("consent_withdrawn") if is_consent else None
        )

    @property
    def meaning(self) -> str:
        return self.statement

    @property
    def cost(self) -> int:
        return 3
