"""Slow work runs in the background, one job at a time in each lane, while the page watches."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable
from typing import Any, Generic, Literal, TypeVar

from icem_guard.compute.progress import Progress
from icem_guard.errors import ICEMError

logger = logging.getLogger(__name__)

Outcome = TypeVar("Outcome")
Status = Literal["waiting", "running", "done", "cancelled", "failed"]

MAX_WAITING = 8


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
        self.stopping = False
        self._stage_began = self._last_report = 0.0
        self._done_at_first = 0

    @property
    def active(self) -> bool:
        return self.status in ("waiting", "running")

    @property
    def seconds_left(self) -> float | None:
        """In this stage, at the pace so far."""
        steps = self.done - self._done_at_first
        if steps <= 0:
            return None
        return (self._last_report - self._stage_began) / steps * (self.total - self.done)

    def cancel(self) -> None:
        """A running job stops at its next report of progress."""
        self.stopping = True
        if self.status == "waiting":
            self.status = "cancelled"

    def run(self) -> None:
        listener = _Listener(self.notices)
        logging.getLogger("icem_guard").addHandler(listener)
        try:
            self.status = "running"
            self._report("", 0, 0)
            self.result = self._work(self._report)
            self.status = "done"
        except _Cancelled:
            self.status = "cancelled"
        except ICEMError as error:
            self.error, self.status = str(error), "failed"
        except Exception:
            self.error, self.status = "Something unexpected went wrong. The server's log says what.", "failed"
            logger.exception("A job failed.")
        finally:
            logging.getLogger("icem_guard").removeHandler(listener)

    def _report(self, stage: str, done: int, total: int) -> None:
        if self.stopping:
            raise _Cancelled
        self._last_report = time.monotonic()
        if stage != self.stage or done < self.done:
            self._stage_began, self._done_at_first = self._last_report, done
        self.stage, self.done, self.total = stage, done, total


class _Listener(logging.Handler):
    """Hears one thread only: the others are doing other visitors' work."""

    def __init__(self, notices: list[str]) -> None:
        super().__init__()
        self._notices, self._thread = notices, threading.get_ident()

    def emit(self, record: logging.LogRecord) -> None:
        if record.thread == self._thread and not record.exc_info:
            self._notices.append(record.getMessage())


class Lane:
    def __init__(self, purpose: str) -> None:
        self._purpose = purpose
        self._waiting: deque[Job[Any]] = deque()
        self._lock = threading.Lock()
        self._working = False

    def submit(self, work: Callable[[Progress], Outcome]) -> Job[Outcome]:
        job = Job(work)
        with self._lock:
            self._waiting = deque(other for other in self._waiting if other.active)
            if len(self._waiting) >= MAX_WAITING:
                raise ICEMError(
                    f"The server is busy: {MAX_WAITING} jobs wait for {self._purpose}. Try again shortly."
                )
            self._waiting.append(job)
            if not self._working:
                self._working = True
                # A daemon, so that Ctrl-C does not wait for a training to end.
                threading.Thread(target=self._work, daemon=True).start()
        return job

    def _work(self) -> None:
        while True:
            with self._lock:
                if not self._waiting:
                    self._working = False
                    return
                job = self._waiting.popleft()
            if job.active:
                job.run()
