import pytest
from hypothesis import given
from hypothesis import strategies as st
from transformers import AutoTokenizer

from icem_guard.compute.hub import fetch
from icem_guard.llms.turn_tokens import TurnTokenizer
from tests.support import SMALL_LLM, SMALL_NLI


@pytest.mark.parametrize("name", [SMALL_LLM, SMALL_NLI], ids=["bytes", "sentencepiece"])
def test_a_prompt_gets_the_tokens_that_it_would_get_whole(name):
    tokenizer = AutoTokenizer.from_pretrained(fetch(name).folder)
    by_turns = TurnTokenizer(tokenizer)

    @given(
        st.lists(
            st.sampled_from([*tokenizer.all_special_tokens[:5], " ", "\n", "  ", "user", "é", "<|", "."])
        )
    )
    def agree(pieces):
        prompt = "".join(pieces)
        assert by_turns(prompt) == tokenizer.encode(prompt, add_special_tokens=False)

    agree()
