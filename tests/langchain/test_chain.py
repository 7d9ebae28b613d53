import asyncio
import json

import pytest
from langchain_core.tracers.run_collector import RunCollectorCallbackHandler

from chains.triage import triage
from icem_guard import ICEMError, Rule, Verdict
from icem_guard.generation.brief import Brief
from icem_guard.langchain import ICEMChain
from tests.support import MIXED_REVIEW, SMALL_LLM, SMALL_NLI
from tests.support.chat_server import scripted_chat

pytestmark = pytest.mark.slow
QUESTION = {"review": MIXED_REVIEW, "rule": "bad_service => negative"}
GOOD = "The diner met a rude waiter, which shows that the service was bad."
CONCLUDED = f"{GOOD} By the rule, that gives the label negative."


def reply(explanation, label="negative"):
    return json.dumps({"label": label, "point_1": explanation, "point_2": explanation})


def ask(model, replies, question=QUESTION, **options):
    """The verdict, and the prompts that a remote service received."""
    prompts, script = [], iter(replies)
    with scripted_chat(lambda prompt: prompts.append(prompt) or next(script), timeout=2) as chat:
        return ICEMChain(model, llm=chat, checker=SMALL_NLI, **options).invoke(question), prompts


@pytest.fixture(scope="module")
def chain(restaurant, small_llm):
    return ICEMChain(restaurant, llm=SMALL_LLM, control="constrained", retries=0)


@pytest.mark.parametrize(
    ("bad", "check"),
    [
        ("Sure! Here you go.", "format"),
        (reply(GOOD, label="positive"), "label"),
        (reply("The service was bad, but the review is positive."), "label"),
        (reply("The service was bad, but the review is not negative."), "label"),
        (reply(MIXED_REVIEW), "own_words"),
        (reply("The service was bad, and it was far too noisy as the rule says."), "no_invention"),
        (reply("The waiter was polite and quick, and never rude."), "consistent"),
        (reply("The diner enjoyed a plate of superb pasta there."), "states_rule"),
        (reply("The service was bad, and the restaurant was far too noisy."), "no_invention"),
    ],
)
def test_a_bad_reply_is_retried_and_at_last_replaced_by_a_plain_sentence(restaurant, bad, check):
    verdict, prompts = ask(restaurant, [bad] * 3)
    assert (verdict.label, verdict.fell_back, len(prompts)) == ("negative", True, 3)
    assert check in [failed.name for failed in verdict.checks if not failed.passed]
    assert verdict.explanation == (
        'The model finds that the service was bad ("our waiter was rude and slow"), '
        "so the rule gives the label negative."
    )
    verdict, prompts = ask(restaurant, [bad, reply(GOOD)])
    assert "was refused" in prompts[1] and all(one.passed for one in verdict.checks)
    assert (verdict.explanation, verdict.fell_back) == (CONCLUDED, False)


@pytest.mark.parametrize(
    ("rule", "conclusion"),
    [
        ("bad_service => negative", "By the rule, that gives the label negative."),
        ("bad_service => positive", "That would suggest negative, but the rule gives the label positive."),
        (
            "good_food & bad_service => negative",
            "By the rule, that gives the label negative, even though the food was good.",
        ),
    ],
)
def test_reasons_that_name_no_label_are_given_their_conclusion(restaurant, rule, conclusion):
    reasons, question = "The waiter was rude.", {"review": MIXED_REVIEW, "rule": rule}
    verdict, _ = ask(restaurant, [reply(reasons, rule.split()[-1])], question, control="constrained")
    assert verdict.explanation.endswith(f"{reasons} {conclusion}")


