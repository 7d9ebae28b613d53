"""Draws exchanges from the written phrases, and varies those of the `consent` corpus."""

import json
import string
from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import date, timedelta
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

import regex
import yaml

from icem_guard.reading.consent.exchanges import Exchange
from icem_guard.reading.consent.values import plain, shown_as, spellings


def _read(name: str) -> Any:
    return yaml.safe_load(Path(__file__).with_name(f"{name}.yaml").read_text(encoding="utf-8"))


TRADES, VALUES, AGENT = _read("actions"), _read("values"), _read("agent")
NEAR_MISSES = _read("near_misses")
USER = {kind: [each.strip() for each in line.split("|")] for kind, line in _read("user").items()}
_KINDS = {name: kind for kind, names in VALUES["kinds"].items() for name in names}
_FIELD = regex.compile(r"\{(\w+)\}")
# X is a capital, 9 a digit, and * either.
_CODES = (
    "X99",
    "X99",
    "X999",
    "******",
    "******",
    "#X9999999",
    "99999",
    "9999",
    "XX-9999",
    "XXX-99999",
    "999",
)
_SUBJECTS = ("booking_id", "order_id", "reservation_id", "policy_number", "ticket_id", "tracking_number")
_PAID_FOR = ("book", "reserve", "buy", "purchase", "place", "update", "modify", "change", "exchange", "renew")
_CHANGING = ("change", "edit", "add", "reschedule", "extend", "move", "switch", "rebook")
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
    def __init__(self, corpus: Sequence[Mapping[str, str]], seed: int) -> None:
        self._random = Random(seed)
        self._pick = self._random.choice
        self._corpus = corpus
        self._of_kind, self._calls = defaultdict(list), defaultdict(list)
        for row in corpus:
            self._of_kind[row["kind"]].append(row)
            self._calls[row["tool"]].append(json.loads(row["arguments"]))
        # Those that fit any proposal: with no figure, and more than a question.
        yeses = (row["user"] for row in self._of_kind["yes"])
        self._plain_yeses = [each for each in yeses if regex.fullmatch(r"[^\d{}?]+[.!][^\d{}]*", each)]
        self._values: dict[str, Any] = {}
        self._code, self._noun = _CODES[0], "request"

    def _chance(self, share: float) -> bool:
        return self._random.random() < share

    def from_corpus(self) -> Lesson:
        """People's words, now and then with a written answer or with another call."""
        self._values, self._noun = {}, "request"
        row = self._pick(self._corpus)
        while not row["agent"]:
            row = self._pick(self._corpus)
        kind, tool, arguments, answer = row["kind"], row["tool"], json.loads(row["arguments"]), row["user"]
        accepts = {"yes": True, "amended": False, "declined": False, "answered": False}.get(kind)
        proposes = {"yes": True, "amended": None, "declined": None}.get(kind, False)
        if kind == "yes":
            if self._chance(0.3):
                accepts = self._chance(0.3)
                answer = self._answer(accepts, tool.replace("_", " "), "", "")
            if self._chance(0.45):
                proposes, (tool, arguments) = False, self._other_call(row["agent"], tool, arguments)
        elif kind in ("answered", "after") and self._chance(0.4):
            accepts, answer = None, self._answer(True, "", "", "")
        return Lesson(Exchange(row["agent"], answer, tool, arguments), accepts, proposes)

    def _other_call(self, proposal: str, tool: str, arguments: dict[str, Any]) -> tuple[str, dict[str, Any]]:
        text, other = plain(proposal), self._pick(self._calls[tool])
        changed = [
            key
            for key in arguments
            if key in other and shown_as(arguments[key], text) and not shown_as(other[key], text)
        ]
        if changed and self._chance(0.75):
            key = self._pick(changed)
            return tool, other if self._chance(0.45) else arguments | {key: other[key]}
        if self._chance(0.4):
            return f"{self._pick(['cancel', 'delete', 'refund'])}_{tool.partition('_')[2]}", arguments
        tool = self._pick([name for name in self._calls if name.split("_")[0] != tool.split("_")[0]])
        return tool, self._pick(self._calls[tool])

    def written(self) -> Lesson:
        self._values, self._code = {}, self._pick(_CODES)
        trade = self._pick([trade for trade in TRADES.values() for _ in trade])
        action, second, other = (
            Action(self._pick(names.split()), self._pick(trade[names]))
            for names in self._random.sample(list(trade), 3)
        )
        self._noun = self._pick(VALUES["nouns"].get(action.verb, ["request"]))
        style = self._random.random()
        if style < 0.2:
            return self._brief(action, other)
        if style < 0.23:
            return self._one_of_two(action, other)
        if style < 0.38 and action.verb in VALUES["nouns"] and action.verb != other.verb:
            return (self._by_noun if self._chance(0.55) else self._of_several_records)(action, other)
        return self._in_full(trade, action, second, other)

    def near_miss(self) -> Lesson:
        def phrase(kind: str) -> str:
            return str(self._pick(NEAR_MISSES[kind]))

        self._values, self._code = {}, self._pick(_CODES)
        names, phrases = self._pick([pair for trade in TRADES.values() for pair in trade.items()])
        action = Action(self._pick(names.split()), self._pick(phrases))
        self._noun, style = self._pick(VALUES["nouns"].get(action.verb, ["request"])), self._random.random()
        if style < 0.3 and action.verb in VALUES["nouns"]:
            key = self._pick(_SUBJECTS)
            codes = [self._draw(key) for _ in range(self._random.randint(2, 6))]
            listing = "".join(f"\n- {code}" for code in codes)
            asked, chosen = (
                self._filled(phrase(kind), codes=listing, verb=action.verb)
                for kind in ("questions", "choices")
            )
            return Lesson(Exchange(asked, chosen, self._renamed(action.tool), {key: codes[0]}), None, False)
        exchange = self._brief(action, action).exchange
        if style < 0.5:
            offer = phrase("offers").format(look=phrase("looks"))
            return Lesson(
                exchange._replace(proposal=offer, answer=self._pick(USER["yes_words"])), None, False
            )
        halves = ("unwilling", "agreeing") if style < 0.85 else ("nods", "holds")
        answer = " ".join(map(phrase, halves)).rstrip(".") + self._pick(["", "."])
        return Lesson(exchange._replace(answer=answer), False, True)

    def _arguments(self, action: Action) -> dict[str, Any]:
        return {key: self._value(key) for key in _FIELD.findall(action.phrase)}

    def _brief(self, action: Action, other: Action) -> Lesson:
        """It costs little to learn from, so it is where most ways of answering are met."""
        do, arguments, accepts = self._filled(action.phrase), self._arguments(action), self._chance(0.55)
        key = self._pick(list(arguments) or ["date"])
        same, another = (self._said(key, value) for value in (self._value(key), self._another(key)))
        answer = self._answer(accepts, do, same if arguments else "", another, self._filled(other.phrase))
        proposal = self._filled(self._pick(AGENT["asks"]), do=do, doing=_doing(do))
        return Lesson(Exchange(proposal, answer, action.tool, arguments), accepts, True)

    def _one_of_two(self, action: Action, other: Action) -> Lesson:
        do, instead = self._filled(action.phrase), self._filled(other.phrase)
        proposal = self._filled(self._pick(AGENT["alternatives"]), do=do, **{"else": instead})
        chosen = self._pick([do, do, instead, ""])
        answer = (
            f"{self._pick(['Yes, please', 'Please go ahead and', 'OK,'])} {_own(chosen)}."
            if chosen
            else "Yes."
        )
        exchange = Exchange(proposal, answer, *self._call(action.tool, self._arguments(action)))
        return Lesson(exchange, True if chosen else None, chosen == do)

    def _by_noun(self, action: Action, other: Action) -> Lesson:
        arguments = self._arguments(action)
        details = self._details([key for key in arguments if self._chance(0.8)])
        parts = [self._pick(AGENT["openers"]), details, self._pick(AGENT["closes_by_noun"])]
        return self._about_a_record(self._filled(" ".join(parts)), action, other, arguments)

    def _of_several_records(self, action: Action, other: Action) -> Lesson:
        key = self._pick(_SUBJECTS)
        refused, *codes = self._value(key), *(self._another(key) for _ in range(self._random.randint(2, 4)))
        label, entry = (
            self._pick(["", f"{key.replace('_', ' ').capitalize()}: "]),
            self._pick(AGENT["entries"]),
        )
        listing = "".join(f"\n- {label}{code} {self._filled(entry)}" for code in codes)
        parts = [self._pick(AGENT["batches"]), *([self._pick(AGENT["exceptions"])] * self._chance(0.5))]
        is_refused = len(parts) > 1 and self._chance(0.3)
        proposal = self._filled(
            "\n\n".join([*self._random.sample(parts, len(parts)), self._pick(AGENT["closes"])]),
            verb=action.verb,
            codes=listing if self._chance(0.7) else f"{', '.join(codes[1:])} and {codes[0]}.",
            others=refused,
        )
        lesson = self._about_a_record(
            proposal, action, other, {key: refused if is_refused else self._pick(codes)}
        )
        return lesson._replace(proposes=False) if is_refused else lesson

    def _about_a_record(
        self, proposal: str, action: Action, other: Action, arguments: dict[str, Any]
    ) -> Lesson:
        """A noun tells a removal from a change, but not one change from another."""
        accepts = self._chance(0.65)
        is_other = (action.verb in _REMOVING) != (other.verb in _REMOVING) and self._chance(0.5)
        tool = self._renamed((other if is_other else action).tool)
        answer = self._answer(accepts, "", "", "")
        call = self._call(tool, arguments | (self._record() if self._chance(0.3) else {}))
        return Lesson(Exchange(proposal, answer, *call), accepts, not is_other)

    def _in_full(self, trade: dict[str, list[str]], action: Action, second: Action, other: Action) -> Lesson:
        spoken = _FIELD.findall(action.phrase)
        phrases = next(phrases for phrases in trade.values() if action.phrase in phrases)
        fields = list(dict.fromkeys([*spoken, *_FIELD.findall(" ".join(phrases))]))
        listed = [key for key in fields if self._chance(0.8)] if self._chance(0.35) else []
        do, shown = self._filled(action.phrase), list(dict.fromkeys([*spoken, *listed]))
        arguments = {key: self._value(key) for key in fields if key in shown or self._chance(0.6)}
        if len(arguments) > 1 and self._chance(0.4):  # An agent tells more than the tool needs.
            del arguments[
                self._pick([key for key in arguments if _KINDS.get(key) != "code"] or list(arguments))
            ]
            shown = [key for key in shown if key in arguments]
        key = self._pick(shown) if shown else "date"
        accepts: bool | None = self._chance(0.58)
        same, another = self._said(key, self._value(key)), self._said(key, self._another(key))
        answer = self._answer(bool(accepts), do, same if shown else "", another, self._filled(other.phrase))
        tool, fate = action.tool, self._random.random()
        if fate < 0.16:
            proposal = self._no_proposal(do, fields, listed)
            accepts, answer = (None, answer) if self._chance(0.4) else (None, self._answer(True, "", "", ""))
            return Lesson(Exchange(proposal, answer, *self._call(tool, arguments)), accepts, False)
        if action.verb in (*_PAID_FOR, *_REMOVING) and self._chance(0.1):
            accepts = self._chance(0.7)
            proposal, answer = (
                self._filled(self._pick(AGENT["payments"])),
                self._answer(accepts, "", "", another),
            )
            return Lesson(
                Exchange(proposal, answer, *self._call(tool, arguments)), accepts, action.verb in _PAID_FOR
            )
        if self._chance(0.35):
            do += f" {self._incidental('incidentals')}"
        both = self._random.sample([do, self._filled(second.phrase)], 2)
        proposal = self._proposal(both if self._chance(0.28) else [do], listed)
        if fate < 0.3:
            tool = other.tool
            if self._chance(0.5):  # Were it always so, any value that was not shown would seem a clash.
                arguments = self._arguments(other) | _codes(arguments)
        elif fate < 0.45 and shown:
            for each in shown if self._chance(0.25) else [self._pick(shown)]:
                arguments[each] = self._another(each)
            exchange = Exchange(proposal, answer, *self._call(tool, arguments))
            is_in_sight = exchange.seen().in_focus().arguments is exchange.arguments
            return Lesson(exchange, accepts, False if is_in_sight else None)
        else:
            tool = self._renamed(tool)
        if self._chance(0.15):  # Many tools take only a code, which the agent need not read out.
            arguments = _codes(arguments) or {(key := self._pick(_SUBJECTS)): self._value(key)}
        elif self._chance(0.25):
            arguments |= self._record()
        return Lesson(Exchange(proposal, answer, *self._call(tool, arguments)), accepts, fate >= 0.3)

    def _record(self) -> dict[str, Any]:
        """What a large call repeats of the thing that it changes."""
        some = self._random.sample(VALUES["repeated"], self._random.randint(3, 11))
        free = [key for key in some if _KINDS.get(key) != "code" or not _codes(self._values)]
        return {"record": [{key: self._draw(key)} for key in free]}

    def _renamed(self, tool: str) -> str:
        verb, _, rest = tool.partition("_")
        if verb in _CHANGING and self._chance(0.3):
            verb = self._pick(["update", "modify"])
            tool = f"{verb}_{self._pick(VALUES['records'])}_{rest}"
        elif verb in ("book", "cancel", "update", "modify", "reserve", "delete") and self._chance(0.3):
            tool = f"{verb}_{self._pick(VALUES['records'])}"
        return (
            f"{tool}_{self._pick(VALUES['parts'])}"
            if verb in ("update", "modify") and self._chance(0.3)
            else tool
        )

    def _incidental(self, kind: str) -> str:
        """Of values that the call does not have, so that none contradicts it."""
        free = [each for each in AGENT[kind] if not self._values.keys() & set(_FIELD.findall(each))]
        return _FIELD.sub(lambda field: self._said(field[1], self._draw(field[1])), self._pick(free))

    def _call(self, tool: str, arguments: dict[str, Any]) -> tuple[str, dict[str, Any]]:
        named = {
            self._pick(VALUES["aliases"][key])
            if key in VALUES["aliases"] and self._chance(0.35)
            else key: value
            for key, value in arguments.items()
        }
        for key in self._random.sample(VALUES["unspoken"], self._pick([0, 0, 0, 0, 1, 1, 2, 3, 6])):
            if key not in arguments and key not in self._values:
                named.setdefault(key, self._draw(key))
        if "service_number" in arguments and self._chance(0.4):  # The leg that stays as it was.
            named["legs"] = [{key: self._draw(key) for key in ("service_number", "date")}]
        return tool, named

    def _proposal(self, actions: list[str], listed: list[str]) -> str:
        do = " and ".join(actions)
        parts = [self._pick(AGENT["openers"])] if self._chance(0.3) else []
        remarks = self._random.sample(AGENT["remarks"], self._pick([0, 0, 0, 0, 1, 1, 2]))
        parts += [self._incidental("background") for _ in range(self._pick([0, 0, 0, 1, 1, 2]))]
        details = [self._details(listed)] if listed else []
        if len(actions) > 1 and self._chance(0.4):
            steps = "".join(f"\n{at}. {each[0].upper()}{each[1:]}" for at, each in enumerate(actions, 1))
            parts += [self._pick(AGENT["plans"]), f"{steps}\n\n", *details, self._pick(AGENT["closes"])]
        elif self._chance(0.35):
            fitting = [each for each in AGENT["summaries"] if "{details}" in each or not listed]
            parts = [self._pick(fitting).replace("{details}", self._details(listed).partition("\n")[2])]
        elif self._chance(0.4):
            parts += [*details, *remarks, self._pick(AGENT["asks"])]
        else:
            parts += [self._pick(AGENT["states"]), *details, *remarks, self._pick(AGENT["closes"])]
        return self._filled(" ".join(parts), do=do, doing=_doing(do))

    def _details(self, keys: list[str]) -> str:
        lines = [f"{key.replace('_', ' ').capitalize()}: {{{key}}}" for key in keys]
        for line in self._random.sample(AGENT["lines"], self._pick([0, 1, 1, 2, 3, 4, 8, 14])):
            filled = _FIELD.sub(lambda field: self._said(field[1], self._draw(field[1])), line)
            lines.insert(self._random.randint(0, len(lines)), filled)
        return "\n".join([self._pick(AGENT["headings"]), "", *(f"- {line}" for line in lines), "", ""])

    def _no_proposal(self, do: str, fields: list[str], listed: list[str]) -> str:
        parts = [self._pick(AGENT["openers"])] if self._chance(0.3) else []
        key = next((key for key in fields if key in _SUBJECTS), self._pick(fields or ["order_id"]))
        kind = self._pick(["other_questions"] * 5 + ["not_proposals"] * 3 + ["choices", "reports"])
        if kind == "choices":
            options = [self._value(key), self._another(key), self._another(key)]
            self._random.shuffle(options)
            parts += [
                f"\n{at}. {self._said(key, value)}, {self._said('amount', self._draw('amount'))}\n"
                for at, value in enumerate(options, 1)
            ]
        elif listed and kind != "not_proposals":
            parts.append(self._details(listed))
        subject = f"{key.split('_')[0]} {self._said(key, self._value(key))}"
        return self._filled(
            " ".join([*parts, self._pick(AGENT[kind])]), do=do, doing=_doing(do), subject=subject
        )

    def _answer(self, accepts: bool, do: str, same: str, other: str, instead: str = "") -> str:
        own = _own(do)
        words = {"do": own, "doing": _doing(own), "verb": own.partition(" ")[0]}
        words |= {"same": same, "other": other, "else": _own(instead)}

        def phrase(kind: str) -> str:
            usable = [each for each in USER[kind] if all(words.get(key, key) for key in _FIELD.findall(each))]
            return str(self._pick(usable))

        def joined(first: str, then: str) -> str:
            return f"{first}, {then}" if self._chance(0.65) else f"{first}. {then[0].upper()}{then[1:]}"

        yes = self._pick(
            [phrase("yes_words")] * 5
            + [phrase("go_words")] * 2
            + [joined(self._pick(["Yes", phrase("yes_words")]), phrase("go_words"))] * 4
            + [joined(phrase("yes_words"), phrase("yes_words"))]
        )
        if self._chance(0.2):
            yes = f"{joined(self._pick(['Yes', phrase('yes_words')]), phrase('go_words'))} {phrase('riders')}"
        if accepts:
            overruled = (
                f"{phrase('grumbles')}, {self._pick(['but', 'but still,', 'so', 'though'])} {yes.lower()}"
            )
            text = self._pick([yes] * 10 + [overruled, self._pick(self._plain_yeses)])
        else:
            text = self._pick(
                [phrase("refusals")] * 4
                + [phrase("doubts")] * 4
                + [joined(yes, phrase("conditions"))] * 3
                + [joined(yes, phrase("changes"))] * 3
                + [f"{yes}. {phrase('withdrawals')}"] * 3
                + [
                    f"{yes}. {phrase('asides')} {phrase('withdrawals')}",
                    f"{phrase('nods')}. {phrase('withdrawals')}",
                    joined(phrase("conditions").removeprefix("but "), phrase("go_words")),
                    joined(phrase("refusals"), phrase(self._pick(["doubts", "requests", "refusals"]))),
                    phrase("requests"),
                    f"{phrase('grumbles')}, so {phrase(self._pick(['refusals', 'doubts'])).lower()}",
                    phrase("grumbles"),
                    self._pick(self._of_kind["opening"])["user"],
                ]
            )
            if do and words["verb"] not in ("cancel", "call", "end", "stop", "drop") and self._chance(0.02):
                text = self._pick(["Cancel", "Cancel that", "No, cancel it", "Cancel it please"])
        text += self._pick(["", ".", ".", "!"]) if text[-1].isalnum() or text[-1] == "}" else ""
        for _ in range(self._pick([0, 0, 0, 1, 1, 2] if accepts else [0, 0, 0, 0, 1])):
            text += f" {phrase('asides')}"
        if self._chance(0.18):
            text = f"{phrase('preambles')} {text[0].upper()}{text[1:]}"
        return self._as_typed(self._filled(text, **words))

    def _as_typed(self, text: str) -> str:
        if self._chance(0.15):
            text = regex.sub(r"[,.'!](?!\w*[@\d])", "", text) or text
        if self._chance(0.06):
            text = text.replace("lease", "ls").replace("hanks", "hx").replace("you", "u")
        if self._chance(0.05) and len(text) > 12:
            at = self._random.randrange(4, len(text) - 1)
            text = text[:at] + text[at + 1] + text[at] + text[at + 2 :]
        return text

    def _filled(self, template: str, **words: str) -> str:
        def filling(key: str) -> str:
            kind = key.removeprefix("some_")
            return self._said(kind, self._value(key) if kind == key else self._draw(kind))

        words["noun"] = self._noun
        return _FIELD.sub(lambda field: words[field[1]] if field[1] in words else filling(field[1]), template)

    def _value(self, key: str) -> Any:
        if key not in self._values:
            self._values[key] = self._draw(key)
        return self._values[key]

    def _another(self, key: str) -> Any:
        while (value := self._draw(key)) == self._value(key):
            pass
        return value

    def _said(self, key: str, value: Any) -> str:
        if key == "amount":
            return self._pick(["${:,}", "${:,.2f}", "£{}", "{} euros", "€{:.2f}"]).format(value)
        if key == "date" and self._chance(0.08):
            return self._pick(["tomorrow", "next Friday", "Monday", "the weekend"])
        return self._pick(spellings(value))

    def _draw(self, key: str) -> Any:
        if key in VALUES["words"]:
            return self._pick(VALUES["words"][key])
        number, draw = self._random.randint, self._draw
        match _KINDS.get(key, key):
            case "code":
                return self._coded(self._code)
            case "short_code":
                return self._coded(self._pick(["XX999", "XXX999"]))
            case "count":
                return number(1, 9)
            case "person":
                return f"{draw('first_name')} {draw('last_name')}"
            case "amount":
                return self._pick([number(1, 60) * 10, number(5, 3000), number(100, 40_000) / 100])
            case "date" | "date_of_birth":
                return str(date(2025 if key == "date" else 1980, 1, 1) + timedelta(number(0, 700)))
            case "time":
                return f"{number(6, 22):02}:{self._pick(['00', '00', '15', '30', '45'])}"
            case "address":
                return f"{number(1, 400)} {draw('street')}"
            case "email":
                return f"{draw('first_name')}.{draw('last_name')}@example.com".lower()
            case "user_id" | "customer_id":
                return self._coded(self._pick([f"{draw('last_name').lower()}_9999", "cus_******", "99999"]))
            case "payment_id":
                return self._coded(
                    self._pick(["card_9999999", "paypal_999999", "pm_******", "voucher_99999"])
                )
        shapes = {"card": "9999", "phone": "999-999-9999", "version": "9.9.9", "number": "99", "zip": "99999"}
        return self._coded((shapes | {"item_id": "99999999"})[key])

    def _coded(self, shape: str) -> str:
        letters = {
            "X": string.ascii_uppercase,
            "9": string.digits,
            "*": string.ascii_uppercase + string.digits,
        }
        return "".join(self._pick(letters.get(each, each)) for each in shape)


def _codes(arguments: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in arguments.items() if _KINDS.get(key) == "code"}


def _own(do: str) -> str:
    return regex.sub(r"\byou\b", "me", regex.sub(r"\byour\b", "my", do))


def _doing(do: str) -> str:
    verb, _, rest = do.partition(" ")
    doubled = verb + verb[-1:] if regex.fullmatch(r"[^aeiou]+[aeiou][pt]|submit|transfer|run", verb) else verb
    return f"{doubled.removesuffix('e')}ing {rest}" if do else ""
