import pytest

from icem_guard.ui.state.workspace import Workspaces
from icem_guard.ui.workshop import Workshop
from tests.support import MIXED_REVIEW, SMALL_LLM
from tests.ui.sitting import OFF_TOPIC, Sitting


def test_switching_a_concept_changes_the_rule_and_starts_no_llm_job(page, restaurant):
    jobs, own = page.workspace.answers.jobs, page.value("rule")
    found = restaurant.predict(MIXED_REVIEW)
    cited = next(name for name, value in found.rule.literals.items() if value)
    page.press(cited)
    assert page.value("rule") == str(restaurant.predict(MIXED_REVIEW, concepts={cited: False}).rule) != own
    assert page.workspace.answers.jobs == jobs
    page.press(cited)
    assert page.window.comparison.intervened is None


def test_flipping_gives_another_label_and_drops_the_persons_rule(page):
    page.fill("rule", "good_noise => positive")
    page.press("Flip the label")
    comparison = page.window.comparison
    assert comparison.given_rule is None
    assert comparison.steered.label not in (None, comparison.own.label)


def test_the_field_and_the_builder_stay_in_step(page):
    page.fill("rule", "IF Bad Service THEN negative")
    assert page.window.comparison.built == ({"bad_service": True}, "negative")
    page.press("any", "bad_service in the rule")
    assert "Choose at least one concept." in page.text("builder")
    page.press("no", "good_food in the rule")
    assert page.value("rule") == "~good_food => negative"


def test_a_typed_rule_outlasts_a_new_text_but_switched_concepts_do_not(page):
    page.fill("rule", "bad_noise -> negative")
    page.press("good_food")
    page.fill("text", "The soup was lovely.")
    assert (page.value("rule"), page.window.comparison.settings) == ("bad_noise -> negative", {})
    assert "does not hold here" in page.text("Intervened")


def test_an_emptied_rule_field_stays_empty_until_the_text_changes(page):
    page.fill("rule", "")
    assert page.value("rule") == ""
    page.fill("text", "The soup was lovely.")
    assert page.value("rule") == str(page.window.comparison.own.rule)


def test_no_decision_asks_no_llm_and_offers_the_next_step(page):
    page.fill("text", OFF_TOPIC)
    assert "switch that concept on" in page.text("What next")
    page.press("Explain")
    assert "no decision to explain" in page.text("notice")
    rules = [str(entry.rule) for entry in page.window.desk.model.rules()]
    page.pin(f"ban: {rules}")
    page.press("Compare")
    page.fill("text", "The pasta was superb.")
    [tried, _] = [part.name for part in page.part("What next").walk() if part.tag == "button"]
    page.press(tried)
    page.press("Pin this rule")
    assert "pinned rule" in page.text("Controlled")


def test_an_answer_shows_only_beside_its_own_instruction(page):
    page.fill("instruction", "Reply as the chef.")
    page.press("Explain")
    page.finish()
    assert page.text("Reply")
    page.fill("instruction", "Reply as the owner.")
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
    assert page.value("text") == "The pasta was superb ?"


@pytest.mark.slow
def test_a_real_llm_replies_differently_under_the_two_rules(small_llm, tmp_path):
    page = Sitting(Workspaces(tmp_path, Workshop(llm=SMALL_LLM, device="cpu")))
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
