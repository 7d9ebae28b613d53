"""How long jobs say where they are."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, nullcontext
from typing import Any, TypeAlias

from tqdm import tqdm

from icem_guard.compute.devices import Item, Outcome

# Called with the stage, the steps done and the steps in all. Raising from it cancels the job.
Progress: TypeAlias = Callable[[str, int, int], None]

_QUICK_STEP_SECONDS = 0.5
_EVEN_STEP = 64
_LARGEST_STEP = 128


class Bars:
    """Progress as one bar for each stage on stderr, with the time left."""

    def __init__(self) -> None:
        self._stage = ""
        self._bar: Any = None

    def __call__(self, stage: str, done: int, total: int) -> None:
        if stage != self._stage:
            self.close()
            self._stage, self._bar = stage, tqdm(desc=stage, total=total, initial=done, mininterval=1)
        self._bar.total = total
        self._bar.update(done - self._bar.n)
        if done >= total:
            self.close()

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
        self._stage, self._bar = "", None


def bars_or(progress: Progress | None) -> AbstractContextManager[Progress]:
    return closing(Bars()) if progress is None else nullcontext(progress)


def in_steps(
    run: Callable[[Sequence[Item]], Iterable[Outcome]], items: Sequence[Item], progress: Progress, stage: str
) -> Iterator[Outcome]:
    """Runs the items in steps small enough to watch and to cancel."""
    done, size = 0, 4
    while done < len(items):
        progress(stage, done, len(items))
        began, step = time.monotonic(), items[done : done + size]
        yield from run(step)
        done += len(step)
        # Models differ a hundredfold in speed, so the step grows only while it stays quick.
        if time.monotonic() - began < _QUICK_STEP_SECONDS:
            size = min(size * 2, _LARGEST_STEP)


def in_even_steps(
    run: Callable[[Sequence[Item]], Iterable[Outcome]], items: Sequence[Item], progress: Progress, stage: str
) -> Iterator[Outcome]:
    """For training. A batch moves the last digits, so with steps timed a seed would not give one model."""
    for done in range(0, len(items), _EVEN_STEP):
        progress(stage, done, len(items))
        yield from run(items[done : done + _EVEN_STEP])
