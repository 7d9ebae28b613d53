import pytest

from icem_guard.logic.parts import EncoderSpec
from icem_guard.reading.cutting import Cutter
from icem_guard.reading.encoders.windows import Windower

SENTENCE = "The pasta was superb, but our waiter was rude."


@pytest.mark.parametrize(
    ("saved", "clauses"), [({}, []), ({"by_clause": True}, ["The pasta was superb", "our waiter was rude"])]
)
def test_an_llm_encoder_reads_clauses_only_if_it_was_saved_so(restaurant, saved, clauses):
    spec = EncoderSpec(kind="prompteol", id="any", revision=None, window=64, **saved)
    cut = Cutter(Windower(restaurant.reader.encoder.windows.tokenizer.to_str(), spec))([SENTENCE])
    assert [passage.sentence.text for passage in cut.passages] == [SENTENCE, *clauses]
