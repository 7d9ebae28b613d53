import shutil

import pytest

from icem_guard import ICEM, ICEMError, Task
from icem_guard.compute.resources import MODELS
from icem_guard.ui.services import Services


def test_named_folders_come_first_and_never_hide_a_shipped_model(tmp_path):
    folder = shutil.copytree(MODELS / "restaurant", tmp_path / "restaurant")
    assert Services([str(folder)]).names[:2] == ["restaurant (2)", "restaurant"]


def test_a_mistyped_model_is_refused_at_start_up():
    with pytest.raises(ICEMError, match="Did you mean 'restaurant'"):
        Services(["restarant"])


def test_a_visitor_cannot_pick_a_path(page):
    page.fill("Model", str(MODELS / "support"))
    assert "not on offer" in page.text("notice")
    assert page.value("Model") == "restaurant"


def test_a_damaged_model_is_named_without_its_place_on_the_server(tmp_path):
    (tmp_path / "broken").mkdir()
    with pytest.raises(ICEMError, match=r"^broken is not a saved model"):
        Services([str(tmp_path / "broken")]).open("broken")


def test_a_model_folder_sends_texts_to_a_provider_only_if_the_caller_names_it(tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "none")
    task = Task(name="tickets", concepts={"late": "The parcel is late."})
    ICEM.from_task(task, annotator="openai:m").save(tmp_path / "remote")
    with pytest.raises(ICEMError, match="would send your texts to openai:m"):
        Services([str(tmp_path / "remote")]).open("remote")
    opened = Services([str(tmp_path / "remote")], annotator="openai:m").open("remote")
    assert opened.model.overlay.annotator.spec.id == "openai:m"
