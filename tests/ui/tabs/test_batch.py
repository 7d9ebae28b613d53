import json

import pytest

from icem_guard.tables.labelled import read_examples
from icem_guard.tables.sources import open_table
from icem_guard.ui.state.sheets import MAX_ROWS
from tests.support import MIXED_REVIEW, SAMPLES
from tests.ui.sitting import OFF_TOPIC, Sitting, read_rows, write_reviews


def load(page, file, content=None):
    page.press("Batch")
    page.upload("Upload a file", file, content)
    page.finish()


def numbers(page):
    return [row.number for row in page.window.browsing.page(page.window.results()).items]


@pytest.fixture
def batch(page, reviews):
    page.pin()
    load(page, reviews)
    return page


def test_a_labelled_file_shows_its_accuracy_and_each_filter_finds_its_rows(batch):
    assert "66.7% accuracy on 12 labelled rows" in batch.text("summary")
    batch.press("wrong 4")
    assert numbers(batch) == [2, 6, 8, 12]
    batch.press("4 negative, given negative")
    assert numbers(batch) == [4, 5, 10, 11]
    batch.press("Clear the filters")
    batch.fill("By rule", "good_food => positive")
    batch.fill("With concept", "good_service")
    assert numbers(batch) == [3, 7, 9, 13]


def test_empty_cells_cost_only_their_own_rows(page):
    load(page, "few.csv", f'review,label\n"{MIXED_REVIEW}",\n,positive\n{OFF_TOPIC},negative\n')
    assert "0.0% accuracy on 2 labelled rows" in page.text("summary")
    assert "The text is empty." in page.text("Row 3")
    page.press("no decision 2")
    assert numbers(page) == [3, 4]


def test_labels_of_another_task_are_said_to_be_unused_and_the_rows_are_still_decided(page):
    load(page, "few.csv", "review,label\nLovely food.,urgent\n")
    assert "labels are not used. few.csv, row 2: column 'label' holds the unknown label" in page.text("run")
    assert numbers(page) == [2]


def test_guesses_that_nobody_checked_are_not_taken_for_true_labels(page):
    load(page, "next.csv", "review,label,checked\nLovely food.,positive,yes\nAwful food.,positive,\n")
    assert "on 1 labelled row" in page.text("summary")


def test_a_correction_that_leads_to_no_label_is_asked_about(page):
    load(page, "few.csv", "review\nThe pasta was superb.\n")
    page.press("Correct")
    for name, score in page.window.results().row(0).prediction.concepts.items():
        if score > 0.5:
            page.press(name, "Correct row 2")
    page.pin(f"ban: {[str(entry.rule) for entry in page.window.desk.model.rules()]}")
    page.press("Batch")
    page.finish()
    assert page.press("Download corrections") is None
    assert "row 2. Choose one for it." in page.text("notice")


def test_downloaded_corrections_hold_only_what_the_person_said(batch, restaurant, tmp_path):
    batch.press("Correct", "Row 3")
    batch.press("negative", "Correct row 3")
    batch.press("bad_noise", "Correct row 3")
    (tmp_path / "corrections.xlsx").write_bytes(batch.press("Download corrections for Excel"))
    corrections = read_examples(tmp_path / "corrections.xlsx", restaurant.task)
    assert corrections.labels == ["negative"]
    given = dict(zip(restaurant.task.concepts, corrections.concepts[0].tolist(), strict=True))
    assert {name: value for name, value in given.items() if value in (0, 1)} == {"bad_noise": 1}


def test_a_cancelled_run_keeps_every_row_and_can_go_on(batch, tmp_path):
    run = batch.window.desk.run
    del run.predictions[1:], run.readings[1:]
    run.job.status = "cancelled"
    (tmp_path / "results.csv").write_bytes(batch.press("Download results"))
    rows = [row.cells for row in open_table(tmp_path / "results.csv")]
    assert (len(rows), rows[2]["icem_reason"]) == (12, "The run had not reached this row.")
    assert "Cancelled after 1 of 12 rows." in batch.text("run")
    batch.press("Go on")
    batch.finish()
    assert len(numbers(batch)) == 12


def test_an_audit_log_is_decided_again_beside_what_was_logged(page):
    page.pin("pin: [bad_food => positive, good_food => positive]")
    load(page, SAMPLES / "audit-v1.jsonl")
    assert numbers(page) == [1, 2]
    assert "accuracy on" not in page.text("summary")
    page.press("differs from the log 1")
    assert "by restaurant: negative, ask" in page.text("Row 2")
    record = json.loads((SAMPLES / "audit-v1.jsonl").read_text().splitlines()[0])
    del record["text"]
    load(page, "bare.jsonl", json.dumps(record))
    assert "an audit log with no texts" in page.text("notice")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("long.csv", "text\n" + "a\n" * (MAX_ROWS + 1), "long.csv is past the page's limit"),
        ("bare.csv", "text\n", "bare.csv has a header and no rows"),
        ("../photo.png", "x", "Cannot tell the format of .._photo.png"),
        ("broken.xlsx", "x", "broken.xlsx"),
    ],
    ids=["long", "bare", "photo", "broken"],
)
def test_a_bad_file_is_refused_by_its_own_name_and_leaves_no_trace(page, tmp_path, name, content, message):
    load(page, name, content)
    assert message in page.text("notice")
    assert str(tmp_path) not in page.reply["html"]
    assert [path.name for path in tmp_path.rglob("*") if path.is_file()] == ["workspace.sqlite"]


def test_a_row_of_a_file_that_another_page_replaced_is_not_corrected(batch, workspaces, tmp_path):
    batch.press("Correct", "Row 3")
    load(Sitting(workspaces), write_reviews(tmp_path / "other.csv", 3))
    batch.press("negative", "Correct row 3")
    assert "Another page of yours changed the file" in batch.text("notice")
    assert batch.window.results().corrected == []


def test_the_queue_offers_unlabelled_rows_once_each(page):
    load(page, "few.csv", "review,label\nLovely food.,positive\nIt was so-so.,\nAwful food.,\n")
    page.press("Review the most useful rows")
    assert sorted(page.window.browsing.review.positions) == [1, 2]
    page.press("1 negative")
    page.press("S Skip")
    page.press("Review more rows")
    assert len(page.window.browsing.review.positions) == 1
    page.press("Esc Close")
    assert [row["label"] for row in read_rows(page.press("Download corrections"))] == ["negative"]


@pytest.mark.slow
def test_learning_shows_what_it_mends_and_is_undone_or_kept(page, restart):
    page.pin("pin: [bad_noise => negative]")
    load(page, "few.csv", f'review\n"{MIXED_REVIEW}"\nThe soup was cold and bland.\n')
    own = page.window.results().row(0).prediction.label
    right = "negative" if own == "positive" else "positive"
    page.press("Correct", "Row 2")
    page.press(right, "Correct row 2")
    for answer in ("Undo", "Keep"):
        assert page.window.model_name == "restaurant"
        assert page.workspace.shelf.records == {}
        page.press("Learn from the corrections")
        page.finish()
        assert "1 mended 0 broken 0.0% → 100.0% accuracy" in page.text("The rows that you corrected")
        assert "of 1 decision change" in page.text("The other rows")
        page.press(answer, "mending")
    later = Sitting(restart())
    later.finish()
    assert later.value("Model") == "restaurant-mended"
    assert "100.0% accuracy on 1 labelled row" in later.text("summary")
    assert later.window.desk.model.policy.pin == ("bad_noise => negative",)