def test_a_concept_that_its_own_quote_denies_is_not_drawn_from_it(restaurant):
    text, concepts = "The waiter was wonderful.", restaurant.task.concepts
    task = restaurant.task.model_copy(
        update={"concepts": concepts | {"good_service": concepts["bad_service"]}}
    )
    rule = Rule.parse("good_service => negative")
    brief = Brief.of(task, text, restaurant.predict(text, evidence=True), rule, {})
    with scripted_chat(lambda prompt: reply("They mention a waiter, so the service was bad.")) as chat:
        [verdict] = ICEMChain(restaurant, llm=chat, checker=SMALL_NLI, retries=0)._write([brief])
    assert verdict.fell_back and "reasoned" in [check.name for check in verdict.checks if not check.passed]


def test_a_rule_that_the_text_does_not_bear_out_fails_a_check_though_the_llms_words_stay(restaurant):
    question = {"review": MIXED_REVIEW, "rule": "bad_service & bad_noise => negative"}
    verdict, _ = ask(restaurant, [reply(GOOD)], question)
    assert not verdict.fell_back
    assert [check.name for check in verdict.checks if not check.passed] == ["supported"]


def test_at_prompt_level_disobedience_is_reported_and_the_label_stays(restaurant):
    verdict, prompts = ask(restaurant, ["A positive review, I think."], control="prompt")
    assert (verdict.label, verdict.explanation, verdict.fell_back) == (
        "negative",
        "A positive review, I think.",
        False,
    )
    assert [(check.name, check.passed) for check in verdict.checks] == [("label", False)]
    assert "bad_service => negative" in prompts[0]


def test_a_busy_or_stalled_server_is_retried_and_a_refusal_is_an_error(restaurant):
    assert ask(restaurant, [429, 2.5, reply(GOOD)])[0].explanation == CONCLUDED
    with pytest.raises(ICEMError, match=r"chat model m failed.*429"):
        ask(restaurant, [429] * 3)


def test_a_rule_that_cites_what_the_text_does_not_say_gets_no_invented_support(restaurant):
    question = {"review": MIXED_REVIEW, "rule": "bad_noise & ~good_food => negative"}
    verdict, prompts = ask(restaurant, [], question)
    assert prompts == []
    assert [(reason.quote, reason.supported) for reason in verdict.reasons] == [
        (None, False),
        ("The pasta was superb", False),
    ]
    assert "assumes that it was too noisy, which the model does not find" in verdict.explanation
    assert "does say that the food was good" in verdict.explanation


def test_silence_is_never_worded_as_the_opposite_claim(restaurant):
    question = {"review": MIXED_REVIEW, "rule": "~bad_noise => positive"}
    verdict, _ = ask(restaurant, [], question)
    assert (
        verdict.explanation
        == "The review does not say that it was too noisy, so the rule gives the label positive."
    )


def test_setting_a_concept_turns_the_verdict_and_is_said_to_be_a_persons(restaurant):
    model = restaurant.with_policy({"pin": ["good_food => positive", "bad_service & ~good_food => negative"]})
    question = {"review": MIXED_REVIEW, "concepts": {"good_food": False}}
    verdict, _ = ask(model, [reply(GOOD)], question, control="constrained")
    assert (verdict.label, verdict.bypassed, verdict.prediction.concepts["good_food"]) == (
        "negative",
        False,
        0,
    )
    assert "A person set it as false that the food was good" in verdict.explanation
    assert verdict.checks[-1].detail == "A person set good_food against the model."


def test_no_decision_asks_no_llm(restaurant):
    verdict, prompts = ask(restaurant, [], "This phone has a great camera and the battery lasts all day.")
    assert (verdict.label, verdict.rule, prompts) == (None, None, [])
    assert "off-topic" in verdict.explanation


def test_a_text_too_long_for_the_llm_is_reduced_and_the_verdict_says_so(restaurant):
    text = "We parked behind the restaurant and went in. " * 700 + MIXED_REVIEW
    verdict, prompts = ask(restaurant, [reply(GOOD)], {**QUESTION, "review": text}, control="constrained")
    assert "rude and slow" in prompts[0]
    assert len(prompts[0]) < 1000
    assert any("too long" in note for note in verdict.notes)


