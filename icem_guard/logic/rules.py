"""A rule is a conjunction of literals and the label that it concludes."""

import json
import math
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Annotated, Any, Self

import numpy as np
from pydantic import BeforeValidator, PlainSerializer, model_validator

from icem_guard.errors import ICEMError
from icem_guard.logic.documents import Value
from icem_guard.logic.names import name_key
from icem_guard.logic.task import Name, Task

MAX_RULE_CHARACTERS = 5_000
TRUE_ABOVE = 0.5

_NOT = re.compile(r"[~¬!∼～]|not\b", re.IGNORECASE)
_AND = re.compile(r"&&?|∧|and\b", re.IGNORECASE)
_OR = re.compile(r"\|\|?|∨|or\b", re.IGNORECASE)
_IF = re.compile(r"if\b", re.IGNORECASE)
_THEN = re.compile(r"==?>|--?>|[⇒→⟹⟶]|,?\s*then\b", re.IGNORECASE)
_COMPARISON = re.compile(r"[<>]=?|[≤≥]")
_NUMBER = re.compile(r"\d*\.?\d+")
_QUOTED = re.compile(r'"(?:[^"\\]|\\.)*"')
_WORD = re.compile(r"[+-]?\w+(?:[-./'+]\w+)*")
_END = re.compile(r"\.?\s*\Z")
_KEYWORDS = ("not", "and", "or", "if", "then")
_EXAMPLE = "Write it like this: first_concept & ~second_concept => label"


class Rule(Value):
    """Concepts joined by "and", and a label: `effective > 0.8 & ~side_effects => positive`.

    A true literal holds above 0.5, and a false one otherwise. With a threshold, it holds above or below that.
    """

    literals: dict[Name, bool]
    label: Name
    thresholds: dict[Name, float] = {}  # noqa: RUF012 (pydantic copies it)

    @classmethod
    def parse(cls, text: "str | Rule", task: Task | None = None) -> "Rule":
        """Read a rule as people type it. With a task, names are checked and take the task's spelling."""
        if not isinstance(text, str | Rule):
            raise ICEMError(f"A rule must be a string or a Rule, not {type(text).__name__}.")
        if len(str(text)) > MAX_RULE_CHARACTERS:
            raise ICEMError(f"A rule may have at most {MAX_RULE_CHARACTERS:,} characters.")
        return (task and _plainly_spelled(str(text), task)) or _Parser(str(text), task).rule()

    def holds(self, concepts: Mapping[str, float]) -> bool:
        return not self.unmet(concepts)

    def unmet(self, concepts: Mapping[str, float]) -> dict[str, bool]:
        """The literals that these concept scores do not bear out."""
        return {
            name: value
            for name, value in self.literals.items()
            if (concepts[name] > self.line(name)) != value
        }

    def line(self, name: str) -> float:
        """A true literal holds above this score, and a false one at it or below."""
        if name not in self.thresholds:
            return TRUE_ABOVE
        return self.thresholds[name] if self.literals[name] else math.nextafter(self.thresholds[name], 0)

    def __str__(self) -> str:
        return f"{' & '.join(map(self.spelled, self.literals))} => {_spell(self.label)}"

    def spelled(self, name: str) -> str:
        """One of its literals."""
        if name in self.thresholds:
            number = np.format_float_positional(self.thresholds[name])
            return f"{_spell(name)} {'>' if self.literals[name] else '<'} {number}"
        return ("" if self.literals[name] else "~") + _spell(name)

    def __repr__(self) -> str:
        return f"Rule.parse({str(self)!r})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Rule) and self._meaning() == other._meaning()

    def __hash__(self) -> int:
        return hash(self._meaning())

    def _meaning(self) -> tuple[frozenset[tuple[str, bool, float]], str]:
        literals = frozenset(
            (name_key(name), value, self.line(name)) for name, value in self.literals.items()
        )
        return literals, name_key(self.label)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not self.literals:
            raise ICEMError(f"A rule needs at least one concept. {_EXAMPLE}")
        for name, threshold in self.thresholds.items():
            if name not in self.literals or not 0 < threshold < 1:
                raise ICEMError(
                    f"The threshold of '{name}' must be between 0 and 1, and the rule must cite it."
                )
        return self


