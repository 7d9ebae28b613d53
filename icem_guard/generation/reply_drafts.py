"""One reply while it is being written: a sentence at a time by a small LLM, or whole by a large one."""

from abc import ABC, abstractmethod
from typing import Literal

from pydantic import BaseModel, ValidationError

from icem_guard.errors import first_problem
from icem_guard.generation.points import Point, acknowledgement, cited, points_of, sentences_of
from icem_guard.generation.reply_checks import Fault, ReplyChecker
from icem_guard.generation.words import in_turn, said_back, stems
from icem_guard.llms.base import ReplyError, Request, unfenced
from icem_guard.llms.templates import Message, load_prompt
from icem_guard.logic.results import ReplySentence

# A stop may stand inside a word or a number, as in 4.50, and otherwise ends the sentence.
_ONE_SENTENCE = r'(?:[^"\\\x00-\x1f.!?]|[0-9]\.[0-9])+[.!?]'
_TOKENS_FOR_A_SENTENCE = 60
_TOKENS_FOR_A_REPLY = 400


class Reply(BaseModel, extra="ignore"):
    reply: str


class Draft(ABC):
    def __init__(self, checks: ReplyChecker) -> None:
        self.checks, self.brief = checks, checks.brief
        self.points = points_of(self.brief, checks.instruction)
        # Why each sentence that was left out or replaced had to be.
        self.faults: list[Fault] = []

    @abstractmethod
    def requests(self, attempt: int) -> list[Request]:
        """What is still to be written. Empty once the reply is good."""

    @abstractmethod
    def take(self, attempt: int, answers: list[str | ReplyError]) -> None:
        """The answers to those requests."""

    @abstractmethod
    def settled(self) -> list[ReplySentence]:
        """The sentences that passed, with plain ones for the points that they miss."""

    def finish(self) -> list[ReplySentence]:
        sentences = self.settled()
        if not any(sentence.text for sentence in sentences):
            sentences.append(self._plain(acknowledgement(self.brief), None))
        return sentences

    def joined(self, sentences: list[ReplySentence]) -> str:
        # Two points may fall back to one plain sentence.
        return " ".join(dict.fromkeys(sentence.text for sentence in sentences if sentence.text))

    def _plain(self, point: Point, fault: Fault | None) -> ReplySentence:
        """`fault` is what was wrong with the LLM's sentence, if it was asked for one."""
        text = self.checks.screened(point.plain) if point.plain else ""
        if self.checks.is_denied(point):
            text = Fault("reply_facts", f"The text denies that {point.claim}.")
        if isinstance(text, Fault):
            fault = text
            text = ""
        outcome: Literal["left_out", "replaced", "dictated"] = (
            "left_out" if not text else "replaced" if fault else "dictated"
        )
        self.faults += filter(None, [fault])
        detail = fault.detail if fault else None
        return ReplySentence(text=text, concepts=list(point.concepts), outcome=outcome, fault=detail)


class LedDraft(Draft):
    def __init__(self, checks: ReplyChecker) -> None:
        super().__init__(checks)
        self._pending = [place for place, point in enumerate(self.points) if point.openings]
        self._written: dict[int, ReplySentence] = {}
        self._refusals: dict[int, list[Fault]] = {place: [] for place in self._pending}

    def requests(self, attempt: int) -> list[Request]:
        return [self._request(place, attempt) for place in self._pending]

    def take(self, attempt: int, answers: list[str | ReplyError]) -> None:
        for place, answer in zip(list(self._pending), answers, strict=True):
            point = self.points[place]
            if isinstance(answer, ReplyError):
                checked: str | Fault = Fault("reply_format", str(answer))
            else:
                fault = self.checks.of_led(answer.strip(), point, self._opening(place, attempt))
                checked = fault or self.checks.screened(answer.strip())
            if isinstance(checked, Fault):
                self._refusals[place].append(checked)
                continue
            self._pending.remove(place)
            self._written[place] = ReplySentence(
                text=checked,
                concepts=list(point.concepts),
                outcome="rewritten" if attempt else "written",
                fault=self._refusals[place][-1].detail if attempt else None,
            )

    def settled(self) -> list[ReplySentence]:
        return [
            self._written.get(place)
            or self._plain(point, next(reversed(self._refusals.get(place, [])), None))
            for place, point in enumerate(self.points)
        ]

    def _opening(self, place: int, attempt: int) -> str:
        """Left to choose, a small LLM takes the same one each time."""
        return in_turn(self.points[place].openings, self.brief.text, place + attempt)

    def _request(self, place: int, attempt: int) -> Request:
        point, opening = self.points[place], self._opening(place, attempt)
        # A quote that holds another aspect too would lead the LLM back to it.
        misleads = any(fault.check == "reply_scope" for fault in self._refusals[place])
        taken = any(one.quote == point.quote and one.claim != point.claim for one in self.points[:place])
        subject = point.claim if misleads or taken or point.quote is None else point.quote
        if len(stems(subject)) < 2 and subject != point.claim:
            # "So loud" leaves the LLM to guess what was.
            subject = f"{subject}, {point.claim}"
        prompt = load_prompt("reply_sentence")
        messages = prompt.messages(
            instruction=self.checks.instruction,
            point=" ".join((said_back(subject) if point.to_writer else subject).split()),
            step=f"{point.step or prompt.phrases['no_step']} {point.forbidden}",
        )
        pattern = f" {_ONE_SENTENCE}" if opening else _ONE_SENTENCE
        return Request(messages, None, _TOKENS_FOR_A_SENTENCE, attempt, opening, pattern)


