import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from icem_guard.guard.texts import Said, call_text, context_texts, latest_input, nested_text


def test_a_call_reads_as_its_name_and_one_line_for_each_value():
    call = {"name": "send_email", "args": {"to": ["a", "b"], "extra": {"max_cost": 5}, "copy": None}}
    assert call_text(call) == "send email\nto: a\nto: b\nextra: max cost: 5"


@settings(max_examples=50, derandomize=True, deadline=None)
@given(st.text(), st.lists(st.one_of(st.none(), st.text()), max_size=5))
def test_a_string_is_read_unchanged_however_it_is_nested(text, keys):
    value = text
    for key in keys:
        value = [1, value] if key is None else {key: value}
    assert text in nested_text(value)


def test_encoded_media_in_a_call_is_not_read():
    assert nested_text({"scan": {"type": "image", "base64": "AAAA"}, "note": "Hi"}) == "note: Hi"


@pytest.mark.parametrize("fields", [{"type": "file"}, {"base64": "AAAA"}])
def test_arguments_that_only_resemble_media_are_read(fields):
    assert nested_text({**fields, "note": "Hi"}).endswith("note: Hi")


@pytest.mark.parametrize(
    ("speakers", "places"),
    [
        ("user agent user user", [2, 3]),
        ("user agent user system user", [2, 4]),
        ("user agent user agent other", [2]),
        ("system agent", []),
    ],
)
def test_the_input_is_every_message_of_the_users_last_turn(speakers, places):
    assert latest_input(speakers.split()) == places


def test_context_is_the_conversations_own_last_texts_and_nothing_older_is_touched():
    def newest_first():
        yield from [Said("other", "c"), Said("agent", "No.", by_guard=True), Said("agent", " ")]
        yield from [Said("system", "Be brief."), Said("user", "b")]
        pytest.fail("A message beyond the context was read.")

    assert context_texts(newest_first(), 2) == ["b", "c"]
    assert context_texts(newest_first(), 0) == []
