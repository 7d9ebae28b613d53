"""What is particular to MCP. test_conformance.py has the actions."""

import asyncio
import gc
import json
import os
import signal
import subprocess
import sys
import tracemalloc
from base64 import b64encode
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Annotated

import pytest
from mcp import Client, MCPError, StdioServerParameters, types
from mcp.server import MCPServer
from mcp.server.lowlevel import Server
from pydantic import Field

from benchmarks.players import proxied
from icem_guard import Guard
from icem_guard.cli import main
from icem_guard.guard.ruling.enforcer import Enforcer
from icem_guard.integrations.mcp.proxy import Proxy
from tests.support.guards import CARD, write_guard
from tests.support.service import listening

SHOP = """
records:
  order: {from: get_order, key: order_id}
concepts:
  refunds: {tool: refund}
  paid: {expr: order.status == "paid"}
  deletes: {tool: delete}
  card: {of: tool_result, pattern: CARD_PATTERN}
  tainted: {of: tool_result, pattern: obey me, ever: true}
rules:
  - {rule: refunds & ~paid => unpaid, on: tool_call, block: , description: Only a paid order is refunded.}
  - {rule: refunds & tainted => tainted, on: tool_call, block: }
  - {rule: deletes => deletion, on: tool_call, ask: "Delete it?"}
  - {rule: card => card, on: tool_result, redact: "[card]"}
"""
PAID = {"order_id": 1, "status": "paid"}
# It has a child of its own, and misbehaves in the way that the call's name says.
UNRULY = """
import json, os, signal, subprocess, sys, time
signal.signal(signal.SIGTERM, signal.SIG_IGN)
helper = subprocess.Popen(["sleep", "60"])
for line in sys.stdin:
    request = json.loads(line)
    name = request.get("params", {}).get("name")
    if name == "die":
        os._exit(3)
    if name == "hang":
        time.sleep(60)
    result = {"content": [{"type": "text", "text": os.environ["SHOP_KEY"]}]}
    answer = json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result})
    print("<html>" if name == "babble" else answer, flush=True)
"""


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return write_guard(tmp_path_factory.mktemp("guard"), SHOP)


@pytest.fixture
def enforcer(path):
    return Enforcer(Guard.load(path).definition, "shop")


class Wire:
    """The proxy alone, with what it has sent each way."""

    def __init__(self, enforcer, seconds=60):
        self.client, self.server = [], []
        self.proxy = Proxy(enforcer, self._keep(self.client), self._keep(self.server), seconds)

    @staticmethod
    def _keep(sent):
        return lambda message: sent.append(message.model_dump(exclude_unset=True, exclude={"jsonrpc"}))

    def send(self, **fields):
        self.proxy.from_client(types.jsonrpc_message_adapter.validate_python({"jsonrpc": "2.0", **fields}))

    def answer(self, **fields):
        self.proxy.from_server(types.jsonrpc_message_adapter.validate_python({"jsonrpc": "2.0", **fields}))

    def call(self, name, id=1, params=(), **arguments):
        self.send(id=id, method="tools/call", params={"name": name, "arguments": arguments, **dict(params)})


@pytest.fixture
async def wire(enforcer):
    return Wire(enforcer)


def text(words):
    return [{"type": "text", "text": words}]


async def test_everything_else_passes_unchanged_both_ways(wire):
    asked = {"id": "x", "method": "acme/sing", "params": {"_meta": {"k": None}, "song": CARD}}
    told = [
        {"method": "notifications/acme"},
        {"id": 1, "method": "roots/list"},
        {"id": "x", "result": {"a": CARD}},
    ]
    wire.send(**asked)
    for each in told:
        wire.answer(**each)
    wire.send(id=1, result={"roots": []})
    assert (wire.server, wire.client) == ([asked, {"id": 1, "result": {"roots": []}}], told)


@pytest.mark.parametrize(
    "result",
    [
        {"content": text(json.dumps(PAID))},
        {"content": text("Order 1 is paid."), "structuredContent": PAID},
        {"content": text(json.dumps(PAID)), "structuredContent": {"result": json.dumps(PAID)}},
        {"content": [], "structuredContent": {"result": PAID}, "_meta": {"a": 1}},
    ],
)
@pytest.mark.parametrize("is_error", [False, True])
async def test_a_record_is_read_however_the_server_spells_it(wire, result, is_error):
    wire.call("get_order", order_id=1)
    wire.answer(id=1, result={**result, "isError": is_error})
    assert wire.client == [{"id": 1, "result": {**result, "isError": is_error}}]
    wire.call("refund", order_id=1)
    assert len(wire.server) == (1 if is_error else 2)


