"""A list model's concept layer: each concept attends to its own tokens, and is scored on those.

Training passes torch as the `library`, to keep its gradients.
"""

from collections.abc import Mapping
from types import ModuleType
from typing import Any

import numpy as np

_IGNORED = -1e4


def attend(layer: Mapping[str, Any], states: Any, mask: Any, library: ModuleType = np) -> tuple[Any, Any]:
    """Each concept's logit (window, concept), and each token's part in it (window, token, concept)."""
    # Unlike one product over the whole batch, these are too small to wake BLAS threads beside the encoder's.
    interest = states @ layer["queries"].T + _IGNORED * (1 - mask[:, :, None])
    verdicts = states @ layer["weights"].T + layer["bias"]
    powers = library.exp(interest - library.amax(interest, 1)[:, None])
    parts = verdicts * powers / powers.sum(1)[:, None]
    return parts.sum(1), parts
