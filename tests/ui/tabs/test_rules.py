import pytest

from icem_guard import ICEMError
from icem_guard.evaluation import compare_models
from icem_guard.ui.state.runs import Impact
from tests.ui.sitting import Sitting, write_reviews


@pytest.fixture
def editor(page):
    page.press("Rules")
    return page.window.desk.editor


def test_deciding_again_on_a_file_read_once_finds_what_reading_it_again_would(page, editor, reviews):
    page.pin()
    page.upload("Upload a file", reviews)
    page.finish()
    desk, readings = page.window.desk, page.window.desk.run.readings
    texts, labels = desk.run.texts, page.window.results().truths
    for edit in [
        lambda: editor.pin("bad_service => negative"),
        lambda: editor.move("bad_service => negative", 1) or editor.move("bad_service => negative", 1),
        lambda: editor.set_threshold("bad_food", 0.000001),
        lambda: editor.set_min_confidence(1.0),
    ]:
        edit()
        page.send()
        page.finish()
        expected = compare_models(editor.kept, editor.draft, texts, labels)
        impact = Impact(desk.run, desk.trial, labels, range(len(texts)))
        assert [row.text for row in impact.changed] == [row.text for row in expected.changed] != []
        assert impact.right_after / impact.labelled == pytest.approx(expected.accuracy_after)
        assert desk.trial.readings is readings
        page.press("Keep")


def test_a_new_pin_goes_as_early_as_it_can_without_silencing_another(editor):
    for rule in ("good_food & bad_service => negative", "good_food => positive", "bad_noise => negative"):
        editor.pin(rule)
    assert editor.draft.policy.pin == (
        "bad_noise => negative",
        "good_food & bad_service => negative",
        "good_food => positive",
    )
    with pytest.raises(ICEMError, match="can never fire"):
        editor.move("good_food => positive", -1)


def test_a_pin_from_compare_is_kept_alone_and_the_draft_stays_a_draft(page, editor):
    page.press("positive", "When no rule holds")
    page.press("Compare")
    page.fill("rule", "bad_noise => negative")
    page.press("Pin this rule")
    assert (editor.kept.policy.pin, editor.kept.policy.otherwise) == (("bad_noise => negative",), None)
    assert (editor.draft.policy.pin, editor.draft.policy.otherwise) == (editor.kept.policy.pin, "positive")


def test_undo_steps_back_to_the_shipped_policy_even_after_a_restart(page, editor, restart, restaurant):
    page.pin()
    page.press("70%", "Least confidence")
    page.press("Keep")
    later = Sitting(restart())
    later.press("Undo")
    assert "pin:" in later.text("The policy file")
    assert "min_confidence" not in later.text("The policy file")
    later.press("Undo")
    assert later.window.desk.model.fingerprint == restaurant.fingerprint


def test_a_faulty_policy_file_is_named_as_the_visitor_knows_it(page, editor):
    page.upload("Upload a policy", "mine.yaml", "pin: [good_fod => positive]")
    assert page.text("notice").startswith("mine.yaml: Unknown concept 'good_fod'")
    page.upload("Upload a policy", "mine.yaml", "ban: [good_food & bad_noise & bad_price => positive]")
    assert "The model has no rule" in page.text("impact")


def test_a_saved_policy_that_no_longer_fits_is_shown_and_not_lost(page, restart):
    page.workspace.store.put("policy", "restaurant", {"kept": {"pin": ["gone => positive"]}, "draft": None})
    later = Sitting(restart())
    later.pin()
    assert "gone => positive" in Sitting(restart()).text("The policy that no longer fits")


def test_precision_and_recall_follow_the_threshold(page, editor, reviews):
    page.upload("Upload a file", reviews)
    page.finish()
    page.press("bad_service", "The concept to look at")
    assert "6 true, of 12 rows 100.0% precision" in page.text("measure")
    editor.set_threshold("bad_service", 0.3)
    editor.set_threshold("bad_service", 0.000001)
    page.send()
    assert "12 true, of 12 rows 50.0% precision" in page.text("measure")
    assert "100.0% recall" in page.text("measure")
    assert editor.edits == ["bad_service is true above 1e-06"]
    page.press("bad_food", "The concept to look at")
    assert "means labelled negative" in page.text("measure")
    assert "50.0% recall" in page.text("measure")


@pytest.mark.slow
def test_a_concept_in_words_is_seen_pinned_and_dropped(page, editor, tmp_path, restart):
    page.upload("Upload a file", write_reviews(tmp_path / "reviews.csv", 6))
    page.fill("New concept", "curry: Someone had a curry.")
    page.press("Add the concept")
    page.finish()
    assert "2 true, of 6 rows" in page.text("measure")
    assert "pasta" not in page.text("measure")
    page.press("Pin curry => negative")
    page.finish()
    assert "The curry was delicious" in page.text("impact")
    page.press("Keep")
    assert "curry" in Sitting(restart()).window.desk.model.task.concepts
    page.window.comparison.switch("curry", True)
    page.fill("New concept", "Curry: It was hot.")
    page.press("Add the concept")
    assert "already a concept 'curry'" in page.text("notice")
    page.press("Drop")
    assert "Unpin it first" in page.text("notice")
    page.press("Unpin")
    page.press("Drop")
    page.press("Keep")
    assert "curry" not in page.window.comparison.steered.concepts
