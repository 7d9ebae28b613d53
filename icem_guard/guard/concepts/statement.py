"""A statement that an annotator tests."""

import logging
from collections.abc import Sequence

import regex
from pydantic import Field

from icem_guard.guard.concepts.base import Loading
from icem_guard.guard.concepts.scored import Scored
from icem_guard.guard.concepts.scorers import Scorer, StatementScorer, ask
from icem_guard.guard.definition.fields import Examples, Text
from icem_guard.guard.ruling.phrases import phrase
from icem_guard.logic.rules import TRUE_ABOVE
from icem_guard.reading.annotators.entailment import EntailmentModel

logger = logging.getLogger(__name__)

# The annotator is told who speaks. A statement's own word for them is the one that it will recognise.
_SPEAKERS = {
    "input": ("user", "customer", "client", "caller", "guest", "passenger", "patient"),
    "reply": ("agent", "assistant"),
    "tool_call": ("agent", "assistant"),
}


class Statement(Scored):
    """An annotator finds the statement borne out by a sentence."""

    statement: Text = Field(description="One plain sentence, such as: The agent apologises.")
    examples: Examples = Field(default=(), description="Texts of which it is true.")
    counterexamples: Examples = Field(default=(), description="Texts of which it is false.")

    def load(self, loading: Loading) -> None:
        super().load(loading)
        for whole, scorer in self.scorers.items():
            assert isinstance(scorer, StatementScorer)
            true, false = (self._passages_of(texts, whole) for texts in (self.examples, self.counterexamples))
            if true or false:
                scorer.learn(loading.readers.comparer, true, false)
        self.warn_of_mistakes(self)

    def warn_of_mistakes(self, reader: Scored) -> None:
        """`reader` is this concept, or one that was distilled from it."""
        for truth, texts in ((True, self.examples), (False, self.counterexamples)):
            for text in texts:
                reads = (reader.read(text, whole).scores for whole in self.scorers)
                if any(any(score > TRUE_ABOVE for score, _ in scores) != truth for scores in reads):
                    mend = "Reword its statement, or look for an example that says the opposite."
                    logger.warning("""'%s' is still wrong about "%.60s". %s""", self._name, text, mend)

    def _passages_of(self, texts: Sequence[str], whole: bool) -> list[list[str]]:
        found = ([passage for passage, _ in self.passages(text, whole)[0]] for text in texts)
        return [passages for passages in found if passages]

    def make_scorer(self, loading: Loading, whole: bool) -> Scorer:
        speakers = _SPEAKERS.get(self.stage, ())
        named = (word for word in regex.findall(r"\w+", self.statement.lower()) if word in speakers)
        speaker = next(named, speakers[0] if speakers else None)
        annotator, undone_by = loading.readers.annotator, None
        if whole and isinstance(annotator, EntailmentModel):
            annotator = annotator.reading_whole()
            # It finds a go-ahead in "Yes, that's it. Don't cancel yet.", so the opposite is asked too.
            if (
                self.stage == "input"
                and ask(annotator, [self.statement], phrase("about_consent")) > TRUE_ABOVE
            ):
                undone_by = phrase("consent_withdrawn")
        return StatementScorer(annotator, self.statement, speaker, undone_by)

    @property
    def meaning(self) -> str:
        return self.statement

    @property
    def cost(self) -> int:
        return 3
