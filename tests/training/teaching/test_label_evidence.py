import numpy as np

from icem_guard import Task
from icem_guard.training.teaching.label_evidence import with_label_evidence


def task_of(labels, **supports):
    concepts = {name: {"statement": "x", "supports": label} for name, label in supports.items()}
    return Task(name="t", labels=labels, concepts=concepts)


def test_a_label_settles_a_doubtful_score_but_only_for_a_concept_that_supports_one():
    scores = np.array([0.99] * 18 + [0.3] + [0.01] * 18 + [0.7] + [0.3])[:, None].repeat(2, axis=1)
    labels = np.array([1] * 19 + [0] * 19 + [-1])
    revised = with_label_evidence(task_of(["no", "yes"], marks="yes", other=None), scores, labels)
    assert revised[18, 0] > 0.5 > revised[37, 0]
    assert revised[38, 0] == 0.3
    assert (revised[:, 1] == scores[:, 1]).all()


def test_a_concept_that_is_common_under_both_labels_keeps_its_sure_scores():
    scores, labels = np.tile([0.99, 0.99, 0.01], 20)[:, None], np.arange(60) // 30
    revised = with_label_evidence(task_of(["no", "yes"], marks="yes"), scores, labels)
    assert ((revised > 0.5) == (scores > 0.5)).all()


def test_in_a_router_a_label_means_its_concept():
    labels = np.arange(12) % 3
    scores = np.where(np.eye(3)[labels] * (np.arange(12) < 6)[:, None], 0.99, 0.001)
    scores[9:] = np.nan
    revised = with_label_evidence(task_of(["a", "b", "c"], x="a", y="b", z="c"), scores, labels)
    assert ((revised > 0.5) == np.eye(3)[labels]).all()


def test_a_rare_concept_is_not_explained_away():
    scores, labels = np.where(np.arange(400) % 50 == 0, 0.95, 0.002)[:, None], np.arange(400) // 200
    revised = with_label_evidence(task_of(["no", "yes"], marks="yes"), scores, labels)
    assert ((revised > 0.5) == (scores > 0.5)).all()
