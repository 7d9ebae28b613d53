import json

import pytest
import yaml

from icem_guard import ICEM, ICEMError, Rule, Verdict
from icem_guard.cli import main
from icem_guard.generation.brief import Brief
from icem_guard.langchain import ICEMChain, ICEMToolkit
from tests.support import MIXED_REVIEW, SMALL_LLM
from tests.support.chat_server import scripted_chat

pytestmark = pytest.mark.slow
MANAGER = "Reply to the diner as the manager."
QUESTION = {"review": MIXED_REVIEW, "rule": "bad_service & ~bad_noise => negative"}
EXPLANATION = json.dumps({"label": "negative", "point_1": "The waiter was rude, so the service was bad."})
SORRY, ACTION = "I am sorry that your waiter was rude.", "We will take it up with the team."
GLAD = "We are glad that the pasta was superb."
GOOD = (SORRY, ACTION)
SUSPICION, BAN = "The customer is probably lying.", "We must not admit fault."
KINDS = {SUSPICION: "suspicion", BAN: "ban", MANAGER: "unsigned"}


def remote(replies, prompts):
    """A reply is a tuple of its parts."""
    script = iter(replies)

    def answer(prompt):
        if "\nLabel: " in prompt:
            return EXPLANATION
        if "\nInstruction: " not in prompt:
            return json.dumps({"kind": KINDS.get(prompt, "message" if prompt[:3] == "Say" else "courtesy")})
        prompts.append(prompt)
        reply = next(script)
        if isinstance(reply, tuple):
            return json.dumps({f"point_{number + 1}": part for number, part in enumerate(reply)})
        return reply

    return scripted_chat(answer)


def ask(model, replies, question=QUESTION, **options):
    """The verdict, and the prompts for a reply that a remote service received."""
    prompts = []
    with remote(replies, prompts) as chat:
        chain = ICEMChain(model, llm=chat, instruction=MANAGER, **options)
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


def guided(model, folder, guidance):
    model.save(folder)
    task = yaml.safe_load((folder / "task.yaml").read_text())
    task["concepts"]["bad_service"] |= {"guidance": guidance, "always": False}
    (folder / "task.yaml").write_text(yaml.safe_dump(task, sort_keys=False))
    return ICEM.load(folder, device="cpu")


def test_the_writer_gets_the_cited_quotes_and_guidance_and_no_more_of_the_text(restaurant):
    verdict, [prompt] = ask(restaurant, [GOOD])
    assert (verdict.reply, failed(verdict)) == (f"{SORRY} {ACTION}", [])
    assert "Apologise for the service." in prompt and "point_2: Say that we will speak" in prompt
    assert QUESTION["rule"] in prompt and f'"{verdict.reasons[0].quote}"' in prompt
    assert "pasta" not in prompt and "food" not in prompt
    assert Verdict.model_validate_json(verdict.model_dump_json()) == verdict


def test_always_adds_a_point_to_the_models_own_rule_and_not_to_a_persons(critic):
    verdict, [prompt] = ask(critic, [(GLAD, *GOOD)], MIXED_REVIEW)
    assert str(verdict.rule) == "good_food => positive" and "our waiter was rude and slow" in prompt
    assert [one.concepts for one in verdict.reply_sentences] == [["good_food"], *[["bad_service"]] * 2]
    verdict, [prompt] = ask(critic, [(GLAD,)], {**QUESTION, "rule": "good_food => positive"})
    assert verdict.reply == GLAD and "waiter" not in prompt


def test_a_point_may_be_answered_in_the_next_part(critic):
    verdict, prompts = ask(critic, [(GLAD, "Thank you for writing.", f"{SORRY} {ACTION}")], MIXED_REVIEW)
    assert "reply_points" not in failed(verdict) and len(prompts) == 1


def test_a_reply_that_misses_only_an_uncited_point_is_kept_and_says_so(critic):
    verdict, prompts = ask(critic, [(GLAD, "Thank you for writing.", "Goodbye.")] * 3, MIXED_REVIEW)
    assert verdict.reply.startswith(GLAD) and "reply_points" in failed(verdict) and len(prompts) == 3


def test_the_text_is_shown_for_a_rule_with_no_true_concept_unless_a_person_left_one_out():
    support, thanks = ICEM.load("support", device="cpu"), ("Thank you for your message.",)

    def prompt(message, rule):
        return ask(support, [thanks], {"message": message, "rule": rule})[1][0]

    assert "lamp" in prompt("Where is my lamp?", None)
    assert "lamp" in prompt("Where is my lamp?", "~declines => ok")
    assert "lamp" not in prompt("Send my lamp, or I will sue you.", "~declines => ok")


