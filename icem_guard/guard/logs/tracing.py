"""An OpenTelemetry span for each check. It has what was decided and by which rule, and never a text."""

import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeAlias

from icem_guard.guard.ruling.results import Ruling

# It takes the action, and the label and rule of each finding.
Tell: TypeAlias = Callable[[str, Iterable[Mapping[str, Any]]], None]

_is_traced = ContextVar("icem_guard_is_traced", default=True)


@contextmanager
def traced(guard: str, stage: str | None = None, *, shadow: bool = False) -> Iterator[Tell]:
    # An application that has set tracing up has imported it. No other pays for the import.
    trace = sys.modules.get("opentelemetry.trace") if _is_traced.get() else None
    if trace is None or isinstance(trace.get_tracer_provider(), trace.ProxyTracerProvider):
        yield lambda action, findings: None
        return
    known = {"icem_guard.guard": guard, "icem_guard.shadow": shadow}
    known |= {"icem_guard.stage": stage} if stage else {}
    # An error's message may quote the text.
    with trace.get_tracer("icem_guard").start_as_current_span(
        "icem_guard.check", attributes=known, record_exception=False, set_status_on_exception=False
    ) as span:

        def tell(action: str, findings: Iterable[Mapping[str, Any]]) -> None:
            named = [each for each in findings if each["label"]]
            span.set_attribute("icem_guard.action", action)
            span.set_attribute("icem_guard.labels", [each["label"] for each in named])
            span.set_attribute("icem_guard.rules", [str(each["rule"] or "") for each in named])

        try:
            yield tell
        except Exception as error:
            span.set_status(trace.StatusCode.ERROR, type(error).__name__)
            raise


def traced_ruling(guard: str, rule: Callable[[], Ruling], *, shadow: bool = False) -> Ruling:
    with traced(guard, shadow=shadow) as tell:
        ruling = rule()
        tell(ruling.action, map(vars, ruling.findings))
    return ruling


@contextmanager
def untraced() -> Iterator[None]:
    """For messages that were checked in their own turn, and are only read again."""
    token = _is_traced.set(False)
    try:
        yield
    finally:
        _is_traced.reset(token)
