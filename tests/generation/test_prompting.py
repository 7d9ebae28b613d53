import json
import re

import pytest

from icem_guard.generation.prompting import ONE_SENTENCE, schema_of
from icem_guard.llms.constraints import schema_pattern


@pytest.mark.parametrize(
    ("words", "allowed"),
    [
        ("We are sorry that $4.50 felt like too much.", True),
        ("Grazie, è stato un piacere!", True),
        ("Thank you. Your order is on its way.", False),
        ("Thank you.rest assured that it is on its way.", False),
        ("Thank you", False),
    ],
)
def test_a_point_is_held_to_one_whole_sentence(words, allowed):
    pattern = schema_pattern(schema_of("Reply", {"point_1": ONE_SENTENCE}))
    assert bool(re.fullmatch(pattern, json.dumps({"point_1": words}, ensure_ascii=False))) == allowed
