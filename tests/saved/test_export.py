import json
import pickle
import shutil
import subprocess
import sys

import pytest

from icem_guard import ICEM, ICEMError, Prediction
from tests.support import MIXED_REVIEW, SAMPLES, TICKETS
from tests.support.chat_server import scripted_chat

HEAVY = "torch langchain_core outlines gradio huggingface_hub scipy sklearn pyarrow"
# A module that is None cannot be imported, as if it were not installed.
COMMAND = f"import sys; sys.modules.update(dict.fromkeys({HEAVY.split()})); import icem_guard.cli.__main__"


@pytest.mark.slow
def test_an_exported_model_classifies_with_no_heavy_library_and_no_download(restaurant, tmp_path):
    restaurant.export(tmp_path / "exported")
    (tmp_path / "reviews.csv").write_text(f"review\n{MIXED_REVIEW}\n")
    command = [sys.executable, "-c", COMMAND, "predict", "exported", "reviews.csv", "--evidence"]
    printed = subprocess.check_output(command, cwd=tmp_path)
    assert Prediction(**json.loads(printed)) == restaurant.predict(MIXED_REVIEW, evidence=True)


@pytest.mark.slow
def test_a_model_that_needs_its_annotator_is_not_exported(tmp_path):
    with scripted_chat(print) as chat, pytest.raises(ICEMError, match="cannot be exported"):
        ICEM.from_task(TICKETS, {"pin": ["outage => urgent"]}, annotator=chat).export(tmp_path / "out")
    assert list(tmp_path.iterdir()) == []


OUTAGE = "The server is down."


@pytest.fixture
def exported(tmp_path):
    ICEM.load(SAMPLES / "model-v1").export(tmp_path / "exported")
    yield tmp_path / "exported"
    shutil.rmtree(tmp_path)


def as_first_release(folder):
    manifest = json.loads((folder / "icem.json").read_bytes())
    del manifest["checks"]["graphs"]
    (folder / "icem.json").write_text(json.dumps(manifest))


def overwrite(path):
    with path.open("r+b") as file:
        file.seek(int(path.stat().st_size * 0.8))
        file.write(b"\xff" * 4096)


def test_each_file_of_an_export_is_checked_against_its_hash(exported):
    files = sorted((exported / "onnx").iterdir())
    assert [path.name for path in files] == ["encoder.onnx", "tokenizer.json"]
    for path in files:
        whole = path.read_bytes()
        for damage in (overwrite, lambda path: path.unlink()):
            damage(path)
            with pytest.raises(ICEMError, match=f"{path.name} is damaged or missing"):
                ICEM.load(exported)
        path.write_bytes(whole)


def test_an_export_with_no_hashes_loads_and_still_fails_closed(exported):
    as_first_release(exported)
    assert ICEM.load(exported).predict(OUTAGE) == ICEM.load(SAMPLES / "model-v1").predict(OUTAGE)
    for name in ("encoder.onnx", "tokenizer.json"):
        overwrite(exported / "onnx" / name)
        with pytest.raises(ICEMError, match=f"{name} is damaged"):
            ICEM.load(exported).predict(OUTAGE)


def test_saving_over_an_export_keeps_its_graphs_while_they_fit(exported, restaurant, caplog):
    ICEM.load(exported).with_policy({"pin": ["thanks => routine"]}).save(exported)
    assert (exported / "onnx" / "encoder.onnx").is_file()
    assert ICEM.load(exported).policy.pin == ("thanks => routine",)
    restaurant.save(exported)
    assert not (exported / "onnx").exists()
    assert "does not fit this model" in caplog.text


def test_a_pickle_never_runs_on_another_models_graphs(exported, restaurant):
    model = ICEM.load(exported)
    pickled = pickle.dumps(model)
    restaurant.export(exported)
    assert pickle.loads(pickled).predict(OUTAGE) == model.predict(OUTAGE)
