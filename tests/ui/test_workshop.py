import shutil

import pytest

from icem_guard import ICEMError
from icem_guard.compute.resources import MODELS
from icem_guard.ui.workshop import Workshop


def test_named_folders_come_first_and_never_hide_a_shipped_model(tmp_path):
    folder = shutil.copytree(MODELS / "restaurant", tmp_path / "restaurant")
    assert Workshop([str(folder)]).names[:2] == ["restaurant (2)", "restaurant"]


def test_a_mistyped_model_is_refused_at_start_up():
    with pytest.raises(ICEMError, match="Did you mean 'restaurant'"):
        Workshop(["restarant"])


def test_a_visitor_cannot_pick_a_path(page):
    page.fill("Model", str(MODELS / "support"))
    assert "not on offer" in page.text("notice")
    assert page.value("Model") == "restaurant"


def test_a_damaged_model_is_named_without_its_place_on_the_server(tmp_path):
    (tmp_path / "broken").mkdir()
    with pytest.raises(ICEMError, match=r"^broken is not a saved model"):
        Workshop([str(tmp_path / "broken")]).open("broken")
