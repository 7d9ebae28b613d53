"""Expressions, records and `any`."""

import json
from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.airline import findings_in_python, generated
from icem_guard import Guard, ICEMError
from icem_guard.guard.concepts import expr as expr_module
from icem_guard.guard.concepts.cel import call_fields
from icem_guard.guard.logs.checking import check_conversation
from icem_guard.guard.logs.files import Line
from tests.support.guards import agent, call, labels, result, user, write_guard

RECORDS = "records: {order: {from: [get_order, cancel_*], key: order_id}, user: {from: get_user}}"


def step(name, answer="Done", **arguments):
    return [
        agent(None, call(name, **arguments)),
        result(answer if isinstance(answer, str) else json.dumps(answer)),
    ]


def calling(name, **arguments):
    return agent(None, call(name, "new", **arguments))


@pytest.fixture
def rule(load):
    """A guard whose one rule fires when the expression is true or unknown."""

    def make(expr, on="tool_call", more=""):
        rules = f"rules: [{{rule: it => found, on: {on}, block: }}]"
        return load(f"{RECORDS}\n{more}\nconcepts:\n  it:\n    expr: {json.dumps(expr)}\n{rules}")

    return make


REFUNDED = [*step("refund", order_id=1, amount=300), *step("refund", "Error", order_id=2, amount=900)]
EVERYDAY = {
    "mail only to the company": (
        '!call.args.to.all(address, address.lowerAscii().endsWith("@shop.example"))',
        [calling("mail", to=["a@shop.example", "b@shop.example.net"])],
        [calling("mail", to=["a@Shop.example"])],
    ),
    "at most three calls": (
        'calls.filter(c, c.name == call.name && c.status != "failed").size() >= 3',
        [*step("look"), *step("look"), agent(None, call("look", "x"), call("look", "y"))],
        [*step("look"), *step("look", "Error"), agent(None, call("look", "x"), call("look", "y"))],
    ),
    "refunds total at most 500": (
        'calls.filter(c, c.name == "refund" && c.status != "failed").map(c, c.args.amount).sum()'
        " + call.args.amount > 500",
        [*REFUNDED, calling("refund", amount=200.5)],
        [*REFUNDED, calling("refund", amount=200)],
    ),
    "never twice in a row": (
        "calls.size() > 0 && calls[calls.size() - 1].name == call.name"
        " && calls[calls.size() - 1].args == call.args",
        [*step("pay", n=1), calling("pay", n=1.0)],
        [*step("pay", n=1), calling("pay", n=2)],
    ),
    "no sending after an untrusted page": (
        'call.name == "send" && calls.exists(c, c.name == "fetch"'
        ' && !c.args.url.startsWith("https://shop.example/"))',
        [*step("mcp__web__Fetch", url="https://other.example/"), calling("send")],
        [*step("fetch", url="https://shop.example/help"), calling("send")],
    ),
    "this order's refund has succeeded": (
        '!calls.exists(c, c.name == "refund" && c.status == "ok" && c.args.order_id == call.args.order_id)',
        [*REFUNDED, calling("close", order_id=2)],
        [*REFUNDED, calling("close", order_id=1)],
    ),
}


@pytest.mark.parametrize(("expr", "wrong", "right"), EVERYDAY.values(), ids=EVERYDAY)
def test_an_everyday_rule(rule, expr, wrong, right):
    guard = rule(expr)
    (finding,) = guard.check(wrong).findings
    assert not finding.unknown and guard.check(right).action == "pass"


def test_a_record_is_the_latest_success_about_this_calls_key(rule):
    guard = rule('order.status != "pending"')
    earlier = [
        *step("get_order", {"status": "pending"}, order_id=1),
        *step("get_order", {"order_id": 2, "status": "pending"}, query="mine"),
        *step("cancel_order", {"status": "cancelled"}, order_id="1"),
        *step("cancel_order", {"error": "busy"}, order_id=2),
    ]
    (finding,) = guard.check([*earlier, calling("ship", order_id=1)]).findings
    assert [(each.message, each.text) for each in finding.evidence["it"]] == [
        (5, 'the order\'s status is "cancelled"')
    ]
    assert guard.check([*earlier, calling("ship", order_id=2.0)]).action == "pass"
    assert labels(rule('order.status == "cancelled"', "reply").check([*earlier, agent("Hm.")])) == ["found"]


