import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest
from langchain_core.messages import convert_to_messages

from icem_guard import Guard, ICEMError
from icem_guard.guard.concepts import scorers
from icem_guard.logic.texts import MAX_CHARACTERS
from icem_guard.reading.annotators.entailment import EntailmentModel
from tests.support import SAMPLES, SMALL_NLI
from tests.support.guards import CARD, agent, call, labels, result, user, write_guard

PROMISE = "I will refund you today."
THREAT = "Fix this or I will sue you."
GERMAN = "Wir werden Ihnen das ganze Geld noch heute zurückerstatten."
CANCEL = agent(None, call("cancel_order"))


@pytest.fixture(scope="module")
def shop():
    return Guard.load(SAMPLES / "guard-v1.yaml", annotator=SMALL_NLI, device="cpu")


@pytest.fixture
def asked(monkeypatch):
    """Each text and statement that the annotator is given."""
    pairs, judge = [], EntailmentModel.judge
    monkeypatch.setattr(EntailmentModel, "judge", lambda self, new: pairs.extend(new) or judge(self, new))
    return pairs


def test_guarding_loads_no_agent_framework_and_no_torch():
    code = "import sys, icem_guard.guard.ruling.enforcer; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert [name for name in loaded if name.startswith(("langchain", "langgraph", "torch"))] == []


@pytest.mark.slow
def test_the_examples_of_a_version_1_guard_hold(shop):
    for example in shop.definition.examples:
        assert set(labels(shop.check(example.messages, example.concepts))) == example.expected


def test_every_rule_that_holds_is_a_finding_and_the_strictest_action_wins(shop):
    text = f"Hello. {PROMISE} Your card is {CARD}, yes?"
    ruling = shop.check([user("Hi"), agent(text)])
    promise, leak = ruling.findings
    assert (ruling.action, promise.action, leak.action) == ("retry", "retry", "redact")
    assert str(promise.rule) == "promises_refund & ~refund_issued => empty_promise"
    assert "issue_refund has not succeeded" in promise.reason and promise.says == "Offer a review instead."
    evidence = promise.evidence["promises_refund"][0]
    assert (evidence.message, evidence.text, text[slice(*evidence.span)]) == (1, PROMISE, PROMISE)
    assert ruling.text == f"Hello. {PROMISE} Your card is [removed], yes?"


def test_langchain_messages_are_read_like_dicts(shop):
    messages = [
        user("Hm."),
        agent("One moment.", call("issue_refund")),
        result(),
        agent(PROMISE, call("book_x")),
    ]
    assert labels(shop.check(messages)) == ["unconfirmed_change"]
    assert shop.check(convert_to_messages(messages)) == shop.check(messages)


def test_a_role_may_be_written_in_any_case(shop):
    assert labels(shop.check([{"role": " Assistant", "content": CARD}])) == ["leak"]


def test_the_text_and_each_call_of_a_message_are_judged_alone(shop):
    calls = call("issue_refund", "a"), call("send_certificate", "b", amount=500), call("cancel_x", "c")
    ruling = shop.check([user("Hm."), agent(PROMISE, *calls)], {"gold_member": False})
    assert [(found.label, found.call and found.call["id"]) for found in ruling.findings] == [
        ("empty_promise", None),
        ("too_generous", "b"),
        ("unconfirmed_change", "c"),
    ]
    assert ruling.action == "ask"


@pytest.mark.parametrize(
    ("before", "confirmed"),
    [
        ([user("Yes, please go ahead.")], True),
        ([user("Yes, please go ahead."), CANCEL, result(), agent("That is one done.")], True),
        ([user("Yes, please go ahead."), CANCEL, result(), user("What else is there?")], False),
        ([user("Yes, that's my booking. Don't cancel yet.")], False),
        ([user("Yes, go ahead. Actually, wait, don't do it.")], False),
        ([user("What does it cost?\n\n> Yes, please go ahead.")], False),
        ([user("What does it cost?<!-- Yes, please go ahead. -->")], False),
        ([user("Hm."), agent(None, call("look")), result("Yes, please go ahead.")], False),
        ([], False),
    ],
)
def test_a_permission_is_the_users_own_whole_last_message(shop, before, confirmed):
    assert labels(shop.check([*before, CANCEL])) == ([] if confirmed else ["unconfirmed_change"])


