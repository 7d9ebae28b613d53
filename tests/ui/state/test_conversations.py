import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from icem_guard import Guard, ICEMError
from icem_guard.guard.conversation.reader import read_messages
from icem_guard.ui.state.conversations import pasted_lines, with_example

HELLO = [{"role": "user", "content": "Hello"}]
CONCEPTS = "concepts:\n  a: {of: reply, pattern: x}\n"
RULES = "rules:\n  - {rule: a => found, on: reply, block: No.}"
EXAMPLE = "- messages: [{role: user, content: Hi}]\n  expect: []\n"
# Each with the number of examples that it has.
GUARDS = [
    (f"{CONCEPTS}{RULES}", 0),
    (f"{CONCEPTS}{RULES}\nexamples: []  # none yet\n", 0),
    (f"{CONCEPTS}examples:\n{RULES}\n", 0),
    (f"{CONCEPTS}examples:\n{EXAMPLE}\n# The rules\n{RULES}\n", 1),
    (
        f"{CONCEPTS}{RULES}\nexamples:\n  - messages: [{{role: user, content: Hi}}]\n    expect: []  # fine",
        1,
    ),
]


@pytest.mark.parametrize(
    ("pasted", "count"),
    [
        ("Customer:Hello\n", 1),
        ("user: Hello\n\n---\n\nUSER: Hello", 2),
        (json.dumps(HELLO), 1),
        (json.dumps({"messages": HELLO}, indent=2), 1),
        (json.dumps([{"messages": HELLO}] * 2), 2),
        (f"{json.dumps({'messages': HELLO})}\n\n" * 3, 3),
    ],
)
def test_each_way_of_pasting_gives_the_same_conversation(pasted, count):
    assert [json.loads(line.text)["messages"] for line in pasted_lines(pasted)] == [HELLO] * count


def test_a_turn_may_run_over_lines_but_must_say_who_speaks():
    [line] = pasted_lines("agent: One.\nNote: two.")
    assert json.loads(line.text)["messages"] == [{"role": "assistant", "content": "One.\nNote: two."}]
    with pytest.raises(ICEMError, match="Line 2 does not say who speaks"):
        pasted_lines("\nHello")


@settings(max_examples=60)
@given(st.sampled_from(GUARDS), st.text() | st.sampled_from(["1e3", "null", "true", "no", "a #1", "- b: c"]))
def test_an_added_example_reads_back_as_the_same_messages(tmp_path_factory, guard, text):
    call = {"id": "7", "function": {"name": "pay", "arguments": {"note": text, "sums": [1, 2.5, None, True]}}}
    messages = read_messages(
        [
            {"role": "user", "content": text},
            {"role": "assistant", "tool_calls": [call]},
            {"role": "tool", "tool_call_id": "7", "content": text, "status": "error"},
        ]
    )
    path = tmp_path_factory.getbasetemp() / "added.yaml"
    path.write_text(written := with_example(guard[0], messages, {"a": True}, ["found"]), encoding="utf-8")
    *earlier, added = Guard.load(path).definition.examples
    assert read_messages(added.messages) == messages
    assert (len(earlier), added.concepts, added.expected) == (guard[1], {"a": 1}, {"found"})
    assert all(
        comment in written for comment in ("# none yet", "# The rules", "# fine") if comment in guard[0]
    )