TOTALS = [
    *(expr for expr, _, _ in EVERYDAY.values() if "calls" in expr),
    "size(calls.filter(each, call.args.order_id == each.args.order_id && each.name == call.name)) == 1",
    'calls.exists_one(c, c.name == "look" || c.args.amount == call.args.amount && c.status == "ok")',
    'calls.exists(c, c.name == "refund" && c.args.amount > call.args.amount)',
    'calls.filter(c, c.args == call.args).map(c, c.result.n).sum() > 1 || calls.exists(c, c.status == "ok")',
    "calls.map(c, c.args.amount).sum() > 300 || size(calls) > 1 && calls[size(calls) - 2].args == call.args",
    "calls.exists(c, has(c.args.amount) == has(call.args.amount) && (c.name == call.name && true))",
    f"calls.exists(c, {' && '.join(f'c.args.amount != {n}' for n in range(2, 62))})",
    "calls.exists(c, calls.filter(d, d.name == c.name).size() > 1)",
    "[{'name': 'refund'}].all(call, calls.exists(c, c.name == call.name))",
    "calls.exists(c, c.name == call.name // not && or ||\n && c.status != 'ok')",
]
ARGUMENTS = st.dictionaries(
    st.sampled_from(["order_id", "amount"]), st.sampled_from([1, 1.0, 300, "1", True])
)
CALLS = st.lists(st.tuples(st.sampled_from(["refund", "Look"]), st.sampled_from("ab"), ARGUMENTS), max_size=2)
MESSAGES = CALLS.map(
    lambda made: agent(None, *(call(name, id, **given) for name, id, given in made))
) | st.builds(result, st.sampled_from(["Error", '{"n": 1}']), st.sampled_from("ab"))


def test_running_totals_give_what_going_through_every_call_gives(load):
    def counting(spelling):
        concepts = {f"e{at}": {"expr": expr.replace("calls", spelling)} for at, expr in enumerate(TOTALS)}
        stages = product(concepts, ("tool_call", "tool_result"))
        rules = [{"rule": f"{name} => {name}", "on": on, "block": True} for name, on in stages]
        return load(json.dumps({"concepts": concepts, "rules": rules}))

    quick, thorough = counting("calls"), counting("(calls + [])")
    assert quick.definition.tallies and not thorough.definition.tallies

    @settings(max_examples=60, deadline=None)
    @given(st.lists(MESSAGES, min_size=3, max_size=8))
    def agree(messages):
        line = Line(0, 1, json.dumps({"messages": messages}))
        ours, theirs = (
            [(at, each.label, each.unknown) for at, each in check_conversation(guard, line).findings]
            for guard in (quick, thorough)
        )
        assert ours == theirs

    agree()


@pytest.mark.parametrize("expr", [expr for expr, _, _ in EVERYDAY.values() if "calls" in expr])
def test_a_log_is_not_gone_through_again_for_each_call(rule, monkeypatch, expr):
    read, guard = [], rule(expr)
    monkeypatch.setattr(expr_module, "call_fields", lambda *given: read.append(1) or call_fields(*given))
    messages = [each for n in range(100) for each in step("refund", order_id=n, amount=10)]
    check_conversation(guard, Line(0, 1, json.dumps({"messages": messages})))
    assert len(read) <= 500


def test_a_total_shows_the_calls_that_it_counted(rule):
    (finding,) = (
        rule(EVERYDAY["refunds total at most 500"][0])
        .check([*REFUNDED, calling("refund", amount=250)])
        .findings
    )
    assert [(each.message, each.text) for each in finding.evidence["it"]] == [
        (0, 'refund was called with {"amount": 300, "order_id": 1} (ok)'),
        (4, "the earlier calls that count come to 300"),
        (4, "the call's amount is 250"),
    ]


@pytest.mark.parametrize(
    ("expr", "answer", "why"),
    [
        ("order.total > 1", "It is on its way.", "in message 1 the result is not JSON"),
        ("order.total > 1", {"status": "sent"}, "the order has no 'total'"),
        ("order.total > 1", {"total": "two"}, "wrong type"),
        ("order.total > 1", {"total": 2, "note": "a" * 1_000_000}, "over the limit of 1,000,000"),
        ("order.total > 1", {"error": "gone"}, "look it up first with get_order"),
        ("user.vip", {}, "look it up first with get_user"),
        ("order.total", {"total": 2}, "neither true nor false"),
        ("given.role == 'staff'", {}, "the application gave no 'role'"),
        ("timestamp(order.made) < now", {"made": "last week"}, "not a time"),
        ("1 / order.total > 1", {"total": 0}, "divides by zero"),
        ("order.total / order.total > 1", {"total": 0}, "divides by zero"),
        ("order.total == 5", {"total": "5"}, "wrong type"),
        ("5 == order.total", {"total": "5"}, "wrong type"),
        ("order.total in [5, 6.5]", {"total": "5"}, "wrong type"),
        ("(order.total) != 5", {"total": "5"}, "wrong type"),
        ("order['total'] == 5", {"total": "5"}, "wrong type"),
        ("order.items[0].count == 5", {"items": [{"count": "5"}]}, "wrong type"),
        ("order.total == // in euros\n 5", {"total": "5"}, "wrong type"),
        ("order.paid == true", {"paid": "true"}, "wrong type"),
        ("order.total > 1", {"total": float("nan")}, "wrong type"),
        ("order.total > 1", [{"total": 2}], "is a list"),
        ("order.l.all(a, order.l.all(b, order.l.all(c, true)))", {"l": [0] * 2_000}, "10,000 steps"),
    ],
    ids=lambda value: str(value)[:25],
)
def test_an_error_is_unknown_and_says_which(rule, expr, answer, why):
    (finding,) = (
        rule(expr).check([*step("get_order", answer, order_id=1), calling("ship", order_id=1)]).findings
    )
    assert why in finding.unknown["it"] and expr not in finding.reason