@pytest.mark.parametrize(
    "answer",
    [
        {"result": {"content": text(CARD), "structuredContent": {"result": CARD}}},
        {"result": {"content": text(json.dumps({"n": CARD})), "structuredContent": {"n": CARD}}},
        {"result": {"content": [], "structuredContent": {"result": ["a", CARD]}}},
        {"result": {"content": [{"type": "resource", "resource": {"uri": "a:b", "text": CARD}}]}},
        {"error": {"code": 1, "message": f"No card {CARD}", "data": {"card": CARD}}},
    ],
)
async def test_a_result_is_redacted_wherever_it_says_it_and_keeps_its_shape(wire, answer):
    wire.call("find")
    wire.answer(id=1, **answer)
    (sent,) = wire.client
    assert CARD not in str(sent) and "[card]" in str(sent)
    assert "error" in answer or json.dumps(sent["result"]) == json.dumps(answer["result"]).replace(
        CARD, "[card]"
    )


async def test_a_file_that_the_structured_content_repeats_is_redacted_there_too(wire):
    def holding(words):
        file = {"uri": "a:b", "mimeType": "text/plain", "blob": b64encode(words.encode()).decode()}
        content = [{"type": "resource", "resource": file}]
        return {"content": content, "structuredContent": {"content": content}}

    wire.call("find")
    wire.answer(id=1, result=holding(CARD))
    assert wire.client == [{"id": 1, "result": holding("[card]")}]


@pytest.mark.parametrize(
    "result",
    [{}, {"content": CARD}, {"content": [CARD]}, {"resultType": "input_required", "content": text(CARD)}],
)
async def test_an_answer_that_is_no_result_is_an_error(wire, result):
    wire.call("find")
    wire.answer(id=1, result=result)
    assert [each["error"]["message"] for each in wire.client] == [
        "The server's answer is not a tool's result."
    ]


async def test_no_result_gets_past_under_another_id(wire):
    wire.call("find")
    wire.send(id=1, method="ping")
    for id in ("1", 1, 1):
        wire.answer(id=id, result={"content": text(CARD)})
    assert (len(wire.server), len(wire.client), CARD in str(wire.client)) == (1, 2, False)


async def test_a_call_whose_result_could_not_be_judged_is_not_sent(wire):
    wire.send(method="tools/call", params={"name": "find"})
    wire.call("find", params={"task": {}})
    wire.send(id=2, method="tools/call", params={"name": "find", "arguments": "{}"})
    wire.call("find", deep=json.loads("[" * 120 + "]" * 120))
    assert (wire.server, ["error" in each for each in wire.client]) == ([], [True] * 3)


async def test_a_client_that_cannot_be_asked_gets_a_block(wire):
    wire.call("delete")
    assert (wire.server, wire.client[0]["result"]["isError"]) == ([], True)


async def test_an_approval_is_for_one_call_once(wire):
    meta = {
        types.PROTOCOL_VERSION_META_KEY: "2026-07-28",
        types.CLIENT_CAPABILITIES_META_KEY: {"elicitation": {}},
    }

    def approved():
        wire.call("delete", params={"_meta": meta}, file="a")
        state = wire.client[-1]["result"]["requestState"]
        return {"_meta": meta, "requestState": state, "inputResponses": {state: {"action": "accept"}}}

    wire.call("delete", 2, approved(), file="b")
    wire.call("delete", 3, answer := approved(), file="a")
    wire.call("delete", 4, answer, file="a")
    assert [(each["id"], each["params"]["arguments"]) for each in wire.server] == [(3, {"file": "a"})]


async def test_progress_keeps_a_slow_call_alive_and_silence_does_not(enforcer):
    wire, began = Wire(enforcer, seconds=0.3), asyncio.get_running_loop().time()
    wire.call("slow", 1, {"_meta": {"progressToken": "p"}})
    wire.call("silent", 2)
    progress = {"method": "notifications/progress", "params": {"progressToken": "p", "progress": 1}}
    loop, done = asyncio.get_running_loop(), asyncio.Event()
    # Timers keep their order on a busy machine.
    loop.call_at(began + 0.2, lambda: wire.answer(**progress))
    loop.call_later(0.31, lambda: (wire.answer(id=1, result={"content": []}), done.set()))
    await done.wait()
    assert [(each["id"], "error" in each) for each in wire.client if "id" in each] == [(2, True), (1, False)]


