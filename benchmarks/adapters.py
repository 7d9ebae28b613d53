"""Whether each adapter finds what `icem-guard check` does, and what the MCP proxy costs.

python -m benchmarks.adapters findings FOLDER [--litellm PROGRAM]
python -m benchmarks.adapters proxy

FOLDER has τ-bench's airline conversations.jsonl. The second command needs Linux, for /proc.
"""

import asyncio
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import AsyncExitStack, ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import httpx
import typer
import yaml
from mcp import Client, StdioServerParameters

from benchmarks import players
from benchmarks.gateway import TOKEN, running_gateway, scripted_llm
from benchmarks.timing import show
from icem_guard import Guard
from icem_guard.guard.definition.definition import Definition, GuardRule
from icem_guard.guard.logs.checking import check_conversation
from icem_guard.guard.logs.files import Line

app = typer.Typer(add_completion=False)

SHOP_GUARD = Path(__file__).parents[1] / "chains/shop-guard.yaml"
# It does no work, so that the proxy's share is as large as it can be.
SERVER = """
from mcp.server import MCPServer
server = MCPServer("shop", log_level="WARNING")
def order(order_id: str) -> dict[str, str]:
    return {"order_id": order_id, "status": "pending"}
server.add_tool(order, "get_order")
server.add_tool(order, "cancel_order")
server.run()
"""
COMMAND = [sys.executable, "-m", "icem_guard.cli"]
# The SDK's two transports, joined with nothing between them.
BARE_PROXY = """
import anyio, os, sys
from mcp import StdioServerParameters, stdio_client, stdio_server
async def pump(source, sink):
    async with sink:
        async for message in source:
            await sink.send(message)
async def main():
    server = StdioServerParameters(command=sys.argv[1], args=sys.argv[2:], env=dict(os.environ))
    async with stdio_client(server) as servers, stdio_server() as clients, anyio.create_task_group() as tasks:
        tasks.start_soon(pump, servers[0], clients[1])
        await pump(clients[0], servers[1])
anyio.run(main)
"""
# Our own transports with no guard. They read standard input faster than the SDK's.
UNGUARDED_PROXY = """
import asyncio, sys
from types import SimpleNamespace
from icem_guard.integrations.mcp.transports import relay, started
make = lambda client, server: SimpleNamespace(from_client=server, from_server=client, fail_all=len)
asyncio.run(relay(make, started(sys.argv[1:])))
"""


def airline_guard(path: Path, keeps: Callable[[Definition, GuardRule], bool]) -> Guard:
    """With only some of its rules."""
    whole = Guard.load("airline-guard", device="cpu").definition
    fields = yaml.load(whole.path.read_text(encoding="utf-8"), yaml.BaseLoader)
    rules = [own for own, rule in zip(fields["rules"], whole.rules, strict=True) if keeps(whole, rule)]
    path.write_text(json.dumps(fields | {"rules": rules, "examples": []}), encoding="utf-8")
    return Guard.load(path, device="cpu")


@contextmanager
def service(guard: Guard, log: Path) -> Iterator[httpx.Client]:
    command = [*COMMAND, "serve", str(guard.definition.path), "--port", "0", "--shadow", "--audit", str(log)]
    environment = os.environ | {"ICEM_GUARD_TOKEN": TOKEN}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as child:
        assert child.stdout is not None
        address = re.findall(r"http://\S+:\d+", child.stdout.readline())[0]
        try:
            with httpx.Client(base_url=address, headers={"x-api-key": TOKEN}, trust_env=False) as client:
                yield client
        finally:
            child.terminate()


def compare(name: str, guard: Guard, lines: list[str], through: Callable[[players.Play], None]) -> None:
    """In shadow mode, so that each conversation goes as it was logged. A finding is a call and a label."""
    ours: Counter[object] = Counter()
    theirs: Counter[object] = Counter()
    for number, line in enumerate(lines):
        checked = check_conversation(guard, Line(number, 1, line))
        calls = [(each.index, call.id) for each in checked.messages for call in each.calls]
        theirs.update(
            (number, calls.index((at, each.call["id"])), each.label)
            for at, each in checked.findings
            if each.call
        )
        through(play := players.Play(guard, json.loads(line)["messages"], shadow=True))
        records = [record for record in play.records if record["stage"] == "tool_call"]
        ours.update((number, at, each["label"]) for at, own in enumerate(records) for each in own["findings"])
    print(
        f"{name}, {len(guard.definition.rules)} rules: {(ours & theirs).total()} findings in both, "
        f"{(ours - theirs).total()} only in the adapter, {(theirs - ours).total()} only in check",
        flush=True,
    )


