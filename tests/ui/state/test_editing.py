import pytest

from icem_guard import ICEMError
from icem_guard.evaluation import compare_models
from icem_guard.ui.state.uploads import Sheet
from tests.ui.driving import finished, write_reviews


@pytest.fixture
def editor(visitor):
    return visitor.desk.editor


def decisions(changes):
    changed = [(row.index, row.before.label, row.after.label) for row in changes.changed]
    return changed, changes.accuracy_before, changes.accuracy_after


@pytest.mark.slow
def test_deciding_again_on_a_file_read_once_finds_what_reading_it_again_would(editor, tmp_path):
    editor.load(Sheet(write_reviews(tmp_path / "reviews.csv", 6), ["review"]))
    texts, labels = editor.trial.texts, editor.trial.labels
    used = editor.kept.predict(texts[2])
    rules = [entry.rule for entry in editor.kept.rules()]

    def ban_all_that_hold():
        for rule in rules:
            if rule.holds(used.concepts):
                editor.ban(str(rule))

    for edit in [
        ban_all_that_hold,
        lambda: editor.set_otherwise("positive"),
        lambda: editor.pin("good_food => negative"),
        lambda: editor.pin("bad_service => positive"),
        lambda: editor.move("bad_service => positive", 1),
        lambda: editor.set_threshold("good_food", 0.00001),
        lambda: editor.release("good_food => negative"),
        lambda: editor.set_min_confidence(0.999),
    ]:
        edit()
        expected = compare_models(editor.kept, editor.draft, texts, labels)
        assert expected.changed
        assert decisions(finished(editor.impact)) == decisions(expected)
        editor.keep()


def test_a_new_pin_goes_as_early_as_it_can_without_silencing_another(editor):
    editor.pin("good_food & bad_service => negative")
    editor.pin("good_food => positive")
    editor.pin("bad_noise => negative")
    assert editor.kept.policy.pin == (
        "bad_noise => negative",
        "good_food & bad_service => negative",
        "good_food => positive",
    )
    with pytest.raises(ICEMError, match="can never fire"):
        editor.move("good_food => positive", -1)
    assert len(editor.history) == 3


def test_undo_steps_back_to_the_shipped_policy(editor):
    shipped = editor.kept
    editor.pin("bad_noise => negative")
    editor.set_otherwise("positive")
    editor.undo()
    assert (editor.kept.policy.pin, editor.kept.policy.otherwise) == (("bad_noise => negative",), None)
    editor.undo()
    assert editor.kept is shipped


def test_a_faulty_policy_file_is_named_as_the_visitor_knows_it(editor, tmp_path):
    (tmp_path / "mine.yaml").write_text("pin: [good_fod => positive]")
    with pytest.raises(ICEMError, match=r"^mine\.yaml: Unknown concept 'good_fod'"):
        editor.replace_from(tmp_path / "mine.yaml")


@pytest.mark.slow
def test_a_concept_in_words_is_tried_pinned_and_dropped(visitor, editor, tmp_path):
    editor.load(Sheet(write_reviews(tmp_path / "reviews.csv", 6), ["review"]))
    editor.add_concept("curry: Someone had a curry.")
    editor.pin("curry => negative")
    changed = finished(editor.impact).changed
    assert changed
    assert all("curry" in row.text for row in changed)
    editor.keep()
    visitor.desk.comparison.switch("curry")
    with pytest.raises(ICEMError, match="already a concept 'curry'"):
        editor.add_concept("Curry: It was hot.")
    with pytest.raises(ICEMError, match="Unpin it first"):
        editor.drop_concept("curry")
    editor.release("curry => negative")
    editor.drop_concept("curry")
    editor.keep()
    assert "curry" not in visitor.desk.comparison.steered.concepts
