import pytest
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from icem_guard import Guard, ICEMError
from icem_guard.guard.ruling.enforcer import Enforcer
from icem_guard.server.reloading import Live
from tests.support.guards import agent, user, write_guard
from tests.support.service import SHOP, serving

SAID = user("My password is cat.")


@pytest.fixture
def spans(monkeypatch):
    """OpenTelemetry takes one provider for a process, and other tests must run with none."""
    exporter, provider = InMemorySpanExporter(), TracerProvider(shutdown_on_exit=False)
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    monkeypatch.setattr(trace, "get_tracer_provider", lambda: provider)
    return lambda: [span for span in exporter.get_finished_spans() if span.name == "icem_guard.check"]


@pytest.fixture(scope="module")
def guard(tmp_path_factory):
    return Guard.load(write_guard(tmp_path_factory.mktemp("guard"), SHOP))


def posting(route, body):
    def post(guard):
        with serving(Live(lambda: guard, [])) as client:
            client.post(route, json=body).raise_for_status()

    return post


@pytest.mark.parametrize(
    "check",
    [
        lambda guard: guard.check([SAID]),
        lambda guard: Enforcer(guard.definition, "shop").decide("input", [], [SAID], {}),
        posting("/v1/check", {"messages": [SAID]}),
        posting(
            "/beta/litellm_basic_guardrail_api",
            {"input_type": "request", "structured_messages": [user("Hi"), agent("Hello."), SAID]},
        ),
    ],
    ids=["check", "adapter", "service", "gateway"],
)
def test_a_check_is_one_span_with_its_ruling_and_no_text(guard, spans, check):
    check(guard)
    (span,) = spans()
    told = [span.attributes[f"icem_guard.{key}"] for key in ("guard", "action", "labels", "rules")]
    assert told == ["shop", "block", ("secret",), ("password => secret",)]
    assert "is cat" not in span.to_json()


def test_a_check_that_fails_does_not_put_its_message_in_the_span(guard, spans):
    with pytest.raises(ICEMError, match="is cat"):
        guard.check([{"role": "My password is cat", "content": ""}])
    (span,) = spans()
    assert (span.status.is_ok, "is cat" in span.to_json()) == (False, False)
