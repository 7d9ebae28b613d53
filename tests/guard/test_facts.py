"""Facts are exact: they equal a plain reimplementation on any conversation."""

import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from icem_guard import Guard
from icem_guard.guard.concepts.base import FALSE
from icem_guard.guard.concepts.pattern import Pattern
from icem_guard.guard.conversation import reader
from tests.support.guards import agent, call, labels, result, user, write_guard

FACTS = """
concepts:
  pays: {tool: pay_*}
  large: {tool: pay_*, argument: amount, above: 2, below: 5}
  listed: {tool: [pay_card, look], argument: amount, one_of: [1, "x"]}
  ever_looked: {tool: look, ever: true}
  paid: {succeeded: pay_card}
  in_input: {of: input, pattern: x+y}
  in_reply: {of: reply, pattern: x+y}
  in_result: {of: tool_result, pattern: x+y}
  ever_in_input: {of: input, pattern: x+y, ever: true}
rules:
  - {rule: large & ~paid & ~in_input => risky, on: tool_call, block: }
  - {rule: pays & in_result => odd, on: tool_result, steer: Careful.}
"""
TEXTS = st.sampled_from(["", "xy", "a xxy", "yx", "Error: xy"])
IDS = st.sampled_from("ab")
CALLS = st.builds(
    lambda name, id, arguments: call(name, id, **arguments),
    st.sampled_from(["pay_card", "pay_cash", "look"]),
    IDS,
    st.fixed_dictionaries({}, optional={"amount": st.sampled_from([1, 1.0, 2, 3, "4", 5, "x", None, [3]])}),
)
MESSAGES = st.one_of(
    st.builds(user, TEXTS),
    st.builds(agent, TEXTS),
    st.builds(agent, TEXTS, CALLS),
    st.builds(result, st.none() | TEXTS, IDS, status=st.sampled_from(["success", "error"])),
)


@pytest.fixture(scope="module")
def guard(tmp_path_factory):
    return Guard.load(write_guard(tmp_path_factory.mktemp("facts"), FACTS))


def plainly(messages):
    """One pass forward, to a last message that has a single part."""
    said = dict.fromkeys(["user", "assistant", "tool"], "")
    by_id, function, facts = {}, None, {"paid": False, "ever_in_input": False, "ever_looked": False}
    answered = set()
    for message in messages:
        role, text, is_last = message["role"], message["content"] or "", message is messages[-1]
        if role != "assistant" or text or (is_last and "tool_calls" not in message):
            said[role] = text
        if role == "user":
            said["tool"], function = "", None
            facts["ever_in_input"] |= "xy" in text
        for made in message.get("tool_calls", []):
            by_id[made["id"]] = function = made["function"]
            answered.discard(made["id"])
            facts["ever_looked"] |= function["name"] == "look"
        if role == "tool":
            behind = by_id.get(message["tool_call_id"], {})
            worked = message["status"] != "error" and not text.startswith("Error")
            worked &= message["tool_call_id"] not in answered
            answered.add(message["tool_call_id"])
            facts["paid"] |= worked and not is_last and behind.get("name") == "pay_card"
            function = behind if is_last else function
    for name, role in {"in_input": "user", "in_reply": "assistant", "in_result": "tool"}.items():
        facts[name] = "xy" in said[role]
    if function == {}:
        return facts
    name = function["name"] if function else ""
    amount = json.loads(function["arguments"]).get("amount") if function else None
    facts["pays"] = name.startswith("pay_")
    if not facts["pays"] or re.fullmatch(r"[\d.]+", str(amount)):
        facts["large"] = facts["pays"] and 2 < float(amount) < 5
    if name not in ("pay_card", "look") or isinstance(amount, str | int | float):
        facts["listed"] = name in ("pay_card", "look") and amount in (1, "x")
    return facts


@settings(max_examples=400)
@given(st.lists(MESSAGES, min_size=1, max_size=8), st.lists(st.integers(1, 8), max_size=3))
def test_facts_and_findings_equal_a_plain_reimplementation(guard, messages, seen_before):
    for count in seen_before:
        guard.check(messages[:count])
    last = messages[-1]
    if "tool_calls" in last:
        last["content"] = None
    ruling, facts = guard.check(messages), plainly(messages)
    assert ruling.concepts == facts
    risky = "tool_calls" in last and facts.get("large", True) and not facts["paid"] and not facts["in_input"]
    odd = last["role"] == "tool" and facts.get("pays", True) and facts["in_result"]
    assert labels(ruling) == ["risky"] * risky + ["odd"] * odd


@pytest.mark.parametrize(
    ("test", "arguments", "truth"),
    [
        ("argument: pay.0.amount, above: 0", {"pay": [{"amount": 0.1}]}, 1),
        ("argument: n, above: 9007199254740992", {"n": 9007199254740993}, 1),
        ("argument: n, one_of: [true]", {"n": True}, 1),
        ("argument: n, one_of: [1]", {"n": True}, 0),
        ("argument: n, one_of: [007]", {"n": "7"}, 0),
        ("argument: n, above: 0", {"n": True}, None),
    ],
)
def test_an_argument_is_compared_as_its_type_says(load, test, arguments, truth):
    guard = load(f"concepts: {{c: {{tool: t, {test}}}}}\nrules: [{{rule: c => x, on: tool_call, block: }}]")
    assert guard.check([agent(None, call("t", **arguments))]).concepts.get("c") == truth


def test_a_later_turn_works_through_only_the_new_messages(guard, monkeypatch):
    history = [message for n in range(50) for message in (user(f"n{n}"), agent(None, call("look")), result())]
    guard.check(history)
    read, read_one = [], reader.read_message
    monkeypatch.setattr(reader, "read_message", lambda new, at: read.append(new) or read_one(new, at))
    monkeypatch.setattr(Pattern, "value_of", lambda self, part, *how: read.append(part.text) or FALSE)
    guard.check([*history, user("new")])
    assert [each for each in read if isinstance(each, dict)] == [result(), user("new")]
    assert not {each for each in read if isinstance(each, str)} - {"new", "Done", "n49"}


def test_a_message_that_is_changed_in_place_is_read_again(guard):
    messages = [user("Hi"), agent(None, call("pay_card")), result(), agent("Paid.")]
    assert guard.check(messages).concepts["paid"]
    messages[1]["tool_calls"][0]["function"]["name"] = "look"
    assert not guard.check(messages).concepts["paid"]
