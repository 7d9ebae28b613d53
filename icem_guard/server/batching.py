"""Work that arrives while the model is busy is done together, once it is free. Nothing waits for company."""

import asyncio
from collections import deque
from collections.abc import Callable, Sequence
from typing import Generic, NamedTuple, TypeVar

Job = TypeVar("Job")
Outcome = TypeVar("Outcome")

# In characters. A larger batch is no faster for each text, and keeps all of its requests waiting.
BATCH_SIZE = 16_000
_LONG = BATCH_SIZE // 4


class _Waiting(NamedTuple, Generic[Job, Outcome]):
    job: Job
    size: int
    outcome: "asyncio.Future[Outcome]"


class Batcher(Generic[Job, Outcome]):
    """`run` is called off the event loop, and may give a job its error. Long jobs have their own queue."""

    def __init__(self, run: Callable[[list[Job]], Sequence[Outcome | Exception]]) -> None:
        self._short, self._long = _Queue(run), _Queue(run)

    async def __call__(self, job: Job, size: int) -> Outcome:
        return await (self._long if size > _LONG else self._short)(job, size)


class _Queue(Generic[Job, Outcome]):
    """One batch at a time."""

    def __init__(self, run: Callable[[list[Job]], Sequence[Outcome | Exception]]) -> None:
        self._run = run
        self._queue: deque[_Waiting[Job, Outcome]] = deque()
        self._worker: asyncio.Task[None] | None = None

    async def __call__(self, job: Job, size: int) -> Outcome:
        outcome: asyncio.Future[Outcome] = asyncio.get_running_loop().create_future()
        self._queue.append(_Waiting(job, size, outcome))
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._work())
        return await outcome

    async def _work(self) -> None:
        while self._queue:
            batch = self._next_batch()
            outcomes = await asyncio.to_thread(self._attempt, [waiting.job for waiting in batch])
            for waiting, outcome in zip(batch, outcomes, strict=True):
                if waiting.outcome.cancelled():
                    continue
                if isinstance(outcome, Exception):
                    waiting.outcome.set_exception(outcome)
                else:
                    waiting.outcome.set_result(outcome)

    def _next_batch(self) -> list[_Waiting[Job, Outcome]]:
        batch = [self._queue.popleft()]
        room = BATCH_SIZE - batch[0].size
        while self._queue and self._queue[0].size <= room:
            batch.append(self._queue.popleft())
            room -= batch[-1].size
        return batch

    def _attempt(self, jobs: list[Job]) -> Sequence[Outcome | Exception]:
        try:
            return self._run(jobs)
        except Exception as error:  # One caller's trouble must not fail the others in its batch.
            return [error] if len(jobs) == 1 else [self._attempt([job])[0] for job in jobs]
