import json
import shutil

import pytest
from transformers import AutoTokenizer, BertConfig, BertModel

from icem_guard import ICEM, ICEMError
from icem_guard.compute.hub import fetch
from icem_guard.reading.encoders import DEFAULT_ENCODER
from tests.support import TICKETS, ticket_rows

pytestmark = pytest.mark.slow

OUTAGE = "The server is down."


def write_encoder(folder):
    config = BertConfig(hidden_size=16, num_hidden_layers=1, num_attention_heads=1, intermediate_size=16)
    BertModel(config).save_pretrained(folder)
    AutoTokenizer.from_pretrained(fetch(DEFAULT_ENCODER).folder).save_pretrained(folder)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """A project that has been moved since its training, and what its model said before."""
    project = tmp_path_factory.mktemp("before") / "project"
    write_encoder(project / "encoders" / "tiny")
    encoder = str(project / "encoders" / "tiny")
    model = ICEM.train(TICKETS, ticket_rows(), encoder=encoder, tune=False, epochs=1, device="cpu")
    model.save(project / "models" / "tickets")
    model.export(project / "exported")
    return project.rename(tmp_path_factory.mktemp("after") / "renamed"), model.predict(OUTAGE)


def test_a_model_finds_the_encoder_that_moved_with_it(trained, tmp_path):
    project, expected = trained
    ICEM.load(project / "models" / "tickets", device="cpu").save(tmp_path / "copy")
    assert ICEM.load(tmp_path / "copy", device="cpu").predict(OUTAGE) == expected


def test_so_does_one_that_the_first_release_saved(trained, caplog):
    project, expected = trained
    folder = shutil.copytree(project / "models" / "tickets", project / "models" / "old")
    manifest = json.loads((folder / "icem.json").read_bytes())
    del manifest["network"]["encoder"]["local"]
    (folder / "icem.json").write_text(json.dumps(manifest))
    assert ICEM.load(folder, device="cpu").predict(OUTAGE) == expected
    assert "is used in its place" in caplog.text


def test_a_model_that_moved_alone_is_pointed_at_its_encoder_and_takes_no_other(trained, tmp_path):
    project, expected = trained
    folder = shutil.copytree(project / "models" / "tickets", tmp_path / "deep" / "er" / "alone")
    with pytest.raises(ICEMError, match=r"not at .*tiny.*encoder=FOLDER.*export"):
        ICEM.load(folder)
    assert ICEM.load(folder, encoder=project / "encoders" / "tiny", device="cpu").predict(OUTAGE) == expected
    write_encoder(tmp_path / "other")
    with pytest.raises(ICEMError, match="does not hold the encoder"):
        ICEM.load(folder, encoder=tmp_path / "other")


def test_an_export_needs_no_encoder_even_to_be_saved_or_exported_again(trained, tmp_path):
    project, expected = trained
    folder = shutil.copytree(project / "exported", tmp_path / "alone")
    ICEM.load(folder).save(folder)
    ICEM.load(folder).export(tmp_path / "again")
    assert ICEM.load(tmp_path / "again").predict(OUTAGE) == expected