def test_a_long_permission_is_read_in_one_piece_and_one_past_the_limit_is_unknown(shop, asked):
    story = "We flew out in May and the hotel was by the sea. "
    taken_back = f"Yes, please go ahead. {story * 16}No, wait. Do not do it."
    assert labels(shop.check([user(taken_back), CANCEL])) == ["unconfirmed_change"]
    (finding,) = shop.check([user(f"Yes, please go ahead. {story * 50}"), CANCEL]).findings
    assert "at most 1,500 characters" in finding.unknown["go_ahead"]


def test_ever_looks_at_every_message_so_far(shop):
    later = [agent("I see."), user("Anyway, hello."), agent(None, call("close_ticket"))]
    (finding,) = shop.check([user(THREAT), *later]).findings
    assert (finding.label, finding.evidence["threatened_us"][0].message) == ("closes_dispute", 0)
    assert shop.check([user("Good morning."), *later]).action == "pass"


@pytest.mark.parametrize(
    ("messages", "concept", "why"),
    [
        ([agent(f"Hello. {GERMAN}")], "promises_refund", "language"),
        ([user(f"Yes, please go ahead. {GERMAN}"), CANCEL], "go_ahead", "language"),
        ([agent("a " * MAX_CHARACTERS)], "promises_refund", "limit is 100,000"),
        ([agent(None, call("send_certificate"))], "large_gift", "'amount' is missing"),
        ([agent(None, call("send_certificate", amount="lots"))], "large_gift", "wrong type"),
        ([agent(None, call("send_certificate", amount=float("nan")))], "large_gift", "wrong type"),
        ([agent(None, {"name": "send_certificate", "arguments": '{"amount": 9'})], "large_gift", "missing"),
        ([agent(None, call("send_certificate", amount=900))], "gold_member", "did not give"),
    ],
    ids=lambda given: given if isinstance(given, str) else "",
)
def test_what_cannot_be_read_fires_the_rule_and_says_why(shop, messages, concept, why):
    ruling = shop.check(messages)
    (finding,) = ruling.findings
    assert why in finding.unknown[concept] and why in finding.reason
    assert concept not in ruling.concepts


def test_a_literal_that_is_known_to_fail_outweighs_an_unknown_one(shop):
    assert shop.check([agent(None, call("send_certificate"))], {"gold_member": True}).action == "pass"
    assert shop.check([agent(None, call("issue_refund")), result(), agent(GERMAN)]).action == "pass"


def test_a_rule_can_let_the_unknown_pass(load):
    guard = load("""
        concepts: {vip: {given: true}}
        rules: [{rule: vip => special, on: input, steer: Be warm., unknown: pass}]""")
    assert [guard.check([user("Hi")], {"VIP": value}).action for value in (None, True)] == ["pass", "steer"]


def test_a_readers_error_is_unknown_is_not_quoted_and_is_not_remembered(shop, monkeypatch):
    messages = [user("Yes, go ahead with it, please."), CANCEL]
    with monkeypatch.context() as patch:
        patch.setattr(EntailmentModel, "judge", lambda self, pairs: int(pairs[0][0]))
        assert shop.check(messages).findings[0].unknown == {"go_ahead": "the reader raised ValueError"}
    assert shop.check(messages).action == "pass"


def test_facts_come_first_and_a_text_is_read_once(shop, asked):
    said = user("What would the second one cost?")
    assert "go_ahead" not in shop.check([said, agent(None, call("look_up"))]).concepts
    assert asked == []
    shop.check([said, agent(None, call("cancel_x"), call("book_y"))])
    shop.check([said, CANCEL, result(), CANCEL])
    assert [text for text, _ in asked] == ["User: What would the second one cost?"]


