"""A reply while it is being written: a part for each point of the rule, checked sentence by sentence."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, TypeAlias

from sentencex import segment

from icem_guard.errors import ICEMError
from icem_guard.generation.brief import Brief, Point
from icem_guard.generation.checks import SURE, Checker, Fault, as_checks
from icem_guard.generation.explanations import words_so_far
from icem_guard.generation.guidance import Guidance, asks_for_closing, sort_guidance
from icem_guard.generation.prompting import (
    ANY_WORDS,
    ONE_SENTENCE,
    SENTENCES,
    fields_of,
    point_keys,
    schema_of,
    with_faults,
)
from icem_guard.generation.writer import Control
from icem_guard.llms.base import LLM, ReplyError, Request
from icem_guard.llms.templates import load_prompt
from icem_guard.logic.results import ReplySentence, Verdict
from icem_guard.logic.texts import check_text
from icem_guard.logic.wording import spoken
from icem_guard.reading.language import is_foreign

_LONGEST_INSTRUCTION = 2_000
_TOKENS_FOR_A_PART = 64
_LONGEST_QUOTE = 600
_CLOSING = "closing"
# A number, an address, a link or a placeholder.
_PARTICULAR = re.compile(r"\d+|\S+@\S*\w|(?:https?://|www\.)\S*\w|\[[^\]]*\]")
_OUR_NEXT_CLAUSE = re.compile(r",? (?:and|but) (?:we|I|will)\b")
_VERIFIED = {
    "reply_points": "The reply takes up each point of the rule.",
    "reply_scope": "The reply brings up no concept that the rule leaves out.",
    "reply_facts": "No invented fact was found in the reply.",
    "reply_own_words": "The reply gives away no private guidance.",
}
_GUARDED = {"reply_guard": "The guard lets the reply pass."}


class Screening(NamedTuple):
    """A guard's answer: the reply after any redaction, and why it must not be sent."""

    text: str
    objection: str | None


# Takes the text, a reply to it or one sentence of that, and whether the reply is whole.
Screen: TypeAlias = Callable[[str, str, bool], Screening]


class _Part(NamedTuple):
    kind: str  # the phrase that words it in the prompt
    points: tuple[Point, ...] = ()
    prompt: str = ""

    @property
    def concepts(self) -> list[str]:
        return [name for point in self.points for name in point.concepts]

    @property
    def shape(self) -> dict[str, str]:
        # A message may need a full stop inside it, as in a link or in "Dr. Lee".
        plain = self.kind != "message" or re.fullmatch(ONE_SENTENCE["pattern"], self.prompt)
        return ONE_SENTENCE if plain else SENTENCES


class _Sentence(NamedTuple):
    part: _Part
    text: str  # with the space that follows it
    fault: Fault | None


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


