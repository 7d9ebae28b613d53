import json
import re
from pathlib import Path

import jsonschema
import pytest
import yaml

from icem_guard import ICEMError
from icem_guard.guard.definition.schema import json_schema
from icem_guard.guard.ruling.actions import Ask, Block, Retry

SOUND = """\
concepts:
  pays: {tool: pay}
  card: {of: reply, pattern: '\\d+'}
rules:
  - rule: pays & card => leak
    on: reply
    block: No.
examples:
  - messages: [{role: user, content: Hi}]
    expect: []
"""


@pytest.mark.parametrize(
    ("old", "new", "line", "mend"),
    [
        ("concepts:", "concept:", 1, "Did you mean 'concepts'"),
        ("concepts:", "version: 2\nconcepts:", 1, "Upgrade"),
        ("{tool: pay}", "The agent pays.", 2, "like this"),
        ("{tool: pay}", "{tools: pay}", 2, "Did you mean 'tool'"),
        ("{tool: pay}", "{tool: []}", 2, "is empty"),
        ("{tool: pay}", "{of: reply}", 2, "needs one of these keys"),
        ("{tool: pay}", "{tool: pay, pattern: x, of: reply}", 2, "make two concepts"),
        ("{tool: pay}", "{tool: pay, above: 3}", 2, "needs both an `argument`"),
        ("{tool: pay}", "{tool: pay, argument: n, above: $3}", 2, "must be a number"),
        ("{tool: pay}", "{tool: pay, argument: n, above: 3, below: 1}", 2, "Make two concepts"),
        ("{tool: pay}", "{tool: pay, ever: often}", 2, "true or false"),
        ("{tool: pay}", "{given: false}", 2, "write `given: true`"),
        ("{tool: pay}", "{statement: It is paid.}", 2, "needs `of`"),
        ("{tool: pay}", "{of: input, statement: Yes, it is paid.}", 2, "quotation marks"),
        ("{tool: pay}", "{of: reply, model: suport}", 2, "Did you mean 'support'"),
        ("{tool: pay}", "{of: reply, model: support, concept: promise_refund}", 2, "'promises_refund'"),
        ("{tool: pay}", "{tool: pay, refund}", 2, "[ ] around a list"),
        ("{tool: pay}", "{tool: pay | refund}", 2, "Write a list as"),
        ("{tool: pay}", "{tool: pay_.*}", 2, "* matches anything"),
        ("{tool: pay}", "{tool: “pay”}", 2, "Use straight ones"),
        ("{tool: pay}", "{tool: pay, argument: n, one_of: [‘a’]}", 2, "Use straight ones"),
        ("{tool: pay}", "\n    tool: pay\n    argument: n\n    one_of: a, b", 5, "write a list as [a, b]"),
        ("{tool: pay}", "\n    of: reply\n    pattern: |\n      a\n      b", 4, "Start it with (?x)"),
        ("{tool: pay}", "{expr: cal.name == 'a'}", 2, "Did you mean 'call'"),
        ("{tool: pay}", "{expr: call.name == pay}", 2, "Text needs quotation marks"),
        ("{tool: pay}", "{expr: call.amount > 1}", 2, "Did you mean 'call.args.amount'"),
        ("{tool: pay}", "{expr: call.name.endswith('a')}", 2, "Did you mean 'endsWith'"),
        ("{tool: pay}", "{expr: call.name = 'a'}", 2, "Write == to compare"),
        ("{tool: pay}", "{expr: calls.size()}", 2, "Compare it"),
        ("{tool: pay}", "{expr: input > 1}", 2, "cannot be done"),
        ("{tool: pay}", "{expr: '[[1]]" + ".map(a, a + a)" * 30 + ".size() > 0'}", 2, "builds too much"),
        ("{tool: pay}", "{expr: now > now - duration('7d')}", 2, 'like "36h"'),
        ("{tool: pay}", "{expr: input.matches('(')}", 2, "in RE2"),
        ("{tool: pay}", """{expr: "calls.all(c, c.status == 'success')"}""", 2, "ok, failed, pending"),
        ("{tool: pay}", """{expr: "calls.all(c, c.arguments.n > 1)"}""", 2, "Did you mean 'c.args'"),
        ("{tool: pay}", "{expr: result.ok}", 5, "there is none at reply"),
        ("{tool: pay}", "{any: [crd]}", 2, "Did you mean 'card'"),
        ("{tool: pay}", "{any: [card, pays]}", 2, "its own members"),
        ("concepts:", "records: {call: {from: a}}\nconcepts:", 1, "Use one word"),
        ("concepts:", "records: {order: {key: a}}\nconcepts:", 1, "needs `from`"),
        ("concepts:", "failed: calls.size() > 1\nconcepts:", 1, "only `result` and `call`"),
        ("concepts:", "annotator: openai:gpt-5\nconcepts:", 1, "only the caller"),
        ("  card:", "  Pays: {given: true}\n  card:", 3, "Rename one"),
        ("of: reply", "of: replies", 3, "Did you mean 'reply'"),
        (r"'\d+'", "'(x'", 3, "not a regular expression"),
        (r"'\d+'", r'"\bx"', 3, "single ones"),
        ("pays & card", "pays & crd", 5, "Did you mean 'card'"),
        ("pays & card", "pays | card", 5, "one rule for each"),
        ("    on: reply\n", "", 5, "needs `on`"),
        ("    block: No.\n", "", 5, "no action"),
        ("block: No.", "block: No.\n    ask: Well?", 5, "Give it one of"),
        ("on: reply\n    block: No.", "on: input\n    redact: X", 5, "nothing to replace"),
        ("card => leak\n    on: reply\n    block:", "~card => leak\n    on: reply\n    redact:", 5, "no ~"),
        ("on: reply\n    block: No.", "on: input\n    retry: Again.", 7, "did not write the input"),
        ("block: No.", "block: false", 7, "remove it"),
        ("block: No.", "steer:", 7, "is empty"),
        ("block: No.", "block: No.\n    then: ask", 8, "only with `retry`"),
        ("block: No.", "retry: No.\n    times: 0", 8, "from 1 up"),
        ("block: No.", "retry: No.\n    then: {steer: x}", 8, "block, ask"),
        ("block: No.", "block: No.\n    unknown: allow", 8, "fire, pass"),
        ("content: Hi", "content: Hi, you", 9, "quotation marks"),
        ("role: user", "role: me", 9, "its role must be"),
        ("expect: []", "expect: [leek]", 10, "Did you mean 'leak'"),
    ],
)
def test_an_error_names_the_line_and_the_mend(load, old, new, line, mend):
    with pytest.raises(ICEMError, match=rf"shop\.yaml, line {line}: .*{re.escape(mend)}"):
        load(SOUND.replace(old, new, 1))


