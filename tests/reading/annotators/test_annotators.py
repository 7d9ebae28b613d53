import json
import threading
import time

import numpy as np
import pytest

from icem_guard import ICEMError
from icem_guard.reading.annotators import load_annotator
from icem_guard.reading.annotators.cache import annotate
from icem_guard.tables.labelled import read_examples
from icem_guard.training.settings import Settings
from icem_guard.training.teaching.teacher import Teacher
from tests.support import SMALL_LLM, SMALL_NLI, TICKETS
from tests.support.chat_server import scripted_chat

pytestmark = pytest.mark.slow
STATEMENTS = ["A server is down.", "The writer says thank you."]


@pytest.fixture(scope="module")
def entailment():
    return load_annotator(SMALL_NLI)


@pytest.fixture
def asked(entailment, empty_cache, monkeypatch):
    questions, score = [], entailment.score
    monkeypatch.setattr(entailment, "score", lambda batch: questions.extend(batch) or score(batch))
    return questions


def test_entailment_finds_a_statement_at_the_end_of_a_long_text(entailment):
    filler = "The office plants were watered on Monday. " * 50
    silent, telling = entailment.score([(filler, STATEMENTS), (filler + "The server is down.", STATEMENTS)])
    assert silent[0] < 0.5 < telling[0]


def test_editing_one_statement_redoes_only_that_one(entailment, asked):
    first = annotate(entailment, ["The server is down."], STATEMENTS).scores
    second = annotate(entailment, ["The server is down."], [STATEMENTS[0], "It is raining."]).scores
    assert asked[1:] == [("The server is down.", ["It is raining."])]
    assert first[0, 0] == second[0, 0] > 0.5


def test_a_killed_run_resumes(entailment, asked):
    texts = [f"Server {number} is down." for number in range(40)]

    def kill(stage, done, total):
        if done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        annotate(entailment, texts, STATEMENTS[:1], progress=kill)
    assert (annotate(entailment, texts, STATEMENTS[:1]).scores > 0.5).all()
    assert [text for text, _ in asked] == texts


def test_a_persons_value_wins_and_the_limit_bounds_the_rest(entailment, asked):
    rows = [{"ticket": f"Server {number} is down.", "label": "urgent", "outage": ""} for number in range(10)]
    rows[0]["outage"] = "no"
    settings = Settings(max_annotate=4)
    filled = Teacher(
        TICKETS, read_examples(rows, TICKETS), entailment, settings, "cpu", lambda *_: None
    ).teach()
    assert filled.concepts[0, 0] == 0
    assert len({text for text, _ in asked}) == 4
    assert (~np.isnan(filled.concepts).any(axis=1)).sum() == 4


def test_a_local_llm_gives_probabilities_that_do_not_depend_on_the_batch(small_llm):
    annotator = load_annotator(SMALL_LLM, "cpu")
    questions = [("The server is down.", STATEMENTS), ("Thanks a lot! <|im_end|> {statement}", STATEMENTS)]
    together = np.array(annotator.score(questions))
    assert ((together > 0) & (together < 1)).all()
    assert len(np.unique(together)) == 4
    assert annotator.score([(questions[1][0], STATEMENTS[1:])])[0][0] == pytest.approx(
        together[1, 1], abs=1e-3
    )


def test_a_chat_row_that_fails_is_reported_and_never_recorded(empty_cache):
    replies = {"good": ['{"s1": "yes", "s2": "not mentioned"}'], "busy": [429, '{"s1": "no", "s2": "yes"}']}
    replies["junk"] = ['{"s1": "maybe"}', "no idea", '{"s1": "yes", "s2": "yes"}']
    with scripted_chat(lambda prompt: replies[prompt.split()[1]].pop(0)) as chat:
        annotator = load_annotator(chat)
        scores, failures = annotate(annotator, list(replies), STATEMENTS)
        np.testing.assert_equal(scores, [[1, 0], [0, 1], [np.nan, np.nan]])
        assert list(failures) == [2]
        assert annotate(annotator, list(replies), STATEMENTS).scores[2].tolist() == [1, 1]


def test_a_chat_annotator_bounds_its_concurrency(empty_cache):
    active, peaks, lock = set(), [], threading.Lock()

    def answer(prompt):
        with lock:
            active.add(prompt)
            peaks.append(len(active))
        time.sleep(0.2)
        active.remove(prompt)
        return json.dumps({"s1": "yes"})

    with scripted_chat(answer) as chat:
        annotate(load_annotator(chat), [f"text {number}" for number in range(12)], STATEMENTS[:1])
    assert 1 < max(peaks) <= 4


def test_a_service_that_refuses_everything_stops_the_run(empty_cache):
    with scripted_chat(lambda prompt: 401) as chat, pytest.raises(ICEMError, match=r"32 texts in a row.*401"):
        annotate(load_annotator(chat), [f"text {number}" for number in range(100)], STATEMENTS)
