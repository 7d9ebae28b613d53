import re

import pytest

from icem_guard.ui.services import Services
from icem_guard.ui.state.workspace import Workspaces
from tests.support import MIXED_REVIEW, SMALL_LLM
from tests.ui.headless import OFF_TOPIC, HeadlessPage


def test_switching_a_concept_changes_the_rule_and_starts_no_llm_job(page, restaurant):
    jobs, own = page.workspace.answers.jobs, page.value("rule")
    found = restaurant.predict(MIXED_REVIEW)
    cited = next(name for name, value in found.rule.literals.items() if value)
    page.tick("concepts", cited)
    assert page.value("rule") == str(restaurant.predict(MIXED_REVIEW, concepts={cited: False}).rule) != own
    assert page.workspace.answers.jobs == jobs
    page.tick("concepts", cited)
    assert page.window.comparison.intervened is None


def test_flipping_gives_another_label_and_the_persons_rule_can_be_brought_back(page):
    page.fill("rule", "good_noise => positive")
    page.press("Flip the label")
    comparison = page.window.comparison
    assert comparison.given_rule is None
    assert comparison.steered.label not in (None, comparison.own.label)
    page.press("Flip the label")
    page.press("Bring my changes back")
    assert (page.value("rule"), comparison.settings) == ("good_noise => positive", {})


def test_a_concept_that_the_person_set_is_not_blamed_on_the_model(page):
    page.tick("concepts", "bad_noise")
    page.fill("rule", "bad_noise => negative")
    page.press("Explain")
    page.finish()
    assert "You set bad_noise: yes" in page.text("Intervened")
    assert "does not find" not in page.text("Intervened")
    page.fill("rule", "~bad_noise & bad_price => negative")
    assert "you set bad_noise otherwise, and the model disagrees about bad_price" in page.text("Intervened")


def test_the_field_and_the_builder_stay_in_step(page):
    page.fill("rule", "IF Bad Service THEN negative")
    assert page.window.comparison.built == ({"bad_service": True}, "negative")
    page.tick("Must be true", "bad_service")
    assert "Choose at least one concept." in page.text("rule-fault")
    page.tick("Must be false", "good_food")
    assert page.value("rule") == "~good_food => negative"


def test_the_builder_keeps_the_grades_that_it_does_not_touch(page):
    page.fill("rule", "bad_service > 0.8 & good_food < 0.2 => negative")
    page.tick("Must be true", "good_food")
    assert page.value("rule") == "bad_service > 0.8 & good_food => negative"


def test_a_typed_rule_outlasts_a_new_text_but_switched_concepts_do_not(page):
    page.fill("rule", "bad_noise -> negative")
    page.tick("concepts", "good_food")
    page.fill("text", "The soup was lovely.")
    assert (page.value("rule"), page.window.comparison.settings) == ("bad_noise -> negative", {})
    assert "does not hold here" in page.text("Intervened")
    page.press("Bring my changes back")
    assert page.window.comparison.steered.concepts["good_food"] < 0.5


def test_an_emptied_rule_field_stays_empty_until_the_text_changes(page):
    page.fill("rule", "")
    assert page.value("rule") == ""
    page.fill("text", "The soup was lovely.")
    assert page.value("rule") == str(page.window.comparison.own.rule)


def test_no_decision_asks_no_llm_and_offers_the_next_step(page):
    page.fill("text", OFF_TOPIC)
    assert "switch that concept on" in page.text("Controlled")
    page.press("Explain")
    assert "no decision to explain" in page.text("notice")
    rules = [str(entry.rule) for entry in page.window.state.model.rules()]
    page.pin(f"ban: {rules}")
    page.press("Compare")
    page.fill("text", "The pasta was superb.")
    page.press(re.search("Try good_food .*?=> negative", page.text("Controlled"))[0])
    page.press("Pin this rule")
    assert "pinned rule" in page.text("Controlled")


def test_an_answer_shows_only_beside_its_own_instruction(page):
    page.fill("Instruction for a reply", "Reply as the chef.")
    page.press("Explain")
    page.finish()
    assert "Reply Copy" in page.text("Controlled")
    page.fill("Instruction for a reply", "Reply as the owner.")
    assert "Press Explain" in page.text("Controlled")


def test_a_failed_answer_is_asked_for_again(page):
    page.fill("text", "The pasta was superb, though the day was unlucky.")
    page.press("Explain")
    page.finish()
    assert "failed" in page.text("Controlled")
    answers, question = page.workspace.answers, page.window.comparison.controlled
    failed = answers.verdict(question)
    page.press("Explain")
    assert answers.verdict(question) is not failed


def test_half_an_emoji_is_no_crash(page):
    page.fill("text", "The pasta was superb \ud83d")
    assert page.window.comparison.text == "The pasta was superb ?"


@pytest.mark.slow
def test_a_real_llm_replies_differently_under_the_two_rules(small_llm, tmp_path):
    page = HeadlessPage(Workspaces(tmp_path, Services(llm=SMALL_LLM, device="cpu")))
    page.finish()
    comparison = page.window.comparison
    other = "bad_service => negative" if comparison.own.label == "positive" else "good_food => positive"
    page.fill("rule", other)
    page.press("Explain")
    page.finish()
    controlled, intervened = (page.workspace.answers.verdict(asked).result for asked in comparison.questions)
    assert controlled.reply != intervened.reply
    assert controlled.reply in page.text("Controlled")
    assert intervened.reply in page.text("Intervened")
