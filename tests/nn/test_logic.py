import itertools

import pytest
import torch

from icem_guard.nn.logic import iff, implies, precision_among, rule_truth


@pytest.mark.parametrize(("left", "right"), list(itertools.product((False, True), repeat=2)))
def test_connectives_agree_with_truth_tables(left, right):
    values = torch.tensor(float(left)), torch.tensor(float(right))
    assert implies(*values) == (not left or right)
    assert iff(*values) == (left == right)


def test_a_rule_is_true_exactly_when_its_relevant_literals_are():
    for scores, signs, relevant in itertools.product(itertools.product((0.0, 1.0), repeat=2), repeat=3):
        truth = rule_truth(
            torch.tensor([scores]), torch.tensor([signs])[..., None], torch.tensor([relevant])[..., None]
        )
        assert truth.item() == all(
            a == b for a, b, counts in zip(scores, signs, relevant, strict=True) if counts
        )


@pytest.mark.parametrize(
    ("left", "right", "implied", "alike"),
    [
        (0.7, 0.4, 0.4, 0.4),
        (0.4, 0.7, 0.7, 0.4),
        (0.8, 0.1, 0.2, 0.2),
        (0.2, 0.3, 0.8, 0.7),
        (0.5, 0.5, 0.5, 0.5),
    ],
)
def test_between_true_and_false_connectives_take_a_maximum_or_a_minimum(left, right, implied, alike):
    values = torch.tensor(left), torch.tensor(right)
    assert (implies(*values).item(), iff(*values).item()) == pytest.approx((implied, alike))


def test_a_rule_is_as_true_as_its_least_true_literal_and_irrelevance_excuses_one():
    scores = torch.tensor([[0.9, 0.3, 0.2]])
    # Two labels with the rule `first & ~second & third`. The first hardly cites its third concept.
    polarity = torch.tensor([[[1.0, 1.0], [0.0, 0.0], [1.0, 1.0]]])
    relevance = torch.tensor([[[1.0, 1.0], [1.0, 1.0], [0.1, 0.6]]])
    # A product of the literals would give 0.567 and 0.252, and Łukasiewicz's sum 0.5 and 0.
    assert rule_truth(scores, polarity, relevance)[0].tolist() == pytest.approx([0.7, 0.4])


@pytest.mark.parametrize("seed", range(5))
def test_a_crisp_rules_precision_is_the_share_of_its_texts_that_have_its_label(seed):
    torch.manual_seed(seed)
    truths, labels = torch.rand(200, 3).round(), torch.randint(3, (200,))
    signs, cited, concluded = torch.rand(10, 3).round(), torch.rand(10, 3).round(), torch.randint(3, (10,))
    counted = [
        (labels[((truths == sign) | (counts == 0)).all(dim=1)] == label).float().mean().item()
        for sign, counts, label in zip(signs, cited, concluded, strict=True)
    ]
    found = precision_among(truths, labels, signs, cited, concluded)
    assert found.tolist() == pytest.approx(counted, abs=1e-3)
