"""How long jobs say where they are."""

from collections.abc import Callable
from contextlib import AbstractContextManager, closing, nullcontext
from typing import Any, TypeAlias

from tqdm import tqdm

# Called with the stage, the steps done and the steps in all. Raising from it cancels the job.
Progress: TypeAlias = Callable[[str, int, int], None]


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
