import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from icem_guard import Rule, Task
from icem_guard.logic.rules import can_escape
from icem_guard.logic.tally import count_patterns
from icem_guard.nn.heads.fitting import fit_label_scaling
from icem_guard.nn.heads.rulebook.learning import learn_list, mend_list
from icem_guard.training.splits import stratified_order
from tests.support.lists import list_decider, list_parts


def task_for(size, labels=("no", "yes"), none_of_these=None, **supports):
    concepts = {
        f"c{index}": {"statement": "x", "supports": supports.get(f"c{index}")} for index in range(size)
    }
    return Task(name="t", labels=labels, concepts=concepts, none_of_these=none_of_these)


def book_for(truths, labels, general=(), **fields):
    task, labels = task_for(truths.shape[1], **fields), labels.astype(int)
    return learn_list(task, truths, labels, general)


def random_truths(concepts, rate=0.5):
    return np.random.default_rng(0).random((1500, concepts)) < rate


def rules(*spellings):
    return list(map(Rule.parse, spellings))


def first(book, *true):
    concepts = {f"c{index}": float(index in true) for index in range(80)}
    return next((rule for rule in book if rule.holds(concepts)), None)


def test_a_planted_rule_is_found_among_many_concepts():
    truths = random_truths(9)
    book = book_for(truths, truths[:, 3] & truths[:, 7] & ~truths[:, 1])
    assert [rule for rule in book if rule.label == "yes"] == [Rule.parse("c3 & c7 & ~c1 => yes")]


def test_noise_buys_no_long_rules():
    truths, noise = random_truths(6, rate=0.3), np.random.default_rng(2).random(1500)
    supports = {f"c{index}": "yes" if index % 2 else "no" for index in range(6)}
    book = book_for(truths, noise < 0.5, **supports)
    assert sum(len(rule.literals) for rule in book) <= 10


@pytest.mark.slow
@settings(max_examples=25)
@given(st.integers(0, 10_000), st.integers(1, 6), st.integers(1, 200))
def test_any_list_is_short_and_sensible_and_every_rule_can_fire(seed, size, rows):
    random = np.random.default_rng(seed)
    truths = random.random((rows, size)) < random.random(size)
    labels = truths @ random.normal(size=size) + random.normal(size=rows) / 3 > 0
    supports = {f"c{index}": random.choice(["no", "yes", None]) for index in range(size)}
    task, book = task_for(size, **supports), book_for(truths, labels, **supports)
    assert len(book) <= 14 + size
    for place, rule in enumerate(book):
        against = {
            name for name, value in rule.literals.items() if task.points_against(name, value, rule.label)
        }
        assert not against or against < {name for name, value in rule.literals.items() if value}
        assert len(rule.literals) <= 4
        assert can_escape(rule, book[:place])


@pytest.mark.slow
def test_each_of_77_labels_gets_its_rule_from_six_rows():
    labels, names = np.arange(6 * 77) % 77, [f"l{index}" for index in range(77)]
    truths = np.eye(77, dtype=bool)[labels] ^ (np.random.default_rng(0).random((len(labels), 77)) < 0.004)
    task = task_for(77, names, **{f"c{index}": name for index, name in enumerate(names)})
    book = learn_list(task, truths, labels)
    assert [first(book, index).label for index in range(77)] == names


def test_a_concept_that_was_never_found_still_gets_its_plain_rule():
    truths = random_truths(3, rate=[0.5, 0.5, 0])
    truths[:, 1] = ~truths[:, 0]
    assert first(book_for(truths, truths[:, 0], c0="yes", c1="no", c2="yes"), 2) == Rule.parse("c2 => yes")


def test_at_equal_accuracy_a_specific_concept_is_cited_before_a_general_one():
    truths = random_truths(3, rate=[0.6, 0.7, 0])
    truths[:, 1] &= truths[:, 0]
    truths[:, 2] = ~truths[:, 0]
    options = {"c0": "yes", "c1": "yes", "c2": "no"}
    assert first(book_for(truths, truths[:, 0], **options), 0, 1) == Rule.parse("c0 => yes")
    assert first(book_for(truths, truths[:, 0], general=["c0"], **options), 0, 1) == Rule.parse("c1 => yes")


