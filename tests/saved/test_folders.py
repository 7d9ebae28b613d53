import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from icem_guard import ICEM, ICEMError, Policy
from icem_guard.compute.resources import MODELS, shipped_models
from icem_guard.saved.folders import check_model_destination, read_model, write_model
from tests.support import MIXED_REVIEW, SAMPLES


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(SAMPLES / "model-v1", tmp_path / "model")


def test_a_version_1_folder_opens_whole_and_predicts_as_it_did():
    model = ICEM.load(SAMPLES / "model-v1")
    assert model.policy == Policy(pin=["outage & thanks => urgent"], otherwise="routine")
    for text, expected in json.loads((SAMPLES / "model-v1-predictions.json").read_bytes()).items():
        prediction = model.predict(text)
        assert (prediction.label, str(prediction.rule)) == (expected["label"], str(expected["rule"]))
        assert prediction.fingerprint == expected["fingerprint"]
        assert prediction.concepts == pytest.approx(expected["concepts"], abs=2e-3)


def test_a_version_2_folder_opens_whole_and_predicts_as_it_did():
    model = ICEM.load(SAMPLES / "model-v2")
    assert (model.policy.thresholds, model.policy.min_confidence) == ({"outage": 0.4}, 0.55)
    for text, expected in json.loads((SAMPLES / "model-v2-predictions.json").read_bytes()).items():
        made = model.predict(text, evidence=True).model_dump(mode="json")
        for field in ("concepts", "confidence"):
            assert made.pop(field) == pytest.approx(expected.pop(field), abs=2e-3)
        assert expected.items() <= made.items()


def test_a_saved_model_keeps_its_policy_and_predicts_the_same(restaurant, tmp_path):
    model = restaurant.with_policy({"pin": ["bad_service => negative"]})
    model.save(tmp_path / "new" / "model")
    assert ICEM.load(tmp_path / "new" / "model").predict(MIXED_REVIEW) == model.predict(MIXED_REVIEW)


@pytest.mark.parametrize("way", [".", "../absent/../model"])
def test_saving_over_a_model_keeps_the_owners_files_and_drops_the_old_policy(restaurant, folder, way):
    (folder / "README.md").write_text("mine")
    restaurant.save(folder / way)
    assert ICEM.load(folder).fingerprint == restaurant.fingerprint
    assert (folder / "README.md").read_text() == "mine"


def test_a_folder_that_is_not_a_model_is_never_replaced(restaurant, tmp_path):
    (tmp_path / "thesis.txt").write_text("years of work")
    for target in (tmp_path, tmp_path / "thesis.txt", tmp_path / "absent" / ".."):
        with pytest.raises(ICEMError, match="not a saved model"):
            restaurant.save(target)
    assert (tmp_path / "thesis.txt").read_text() == "years of work"


def test_a_destination_below_a_file_is_refused_before_any_work(tmp_path):
    (tmp_path / "notes").touch()
    with pytest.raises(ICEMError, match="notes is not a folder"):
        check_model_destination(tmp_path / "notes" / "model")


@pytest.mark.parametrize("step", ["write_bytes", "replace"])
def test_a_failed_save_leaves_the_earlier_model_whole(restaurant, folder, monkeypatch, step):
    before, working = {file.name: file.read_bytes() for file in folder.iterdir()}, getattr(Path, step)

    def full_disk(path, *arguments):
        if "new" in path.parts[-2:]:
            raise OSError(28, "No space left on device")
        return working(path, *arguments)

    monkeypatch.setattr(Path, step, full_disk)
    with pytest.raises(ICEMError, match="No space left"):
        restaurant.save(folder)
    assert {file.name: file.read_bytes() for file in folder.iterdir()} == before
    assert list(folder.parent.iterdir()) == [folder]


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("icem.json", None, "not a saved model"),
        ("icem.json", lambda data: data[:40], "damaged: icem.json"),
        ("icem.json", lambda data: b"[" * 100_000, "damaged: icem.json"),
        ("icem.json", lambda data: b"[]", "damaged: icem.json"),
        (
            "icem.json",
            lambda data: data.replace(b'"format_version": 1', b'"format_version": 9'),
            "version 9.*Upgrade",
        ),
        ("icem.json", lambda data: data.replace(b'"rulebook"', b'"tree"'), "unknown head 'tree'"),
        ("icem.json", lambda data: data.replace(b'"scale": [', b'"scale": [1,'), "does not fit task.yaml"),
        ("weights.safetensors", None, "damaged: weights.safetensors"),
        ("weights.safetensors", lambda data: data[:500], "damaged: weights.safetensors"),
        ("weights.safetensors", lambda data: data[:-1] + bytes([data[-1] ^ 1]), "weights are not the ones"),
        ("task.yaml", None, "task.yaml is missing"),
        ("task.yaml", lambda data: data.replace(b"thanks", b"praise"), "concepts are not the ones"),
    ],
)
def test_a_damaged_folder_names_its_fault(folder, name, damage, message):
    if damage:
        (folder / name).write_bytes(damage((folder / name).read_bytes()))
    else:
        (folder / name).unlink()
    with pytest.raises(ICEMError, match=message):
        ICEM.load(folder)


@pytest.mark.parametrize("name", shipped_models())
def test_a_shipped_model_is_whole_and_small_and_has_a_card(name):
    assert read_model(MODELS / name).parts.task.name == name
    assert sum(file.stat().st_size for file in (MODELS / name).iterdir()) <= 5_000_000
    assert (MODELS / name / "README.md").is_file()


def test_weights_that_were_saved_as_nan_are_refused(folder):
    parts = read_model(folder).parts
    weights = {**parts.weights, "topic.bias": parts.weights["topic.bias"] * np.nan}
    write_model(replace(parts, weights=weights), Policy(), folder)
    with pytest.raises(ICEMError, match="not numbers"):
        ICEM.load(folder)


def test_a_version_1_folder_that_is_saved_again_keeps_its_fingerprint(folder):
    before = read_model(folder).parts
    write_model(before, Policy(), folder)
    after = read_model(folder).parts
    assert (after.manifest, after.digest) == (before.manifest, before.digest)
