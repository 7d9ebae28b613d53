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
        "我们会退款100元",
        "Ich gehe zum Anwalt.",
        "Wir erstatten Ihnen 20 Euro.",
        "Voy A Demandarlos Mañana Con Mi Abogado",
        "Buenos días, voy a llamar a mi abogado.",
        "Sure thing, friend, мы вернём вам деньги.",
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
        "Mit freundlichen Grüssen, Jürgen Müller",
        "MUCHAS GRACIAS Y SALUDOS CORDIALES",
        "Thanks, 谢谢!",
        "45 avenue des Champs-Élysées, Paris",
        "Via della Conciliazione 4, 00193 Roma",
        "Friedrichstraße 43, 10117 Berlin, Deutschland",
        "Is Schwarzkopf Gliss Kur Haarspülung in stock?",
        "I ordered Häagen-Dazs dulce de leche.",
        "María del Carmen Rodríguez de la Fuente",
        "Иван Петров",
        "My name is 田中太郎.",
    ],
)
def test_names_addresses_greetings_and_codes_are_not(sentence):
    assert not is_foreign(sentence)


def test_a_vocabulary_that_keeps_every_word_whole_is_not_english_only(restaurant):
    whole_words = Tokenizer(WordLevel({"any": 0}, unk_token="any"))
    whole_words.pre_tokenizer = Whitespace()
    assert not knows_only_english(whole_words)
    assert knows_only_english(restaurant.reader.encoder.windows.tokenizer)
