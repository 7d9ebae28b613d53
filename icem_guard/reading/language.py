"""Tells the sentences that a model cannot read."""

import threading
from functools import cache
from pathlib import Path
from typing import Any

import regex
from cachetools import cached
from tokenizers import Tokenizer

from icem_guard.reading.sentences import split_sentences

_WORD = regex.compile(r"(?<![\w@/.-])\p{L}[\p{L}\p{M}'’]*+(?![\w@/]|\.\w)")
_OTHER_SCRIPT = regex.compile(r"(?V1)[\p{L}--\p{Latin}--\p{Common}]")
_LATIN = regex.compile(r"\p{Latin}")
_FEWEST_WORDS, _FEWEST_LETTERS = 2, 12
_LOOK_ALIKE = regex.compile(r"[\p{Cyrillic}\p{Greek}\p{Armenian}\p{Cherokee}]")
_LINK = regex.compile(r"https?://\S+")
# Up to four capitalised words, with the particles between them. A longer run is a sentence in title case.
_CAPITALISED = r"(?:\p{Ll}['’])?\p{Lu}[\p{L}\p{M}'’-]*+"
_PARTICLES = r"(?: (?:\p{Ll}{1,3}|d\p{Ll}{3,4})){0,2}"
_NAME = regex.compile(
    rf"\b(?:(?:{_CAPITALISED} ){{4,}}+{_CAPITALISED}(*SKIP)(*FAIL)"
    # A street's kind may follow its number in lower case: "12 rue de la Paix".
    rf"|(?:\d{{1,4}},? \p{{Ll}}++{_PARTICLES} )?{_CAPITALISED}(?:{_PARTICLES} {_CAPITALISED})*+)"
)
_SHARE_OUTSIDE_NAMES = 1 / 4
_WORDS_AROUND_A_NAME, _LETTERS_OF_A_NAME = 3, 12
_LEAD_OF_A_WORD, _VOTERS = 2.0, 20
# Common in English, and in no other large language.
_ENGLISH_WORD = regex.compile(
    r"the|and|with|were|this|that|they|their|you|your|our|have|from|not|very|would|could|it|it['’]s|i['’]m"
    r"|what|when|there|good|great|best|try|please|thanks?|near|next|yes|okay|\w+n['’]t",
    regex.IGNORECASE,
)
_ENGLISH_SHARE = 1 / 7
_LONGEST_SAMPLE = 400
# How much likelier than English, in log-likelihood, another language must be: in all, and for each letter.
_LEAD, _LEAD_PER_LETTER = 12.0, 0.5
# The larger ones in Latin letters. Among all the rest, one always happens to fit a short English phrase.
_LANGUAGES = "en cs da de es fi fr hr hu id it nl no pl pt ro sv sw tl tr vi".split()  # noqa: SIM905
_PROBES = (
    "Wir haben gestern leider keine Antwort bekommen",
    "Nosotros queremos hablar contigo mañana temprano",
    "Nous voulons savoir pourquoi cela arrive toujours",
    "Questo però non succede quasi mai durante la settimana",
)
_PIECES_OF_A_KNOWN_WORD = 1.45
_ENGLISH_PROBE = "Yesterday we received another answer without asking"


def is_foreign(sentence: str) -> bool:
    """Whether it is plainly not in English. A name, an address, a dish, a code or a greeting is not."""
    words = _WORD.findall(sentence)
    if not _OTHER_SCRIPT.search(sentence) and _is_plain_english(words):
        return False
    sentence = _greetings().sub(",", _LINK.sub(",", sentence))
    # A Cyrillic "е" inside "refund" makes the word unknown, and nobody can see why.
    if any(len(_LATIN.findall(word)) > 2 and _LOOK_ALIKE.search(word) for word in words):
        return True
    sentence = sentence.lower() if sentence.isupper() else sentence
    words = _WORD.findall(sentence)
    unnamed = _NAME.sub(",", sentence)
    common = _WORD.findall(unnamed)
    if _OTHER_SCRIPT.search(unnamed):
        # No capital marks a name in most other scripts, so a few letters in an English sentence count as one.
        if sum(bool(_LATIN.match(word)) for word in words) < _WORDS_AROUND_A_NAME:
            return len(_OTHER_SCRIPT.findall(unnamed)) >= _FEWEST_WORDS
        if len(_OTHER_SCRIPT.findall("".join(common))) >= _LETTERS_OF_A_NAME:
            return True
    is_short = len(words) < _FEWEST_WORDS or len("".join(words)) < _FEWEST_LETTERS
    if is_short or len(common) < _SHARE_OUTSIDE_NAMES * len(words):
        return False
    sample = " ".join(words).lower()[:_LONGEST_SAMPLE]
    if _lead_over_english(sample) <= max(_LEAD, _LEAD_PER_LETTER * len(sample)):
        return False
    # One foreign product can outweigh the English words around it, so each word has a vote too.
    votes = [_lead_over_english(f" {word.lower()} ") > _LEAD_OF_A_WORD for word in common[:_VOTERS]]
    return sum(votes) >= len(votes) / 2


def _is_plain_english(words: list[str]) -> bool:
    return sum(bool(_ENGLISH_WORD.fullmatch(word)) for word in words) > _ENGLISH_SHARE * len(words)


def _lead_over_english(sample: str) -> float:
    likelihoods = dict(_identifier().rank(sample))
    return float(max(likelihoods.values()) - likelihoods["en"])


@cache
def _greetings() -> regex.Pattern[str]:
    lines = Path(__file__).with_name("greetings.txt").read_text(encoding="utf-8").splitlines()
    phrases = [phrase for line in lines if not line.startswith("#") for phrase in line.split("|")]
    return regex.compile(r"(?fi)\b\L<phrases>\b", phrases=phrases)


def english_share(text: str) -> float:
    """Of the text's sentences."""
    sentences = split_sentences(text)
    return sum(not is_foreign(sentence.text) for sentence in sentences) / len(sentences)


def knows_only_english(tokenizer: Tokenizer) -> bool:
    """Such a vocabulary has English words whole, and breaks most other languages' commonest into pieces."""

    def pieces(probe: str) -> float:
        return len(tokenizer.encode(probe, add_special_tokens=False).ids) / len(probe.split())

    foreign = sum(map(pieces, _PROBES)) / len(_PROBES)
    return pieces(_ENGLISH_PROBE) < _PIECES_OF_A_KNOWN_WORD < foreign


def load_identifier_behind() -> None:
    """It takes a second to unpack, which the first doubtful sentence would otherwise wait for."""
    threading.Thread(target=_identifier, daemon=True).start()


@cached({}, condition=threading.Condition())
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    identifier = LanguageIdentifier.from_model_file(MODEL_FILE)
    identifier.set_languages([language for language in _LANGUAGES if language in identifier.labels])
    return identifier
