import copy
import multiprocessing
import pickle

import joblib
import pytest

from icem_guard import ICEM, Guard, ICEMError
from tests.support import MIXED_REVIEW, SMALL_NLI, TICKETS
from tests.support.chat_server import scripted_chat


def test_a_model_and_its_policy_survive_pickle_and_joblib(critic, tmp_path):
    joblib.dump(critic, tmp_path / "model.joblib")
    for again in (pickle.loads(pickle.dumps(critic)), joblib.load(tmp_path / "model.joblib")):
        assert again.predict(MIXED_REVIEW, evidence=True) == critic.predict(MIXED_REVIEW, evidence=True)
    assert copy.deepcopy(critic) is critic


@pytest.mark.slow
def test_another_process_predicts_the_same(critic):
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.map(critic.predict, [MIXED_REVIEW]) == [critic.predict(MIXED_REVIEW)]


@pytest.mark.slow
def test_an_annotator_travels_by_its_name_and_a_chat_object_is_refused():
    policy = {"pin": ["outage => urgent"]}
    model = ICEM.from_task(TICKETS, policy, annotator=SMALL_NLI)
    assert pickle.loads(pickle.dumps(model)).predict("Our server is down.") == model.predict(
        "Our server is down."
    )
    with scripted_chat(print) as chat, pytest.raises(ICEMError, match="provider:model"):
        pickle.dumps(ICEM.from_task(TICKETS, policy, annotator=chat))


def test_a_guard_survives_pickle_unless_its_file_has_changed(tmp_path):
    path = tmp_path / "guard.yaml"
    path.write_text(
        "concepts: {pin: {of: input, pattern: PIN}}\nrules: [{rule: pin => leak, on: input, block: No.}]"
    )
    pickled = pickle.dumps(Guard.load(path))
    assert pickle.loads(pickled).check([{"role": "user", "content": "My PIN"}]).action == "block"
    path.write_text(path.read_text().replace("PIN", "code"))
    with pytest.raises(ICEMError, match="changed after the guard was pickled"):
        pickle.loads(pickled)
