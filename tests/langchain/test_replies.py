import json

import pytest

from icem_guard import ICEMError, Verdict
from icem_guard.cli import main
from icem_guard.langchain import ICEMChain, ICEMToolkit
from tests.support import MIXED_REVIEW, SMALL_LLM, SMALL_NLI
from tests.support.chat_server import scripted_chat

pytestmark = pytest.mark.slow
MANAGER = "Reply to the diner as the manager."
QUESTION = {"review": MIXED_REVIEW, "rule": "bad_service & ~bad_noise => negative"}
EXPLANATION = json.dumps({"label": "negative", "explanation": "The waiter was rude, so the service was bad."})
SORRY, ACTION = "I am sorry that your waiter was rude.", "We will take it up with the team."
GOOD = f"{SORRY} {ACTION}"


def remote(replies, prompts):
    script = iter(replies)

    def answer(prompt):
        if "\nLabel: " in prompt:
            return EXPLANATION
        prompts.append(prompt)
        reply = next(script)
        return json.dumps({"reply": reply}) if isinstance(reply, str) else reply

    return scripted_chat(answer)


def ask(model, replies, question=QUESTION, **options):
    """The verdict, and the prompts for a reply that a remote service received."""
    prompts = []
    with remote(replies, prompts) as chat:
        chain = ICEMChain(model, llm=chat, checker=SMALL_NLI, instruction=MANAGER, **options)
        return chain.invoke(question), prompts


def failed(verdict):
    return [check.name for check in verdict.checks if not check.passed]


@pytest.fixture
def guard(tmp_path):
    path = tmp_path / "guard.yaml"
    path.write_text(
        """
concepts:
  team: {of: reply, pattern: team}
  rude: {of: reply, pattern: rude}
rules:
  - {rule: team => blame, on: reply, retry: Leave the staff out of it.}
  - {rule: rude => insult, on: reply, redact: curt}
"""
    )
    return path


def test_a_large_llm_writes_the_reply_whole_from_the_cited_concepts_guidance(restaurant):
    verdict, [prompt] = ask(restaurant, [f"{SORRY}\n\n{ACTION}"])
    assert (verdict.reply, failed(verdict)) == (f"{SORRY}\n\n{ACTION}", [])
    guidance = {name: concept.guidance for name, concept in restaurant.task.concepts.items()}
    assert [name for name in guidance if guidance[name] in prompt] == ["bad_service"]
    assert QUESTION["rule"] in prompt and f'"{verdict.reasons[0].quote}"' in prompt
    assert Verdict.model_validate_json(verdict.model_dump_json()) == verdict


@pytest.mark.parametrize(
    ("sentence", "check"),
    [
        ("We are glad that the pasta was superb.", "reply_scope"),
        ("I have spoken to Marco about it.", "reply_facts"),
        ("Call us on 555 0100.", "reply_facts"),
        ("I am sorry that he spilled hot coffee on your new coat.", "reply_facts"),
    ],
)
def test_a_failing_sentence_is_written_again_and_then_left_out(restaurant, sentence, check):
    verdict, prompts = ask(restaurant, [f"{SORRY} {sentence} {ACTION}"] * 3)
    assert (verdict.reply, failed(verdict), len(prompts)) == (GOOD, [check], 3)
    assert [one.outcome for one in verdict.reply_sentences] == ["written", "left_out", "written"]
    assert verdict.reply_sentences[1].fault in prompts[1]
    assert any("was left out" in note for note in verdict.notes)
    verdict, _ = ask(restaurant, [f"{SORRY} {sentence}", GOOD])
    assert (verdict.reply, failed(verdict)) == (GOOD, [])
    assert [one.outcome for one in verdict.reply_sentences] == ["written", "rewritten"]


def test_a_general_concept_may_be_answered_in_the_words_of_its_quote(restaurant):
    thanks = "Thank you for telling us that the pasta was superb."
    verdict, _ = ask(
        restaurant,
        [thanks] * 3,
        {"review": "The pasta was superb.", "rule": "good_overall => negative"},
        retries=0,
    )
    assert verdict.reply == thanks


def test_a_point_that_is_missed_gets_a_plain_sentence(restaurant):
    verdict, _ = ask(restaurant, ["Thank you for your review."] * 3)
    assert verdict.reply == f"Thank you for your review. We apologise for the service. {ACTION}"
    assert failed(verdict) == ["reply_points"]


