"""Where models run, and how much they are given at once."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from itertools import islice
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from icem_guard.compute.installation import is_light, require_full
from icem_guard.errors import ICEMError, first_line

if TYPE_CHECKING:
    import torch

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

PRECISION_VARIABLE = "ICEM_GUARD_PRECISION"
_PRECISIONS = ("float16", "bfloat16", "float32")
# Several times what a base-sized encoder needs, since an LLM may share the card.
_BYTES_FOR_A_TOKEN = 2**20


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


def precision_for(device: str) -> str:
    """Of predictions and annotations. bfloat16 keeps too few digits for a GPU to decide as a CPU does."""
    if not device.startswith("cuda"):
        return "float32"
    chosen = os.environ.get(PRECISION_VARIABLE) or _PRECISIONS[0]
    if chosen not in _PRECISIONS:
        raise ICEMError(f"{PRECISION_VARIABLE} is '{chosen}'. Use one of: {', '.join(_PRECISIONS)}.")
    return chosen


def dtype_for(device: str) -> "torch.dtype":
    import torch

    dtype: torch.dtype = getattr(torch, precision_for(device))
    return dtype


def with_precision(identity: str, device: str) -> str:
    """For a cache's key. Full precision adds nothing, so what was stored before still has its key."""
    precision = precision_for(device)
    return identity if precision == "float32" else f"{identity} in {precision}"


def tunes_in_bf16(device: str) -> bool:
    """Gradients need its range, and can do without its digits."""
    import torch

    if device == "cpu":
        return torch.cpu._is_avx512_bf16_supported()
    return device.startswith("cuda") and torch.cuda.is_bf16_supported(including_emulation=False)


@contextmanager
def seeded(seed: int, device: str) -> Iterator[None]:
    """Afterwards the caller's generators are as they were. `torch.manual_seed` would reseed every GPU."""
    import torch

    place = torch.device(device)
    others: dict[str, Any] = (
        {"devices": []} if place.type == "cpu" else {"devices": [place], "device_type": place.type}
    )
    with torch.random.fork_rng(**others):
        torch.default_generator.manual_seed(seed)
        if place.type == "cuda":
            with torch.cuda.device(place):
                torch.cuda.manual_seed(seed)
        elif place.type == "mps":
            torch.mps.manual_seed(seed)
        yield


def without_cudnn_attention(device: object) -> AbstractContextManager[object]:
    """cuDNN plans anew for each length, and in generation every step has another."""
    if not str(device).startswith("cuda"):
        return nullcontext()
    from torch.nn.attention import SDPBackend, sdpa_kernel

    return sdpa_kernel([SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH])


def token_budget(device: str) -> int:
    """On a CPU a small batch stays in the processor's cache. A GPU needs a large one to be busy."""
    if not device.startswith("cuda"):
        return 512 if device == "cpu" else 16_384
    import torch

    memory: int = torch.cuda.get_device_properties(device).total_memory
    return min(max(memory // _BYTES_FOR_A_TOKEN, 2_048), 65_536)


def overlapped(run: Callable[[Item], Outcome], items: Sequence[Item]) -> list[Outcome]:
    """Two at a time: while one waits for the device, the other is tokenised or decided."""
    if len(items) < 2:
        return list(map(run, items))
    with ThreadPoolExecutor(2) as pool:
        return list(pool.map(run, items))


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
