"""A model's labels as actions, with no agent framework."""

import pytest

from icem_guard.guard.actions import Ask, Block, Redact, Retry, Steer, action_name, strictness
from icem_guard.guard.judge import Case, Tried
from icem_guard.guard.label_judge import LabelJudge, with_context
from icem_guard.logic.texts import MAX_CHARACTERS
from tests.support.guards import agent, result, user

BAD = "The food was disgusting and inedible."
GOOD = "The food was delicious."


def test_a_label_gets_its_action_and_the_rule_in_words(critic):
    judge = LabelJudge(critic, "reply", {"negative": Block()})
    caught, passed = (judge.judge(Case("reply", text)) for text in (BAD, GOOD))
    assert (caught.action, caught.record["action"]) == (Block(), "block")
    assert caught.finding == "If the food was bad, the label is negative. (Rule: bad_food => negative)"
    assert (passed.action, passed.record["action"], passed.memory) == (None, "pass", {})


@pytest.mark.parametrize(
    ("action", "tried", "left"),
    [
        (Retry(times=2, then=Ask()), Tried(retries=1), Retry(times=2, then=Ask())),
        (Retry(times=2, then=Ask()), Tried(retries=2), Ask()),
        (Steer("Be kind."), Tried(), Steer("Be kind.")),
        (Steer("Be kind."), Tried(steered=True), None),
        (Block(), Tried(steered=True, retries=9), Block()),
    ],
)
def test_an_action_that_is_used_up_gives_way(critic, action, tried, left):
    judge = LabelJudge(critic, "reply", {"negative": action})
    assert judge.judge(Case("reply", BAD, tried=tried)).action == left


def test_the_order_of_strictness():
    actions = sorted([Block(), Redact("X"), None, Ask(), Steer("Be kind."), Retry()], key=strictness)
    assert list(map(action_name, actions)) == ["pass", "steer", "redact", "retry", "ask", "block"]


def test_a_sticky_action_stands_unless_the_new_one_is_as_strict(critic):
    judge = LabelJudge(critic, "input", {"negative": Ask("Old?")}, sticky=frozenset(["negative"]))
    memory = judge.judge(Case("input", BAD)).memory
    later, again = (judge.judge(Case("input", text, memory=memory)) for text in (GOOD, BAD))
    assert (later.action, later.record["sticky"]["rule"]) == (Ask("Old?"), "bad_food => negative")
    assert again.record["sticky"] is None
    # Threads that the first release saved hold this key.
    assert list(memory) == ["sticky/restaurant/input/live/negative"]


@pytest.mark.parametrize(("shadow", "action"), [(False, Block()), (True, None)])
def test_a_conversation_that_cannot_be_read_fails_closed_and_is_not_quoted(critic, shadow, action):
    class Broken(list):
        def __reversed__(self):
            return int("a secret")

    decision = LabelJudge(critic, "reply", {}, context=1, shadow=shadow).judge(Case("reply", GOOD, Broken()))
    assert (decision.action, decision.record["action"], decision.record["failed"]) == (action, "block", True)
    assert decision.record["reason"] == "ValueError"


def test_context_is_the_conversations_own_last_texts_and_nothing_older_is_touched():
    refusal = {**agent("No."), "response_metadata": {"icem_guard": "substitute"}}
    earlier = [
        "not a message",
        user("b"),
        {"role": "system", "content": "Hm."},
        agent(" "),
        refusal,
        result("c"),
    ]
    assert with_context("d", earlier, 2) == "b\nc\nd"
    assert with_context("d", earlier, 0) is None


def test_context_past_the_limit_is_read_from_its_end():
    whole = with_context("Hi.", [result("a" * MAX_CHARACTERS + " end\ud800")], 2)
    assert (len(whole), whole[-9:]) == (MAX_CHARACTERS, " end?\nHi.")
