import json

import pytest

from icem_guard.tables.labelled import read_examples
from icem_guard.tables.sources import open_table
from icem_guard.ui.state.sheets import MAX_ROWS
from tests.support import MIXED_REVIEW, SAMPLES
from tests.ui.headless import OFF_TOPIC, HeadlessPage, read_rows, write_reviews


def load(page, file, content=None):
    page.press("Batch")
    page.upload("Upload a file", file, content)
    page.finish()


def numbers(page):
    return [int(row[0]) for row in page.rows()]


@pytest.fixture
def batch(page, reviews):
    page.pin()
    load(page, reviews)
    return page


def test_a_labelled_file_shows_its_accuracy_and_each_filter_finds_its_rows(batch):
    assert "66.7% accuracy on 12 labelled rows" in batch.text("summary")
    batch.choose("Show", "wrong 4")
    assert numbers(batch) == [2, 6, 8, 12]
    batch.press("4 negative, given negative")
    assert numbers(batch) == [4, 5, 10, 11]
    batch.press("Clear the filters")
    batch.fill("By rule", "good_food => positive")
    batch.fill("With concept", "good_service")
    assert numbers(batch) == [3, 7, 9, 13]


def test_a_long_file_is_turned_page_by_page(page, tmp_path):
    load(page, write_reviews(tmp_path / "long.csv", 17))
    page.press("Next")
    assert (numbers(page), "16–17 of 17" in page.text("rows")) == ([17, 18], True)
    page.press("Previous")
    assert numbers(page) == list(range(2, 17))


def test_empty_cells_cost_only_their_own_rows(page):
    load(page, "few.csv", f'review,label\n"{MIXED_REVIEW}",\n,positive\n{OFF_TOPIC},negative\n')
    assert "0.0% accuracy on 2 labelled rows" in page.text("summary")
    assert "The text is empty." in page.rows()[1][2]
    page.choose("Show", "no decision 2")
    assert numbers(page) == [3, 4]


def test_an_unknown_label_costs_only_its_own_row(page):
    load(page, "few.csv", "review,label\nLovely food.,urgent\nAwful food.,negative\n")
    assert "no label 'urgent', so the accuracy leaves out row 2." in page.text()
    assert "on 1 labelled row" in page.text("summary")
    assert numbers(page) == [2, 3]


def test_labels_of_0_and_1_can_be_mapped_and_stay_so(page, restart):
    page.pin()
    load(page, "few.csv", "review,label\nThe pasta was superb.,1\nThe soup was cold and bland.,0\n")
    for typed, label in [("1", "positive"), ("0", "negative")]:
        assert page.value("The file's label") == typed
        page.choose("stands for", label)
    later = HeadlessPage(restart())
    later.finish()
    assert "100.0% accuracy on 2 labelled rows" in later.text("summary")
    assert "leaves out" not in later.text()


def test_a_row_with_only_a_concept_corrected_has_one_label_in_both_downloads(batch):
    batch.select("table 0.")
    batch.tick("Its concepts", "bad_noise")
    result, correction = (
        read_rows(batch.press(f"Download {what}"))[0] for what in ("results", "corrections")
    )
    assert (result["icem_label"], correction["label"], result["icem_corrected"]) == (
        "negative",
        "negative",
        "yes",
    )


def test_guesses_that_nobody_checked_are_not_taken_for_true_labels(page):
    load(page, "next.csv", "review,label,checked\nLovely food.,positive,yes\nAwful food.,positive,\n")
    assert "on 1 labelled row" in page.text("summary")


def test_a_correction_that_leads_to_no_label_is_asked_about(page):
    load(page, "few.csv", "review\nThe pasta was superb.\n")
    page.select("pasta")
    for name, score in page.window.results().row(0).prediction.concepts.items():
        if score > 0.5:
            page.tick("Its concepts", name)
    page.pin(f"ban: {[str(entry.rule) for entry in page.window.state.model.rules()]}")
    page.press("Batch")
    page.finish()
    assert page.press("Download corrections") is None
    assert "row 2. Choose one for it." in page.text("notice")


def test_downloaded_corrections_hold_only_what_the_person_said(batch, restaurant, tmp_path):
    batch.select("table 1.")
    batch.choose("The right label is", "negative")
    batch.tick("Its concepts", "bad_noise")
    (tmp_path / "corrections.xlsx").write_bytes(batch.press("Download corrections for Excel"))
    corrections = read_examples(tmp_path / "corrections.xlsx", restaurant.task)
    assert corrections.labels == ["negative"]
    given = dict(zip(restaurant.task.concepts, corrections.concepts[0].tolist(), strict=True))
    assert {name: value for name, value in given.items() if value in (0, 1)} == {"bad_noise": 1}


def test_a_cancelled_run_keeps_every_row_and_can_go_on(batch, tmp_path):
    run = batch.window.state.run
    del run.predictions[1:], run.readings[1:]
    run.job.status = "cancelled"
    (tmp_path / "results.csv").write_bytes(batch.press("Download results"))
    rows = [row.cells for row in open_table(tmp_path / "results.csv")]
    assert (len(rows), rows[2]["icem_reason"]) == (12, "The run had not reached this row.")
    assert "Cancelled. It has decided 1 of 12 rows." in batch.text()
    batch.press("Go on")
    batch.finish()
    assert len(numbers(batch)) == 12


def test_an_audit_log_is_decided_again_beside_what_was_logged(page):
    page.pin("pin: [bad_food => positive, good_food => positive]")
    load(page, SAMPLES / "audit-v1.jsonl")
    assert numbers(page) == [1, 2]
    assert "accuracy on" not in page.text("summary")
    page.choose("Show", "differs from the log 1")
    assert "by restaurant: negative, ask" in page.rows()[0][1]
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
    assert str(tmp_path) not in page.markup()
    assert [path.name for path in tmp_path.rglob("*") if path.is_file()] == ["workspace.sqlite"]


def test_a_row_of_a_file_that_another_page_replaced_is_not_corrected(batch, workspaces, tmp_path):
    batch.select("table 1.")
    load(HeadlessPage(workspaces), write_reviews(tmp_path / "other.csv", 3))
    batch.choose("The right label is", "negative")
    assert "Another page of yours changed the file" in batch.text("notice")
    assert batch.window.results().corrected == []


def test_the_queue_offers_unlabelled_rows_once_each_and_outlasts_a_reload(page, restart):
    load(page, "few.csv", "review,label\nLovely food.,positive\nIt was so-so.,\nAwful food.,\n")
    page.press("Review the most useful rows")
    assert sorted(page.window.browsing.review.positions) == [1, 2]
    page.press("1 negative")
    page = HeadlessPage(restart())
    page.finish()
    assert "Review 2 of 2" in page.text("row")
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
    page.select("pasta")
    page.choose("The right label is", right)
    for answer in ("Drop it", "Keep the learned model"):
        assert page.window.model_name == "restaurant"
        assert page.workspace.models.records == {}
        page.press("Learn from the corrections")
        page.finish()
        assert "1 mended 0 broken 0.0% → 100.0% accuracy" in page.text("learned")
        assert "0 mended 0 broken 0.0% → 0.0%" in page.text("learned").partition("as if new")[2]
        page.tick("Its concepts", "bad_price")
        assert "corrections have changed" in page.text("learned")
        assert not page.offers("Keep the learned model")
        page.tick("Its concepts", "bad_price")
        page.press(answer)
    later = HeadlessPage(restart())
    later.finish()
    assert later.value("Model") == "restaurant-mended"
    assert "learned from this file" in later.text("summary")
    assert later.window.state.model.policy.pin == ("bad_noise => negative",)
