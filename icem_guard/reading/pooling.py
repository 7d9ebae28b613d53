"""From a text's windows to the text. `counts` says how many windows each text has.

Training passes torch as the `library`, to keep its gradients.
"""

from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise
from types import ModuleType
from typing import Any

import numpy as np


def pool_windows(pairs: Any, logits: Any, counts: Sequence[int], library: ModuleType = np) -> tuple[Any, Any]:
    """A concept is true of a text if it is true of any window. The embeddings speak for all of them."""
    return mean_window(pairs, counts, library), highest_window(logits, counts, library)


def mean_window(values: Any, counts: Sequence[int], library: ModuleType = np) -> Any:
    return _pooled(library.mean, values, counts, library)


def highest_window(values: Any, counts: Sequence[int], library: ModuleType = np) -> Any:
    return _pooled(library.amax, values, counts, library)


def _pooled(
    reduce: Callable[[Any, int], Any], values: Any, counts: Sequence[int], library: ModuleType
) -> Any:
    if len(counts) == len(values):
        return values
    if len(counts) == 1:
        return reduce(values, 0)[None]
    return library.stack([reduce(values[start:end], 0) for start, end in pairwise([0, *accumulate(counts)])])
