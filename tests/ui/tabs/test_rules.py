import pytest

from icem_guard import ICEM, ICEMError
from icem_guard.evaluation import compare_models
from icem_guard.evaluation.changes import compare_predictions
from tests.support import SMALL_NLI
from tests.ui.headless import HeadlessPage, write_reviews


@pytest.fixture
def editor(page):
    page.press("Rules")
    return page.window.state.editor


def test_deciding_again_on_a_file_read_once_finds_what_reading_it_again_would(page, editor, reviews):
    page.pin()
    page.upload("Upload a file", reviews)
    page.finish()
    state, readings = page.window.state, page.window.state.run.readings
    texts, labels = state.run.texts, page.window.results().truths
    for edit in [
        lambda: editor.pin("bad_service => negative"),
        lambda: editor.move("bad_service => negative", 1) or editor.move("bad_service => negative", 1),
        lambda: editor.set_threshold("bad_food", 0.000001),
        lambda: editor.set_min_confidence(1.0),
    ]:
        edit()
        page.look()
        page.finish()
        expected = compare_models(editor.kept, editor.draft, texts, labels)
        impact = compare_predictions(state.run.predictions, state.trial.predictions, texts, labels)
        assert [row.text for row in impact.changed] == [row.text for row in expected.changed] != []
        assert f"→ {expected.accuracy_after:.1%} accuracy" in page.text("impact")
        first = expected.changed[0]
        assert f"Row {first.index + 2} {first.before.label} →" in page.text("impact")
        assert state.trial.readings is readings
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
    page.choose("When no rule holds", "positive")
    page.press("Compare")
    page.fill("rule", "bad_noise => negative")
    page.press("Pin this rule")
    assert (editor.kept.policy.pin, editor.kept.policy.otherwise) == (("bad_noise => negative",), None)
    assert (editor.draft.policy.pin, editor.draft.policy.otherwise) == (editor.kept.policy.pin, "positive")


def test_undo_steps_back_to_the_shipped_policy_even_after_a_restart(page, editor, restart, restaurant):
    page.pin()
    page.choose("Least confidence for a decision", "70%")
    page.press("Keep")
    later = HeadlessPage(restart())
    later.press("Undo")
    assert "pin:" in later.value("The kept policy")
    assert "min_confidence" not in later.value("The kept policy")
    later.press("Undo")
    assert later.window.state.model.fingerprint == restaurant.fingerprint


def test_a_faulty_policy_file_is_named_as_the_visitor_knows_it(page, editor):
    page.upload("Upload a policy", "mine.yaml", "pin: [good_fod => positive]")
    assert page.text("notice").startswith("mine.yaml: Unknown concept 'good_fod'")
    page.upload("Upload a policy", "mine.yaml", "ban: [good_food & bad_noise & bad_price => positive]")
    assert "The model has no rule" in page.text("impact")


def test_a_saved_policy_that_no_longer_fits_is_shown_and_not_lost(page, restart):
    page.workspace.store.put("policy", "restaurant", {"kept": {"pin": ["gone => positive"]}, "draft": None})
    later = HeadlessPage(restart())
    later.pin()
    assert "gone => positive" in HeadlessPage(restart()).text("policy")


def test_precision_and_recall_follow_the_threshold(page, editor, reviews):
    page.upload("Upload a file", reviews)
    page.finish()
    page.choose("The concept to look at", "bad_service")
    assert "6 true, of 12 rows 100.0% precision" in page.text("measure")
    editor.set_threshold("bad_service", 0.3)
    editor.set_threshold("bad_service", 0.000001)
    page.look()
    assert "12 true, of 12 rows 50.0% precision" in page.text("measure")
    assert "100.0% recall" in page.text("measure")
    assert editor.edits == ["bad_service is true above 1e-06"]
    page.choose("The concept to look at", "bad_food")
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
    assert "curry" in HeadlessPage(restart()).window.state.model.task.concepts
    page.window.comparison.switch("curry", True)
    page.fill("New concept", "Curry: It was hot.")
    page.press("Add the concept")
    assert "already a concept 'curry'" in page.text("notice")
    page.press("Drop")
    assert "Unpin it first" in page.text("notice")
    page.press("Batch")
    page.finish()
    page.choose("With concept", "curry")
    assert len(page.rows()) == 2
    page.press("Rules")
    page.select("curry => negative")
    page.press("Unpin")
    page.press("Drop")
    page.press("Keep")
    page.press("Batch")
    page.finish()
    assert (page.value("With concept"), len(page.rows())) == ("", 6)
    assert "curry" not in page.window.comparison.steered.concepts


@pytest.mark.slow
def test_a_downloaded_policy_names_its_annotator_and_so_decides_as_the_page_does(page, tmp_path):
    page.pin("concepts: {curry: Someone had a curry.}\npin: [curry => negative]")
    (tmp_path / "policy.yaml").write_bytes(page.press("Download the policy"))
    elsewhere = ICEM.load("restaurant", tmp_path / "policy.yaml", device="cpu")
    assert elsewhere.overlay.annotator.spec.id == SMALL_NLI
    assert elsewhere.predict("The curry was fine.") == page.window.state.model.predict("The curry was fine.")


def test_an_uploaded_policy_cannot_choose_what_the_server_loads(page, editor):
    page.upload("Upload a policy", "mine.yaml", "annotator: ./elsewhere\nconcepts: {curry: It was curry.}")
    assert "names the annotator ./elsewhere" in page.text("notice")
    assert editor.draft is None


def test_a_policy_file_cannot_send_texts_to_a_provider(restaurant):
    with pytest.raises(ICEMError, match="only a local model"):
        restaurant.with_policy({"annotator": "openai:m", "concepts": {"curry": "It was curry."}})
