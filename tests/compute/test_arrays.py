import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression

from icem_guard.compute.arrays import fit_logistic, sigmoid


def test_with_a_prior_of_zero_the_fit_is_scikit_learns():
    random = np.random.default_rng(0)
    features = random.normal(size=(200, 3))
    truth = features @ [2, -1, 0] + random.logistic(size=200) > 0
    theirs = LogisticRegression(C=1 / 4, fit_intercept=False, tol=1e-9).fit(features, truth).coef_[0]
    assert fit_logistic(features, 1.0 * truth, [0, 0, 0], strength=4) == pytest.approx(theirs, abs=1e-6)


@given(st.integers(0, 99), st.integers(0, 30), st.floats(-40, 40), st.floats(0.3, 100))
def test_the_fit_reaches_its_minimum_however_wrong_the_prior(seed, rows, prior, strength):
    features = np.random.default_rng(seed).normal(0, 10, (rows, 2))
    truth = 1.0 * (features[:, 0] > 0)
    fit = fit_logistic(features, truth, [prior, 1], strength)
    slope = features.T @ (sigmoid(features @ fit) - truth) + strength * (fit - [prior, 1])
    assert slope == pytest.approx([0, 0], abs=1e-4)
