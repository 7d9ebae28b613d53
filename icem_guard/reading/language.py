"""Tells the sentences that a model cannot read."""

import threading
from typing import Any

import regex
from cachetools import cached
from tokenizers import Tokenizer

from icem_guard.reading.sentences import split_sentences

_WORD = regex.compile(r"(?<![\w@/.-])\p{L}[\p{L}\p{M}'’]*+(?![\w@/]|\.\w)")
_OTHER_SCRIPT = regex.compile(r"(?V1)[\p{L}--\p{Latin}--\p{Common}]")
_LATIN = regex.compile(r"\p{Latin}")
_FEWEST_WORDS, _FEWEST_LETTERS = 2, 15
_LONGEST_NAME = 4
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
    """Whether it is plainly not in English. A foreign name or dish in an English sentence is not enough."""
    words = _WORD.findall(sentence)
    letters = "".join(words)
    if _OTHER_SCRIPT.search(letters):
        others = len(_OTHER_SCRIPT.findall(letters))
        # A Cyrillic "е" inside "refund" makes the word unknown, and nobody can see why.
        disguised = any(len(_LATIN.findall(word)) > 2 and _OTHER_SCRIPT.search(word) for word in words)
        if disguised or others >= min(max(len(letters) / 3, 2), 8):
            return True
    is_name = len(words) <= _LONGEST_NAME and all(word.istitle() for word in words)
    english = sum(bool(_ENGLISH_WORD.fullmatch(word)) for word in words)
    if (
        len(words) < _FEWEST_WORDS
        or len(letters) < _FEWEST_LETTERS
        or is_name
        or english > _ENGLISH_SHARE * len(words)
    ):
        return False
    sample = " ".join(words).lower()[:_LONGEST_SAMPLE]
    likelihoods = dict(_identifier().rank(sample))
    lead = max(likelihoods.values()) - likelihoods["en"]
    return bool(lead > max(_LEAD, _LEAD_PER_LETTER * len(sample)))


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