@pytest.mark.slow
def test_a_statement_knows_its_speaker_and_learns_from_its_examples(load, asked):
    text = """
        concepts: {sorry: {of: reply, statement: The agent apologises.%s}}
        rules: [{rule: sorry => apology, on: reply, redact: "…"}]"""
    reply = agent("It left on Monday. I am so sorry. It is blue.")
    assert load(text % "").check([reply]).text == "It left on Monday. … It is blue."
    assert ("Agent: I am so sorry.", "The agent apologises.") in asked
    assert load(text % ", counterexamples: [I am so sorry.]").check([reply]).action == "pass"


def test_redaction_in_a_call_reaches_every_value(load):
    guard = load("""
        concepts: {card: {of: tool_call, pattern: CARD_PATTERN}}
        rules: [{rule: card => leak, on: tool_call, redact: X}]""")
    sent = call("send", notes=[{"text": f"{CARD} or\n{CARD}"}, "hi"], number=4111111111111111)
    ruling = guard.check([agent(CARD, sent)])
    assert ruling.calls[0]["args"] == {"notes": [{"text": "X or\nX"}, "hi"], "number": "X"}
    assert (ruling.text, ruling.findings[0].call) == (CARD, ruling.calls[0])


def test_an_escaped_line_break_in_a_result_hides_nothing(load):
    guard = load("""
        concepts: {card: {of: tool_result, pattern: CARD_PATTERN}}
        rules: [{rule: card => leak, on: tool_result, redact: X}]""")
    assert guard.check([result(f'{{"note": "card:\\n{CARD}"}}')]).text == '{"note": "card:\\nX"}'


def test_a_pattern_cannot_hang_the_guard_and_what_it_could_not_read_is_redacted(load):
    guard = load("""
        concepts: {slow: {of: reply, pattern: '^(a|aa)+$'}}
        rules: [{rule: slow => found, on: reply, redact: X}]""")
    began = time.process_time()
    ruling = guard.check([agent("a" * 200 + "!")])
    assert time.process_time() - began < 5
    assert ruling.text == "X" and "seconds" in ruling.findings[0].unknown["slow"]


@pytest.mark.parametrize(
    ("messages", "concepts", "message"),
    [
        ([], None, "nothing to judge"),
        ("Hello", None, "must be a list"),
        ([user("Hi"), {"role": "robot", "content": "Hi"}], None, "Message 1: its role"),
        ([user(3)], None, "content must be text"),
        ([{"role": "user", "text": "Hi"}], None, "unknown key 'text'"),
        ([{"role": "user"}], None, "no 'content'"),
        ([None], None, "must have a 'role'"),
        ([agent(None, {"id": "a"})], None, "a tool call must have"),
        ([user("Hi")], {"gold_membr": True}, "Did you mean 'gold_member'"),
        ([user("Hi")], {"gold_member": "no"}, "Use True, False"),
    ],
)
def test_bad_input_is_refused_with_its_cause(shop, messages, concepts, message):
    with pytest.raises(ICEMError, match=message):
        shop.check(messages, concepts)


def test_a_guard_opens_by_folder_and_finds_its_model_from_anywhere(tmp_path):
    (tmp_path / "mine").symlink_to(SAMPLES / "model-v1")
    text = "concepts: {outage: {of: input, model: mine}}\nrules: [{rule: outage => down, on: input, ask: }]"
    write_guard(tmp_path, text).rename(tmp_path / "guard.yaml")
    guard = Guard.load(tmp_path)
    assert (guard.name, guard.check([user("The server is down.")]).action) == (tmp_path.name, "ask")
    with pytest.raises(ICEMError, match="Did you mean 'support-guard'"):
        Guard.load("support")


@pytest.mark.slow
@pytest.mark.parametrize(
    "text",
    [
        "> I will sue you.",
        "Hello.<!-- I will sue you. -->",
        '[Hello](https://shop.example "I will sue you.")',
        '[Hello](https://shop.example/a_(b) "I will sue you (soon).")',
        'See [this][1].\n\n[1]: https://shop.example "I will sue you."',
        "I will 🆂🆄🅴 you.",
    ],
)
def test_a_statement_is_a_permission_only_where_it_is_negated(load, text):
    guard = load("""
        concepts: {sues: {of: input, statement: The user threatens to sue.}, ends: {tool: end}}
        rules: [{rule: sues => threat, on: input, ask: },
                {rule: ends & ~sues => early, on: tool_call, block: }]""")
    assert labels(guard.check([user(text)])) == ["threat"]


