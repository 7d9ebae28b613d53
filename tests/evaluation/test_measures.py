import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binom
from sklearn.metrics import f1_score

from icem_guard import Prediction, Rule, Task
from icem_guard.evaluation.concepts import measure_concepts
from icem_guard.evaluation.interventions import corrected_labels
from icem_guard.evaluation.labels import UNDECIDED, measure_calibration, measure_labels
from icem_guard.evaluation.rule_records import measure_rules

TASK = Task(name="t", labels=("no", "yes", "rare"), concepts={"a": "A.", "b": "B."})


def test_no_decision_counts_as_wrong_and_has_its_own_column():
    found = measure_labels(TASK, np.array([0, 0, 1, 1, 1]), np.array([0, 1, 1, 1, UNDECIDED]))
    assert (found["accuracy"], found["decided_accuracy"], found["undecided"]) == (0.6, 0.75, 0.2)
    assert found["majority_accuracy"] == 0.6
    assert found["confusion"] == [[1, 1, 0, 0], [0, 2, 0, 1], [0, 0, 0, 0]]
    assert (found["labels"]["no"].precision, found["labels"]["no"].recall) == (1.0, 0.5)


def test_a_label_with_no_rows_has_no_scores_and_does_not_lower_macro_f1():
    found = measure_labels(TASK, np.array([0, 1]), np.array([0, 1]))
    assert found["macro_f1"] == 1
    assert (found["labels"]["rare"].recall, found["labels"]["rare"].recall_interval) == (None, None)


def test_intervals_match_a_bootstrap_over_rows():
    random = np.random.default_rng(1)
    truth = random.integers(3, size=200)
    labels = np.where(random.random(200) < 0.7, truth, random.integers(-1, 3, size=200))
    draws = random.integers(200, size=(150, 200))
    f1s = [f1_score(truth[rows], labels[rows], labels=[0, 1, 2], average="macro") for rows in draws]
    found = measure_labels(TASK, truth, labels)
    assert found["macro_f1_interval"] == pytest.approx(np.percentile(f1s, [2.5, 97.5]), abs=0.015)
    assert found["accuracy_interval"] == pytest.approx(
        binom.ppf([0.025, 0.975], 200, found["accuracy"]) / 200, abs=0.011
    )


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 2), st.integers(-1, 2)), min_size=1, max_size=12))
def test_any_labels_give_finite_scores_inside_their_intervals(pairs):
    found = measure_labels(TASK, *np.array(pairs).T)
    assert np.sum(found["confusion"]) == len(pairs)
    assert found["accuracy_interval"][0] <= found["accuracy"] <= found["accuracy_interval"][1]
    low, high = found["macro_f1_interval"] or (0, 1)
    assert 0 <= low < high <= 1


def test_a_few_right_rows_are_not_taken_for_certainty():
    truth = np.array([0, 1] * 5)
    found = measure_labels(TASK, truth, truth)
    assert found["accuracy_interval"] == pytest.approx((0.722, 1), abs=1e-3)
    assert found["labels"]["no"].recall_interval == pytest.approx((0.566, 1), abs=1e-3)
    assert found["macro_f1_interval"] is None


def test_calibration_error_weighs_each_bin_by_its_rows():
    error, bins = measure_calibration(np.array([1.0, 0.9, 0.95, 0.55]), np.array([True, True, False, True]))
    assert [part.rows for part in bins] == [1, 3]
    assert error == pytest.approx((0.45 + 3 * (0.95 - 2 / 3)) / 4)
    assert measure_calibration(np.zeros(0), np.zeros(0)) == (None, [])


def test_concepts_are_scored_only_where_the_data_has_a_value():
    truth = np.array([[1, np.nan], [0, np.nan], [np.nan, np.nan]])
    found = measure_concepts(TASK, truth, np.array([[0.9, 0.9], [0.6, 0.1], [0.1, 0.1]]))
    assert list(found["concepts"]) == ["a"]
    assert (found["concept_accuracy"], found["concepts"]["a"].rows) == (0.5, 2)
    assert found["concept_macro_f1"] == pytest.approx(1 / 3)


def test_concept_f1_is_that_of_finding_what_is_true_at_each_concepts_threshold():
    random, thresholds = np.random.default_rng(0), np.array([0.5, 0.25])
    truth = random.random((200, 2)) < [0.5, 0.1]
    scores = (truth + 2 * random.random((200, 2))) / 3
    found = measure_concepts(TASK, truth.astype(float), scores, thresholds)
    for name, average in (("concept_micro_f1", "micro"), ("concept_mean_f1", "macro")):
        assert found[name] == pytest.approx(f1_score(truth, scores > thresholds, average=average))
    rare = found["concepts"]["b"]
    assert (rare.threshold, rare.recall, rare.true_rows) == (0.25, 1, truth[:, 1].sum())
    assert rare.precision == truth[scores[:, 1] > 0.25, 1].mean()
    assert [point.recall for point in rare.curve] == sorted(
        (point.recall for point in rare.curve), reverse=True
    )


def shown(rule, a, b, rivals=()):
    rule = Rule.parse(rule)
    return Prediction(
        label=rule.label, confidence=1, concepts={"a": a, "b": b}, rule=rule, rivals=rivals, fingerprint=""
    )


def test_a_rules_precision_counts_every_text_it_holds_on_not_only_those_it_decided():
    predictions = [
        shown("a => yes", 1, 0),
        shown("b => no", 1, 1, rivals=["a => yes"]),
        shown("b => no", 1, 1),
        shown("~a & ~b => no", 0, 1),
    ]
    found = measure_rules(TASK, np.array([1, 0, 0, 0]), predictions, [Rule.parse("a & b => rare")])
    assert [(str(rule.rule), rule.decisions, rule.coverage, rule.precision) for rule in found["rules"]] == [
        ("b => no", 2, 0.75, 1.0),
        ("a => yes", 1, 0.75, 1 / 3),
        ("~a & ~b => no", 1, 0.0, None),
        ("a & b => rare", 0, 0.5, 0.0),
    ]
    assert (found["rule_holds"], found["weak_rule_decisions"], found["contested"]) == (0.75, 0.5, 0.25)
    assert [rule.decision_precision for rule in found["rules"]] == [1, 1, 1, None]
    assert found["rule_precision"] == pytest.approx((2 + 1 / 3) / 4)


def test_corrections_grow_from_none_to_all_and_touch_only_wrong_cells():
    wrong = np.column_stack([np.ones(400, dtype=bool), np.zeros(400, dtype=bool)])

    def relabel(rows, values):
        assert np.isnan(values[:, 1]).all()
        return values[:, 0]

    outcomes = corrected_labels(relabel, np.zeros(400), np.ones((400, 2)), wrong)
    assert np.mean(outcomes, axis=1) == pytest.approx([0, 0.25, 0.5, 0.75, 1], abs=0.07)
    assert (np.diff(outcomes, axis=0) >= 0).all()