@app.command()
def findings(folder: Path, litellm: str | None = None) -> None:
    lines = (folder / "conversations.jsonl").read_text(encoding="utf-8").splitlines()
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        guard, log = Guard.load("airline-guard", device="cpu"), scratch / "log.jsonl"
        seen = airline_guard(
            scratch / "mcp.yaml", lambda own, rule: not own.stages_read_by(rule) & {"input", "reply"}
        )
        compare("LangChain", guard, lines, players.through_langchain)
        compare("Agents SDK", guard, lines, players.through_agents_sdk)
        compare("MCP", seen, lines, players.through_mcp)
        client, written = stack.enter_context(service(guard, log)), stack.enter_context(log.open())

        def over_http(through: Callable[[players.Play], None], play: players.Play) -> None:
            through(play)
            play.records += map(json.loads, written.readlines())

        compare(
            "/v1/check", guard, lines, partial(over_http, partial(players.through_service, service=client))
        )
        if litellm:
            llm = stack.enter_context(scripted_llm())
            gateway = stack.enter_context(running_gateway(litellm, str(client.base_url), llm))

            def through_gateway(play: players.Play) -> None:
                llm.write = lambda messages: play.write("")
                players.through_gateway(play, gateway)

            compare("LiteLLM", guard, lines, partial(over_http, through_gateway))


def _children(pid: str = "self") -> set[str]:
    return {own for each in Path(f"/proc/{pid}/task").glob("*/children") for own in each.read_text().split()}


def _cpu_seconds(pid: str) -> float:
    """Of a process and all below it."""
    ticks = sum(map(int, Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]))
    return ticks / os.sysconf("SC_CLK_TCK") + sum(map(_cpu_seconds, _children(pid)))


def _megabytes(pid: str) -> float:
    return int(re.findall(r"VmRSS:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) / 1000


async def _race(rounds: int, size: int, calls: int) -> None:
    guard, server = str(SHOP_GUARD), [sys.executable, "-c", SERVER]
    commands = {
        "guarded": [*COMMAND, "mcp", guard, "--", *server],
        "a bare proxy on the SDK": [sys.executable, "-c", BARE_PROXY, *server],
        "our transports with no guard": [sys.executable, "-c", UNGUARDED_PROXY, *server],
    }

    async def work(client: Any, count: int) -> float:
        start = time.perf_counter()
        for _ in range(count // 2):
            for tool in ("get_order", "cancel_order"):
                assert not (await client.call_tool(tool, {"order_id": "A1"})).is_error
        return time.perf_counter() - start

    async with AsyncExitStack() as stack:
        clients: dict[str, Client] = {}
        pids: dict[str, str] = {}
        for name, (program, *arguments) in commands.items():
            parameters = StdioServerParameters(command=program, args=arguments, env=dict(os.environ))
            clients[name] = await stack.enter_async_context(Client(parameters))
            (pids[name],) = _children() - {*pids.values()}
            await work(clients[name], 100)
        times: dict[str, list[float]] = {name: [] for name in clients}
        cpu = {name: -_cpu_seconds(pid) for name, pid in pids.items()}
        for turn in range(rounds):
            for name in [*clients][turn % 3 :] + [*clients][: turn % 3]:
                start = time.process_time()
                times[name].append(await work(clients[name], size))
                cpu[name] += time.process_time() - start
        cpu = {name: cpu[name] + _cpu_seconds(pid) for name, pid in pids.items()}
        ours, each_call = times.pop("guarded"), 1000 * cpu["guarded"] / rounds / size
        show("ms for a guarded call", [1000 * each / size for each in ours], f"; in CPU time {each_call:.2f}")
        for name, theirs in times.items():
            ratios = [own / other for own, other in zip(ours, theirs, strict=True)]
            show(f"times the time of {name}", ratios, f"; in CPU time {cpu['guarded'] / cpu[name]:.2f}")
        before = _megabytes(pids["guarded"])
        await work(clients["guarded"], calls)
        print(
            f"The proxy's MB: {before:.1f}, and {_megabytes(pids['guarded']):.1f} after {calls:,} more calls"
        )


@app.command()
def proxy(rounds: int = 45, size: int = 40, calls: int = 10_000) -> None:
    asyncio.run(_race(rounds, size, calls))


if __name__ == "__main__":
    app()