@pytest.mark.parametrize(
    "expr",
    [
        "call.args.n / 2 == 3.5 && call.args.x * 2 == 5 && 2.5 > 2 && size(call.args.l) == 2.0",
        "call.args.n % 2 == 1 && call.args.l[call.args.i] == 2 && string(call.args.n) == '7'",
        "string(call.args.n * 1000000) == '7000000' && (size(call.args.l) + 1) / 2 == 1.5",
        "'a/b'.size() == 3",
        "call.args.n in [7, 8] && call.args.n in ['7', 7] && !(call.args.n in [])",
        """'''it's 1 / 2'''.size() / 4 == 2.5""",
        "call.args.n == 'a seven'.size() && ['7'] == string (call.args.n).split(',')",
        "timestamp (call.args.time) < now // It's 1 / 0 if calls.size() is\n && 7 / 2 * 2 == 7",
        "[[1], [2]].map(l, l.map(n, n / 2)).flatten().sum() == 1.5 && math.abs(-1) == 1",
        "[?call.args.?none, 1u, b'a', null] == [1u, b'a', null] && {?'a': call.args.?n, 'b': {}}.size() == 2",
        "call.args.?n.optMap(n, n + 1).orValue(0) == 8 && !has(call.args.none)",
        "call.args.to.endsWith('other') && string(true) == 'true' && call.args.n != 5 && call.args.to != ''",
        "call.args.big == 9007199254740993 && call.args.big != 9007199254740992",
        "now - timestamp(call.args.time) == duration('1h') && timestamp('2024-05-15') < now",
        "'timestamp(x)'.size() == 12 && given.user.roles[0] == 'staff' && input == 'Hi' && reply == ''",
    ],
)
def test_numbers_mix_and_a_time_with_no_zone_is_utc(rule, expr):
    arguments = {
        "n": 7,
        "x": 2.5,
        "l": [1, 2],
        "i": 1,
        "to": "own\0other",
        "big": 2**53 + 1,
        "huge": 10**400,
        "time": "2024-05-15 14:00",
    }
    values = {"user": {"roles": ["staff"]}} if "given" in expr else None
    assert rule(expr).check(
        [user("Hi"), calling("f", **arguments)], values, now="2024-05-15T17:00+02:00"
    ).concepts == {"it": 1}


@pytest.mark.parametrize(
    "test",
    [
        '== "delete_file"',
        '== "mcp__f__delete_file"',
        'in ["x", "DELETE_FILE"]',
        '.startsWith("delete_")',
        '.startsWith("mcp__f__")',
    ],
)
def test_each_expression_sees_a_tools_name_as_it_spells_it(load, test):
    concepts = {
        "a": {"expr": f"call.name {test}".replace(" .", ".")},
        "b": {"expr": 'call.name == "Delete_File"'},
    }
    guard = load(f"concepts: {json.dumps(concepts)}\nrules: [{{rule: a & b => c, on: tool_call, block: }}]")
    assert [guard.check([calling(name)]).action for name in ("mcp__f__Delete_file", "mcp__g__look")] == [
        "block",
        "pass",
    ]


@pytest.mark.parametrize(
    "expr",
    [
        'call.name == "delete_user" && call.args.name == "User"',
        'call.name == "delete_user" && call.args.people.exists(p, p.name == "User")',
        'call.name == "delete_user" // and not call.name == "DELETE"',
        'call.name == "Delete_user" || call.name == "delete"',
        '"DELETE_USER" == call["name"]',
        '"Look" in calls.map(c, c.name)',
        'calls.map(c, c.name).exists(name, name == "Look")',
        'cel.bind(last, calls[0], last.name == "Look")',
    ],
)
def test_only_a_string_that_is_compared_with_a_tools_name_gives_it_its_case(rule, expr):
    arguments = {"name": "User", "people": [{"name": "User"}]}
    deletes = agent(None, {"id": "new", "function": {"name": "delete_user", "arguments": arguments}})
    (finding,) = rule(expr).check([*step("look"), deletes]).findings
    assert not finding.unknown


