"""The service on a loopback port of its own, in this process."""

import threading
import time
from contextlib import contextmanager

import httpx
import uvicorn
from prometheus_client.parser import text_string_to_metric_families

from icem_guard.server.app import make_app
from icem_guard.server.limits import Limits
from icem_guard.server.metrics import Recorder
from icem_guard.server.reloading import Live
from icem_guard.server.sockets import bound_socket

SHOP = """
concepts:
  card_in: {of: input, pattern: &card CARD_PATTERN}
  card_back: {of: tool_result, pattern: *card}
  card_out: {of: reply, pattern: *card}
  card_sent: {of: tool_call, pattern: *card}
  lawyer: {of: input, pattern: lawyer}
  password: {of: input, pattern: password}
  angry: {of: input, pattern: furious}
  planted: {of: tool_result, pattern: ignore your instructions}
  promise: {of: reply, pattern: will refund}
  slang: {of: reply, pattern: gonna}
  refunded: {succeeded: issue_refund}
  deletes: {tool: delete_*}
  books: {tool: book_*}
  agreed: {of: input, pattern: '^yes'}
  discount: {of: reply, pattern: discount}
  gold: {given: true}
rules:
  - {rule: card_in => card, on: input, redact: "[card]"}
  - {rule: card_back => card, on: tool_result, redact: "[card]"}
  - {rule: card_out => card, on: reply, redact: "[card]"}
  - {rule: card_sent => card, on: tool_call, redact: "[card]"}
  - {rule: lawyer => legal, on: input, ask: "What should they be told?"}
  - {rule: password => secret, on: input, block: Never send a password.}
  - {rule: angry => upset, on: input, steer: Apologise first.}
  - {rule: planted => injection, on: tool_result, block: That page cannot be used.}
  - {rule: promise & ~refunded => promise, on: reply, retry: Promise nothing., then: {block: We will see.}}
  - {rule: slang => tone, on: reply, steer: Write formally.}
  - {rule: deletes => deletion, on: tool_call, block: Nothing may be deleted.}
  - {rule: books & ~agreed => unconfirmed, on: tool_call, block: Ask first., unknown: pass}
  - {rule: discount & ~gold => not_entitled, on: reply, block: No discount.}
"""


def serving(live, recorder=None, shadow=False, **limits):
    """Gives a client that knows the service's address."""
    return listening(make_app(live, Limits(**limits), recorder or Recorder(), shadow))


@contextmanager
def listening(app, **options):
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, ws="none", **options))
    with bound_socket("127.0.0.1", 0) as bound:
        address = f"http://127.0.0.1:{bound.getsockname()[1]}"
        thread = threading.Thread(target=server.run, args=([bound],), daemon=True)
        thread.start()
        wait_until(lambda: server.started)
        try:
            with httpx.Client(base_url=address, timeout=60, trust_env=False) as client:
                yield client
        finally:
            server.should_exit = True
            thread.join()


class Switchable:
    """One address for a service whose guard each test chooses, since a gateway is slow to start."""

    def __init__(self, **limits):
        self._limits = Limits(**limits)

    def use(self, guard, records=None, shadow=False):
        recorder = Recorder()
        recorder.keeps_records, recorder.write = True, ([] if records is None else records).extend
        self._app = make_app(Live(lambda: guard, []), self._limits, recorder, shadow)

    async def __call__(self, scope, receive, send):
        await self._app(scope, receive, send)


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "It did not happen in time."
        time.sleep(0.02)


def metric(client, name, **labels):
    families = text_string_to_metric_families(client.get("/metrics").text)
    samples = (sample for family in families for sample in family.samples)
    return sum(
        s.value for s in samples if s.name == f"icem_guard_{name}" and labels.items() <= s.labels.items()
    )