@dataclass(eq=False)
class Reply:
    brief: Brief
    llm: LLM
    instruction: str
    control: Control
    checker: Checker | None
    screen: Screen | None
    _attempt: int = 0
    _faults: list[Fault] = field(default_factory=list)
    # The best answer that is whole once its refused sentences are left out, and its faults.
    _kept: tuple[list[_Sentence], list[Fault], int] | None = None

    def request(self, attempt: int) -> Request:
        prompt, self._attempt = load_prompt("reply"), attempt
        messages = prompt.messages(
            rule=self.brief.rule_for_prompt,
            points="\n".join(f"{key}: {part.prompt}" for key, part in self._parts.items()),
            instruction=self.instruction,
        )
        fields, schema = {key: part.shape for key, part in self._parts.items()}, None
        if self.control != "prompt":
            closing = {_CLOSING: ANY_WORDS} if asks_for_closing(self.llm, self.instruction) else {}
            schema = schema_of("Reply", fields | closing)
        tokens = _TOKENS_FOR_A_PART * (len(fields) + 1)
        return Request(with_faults(messages, self._faults), schema, tokens, attempt)

    def accepts(self, answer: str | ReplyError) -> bool:
        try:
            sentences = list(self._sentences(answer))
            missed = dict(self._missed(sentences))
        except ReplyError as error:
            self._faults = [Fault("reply_format", str(error))]
            return False
        whole = not any(missed.values())
        # Sentences that pass one by one may still break a rule together.
        refusals = list(self._refused(_joined(sentences), whole=True)) if whole else []
        self._faults = [*(one.fault for one in sentences if one.fault), *missed, *refusals]
        if whole and not refusals and (not self._kept or len(self._faults) <= len(self._kept[1])):
            self._kept = sentences, self._faults, self._attempt
        return not self._faults

    def added_to(self, verdict: Verdict) -> Verdict:
        sentences, faults, attempt = self._kept or ([], self._faults, 0)
        listed = [self._listed(one, attempt) for one in sentences]
        notes = [f"A sentence of the reply was left out. {one.fault}" for one in listed if one.fault]
        reply, reason = _joined(sentences), " ".join(dict.fromkeys(fault.detail for fault in faults))
        if self._kept is None:
            reply = self._phrases["neutral"].format(input=spoken(self.brief.task.input))
            listed = [ReplySentence(text=reply, concepts=[], outcome="replaced", fault=reason)]
            notes = [f"No draft of the reply passed, so it only acknowledges the text. {reason}"]
            if refusals := list(self._refused(reply, whole=True)):
                reply, listed, faults = "", [], [*faults, *refusals]
                notes = [f"The reply was withheld. {refusals[0].detail}"]
        if reply and self.screen:
            reply = self.screen(self.brief.text, reply, True).text
        tested = (_VERIFIED if self.checker else {}) | (_GUARDED if self.screen else {})
        return verdict.model_copy(
            update={
                "reply": reply or None,
                "reply_sentences": listed,
                "checks": [*verdict.checks, *as_checks(tested if self._kept else {}, faults)],
                "notes": [*verdict.notes, *dict.fromkeys([*self._notes(reply), *notes])],
            }
        )

    @property
    def _phrases(self) -> dict[str, str]:
        return load_prompt("reply").phrases

    @cached_property
    def _points(self) -> dict[Point, tuple[str, Guidance]]:
        """Each point's kind and guidance. One that the text denies keeps only a quote that no other has."""
        kinds = {}
        for point in self.brief.points(self.brief.to_answer):
            footing = self.checker.footing(self.brief, point) if self.checker else None
            kinds[point] = footing or ("quoted" if point.quote else "unsure")
        answered = {None, *(point.quote for point, kind in kinds.items() if kind != "doubted")}
        free = self.control == "prompt"
        return {
            point: (kind, Guidance([point.guidance]) if free else sort_guidance(self.llm, point.guidance))
            for point, kind in kinds.items()
            if kind != "doubted" or point.quote not in answered
        }

    @cached_property
    def _parts(self) -> dict[str, _Part]:
        """Points on one side share a part. Each message has its own, so the schema lets none be skipped."""
        groups: dict[tuple[str, str | None], dict[Point, str]] = {}
        messages: dict[str, Point] = {}
        for point, (kind, (courtesies, told, limits, _)) in self._points.items():
            how = " ".join(courtesies) or self._phrases["no_guidance"].format(statement=point.statement)
            line = self._phrases[kind].format(how=how, statement=point.statement, quote=point.quote)
            side = self.brief.task.supported_label(point.concepts[0]) or point.statement
            shared = "quoted" if kind == "stated" else kind
            groups.setdefault((shared, side), {})[point] = " ".join([*limits, line])
            messages |= dict.fromkeys(() if kind == "doubted" else told, point)
        join = f" {self._phrases['also']} ".join
        parts = [_Part(kind, tuple(lines), join(lines.values())) for (kind, _), lines in groups.items()]
        parts += [_Part("message", (point,), message) for message, point in messages.items()]
        if not parts:  # The text is withheld if it has something that a person has left out.
            withheld = self.brief.overruled or (self.brief.bypassed and self.brief.prediction.evidence)
            kind = "none" if withheld else "open"
            parts = [_Part(kind, (), self._phrases[kind].format(quote=self.brief.text[:_LONGEST_QUOTE]))]
        return dict(zip(point_keys(len(parts)), parts, strict=True))

    def _sentences(self, answer: str | ReplyError) -> Iterator[_Sentence]:
        if self.control == "prompt" and isinstance(answer, str) and words_so_far(answer):
            written = [(_Part("none"), words_so_far(answer))]
        else:
            fields = fields_of(answer, list(self._parts))
            written = [(part, f"{fields[key]} ") for key, part in self._parts.items()]
            written.append((_Part(_CLOSING), fields.get(_CLOSING, "")))
        for part, words in written:
            for written_sentence in filter(str.strip, segment("en", words)):
                sentence = self._without_offer(part, written_sentence)
                found = self._find_faults(self.checker, part, sentence.strip()) if self.checker else iter(())
                fault = next(found, None) or next(self._refused(sentence.strip(), whole=False), None)
                yield _Sentence(part, sentence, fault)

    def _without_offer(self, part: _Part, sentence: str) -> str:
        """A small LLM adds "and we will fix it" to an apology however often it is asked not to."""
        if part.kind in ("message", _CLOSING) or not self._offers(sentence.strip()):
            return sentence
        openings = [f"{sentence[: found.start()]}." for found in _OUR_NEXT_CLAUSE.finditer(sentence)]
        return next((f"{one} " for one in reversed(openings) if not self._offers(one)), sentence)

    def _offers(self, words: str) -> bool:
        """Or accuses, unasked."""
        checker = self.checker
        return checker is not None and any(
            checker.says(words, claim) and not any(checker.says(one, claim) for one in self._told)
            for claim in self._phrases["unasked"].splitlines()
        )

    @cached_property
    def _told(self) -> list[str]:
        guidance = (one for _, one in self._points.values())
        return [self.instruction, *(line for one in guidance for line in (*one.courtesies, *one.messages))]

    def _find_faults(self, checker: Checker, part: _Part, words: str) -> Iterator[Fault]:
        brief, points, guidance = self.brief, part.points, [one for _, one in self._points.values()]
        prompts = [one.prompt for one in self._parts.values()]
        given = _PARTICULAR.findall(" ".join([brief.text, *self._told, *prompts]))
        if invented := [found for found in _PARTICULAR.findall(words) if found not in given]:
            yield Fault("reply_facts", f"It gives {', '.join(invented)}, which it was not given.")
        if any(checker.says(words, sentence) for one in guidance for sentence in (*one.limits, *one.reasons)):
            yield Fault("reply_own_words", "It gives away private guidance. Leave that unsaid.")
        if self._offers(words):
            yield Fault("reply_facts", "It makes an offer or an accusation that it was not told to.")
        if part.kind in ("quoted", "doubted", "open") and checker.contradicts(brief, points, words, SURE):
            yield Fault("reply_facts", "It contradicts the text.")
        # The checker reads "sorry if" as it reads "sorry that", so the word that was asked for is looked for.
        hedged = self._phrases["hedge"] in words.casefold().split() or is_foreign(words)
        if part.kind == "unsure" and not hedged and checker.takes_up(points[0], words):
            yield Fault("reply_facts", self._phrases["unhedged"])
        cited = [name for one in self._points for name in one.concepts]
        cited += (brief.prediction.evidence or ()) if part.kind == "open" else ()
        if part.kind != "message" and (strayed := checker.strays(brief, points, words, cited)):
            yield Fault("reply_scope", f"It brings up {', '.join(strayed)}, which the rule leaves out.")

    def _missed(self, sentences: list[_Sentence]) -> Iterator[tuple[Fault, bool]]:
        """With whether the reply fails by it. A message may go, and so may a point that no rule cites."""
        left = {one.part: _joined([own for own in sentences if own.part == one.part]) for one in sentences}
        standing, said = {reason.concept for reason in self.brief.standing}, [*filter(None, left.values())]
        for part, own in left.items():
            # An LLM may run on into the next part, so all of them are read.
            lost = [one for one in part.points if not own or self._lacks([own, *said], part, one)]
            if (lost or not own) and part.kind not in ("message", _CLOSING):
                names = [name for point in lost for name in point.concepts]
                plain = [point.statement for point in lost if self._is_plain(point)]
                detail = " ".join([f"It does not take up {', '.join(names) or 'the text'}.", *plain])
                yield Fault("reply_points", detail), not said or not standing.issuperset(names)

    def _lacks(self, said: list[str], part: _Part, point: Point) -> bool:
        if self.checker is None or part.kind != "quoted" or is_foreign(said[0]):
            return False
        # What the checker cannot find in the text, it will not find in a sentence written for that alone.
        if len(part.points) == 1 and not self._is_plain(point):
            return False
        asked = self._points[point][1].courtesies
        return not any(self.checker.takes_up(point, words, asked) for words in said)

    def _is_plain(self, point: Point) -> bool:
        checker, passages = self.checker, filter(None, (point.quote, self.brief.text))
        return checker is not None and any(checker.says(passage, point.statement) for passage in passages)

    def _refused(self, words: str, whole: bool) -> Iterator[Fault]:
        if self.screen and (objection := self.screen(self.brief.text, words, whole).objection):
            yield Fault("reply_guard", objection)

    def _listed(self, sentence: _Sentence, attempt: int) -> ReplySentence:
        concepts, words = sentence.part.concepts, sentence.text.strip()
        if sentence.fault:
            return ReplySentence(text="", concepts=concepts, outcome="left_out", fault=sentence.fault.detail)
        words = self.screen(self.brief.text, words, False).text if self.screen else words
        return ReplySentence(text=words, concepts=concepts, outcome="rewritten" if attempt else "written")

    def _notes(self, reply: str) -> Iterator[str]:
        for point, (kind, _) in self._points.items():
            if kind == "doubted":
                names = ", ".join(point.concepts)
                yield f"The checker finds that the text denies {names}, so the reply answers only its quote."
        if self.checker and is_foreign(reply):
            yield "The checker reads English, so it may have missed a fault in this reply."


def _joined(sentences: list[_Sentence]) -> str:
    kept = [one for one in sentences if not one.fault]
    body, closing = (
        "".join(one.text for one in kept if (one.part.kind == _CLOSING) == last) for last in (False, True)
    )
    return f"{body.strip()}\n{closing}".strip()
