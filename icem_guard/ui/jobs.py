"""Slow work runs in the background, in queues that all visitors share, while the page watches."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Generic, Literal, TypeVar

from icem_guard.compute.progress import Progress
from icem_guard.errors import ICEMError

logger = logging.getLogger(__name__)

Outcome = TypeVar("Outcome")
Status = Literal["waiting", "running", "done", "cancelled", "failed"]

MAX_WAITING = 8
UNEXPECTED = "Something unexpected went wrong. The server's log says what."


class _Cancelled(BaseException):
    """No Exception, so that nothing on the way up retries the work."""


class Job(Generic[Outcome]):
    def __init__(self, work: Callable[[Progress], Outcome]) -> None:
        self._work = work
        self.status: Status = "waiting"
        self.result: Outcome | None = None
        self.error = ""
        # What the library logged while it worked, which a visitor has no terminal to read.
        self.notices: list[str] = []
        self.stage, self.done, self.total = "", 0, 0
        self.moved_at, self._changing = time.monotonic(), threading.Lock()
        self._stage_began = self._last_report = time.monotonic()
        self._done_at_first, self._ended = 0, threading.Event()

    @property
    def active(self) -> bool:
        return self.status in ("waiting", "running")

    @property
    def halted(self) -> bool:
        return self.status in ("cancelled", "failed")

    @property
    def seconds_left(self) -> float | None:
        """In this stage, at the pace so far."""
        steps = self.done - self._done_at_first
        if steps <= 0:
            return None
        return (self._last_report - self._stage_began) / steps * (self.total - self.done)

    @property
    def seconds_silent(self) -> float:
        return time.monotonic() - self._last_report

    def cancel(self) -> None:
        """It counts as over at once, though the work stops only at its next report of progress."""
        self._move("cancelled")

    def wait(self) -> Outcome:
        self._ended.wait()
        if self.result is None:
            raise ICEMError(self.error or "It was cancelled.")
        return self.result

    def run(self) -> None:
        self._move("running")
        try:
            with listening(self.notices):
                self._report("", 0, 0)
                self._move("done", result=self._work(self._report))
        except _Cancelled:
            pass
        except ICEMError as error:
            self._move("failed", error=str(error))
        except Exception:
            self._move("failed", error=UNEXPECTED)
            logger.exception("A job failed.")

    def _move(self, status: Status, result: Outcome | None = None, error: str = "") -> None:
        with self._changing:
            if self.active:
                self.moved_at = time.monotonic()
                self.result, self.error, self.status = result, error, status
            if not self.active:
                self._ended.set()

    def _report(self, stage: str, done: int, total: int) -> None:
        if self.status == "cancelled":
            raise _Cancelled
        self._last_report = time.monotonic()
        if stage != self.stage or done < self.done:
            self._stage_began, self._done_at_first = self._last_report, done
        self.stage, self.done, self.total = stage, done, total


@contextmanager
def listening(notices: list[str]) -> Iterator[None]:
    """Collects what the library logs in this block."""
    listener = _Listener(notices)
    logging.getLogger("icem_guard").addHandler(listener)
    try:
        yield
    finally:
        logging.getLogger("icem_guard").removeHandler(listener)


class _Listener(logging.Handler):
    """Hears one thread only: the others are doing other visitors' work."""

    def __init__(self, notices: list[str]) -> None:
        super().__init__()
        self._notices, self._thread = notices, threading.get_ident()

    def emit(self, record: logging.LogRecord) -> None:
        if record.thread == self._thread and not record.exc_info:
            self._notices.append(record.getMessage())


class JobQueue:
    def __init__(self, purpose: str, workers: int = 1) -> None:
        self._purpose, self._free_workers = purpose, workers
        self._waiting: deque[Job[Any]] = deque()
        self._lock = threading.Lock()

    def submit(self, work: Callable[[Progress], Outcome]) -> Job[Outcome]:
        job = Job(work)
        with self._lock:
            self._waiting = deque(other for other in self._waiting if other.active)
            if len(self._waiting) >= MAX_WAITING:
                raise ICEMError(
                    f"The server is busy: {MAX_WAITING} jobs wait for {self._purpose}. Try again shortly."
                )
            self._waiting.append(job)
            if self._free_workers:
                self._free_workers -= 1
                # A daemon, so that Ctrl-C does not wait for a training to end.
                threading.Thread(target=self._work, daemon=True).start()
        return job

    def _work(self) -> None:
        while True:
            with self._lock:
                if not self._waiting:
                    self._free_workers += 1
                    return
                job = self._waiting.popleft()
            if job.active:
                job.run()