def test_none_of_these_gets_a_rule_only_from_a_true_concept():
    truths = random_truths(2, rate=0.3)
    assert book_for(truths[:, :1], truths[:, 0], none_of_these="no", c0="yes") == rules("c0 => yes")
    book = book_for(truths, truths[:, 0] & ~truths[:, 1], none_of_these="no", c0="yes")
    assert first(book) is None
    assert getattr(first(book, 0, 1), "label", "no") == "no"


def mended(book, corrections, **policy):
    task, truths = task_for(4), random_truths(4, rate=[0.5, 0.5, 0.1, 0])
    labels = np.array([first(book, *np.flatnonzero(row)) for row in truths])
    known = np.array([rule is not None for rule in labels])
    tally = count_patterns(truths[known], [int(rule.label == "yes") for rule in labels[known]], task)
    parts = list_parts(task, book, tally=tally)
    patterns = np.array([[index in true for index in range(4)] for true in corrections], dtype=float)
    wanted = np.array([int(label == "yes") for label in corrections.values()])
    return mend_list(list_decider(parts, **policy), patterns, wanted)


def test_a_correction_inserts_one_rule_and_overturns_nothing_that_was_right():
    book = rules("c0 => yes", "c1 => no")
    assert mended(book, {(0, 3): "no"}) == rules("c3 => no", "c0 => yes", "c1 => no")
    assert mended(book, {(0,): "no"}) == mended(book, {(0,): "yes"}) == book


def test_a_correction_reorders_where_that_is_enough():
    assert mended(rules("c0 => yes", "c3 => no"), {(0, 3): "no"}) == rules("c3 => no", "c0 => yes")


def test_a_correction_never_leans_on_a_banned_rule_which_keeps_its_place():
    book = mended(rules("c3 => no", "c0 => yes", "c1 => no"), {(0, 3): "no"}, ban=["c3 => no"])
    assert book[0] == Rule.parse("c3 => no")
    assert first(book[1:], 0, 3).label == "no"
    assert first(book[1:], 0).label == "yes"


def test_a_label_on_two_rows_in_a_hundred_gets_its_rule():
    truths = random_truths(4, rate=[0.02, 0.5, 0.5, 0.5])
    assert Rule.parse("c0 => yes") in book_for(truths, truths[:, 0])


def test_no_rule_concludes_against_what_its_concepts_support():
    truths = random_truths(1)
    assert book_for(truths, truths[:, 0], c0="no") == []


@pytest.mark.parametrize(
    ("silent", "contrary", "decides"), [(0.1, 0.05, True), (0.1, 0.4, False), (0.5, 0.4, True)]
)
def test_silence_decides_only_where_it_is_precise_or_too_common_to_leave(silent, contrary, decides):
    truths, noise = random_truths(1, rate=1 - silent), np.random.default_rng(2).random(1500)
    assert (Rule.parse("~c0 => no") in book_for(truths, truths[:, 0] | (noise < contrary))) == decides


def test_a_rare_label_is_held_out_too_and_gets_a_threshold_that_finds_it():
    labels = (np.arange(1000) < 20).astype(int)
    assert labels[stratified_order(labels, 0)[:200]].sum() in (4, 5)
    # The 60 texts that look rare are only a third rare, so the likeliest label never is.
    logits = np.stack([np.zeros(1000), np.where(np.arange(1000) < 60, -0.7, -6.0)], axis=1)
    scaling = fit_label_scaling(logits, labels, np.ones(2))
    assert (logits * scaling.scale + scaling.shift).argmax(axis=1).sum() == 60


def test_a_grade_is_taken_only_where_it_pays():
    random = np.random.default_rng(0)
    scores, noise = random.random((1500, 2)), random.random(1500) < 0.1
    graded = book_for(scores, (scores[:, 0] > 0.8) ^ noise)
    assert rules("c0 > 0.8 => yes")[0] in graded or rules("c0 < 0.8 => no")[0] in graded
    assert not any(rule.thresholds for rule in book_for(scores, (scores[:, 0] > 0.5) ^ noise))
