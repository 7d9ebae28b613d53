"""Serves the page, closed by default: loopback only, no analytics, and no file that can be asked for."""

import ipaddress
import logging
import os
import signal
from collections.abc import Callable, Mapping
from tempfile import TemporaryDirectory

import gradio as gr
from starlette.middleware import Middleware
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from icem_guard.errors import ICEMError
from icem_guard.ui.owners import BrowserCookie
from icem_guard.ui.state.transfers import MAX_MEGABYTES

logger = logging.getLogger(__name__)

# Gradio's routes that serve, fetch or record. The page uses none of them.
_CLOSED_ROUTES = ("file", "proxy", "deep_link", "process_recording", "run-history", "runs")
_MAX_REQUEST_BYTES = (MAX_MEGABYTES + 1) * 2**20


class _ClosedRoutes:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        closed = scope.get("path", "").partition("/gradio_api/")[2].startswith(_CLOSED_ROUTES)
        await (PlainTextResponse("Not found.", 404) if closed else self._app)(scope, receive, send)


def serve(
    build: Callable[[], gr.Blocks],
    *,
    host: str,
    port: int | None,
    passwords: Mapping[str, str],
    root_path: str | None,
    browser: bool,
) -> None:
    """Runs until Ctrl-C."""
    middleware = [Middleware(_ClosedRoutes), Middleware(RequestBodyLimitMiddleware, _MAX_REQUEST_BYTES)]
    if not passwords:
        middleware.append(Middleware(BrowserCookie))
        if _is_loopback(host):
            # Otherwise a web site could point its own name at this machine and use the page.
            names = ["localhost", "127.0.0.1", host, f"[{host}]"]
            middleware.append(Middleware(TrustedHostMiddleware, allowed_hosts=names))
        else:
            logger.warning(
                "Anyone who can reach %s can use the page. Add --login to ask for a password.", host
            )
    # Gradio's own folder for uploads is one that every user of the machine can read.
    with TemporaryDirectory(prefix="icem-uploads-") as os.environ["GRADIO_TEMP_DIR"]:
        page = build()
        try:
            _, address, _ = page.launch(
                server_name=f"[{host}]" if ":" in host else host,
                server_port=port,
                root_path=root_path,
                auth=list(passwords.items()) or None,
                auth_message="<h2>ICEM Guard</h2>Sign in to open your workbench.",
                inbrowser=browser,
                prevent_thread_lock=True,
                quiet=True,
                share=False,
                ssr_mode=False,
                mcp_server=False,
                enable_monitoring=False,
                run_history=False,
                footer_links=[],
                max_file_size=f"{MAX_MEGABYTES}mb",
                # An action holds a thread while it waits for those before it.
                max_threads=200,
                # Gradio remembers the last value of every control, for each page that was ever open.
                state_session_capacity=200,
                app_kwargs={"middleware": middleware},
                theme=gr.themes.Base(primary_hue="indigo", neutral_hue="slate"),
            )
        except OSError:
            where = host if port is None else f"{host}, port {port}"
            raise ICEMError(f"Cannot listen on {where}. Choose another --port, or check --host.") from None
        print(f"The workbench is at {address} (Ctrl-C stops it)", flush=True)
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        page.block_thread()


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
