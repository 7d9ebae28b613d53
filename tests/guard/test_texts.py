from hypothesis import given, settings
from hypothesis import strategies as st
from langchain_core.messages import AIMessage

from icem_guard.guard.texts import call_text, nested_text
from icem_guard.langchain.messages import message_text


def test_a_call_reads_as_its_name_and_one_line_for_each_value():
    call = {"name": "send_email", "args": {"to": ["a", "b"], "extra": {"max_cost": 5}, "copy": None}}
    assert call_text(call) == "send email\nto: a\nto: b\nextra: max cost: 5"


def test_only_the_text_of_content_blocks_is_read():
    blocks = [
        "One",
        {"type": "reasoning", "reasoning": "Hm"},
        {"type": "image", "url": "x"},
        {"type": "text", "text": "Two"},
    ]
    assert message_text(AIMessage(blocks)) == "One\nTwo"


@settings(max_examples=50, derandomize=True, deadline=None)
@given(st.text(), st.lists(st.one_of(st.none(), st.text()), max_size=5))
def test_a_string_is_read_unchanged_however_it_is_nested(text, keys):
    value = text
    for key in keys:
        value = [1, value] if key is None else {key: value}
    assert text in nested_text(value)
