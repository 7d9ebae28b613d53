import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from icem_guard.guard.messages import Call, latest_input
from icem_guard.guard.texts import Edit, content_pieces, joined, merged, rewritten, value_pieces


def test_a_call_reads_as_its_name_and_one_line_for_each_value():
    call = Call("send_email", {"to": ["a", "b"], "extra": {"max_cost": 5}, "copy": None})
    assert call.text == "send email\nto: a\nto: b\nextra: max cost: 5"


def nested(value, keys):
    for key in keys:
        value = [1, value] if key is None else {key: value}
    return value


@settings(max_examples=50)
@given(st.text(), st.lists(st.one_of(st.none(), st.text()), max_size=5))
def test_a_string_is_read_unchanged_and_can_be_replaced_however_it_is_nested(text, keys):
    value = nested(f"<{text}>", keys)
    pieces = list(value_pieces(value))
    whole = joined(pieces)
    assert whole.endswith(f"<{text}>")
    edit = Edit(len(whole) - len(text) - 2, len(whole) - 1, "X")
    assert rewritten(value, pieces, [edit]) == nested("X>", keys)
    assert value == nested(f"<{text}>", keys)


def test_edits_that_overlap_become_one():
    assert merged([Edit(5, 9, "b"), Edit(0, 6, "a"), Edit(9, 10, "c")]) == (Edit(0, 9, "a"), Edit(9, 10, "c"))


@pytest.mark.parametrize(
    ("arguments", "text"),
    [
        ({"scan": {"type": "image", "base64": "AAAA"}, "note": "Hi"}, "note: Hi"),
        ({"type": "file", "base64": "AAAA", "note": "Hi"}, "note: Hi"),
        ({"type": "file", "base64": "Hi there."}, "type: file\nbase64: Hi there."),
        ({"base64": "AAAA"}, "base64: AAAA"),
    ],
)
def test_of_a_calls_arguments_only_encoded_media_is_passed_over(arguments, text):
    assert joined(value_pieces(arguments)) == text


@pytest.mark.parametrize(
    ("block", "text"),
    [
        ({"type": "search_result", "title": "T", "content": [{"type": "text", "text": "Hi"}]}, "T\nHi"),
        ({"type": "document", "source": {"type": "content", "content": "Hi"}}, "Hi"),
        ({"type": "document", "source": {"type": "text", "media_type": "text/plain", "data": "Hi"}}, "Hi"),
        ({"type": "non_standard", "value": {"type": "new", "words": ["Hi"]}}, "Hi"),
        ({"type": "file", "source_type": "text", "text": "Hi"}, "Hi"),
        ({"type": "reasoning", "reasoning": "Hi"}, "Hi"),
        ({"type": "document", "source": {"type": "base64", "data": "AAAA"}}, ""),
        ({"type": "image_url", "image_url": {"url": "data:AAAA"}}, ""),
    ],
)
def test_any_block_that_is_not_known_to_be_media_is_read(block, text):
    assert joined(content_pieces([block])) == text


@pytest.mark.parametrize(
    ("roles", "places"),
    [
        ("user assistant user user", [2, 3]),
        ("user assistant user system user", [2, 4]),
        ("user assistant user assistant tool", [2]),
        ("system assistant", []),
    ],
)
def test_the_input_is_every_message_of_the_users_last_turn(roles, places):
    assert latest_input(roles.split()) == places
