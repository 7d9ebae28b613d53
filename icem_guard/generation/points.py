"""What a reply must do: a point for each step in the guidance of each concept that the rule cites as true."""

import re
from dataclasses import dataclass, replace
from functools import cache

from pydantic import BaseModel
from sentencex import segment

from icem_guard.compute.resources import PROMPTS
from icem_guard.generation.brief import Brief
from icem_guard.generation.words import PERSON, addressed, capitalised
from icem_guard.logic.documents import read_yaml
from icem_guard.logic.results import Reason
from icem_guard.logic.wording import clause, spoken


class Move(BaseModel, frozen=True):
    """prompts/moves.yaml describes the fields."""

    verb: str = ""
    plain: str
    openings: list[str] = []
    again: list[str] = []
    unsure: str | None = None
    shows: str = ""


class _Moves(BaseModel, frozen=True):
    moves: list[Move]
    note: Move
    other: Move
    report: Move
    to_do: Move
    acknowledge: Move
    forbids: str


@dataclass(frozen=True)
class Point:
    concepts: tuple[str, ...]
    plain: str  # a sentence that makes the point with no LLM, if there is one
    step: str = ""  # one sentence of guidance
    forbidden: str = ""  # the sentences of that guidance which forbid something
    claim: str = ""
    quote: str | None = None
    # With none, the guidance dictates the sentence. An empty one leaves the LLM free.
    openings: tuple[str, ...] = ()
    shows: str = ""
    to_writer: bool = True


@cache
def _moves() -> _Moves:
    return _Moves.model_validate(read_yaml(PROMPTS / "moves.yaml"))


def cited(brief: Brief) -> list[Reason]:
    """A negated literal gives no guidance."""
    return [reason for reason in brief.reasons if reason.value]


def sentences_of(text: str) -> list[str]:
    """With any markup left in, since a reply is checked as it will be sent."""
    return [sentence.strip() for sentence in segment("en", text) if sentence.strip()]


def points_of(brief: Brief, instruction: str) -> list[Point]:
    points: list[Point] = []
    made: list[Move] = []
    for reason in cited(brief):
        steps, forbidden = _steps(brief.task.concepts[reason.concept].guidance or "")
        for step, move, rest in _plan(steps, instruction):
            point = replace(_point(brief, reason, move, rest, move in made), step=step, forbidden=forbidden)
            # Two concepts may ask for the same sentence.
            same = [place for place, one in enumerate(points) if _says(one) == _says(point)]
            for place in same:
                points[place] = replace(points[place], concepts=(*points[place].concepts, reason.concept))
            if not same:
                points.append(point)
                made.append(move)
    return points or [acknowledgement(brief)]


def acknowledgement(brief: Brief) -> Point:
    return Point((), _moves().acknowledge.plain.format(input=spoken(brief.task.input)))


def _says(point: Point) -> tuple[str | None, ...]:
    return point.step, point.plain, point.quote if point.openings else None


def _plan(steps: list[str], instruction: str) -> list[tuple[str, Move, str]]:
    """Each step with its move. One of them always takes up the quote."""
    if re.search(_moves().report.verb, instruction, re.IGNORECASE | re.DOTALL):
        to_do = [(" ".join(steps), _moves().to_do, " ".join(steps))] if steps else []
        return [("", _moves().report, ""), *to_do]
    plan = [(step, *_move_for(step)) for step in steps]
    return plan if any(any(move.openings) for _, move, _ in plan) else [("", _moves().note, ""), *plan]


def _steps(guidance: str) -> tuple[list[str], str]:
    """The things to do, one by one, and what is forbidden."""
    verbs = "|".join([*(move.verb for move in _moves().moves), "thank|ask|tell|invite|say", _moves().forbids])
    joint = re.compile(rf"(?:;|,? (?:and|then|but)(?: then)?) (?=(?:{verbs})\b)", re.IGNORECASE)
    parts = [
        f"{capitalised(part.strip().rstrip('.!'))}."
        for sentence in sentences_of(guidance)
        for part in joint.split(sentence)
    ]
    forbidding = [part for part in parts if re.match(_moves().forbids, part, re.IGNORECASE)]
    return [part for part in parts if part not in forbidding], " ".join(forbidding)


def _move_for(step: str) -> tuple[Move, str]:
    """The move, and the words after its verb as the reader would hear them."""
    for move in _moves().moves:
        if found := re.match(rf"(?:{move.verb})\b(.*)\.$", addressed(step), re.IGNORECASE | re.DOTALL):
            return move, found[1].strip()
    return _moves().other, ""


def _point(brief: Brief, reason: Reason, move: Move, rest: str, is_repeat: bool) -> Point:
    claim, speaker = brief.claim(reason), brief.task.speaker or "writer"
    slots = {"rest": rest, "action": clause(rest), "quote": reason.quote, "claim": claim, "speaker": speaker}
    wording, openings = move.plain, move.again if is_repeat else move.openings
    quote = reason.quote if reason.supported else None
    if quote is None and move.unsure:
        # With no quote, an LLM could only invent.
        openings = []
        # "We are sorry if the diner will not return" would speak of the reader as of someone else.
        if "{quote}" in move.plain or not re.match(PERSON, claim):
            wording = move.unsure
    return Point(
        concepts=(reason.concept,),
        plain=capitalised(re.sub(r" +(?=[.?]$)", "", wording.format(**slots))),
        claim=claim,
        quote=quote,
        openings=tuple(opening.format(**slots) for opening in openings),
        shows=move.shows,
        to_writer=move is not _moves().report,
    )
