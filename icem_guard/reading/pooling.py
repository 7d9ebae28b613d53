"""From a text's windows to the text. `counts` says how many windows each text has."""

from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise

from icem_guard.nn.layers import Tensor, library


def mean_window(values: Tensor, counts: Sequence[int]) -> Tensor:
    return _pooled(library(values).mean, values, counts)


def highest_window(values: Tensor, counts: Sequence[int]) -> Tensor:
    return _pooled(library(values).amax, values, counts)


def _pooled(reduce: Callable[[Tensor, int], Tensor], values: Tensor, counts: Sequence[int]) -> Tensor:
    if len(counts) == len(values):
        return values
    if len(counts) == 1:
        return reduce(values, 0)[None]
    edges = pairwise([0, *accumulate(counts)])
    return library(values).stack([reduce(values[start:end], 0) for start, end in edges])
