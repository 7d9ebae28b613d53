import numpy as np

from icem_guard.nn.attention import attend

LAYER = {"queries": 20 * np.eye(3), "weights": np.eye(3), "bias": np.zeros(3)}


def test_each_concept_is_scored_on_its_own_token_and_never_on_padding():
    states = np.array([[[2.0, -5, -5], [-5, 1, -5], [9, 9, 9]]])
    logits, parts = attend(LAYER, states, np.array([[1.0, 1, 0]]))
    np.testing.assert_allclose(logits, [[2, 1, -5]], atol=1e-6)
    assert parts[0, :, :2].argmax(axis=0).tolist() == [0, 1]


def test_rivals_compete_but_two_plain_ones_both_stay_true():
    layer = {**LAYER, "rivals": np.array([[0.0, 1, 0], [1, 0, 0], [0, 0, 0]])}
    states = np.array([[[-0.5, -4, -0.5]], [[0.5, 2, 0.5]], [[5, 6, -1]], [[-4, -4, 1]]])
    true = attend(layer, states, np.ones((4, 1)))[0] > 0
    assert true.astype(int).tolist() == [[1, 0, 0], [0, 1, 1], [1, 1, 0], [0, 0, 1]]
