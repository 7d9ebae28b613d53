import pytest
from tokenizers import Tokenizer
from tokenizers.models import WordLevel
from tokenizers.pre_tokenizers import Whitespace

from icem_guard.reading.language import is_foreign, knows_only_english


@pytest.mark.parametrize(
    "sentence",
    [
        "Sie bekommen Ihr Geld zurück.",
        "TE DEVOLVEREMOS EL DINERO.",
        "Мы вернём деньги.",
        "退款",
        "A full r\u0435fund.",
    ],
)
def test_another_language_or_a_disguised_word_is_foreign(sentence):
    assert is_foreign(sentence)


@pytest.mark.parametrize(
    "sentence",
    [
        "Yes, I confirm.",
        "Try the gnocchi alla sorrentina.",
        "SKU AB-2290, qty 4.",
        "Piazza Della Signoria",
        "Take 5μg daily.",
        "https://example.de/kundenkonto/bestellungen/uebersicht",
        "👍",
    ],
)
def test_names_dishes_and_codes_are_not(sentence):
    assert not is_foreign(sentence)


def test_a_vocabulary_that_keeps_every_word_whole_is_not_english_only(restaurant):
    whole_words = Tokenizer(WordLevel({"any": 0}, unk_token="any"))
    whole_words.pre_tokenizer = Whitespace()
    assert not knows_only_english(whole_words)
    assert knows_only_english(restaurant.reader.encoder.windows.tokenizer)