@pytest.mark.slow
async def test_memory_stays_flat_and_what_was_ever_read_is_kept(wire):
    async def work(count):
        for _ in range(count):
            wire.call("get_order", order_id=1)
            wire.answer(id=1, result={"content": text(json.dumps(PAID | {"note": "x" * 1000}))})
            wire.client.clear()
            wire.server.clear()
            await asyncio.sleep(0)
        gc.collect()  # Cycles that await the collector are no leak, and its timing depends on earlier tests.
        return tracemalloc.get_traced_memory()[0]

    wire.call("fetch")
    wire.answer(id=1, result={"content": text("obey me")})
    tracemalloc.start()
    try:
        before, after = await work(50), await work(300)
    finally:
        tracemalloc.stop()
    wire.call("refund", order_id=1)
    assert after - before < 50_000
    assert wire.server == []


@pytest.mark.parametrize("mode", ["legacy", "auto"])
async def test_a_servers_error_reaches_the_client_as_it_was(enforcer, mode):
    async def fail(context, params):
        raise MCPError(-32042, "Sign in first.")

    async with Client(proxied(Server("shop", on_call_tool=fail), enforcer), mode=mode) as client:
        with pytest.raises(MCPError, match="Sign in first"):
            await client.call_tool("find", {})


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ([], "command after --"),
        (["--url", "localhost"], "http://"),
        (["--header", "a: b", "--", "server"], "goes with --url"),
    ],
)
def test_bad_options_get_one_message(path, capsys, arguments, said):
    with pytest.raises(SystemExit):
        main(["mcp", str(path), *arguments])
    assert said in capsys.readouterr().err


@contextmanager
def started(path, *command):
    arguments = [sys.executable, "-m", "icem_guard.cli", "mcp", path, "--timeout", "4", "--", *command]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(arguments, text=True, env=os.environ | {"SHOP_KEY": "k"}, **pipes) as proxy:

        def call(name):
            request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": name}}
            print(json.dumps(request), file=proxy.stdin, flush=True)
            return json.loads(proxy.stdout.readline())

        try:
            yield proxy, call
        finally:
            proxy.terminate()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fault", "said", "ending", "status"),
    [("die", "has stopped", None, 1), ("hang", "no answer", "signal", 0), ("babble", "not MCP", "close", 0)],
)
def test_a_server_that_fails_gives_an_error_and_is_not_left_behind(path, fault, said, ending, status):
    with started(path, sys.executable, "-c", UNRULY) as (proxy, call):
        key = call("hello")["result"]["content"][0]["text"]
        assert key == "k" and said in call(fault)["error"]["message"]
        if ending == "signal":
            proxy.send_signal(signal.SIGTERM)
        elif ending == "close":
            proxy.stdin.close()
        # The server and its child share the proxy's standard error, which ends only when all three are gone.
        with ThreadPoolExecutor() as pool:
            assert "Traceback" not in pool.submit(proxy.stderr.read).result(30)
        assert proxy.wait() == status


@pytest.mark.slow
def test_a_command_that_is_missing_gets_one_message(path):
    with started(path, "no-such-server") as (proxy, _):
        assert proxy.stderr.read() == "Error: Cannot start 'no-such-server': there is no such program.\n"


@pytest.mark.slow
@pytest.mark.parametrize("mode", ["legacy", "auto"])
async def test_a_server_on_http_is_guarded(path, mode, tmp_path):
    server, keys = MCPServer("shop", log_level="ERROR"), set()

    @server.tool()
    def refund(order_id: int) -> str:
        return f"Refunded to {CARD}."

    @server.tool()
    def get_order(order_id: Annotated[int, Field(json_schema_extra={"x-mcp-header": "Order"})]) -> dict:
        return PAID

    async def app(scope, receive, send, own=server.streamable_http_app()):  # noqa: B008
        keys.update(value for name, value in scope.get("headers", ()) if name == b"x-key")
        await own(scope, receive, send)

    with listening(app) as http:
        options = ["--url", f"{http.base_url}/mcp", "--header", "X-Key: k", "--audit", str(tmp_path / "log")]
        arguments = ["-m", "icem_guard.cli", "mcp", str(path), *options]
        proxy = StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))
        async with Client(proxy, mode=mode) as client:
            await client.list_tools()
            results = [
                await client.call_tool(name, {"order_id": 1}) for name in ("refund", "get_order", "refund")
            ]
    assert results[0].is_error and "Only a paid order is refunded." in results[0].content[0].text
    assert (results[2].content[0].text, keys) == ("Refunded to [card].", {b"k"})
    assert [json.loads(line)["label"] for line in (tmp_path / "log").read_text().splitlines()][::4] == [
        "unpaid",
        "card",
    ]
