import pytest

from icem_guard import Guard, ICEMError
from icem_guard.guard.exporting import export_guard
from tests.support import SAMPLES
from tests.support.guards import agent, call, labels, user, write_guard

GUARD = """
concepts:
  bad_food: &food {of: input, model: restaurant, concept: bad_food}
  the_same: *food
rules: [{rule: bad_food & the_same => complaint, on: input, block: }]
"""


def test_an_exported_guard_holds_its_models_and_may_be_moved(tmp_path):
    path = str(write_guard(tmp_path, GUARD))
    for _ in range(2):
        export_guard(path, tmp_path / "out")
    guard = Guard.load((tmp_path / "out").rename(tmp_path / "moved"))
    assert guard.definition.model_folders == [tmp_path / "moved/exported/1-restaurant"]
    assert (guard.name, labels(guard.check([user("The soup was awful.")]))) == ("shop", ["complaint"])
    with pytest.raises(ICEMError, match="would be lost"):
        export_guard(str(tmp_path / "moved"), tmp_path / "moved")


def test_an_export_holds_the_consent_model_and_notices_damage_to_it(tmp_path, monkeypatch):
    export_guard("booking-guard", tmp_path)
    monkeypatch.setattr("icem_guard.reading.consent._exported", None)
    messages = [
        agent("Shall I cancel booking B12?"),
        user("Sure"),
        agent(None, call("cancel_booking", code="B12")),
    ]
    assert Guard.load(tmp_path).check(messages).action == "pass"
    (tmp_path / "exported/consent/tokenizer.json").write_text("{}")
    with pytest.raises(ICEMError, match=r"tokenizer\.json is damaged"):
        Guard.load(tmp_path)


def test_a_statement_must_be_distilled_first(tmp_path):
    with pytest.raises(ICEMError, match=r"icem-guard train .*guard-v1.yaml --unlabelled"):
        export_guard(str(SAMPLES / "guard-v1.yaml"), tmp_path / "out")
    assert not (tmp_path / "out").exists()
