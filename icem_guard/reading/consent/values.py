"""Whether a text shows a value, in any of the usual ways of writing it."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import date, datetime, time
from typing import NamedTuple

import regex

from icem_guard.logic.results import Span

_WORD = regex.compile(
    r"(?P<number>(?:(?<!\S)-)?\d++(?:[.,:]\d++)*+)(?:(?:st|nd|rd|th)?\b|(?=[ap]\.?m\b))"
    r"|[\p{L}\p{M}\d]++",
    regex.IGNORECASE,
)
_THOUSANDS = regex.compile(r"-?\d{1,3}(?:,\d{2,3})*,\d{3}(?:\.\d+)?")
_DECIMAL_COMMA = regex.compile(r"-?(?:\d+|\d{1,3}(?:\.\d{3})+),\d{1,2}")
_IDLE_ZEROS = regex.compile(r"^0+(?=\d)|(?<=:\d\d):00$|\.0+$|(?<=\.\d*[1-9])0+$")
_HALF_OF_THE_DAY = regex.compile(r"(?<=\d)(?::00)? ([ap]) ?m ")
_NUMBERS = "zero one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
# Not from `calendar`, whose names follow the machine's locale.
_MONTHS = "January February March April May June July August September October November December".split()  # noqa: SIM905
_CODE = regex.compile(r"\p{L}+\d")
# An argument's name is all that tells a sum from a count or an id.
_MONEY_WORDS = {"amount", "price", "total", "cost", "fee", "sum"}
_CURRENCY = r"(?:\p{Sc}|(?<!\p{L})(?i:dollar|euro?|pound|usd|gbp)s?(?!\p{L}))"
_PRICE = regex.compile(rf"{_CURRENCY} ?\d|\d ?{_CURRENCY}")
_FIGURE = regex.compile(
    r"(?P<whole>\d{1,3}(?:,\d\d(?=,))*(?:[.,'\p{Zs}]\d{3}(?!\d))++|\d++)(?:[.,](?P<part>\d++))?"
    r"(?: ?(?P<scale>k|million)\b)?",
    regex.IGNORECASE,
)
_SCALES = {"": 1, "k": 1e3, "million": 1e6}
NAME_BREAK = regex.compile(r"[\W_]+|(?<=\p{Ll})(?=\p{Lu})")
_ISO_DATE = regex.compile(r"\d{4}-\d\d-\d\d(?:[T ].+)?")
_ISO_TIME = regex.compile(r"\d\d:\d\d(?::00)?")


class Word(NamedTuple):
    form: str  # the same for "1,200.00" and "1200", or for "Two" and "2nd"
    span: Span


def words_of(text: str) -> list[Word]:
    return [Word(_form(found), found.span()) for found in _WORD.finditer(text)]


def _form(word: regex.Match[str]) -> str:
    if not (number := word["number"]):
        folded = word[0].casefold()
        return str(_NUMBERS.index(folded)) if folded in _NUMBERS else folded
    if _THOUSANDS.fullmatch(number):
        number = number.replace(",", "")
    elif _DECIMAL_COMMA.fullmatch(number):
        number = number.replace(".", "").replace(",", ".")
    return _IDLE_ZEROS.sub("", number)


def plain(text: str) -> str:
    """With a space on both sides of each word, so that `in` finds only whole ones."""
    return _HALF_OF_THE_DAY.sub(r"\1m ", f" {' '.join(word.form for word in words_of(text))} ")


def shown_as(value: object, plain_text: str) -> str | None:
    """The spelling in which the text has it."""
    return next((each for each in spellings(value) if plain(each) in plain_text), None)


def names_a_rival(text: str, arguments: object) -> bool:
    """Whether the text has none of some argument's codes, but another of their shape, as C40 is to B12."""

    def codes(text: str) -> set[str]:
        return {word.form for word in words_of(text) if _CODE.match(word.form)}

    def shapes(codes: set[str]) -> set[tuple[bool, ...]]:
        return {tuple(map(str.isdigit, code)) for code in codes}

    named = codes(text)
    by_key: defaultdict[str, set[str]] = defaultdict(set)
    for key, value in leaves(arguments):
        by_key[key] |= codes(value) if isinstance(value, str) and " " not in value else set()
    rivals = shapes(named.difference(*by_key.values()))
    return any(shapes(own) & rivals for own in by_key.values() if not own & named)


def names_another_sum(text: str, arguments: object) -> bool:
    """Whether the text names a price, but not the largest sum of money that the call has."""
    if not _PRICE.search(text):
        return False
    sums: defaultdict[str, list[float]] = defaultdict(list)
    for key, value in leaves(arguments):
        if NAME_BREAK.split(key)[-1].casefold() in _MONEY_WORDS:
            sums[key] += _figures(f"{value:.2f}" if isinstance(value, float) else str(value))
    named = {0, *_figures(text)}
    # A payment may be split, and then its total or each of its parts is shown.
    largest = max(sums.values(), key=sum, default=[])
    return round(sum(largest), 2) not in named and not named.issuperset(largest)


def _figures(text: str) -> list[float]:
    """Read as sums: with no sign, and "1.200" as thousands. In `words_of` that may be a weight or a dose."""
    return [
        round(float(f"{''.join(filter(str.isdecimal, whole))}.{part}") * _SCALES[scale.casefold()], 2)
        for whole, part, scale in _FIGURE.findall(text)
    ]


def spellings(value: object) -> list[str]:
    """The one that people would say comes first."""
    text = str(value)
    with suppress(ValueError):
        if _ISO_TIME.fullmatch(text):
            return [*_times(time.fromisoformat(text)), text]
        if _ISO_DATE.fullmatch(text):
            moment = datetime.fromisoformat(text)
            if moment.time() == time():
                return [*_days(moment), moment.date().isoformat(), text]
            hours = [*_times(moment.time()), f"{moment:%H:%M}"]
            days = [*_days(moment), moment.date().isoformat()]
            return [*(f"{day}{at}{hour}" for day in days for at in (" at ", " ") for hour in hours), text]
    return [text]


def _days(day: date) -> list[str]:
    months = (_MONTHS[day.month - 1], _MONTHS[day.month - 1][:3])
    return [
        form
        for month in months
        for form in (f"{month} {day.day}", f"{day.day} {month}", f"{day.day} of {month}")
    ]


def _times(moment: time) -> list[str]:
    clock = f"{moment.hour % 12 or 12}:{moment.minute:02}".removesuffix(":00")
    half = "a" if moment.hour < 12 else "p"
    return [f"{clock} {half}m", f"{clock} {half}.m."]


def leaves(value: object, key: str = "") -> Iterator[tuple[str, object]]:
    """Each value that says something, with the name that it stands under."""
    if isinstance(value, Mapping):
        for name, inner in value.items():
            yield from leaves(inner, str(name))
    elif isinstance(value, list | tuple):
        for inner in value:
            yield from leaves(inner, key)
    elif value is not None and value != "":
        yield key, value
