import shutil

import pytest

from icem_guard import ICEM, ICEMError, Task
from icem_guard.cli.options import for_workers
from icem_guard.compute.hub import fetch
from icem_guard.compute.resources import MODELS
from icem_guard.saved.locations import locate
from tests.support import SAMPLES
from tests.support.hub_server import local_hub


def test_a_wrong_name_gets_the_nearest_one():
    with pytest.raises(ICEMError, match="Did you mean 'restaurant'"):
        ICEM.load("resturant")
    with pytest.raises(ICEMError, match="task with no weights"):
        ICEM.load("drug")
    with pytest.raises(ICEMError, match="not NoneType"):
        ICEM.load(None)


def test_a_users_own_model_comes_before_the_shipped_one_of_its_name(tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "support").mkdir()
    assert locate("support") == MODELS / "support"
    assert (for_workers("support"), caplog.text) == ("support", "")
    shutil.copytree(SAMPLES / "model-v1", tmp_path / "support", dirs_exist_ok=True)
    assert ICEM.load("support").task.name == Task.load("support").name == "tickets"
    assert "Using your own ./support" in caplog.text
    assert for_workers("support") == str(tmp_path / "support")


def test_a_repository_is_refreshed_by_naming_its_branch(tmp_path, monkeypatch):
    def pins(*source):
        return (locate(*source) / "policy.yaml").read_text()

    folder = shutil.copytree(SAMPLES / "model-v1", tmp_path / "model")
    with local_hub(monkeypatch, tmp_path / "hub") as hub:
        (folder / "policy.yaml").write_text("first")
        first = hub.push(folder, "main", "v1")
        assert pins("team/tickets") == "first"
        (folder / "policy.yaml").write_text("second")
        hub.push(folder, "main")
        hub.requests.clear()
        assert (pins("team/tickets"), pins("team/tickets", first), hub.requests) == ("first", "first", [])
        assert pins("team/tickets@main") == pins("team/tickets") == "second"
        assert (
            pins("team/tickets@v1") == pins("team/tickets", "v1") == pins(f"team/tickets@{first}") == "first"
        )
        assert fetch("team/tickets@v1").revision == first
        with pytest.raises(ICEMError, match="Cannot download 'team/tickets@v9'"):
            locate("team/tickets@v9")
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
        assert pins("team/tickets@main") == "second"


def test_an_export_in_a_repository_needs_no_other_download(tmp_path, monkeypatch):
    model = ICEM.load(SAMPLES / "model-v1")
    model.export(tmp_path / "model")
    with local_hub(monkeypatch, tmp_path / "hub") as hub:
        hub.push(tmp_path / "model", "main")
        loaded = ICEM.load("team/tickets", revision="main")
    assert loaded.predict("The server is down.") == model.predict("The server is down.")
    assert all("team/tickets" in path for path in hub.requests)


def test_a_repository_that_is_no_saved_model_is_refused_before_its_graphs_come(tmp_path, monkeypatch):
    (tmp_path / "other" / "onnx").mkdir(parents=True)
    (tmp_path / "other" / "onnx" / "model.onnx").write_text("gigabytes")
    with local_hub(monkeypatch, tmp_path / "hub") as hub, pytest.raises(ICEMError, match="not a saved model"):
        hub.push(tmp_path / "other", "main")
        locate("team/tickets")
    assert not any("model.onnx" in path for path in hub.requests)


@pytest.mark.parametrize(
    ("source", "revision", "message"),
    [("restaurant", "v1", "is on disk"), ("a/b@v1", "v2", "only one"), ("a/b@", None, "is empty")],
)
def test_a_revision_is_never_ignored(source, revision, message):
    with pytest.raises(ICEMError, match=message):
        ICEM.load(source, revision=revision)


def test_offline_a_cached_model_loads_and_another_says_it_cannot_be_downloaded(restaurant, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    assert ICEM.load("restaurant").fingerprint == restaurant.fingerprint
    with pytest.raises(ICEMError, match="Cannot download 'nobody/no-such-model'"):
        fetch("nobody/no-such-model")


def test_a_download_names_its_size_before_it_starts(tmp_path, monkeypatch, caplog):
    (tmp_path / "model").mkdir()
    (tmp_path / "model/model.safetensors").write_bytes(bytes(25_000))
    (tmp_path / "model/unwanted.bin").write_bytes(bytes(50_000))
    with local_hub(monkeypatch, tmp_path / "hub") as hub:
        hub.push(tmp_path / "model", "main")
        assert fetch("team/model") == fetch("team/model")
    assert caplog.text.count("Downloading team/model (25.0kB)") == 1
