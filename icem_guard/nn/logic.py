"""Gödel fuzzy logic, on truth values between 0 and 1."""

from icem_guard.nn.layers import Tensor, library


def implies(premise: Tensor, conclusion: Tensor) -> Tensor:
    return library(premise).maximum(1 - premise, conclusion)


def iff(left: Tensor, right: Tensor) -> Tensor:
    return library(left).minimum(implies(left, right), implies(right, left))


def rule_truth(scores: Tensor, polarity: Tensor, relevance: Tensor) -> Tensor:
    """Equation 2: a label's rule is as true as its least true relevant literal."""
    agrees = iff(polarity, scores[:, :, None])  # (batch, concept, label)
    return library(scores).amin(implies(relevance, agrees), 1)  # (batch, label)


def rule_log_odds(scores: Tensor, polarity: Tensor, relevance: Tensor) -> Tensor:
    truth = rule_truth(scores, polarity, relevance).clip(1e-6, 1 - 1e-6)
    return library(truth).log(truth / (1 - truth))


def precision_among(
    truths: Tensor, labels: Tensor, polarity: Tensor, relevance: Tensor, concluded: Tensor
) -> Tensor:
    """For each (rule, concept), the share of the (text, concept) on which it holds that have its label."""
    # A product, so that every literal gets a gradient and not only the weakest.
    holds = (1 - relevance[:, None] * (polarity[:, None] - truths).abs()).prod(dim=2)  # (rule, text)
    return ((holds * (labels == concluded[:, None])).sum(dim=1) + 0.01) / (holds.sum(dim=1) + 0.02)
