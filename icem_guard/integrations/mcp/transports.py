"""Joins a proxy to its client, on standard input and output, and to its server."""

import asyncio
import logging
import os
import shutil
import signal
import sys
import threading
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from typing import Any, TypeAlias

import anyio
import httpx2
from mcp import types
from mcp.client import stdio
from mcp.client.streamable_http import streamable_http_client
from mcp.server.stdio import stdio_server
from mcp.shared import inbound
from mcp.shared.message import ClientMessageMetadata, SessionMessage

from icem_guard.errors import ICEMError
from icem_guard.integrations.mcp.proxy import Proxy, Send
from icem_guard.integrations.mcp.results import is_modern, meta_of

# It gives the stream of the server's messages, and the stream to it.
Server: TypeAlias = AbstractAsyncContextManager[Any]

_LARGEST_EVENT = 64_000_000
# The SDK starts it in a process group of its own. What a dead server leaves there would hold the pipe open.
_KEEPER = "import os, subprocess, sys; subprocess.call(sys.argv[1:]); os.killpg(os.getpid(), 9)"


def started(command: Sequence[str]) -> Server:
    """The server gets the whole environment, which the client set for it."""
    # A client allows the proxy the SDK's own two seconds for each, and a stuck server must be gone by then.
    stdio.PROCESS_TERMINATION_TIMEOUT = stdio.FORCE_KILL_TIMEOUT = 1.0
    # The SDK would print a malformed line, which nothing has judged.
    logging.getLogger(stdio.__name__).addFilter(lambda record: record.exc_info is None)
    if not shutil.which(command[0]):
        raise ICEMError(f"Cannot start '{command[0]}': there is no such program.")
    program, *arguments = [sys.executable, "-ISc", _KEEPER, *command] if os.name == "posix" else command
    return stdio.stdio_client(
        stdio.StdioServerParameters(command=program, args=arguments, env=dict(os.environ))
    )


@asynccontextmanager
async def reached(url: str, headers: Mapping[str, str]) -> AsyncIterator[Any]:
    async with (
        httpx2.AsyncClient(headers=headers, timeout=httpx2.Timeout(30, read=None)) as http,
        streamable_http_client(
            url, http_client=http, max_sse_event_size=_LARGEST_EVENT, keep_open_on_network_error=True
        ) as streams,
    ):
        stamped = _Stamped(*streams)
        yield stamped, stamped


class _Stamped:
    """Over HTTP, a message repeats some of its fields in headers. A client on stdio sends none."""

    def __init__(self, incoming: Any, outgoing: Any) -> None:
        self._incoming, self._outgoing = incoming, outgoing
        self._version: str | None = None
        self._schemas: dict[str, Any] = {}

    async def __aiter__(self) -> AsyncIterator[Any]:
        async for item in self._incoming:
            match getattr(getattr(item, "message", None), "result", None):
                case {"protocolVersion": str(version)}:
                    self._version = version
                case {"tools": list(tools)}:
                    with suppress(KeyError, TypeError):
                        self._schemas |= {tool["name"]: tool["inputSchema"] for tool in tools}
            yield item

    async def send(self, item: SessionMessage) -> None:
        message = item.message
        headers = {inbound.MCP_PROTOCOL_VERSION_HEADER: self._version} if self._version else {}
        if isinstance(message, types.JSONRPCRequest) and is_modern(message):
            params = message.params or {}
            headers[inbound.MCP_PROTOCOL_VERSION_HEADER] = str(
                meta_of(message)[types.PROTOCOL_VERSION_META_KEY]
            )
            headers[inbound.MCP_METHOD_HEADER] = message.method
            if isinstance(name := params.get(inbound.NAME_BEARING_METHODS.get(message.method, "")), str):
                headers[inbound.MCP_NAME_HEADER] = inbound.encode_header_value(name)
                mapped = inbound.x_mcp_header_map(self._schemas.get(name))
                headers |= inbound.mcp_param_headers(mapped, params.get("arguments") or {})
        await self._outgoing.send(SessionMessage(message, ClientMessageMetadata(headers=headers)))


async def relay(make: Callable[[Send, Send], Proxy], server: Server) -> None:
    """Until the client leaves or a signal comes. Raises if the server stops first, or a record is lost."""
    loop, ended = asyncio.get_running_loop(), asyncio.Event()
    # With no bound, a side that has stopped reading holds up nothing else.
    typed, lines = anyio.create_memory_object_stream[Any](float("inf"))
    to_client, for_client = anyio.create_memory_object_stream[types.JSONRPCMessage](float("inf"))
    to_server, for_server = anyio.create_memory_object_stream[types.JSONRPCMessage](float("inf"))
    proxy, faults = make(to_client.send_nowait, to_server.send_nowait), list[str]()

    async def receive(stream: Any, take: Callable[[Any], None], at_end: str | None = None) -> None:
        try:
            async for item in stream:
                take(item.message if isinstance(item, SessionMessage) else item)
        except ICEMError as error:
            at_end = str(error)
        except anyio.ClosedResourceError:
            pass
        faults.extend([at_end] if at_end and not ended.is_set() else ())
        ended.set()

    async def send(queue: Any, stream: Any) -> None:
        with suppress(anyio.BrokenResourceError, anyio.ClosedResourceError):
            async for message in queue:
                await stream.send(SessionMessage(message))

    def from_client(item: Any) -> None:
        if not isinstance(item, Exception) and not ended.is_set():  # The SDK has answered a malformed one.
            proxy.from_client(item)

    with suppress(NotImplementedError):  # Windows ends the server with its job.
        for number in (signal.SIGINT, signal.SIGTERM):
            loop.add_signal_handler(number, ended.set)
    threading.Thread(target=_read_lines, args=(loop, typed), daemon=True).start()
    stdin: Any = lines
    async with (
        server as (servers, to_own),
        stdio_server(stdin) as (clients, to_user),
        anyio.create_task_group() as outer,
    ):
        outer.start_soon(receive, clients, from_client)
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(receive, servers, proxy.from_server, "The server has stopped.")
            tasks.start_soon(send, for_server, to_own)
            outer.start_soon(_closing, send(for_client, to_user), to_user)
            await ended.wait()
            tasks.cancel_scope.cancel()
        proxy.fail_all(faults[0] if faults else "The proxy has stopped.")
        to_client.close()
        typed.close()
    if faults:
        raise ICEMError(faults[0])


async def _closing(work: Any, stream: Any) -> None:
    async with stream:
        await work


def _read_lines(loop: asyncio.AbstractEventLoop, lines: Any) -> None:
    """In a thread that nobody waits for. The SDK's own reader would keep the proxy alive after its server."""

    def take(line: str) -> None:
        with suppress(anyio.ClosedResourceError):
            lines.send_nowait(line)

    with suppress(RuntimeError), open(0, encoding="utf-8", errors="replace", closefd=False) as stdin:
        for line in stdin:
            loop.call_soon_threadsafe(take, line)
        loop.call_soon_threadsafe(lines.close)
