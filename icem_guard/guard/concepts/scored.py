"""What the concepts that a network reads share: the passages that it is shown."""

from abc import abstractmethod
from contextlib import suppress

from pydantic import Field, NonNegativeInt

from icem_guard.errors import ICEMError
from icem_guard.guard.concepts.base import SUBJECTS, Loading, Quote, Use, Value
from icem_guard.guard.concepts.scorers import Scorer
from icem_guard.guard.concepts.text_views import as_prose
from icem_guard.guard.concepts.textual import Read, TextConcept
from icem_guard.guard.conversation.history import Part
from icem_guard.guard.conversation.scope import Scope
from icem_guard.logic.results import Span
from icem_guard.logic.texts import check_text
from icem_guard.logic.wording import clause
from icem_guard.reading.language import is_foreign
from icem_guard.reading.sentences import split_sentences

# About what an entailment model reads in one piece.
LONGEST_PERMISSION = 1_500
# With more, an entailment model would read the context and the message in separate windows.
_LONGEST_IN_CONTEXT, _CONTEXT_CHARACTERS = 250, 350


class Scored(TextConcept):
    context: NonNegativeInt = Field(default=0, description="Also read it after this many earlier messages.")

    # By whether the text is read whole.
    _scorers: dict[bool, Scorer]

    def load(self, loading: Loading) -> None:
        super().load(loading)
        wholes = {self.reads_whole(permission) for permission in loading.permissions or [False]}
        self._scorers = {whole: self.make_scorer(loading, whole) for whole in wholes}

    @abstractmethod
    def make_scorer(self, loading: Loading, whole: bool) -> Scorer: ...

    @property
    @abstractmethod
    def meaning(self) -> str:
        """The statement that it stands for."""

    @property
    def scorers(self) -> dict[bool, Scorer]:
        return self._scorers

    def reads_whole(self, permission: bool) -> bool:
        """A permission is read whole, so that a later sentence can take it back."""
        return permission

    def read(self, text: str, permission: bool) -> Read:
        whole = self.reads_whole(permission)
        passages, unread = self.passages(text, whole)
        scores = self._scorers[whole].scores([passage for passage, _ in passages])
        scored = [(score, span) for score, (_, span) in zip(scores, passages, strict=True)]
        found = [(score, span) for score, span in scored if score is not None]
        unread += [span for score, span in scored if score is None]
        return Read(len(text), found, unread, "the text is in a language that its model cannot read")

    def value_of(self, part: Part, use: Use, scope: Scope) -> Value:
        """Alone first, so that harmless context cannot water a message down."""
        alone, whole = super().value_of(part, use, scope), self.reads_whole(use.permission)
        if alone.truth is False and self.context and self.reads(part):
            with suppress(ICEMError):  # It was read alone, so only its context is at fault.
                passage = self.in_context(part, scope, use.permission)
                (score,) = self._scorers[whole].scores([passage]) if passage else [None]
                if score is not None and score > alone.score:
                    return Value(score > use.line, score, [Quote(part, (0, len(part.text)))])
        return alone

    def in_context(self, part: Part, scope: Scope, permission: bool) -> str | None:
        """A line for each earlier message, and then its own. A long message speaks for itself."""
        whole, before = self.reads_whole(permission), scope.parts_before(part, self.context)
        # No tool or other agent may give a permission.
        heard = [
            each
            for each in before
            if not permission or (each.stage != "tool_result" and each.source.by_person)
        ]
        *lines, own = (
            " ".join(
                passage for passage, _ in self.passages(each.text_for(permission), whole, parts=False)[0]
            )
            for each in (*heard, part)
        )
        context = "\n".join(filter(None, lines))[-_CONTEXT_CHARACTERS:]
        return f"{context}\n{own}" if context and 0 < len(own) <= _LONGEST_IN_CONTEXT else None

    @property
    def looks_back(self) -> bool:
        return self.ever or bool(self.context)

    def passages(
        self, text: str, whole: bool, *, parts: bool = True
    ) -> tuple[list[tuple[str, Span]], list[Span]]:
        """What the scorer is shown, with where each stands in the text, and what it cannot be shown."""
        prose = as_prose(check_text(text, "the text") if text.strip() else "")
        legible, foreign = [], []
        for sentence in split_sentences(prose.text) if prose.text.strip() else ():
            if whole and (sentence.quoted or sentence.hidden):
                continue
            if self._scorers[whole].english_only and is_foreign(sentence.text):
                foreign.append(prose.source(*sentence.span))
            else:
                legible.append(sentence)
        if not whole:
            shown = (part for each in legible for part in (each, *(each.parts() if parts else ())))
            return [(part.text, prose.source(*part.span)) for part in shown], foreign
        if foreign or not legible:
            return [], foreign
        passage = " ".join(sentence.text for sentence in legible)
        if len(passage) > LONGEST_PERMISSION:
            raise ICEMError(f"it is read whole, which takes at most {LONGEST_PERMISSION:,} characters")
        return [(passage, prose.source(legible[0].span[0], legible[-1].span[1]))], []

    def words(self, truth: bool) -> str:
        words = clause(self.meaning)
        return words if truth else f"{SUBJECTS[self.stage]} does not show that {words}"