def chance_above(score: Any, line: Any) -> Any:
    """The score, with its odds moved so that the line stands at one half. It takes arrays too."""
    towards = score * (1 - line)
    return towards / (towards + (1 - score) * line)


def chance_of(rule: Rule, concepts: Mapping[str, float]) -> float:
    """That the rule holds, were each score the independent chance of its concept."""
    chances = (
        (chance_above(concepts[name], rule.line(name)), value) for name, value in rule.literals.items()
    )
    return float(math.prod(chance if value else 1 - chance for chance, value in chances))


# For each concept, the scores above the first number and up to the second.
_Ranges = Mapping[str, tuple[float, float]]
_ANY_SCORE = (-1.0, 1.0)


def can_escape(rule: Rule, earlier: Sequence[Rule]) -> bool:
    """Whether the rule holds on some text while none of the earlier ones does."""
    return _has_room({name: _range(rule, name) for name in rule.literals}, earlier)


def _range(rule: Rule, name: str) -> tuple[float, float]:
    return (rule.line(name), 1.0) if rule.literals[name] else (-1.0, rule.line(name))


def _has_room(free: _Ranges, rules: Sequence[Rule]) -> bool:
    """Whether some scores in `free` meet none of the rules."""

    def overlaps(rule: Rule, name: str) -> bool:
        (low, high), (least, most) = _range(rule, name), free.get(name, _ANY_SCORE)
        return max(low, least) < min(high, most)

    def ways_out(rule: Rule) -> list[_Ranges]:
        sides = ((name, *_range(rule, name), *free.get(name, _ANY_SCORE)) for name in rule.literals)
        return [
            {name: (least, low) if least < low else (high, most)}
            for name, low, high, least, most in sides
            if least < low or high < most
        ]

    alive = [rule for rule in rules if all(overlaps(rule, name) for name in rule.literals)]
    return not alive or any(_has_room({**free, **way}, alive) for way in min(map(ways_out, alive), key=len))


def _from_spelling(rule: Any) -> Any:
    return Rule.parse(rule) if isinstance(rule, str) else rule


# In JSON a rule is its spelling, which people can read and `Rule.parse` takes back.
SpelledRule = Annotated[Rule, BeforeValidator(_from_spelling), PlainSerializer(str, return_type=str)]


@lru_cache(maxsize=4096)
def _spell(name: str) -> str:
    first_word = re.split(r"\W", name)[0].casefold()
    bare = _WORD.fullmatch(name) and first_word not in _KEYWORDS and name == name_key(name)
    return name if bare else json.dumps(name, ensure_ascii=False)


@lru_cache(maxsize=4096)
def _ways_to_type(name: str) -> re.Pattern[str]:
    pattern = r"[\s_-]+".join(map(re.escape, re.split(r"(?<=.)[\s_-]+(?=.)", name)))
    return re.compile(pattern + r"(?!\w)\s*", re.IGNORECASE)


def _plainly_spelled(text: str, task: Task) -> Rule | None:
    """A quick way for a rule in our own spelling, since a policy may have thousands."""
    if any(sign in name for name in task.concepts for sign in "&~=<>"):
        return None
    body, _, label = text.partition(" => ")
    terms = body.split(" & ")
    literals = {term.removeprefix("~"): not term.startswith("~") for term in terms}
    known = label in task.labels and literals.keys() <= task.concepts.keys() and '"' not in text
    return Rule(literals=literals, label=label) if known and len(literals) == len(terms) else None


