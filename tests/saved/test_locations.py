import pytest

from icem_guard import ICEM, ICEMError
from icem_guard.compute.hub import fetch


def test_a_wrong_name_gets_the_nearest_one():
    with pytest.raises(ICEMError, match="Did you mean 'restaurant'"):
        ICEM.load("resturant")
    with pytest.raises(ICEMError, match="task with no weights"):
        ICEM.load("drug")


def test_offline_a_cached_model_loads_and_another_says_it_cannot_be_downloaded(restaurant, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    assert ICEM.load("restaurant").fingerprint == restaurant.fingerprint
    with pytest.raises(ICEMError, match="Cannot download 'nobody/no-such-model'"):
        fetch("nobody/no-such-model")