def test_a_users_template_is_filled_once(restaurant):
    question = {**QUESTION, "review": MIXED_REVIEW + " {rule}"}
    _, prompts = ask(restaurant, [reply(GOOD)], question, template="{{Note}} {review} | {rule}")
    assert prompts == [f"{{Note}} {MIXED_REVIEW} {{rule}} | bad_service => negative"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"template": "{review}"}, "lacks the slot {rule}"),
        ({"template": "{rule} {reveiw}"}, "Did you mean 'review'"),
        ({"template": "{rule} {text"}, "malformed"),
        ({"control": "strict"}, "'control'"),
        ({"lmm": "x"}, "unknown key 'lmm'"),
    ],
)
def test_a_bad_option_is_refused_when_loading(restaurant, options, message):
    with pytest.raises(ICEMError, match=message):
        ICEMChain(restaurant, **options)


@pytest.mark.parametrize(
    ("question", "message"),
    [
        ({"text": "Nice."}, "no 'review' key. Its keys are: text"),
        ({"review": ""}, "'review' is empty"),
        ({"review": 5}, "must be a string"),
        ({"review": "Nice.", "rules": "x"}, "Did you mean 'rule'"),
        ({"review": "Nice.", "rule": "good_fod => positive"}, "Did you mean 'good_food'"),
        (["Nice."], "must be a dict"),
    ],
)
def test_bad_input_names_its_fault(chain, question, message):
    with pytest.raises(ICEMError, match=message):
        chain.invoke(question)


def test_a_batch_is_one_pass_and_can_return_its_exceptions(chain, small_llm, monkeypatch):
    sizes, begin = [], small_llm.engine.begin
    monkeypatch.setattr(small_llm.engine, "begin", lambda rows: sizes.append(len(rows)) or begin(rows))
    first, error, last = chain.batch([QUESTION, {"review": ""}, "Tasty soup."], return_exceptions=True)
    assert sizes == [2]
    assert isinstance(error, ICEMError)
    assert (first, last.label) == (chain.invoke(QUESTION), "positive")


def test_a_token_limit_gives_a_fallback_and_never_broken_json(restaurant, small_llm):
    verdict = ICEMChain(restaurant, llm=SMALL_LLM, control="constrained", max_tokens=5).invoke(QUESTION)
    assert (verdict.label, verdict.fell_back) == ("negative", True)
    assert "within 5 tokens" in verdict.checks[0].detail


def test_a_stream_gives_drafts_but_never_unchecked_words_under_verified(restaurant, chain):
    runs = RunCollectorCallbackHandler()
    *drafts, last = chain.stream(QUESTION, {"callbacks": [runs]})
    assert len(drafts) > 3
    assert all(not draft.final and last.explanation.startswith(draft.explanation) for draft in drafts)
    assert last.final
    assert runs.traced_runs[0].outputs == {"output": last}
    verified = ICEMChain(restaurant, llm=SMALL_LLM, checker=SMALL_NLI, retries=0)
    assert [(v.final, bool(v.explanation)) for v in verified.stream(QUESTION)] == [
        (False, False),
        (True, True),
    ]


async def test_the_async_forms_leave_the_event_loop_free(chain):
    async def streamed():
        return [verdict async for verdict in chain.astream(QUESTION)][-1]

    work = asyncio.gather(chain.ainvoke(QUESTION), chain.abatch([QUESTION]), streamed())
    ticks = 0
    while not work.done():
        ticks += 1
        await asyncio.sleep(0.01)
    invoked, [batched], last = await work
    assert invoked == batched == last
    assert ticks > 20


def test_schemas_describe_the_task_and_the_llm_can_answer_alone(chain):
    assert chain.get_input_jsonschema()["required"] == ["review"]
    assert chain.get_output_schema() is Verdict
    assert chain.without_rule("Tasty soup.").label in chain.model.task.labels


def test_the_triage_example_pipes_the_chain_onwards(small_llm):
    assert triage(SMALL_LLM).invoke({"review": "The soup was cold and tasteless."})["queue"] == "manager"
