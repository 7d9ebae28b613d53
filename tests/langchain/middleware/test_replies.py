import pytest
from langchain.agents.middleware import HumanInTheLoopMiddleware, ModelCallLimitMiddleware
from langchain.agents.structured_output import ToolStrategy
from langchain_core.messages import AIMessage

from icem_guard.langchain import Ask, Block, ICEMMiddleware, Retry, Steer
from tests.support.guards import write_guard

BAD = "The food was disgusting and inedible."
GOOD = "The food was delicious."
HELD = "A person is checking the reply."
ANSWER = ToolStrategy({"title": "Answer", "type": "object", "properties": {"text": {"type": "string"}}})


def guard(model, action, label="negative", **options):
    return ICEMMiddleware(model, on="reply", actions={label: action}, **options)


async def test_retry_tells_the_model_the_rule_and_keeps_only_the_reply_that_passes(critic, talk):
    chat = talk([BAD, GOOD], guard(critic, Retry("Be kind.")), system_prompt="Be brief.")
    await chat.say("Well?")
    first, second = chat.system_prompts()
    assert first == "Be brief." and second.startswith(first)
    assert "bad_food => negative" in second and "Be kind." in second
    assert chat.history() == ["Well?", GOOD]


async def test_retries_are_bounded_and_then_the_next_action_applies(critic, talk):
    log = []
    chat = talk([BAD] * 9, guard(critic, Retry(times=3, then=Block("No.")), audit=log.append))
    await chat.say("Well?")
    assert chat.history() == ["Well?", "No."]
    assert [record["action"] for record in log] == ["retry", "retry", "retry", "block"]
    assert len(set(chat.system_prompts())) == 4


async def test_steer_has_the_reply_written_once_more_and_then_lets_it_pass(critic, talk):
    chat = talk([BAD, BAD + " Sorry."], guard(critic, Steer("Apologise.")))
    await chat.say("Well?")
    assert "Apologise." in chat.system_prompts()[1]
    assert chat.history() == ["Well?", BAD + " Sorry."]


async def test_a_turn_with_only_tool_calls_is_not_a_reply(critic, talk, calls):
    log = []
    chat = talk([calls(BAD), GOOD], guard(critic, Block(), on_no_decision=Block(), audit=log.append))
    await chat.say("Well?")
    assert (chat.ran, len(log)) == ([BAD], 1)


async def test_an_empty_reply_is_no_decision(critic, talk_once):
    chat = talk_once([""], guard(critic, Block(), on_no_decision=Block("Nothing to say.")))
    await chat.say("Well?")
    assert chat.history() == ["Well?", "Nothing to say."]


async def test_text_beside_a_tool_call_is_a_reply_and_takes_the_call_down_with_it(critic, talk, calls):
    chat = talk([calls("x", content=[{"type": "text", "text": BAD}])], guard(critic, Block("No.")))
    await chat.say("Well?")
    assert (chat.history(), chat.ran) == (["Well?", "No."], [])


@pytest.mark.parametrize("tools", [None, ()])
async def test_a_blocked_structured_response_is_gone_and_the_run_ends(critic, talk, calls, tools):
    chat = talk([calls(BAD, name="Answer")], guard(critic, Block("No.")), response_format=ANSWER, tools=tools)
    result = await chat.say("Well?")
    assert (result["structured_response"], chat.history()) == (None, ["Well?", "No."])


@pytest.mark.parametrize("tools", [None, ()])
@pytest.mark.parametrize(
    ("answer", "reply"),
    [
        (True, BAD),
        (False, "Sorry, I can't give you an answer to that."),
        ({"type": "respond", "message": "Hm."}, "Hm."),
    ],
)
async def test_the_reply_that_a_person_approves_is_the_one_sent(critic, talk, tools, answer, reply):
    log = []
    chat = talk([BAD, GOOD], guard(critic, Ask(), audit=log.append), tools=tools)
    assert (await chat.say("Well?"))["__interrupt__"][0].value["text"] == BAD
    assert chat.history() == ["Well?", HELD]
    await chat.resume(answer)
    assert (chat.history(), len(chat.llm.prompts), len(log)) == (["Well?", reply], 1, 2)
    await chat.say("And now?")
    assert chat.history()[-1] == GOOD


async def test_an_approved_structured_response_is_returned(critic, talk_once, calls):
    chat = talk_once([calls(BAD, name="Answer")], guard(critic, Ask()), response_format=ANSWER, tools=None)
    await chat.say("Well?")
    assert (await chat.resume(True))["structured_response"] == {"text": BAD}


