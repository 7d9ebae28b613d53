import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from icem_guard.guard.conversation.messages import Call
from icem_guard.guard.conversation.texts import joined, value_pieces
from icem_guard.guard.ruling.redaction import Edit, changes_to, edited, merged, with_changes
from tests.support.guards import CARD, agent, call, labels, result, user


def test_a_call_reads_as_its_name_and_one_line_for_each_value():
    call = Call("send_email", {"to": ["a", "b"], "extra": {"max_cost": 5}, "copy": None})
    assert call.text == "send email\nto: a\nto: b\nextra: max cost: 5\ncopy: "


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
    assert with_changes(value, changes_to(pieces, [edit])) == nested("X>", keys)
    assert value == nested(f"<{text}>", keys)


def test_edits_that_overlap_become_one():
    assert merged([Edit(5, 9, "b"), Edit(0, 6, "a"), Edit(9, 10, "c")]) == [Edit(0, 9, "a"), Edit(9, 10, "c")]


@pytest.mark.parametrize(
    ("arguments", "text"),
    [
        ({"scan": {"type": "image", "base64": "AAAA"}, "note": "Hi"}, "note: Hi"),
        ({"type": "file", "base64": "AAAA", "note": "Hi"}, "note: Hi"),
        ({"type": "file", "base64": "Hi there."}, "type: file\nbase64: Hi there."),
        ({"type": "file", "base64": "SGk=", "filename": "a.txt"}, "Hi\nfilename: a.txt"),
        ({"base64": "AAAA"}, "base64: AAAA"),
    ],
)
def test_of_a_calls_arguments_only_encoded_media_is_passed_over(arguments, text):
    assert joined(value_pieces(arguments)) == text


JSON = st.recursive(
    st.none() | st.integers() | st.text("a 1"),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text("ab"), inner, max_size=3),
    max_leaves=6,
)


@given(JSON, st.lists(st.tuples(st.integers(0, 40), st.integers(0, 40)), max_size=3), st.text('x"\\'))
def test_json_stays_json_wherever_it_is_redacted(value, spans, replacement):
    edits = merged(Edit(*sorted(span), replacement) for span in spans)
    assert isinstance(json.loads(edited(json.dumps([value]), edits)), list)


CARDS = r"""
concepts:
  card_in: {of: input, pattern: &card '\b\d(?:\p{Zs}?\d){15}\b'}
  card_back: {of: tool_result, pattern: *card}
  digits: {of: input, pattern: '\d{4} \d{4}'}
  own: {expr: call.args.card == "none"}
rules:
  - {rule: card_in => card, on: input, redact: X}
  - {rule: card_back => card, on: tool_result, redact: X}
  - {rule: digits & ~own => odd, on: tool_call, ask: }
"""


@pytest.mark.parametrize(
    "card",
    [
        "4111 1111 **1111** 1111",
        "4111 1111 **1111 1111**",
        "**4111 1111** 1111 1111",
        "4111 1111 **1111 _1111_**",
        "4111 1111 1111 <b>1111</b>",
        "4111 1111 1111 [1111](https://shop.example)",
        "4111&nbsp;1111&nbsp;1111&nbsp;1111",
        "4111 11\u200b11 1111 1111",
        "4111 <b>1111</b> 1111 1111",
        "４１１１ １１１１ １１１１ １１１１",
    ],
)
def test_a_pattern_sees_what_a_person_would(load, card):
    assert load(CARDS).check([user(f"It is {card}, thanks.")]).text == "It is X, thanks."


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("**4111 1111 1111 1111** is **yours**", "**X** is **yours**"),
        ("4111 1111 1111 **1111 is yours**, **Ann**", "X is yours, **Ann**"),
    ],
)
def test_redaction_leaves_marks_in_pairs(load, written, shown):
    assert load(CARDS).check([user(written)]).text == shown


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ('{"card": 4111111111111111, "n": 2}', {"card": "X", "n": 2}),
        (r'["\u0034111\u00a01111 1111 1111"]', ["X"]),
        (f'{{"{CARD}": "ok"}}', {"X": "ok"}),
    ],
)
def test_a_result_is_redacted_through_its_escapes_and_stays_json(load, written, shown):
    assert json.loads(load(CARDS).check([result(written)]).text) == shown


def test_what_a_rule_redacts_is_in_no_finding_of_any_rule(load):
    guard, said = load(CARDS), user(f"Use {CARD}.")
    assert "1111" not in guard.check([said]).model_dump_json()
    ruling = guard.check([said, agent(None, call("pay", card=CARD))])
    assert labels(ruling) == ["odd"] and "1111" not in ruling.findings[0].model_dump_json()


PINS = r"""
concepts:
  pin: {tool: save, pattern: 'pin: \d{4}|N-\d{4}'}
  odd: {expr: call.args.pin != "0000"}
rules: [{rule: pin => pin, on: tool_call, redact: X}, {rule: odd => odd, on: tool_call, steer: Look.}]
"""


@pytest.mark.parametrize(
    ("arguments", "shown"),
    [
        ({"pin": "4821"}, {"pin": "X"}),
        ({"pin": r"a N\-4821"}, {"pin": "a X"}),
        ({"pin": "", "rows": [{"N-4821": None, "N-4822": 2}]}, {"pin": "", "rows": [{"X": None, "X 1": 2}]}),
    ],
)
def test_a_secret_is_taken_out_of_keys_and_out_of_the_facts_of_other_rules(load, arguments, shown):
    ruling = load(PINS).check([agent(None, call("save", **arguments))])
    assert ruling.calls[0]["args"] == shown and labels(ruling) == ["pin", "odd"]
    assert "482" not in ruling.model_dump_json()
