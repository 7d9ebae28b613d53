"""Properties of the two files that a guard reads: its own, and logged conversations."""

import copy
import json
from functools import reduce
from operator import getitem

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from icem_guard import Guard, ICEMError
from icem_guard.guard.logs.checking import check_conversation
from icem_guard.guard.logs.files import conversation_lines

CALL = {"id": "1", "function": {"name": "pay", "arguments": {"amount": 300, "note": "card 4111"}}}
CONVERSATION = {
    "messages": [
        {"role": "user", "content": [{"type": "text", "text": "Pay it."}]},
        {"role": "assistant", "content": None, "tool_calls": [CALL]},
        {"role": "tool", "tool_call_id": "1", "name": "pay", "content": "Done"},
        {"role": "assistant", "content": "Paid by card 4111."},
    ],
    "concepts": {"gold": False},
}
GUARD = {
    "name": "shop",
    "concepts": {
        "large": {"tool": ["pay*"], "argument": "amount", "above": 200},
        "odd": {"tool": "pay", "argument": "note", "one_of": ["a", "b"]},
        "paid": {"succeeded": "pay"},
        "card": {"of": "reply", "pattern": r"\d{4}", "ever": False},
        "gold": {"given": True},
    },
    "rules": [
        {
            "rule": "large & ~gold & ~odd => too_much",
            "on": "tool_call",
            "retry": "Less.",
            "then": {"block": "No."},
        },
        {"rule": "card & paid => leak", "on": "reply", "redact": "[removed]", "unknown": "pass"},
    ],
    "examples": [{**copy.deepcopy(CONVERSATION), "expect": ["leak"]}],
}

WORDS = st.sampled_from(
    ["", "type", "text", "role", "tool", "name", "content", "null", "nan", "(", "{", "\0"]
)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | WORDS | st.just(10**400),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(WORDS, inner, max_size=2),
    max_leaves=3,
)
TEXTS = st.lists(st.sampled_from([*" #:,'\"\n\r\u2028\x85{é😊\\", "null", "12", "word"])).map("".join)


def places(value):
    keys = list(value) if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else []
    return [(key, *rest) for key in keys for rest in [(), *places(value[key])]]


@st.composite
def spoiled(draw, document):
    """With one value replaced or removed."""
    document = copy.deepcopy(document)
    *steps, last = draw(st.sampled_from(places(document)))
    parent = reduce(getitem, steps, document)
    if draw(st.integers(0, 4)):
        parent[last] = draw(VALUES)
    else:
        del parent[last]
    return document


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("parsers")


def load(folder, document, ending="\n", encoding="utf-8", **style):
    written = yaml.safe_dump(document, sort_keys=False, **style)
    (folder / "guard.yaml").write_text(written, encoding=encoding, newline=ending)
    return Guard.load(folder / "guard.yaml")


@pytest.fixture(scope="module")
def guard(folder):
    return load(folder, GUARD)


def check(guard, folder, content):
    (folder / "log.jsonl").write_bytes(content)
    return [check_conversation(guard, line) for line in conversation_lines(folder / "log.jsonl")]


def found(checked):
    return [(place, finding.label) for place, finding in checked.findings]


@settings(max_examples=30)
@given(
    TEXTS, st.booleans(), st.sampled_from(["\n", "\r\n"]), st.sampled_from(["utf-8", "utf-8-sig", "utf-16"])
)
def test_a_guard_means_what_was_written_however_it_was_saved(folder, text, flow, ending, encoding):
    document = copy.deepcopy(GUARD)
    document["rules"][1]["redact"] = words = f"<{text}>"
    loaded = load(folder, document, ending, encoding, default_flow_style=flow)
    assert loaded.check(CONVERSATION["messages"]).text == f"Paid by card {words}."


@settings(max_examples=120)
@given(spoiled(GUARD))
def test_a_spoiled_guard_names_its_line_or_still_judges(folder, document):
    try:
        loaded = load(folder, document)
    except ICEMError as error:
        assert "guard.yaml, line " in str(error)
    else:
        for end in (2, 4):
            ruling = loaded.check(CONVERSATION["messages"][:end])
            assert (ruling.action == "pass") == (not ruling.findings)


@settings(max_examples=50)
@given(
    TEXTS, st.booleans(), st.sampled_from(["\n", "\r\n", "\n \n"]), st.sampled_from(["utf-8", "utf-8-sig"])
)
def test_a_conversation_is_read_whole_however_it_was_saved(guard, folder, text, escaped, ending, encoding):
    conversation = copy.deepcopy(CONVERSATION)
    conversation["messages"][0]["content"] = text
    results = check(
        guard, folder, ((json.dumps(conversation, ensure_ascii=escaped) + ending) * 2).encode(encoding)
    )
    assert [(checked.conversation, checked.messages[0].text) for checked in results] == [(0, text), (1, text)]
    assert [found(checked) for checked in results] == [[(1, "too_much"), (3, "leak")]] * 2


@settings(max_examples=300)
@given(spoiled(CONVERSATION), st.none() | st.integers(2, 200))
def test_a_spoiled_conversation_is_a_fault_or_is_judged_and_spoils_no_other(guard, folder, conversation, cut):
    lines = [json.dumps(conversation)[:cut], json.dumps(CONVERSATION)]
    first, second = check(guard, folder, "\n".join(lines).encode())
    assert first.fault or len(first.messages) == len(conversation["messages"])
    assert found(second) == [(1, "too_much"), (3, "leak")]
