import warnings

import pytest
from langchain.agents.middleware import AutoModeMiddleware, ModelChoice, ModelRouterMiddleware
from langchain_core.decisions import Box, Choice, Noul, Score
from langchain_core.messages import HumanMessage

from icem_guard import ICEMError
from icem_guard.langchain import ICEMDecisionModel

BAD = "The food was disgusting and inedible."
GOOD = "The food was delicious."


def choice(*options):
    return Choice(instructions="Which?", criteria=dict.fromkeys(options))


def answer(model, state, question, key="q"):
    return model.invoke({"state": state, "questions": {key: question}}).answers[key]


async def test_it_routes_langchains_model_router(critic, talk):
    models = {label: talk([f"For {label} reviews."]).llm for label in ("negative", "positive")}
    with warnings.catch_warnings(action="ignore"):  # The router is in beta.
        router = ModelRouterMiddleware(
            choices={label: ModelChoice(model, None) for label, model in models.items()},
            instructions="Route by sentiment.",
            classifier=ICEMDecisionModel(critic),
        )
    result = await talk([], router).say(BAD)
    assert result["messages"][-1].text == "For negative reviews."


async def test_it_gates_langchains_auto_mode_by_the_call_alone(critic, talk, calls):
    gate = AutoModeMiddleware(tools=["echo"], classifier=ICEMDecisionModel(critic, yes="negative"))
    chat = talk([calls(BAD, GOOD), "Done."], gate)
    await chat.say(BAD)
    assert chat.ran == [GOOD]


def test_a_yes_or_no_question_may_name_a_concept_or_a_label(critic):
    model, prediction = ICEMDecisionModel(critic), critic.predict(BAD)
    assert answer(model, BAD, Noul(instructions="?"), "Bad Food").noul == prediction.concepts["bad_food"]
    assert (
        answer(model, BAD, Noul(instructions="The food was good.")).noul == prediction.concepts["good_food"]
    )
    assert (
        answer(model, [HumanMessage(BAD)], Noul(instructions="?"), "negative").noul == prediction.confidence
    )
    assert answer(model, BAD, Noul(instructions="positive")).noul == pytest.approx(1 - prediction.confidence)


def test_choices_and_scores_follow_the_label(critic):
    model = ICEMDecisionModel(critic)
    chosen = answer(model, GOOD, choice("Negative", "Positive"))
    assert (chosen.choice, chosen.confidence) == ("Positive", critic.predict(GOOD).confidence)
    assert sum(chosen.probabilities.values()) == pytest.approx(1)
    levels = Score(instructions="How good?", criteria=["negative", "positive"])
    assert answer(model, BAD, levels).score < 0.5 < answer(model, GOOD, levels).score


@pytest.mark.parametrize("state", ["", BAD])
def test_the_fallback_is_chosen_with_no_confidence(critic, state):
    chosen = answer(ICEMDecisionModel(critic, fallback="other"), state, choice("positive", "other"))
    assert (chosen.choice, chosen.confidence) == ("other", 0)


def test_no_decision_is_an_even_chance(critic):
    assert answer(ICEMDecisionModel(critic, yes="negative"), "", Noul(instructions="?")).noul == 0.5


@pytest.mark.parametrize(
    ("question", "message"),
    [
        (Noul(instructions="Is it urgent?"), "names no concept or label"),
        (choice("negative", "cheap"), "Unknown label 'cheap'"),
        (choice("positive"), "fallback="),
        (Box(instructions="Where?"), "is a Box"),
    ],
)
def test_a_question_that_it_cannot_answer_is_refused(critic, question, message):
    with pytest.raises(ICEMError, match=message):
        answer(ICEMDecisionModel(critic), BAD, question)
