"""What the service keeps of its work: the audit log, and counts for Prometheus."""

from collections.abc import Callable, Sequence
from pathlib import Path

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector, generate_latest

from icem_guard.errors import ICEMError
from icem_guard.guard.logs.audit import AuditFile, Record

# R-ICEM writes a rule for each text, and every new one would be a series that is kept for good.
_MOST_SERIES = 2_000
_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)


class Recorder:
    def __init__(self, audit: Path | None = None, audit_text: bool = False) -> None:
        self._log = AuditFile(audit) if audit else None
        self.keeps_records, self.keeps_text = audit is not None, audit_text
        self._registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self._series: dict[tuple[str, str, str], Counter] = {}
        self._decisions = Counter(
            "icem_guard_decisions",
            "A model's predictions, a guard's findings, and what a guard passed.",
            ("label", "rule", "action"),
            registry=registry,
        )
        self.requests = Counter("icem_guard_requests", "Answers.", ("route", "status"), registry=registry)
        self.seconds = Histogram(
            "icem_guard_request_seconds", "Time to answer.", buckets=_SECONDS, registry=registry
        )
        self.batches = Histogram(
            "icem_guard_batch_requests", "Requests in a batch.", buckets=(1, 2, 4, 16, 64), registry=registry
        )

    def gauge(self, name: str, meaning: str, read: Callable[[], float]) -> None:
        Gauge(f"icem_guard_{name}", meaning, registry=self._registry).set_function(read)

    def count(self, label: str | None, rule: object, action: str) -> None:
        key = (label or "", str(rule or ""), action)
        if key not in self._series and len(self._series) >= _MOST_SERIES:
            key = (label or "", "other", action)
        if key not in self._series:
            self._series[key] = self._decisions.labels(*key)
        self._series[key].inc()

    def write(self, records: Sequence[Record]) -> None:
        if self._log:
            self._log.extend(records)

    def is_working(self) -> bool:
        """The log is tried here, so that a load balancer hears of a full disk before a caller does."""
        try:
            if self._log:
                self._log.check_room()
        except ICEMError:
            return False
        return True

    def exposition(self) -> bytes:
        return generate_latest(self._registry)
