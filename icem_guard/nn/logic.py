"""Gödel fuzzy logic, on truth values between 0 and 1."""

import torch
from torch import Tensor


def implies(premise: Tensor, conclusion: Tensor) -> Tensor:
    return torch.maximum(1 - premise, conclusion)


def iff(left: Tensor, right: Tensor) -> Tensor:
    return torch.minimum(implies(left, right), implies(right, left))


def rule_truth(scores: Tensor, polarity: Tensor, relevance: Tensor) -> Tensor:
    """Equation 2: a label's rule is as true as its least true relevant literal."""
    agrees = iff(polarity, scores.unsqueeze(-1))  # (batch, concept, label)
    return implies(relevance, agrees).amin(dim=1)  # (batch, label)