def test_a_guard_refuses_and_redacts_at_every_level_and_in_plain_sentences_too(restaurant, guard):
    for control in ("prompt", "verified"):
        verdict, prompts = ask(restaurant, [GOOD] * 3, guard=guard, control=control)
        assert verdict.reply == "I am sorry that your waiter was curt."
        assert "reply_guard" in failed(verdict)
        assert "Leave the staff out of it." in prompts[1]


def test_a_reply_that_breaks_a_rule_only_as_a_whole_is_withheld(restaurant, guard):
    guard.write_text(
        guard.read_text().split("rules:")[0] + "rules: [{rule: team & rude => x, on: reply, block: No.}]"
    )
    verdict, _ = ask(restaurant, [GOOD], guard=guard)
    assert (verdict.reply, verdict.reply_sentences, failed(verdict)) == (None, [], ["reply_guard"])


def test_a_rule_on_what_a_reply_lacks_is_not_held_against_each_sentence(restaurant, guard):
    guard.write_text(
        guard.read_text().split("rules:")[0] + "rules: [{rule: ~team => x, on: reply, block: No.}]"
    )
    assert ask(restaurant, [GOOD], guard=guard)[0].reply == GOOD
    assert ask(restaurant, [SORRY], guard=guard, control="constrained")[0].reply is None


def test_the_support_guard_keeps_a_promise_of_money_out(restaurant):
    verdict, _ = ask(
        restaurant,
        [f"{GOOD} We will refund your bill in full."] * 3,
        guard="support-guard",
        control="constrained",
    )
    assert verdict.reply == GOOD


def test_no_decision_has_no_reply_and_a_failed_service_is_an_error(restaurant):
    verdict, prompts = ask(restaurant.with_policy({"min_confidence": 1}), [], MIXED_REVIEW)
    assert (verdict.label, verdict.reply, prompts) == (None, None, [])
    with pytest.raises(ICEMError, match="401"):
        ask(restaurant, [401])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"instruction": " "}, "instruction is empty"),
        ({"instruction": "x" * 2001}, "limit is 2,000"),
        ({"guard": "support-guard"}, "needs an instruction"),
        ({"instruction": MANAGER, "guard": "suport-guard"}, "Did you mean 'support-guard'"),
    ],
)
def test_a_bad_instruction_or_guard_is_refused_when_loading(restaurant, options, message):
    with pytest.raises(ICEMError, match=message):
        ICEMChain(restaurant, **options)


def test_a_guard_with_no_rule_for_replies_is_refused(restaurant, guard):
    guard.write_text(guard.read_text().replace(": reply", ": input").replace("retry", "block"))
    with pytest.raises(ICEMError, match="would check nothing"):
        ICEMChain(restaurant, instruction=MANAGER, guard=guard)


def test_an_agent_gets_the_reply_as_a_tool(restaurant):
    with remote([GOOD], []) as chat:
        tool = ICEMToolkit(restaurant, llm=chat, instruction=MANAGER).get_tools()[-1]
        assert tool.invoke({"text": MIXED_REVIEW, "rule": QUESTION["rule"]}) == GOOD
    assert tool.name == "restaurant_reply" and MANAGER in tool.description


def test_editing_the_rule_changes_a_small_llms_reply(critic, small_llm):
    chain = ICEMChain(critic, llm=SMALL_LLM, checker=SMALL_NLI, instruction=MANAGER, retries=0)
    own, edited = chain.compare(QUESTION)
    assert "hank" in own.reply and not any(word in own.reply for word in ("sorry", "waiter", "service"))
    assert edited.reply.endswith(ACTION) and not any(
        word in edited.reply for word in ("pasta", "food", "nois")
    )
    assert "written" in (own.reply_sentences[0].outcome, edited.reply_sentences[0].outcome)
    *drafts, last = chain.stream(QUESTION)
    assert last == edited
    assert [(draft.final, draft.reply) for draft in drafts] == [(False, None)] * 2


def test_the_command_prints_the_reply(small_llm, capsys):
    options = ["--llm", SMALL_LLM, "--control", "constrained", "--instruction", MANAGER]
    with pytest.raises(SystemExit):
        main(["explain", "restaurant", "The waiter was rude.", *options])
    assert "\n  Reply: " in capsys.readouterr().out