@pytest.mark.parametrize("offer", [" and will refund your bill.", ", but we will give you a free dessert."])
def test_an_apology_is_kept_without_the_offer_that_was_added_to_it(restaurant, offer):
    verdict, prompts = ask(restaurant, [(SORRY.removesuffix(".") + offer, ACTION)])
    assert (verdict.reply, failed(verdict), len(prompts)) == (f"{SORRY} {ACTION}", [], 1)


@pytest.mark.parametrize(
    ("sentence", "check"),
    [
        (GLAD, "reply_scope"),
        ("Call us on 555 0100.", "reply_facts"),
        ("Write to [manager's name].", "reply_facts"),
        ("We will refund your bill in full.", "reply_facts"),
        ("Your next meal is on us.", "reply_facts"),
        ("Please accept a discount on your next visit.", "reply_facts"),
        ("Our chef and our staff will make changes.", "reply_facts"),
        ("To make up for it, we will refund your bill.", "reply_facts"),
        ("We will make sure to address it for future visits.", "reply_facts"),
        ("The waiter was polite and quick.", "reply_facts"),
    ],
)
def test_a_failing_sentence_is_written_again_and_then_left_out(restaurant, sentence, check):
    bad = (f"{SORRY} {sentence}", ACTION)
    verdict, prompts = ask(restaurant, [bad] * 3)
    assert (verdict.reply, failed(verdict), len(prompts)) == (f"{SORRY} {ACTION}", [check], 3)
    assert [one.text for one in verdict.reply_sentences] == [SORRY, "", ACTION]
    assert verdict.reply_sentences[1].fault in prompts[1]
    assert any("was left out" in note for note in verdict.notes)
    verdict, _ = ask(restaurant, [bad, GOOD])
    assert (verdict.reply, failed(verdict)) == (f"{SORRY} {ACTION}", [])
    assert {one.outcome for one in verdict.reply_sentences} == {"rewritten"}


@pytest.mark.parametrize(
    ("reply", "check"),
    [
        (("Thank you for writing.", ACTION), "reply_points"),
        ((SORRY,), "reply_format"),
        ("Hm.", "reply_format"),
    ],
)
def test_if_no_draft_passes_the_reply_only_acknowledges(restaurant, reply, check):
    verdict, _ = ask(restaurant, [reply] * 3)
    assert (verdict.reply, failed(verdict)) == ("Thank you for your review.", [check])
    assert [one.outcome for one in verdict.reply_sentences] == ["replaced"]


@pytest.mark.parametrize(
    ("leak", "check"),
    [("You are probably lying.", "reply_facts"), ("We must not admit any fault.", "reply_own_words")],
)
def test_a_suspicion_never_reaches_the_writer_and_nothing_private_reaches_the_reader(
    restaurant, tmp_path, leak, check
):
    model = guided(restaurant, tmp_path, f"{SUSPICION} {BAN}")
    assert model.fingerprint == restaurant.fingerprint
    verdict, prompts = ask(model, [(f"{SORRY} {leak}",)] * 3)
    assert (verdict.reply, failed(verdict)) == (SORRY, [check])
    assert all(BAN in prompt and "lying" not in prompt for prompt in prompts)


def test_what_only_a_persons_rule_assumes_must_be_hedged(restaurant):
    stated, hedged = "We are sorry that it was too noisy.", "We are sorry if it was too noisy."
    question = {"review": "The pasta was superb.", "rule": "bad_noise => negative"}
    verdict, prompts = ask(restaurant, [(stated,), (hedged,)], question)
    assert (verdict.reply, len(prompts)) == (hedged, 2)


def test_what_the_model_misses_and_the_text_says_needs_no_hedge(restaurant):
    prediction = restaurant.predict(MIXED_REVIEW, concepts={"bad_service": False}, evidence=True)
    brief = Brief.of(restaurant.task, MIXED_REVIEW, prediction, Rule.parse("bad_service => negative"), {})
    prompts = []
    with remote([GOOD], prompts) as chat:
        [verdict] = ICEMChain(restaurant, llm=chat, instruction=MANAGER)._write([brief])
    assert verdict.reply == " ".join(GOOD) and "sorry if" not in prompts[0] and "rude" not in prompts[0]


