import pytest

from icem_guard import ICEM, ICEMError
from icem_guard.compute.hub import fetch
from icem_guard.reading.encoders import DEFAULT_ENCODER
from icem_guard.saved.locations import locate


def test_a_wrong_name_gets_the_nearest_one():
    with pytest.raises(ICEMError, match="Did you mean 'restaurant'"):
        ICEM.load("resturant")
    with pytest.raises(ICEMError, match="task with no weights"):
        ICEM.load("drug")
    with pytest.raises(ICEMError, match="not NoneType"):
        ICEM.load(None)


def test_a_repositorys_name_leads_to_its_files():
    assert (locate(DEFAULT_ENCODER) / "config.json").is_file()


def test_offline_a_cached_model_loads_and_another_says_it_cannot_be_downloaded(restaurant, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    assert ICEM.load("restaurant").fingerprint == restaurant.fingerprint
    with pytest.raises(ICEMError, match="Cannot download 'nobody/no-such-model'"):
        fetch("nobody/no-such-model")
