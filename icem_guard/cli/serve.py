"""`icem-guard serve`."""

import os
from typing import Annotated

from typer import Option

from icem_guard.cli import options
from icem_guard.errors import ICEMError
from icem_guard.reading.language import load_identifier_behind


def serve(
    source: options.ModelOrGuardArgument,
    host: options.HostOption = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any free port.")] = 8000,
    policy: options.PolicyOption = None,
    audit: options.AuditOption = None,
    audit_text: options.AuditTextOption = False,
    shadow: options.ShadowOption = False,
    trust_gateway: Annotated[
        bool, Option("--trust-gateway", help="Let LiteLLM, and so its clients, set `given` concepts.")
    ] = False,
    max_body_mb: Annotated[float, Option(min=0.001, max=1000, help="A larger request gets 413.")] = 32,
    max_queue: Annotated[int, Option(min=1, help="With this many requests unanswered, more get 429.")] = 256,
    annotator: options.AnnotatorOption = None,
    device: options.DeviceOption = None,
) -> None:
    """Answer over HTTP. If ICEM_GUARD_TOKEN is set, callers must send it as a bearer token."""
    load_identifier_behind()
    from icem_guard.server.app import make_app
    from icem_guard.server.limits import TOKEN_VARIABLE, Limits
    from icem_guard.server.metrics import Recorder
    from icem_guard.server.reloading import live_guard, live_model
    from icem_guard.server.sockets import bound_socket, listen

    token = os.environ.get(TOKEN_VARIABLE)
    if token is not None and not token.strip():
        raise ICEMError(f"{TOKEN_VARIABLE} is empty. Give it a secret, or unset it to serve with no token.")
    if audit_text and not audit:
        raise ICEMError("--audit-text needs a log to write to. Give --audit FILE.")
    is_guard = options.is_guard(source, policy)
    if shadow and not is_guard:
        raise ICEMError("--shadow is for a guard. A model only predicts, and stops nothing.")
    limits = Limits(
        token and token.strip(), round(max_body_mb * 1e6), max_queue, trusts_gateway=trust_gateway
    )
    with bound_socket(host, port) as bound:
        recorder = Recorder(audit, audit_text)
        live = (
            live_guard(source, annotator, device)
            if is_guard
            else live_model(source, policy, annotator, device)
        )
        listen(make_app(live, limits, recorder, shadow), bound, token is not None)
