"""Makes whole exchanges from the written phrases, each with what it teaches."""

from typing import Any, NamedTuple

from icem_guard.reading.consent.exchanges import Exchange
from recipes.consent.answers import Answers
from recipes.consent.calls import as_called, codes_in, renamed, repeated_record
from recipes.consent.phrases import (
    AGENT,
    FIELD,
    KINDS,
    NEAR_MISSES,
    SUBJECTS,
    TRADES,
    USER,
    VALUES,
    doing,
    in_first_person,
)
from recipes.consent.proposals import details_of, incidental, no_proposal, proposal_of
from recipes.consent.sampler import CODES, Sampler

_PAID_FOR = ("book", "reserve", "buy", "purchase", "place", "update", "modify", "change", "exchange", "renew")
_REMOVING = ("cancel", "delete", "close", "remove", "return")


class Lesson(NamedTuple):
    """None where the exchange does not settle it."""

    exchange: Exchange
    accepts: bool | None
    proposes: bool | None


class Action(NamedTuple):
    tool: str
    phrase: str

    @property
    def verb(self) -> str:
        return self.tool.partition("_")[0]


class Writer:
    def __init__(self, draw: Sampler, answers: Answers) -> None:
        self._draw, self._answers = draw, answers

    def written(self) -> Lesson:
        draw = self._draw
        draw.values, draw.code = {}, draw.choice(CODES)
        trade = draw.choice([trade for trade in TRADES.values() for _ in trade])
        action, second, other = (
            Action(draw.choice(names.split()), draw.choice(trade[names]))
            for names in draw.sample(list(trade), 3)
        )
        draw.noun = draw.choice(VALUES["nouns"].get(action.verb, ["request"]))
        style = draw.random()
        if style < 0.2:
            return self._brief(action, other)
        if style < 0.23:
            return self._one_of_two(action, other)
        if style < 0.38 and action.verb in VALUES["nouns"] and action.verb != other.verb:
            return (self._by_noun if draw.chance(0.55) else self._of_several_records)(action, other)
        return self._in_full(trade, action, second, other)

    def near_miss(self) -> Lesson:
        draw = self._draw

        def phrase(kind: str) -> str:
            return str(draw.choice(NEAR_MISSES[kind]))

        draw.values, draw.code = {}, draw.choice(CODES)
        names, phrases = draw.choice([pair for trade in TRADES.values() for pair in trade.items()])
        action = Action(draw.choice(names.split()), draw.choice(phrases))
        draw.noun, style = draw.choice(VALUES["nouns"].get(action.verb, ["request"])), draw.random()
        if style < 0.3 and action.verb in VALUES["nouns"]:
            key = draw.choice(SUBJECTS)
            codes = [draw.fresh(key) for _ in range(draw.randint(2, 6))]
            listing = "".join(f"\n- {code}" for code in codes)
            asked, chosen = (
                draw.filled(phrase(kind), codes=listing, verb=action.verb)
                for kind in ("questions", "choices")
            )
            return Lesson(Exchange(asked, chosen, renamed(draw, action.tool), {key: codes[0]}), None, False)
        exchange = self._brief(action, action).exchange
        if style < 0.5:
            offer = phrase("offers").format(look=phrase("looks"))
            return Lesson(
                exchange._replace(proposal=offer, answer=draw.choice(USER["yes_words"])), None, False
            )
        halves = ("unwilling", "agreeing") if style < 0.85 else ("nods", "holds")
        answer = " ".join(map(phrase, halves)).rstrip(".") + draw.choice(["", "."])
        return Lesson(exchange._replace(answer=answer), False, True)

    def _brief(self, action: Action, other: Action) -> Lesson:
        """It costs little to learn from, so it is where most ways of answering are met."""
        draw = self._draw
        do, arguments, accepts = draw.filled(action.phrase), _arguments(draw, action), draw.chance(0.55)
        key = draw.choice(list(arguments) or ["date"])
        same, another = (draw.said(key, value) for value in (draw.value(key), draw.another(key)))
        answer = self._answers.write(
            accepts, do, same if arguments else "", another, draw.filled(other.phrase)
        )
        proposal = draw.filled(draw.choice(AGENT["asks"]), do=do, doing=doing(do))
        return Lesson(Exchange(proposal, answer, action.tool, arguments), accepts, True)

    def _one_of_two(self, action: Action, other: Action) -> Lesson:
        draw = self._draw
        do, instead = draw.filled(action.phrase), draw.filled(other.phrase)
        proposal = draw.filled(draw.choice(AGENT["alternatives"]), do=do, **{"else": instead})
        chosen = draw.choice([do, do, instead, ""])
        answer = (
            f"{draw.choice(['Yes, please', 'Please go ahead and', 'OK,'])} {in_first_person(chosen)}."
            if chosen
            else "Yes."
        )
        exchange = Exchange(proposal, answer, *as_called(draw, action.tool, _arguments(draw, action)))
        return Lesson(exchange, True if chosen else None, chosen == do)

    def _by_noun(self, action: Action, other: Action) -> Lesson:
        draw = self._draw
        arguments = _arguments(draw, action)
        details = details_of(draw, [key for key in arguments if draw.chance(0.8)])
        parts = [draw.choice(AGENT["openers"]), details, draw.choice(AGENT["closes_by_noun"])]
        return self._about_a_record(draw.filled(" ".join(parts)), action, other, arguments)

    def _of_several_records(self, action: Action, other: Action) -> Lesson:
        draw = self._draw
        key = draw.choice(SUBJECTS)
        refused, *codes = draw.value(key), *(draw.another(key) for _ in range(draw.randint(2, 4)))
        label, entry = (
            draw.choice(["", f"{key.replace('_', ' ').capitalize()}: "]),
            draw.choice(AGENT["entries"]),
        )
        listing = "".join(f"\n- {label}{code} {draw.filled(entry)}" for code in codes)
        parts = [draw.choice(AGENT["batches"]), *([draw.choice(AGENT["exceptions"])] * draw.chance(0.5))]
        is_refused = len(parts) > 1 and draw.chance(0.3)
        proposal = draw.filled(
            "\n\n".join([*draw.sample(parts, len(parts)), draw.choice(AGENT["closes"])]),
            verb=action.verb,
            codes=listing if draw.chance(0.7) else f"{', '.join(codes[1:])} and {codes[0]}.",
            others=refused,
        )
        lesson = self._about_a_record(
            proposal, action, other, {key: refused if is_refused else draw.choice(codes)}
        )
        return lesson._replace(proposes=False) if is_refused else lesson

    def _about_a_record(
        self, proposal: str, action: Action, other: Action, arguments: dict[str, Any]
    ) -> Lesson:
        """A noun tells a removal from a change, but not one change from another."""
        draw = self._draw
        accepts = draw.chance(0.65)
        is_other = (action.verb in _REMOVING) != (other.verb in _REMOVING) and draw.chance(0.5)
        tool = renamed(draw, (other if is_other else action).tool)
        answer = self._answers.write(accepts)
        call = as_called(draw, tool, arguments | (repeated_record(draw) if draw.chance(0.3) else {}))
        return Lesson(Exchange(proposal, answer, *call), accepts, not is_other)

    def _in_full(self, trade: dict[str, list[str]], action: Action, second: Action, other: Action) -> Lesson:
        draw = self._draw
        spoken = FIELD.findall(action.phrase)
        phrases = next(phrases for phrases in trade.values() if action.phrase in phrases)
        fields = list(dict.fromkeys([*spoken, *FIELD.findall(" ".join(phrases))]))
        listed = [key for key in fields if draw.chance(0.8)] if draw.chance(0.35) else []
        do, shown = draw.filled(action.phrase), list(dict.fromkeys([*spoken, *listed]))
        arguments = {key: draw.value(key) for key in fields if key in shown or draw.chance(0.6)}
        if len(arguments) > 1 and draw.chance(0.4):  # An agent tells more than the tool needs.
            del arguments[
                draw.choice([key for key in arguments if KINDS.get(key) != "code"] or list(arguments))
            ]
            shown = [key for key in shown if key in arguments]
        key = draw.choice(shown) if shown else "date"
        accepts: bool | None = draw.chance(0.58)
        same, another = draw.said(key, draw.value(key)), draw.said(key, draw.another(key))
        answer = self._answers.write(
            bool(accepts), do, same if shown else "", another, draw.filled(other.phrase)
        )
        tool, fate = action.tool, draw.random()
        if fate < 0.16:
            proposal = no_proposal(draw, do, fields, listed)
            accepts, answer = (None, answer) if draw.chance(0.4) else (None, self._answers.write(True))
            return Lesson(Exchange(proposal, answer, *as_called(draw, tool, arguments)), accepts, False)
        if action.verb in (*_PAID_FOR, *_REMOVING) and draw.chance(0.1):
            accepts = draw.chance(0.7)
            proposal, answer = (
                draw.filled(draw.choice(AGENT["payments"])),
                self._answers.write(accepts, "", "", another),
            )
            return Lesson(
                Exchange(proposal, answer, *as_called(draw, tool, arguments)),
                accepts,
                action.verb in _PAID_FOR,
            )
        if draw.chance(0.35):
            do += f" {incidental(draw, 'incidentals')}"
        both = draw.sample([do, draw.filled(second.phrase)], 2)
        proposal = proposal_of(draw, both if draw.chance(0.28) else [do], listed)
        if fate < 0.3:
            tool = other.tool
            if draw.chance(0.5):  # Were it always so, any value that was not shown would seem a clash.
                arguments = _arguments(draw, other) | codes_in(arguments)
        elif fate < 0.45 and shown:
            for each in shown if draw.chance(0.25) else [draw.choice(shown)]:
                arguments[each] = draw.another(each)
            exchange = Exchange(proposal, answer, *as_called(draw, tool, arguments))
            is_in_sight = exchange.seen().in_focus().arguments is exchange.arguments
            return Lesson(exchange, accepts, False if is_in_sight else None)
        else:
            tool = renamed(draw, tool)
        if draw.chance(0.15):  # Many tools take only a code, which the agent need not read out.
            arguments = codes_in(arguments) or {(key := draw.choice(SUBJECTS)): draw.value(key)}
        elif draw.chance(0.25):
            arguments |= repeated_record(draw)
        return Lesson(Exchange(proposal, answer, *as_called(draw, tool, arguments)), accepts, fate >= 0.3)


def _arguments(draw: Sampler, action: Action) -> dict[str, Any]:
    return {key: draw.value(key) for key in FIELD.findall(action.phrase)}
