import numpy as np
import pytest

from icem_guard import Rule, Task
from icem_guard.training.book import learn_book
from icem_guard.training.candidates import Cases
from icem_guard.training.finishing import fit_label_scaling
from icem_guard.training.splits import label_weights, stratified_order


def book_for(truths, labels, **supports):
    concepts = {
        f"c{index}": {"statement": "x", "supports": supports.get(f"c{index}")}
        for index in range(truths.shape[1])
    }
    task, labels = Task(name="t", labels=["no", "yes"], concepts=concepts), labels.astype(int)
    guesses = np.random.default_rng(1).random((len(labels), 2))
    cases = Cases(truths, labels, guesses, label_weights(labels, 2)[labels], np.arange(len(labels)) % 5 == 0)
    return learn_book(task, cases)


def random_truths(concepts, rate=0.5):
    return np.random.default_rng(0).random((1500, concepts)) < rate


@pytest.mark.slow
def test_a_planted_rule_is_found_among_many_concepts():
    truths = random_truths(12)
    book = book_for(truths, truths[:, 3] & truths[:, 7] & ~truths[:, 1])
    assert [rule for rule in book if rule.label == "yes"] == [Rule.parse("c3 & c7 & ~c1 => yes")]


def test_a_label_on_two_rows_in_a_hundred_gets_its_rule():
    truths = random_truths(4, rate=[0.02, 0.5, 0.5, 0.5])
    assert Rule.parse("c0 => yes") in book_for(truths, truths[:, 0])


def test_no_rule_concludes_against_what_its_concepts_support():
    truths = random_truths(1)
    assert book_for(truths, truths[:, 0], c0="no") == []


def test_silence_decides_only_where_it_is_precise():
    truths, noise = random_truths(1), np.random.default_rng(2).random(1500)
    assert Rule.parse("~c0 => no") in book_for(truths, truths[:, 0] | (noise < 0.05))
    assert book_for(truths, truths[:, 0] | (noise < 0.4)) == [Rule.parse("c0 => yes")]


def test_silence_has_a_lower_bar_only_for_a_label_that_nothing_else_gives():
    truths, noise = random_truths(2, rate=0.7), np.random.default_rng(2).random(1500)
    truths[:, 1] &= truths[:, 0]
    alone = book_for(truths[:, :1], truths[:, 0] | (noise < 0.27), c0="yes")
    assert Rule.parse("~c0 => no") in alone
    marked = book_for(truths, np.where(truths[:, 0], ~truths[:, 1], noise < 0.27), c0="yes", c1="no")
    assert [rule for rule in marked if rule.label == "no"] == [Rule.parse("c1 => no")]


def test_a_rare_label_is_held_out_too_and_gets_a_threshold_that_finds_it():
    labels = (np.arange(1000) < 20).astype(int)
    assert labels[stratified_order(labels, 0)[:200]].sum() in (4, 5)
    # The 60 texts that look rare are only a third rare, so the likeliest label never is.
    logits = np.stack([np.zeros(1000), np.where(np.arange(1000) < 60, -0.7, -6.0)], axis=1)
    scaling = fit_label_scaling(logits, labels, np.ones(2))
    assert (logits * scaling.scale + scaling.shift).argmax(axis=1).sum() == 60
