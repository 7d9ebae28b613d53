"""What the actions do, with no agent framework."""

import pytest

from icem_guard.guard.conversation.messages import Call
from icem_guard.guard.definition.classifier import UNSET, Classifier, from_labels
from icem_guard.guard.ruling.actions import Ask, Block, Redact, Retry, Steer, action_name, strictness
from icem_guard.guard.ruling.enforcer import Drafts, Enforcer
from icem_guard.logic.texts import MAX_CHARACTERS
from tests.support.guards import CARD, agent, call, result, user

BAD = "The food was disgusting and inedible."
GOOD = "The food was delicious."


def by_label(model, stage, action, sticky=False, context=0, **options):
    classifier = Classifier(model, stage, {"negative": action}, UNSET, context)
    return Enforcer(from_labels(classifier, sticky), "test", **options)


def test_a_label_gets_its_action_and_the_rule_in_words(critic):
    enforcer = by_label(critic, "reply", Ask())
    caught, passed = (enforcer.decide("reply", [], [agent(text)], {}) for text in (BAD, GOOD))
    assert (caught.action, caught.records[0]["action"]) == (Ask(), "ask")
    assert (
        caught.question["finding"]
        == "If the food was bad, the label is negative. (Rule: bad_food => negative)"
    )
    assert (passed.action, passed.records[0]["action"], passed.memory) == (None, "pass", {})


@pytest.mark.parametrize(
    ("action", "drafts", "left"),
    [
        (Retry(times=2, then=Ask()), Drafts(retries=1), Retry(times=2, then=Ask())),
        (Retry(times=2, then=Ask()), Drafts(retries=2), Ask()),
        (Steer("Be kind."), Drafts(), Steer("Be kind.")),
        (Steer("Be kind."), Drafts(steering=("Be kind.",)), None),
        (Block(), Drafts(retries=9, steering=("Be kind.",)), Block()),
    ],
)
def test_an_action_that_is_used_up_gives_way(critic, action, drafts, left):
    assert (
        by_label(critic, "reply", action).decide("reply", [], [agent(BAD)], {}, drafts=drafts).action == left
    )


def test_the_order_of_strictness():
    actions = sorted([Block(), Redact("X"), None, Ask(), Steer("Be kind."), Retry()], key=strictness)
    assert list(map(action_name, actions)) == ["pass", "steer", "redact", "retry", "ask", "block"]


def test_a_sticky_action_stands_unless_the_new_one_is_as_strict(critic):
    enforcer = by_label(critic, "input", Ask("Old?"), sticky=True)
    memory = enforcer.decide("input", [], [user(BAD)], {}).memory
    later, again = (enforcer.decide("input", [], [user(text)], memory) for text in (GOOD, BAD))
    assert (later.action, later.records[0]["sticky"]["rule"]) == (Ask("Old?"), "bad_food => negative")
    assert again.records[0]["sticky"] is None
    # Threads that the first release saved hold this key.
    assert list(memory) == ["sticky/restaurant/input/live/negative"]


@pytest.mark.parametrize(("shadow", "action"), [(False, Block()), (True, None)])
def test_a_conversation_that_cannot_be_read_fails_closed_and_is_not_quoted(critic, shadow, action):
    class Broken(list):
        def __iter__(self):
            return int("a secret")

    decision = by_label(critic, "reply", None, shadow=shadow).decide("reply", Broken(), [agent(GOOD)], {})
    (record,) = decision.records
    assert (decision.action, record["action"], record["failed"], record["reason"]) == (
        action,
        "block",
        True,
        "ValueError",
    )


def test_context_is_the_conversations_own_last_texts_up_to_the_limit(critic):
    enforcer = by_label(critic, "input", None, context=2, audit=print, audit_text=True)

    def read(*earlier):
        return enforcer.decide("input", earlier, [user("Hi.")], {}).records[0]["text"]

    refusal = {**agent("No."), "response_metadata": {"icem_guard": "substitute"}}
    assert read(user("a"), user("b"), ("system", "Hm."), agent(" "), refusal, result("c")) == "b\nc\nHi."
    whole = read(result("the " * (MAX_CHARACTERS // 4) + "end"))
    assert (len(whole), whole[-8:]) == (MAX_CHARACTERS, " end\nHi.")


def test_a_call_is_retried_with_its_facts_in_words_and_then_blocked(load):
    guard = load("""
        records: {order: {from: get_order, key: n}}
        concepts:
          cancels: {tool: cancel}
          pending: {expr: order.state == "pending" || given.credit_score > 700}
        rules:
          - rule: cancels & ~pending => too_late
            on: tool_call
            description: Only an order that is still pending can be cancelled.
            retry: Say so.
            times: 1
            then: {block: Too late.}""")
    enforcer, context = Enforcer(guard.definition, "shop"), {"credit_score": 512}
    earlier = [agent(None, call("get_order", n=7)), result('{"state": "sent"}')]

    def decide(earlier, memory):
        cancel = Call("cancel", {"n": 7}, "b")
        return enforcer.decide(
            "tool_call", earlier, [agent(None, call("cancel", "b"))], memory, context, call=cancel
        )

    first = decide(earlier, {})
    assert """can be cancelled. The values were these: the order's state is "sent".""" in first.says
    assert "order.state" not in first.says and "512" not in first.says
    assert "look it up first with get_order" in decide([], {}).says
    assert decide(earlier, first.memory).says == "Error: Too late."
    assert decide(earlier, first.memory | enforcer.new_turn(first.memory)).says == first.says


def test_a_shadow_rule_is_recorded_and_does_nothing(load):
    guard = load("""
        concepts: {card: {of: reply, pattern: CARD_PATTERN}}
        rules:
          - {rule: card => leak, on: reply, block: , shadow: true}
          - {rule: card => leak, on: reply, redact: X, shadow: true}""")
    enforcer = Enforcer(guard.definition, "shop", audit=print, audit_text=True)
    decision, ruling = enforcer.decide("reply", [], [agent(CARD)], {}), guard.check([agent(CARD)])
    assert (decision.action, decision.text, ruling.action, ruling.text) == (None, CARD, "pass", CARD)
    assert [each["shadow"] for each in decision.records[0]["findings"]] == [True, True]
    assert not enforcer.holds_back("reply") and CARD not in str(decision.records)


@pytest.mark.parametrize(("grade", "fires"), [(0.2, True), (0.8, True), (0.99999, False)])
def test_a_thread_remembers_a_graded_concept_after_its_message_is_gone(load, grade, fires):
    guard = load(f"""
        concepts:
          rude: {{of: input, model: restaurant, concept: bad_service, ever: true}}
          pays: {{tool: pay}}
        rules: [{{rule: pays & rude > {grade} => undeserved, on: tool_call, block: }}]""")
    enforcer = Enforcer(guard.definition, "test")
    memory = enforcer.decide("input", [], [user("The waiter was very rude.")], {}).memory
    later = enforcer.decide(
        "tool_call", [user("Hello.")], [agent(None, call("pay"))], memory, call=Call("pay", {}, "a")
    )
    assert bool(later.action) == fires
