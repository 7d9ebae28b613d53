import pytest

from icem_guard import Rule, Task
from icem_guard.generation.brief import Brief
from icem_guard.generation.explanations import messages_for
from icem_guard.generation.replies import Reply
from tests.support import MIXED_REVIEW
from tests.support.lists import with_list


def brief_of(model, text):
    return Brief.of(model.task, text, model.predict(text, evidence=True), None, {})


def test_with_no_labels_the_concepts_found_are_explained(restaurant):
    brief = brief_of(with_list(restaurant, [], labels=()), MIXED_REVIEW)
    assert brief.label is None
    assert {"good_food", "bad_service"} <= {reason.concept for reason in brief.quoted}
    assert brief.plain_explanation().startswith(
        'The model finds that the food was good ("The pasta was superb'
    )


def test_none_of_these_is_explained_by_its_reason_and_no_rule(restaurant):
    router = with_list(restaurant, ["bad_noise => loud"], labels=("loud", "other"), none_of_these="other")
    brief = brief_of(router, MIXED_REVIEW)
    assert (brief.label, brief.reasons) == ("other", [])
    assert "'none_of_these' gives the label" in brief.plain_explanation()


def test_a_grade_reaches_prompts_and_explanations_as_a_word(restaurant):
    rule = Rule.parse("good_food > 0.75 & bad_noise < 0.25 & bad_food > 0.35 => positive")
    brief = Brief.of(restaurant.task, MIXED_REVIEW, restaurant.predict(MIXED_REVIEW, evidence=True), rule, {})
    reply = Reply(brief, None, "Reply.", "prompt", None, None).request(0).messages
    prompts = [messages[-1].content for messages in (reply, messages_for("explain", brief, None))]
    for prompt in prompts:
        assert (
            "it is clear that the food was good" in prompt and "little sign that it was too noisy" in prompt
        )
    assert "it is possible that the food was bad" in brief.caveats[0]
    assert not any("0." in words for words in (*prompts, brief.plain_explanation(), *brief.caveats))


@pytest.mark.parametrize("name", ["restaurant", "restaurant-llm", "support"])
def test_every_shipped_concept_has_guidance(name):
    assert all(concept.guidance for concept in Task.load(name).concepts.values())
