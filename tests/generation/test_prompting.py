import re

import pytest

from icem_guard.generation.prompting import _REST_OF_THE_CLAUSE, _REST_OF_THE_SENTENCE
from icem_guard.generation.reply_drafts import _ONE_SENTENCE


@pytest.mark.parametrize("pattern", [_REST_OF_THE_CLAUSE, _REST_OF_THE_SENTENCE, f' {_ONE_SENTENCE}"\\}}'])
def test_a_stop_may_stand_in_a_number_but_a_digit_is_no_way_round_it(pattern):
    assert re.fullmatch(pattern, ' it cost 4.50."}')
    assert not re.fullmatch(pattern, ' it was cold.1 it was late."}')
    assert not re.fullmatch(_REST_OF_THE_CLAUSE, ' it was cold,1 so it was bad."}')
