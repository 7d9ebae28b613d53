import itertools

import pytest
import torch

from icem_guard.nn.embeddings import EMBEDDING_SIZE
from icem_guard.nn.heads import HEADS
from icem_guard.nn.logic import iff, implies, rule_truth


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


@pytest.mark.parametrize("name", HEADS)
@pytest.mark.parametrize(("concepts", "labels"), [(1, 2), (5, 4)])
def test_heads_learn_with_any_number_of_concepts_and_labels(name, concepts, labels):
    torch.manual_seed(0)
    head, truth = HEADS[name](concepts, labels).eval(), torch.arange(8) % labels
    inputs = torch.randn(8, concepts, 2 * EMBEDDING_SIZE), torch.rand(8, concepts).round()
    optimizer = torch.optim.Adam(head.parameters(), lr=0.02)
    for _ in range(80):
        optimizer.zero_grad()
        head.loss(head(*inputs), truth).mean().backward()
        optimizer.step()
    assert (head(*inputs)[0].argmax(dim=1) == truth).sum() >= 7