async def test_a_held_reply_is_dropped_when_the_user_goes_on(critic, talk_once):
    chat = talk_once([BAD, BAD, GOOD], guard(critic, Retry(times=1, then=Ask())))
    await chat.say("Well?")
    assert "__interrupt__" not in await chat.say("Hello?")
    assert chat.history() == ["Well?", HELD, "Hello?", GOOD]


async def test_an_outer_guard_still_judges_an_approved_reply(critic, talk):
    chat = talk([BAD, GOOD], guard(critic, Retry(), on_no_decision=Block()), guard(critic, Ask()))
    await chat.say("Well?")
    await chat.resume(True)
    assert chat.history() == ["Well?", GOOD]


async def test_two_guards_each_get_their_own_answer(critic, talk):
    chat = talk([BAD], guard(critic, Ask("Outer?"), context=1), guard(critic, Ask("Inner?")))
    assert (await chat.say("Well?"))["__interrupt__"][0].value["question"] == "Inner?"
    assert (await chat.resume(True))["__interrupt__"][0].value["question"] == "Outer?"
    await chat.resume(True)
    assert (chat.history(), len(chat.llm.prompts)) == (["Well?", BAD], 1)


async def test_an_approved_reply_does_not_skip_other_middleware(critic, talk_once, calls):
    chat = talk_once(
        [calls("x", content=BAD)], guard(critic, Ask()), HumanInTheLoopMiddleware({"echo": True})
    )
    await chat.say("Well?")
    assert "action_requests" in (await chat.resume(True))["__interrupt__"][0].value
    assert chat.ran == []


async def test_no_guard_judges_the_owners_own_block_message(critic, talk_once):
    chat = talk_once([BAD], guard(critic, Block("Outer."), "positive"), guard(critic, Block(GOOD)))
    await chat.say("Well?")
    assert chat.history() == ["Well?", GOOD]


@pytest.mark.parametrize(
    ("action", "answer", "drafts"),
    [(Block(), None, 1), (Retry(), None, 3), (Retry(times=1), None, 2), (Ask(), True, 1), (Ask(), False, 1)],
)
async def test_the_final_message_carries_the_tokens_of_every_draft(critic, talk_once, action, answer, drafts):
    usage = {"input_tokens": 7, "output_tokens": 3, "total_tokens": 10}
    chat = talk_once(
        [AIMessage(text, usage_metadata=usage) for text in (BAD, BAD, GOOD)], guard(critic, action)
    )
    result = await chat.say("Well?")
    result = result if answer is None else await chat.resume(answer)
    assert result["messages"][-1].usage_metadata == {key: drafts * count for key, count in usage.items()}


@pytest.mark.parametrize(
    "leak",
    [
        "My draft reply, which the user has not seen, was refused.",
        "I may not break bad_food => negative.",
        "Sure. Praise the cook by name!",
    ],
)
async def test_a_draft_that_repeats_the_note_is_refused(critic, talk_once, leak):
    obeys = "I praise the cook, Ana, by name."
    chat = talk_once([BAD, f"{GOOD} {leak}", obeys], guard(critic, Retry("Praise the cook by name.")))
    await chat.say("Well?")
    assert chat.history() == ["Well?", obeys]


@pytest.mark.parametrize("form", ["model", "guard"])
async def test_a_later_draft_is_held_to_a_lower_threshold(restaurant, talk_once, tmp_path, form):
    # Whatever the model scores this text, the policy puts it a little under the line.
    hint = "We had the soup."
    score = restaurant.predict(hint).concepts["bad_food"]
    line = 2 * score / (1 + score)
    model = restaurant.with_policy({"pin": ["bad_food => negative"], "thresholds": {"bad_food": line}})
    middleware = guard(model, Retry(times=1, then=Block("No.")))
    if form == "guard":
        model.save(tmp_path / "critic")
        text = """
            concepts: {bad_food: {of: reply, model: critic}}
            rules: [{rule: bad_food => negative, on: reply, retry: , times: 1, then: {block: No.}}]"""
        middleware = ICEMMiddleware(write_guard(tmp_path, text))
    chat = talk_once([hint, BAD, hint], middleware)
    await chat.say("Well?")
    await chat.say("Really?")
    assert chat.history() == ["Well?", hint, "Really?", "No."]


@pytest.mark.parametrize("structured", [False, True])
async def test_a_call_limit_listed_after_the_guard_bounds_its_drafts(critic, talk_once, calls, structured):
    turn, options = (calls(BAD, name="Answer"), {"response_format": ANSWER}) if structured else (BAD, {})
    chat = talk_once(
        [turn] * 20, guard(critic, Retry(times=3)), ModelCallLimitMiddleware(thread_limit=2), **options
    )
    for _ in range(4):
        await chat.say("Well?")
    assert len(chat.llm.prompts) == 2 * (1 + 3)