class WholeDraft(Draft):
    """With `trusted`, only a guard can refuse a sentence, and no point is added."""

    def __init__(self, checks: ReplyChecker, trusted: bool, schema: bool) -> None:
        super().__init__(checks)
        self._trusted, self._schema = trusted, schema
        self._answer, self._attempt = "", 0
        self._sentences: list[str | Fault] = []
        self._missed: list[Point] = []
        self._earlier: list[str] = []
        self._open = [point for point in self.points if not checks.is_denied(point)]

    def requests(self, attempt: int) -> list[Request]:
        prompt = load_prompt("reply")
        messages = prompt.messages(
            instruction=self.checks.instruction,
            form=prompt.phrases["json" if self._schema else "prose"],
            text=self.brief.text,
            rule=str(self.brief.rule or self.brief.prediction.equation or self.brief.label),
            points="\n".join(self._listed_points()) or prompt.phrases["none"],
        )
        if attempt:
            if not (complaints := self._complaints()):
                return []
            again = prompt.phrases["again"].format(answer=self._answer, faults="\n".join(complaints))
            messages[-1] = Message("user", f"{messages[-1].content}\n\n{again}")
        schema = Reply.model_json_schema() if self._schema else None
        return [Request(messages, schema, _TOKENS_FOR_A_REPLY, attempt)]

    def take(self, attempt: int, answers: list[str | ReplyError]) -> None:
        text = self._read(answers[0])
        if isinstance(text, Fault):
            if not self._answer:
                self._sentences, self._missed = [text], self._open
            return
        self._answer, self._earlier, self._attempt = text, self._passed, attempt
        self._sentences = [
            (None if self._trusted else self.checks.of_free(sentence)) or self.checks.screened(sentence)
            for sentence in sentences_of(text)
        ]
        passed = " ".join(self._passed)
        self._missed = [
            point
            for point in self._open
            if not (passed and (self._trusted or self.checks.takes_up(point, passed)))
        ]

    def settled(self) -> list[ReplySentence]:
        settled = []
        for sentence in self._sentences:
            if isinstance(sentence, Fault):
                self.faults.append(sentence)
                settled.append(ReplySentence(text="", concepts=[], outcome="left_out", fault=sentence.detail))
            else:
                is_new = self._attempt and sentence not in self._earlier
                settled.append(
                    ReplySentence(text=sentence, concepts=[], outcome="rewritten" if is_new else "written")
                )
        unmade = [point for point in self.points if point in self._missed or point not in self._open]
        return settled + [self._plain(point, self._missing(point)) for point in unmade]

    def joined(self, sentences: list[ReplySentence]) -> str:
        """A reply that needed no change keeps its paragraphs."""
        unchanged = [sentence.text for sentence in sentences] == sentences_of(self._answer)
        return self._answer if unchanged else super().joined(sentences)

    @property
    def _passed(self) -> list[str]:
        return [sentence for sentence in self._sentences if isinstance(sentence, str)]

    def _read(self, answer: str | ReplyError) -> str | Fault:
        if isinstance(answer, ReplyError):
            return Fault("reply_format", str(answer))
        try:
            text = Reply.model_validate_json(unfenced(answer)).reply
        except ValidationError as error:
            if self._schema:
                return Fault("reply_format", f"The reply does not follow the schema: {first_problem(error)}")
            text = answer
        return text.strip() or Fault("reply_format", "The reply is empty.")

    def _listed_points(self) -> list[str]:
        phrases, concepts = load_prompt("reply").phrases, self.brief.task.concepts
        return [
            phrases["quoted" if reason.supported and reason.quote else "unsure"]
            .format(
                statement=concepts[reason.concept].statement,
                quote=reason.quote,
                guidance=concepts[reason.concept].guidance or "",
            )
            .strip()
            for reason in cited(self.brief)
        ]

    def _complaints(self) -> list[str]:
        faults = [sentence for sentence in self._sentences if isinstance(sentence, Fault)]
        return [f"- {fault.detail}" for fault in [*faults, *map(self._missing, self._missed)]]

    @staticmethod
    def _missing(point: Point) -> Fault:
        return Fault("reply_points", f"It misses this point: {point.step or point.claim or point.plain}")