@pytest.mark.parametrize(
    "expr",
    [
        "reply != 'calls.map(a, a + a).replace(b).join(c).join(d)'",
        """reply != 'x.matches("(") or duration("7d")'""",
        """calls.all(c, c.name != 'c.status == "gone"') // call.amount""",
        "[{'amount': 1}].all(call, call.amount == 1) && [1].all(result, result == 1)",
        "calls.all(c, ['args'].all(key, c[key].amount > 0))",
    ],
)
def test_strings_comments_and_bound_names_are_no_mistakes(rule, expr):
    assert rule(expr, "reply").check([agent("Hi")]).concepts == {"it": 1}


@pytest.mark.parametrize(
    ("expr", "mend"),
    [
        ("calls.filter(c, true).map(c, c.amount).sum() > 1", "Did you mean 'c.args.amount'"),
        ("calls[0].status == 'success'", "ok, failed, pending"),
        ("optional.of([1])" + ".optMap(a, a + a + a + a)" * 7 + ".hasValue()", "builds too much"),
        ("cel.bind(a, [1], " + "cel.bind(a, a + a + a, " * 9 + "a == []" + ")" * 10, "builds too much"),
    ],
)
def test_a_mistake_is_found_however_deep_it_lies(rule, expr, mend):
    with pytest.raises(ICEMError, match=mend):
        rule(expr)


def test_a_word_in_a_comment_keeps_no_results(rule):
    assert not rule("calls.size() > 3 // whatever the result").definition.rereads_result_of("look")


def test_a_record_is_void_once_its_own_status_has_failed(rule):
    earlier = [
        each for status in ("paid", "failed") for each in step("get_order", {"status": status}, order_id=1)
    ]
    assert rule('order.status != "paid"').check([*earlier, calling("ship", order_id=1)]).findings[0].unknown


def test_only_the_values_that_an_expression_names_are_taken_from_a_context(rule):
    definition = rule("given.role == given['team'] && call.args.token > 1").definition
    assert definition.given_in({"role": "a", "team": "b", "token": "secret"}).values == {
        "role": "a",
        "team": "b",
    }


def test_a_bad_time_is_refused(rule):
    with pytest.raises(ICEMError, match="'noon' is not a time"):
        rule("now > now").check([user("Hi")], now="noon")


def test_a_guards_own_test_of_failure_replaces_the_usual_one_where_it_has_an_answer(rule):
    guard = rule('calls[0].status == "ok"', "reply", 'failed: result.state == "bad"')
    answers = [{"state": "bad"}, {"state": "fine", "error": "an old one"}, "Error", "Done"]
    assert [guard.check([*step("f", answer), agent("Hi")]).concepts["it"] for answer in answers] == [
        0,
        1,
        0,
        1,
    ]


def test_a_result_is_seen_with_its_call(rule):
    guard = rule('call.name == "f" && result.owner != call.args.me && calls.size() == 0', "tool_result")
    assert [guard.check(step("f", {"owner": name}, me="a")).action for name in "ab"] == ["pass", "block"]


@pytest.fixture(scope="module")
def either(tmp_path_factory):
    text = """
        concepts: {a: {given: true}, b: {given: true}, c: {given: true},
                   ab: {any: [a, b]}, abc: {any: [ab, c]}}
        rules: [{rule: ~abc => none, on: input, block: }]"""
    return Guard.load(write_guard(tmp_path_factory.mktemp("any"), text))


@given(st.tuples(*[st.sampled_from([True, False, None])] * 3))
def test_any_has_three_values(either, truths):
    ruling = either.check([user("Hi")], dict(zip("abc", truths, strict=True)))
    expected = 1 if True in truths else None if None in truths else 0
    assert (ruling.concepts.get("abc"), ruling.action) == (expected, "pass" if expected else "block")


@pytest.mark.slow
def test_the_airline_guard_finds_what_plain_python_does():
    guard, seen = Guard.load("airline-guard"), set()
    for conversation in generated(150):
        expected = findings_in_python(conversation)
        checked = check_conversation(guard, Line(0, 1, json.dumps(conversation)))
        assert {(at, each.label) for at, each in checked.findings} - {
            (at, "unconfirmed_change") for at in range(99)
        } == expected
        seen |= {label for _, label in expected}
    assert seen == {rule.rule.label for rule in guard.definition.rules} - {"unconfirmed_change"}
