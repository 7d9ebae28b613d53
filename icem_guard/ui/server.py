"""Serves the page, closed by default: loopback only, no analytics, and no file that can be asked for."""

import ipaddress
import logging
import signal
from collections.abc import Mapping
from pathlib import Path

import gradio as gr
from starlette.middleware import Middleware
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from icem_guard.errors import ICEMError
from icem_guard.ui.markup import render
from icem_guard.ui.owners import BrowserCookie
from icem_guard.ui.page import build_page
from icem_guard.ui.state.transfers import MAX_MEGABYTES
from icem_guard.ui.state.workspace import Workspaces

logger = logging.getLogger(__name__)

# Gradio's routes that serve, fetch or store files. The page uses none of them.
_CLOSED_ROUTES = ("file", "upload", "proxy", "deep_link", "process_recording", "run-history", "runs")
# An upload travels in base 64, which adds a third.
_MAX_REQUEST_BYTES = MAX_MEGABYTES * 2**20 * 3 // 2


class _ClosedRoutes:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        closed = scope.get("path", "").partition("/gradio_api/")[2].startswith(_CLOSED_ROUTES)
        await (PlainTextResponse("Not found.", 404) if closed else self._app)(scope, receive, send)


def serve(
    workspaces: Workspaces,
    *,
    host: str,
    port: int | None,
    passwords: Mapping[str, str],
    root_path: str | None,
    browser: bool,
) -> None:
    """Runs until Ctrl-C."""
    workshop = workspaces.workshop
    workshop.open(workshop.names[0])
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
    page = build_page(workspaces)
    try:
        _, address, _ = page.launch(
            server_name=f"[{host}]" if ":" in host else host,
            server_port=port,
            root_path=root_path,
            auth=list(passwords.items()) or None,
            auth_message=render("frame", "welcome"),
            inbrowser=browser,
            prevent_thread_lock=True,
            quiet=True,
            share=False,
            ssr_mode=False,
            mcp_server=False,
            enable_monitoring=False,
            run_history=False,
            footer_links=[],
            app_kwargs={"middleware": middleware},
            theme=_theme(),
            css_paths=Path(__file__).parent / "style.css",
        )
    except OSError:
        where = host if port is None else f"{host}, port {port}"
        raise ICEMError(f"Cannot listen on {where}. Choose another --port, or check --host.") from None
    print(f"The workbench is at {address} (Ctrl-C stops it)", flush=True)
    workshop.load_llm_behind()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    page.block_thread()


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _theme() -> gr.themes.Base:
    """These fonts come with Gradio, so the page asks nothing of another site."""
    # Gradio's semi-bold files lack most letters.
    weights = (400, 700)
    return gr.themes.Base(
        primary_hue="indigo",
        neutral_hue="slate",
        font=[gr.themes.LocalFont("IBM Plex Sans", weights), "system-ui", "sans-serif"],
        font_mono=[gr.themes.LocalFont("IBM Plex Mono", weights), "ui-monospace", "monospace"],
    ).set(
        body_background_fill="*neutral_50",
        body_text_color_subdued="*neutral_500",
        block_background_fill_dark="*neutral_900",
        input_background_fill="white",
        input_background_fill_dark="*neutral_950",
        input_border_width="1px",
        input_border_color="*neutral_300",
        button_primary_background_fill="*primary_600",
        button_secondary_background_fill="white",
        button_secondary_background_fill_dark="*neutral_800",
        button_secondary_border_color="*neutral_300",
    )
