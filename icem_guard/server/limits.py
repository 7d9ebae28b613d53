"""Turns away what the service should not take on, before its body is read."""

import asyncio
import hmac
import time
from collections.abc import Collection
from dataclasses import dataclass

from fastapi import HTTPException, Response
from starlette.datastructures import Headers
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from icem_guard.server.errors import refusal
from icem_guard.server.metrics import Recorder

TOKEN_VARIABLE = "ICEM_GUARD_TOKEN"
_LARGEST_BODIES_AT_ONCE = 16
_OPEN_PATHS = {"/", "/healthz", "/docs", "/openapi.json"}


@dataclass(frozen=True)
class Limits:
    token: str | None = None
    # Room for images and long results, which a gateway sends several times over.
    body_bytes: int = 32_000_000
    # Requests that are being read, waiting or being decided.
    queue: int = 256
    # A caller who stalls would otherwise keep a place in the queue.
    seconds_for_body: float = 30
    # Whether a gateway's clients may set a guard's `given` concepts.
    trusts_gateway: bool = False

    @property
    def too_large(self) -> str:
        return f"The body is over {self.body_bytes:,} bytes. Send less, or raise --max-body-mb."

    def admits(self, headers: Headers) -> bool:
        if self.token is None:
            return True
        scheme, _, bearer = headers.get("authorization", "").partition(" ")
        # LiteLLM sends its `api_key` in the second header.
        offered = [bearer.strip() if scheme.lower() == "bearer" else "", headers.get("x-api-key", "")]
        return any(hmac.compare_digest(each.encode("latin-1"), self.token.encode()) for each in offered)


class Admission:
    """ASGI middleware. `routes` are the paths that take work; only they are queued and counted."""

    def __init__(self, app: ASGIApp, limits: Limits, recorder: Recorder, routes: Collection[str]) -> None:
        # A chunked body does not state its length, so it is counted as it comes.
        self._app = RequestBodyLimitMiddleware(app, limits.body_bytes)
        self._limits, self._recorder, self._routes = limits, recorder, routes
        self._inside = self._bytes = 0
        recorder.gauge("queued_requests", "Requests that are not answered yet.", lambda: self._inside)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        headers, path = Headers(scope=scope), scope["path"]
        if path not in self._routes or scope["method"] != "POST":
            refused = None if path in _OPEN_PATHS else self._without_token(headers)
            return await (refused or self._app)(scope, receive, send)
        began = time.perf_counter()

        async def counted(message: Message) -> None:
            if message["type"] == "http.response.start":
                self._recorder.requests.labels(path, message["status"]).inc()
                self._recorder.seconds.observe(time.perf_counter() - began)
            await send(message)

        if refused := self._without_token(headers) or self._beyond_limits(headers):
            return await refused(scope, receive, counted)
        stated = int(headers.get("content-length", 0))
        self._inside, self._bytes = self._inside + 1, self._bytes + stated
        try:
            return await self._app(scope, self._timed(receive), counted)
        finally:
            self._inside, self._bytes = self._inside - 1, self._bytes - stated

    def _without_token(self, headers: Headers) -> Response | None:
        if self._limits.admits(headers):
            return None
        detail = f"Send the service's {TOKEN_VARIABLE} in the header 'Authorization: Bearer TOKEN'."
        return refusal(401, detail, {"WWW-Authenticate": "Bearer"})

    def _beyond_limits(self, headers: Headers) -> Response | None:
        if int(headers.get("content-length", 0)) > self._limits.body_bytes:
            return refusal(413, self._limits.too_large)
        # A page on another site can post a form to localhost unasked, but it cannot post JSON.
        if headers.get("content-type", "").partition(";")[0].strip().lower() != "application/json":
            return refusal(415, "Send JSON, with the header 'Content-Type: application/json'.")
        if (
            self._inside >= self._limits.queue
            or self._bytes > _LARGEST_BODIES_AT_ONCE * self._limits.body_bytes
        ):
            detail = f"The queue is full (--max-queue is {self._limits.queue:,}). Try again shortly."
            return refusal(429, detail, {"Retry-After": "1"})
        return None

    def _timed(self, receive: Receive) -> Receive:
        seconds = self._limits.seconds_for_body
        deadline = asyncio.get_running_loop().time() + seconds

        async def timed() -> Message:
            try:
                async with asyncio.timeout_at(deadline):
                    return await receive()
            except TimeoutError:
                detail = f"The body did not arrive within {seconds:g} seconds."
                raise HTTPException(408, detail, {"Connection": "close"}) from None

        return timed