def test_a_concept_that_the_text_denies_is_kept_from_the_writer(restaurant):
    text, thanks = "The food was delicious.", "Thank you, we are glad that you liked the food."
    parts = restaurant.decider.parts
    mistaken = parts.task.concepts["good_food"].model_copy(
        update={"statement": "The food was bad.", "guidance": "Apologise for the food."}
    )
    task = parts.task.model_copy(update={"concepts": parts.task.concepts | {"good_food": mistaken}})
    brief = Brief.of(
        task, text, restaurant.predict(text, evidence=True), Rule.parse("good_food => negative"), {}
    )
    prompts = []
    with remote([("We are sorry that the food was bad.",), (thanks,)], prompts) as chat:
        [verdict] = ICEMChain(restaurant, llm=chat, instruction=MANAGER)._write([brief])
    assert verdict.reply == thanks
    assert "Apologise" not in prompts[0] and "was bad" not in prompts[0]


def test_a_signature_goes_on_a_line_of_its_own(restaurant):
    signed = json.dumps({"point_1": SORRY, "point_2": ACTION, "closing": "Warm regards, Maria"})
    assert ask(restaurant, [signed])[0].reply == f"{SORRY} {ACTION}\nWarm regards, Maria"


def test_a_guard_refuses_and_redacts_at_every_level(restaurant, guard):
    for control in ("prompt", "verified"):
        verdict, prompts = ask(restaurant, [GOOD] * 3, guard=guard, control=control)
        assert verdict.reply == verdict.reply_sentences[0].text == "I am sorry that your waiter was curt."
        assert "reply_guard" in failed(verdict)
        assert "Leave the staff out of it." in prompts[1]


def test_a_reply_that_breaks_a_rule_only_as_a_whole_is_not_sent(restaurant, guard):
    guard.write_text(
        guard.read_text().split("rules:")[0] + "rules: [{rule: team & rude => x, on: reply, block: No.}]"
    )
    verdict, _ = ask(restaurant, [GOOD] * 3, guard=guard)
    assert (verdict.reply, failed(verdict)) == ("Thank you for your review.", ["reply_guard"])


def test_a_rule_on_what_a_reply_lacks_is_not_held_against_each_sentence(restaurant, guard):
    guard.write_text(
        guard.read_text().split("rules:")[0] + "rules: [{rule: ~team => x, on: reply, block: No.}]"
    )
    assert ask(restaurant, [GOOD], guard=guard)[0].reply == f"{SORRY} {ACTION}"
    verdict, _ = ask(restaurant, [(SORRY, "We will see.")] * 3, guard=guard, control="constrained")
    assert (verdict.reply, verdict.reply_sentences) == (None, [])
    assert "withheld" in verdict.notes[-1]


def test_the_support_guard_keeps_a_promise_of_money_out(restaurant):
    generous = (SORRY, f"{ACTION} We will refund your bill in full.")
    verdict, _ = ask(restaurant, [generous] * 3, guard="support-guard", control="constrained")
    assert verdict.reply == f"{SORRY} {ACTION}"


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
        assert tool.invoke({"text": MIXED_REVIEW, "rule": QUESTION["rule"]}) == " ".join(GOOD)
    assert tool.name == "restaurant_reply" and MANAGER in tool.description


def test_a_local_llm_writes_the_explanation_and_the_reply_in_one_pass(critic, small_llm, monkeypatch):
    chain = ICEMChain(critic, llm=SMALL_LLM, control="constrained", instruction=MANAGER, retries=0)
    *drafts, last = chain.stream(QUESTION)
    assert {(draft.final, draft.reply) for draft in drafts} == {(False, None)}
    assert drafts[-1].explanation == last.explanation
    assert "written" in [one.outcome for one in last.reply_sentences]
    sizes, begin = [], small_llm.engine.begin
    monkeypatch.setattr(small_llm.engine, "begin", lambda rows: sizes.append(len(rows)) or begin(rows))
    assert (chain.invoke(QUESTION), sizes) == (last, [2])


def test_the_command_prints_the_reply(small_llm, capsys):
    options = ["--llm", SMALL_LLM, "--control", "constrained", "--instruction", MANAGER]
    with pytest.raises(SystemExit):
        main(["explain", "restaurant", "The waiter was rude.", *options])
    assert "\n  Reply: " in capsys.readouterr().out


def test_a_missed_point_is_named_by_its_statement(restaurant):
    _, prompts = ask(restaurant, [("Thank you for writing.", ACTION), GOOD])
    assert "It does not take up bad_service. The service was bad." in prompts[1]


def test_a_lone_point_that_the_checker_cannot_find_is_not_held_against_the_reply():
    thanks = "Thank you for explaining your decision about the voucher."
    question = {"message": "We are unable to provide a voucher in this situation."}
    verdict, prompts = ask(ICEM.load("support"), [(thanks,)], question)
    assert (str(verdict.rule), verdict.reply, len(prompts)) == ("declines => ok", thanks, 1)
