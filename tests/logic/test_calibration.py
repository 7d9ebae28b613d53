import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st

from icem_guard.logic.calibration import Scaling, fit_concept_scaling, shifted_scores


def test_calibration_undoes_a_lean_towards_yes():
    truth = (np.random.default_rng(0).random((60, 2)) < 0.4).astype(float)
    logits = 2 + truth + np.random.default_rng(1).normal(0, 0.2, truth.shape)
    assert ((fit_concept_scaling(logits, truth).rescale(logits) > 0) == truth).mean() > 0.9


def test_a_concept_is_never_calibrated_into_its_opposite():
    logits = np.random.default_rng(0).normal(0, 2, (200, 1))
    assert fit_concept_scaling(logits, 1.0 * (logits < 0)).scale == [0.05]


def test_training_rescales_as_prediction_does():
    scaling, logits = Scaling(scale=[2, 0.5], shift=[1, -1]), [[1.0, 4.0]]
    assert scaling.rescale(np.array(logits)).tolist() == [[3, 1]]
    assert scaling.rescale(torch.tensor(logits), torch).tolist() == [[3, 1]]
    assert scaling.scores(np.array(logits)).tolist() == [[0.9526, 0.7311]]


@given(st.integers(0, 10_000), st.floats(0.0001, 0.9999))
def test_a_shifted_score_is_above_one_half_exactly_when_it_was_above_its_threshold(step, threshold):
    scores = np.array([[0, step / 10_000, round(threshold, 4), 1]])
    shifted = shifted_scores(scores, np.full(4, threshold))
    assert ((shifted > 0.5) == (scores > threshold)).all()
    assert (shifted[0, 0], shifted[0, 3]) == (0, 1)
