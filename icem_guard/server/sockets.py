"""Runs the service on a socket."""

import ipaddress
import logging
import os
import socket
from contextlib import suppress

import uvicorn
from fastapi import FastAPI

from icem_guard.compute.files import file_errors
from icem_guard.errors import ICEMError
from icem_guard.server.limits import TOKEN_VARIABLE

logger = logging.getLogger(__name__)

# Longer than a load balancer's own, or it would send requests down connections that are closing.
_KEEP_ALIVE_SECONDS = 75


def bound_socket(host: str, port: int) -> socket.socket:
    """Not listening yet: a taken port is found at once, and callers are refused until all is loaded."""
    bound = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET, proto=socket.IPPROTO_TCP)
    try:
        if os.name == "posix":  # On Windows it would let two services share a port.
            bound.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        bound.bind((host, port))
    except (OSError, TypeError) as error:
        bound.close()
        raise ICEMError(
            f"Cannot listen on {host}, port {port}: {getattr(error, 'strerror', error)}. "
            "Choose another --port, or check --host."
        ) from None
    return bound


def listen(app: FastAPI, bound: socket.socket, has_token: bool) -> None:
    """Until SIGTERM or Ctrl-C. Requests that are under way are answered first."""
    host, port, *_ = bound.getsockname()
    if not has_token and not ipaddress.ip_address(host).is_loopback:
        logger.warning("Anyone who can reach this machine may use the service. Set %s.", TOKEN_VARIABLE)
    with file_errors(f"listen on {host}, port {port}"):
        bound.listen()
    print(f"Serving at http://{f'[{host}]' if ':' in host else host}:{port} (Ctrl-C stops it)", flush=True)
    config = uvicorn.Config(
        app,
        log_level="warning",
        access_log=False,
        server_header=False,
        proxy_headers=False,
        ws="none",
        timeout_keep_alive=_KEEP_ALIVE_SECONDS,
    )
    with suppress(KeyboardInterrupt):
        uvicorn.Server(config).run([bound])
