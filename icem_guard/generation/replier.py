"""Has an LLM write replies as their rules direct: ask, check, ask again, and at last fall back."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import islice

from icem_guard.errors import ICEMError
from icem_guard.generation.brief import Brief
from icem_guard.generation.checks import Checker
from icem_guard.generation.explainer import Control
from icem_guard.generation.reply_checks import Fault, ReplyChecker, Screen
from icem_guard.generation.reply_drafts import Draft, LedDraft, WholeDraft
from icem_guard.llms.base import LLM, ReplyError
from icem_guard.logic.results import Check, Verdict
from icem_guard.logic.texts import check_text

_LONGEST_INSTRUCTION = 2_000
_WHEN_PASSED = {
    "reply_points": "The reply takes up each point of the rule.",
    "reply_scope": "The reply brings up no concept that the rule leaves out.",
    "reply_facts": "No invented fact was found in the reply.",
    "reply_own_words": "The reply copies nothing from the prompt's examples.",
    "reply_guard": "The guard lets the reply pass.",
}
_FATES = {
    "rewritten": "was written again",
    "replaced": "was replaced by a plain one",
    "left_out": "was left out",
}


def check_instruction(instruction: object, guard: object) -> str | None:
    if instruction is None:
        if guard is not None:
            raise ICEMError("A guard checks the reply, so it needs an instruction to write one.")
        return None
    text = check_text(instruction, "The instruction").strip()
    if len(text) > _LONGEST_INSTRUCTION:
        raise ICEMError(
            f"The instruction has {len(text):,} characters, and the limit is {_LONGEST_INSTRUCTION:,}."
        )
    return text


@dataclass(frozen=True)
class Replier:
    llm: LLM
    instruction: str
    control: Control
    checker: Checker | None
    screen: Screen | None
    retries: int
    general: Collection[str] = ()

    def add_replies(
        self, briefs: Sequence[Brief], verdicts: Sequence[Verdict | ICEMError]
    ) -> list[Verdict | ICEMError]:
        results = dict(enumerate(verdicts))
        drafts = {
            index: self._draft(brief)
            for index, brief in enumerate(briefs)
            if isinstance(results[index], Verdict) and brief.label is not None
        }
        for attempt in range(1 + self.retries):
            asked = {index: draft.requests(attempt) for index, draft in drafts.items()}
            if not any(asked.values()):
                break
            answers = iter(self.llm.generate([one for requests in asked.values() for one in requests]))
            for index, requests in asked.items():
                try:
                    if own := list(islice(answers, len(requests))):
                        drafts[index].take(attempt, list(map(_unless_failed, own)))
                except ICEMError as error:
                    results[index] = error
                    del drafts[index]
        for index, draft in drafts.items():
            try:
                if isinstance(verdict := results[index], Verdict):
                    results[index] = self._with_reply(verdict, draft)
            except ICEMError as error:
                results[index] = error
        return list(results.values())

    @property
    def _leads(self) -> bool:
        return self.llm.is_small and self.control != "prompt"

    def _draft(self, brief: Brief) -> Draft:
        checks = ReplyChecker(brief, self.instruction, self.checker, self.screen, self.general)
        if self._leads:
            return LedDraft(checks)
        draft = WholeDraft(checks, trusted=self.checker is None, schema=self.control != "prompt")
        return draft if brief.reduced or self.llm.fits(draft.requests(0)[0]) else self._draft(brief.reduce())

    def _with_reply(self, verdict: Verdict, draft: Draft) -> Verdict:
        sentences = draft.finish()
        notes = [
            f"A sentence of the reply {_FATES[sentence.outcome]}. {sentence.fault}"
            for sentence in sentences
            if sentence.fault
        ]
        reply, faults = draft.joined(sentences), draft.faults
        # Sentences that pass one by one may still break a rule together.
        screened = draft.checks.screened(reply, whole=True) if reply else reply
        if isinstance(screened, Fault):
            notes.append(f"The reply was withheld. {screened.detail}")
            faults = [*faults, screened]
            screened, sentences = "", []
        return verdict.model_copy(
            update={
                "reply": screened or None,
                "reply_sentences": sentences,
                "checks": [*verdict.checks, *self._checks(faults)],
                "notes": [*verdict.notes, *dict.fromkeys(notes)],
            }
        )

    def _checks(self, faults: Sequence[Fault]) -> list[Check]:
        """Only what was tested is listed."""
        tested = {
            "reply_points": self._leads or self.checker,
            "reply_scope": self._leads or self.checker,
            "reply_facts": self.checker,
            "reply_own_words": self._leads,
            "reply_guard": self.screen,
        }
        checks = {
            name: Check(name=name, passed=True, detail=detail)
            for name, detail in _WHEN_PASSED.items()
            if tested[name]
        }
        checks |= {name: Check(name=name, passed=False, detail=detail) for name, detail in faults}
        return list(checks.values())


def _unless_failed(answer: str | ICEMError) -> str | ReplyError:
    """An unusable answer can be asked for again. An LLM that cannot be reached is the caller's to know."""
    if isinstance(answer, str | ReplyError):
        return answer
    raise answer
