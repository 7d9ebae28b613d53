import json
import subprocess
import sys

import pytest

from icem_guard import ICEM, ICEMError, Prediction
from tests.support import MIXED_REVIEW, TICKETS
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
