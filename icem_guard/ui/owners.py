"""Whose work a request is about: the login's, or else that of the browser, which a cookie marks."""

import re
import secrets
from typing import Any

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_COOKIE = "icem-workspace"
_SECRET = re.compile(r"[0-9a-f]{64}")
# The longest that browsers allow. Each visit renews it.
_COOKIE_SECONDS = 400 * 24 * 60 * 60


def owner_of(request: Any, stored: str = "") -> str | None:
    """Inside another app there is no cookie, so a secret `stored` by the page's script marks the browser."""
    if request.username is not None:
        return f"login {request.username}"
    secret = _valid(dict(request.cookies).get(_COOKIE, "")) or _valid(stored)
    return secret and f"browser {secret}"


def _valid(secret: str) -> str | None:
    return secret if _SECRET.fullmatch(secret) else None


class BrowserCookie:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def marking(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers, request = MutableHeaders(scope=message), HTTPConnection(scope)
                # Another site's frame is sent without the cookie, and a new one would replace the owner's.
                is_own_page = request.headers.get("sec-fetch-dest", "document") == "document"
                if (
                    scope["method"] == "GET"
                    and is_own_page
                    and headers.get("content-type", "").startswith("text/html")
                ):
                    secret = _valid(request.cookies.get(_COOKIE, "")) or secrets.token_hex(32)
                    flags = f"Max-Age={_COOKIE_SECONDS}; Path=/; HttpOnly; SameSite=Lax"
                    headers.append("set-cookie", f"{_COOKIE}={secret}; {flags}")
                    headers["cache-control"] = "no-store"
            await send(message)

        await self._app(scope, receive, marking if scope["type"] == "http" else send)
