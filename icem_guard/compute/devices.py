"""Where models run, and how much they are given at once."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING, TypeVar

import numpy as np
from numpy.typing import NDArray

from icem_guard.compute.installation import is_light, require_full
from icem_guard.errors import ICEMError, first_line

if TYPE_CHECKING:
    import torch

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")


def choose_device(named: str | None = None) -> str:
    if named == "cpu" or (named is None and is_light()):
        return "cpu"
    require_full(f"The device '{named}'")
    import torch

    if named is None:
        return "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
    try:
        torch.zeros(1, device=named)
    except (RuntimeError, AssertionError, ImportError) as error:
        raise ICEMError(f"Cannot use the device '{named}'. Try 'cpu'. ({first_line(error)})") from None
    return named


def dtype_for(device: str) -> "torch.dtype":
    import torch

    native_bf16 = device.startswith("cuda") and torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.bfloat16 if native_bf16 else torch.float32


def tunes_in_bf16(device: str) -> bool:
    """A CPU predicts in full precision, so that batching cannot move a score. Tuning has no such need."""
    import torch

    return torch.cpu._is_avx512_bf16_supported() if device == "cpu" else dtype_for(device) == torch.bfloat16


def token_budget(device: str) -> int:
    # On a CPU a small batch stays in the processor's cache; a GPU needs a large one to be busy.
    return 512 if device == "cpu" else 16_384


def chunked(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    remaining = iter(items)
    while chunk := list(islice(remaining, size)):
        yield chunk


def batches_by_length(lengths: Sequence[int], budget: int) -> Iterator[list[int]]:
    """Indices in batches of similar length, each at most `budget` tokens once padded."""
    batch: list[int] = []
    for index in sorted(range(len(lengths)), key=lengths.__getitem__):
        if batch and (len(batch) + 1) * lengths[index] > budget:
            yield batch
            batch = []
        batch.append(index)
    if batch:
        yield batch


def halving(run: Callable[[Sequence[Item]], Iterable[Outcome]], items: Sequence[Item]) -> list[Outcome]:
    """Runs a batch, in halves if the device runs out of memory."""
    try:
        return list(run(items))
    except RuntimeError as error:
        # CUDA has an error class for this and MPS has none, but both say it in these words.
        if "out of memory" not in str(error):
            raise
        if len(items) == 1:
            raise ICEMError("The device ran out of memory on one text. Use device='cpu'.") from None
    middle = len(items) // 2
    return halving(run, items[:middle]) + halving(run, items[middle:])


def in_batches(
    run: Callable[[Sequence[Item]], Iterable[Outcome]],
    items: Sequence[Item],
    lengths: Sequence[int],
    device: str,
) -> list[Outcome]:
    """One outcome for each item, in the items' order."""
    outcomes: dict[int, Outcome] = {}
    for batch in batches_by_length(lengths, token_budget(device)):
        outcomes.update(zip(batch, halving(run, [items[index] for index in batch]), strict=True))
    return [outcomes[index] for index in range(len(items))]


def pad(rows: Sequence[Sequence[int]], filler: int = 0) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Rows of tokens as one array, and the mask of the real ones."""
    tokens = np.full((len(rows), max(map(len, rows))), filler, dtype=np.int64)
    mask = np.zeros_like(tokens)
    for index, row in enumerate(rows):
        tokens[index, : len(row)] = row
        mask[index, : len(row)] = 1
    return tokens, mask
