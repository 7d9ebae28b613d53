import io
import zipfile

import pytest

from icem_guard import ICEMError
from icem_guard.ui.jobs import JobQueue
from icem_guard.ui.services import Services
from icem_guard.ui.state.workspace import Workspaces
from tests.support import SMALL_NLI
from tests.support.chat_server import scripted_chat
from tests.ui.headless import CONCEPTS, HeadlessPage, read_rows, write_reviews

PLAIN_CONCEPTS = "good_food: The food was good.\nbad_service: The service was bad."


@pytest.fixture
def train(page):
    page.press("Train")
    page.choose("Effort", "Quick")
    return page


def test_a_column_of_ids_is_not_taken_for_labels(train, tmp_path):
    train.upload("Upload a labelled file", write_reviews(tmp_path / "reviews.csv", 48))
    assert "Labels negative 32 positive 16" in train.text("found")
    train.press("Add these as concepts")
    assert train.value("concept-lines").split() == ["good_food:", "bad_service:"]
    train.fill("Label column", "id")
    assert "'id' holds 48" in train.text("found")


def test_it_asks_which_column_holds_the_labels(train):
    train.upload("Upload a labelled file", "few.csv", "review,sentiment\nGood.,up\nBad.,down\n")
    assert "Which column of few.csv holds the labels?" in train.text("found")
    train.press("Start training")
    assert "Say which column" in train.text("notice")
    train.choose("Label column", "(none)")
    assert "No row has a label" in train.text("found")
    train.choose("Label column", "sentiment")
    assert "Labels down 1 up 1" in train.text("found")


def test_proposed_concepts_are_added_as_lines(train, reviews, monkeypatch, services):
    ideas = '{"concepts": [{"name": "slow", "statement": "The kitchen kept them waiting."}]}'
    with scripted_chat(lambda prompt: ideas) as chat:
        monkeypatch.setattr(services, "llm", chat)
        train.upload("Upload a labelled file", reviews)
        train.fill("What the model is for", "Whether a diner liked a restaurant.")
        train.press("Propose concepts")
        train.finish()
    train.press("Add all")
    assert train.value("concept-lines") == "slow: The kitchen kept them waiting. => negative"


def test_a_preview_that_waits_can_be_cancelled(train, reviews, services, monkeypatch):
    monkeypatch.setattr(services, "reading", JobQueue("a file", workers=0))
    train.upload("Upload a labelled file", reviews)
    train.fill("concept-lines", CONCEPTS)
    train.press("Preview on a few rows")
    train.press("Cancel")
    assert "Cancelled." in train.text("train-concepts")


def test_a_head_that_needs_labels_is_refused_in_the_pages_words(train, tmp_path):
    train.upload("Upload an unlabelled file", write_reviews(tmp_path / "pool.csv", 6, columns=()))
    train.fill("concept-lines", PLAIN_CONCEPTS)
    train.choose("Decide by", "An equation")
    train.press("Start training")
    assert train.text("notice") == "'An equation' is learned from labels. Choose 'A book of rules'."


@pytest.mark.slow
def test_an_unlabelled_file_gives_a_model_that_finds_concepts_on_every_tab(train, tmp_path):
    train.upload("Upload an unlabelled file", write_reviews(tmp_path / "pool.csv", 12, columns=()))
    train.fill("concept-lines", PLAIN_CONCEPTS)
    train.press("Preview on a few rows")
    train.finish()
    assert train.text("preview").count("good_food") == 6
    train.press("Start training")
    train.finish()
    train.press("Use this model")
    assert "Concepts found good_food" in train.text("Controlled")
    train.press("Rules")
    assert "only finds concepts" in train.text("book")
    train.press("Batch")
    train.upload("Upload a file", "new.csv", "text\nThe curry was delicious.\n")
    train.finish()
    assert "no decision" not in train.text()
    train.press("Review the most useful rows")
    train.press("Y These are right")
    train.press("Esc Close")
    assert read_rows(train.press("Download corrections")) == [
        {"text": "The curry was delicious.", "good_food": "1", "bad_service": "0"}
    ]
    train.press("Learn from the corrections")
    train.finish()
    assert "now agrees with 2" in train.text("learning")


@pytest.mark.slow
def test_a_training_that_a_restart_cut_off_starts_again_and_each_run_has_its_own_name(
    reviews, restart, tmp_path
):
    stopped = Services(llm="openai:m", annotator=SMALL_NLI, device="cpu")
    stopped.training, stopped.writing = JobQueue("training", workers=0), JobQueue("the LLM", workers=0)
    earlier = HeadlessPage(Workspaces(tmp_path / "workspaces", stopped))
    earlier.press("Train")
    earlier.upload("Upload a labelled file", reviews)
    earlier.fill("concept-lines", CONCEPTS)
    earlier.choose("Effort", "Quick")
    earlier.press("Start training")
    page = HeadlessPage(restart())
    page.finish()
    page.press("Start training")
    page.finish()
    assert page.text("notice") == ""
    later = HeadlessPage(restart())
    assert not later.workspace.training.jobs
    assert list(later.workspace.models.records) == ["reviews", "reviews-2"]
    assert "reviews-2/icem.json" in zipfile.ZipFile(io.BytesIO(later.press("Download the model"))).namelist()
    later.choose("Your models", "reviews")
    later.press("Use this model")
    later.press("Train")
    later.press("Delete", "models")
    later.press("Yes, delete it and its policy")
    assert (later.value("Model"), list(later.workspace.models.records)) == ("restaurant", ["reviews-2"])
    assert len(list((tmp_path / "workspaces").rglob("icem.json"))) == 1


@pytest.mark.slow
def test_thorough_tunes_the_encoder_however_few_the_rows_are(train, reviews, services, monkeypatch):
    stages = []

    def until_tuning(stage, *_):
        stages.append(stage)
        if stage == "Tuning":
            raise ICEMError("That is far enough.")

    submit = services.training.submit
    monkeypatch.setattr(services.training, "submit", lambda work: submit(lambda _: work(until_tuning)))
    train.upload("Upload a labelled file", reviews)
    train.fill("concept-lines", CONCEPTS)
    train.choose("Effort", "Thorough")
    train.press("Start training")
    train.finish()
    assert stages[-1] == "Tuning"
    assert "far enough" in train.text("train-training")
    train.choose("Effort", "Quick")
    assert "far enough" not in train.text("train-training")
