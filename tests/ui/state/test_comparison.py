import pytest

from icem_guard import ICEMError, Rule
from icem_guard.ui.state.visitor import Visitor
from icem_guard.ui.workshop import Workshop
from tests.support import MIXED_REVIEW
from tests.ui.driving import wait_until


@pytest.fixture
def comparison(visitor):
    return visitor.desk.comparison


def test_switching_a_concept_changes_the_rule_and_starts_no_llm_job(comparison):
    own = comparison.field
    comparison.switch("good_food")
    comparison.follow()
    assert (
        comparison.field
        == str(comparison.model.predict(MIXED_REVIEW, concepts={"good_food": False}).rule)
        != own
    )
    assert comparison.jobs == []
    comparison.switch("good_food")
    assert comparison.intervened is None


def test_the_counterfactual_gives_another_label(comparison):
    comparison.type_rule("good_food => positive")
    comparison.apply_counterfactual()
    assert comparison.given_rule is None
    assert comparison.steered.label not in (None, comparison.own.label)


def test_the_field_and_the_builder_stay_in_step(comparison):
    comparison.type_rule("IF Bad Service THEN negative")
    assert (comparison.literals, comparison.label) == ({"bad_service": True}, "negative")
    comparison.set_literal("bad_service", None)
    assert (comparison.rule, comparison.rule_error) == (None, "Choose at least one concept.")
    comparison.set_literal("good_food", False)
    assert comparison.field == "~good_food => negative"


def test_a_typed_rule_outlasts_a_new_text_but_switched_concepts_do_not(comparison):
    comparison.type_rule("bad_noise -> negative")
    comparison.switch("good_food")
    comparison.read("The soup was lovely.")
    comparison.follow()
    assert (comparison.field, comparison.settings) == ("bad_noise -> negative", {})


def test_a_click_that_carries_the_field_of_a_moment_ago_is_no_edit(comparison):
    before = comparison.field
    comparison.switch("good_food")
    comparison.follow()
    comparison.confirm_rule(before)
    assert comparison.given_rule is None
    comparison.confirm_rule("bad_noise => positive")
    assert comparison.given_rule == Rule.parse("bad_noise => positive")


def test_a_refused_text_changes_nothing(comparison):
    comparison.switch("good_food")
    with pytest.raises(ICEMError, match="limit is 100,000"):
        comparison.read("a" * 100_001)
    assert (comparison.text, comparison.settings) == (MIXED_REVIEW, {"good_food": False})


def test_no_decision_asks_no_llm(comparison, workshop):
    comparison.read("The committee will publish the revised railway timetable in March.")
    comparison.explain(workshop)
    assert (comparison.own.label, comparison.jobs) == (None, [])


@pytest.mark.slow
def test_an_llm_that_cannot_load_is_an_error_on_the_verdict_and_is_tried_again(tmp_path):
    workshop = Workshop(llm=str(tmp_path / "missing.gguf"), device="cpu")
    comparison = Visitor(workshop).desk.comparison
    comparison.explain(workshop)
    job = comparison.verdict(comparison.controlled)
    wait_until(lambda: not job.active)
    assert "There is no file" in job.error
    comparison.explain(workshop)
    assert comparison.verdict(comparison.controlled) is not job
