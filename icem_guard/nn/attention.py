"""The concept layer: each concept attends to its own tokens, and is scored on those."""

import math

from icem_guard.nn.layers import Layer, Tensor, library

_IGNORED = -1e4
# In log-odds: what a rival must beat when it is alone, and from where it is true whatever the others score.
_NONE_OF_THEM, _PLAIN_ALONE = -1.5, 3.0


def attend(layer: Layer, states: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
    """Each concept's logit (window, concept), and each token's part in it (window, token, concept)."""
    parts = (states @ layer["weights"].T + layer["bias"]) * attention_shares(layer, states, mask)
    logits = parts.sum(1)
    return (_contested(logits, layer["rivals"]) if "rivals" in layer else logits), parts


def attention_shares(layer: Layer, states: Tensor, mask: Tensor) -> Tensor:
    # Unlike one product over the whole batch, these are too small to wake BLAS threads beside the encoder's.
    interest = states @ layer["queries"].T + _IGNORED * (1 - mask[:, :, None])
    powers = library(states).exp(interest - library(states).amax(interest, 1)[:, None])
    return powers / powers.sum(1)[:, None]  # (window, token, concept)


def _contested(logits: Tensor, rivals: Tensor) -> Tensor:
    """Where concepts exclude each other, as a router's do, each is weighed against the rest of them."""
    arrays = library(logits)
    odds = arrays.exp(logits.clip(-30, 30))
    others = odds @ rivals + math.exp(_NONE_OF_THEM)  # `rivals` is (concept, concept), 1 for each such pair
    weighed = arrays.maximum(logits - arrays.log(others), logits - _PLAIN_ALONE)
    return arrays.where(rivals.sum(0) > 0, weighed, logits)
