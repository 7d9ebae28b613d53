import logging

import numpy as np
import pytest
from sklearn.metrics import f1_score

from icem_guard import Task
from icem_guard.compute.arrays import sigmoid
from icem_guard.evaluation.labels import given_labels, measure_calibration
from icem_guard.logic.readings import Reading
from icem_guard.logic.scores import score_lines
from icem_guard.nn.heads.rulebook.learning import learn_list
from icem_guard.training.scoring import log_gaps, with_record
from tests.support import TICKETS
from tests.support.lists import list_decider, list_parts

PARTS = list_parts(TICKETS, ["workaround => routine", "outage => urgent", "thanks => routine"])


def sample(rows, seed=0):
    """A noisy reading, the labels and the true concepts. A black box is right on all."""
    random = np.random.default_rng(seed)
    truth = random.random((rows, 3)) < 0.5
    labels = 1 - ((truth[:, 0] & ~truth[:, 1]) ^ (random.random(rows) < 0.1))
    scores = sigmoid(5 * truth - 2.5 + random.normal(0, 2, truth.shape)).round(4)
    return Reading.of(scores, black_box=labels), labels, truth.astype(float)


def recorded(reading, labels, truth, parts=PARTS):
    return with_record(parts, list_decider(parts).head, reading, labels, truth)


def test_scores_are_those_of_the_decisions_and_lie_in_their_intervals():
    reading, labels, truth = sample(300)
    manifest = recorded(reading, labels, truth).manifest
    given, found = given_labels(TICKETS, list_decider(PARTS).decide(reading)), reading.scores > 0.5
    expected = {
        "accuracy": (given == labels).mean(),
        "macro_f1": f1_score(labels, given, labels=[0, 1], average="macro"),
        "concept_micro_f1": f1_score(truth, found, average="micro"),
        "concept_mean_f1": f1_score(truth, found, average="macro"),
        "black_box_accuracy": 1,
    }
    for name, score in expected.items():
        low, high = manifest.intervals[name]
        assert manifest.scores[name] == pytest.approx(score, abs=1e-4)
        assert score - 0.08 < low < score <= high < score + 0.08
    lines = score_lines(manifest)
    assert "300 rows that nothing was fitted to" in lines[0]
    assert "95% interval" in lines[1]
    assert f"{100 * (1 - expected['accuracy']):.1f} points ahead" in lines[-1]


def test_confidence_is_calibrated_on_other_rows():
    reading, labels, _ = sample(3000, seed=1)
    predictions = list_decider(recorded(*sample(500))).decide(reading)
    given, confidence = (
        given_labels(TICKETS, predictions),
        np.array([made.confidence for made in predictions]),
    )
    assert measure_calibration(confidence[given >= 0], (given == labels)[given >= 0])[0] < 0.05


@pytest.mark.parametrize("rows", [0, 1, 19])
def test_too_few_rows_give_a_reason_and_no_score_and_confidence_stays_sensible(rows):
    parts = recorded(*sample(rows))
    assert (parts.manifest.scores, parts.manifest.intervals) == ({}, {})
    [line] = score_lines(parts.manifest)
    assert "needs 20" in line
    clear, doubtful = list_decider(parts).decide(
        Reading.of(np.array([[0.99, 0.01, 0.01], [0.55, 0.45, 0.4]]))
    )
    assert 0.2 < doubtful.confidence < clear.confidence < 0.95
    assert clear.confidence > 0.5


def test_random_labels_score_no_better_than_chance():
    scores = []
    for seed in range(5):
        reading, _, truth = sample(500, seed)
        labels, fitted = np.random.default_rng(seed + 9).integers(0, 2, 500), np.arange(500) < 200
        parts = list_parts(TICKETS, learn_list(TICKETS, reading.scores[fitted] > 0.5, labels[fitted]))
        found = recorded(reading.select(~fitted), labels[~fitted], truth[~fitted], parts).manifest.scores
        scores.append(found["accuracy"] / (1 - found["undecided"]))
    assert np.mean(scores) == pytest.approx(0.5, abs=0.03)


def test_a_task_with_no_labels_is_scored_on_its_concepts():
    reading, _, truth = sample(50)
    truth[:10] = np.nan
    parts = list_parts(Task(name="t", concepts=dict.fromkeys("abc", "x")), [])
    scores = recorded(reading, np.full(50, -1), truth, parts).manifest.scores
    assert scores.keys() == {"validation_rows", "concept_accuracy", "concept_micro_f1", "concept_mean_f1"}
    assert scores["validation_rows"] == 40


def test_where_the_list_trails_the_texts_that_it_cannot_tell_apart_are_logged(caplog):
    caplog.set_level(logging.INFO)
    labels = (np.arange(30) < 10).astype(int)
    reading = Reading.of(np.tile([0.9, 0.1, 0.1], (30, 1)), black_box=np.zeros(30, dtype=int))
    texts = ["Only the test server is down." if label else "The shop is down." for label in labels]
    log_gaps(PARTS, list_decider(PARTS).head, texts, reading, labels)
    assert caplog.text == ""
    log_gaps(PARTS, list_decider(PARTS).head, texts, reading._replace(black_box=labels), labels)
    assert "outage: 20 urgent, 10 routine" in caplog.text
    assert "routine: Only the test server is down." in caplog.text
    assert "--in-context" not in caplog.text
    tuned = PARTS.with_weights({"adapter.any": np.zeros(1)})
    log_gaps(tuned, list_decider(PARTS).head, texts, reading._replace(black_box=labels), labels)
    assert "--in-context" in caplog.text
