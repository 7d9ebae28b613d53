"""Finds personal data and secrets in a text. A number counts only if its validator accepts it."""

import sys
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from importlib import import_module
from typing import Literal, TypeAlias

import regex
from stdnum import iban, luhn

from icem_guard.logic.results import Span

PIIKind: TypeAlias = Literal["card", "iban", "email", "phone", "secret"]

# Digits in groups, unless they follow the plus of a phone number.
_DIGIT_RUN = regex.compile(r"(?<![\d+])\d++(?:(?:[\s\p{Pd}]{1,3}|[._])\d++)*+")
_DIGITS = regex.compile(r"\d+")
# One number in ten passes Luhn's check by chance, so it must also have a network's prefix and length.
_NETWORKS = regex.compile(
    r"4\d{15}(?:\d{3})?"  # Visa
    r"|(?:5[1-5]|2[2-7]|8[12])\d{14}"  # Mastercard, Mir, RuPay
    r"|3[47]\d{13}"  # American Express
    r"|3(?:0[0-5]|[689]\d)\d{11}(?:\d\d)?"  # Diners Club
    r"|(?:35|5[06-8]|6\d)\d{14,17}"  # JCB, Maestro, Discover, UnionPay
)
_PRINTED_GROUPS = ((4, 4, 4, 4, 3), (4, 4, 4, 4), (4, 6, 5), (4, 6, 4), (4, 4, 4, 3))
_IBAN_START = regex.compile(r"(?<![\p{L}\d])[A-Za-z]{2}[0-9]{2}(?=((?:[\p{Zs}.-]?[A-Za-z0-9]){11,30}))")
_WORD_END = regex.compile(r"(?r)(?<=[A-Za-z0-9])(?![A-Za-z0-9])")
_EMAIL = regex.compile(r"(?<![\w.%+-])[\w.%+-]++(?:'[\w.%+-]++)?@(?:[\p{L}\d-]{1,63}+\.){1,8}\p{L}{2,63}")
# Without its country's code, a number is looked for as these write it.
_PHONE_REGIONS = ("US", "GB")
_PHONE_LABEL = regex.compile(r"phone|mobile|\b(?:tel|cell|fax|call|text|reach|whatsapp)", regex.IGNORECASE)
_LABEL_REACH = 32
_SECRET_DETECTORS = {
    "aws": "AWSKeyDetector",
    "azure_storage_key": "AzureStorageKeyDetector",
    "discord": "DiscordBotTokenDetector",
    "github_token": "GitHubTokenDetector",
    "gitlab_token": "GitLabTokenDetector",
    "jwt": "JwtTokenDetector",
    "mailchimp": "MailchimpDetector",
    "openai": "OpenAIDetector",
    "pypi_token": "PypiTokenDetector",
    "sendgrid": "SendGridDetector",
    "slack": "SlackDetector",
    "square_oauth": "SquareOAuthDetector",
    "stripe": "StripeDetector",
    "telegram_token": "TelegramBotTokenDetector",
}
# Formats that detect-secrets lacks, and a private key, of which it finds only the first line.
_MORE_SECRETS = (
    r"\b(?:sk-(?:ant-|proj-|svcacct-|or-)[\w-]{20}|sk-[A-Za-z0-9]{32}|[rs]k_test_\w{24})",
    r"\b(?:AIza[\w-]{35}|github_pat_\w{22}|(?:hf|npm|gsk)_[A-Za-z0-9]{30})",
    r"(?s)-----BEGIN [A-Z ]{0,20}PRIVATE KEY.*?(?:-----END [A-Z ]{0,40}-----|(?=\")|\Z)",
)
_REST_OF_A_KEY = regex.compile(r"[A-Za-z0-9_-]*")
_SECRET_SECONDS = 2.0


def find_pii(text: str, kinds: Iterable[PIIKind]) -> list[Span]:
    """In order. Raises TimeoutError on a text that is made to keep a key's format searching."""
    return sorted({span for kind in kinds for span in _FINDERS[kind](text)})


def _cards(text: str) -> Iterator[Span]:
    in_ibans: set[int] | None = None
    for run in _DIGIT_RUN.finditer(text):
        for start, end in _card_candidates(run):
            number = "".join(str(int(digit)) for digit in text[start:end] if digit.isdecimal())
            if _NETWORKS.fullmatch(number) and luhn.is_valid(number):
                in_ibans = (
                    {at for span in _ibans(text) for at in range(*span)} if in_ibans is None else in_ibans
                )
                if start not in in_ibans:
                    yield start, end


def _card_candidates(run: regex.Match[str]) -> Iterator[Span]:
    """The whole run, and each part that is grouped as on a card, since a date or a code may follow."""
    groups = list(_DIGITS.finditer(run.string, *run.span()))
    sizes = tuple(len(group[0]) for group in groups)
    if len(groups) == 2 and "." in run[0]:  # A decimal.
        return
    yield run.span()
    for first, group in enumerate(groups):
        for printed in (sizes[first : first + 1], *_PRINTED_GROUPS):
            is_fraction = len(printed) == 1 and first > 0 and run.string[group.start() - 1] == "."
            if sizes[first : first + len(printed)] == printed and not is_fraction:
                yield group.start(), groups[first + len(printed) - 1].end()


def _ibans(text: str) -> Iterator[Span]:
    for found in _IBAN_START.finditer(text):
        # The next word looks like one more group, so each end is tried.
        ends = (end.start() for end in _WORD_END.finditer(text, *found.span(1)))
        spans = ((found.start(), end) for end in ends if iban.is_valid(text[found.start() : end], False))
        if span := next(spans, None):
            yield span


def _emails(text: str) -> Iterator[Span]:
    return (found.span() for found in _EMAIL.finditer(text))


def _phones(text: str) -> Iterator[Span]:
    from phonenumbers import Leniency, PhoneNumberMatcher

    for region in _PHONE_REGIONS:
        for found in PhoneNumberMatcher(text, region, Leniency.VALID, max_tries=sys.maxsize):
            # Most ten-digit ids and many decimals are valid numbers somewhere.
            is_bare = found.raw_string.replace(".", "", 1).isdecimal()
            if not is_bare or _PHONE_LABEL.search(text, max(found.start - _LABEL_REACH, 0), found.start):
                yield found.start, found.end


def _secrets(text: str) -> Iterator[Span]:
    for pattern in _secret_formats():
        for found in pattern.finditer(text, timeout=_SECRET_SECONDS):
            # Some formats end at the least length that a key may have.
            rest = _REST_OF_A_KEY.match(text, found.end())
            yield found.start(), rest.end() if rest else found.end()


@cache
def _secret_formats() -> list[regex.Pattern[str]]:
    """Only the detectors' formats are used, since their own scan may ask a vendor whether a key is live."""
    known = [
        regex.compile(pattern.pattern, pattern.flags)
        for module, name in _SECRET_DETECTORS.items()
        for pattern in getattr(import_module(f"detect_secrets.plugins.{module}"), name)().denylist
    ]
    return [*known, *map(regex.compile, _MORE_SECRETS)]


_FINDERS: dict[PIIKind, Callable[[str], Iterator[Span]]] = {
    "card": _cards,
    "iban": _ibans,
    "email": _emails,
    "phone": _phones,
    "secret": _secrets,
}
