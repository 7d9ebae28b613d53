"""A list model's concept layer: each concept attends to its own tokens, and is scored on those.

Training passes torch as the `library`, to keep its gradients.
"""

import math
from collections.abc import Mapping
from types import ModuleType
from typing import Any

import numpy as np

_IGNORED = -1e4
# In log-odds: what a rival must beat when it is alone, and from where it is true whatever the others score.
_NONE_OF_THEM, _PLAIN_ALONE = -1.5, 3.0


def attend(layer: Mapping[str, Any], states: Any, mask: Any, library: ModuleType = np) -> tuple[Any, Any]:
    """Each concept's logit (window, concept), and each token's part in it (window, token, concept)."""
    # Unlike one product over the whole batch, these are too small to wake BLAS threads beside the encoder's.
    interest = states @ layer["queries"].T + _IGNORED * (1 - mask[:, :, None])
    verdicts = states @ layer["weights"].T + layer["bias"]
    powers = library.exp(interest - library.amax(interest, 1)[:, None])
    parts = verdicts * powers / powers.sum(1)[:, None]
    logits = parts.sum(1)
    return (_contested(logits, layer["rivals"], library) if "rivals" in layer else logits), parts


def _contested(logits: Any, rivals: Any, library: ModuleType) -> Any:
    """Where concepts exclude each other, as a router's do, each is weighed against the rest of them."""
    odds = library.exp(logits.clip(-30, 30))
    others = odds @ rivals + math.exp(_NONE_OF_THEM)  # `rivals` is (concept, concept), 1 for each such pair
    weighed = library.maximum(logits - library.log(others), logits - _PLAIN_ALONE)
    return library.where(rivals.sum(0) > 0, weighed, logits)
