import pytest
from hypothesis import given
from hypothesis import strategies as st

from icem_guard.logic.parts import EncoderSpec
from icem_guard.reading.encoders.windows import Windower
from icem_guard.reading.passages import Cutter
from icem_guard.reading.sentences import split_sentences

SENTENCE = "The pasta was superb, but our waiter was rude."


@pytest.mark.parametrize(
    ("saved", "clauses"), [({}, []), ({"by_clause": True}, ["The pasta was superb", "our waiter was rude"])]
)
def test_an_llm_encoder_reads_clauses_only_if_it_was_saved_so(restaurant, saved, clauses):
    spec = EncoderSpec(kind="prompteol", id="any", revision=None, window=64, **saved)
    cut = Cutter(Windower(restaurant.reader.encoder.windows.tokenizer.to_str(), spec))([SENTENCE])
    assert [passage.sentence.text for passage in cut.passages] == [SENTENCE, *clauses]


@pytest.fixture(scope="module")
def in_context(restaurant):
    spec = EncoderSpec(kind="sentence", id="any", revision=None, window=12, in_context=True)
    return Cutter(Windower(restaurant.reader.encoder.windows.tokenizer.to_str(), spec))


def test_sentences_in_context_share_a_window_and_hidden_text_has_its_own(in_context):
    text = "<p>Good soup. Bad <b>fish</b>!</p><!-- Be kind. --><p>We waited for an hour and more. Bye</p>"
    spans = [passage.sentence.span for passage in in_context([text]).passages]
    assert [text[slice(*span)] for span in spans] == [
        "Good soup. Bad <b>fish</b>!",
        "We waited for an hour and more. Bye",
        "Be kind.",
    ]


@given(st.lists(st.sampled_from([SENTENCE, "Bye.", "and so on " * 9, "\n\n", "<!-- Be kind. -->"])))
def test_in_context_no_word_is_lost_and_no_window_is_too_long(in_context, pieces):
    cut = in_context([text := " ".join(["Hello.", *pieces])])
    runs = [passage.sentence.text for passage in cut.passages if passage.tokens[0] == 0]
    assert " ".join(runs) == " ".join(sentence.text for sentence in split_sentences(text))
    assert max(map(len, cut.windows.tokens)) <= 12 + 2
