import shutil
import sqlite3
from contextlib import closing

import gradio as gr
import pytest

from icem_guard import ICEMError
from icem_guard.ui.state import editing, files, guards, models, store, workspace
from tests.support import SAMPLES
from tests.ui.headless import HeadlessPage


def test_a_visit_that_changes_nothing_leaves_nothing_on_disk(page, tmp_path):
    assert list((tmp_path / "workspaces").iterdir()) == []


def test_a_version_1_workspace_opens_whole(restart, tmp_path):
    shutil.copytree(SAMPLES / "workspaces-v1", tmp_path / "workspaces")
    page = HeadlessPage(restart(), "sample")
    page.finish()
    assert "labelled by you" in page.rows()[0][2]
    assert page.window.state.editor.kept.policy.pin == ("bad_noise => negative",)
    assert page.window.state.editor.draft.policy.min_confidence == 0.7
    assert page.window.comparison.text == "The soup was cold."
    assert (page.window.guard.name, page.workspace.guards.pasted) == ("my-guard", "user: Hello")
    assert page.workspace.training.form.name == "meals"


def test_a_newer_workspace_is_refused_and_left_alone(page, restart, tmp_path):
    page.press("Rules")
    [path] = tmp_path.rglob("workspace.sqlite")
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA user_version = 2")
    before = path.read_bytes()
    with pytest.raises(gr.Error, match="has format version 2"):
        HeadlessPage(restart())
    assert path.read_bytes() == before
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA user_version = 1")


def test_two_pages_of_one_owner_share_a_policy_but_not_a_text(page, workspaces):
    other = HeadlessPage(workspaces)
    page.fill("text", "The soup was cold.")
    page.pin()
    other.look()
    assert other.value("text") != "The soup was cold."
    assert "pinned rule" in other.text("Controlled")


def test_deleting_everything_leaves_nothing_and_a_late_job_cannot_bring_it_back(page, reviews, tmp_path):
    page.pin()
    page.upload("Upload a file", reviews)
    earlier = page.workspace.store
    page.press("Delete everything")
    page.press("No")
    assert page.workspace.files.titles
    page.press("Delete everything")
    page.press("Yes, delete all my work")
    with pytest.raises(ICEMError, match="was deleted"):
        earlier.put("model", "late", {})
    assert "has been deleted" in page.text("notice")
    assert not page.window.state.model.policy.pin
    assert list((tmp_path / "workspaces").iterdir()) == []


def test_a_deleted_file_takes_its_corrections_and_its_words_with_it(page, reviews, tmp_path):
    page.press("Batch")
    page.upload("Upload a file", reviews)
    page.finish()
    page.select("table 0.")
    page.choose("The right label is", "negative")
    page.press("Delete")
    page.press("Yes, delete it and its corrections")
    assert [path.name for path in (tmp_path / "workspaces").rglob("*.*")] == ["workspace.sqlite"]
    page.upload("Upload a file", reviews)
    page.finish()
    assert page.window.results().corrected == []


def test_an_idle_workspace_leaves_memory_and_comes_back_whole(page, workspaces, monkeypatch):
    monkeypatch.setattr(workspace, "MAX_IN_MEMORY", 2)
    page.pin()
    page.finish()
    earlier = page.workspace
    for owner in "abc":
        workspaces.of(owner)
    page.look()
    assert page.workspace is not earlier
    assert "good_food => positive" in page.value("The kept policy")


@pytest.mark.parametrize(
    ("module", "limit", "tab", "button", "content", "message"),
    [
        (store, "QUOTA_MEGABYTES", "Batch", "Upload a file", "text\na", "holds at most 0 MB"),
        (files, "MAX_FILES", "Batch", "Upload a file", "text\na", "at most 0 files"),
        (guards, "MAX_GUARDS", "Guard", "Upload a guard", "rules: []", "at most 0 guards"),
        (
            editing,
            "MAX_POLICY_RULES",
            "Rules",
            "Upload a policy",
            "pin: [bad_food => negative]",
            "at most 0 rules",
        ),
        (
            editing,
            "MAX_ADDED_CONCEPTS",
            "Rules",
            "Upload a policy",
            "concepts: {a: It is.}",
            "at most 0 concepts",
        ),
    ],
)
def test_each_limit_has_its_message(page, monkeypatch, module, limit, tab, button, content, message):
    monkeypatch.setattr(module, limit, 0)
    page.press(tab)
    page.upload(button, "a.csv", content)
    assert message in page.text("notice")
    assert not page.workspace.files.titles


def test_a_full_workspace_is_refused_before_any_training(page, monkeypatch, reviews):
    monkeypatch.setattr(models, "MAX_OWN_MODELS", 0)
    page.press("Train")
    page.upload("Upload a labelled file", reviews)
    page.press("Start training")
    assert "at most 0 models" in page.text("notice")
