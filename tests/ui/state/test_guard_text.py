import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from icem_guard import Guard
from icem_guard.guard.conversation.reader import read_messages
from icem_guard.ui.state.guard_text import (
    parsed,
    with_counterexample,
    with_example,
    with_expected,
    without_example,
)

CONCEPTS = "concepts:\n  a: {of: reply, pattern: x}\n"
RULES = "rules:\n  - {rule: a => found, on: reply, block: No.}"
EXAMPLE = "- messages: [{role: user, content: Hi}]\n  expect: []\n"
# Each with the number of examples that it has.
GUARDS = [
    (f"{CONCEPTS}{RULES}", 0),
    (f"{CONCEPTS}{RULES}\nexamples: []  # none yet\n", 0),
    (f"{CONCEPTS}examples:\n{RULES}\n", 0),
    (f"{CONCEPTS}examples:\n{EXAMPLE}\n# The rules\n{RULES}\n", 1),
    (f"{CONCEPTS}{RULES}\nexamples:\n  - messages: [{{role: user, content: Hi}}]\n    expect: []  # fine", 1),
    (f"{CONCEPTS}{RULES}\nexamples: [{{messages: [{{role: user, content: Hi}}], expect: []}}]", 1),
]
TEXTS = st.text() | st.sampled_from(["1e3", "null", "true", "no", "a #1", "- b: c", "a, b]"])


@settings(max_examples=60)
@given(st.sampled_from(GUARDS), TEXTS)
def test_an_added_example_reads_back_as_the_same_messages(tmp_path_factory, guard, text):
    call = {"id": "7", "function": {"name": "pay", "arguments": {"note": text, "sums": [1, 2.5, None, True]}}}
    given = [
        {"role": "user", "content": text},
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "7", "content": text, "status": "error"},
    ]
    messages = [message.as_dict() for message in read_messages(given)]
    written = with_expected(
        with_example(guard[0], messages, {"concepts": {"a": True}}, []), guard[1], ["found"]
    )
    (path := tmp_path_factory.getbasetemp() / "added.yaml").write_text(written, encoding="utf-8")
    *earlier, added = Guard.load(path).definition.examples
    assert [message.as_dict() for message in read_messages(added.messages)] == messages
    assert (len(earlier), added.concepts, added.expected) == (guard[1], {"a": 1}, {"found"})
    assert all(note in written for note in ("# none yet", "# The rules", "# fine") if note in guard[0])


@pytest.mark.parametrize(("guard", "count"), GUARDS)
def test_any_one_example_can_be_taken_out(guard, count):
    for text in ("One - two", "Three"):
        guard = with_example(guard, [{"role": "user", "content": text}], {}, [])
    fields = parsed(guard).fields
    for place in range(count + 2):
        rest = [example for at, example in enumerate(fields["examples"]) if at != place]
        assert parsed(without_example(guard, place)).fields == fields | {"examples": rest}


@pytest.mark.parametrize(
    ("concept", "earlier"),
    [
        (" {of: reply, statement: It is.}  # why", []),
        (" {statement: It is., counterexamples: [One.], of: reply}", ["One."]),
        ("\n    of: reply\n    statement: It is.\n  # why", []),
        ("\n    counterexamples:\n      - One.\n    statement: It is.\n    of: reply", ["One."]),
    ],
)
def test_a_counterexample_joins_its_concept_once_however_that_is_written(concept, earlier):
    guard = f"concepts:\n  a:{concept}\n  b: {{given: true}}\n{RULES}"
    written = with_counterexample(with_counterexample(guard, "a", 'No: "it" is, }'), "a", 'No: "it" is, }')
    added = {"of": "reply", "statement": "It is.", "counterexamples": [*earlier, 'No: "it" is, }']}
    assert parsed(written).fields == parsed(guard).fields | {"concepts": {"a": added, "b": {"given": "true"}}}
