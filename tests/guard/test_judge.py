"""The guard's core, with no agent framework."""

import subprocess
import sys

import pytest

from icem_guard.guard.actions import Ask, Block, Retry, Steer
from icem_guard.guard.judge import Ruling, StageGuard, strictest
from icem_guard.guard.texts import Said

BAD = "The food was disgusting and inedible."
GOOD = "The food was delicious."


def test_the_core_loads_no_agent_framework():
    code = "import sys; from icem_guard.guard import judge, options, replay; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert [name for name in loaded if name.startswith(("langchain", "langgraph", "torch"))] == []


def test_a_label_gets_its_action_and_the_rule_in_words(critic):
    guard = StageGuard(critic, "reply", {"negative": Block()})
    caught, passed = (guard.judge(text, [], {}) for text in (BAD, GOOD))
    assert (caught.action, caught.record["action"]) == (Block(), "block")
    assert caught.finding == "If the food was bad, the label is negative. (Rule: bad_food => negative)"
    assert (passed.action, passed.record["action"], passed.memory) == (None, "pass", {})


@pytest.mark.parametrize(
    ("action", "tried", "left"),
    [
        (Retry(times=2, then=Ask()), {"retries": 1}, Retry(times=2, then=Ask())),
        (Retry(times=2, then=Ask()), {"retries": 2}, Ask()),
        (Steer("Be kind."), {}, Steer("Be kind.")),
        (Steer("Be kind."), {"steered": True}, None),
        (Block(), {"steered": True, "retries": 9}, Block()),
    ],
)
def test_an_action_that_is_used_up_gives_way(critic, action, tried, left):
    assert StageGuard(critic, "reply", {"negative": action}).judge(BAD, [], {}, **tried).action == left


def test_the_strictest_action_wins(critic):
    actions = [None, Steer("Be kind."), Retry(), Ask(), Block()]
    rulings = [Ruling(action, "", {}, {}) for action in actions]
    for count in range(1, len(actions) + 1):
        assert (
            strictest(rulings[:count]).action
            == strictest(rulings[count - 1 :: -1]).action
            == actions[count - 1]
        )


def test_a_sticky_action_stands_unless_the_new_one_is_as_strict(critic):
    guard = StageGuard(critic, "input", {"negative": Ask("Old?")}, sticky=frozenset(["negative"]))
    memory = guard.judge(BAD, [], {}).memory
    later, again = (guard.judge(text, [], memory) for text in (GOOD, BAD))
    assert (later.action, later.record["sticky"]["rule"]) == (Ask("Old?"), "bad_food => negative")
    assert again.record["sticky"] is None
    # Threads that the first release saved hold this key.
    assert list(memory) == ["sticky/restaurant/input/live/negative"]


@pytest.mark.parametrize(("shadow", "action"), [(False, Block()), (True, None)])
def test_a_conversation_that_cannot_be_read_fails_closed_and_is_not_quoted(critic, shadow, action):
    earlier = (Said("user", int(text)) for text in ["a secret"])
    ruling = StageGuard(critic, "reply", {}, context=1, shadow=shadow).judge(GOOD, earlier, {})
    assert (ruling.action, ruling.record["action"], ruling.record["failed"]) == (action, "block", True)
    assert ruling.record["reason"] == "ValueError"