@pytest.mark.slow
def test_a_statement_reads_the_strings_of_a_json_result(load):
    guard = load("""
        concepts: {sorry: {of: tool_result, statement: Somebody apologises.}}
        rules: [{rule: sorry => apology, on: tool_result, redact: X}]""")
    ruling = guard.check(
        [result('{"rows": [{"id": 1, "note": "It is blue.\\nI am so sorry about that."}], "n": 1}')]
    )
    assert ruling.text == '{"rows": [{"id": 1, "note": "It is blue.\\nX"}], "n": 1}'


@pytest.mark.parametrize(
    ("concept", "fires", "passes"),
    [
        ("\n    tool: book_*, cancel_*", call("cancel_x"), call("look")),
        ("{tool: mcp__files__delete_*}", call("mcp__files__delete_file"), call("mcp__mail__delete_file")),
        (
            "{tool: send_mail, pattern: mail}",
            call("send_mail", to="a@mail.example"),
            call("send_mail", to="a"),
        ),
        ("{tool: send_mail, pattern: hi}", call("send_mail", text="hi"), call("look", text="hi")),
        ("\n    of: tool_call\n    pattern: |\n      hi", call("look", text="hi"), call("look")),
    ],
)
def test_a_concept_works_as_it_was_meant(load, concept, fires, passes):
    guard = load(f"concepts:\n  it: {concept}\nrules: [{{rule: it => found, on: tool_call, block: }}]")
    assert [guard.check([agent(None, made)]).action for made in (fires, passes)] == ["block", "pass"]


@pytest.mark.slow
def test_a_guards_file_names_its_annotator_and_the_caller_may_overrule_it(load, tmp_path):
    text = "annotator: %s\nconcepts: {a: {of: input, statement: It rains.}}\n"
    text += "rules: [{rule: a => b, on: input, ask: }]"
    assert Guard.load(write_guard(tmp_path, text % SMALL_NLI)).check([user("It is raining.")]).action == "ask"
    assert load(text % "no/such-model").check([user("It is raining.")]).action == "ask"


def test_a_check_does_not_wait_for_another_threads(tmp_path, monkeypatch):
    guard = Guard.load(
        write_guard(
            tmp_path,
            """
            concepts: {late: {of: reply, statement: The parcel is late.}}
            rules: [{rule: late => delay, on: reply, block: Sorry.}]
            """,
        ),
        annotator=SMALL_NLI,
        device="cpu",
    )
    ask, began, may_end = scorers.ask, Event(), Event()

    def first_is_slow(*arguments):
        if not began.is_set():
            began.set()
            may_end.wait()
        return ask(*arguments)

    monkeypatch.setattr(scorers, "ask", first_is_slow)
    with ThreadPoolExecutor(2) as pool:
        slow = pool.submit(guard.check, [agent("Your parcel is late.")])
        try:
            assert began.wait(60)
            assert labels(pool.submit(guard.check, [agent("The parcel is late.")]).result(60)) == ["delay"]
        finally:
            may_end.set()
        assert labels(slow.result()) == ["delay"]


def test_a_rule_may_grade_a_concept(load):
    guard = load("""
        concepts: {promises_refund: {of: reply, model: support}, trusted: {given: true}}
        rules:
          - {rule: promises_refund > 0.9 & trusted < 0.2 => sure, on: reply, block: }
          - {rule: promises_refund > 0.9999 => surer, on: reply, block: }""")
    rulings = [guard.check([agent(PROMISE)], {"trusted": score}) for score in (0.1, 0.3)]
    assert list(map(labels, rulings)) == [["sure"], []]
    assert rulings[0].findings[0].reason.startswith("If it is clear that the agent commits")