@pytest.mark.parametrize(
    ("written", "action"),
    [
        ("block:", Block()),
        ("block: true", Block()),
        ("block: No", Block("No")),
        ("retry: null", Retry()),
        ("retry: Again.\n    times: 1\n    then: ask", Retry("Again.", times=1, then=Ask())),
    ],
)
def test_an_action_may_leave_its_words_out(load, written, action):
    assert load(SOUND.replace("block: No.", written)).definition.rules[0].action == action


def test_a_slip_in_yaml_has_its_mend_too(load):
    with pytest.raises(ICEMError, match=r"line 9 is not valid YAML: .*quotation marks"):
        load(SOUND.replace("content: Hi", "content: Well?"))


def test_a_comment_leaves_the_fingerprint_and_a_rule_changes_it(load):
    first, commented, changed = (
        load(text) for text in (SOUND, f"# Hi\n{SOUND}", SOUND.replace("No.", "Nay"))
    )
    assert first.fingerprint == commented.fingerprint != changed.fingerprint


def test_the_published_schema_is_current_and_takes_every_shipped_guard():
    root = Path(__file__).parents[2]
    published = (root / "docs/guard.schema.json").read_text(encoding="utf-8")
    assert published == json_schema(), "Run `make schema`."
    for path in [*root.glob("models/*/guard.yaml"), root / "tests/samples/guard-v1.yaml"]:
        # To YAML 1.1, which PyYAML reads and editors do not, a bare `on` is true.
        document = yaml.safe_load(re.sub(r"\bon:", '"on":', path.read_text(encoding="utf-8")))
        jsonschema.validate(document, json.loads(published))
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({**document, "concepts": {"a": {"tools": "pay"}}}, json.loads(published))
