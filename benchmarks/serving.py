"""The service under load, and its start. Linux only, since memory is read from /proc.

python -m benchmarks.serving times short checks beside a long one. benchmarks.speed runs the rest.
"""

import asyncio
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

import httpx

from benchmarks.timing import Time, show, timed
from icem_guard import ICEM

_CLIENTS = 16
_REQUESTS = 10_000
# It has no common English word, so it waits for the language identifier to load.
_FIRST_TEXT = "Lovely risotto, rude waiter."


@contextmanager
def _service(program: Path, model: Path) -> Iterator[tuple[int, Path]]:
    """Its port, and its folder in /proc."""
    with subprocess.Popen(
        [program, "serve", model, "--port", "0"], stdout=subprocess.PIPE, text=True
    ) as child:
        assert child.stdout is not None
        try:
            yield int(re.findall(r":(\d+) ", child.stdout.readline())[0]), Path(f"/proc/{child.pid}")
        finally:
            child.terminate()


def _send(port: int, texts: list[str], clients: int) -> Counter[int]:
    """One text in each request, and how often each status came back. A full client would take a core."""
    statuses: Counter[int] = Counter()
    waiting = iter(texts)

    async def client() -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        for text in waiting:
            body = json.dumps({"texts": [text]})
            headers = f"Host: localhost\r\nContent-Type: application/json\r\nContent-Length: {len(body)}"
            writer.write(f"POST /v1/predict HTTP/1.1\r\n{headers}\r\n\r\n{body}".encode())
            head = await reader.readuntil(b"\r\n\r\n")
            await reader.readexactly(int(re.findall(rb"content-length: (\d+)", head)[0]))
            statuses[int(head.split()[1])] += 1
        writer.close()

    async def together() -> None:
        await asyncio.gather(*(client() for _ in range(clients)))

    asyncio.run(together())
    return statuses


def _megabytes(process: Path) -> float:
    return int(re.findall(r"VmRSS:\s*(\d+)", (process / "status").read_text())[0]) / 1e3


def _cpu_seconds(process: Path) -> float:
    user, system = (process / "stat").read_text().split()[13:15]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def under_load(model: ICEM, texts: Iterator[str], rounds: int) -> None:
    program, size = Path(sys.executable).with_name("icem-guard"), -(-_REQUESTS // rounds)
    with tempfile.TemporaryDirectory() as scratch:
        model.export(scratch)
        with _service(program, Path(scratch)) as (port, process):
            _send(port, list(islice(texts, 200)), _CLIENTS)
            model.predict(_FIRST_TEXT)
            statuses: Counter[int] = Counter()
            shares, in_cpu_time, rates, memory = [], [], [], []
            for _ in range(rounds):
                batch, before = list(islice(texts, size)), _cpu_seconds(process)
                served: Time = timed(lambda some: statuses.update(_send(port, some, _CLIENTS)), batch)
                spent, in_bulk = _cpu_seconds(process) - before, timed(model.predict, batch)
                shares.append(in_bulk.wall / served.wall)
                in_cpu_time.append(in_bulk.cpu / spent)
                rates.append(size / served.wall)
                memory.append(f"{_megabytes(process):.0f}")
    note = f"; in CPU time {statistics.median(in_cpu_time):.2f}"
    show(f"the service, {_CLIENTS} clients: share of the throughput of predict in bulk", shares, note)
    show(f"the service, {_CLIENTS} clients: requests a second", rates)
    print(f"the service: statuses {dict(statuses)}; MB after each round: {', '.join(memory)}", flush=True)


def from_cold(model: ICEM, environment: Path, rounds: int) -> None:
    size = sum(path.lstat().st_size for path in (environment / "lib").rglob("*"))
    print(f"the light environment: {size / 1e6:.0f} MB", flush=True)
    waits = []
    with tempfile.TemporaryDirectory() as scratch:
        model.export(scratch)
        for _ in range(rounds):
            started = time.perf_counter()
            with _service(environment / "bin/icem-guard", Path(scratch)) as (port, _):
                assert _send(port, [_FIRST_TEXT], 1) == {200: 1}
                waits.append(time.perf_counter() - started)
    show("the light environment: seconds from starting `serve` to its first answer", waits)


def beside_a_long_check(rounds: int = 5) -> None:
    program, shares = Path(sys.executable).with_name("icem-guard"), []
    with (
        _service(program, Path("support-guard")) as (port, _),
        ThreadPoolExecutor(1) as pool,
        httpx.Client() as client,
    ):

        def check(text: str) -> float:
            body = {"messages": [{"role": "assistant", "content": text}]}
            return timed(
                lambda: client.post(
                    f"http://127.0.0.1:{port}/v1/check", json=body, timeout=300
                ).raise_for_status()
            ).wall

        check(_FIRST_TEXT)
        for turn in range(rounds):
            text = " ".join(f"Parcel {turn}{number} has left our warehouse today." for number in range(2_500))
            long, waits = pool.submit(check, text[:90_000]), list[float]()
            while not long.done():
                waits.append(check(f"Your order {turn}{len(waits)} is on its way."))
                time.sleep(0.02)
            shares.append(max(waits) / long.result())
    show("the service: the slowest short check's time, over that of a 90 KB one beside it", shares)


if __name__ == "__main__":
    beside_a_long_check()