class _Parser:
    def __init__(self, text: str, task: Task | None) -> None:
        self.text = unicodedata.normalize("NFC", text).strip().strip("`")
        self.task = task
        self.at = 0
        self.where = f'in rule "{self.text}"'

    def rule(self) -> Rule:
        if not self.text:
            raise ICEMError(f"The rule is empty. {_EXAMPLE}")
        concepts = list(self.task.concepts) if self.task else []
        if not self._known_name(concepts):
            self._take(_IF)
        literals: dict[str, bool] = {}
        thresholds: dict[str, float] = {}
        while True:
            name, value, threshold = self._literal(concepts)
            if name in literals and threshold != thresholds.get(name):
                mend = "For a range, first write a rule for what lies beyond it."
                raise ICEMError(f"'{name}' is compared twice {self.where}. {mend}")
            thresholds |= {} if threshold is None else {name: threshold}
            if literals.setdefault(name, value) != value:
                raise ICEMError(f"'{name}' is both true and false {self.where}, so the rule can never hold.")
            if not self._take(_AND):
                break
        if self._take(_OR):
            raise ICEMError(f"'or' is not allowed {self.where}. Write one rule for each alternative.")
        if not self._take(_THEN):
            raise self._expected("'&' or '=>'")
        label = self._name(self.task.labels if self.task else [], "a label")
        if not self._take(_END):
            raise self._expected("nothing after the label")
        label = self.task.match_label(label, self.where) if self.task else label
        return Rule(literals=literals, label=label, thresholds=thresholds)

    def _literal(self, concepts: list[str]) -> tuple[str, bool, float | None]:
        value = True
        while not self._known_name(concepts) and self._take(_NOT):
            value = not value
        name = self._name(concepts, "a concept")
        name = self.task.match_concept(name, self.where) if self.task else name
        if not (sign := self._take(_COMPARISON)):
            return name, value, None
        threshold = float(self._take(_NUMBER) or 0)
        if sign not in ("<", ">") or not value or not 0 < threshold < 1:
            raise ICEMError(
                f"Compare '{name}' by > or < with a number between 0 and 1, and with no ~, {self.where}. "
                f"For example: {_spell(name)} > 0.8"
            )
        return name, sign == ">", None if (sign, threshold) == (">", TRUE_ABOVE) else threshold

    def _name(self, known: Iterable[str], what: str) -> str:
        if quoted := self._take(_QUOTED):
            try:
                return str(json.loads(quoted, strict=False))
            except ValueError:
                raise ICEMError(f"{quoted} has a stray backslash {self.where}.") from None
        if name := self._known_name(known):
            self.at += len(name)
            return name
        words = []
        while not self._at_keyword() and (word := self._take(_WORD)):
            words.append(word)
        if not words:
            raise self._expected(what)
        return name_key(" ".join(words))

    def _known_name(self, known: Iterable[str]) -> str | None:
        """The longest of the task's names that is typed here and is followed by an operator or the end."""
        self._skip_spaces()
        typed = []
        for name in known:
            found = _ways_to_type(name).match(self.text, self.at)
            if found and any(
                after.match(self.text, found.end()) for after in (_AND, _OR, _THEN, _END, _COMPARISON)
            ):
                typed.append(found.group().rstrip())
        return max(typed, key=len, default=None)

    def _at_keyword(self) -> bool:
        self._skip_spaces()
        return any(keyword.match(self.text, self.at) for keyword in (_AND, _OR, _THEN))

    def _take(self, pattern: re.Pattern[str]) -> str | None:
        self._skip_spaces()
        found = pattern.match(self.text, self.at)
        if found is None:
            return None
        self.at = found.end()
        return found.group() or " "

    def _skip_spaces(self) -> None:
        self.at = len(self.text) - len(self.text[self.at :].lstrip())

    def _expected(self, what: str) -> ICEMError:
        rest = self.text[self.at :]
        found = f"'{rest}'" if rest else "the end"
        return ICEMError(f"Expected {what} but found {found} {self.where}. {_EXAMPLE}")
