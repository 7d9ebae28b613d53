"""`icem-guard mcp`."""

import asyncio
from typing import Annotated

from typer import Argument, Option

from icem_guard.cli import options
from icem_guard.errors import ICEMError
from icem_guard.guard.guard import Guard
from icem_guard.guard.ruling.enforcer import Enforcer


def mcp(
    guard: options.GuardArgument,
    command: Annotated[list[str] | None, Argument(help="After --, what starts the server.")] = None,
    url: Annotated[str | None, Option(help="A server on HTTP, in place of a command.")] = None,
    header: Annotated[
        list[str] | None, Option(help="For --url, such as 'Authorization: Bearer TOKEN'. It may be repeated.")
    ] = None,
    audit: options.AuditOption = None,
    audit_text: options.AuditTextOption = False,
    shadow: options.ShadowOption = False,
    timeout: Annotated[
        float, Option(min=0.001, help="Seconds for the server to answer a request, or to report progress.")
    ] = 300,
    annotator: options.AnnotatorOption = None,
    device: options.DeviceOption = None,
) -> None:
    """Stand between an MCP client and a server, and judge each tool call and its result."""
    if bool(command) == bool(url):
        raise ICEMError("Give the server's command after --, or its --url, and not both.")
    if url and not url.lower().startswith(("http://", "https://")):
        raise ICEMError("--url must start with http:// or https://.")
    pairs = [each.partition(":") for each in header or ()]
    if pairs and not (url and all(name.strip() and colon for name, colon, _ in pairs)):
        raise ICEMError("--header goes with --url, and is written 'Name: value'.")
    if audit_text and not audit:
        raise ICEMError("--audit-text needs a log to write to. Give --audit FILE.")
    from icem_guard.integrations.mcp.proxy import Proxy, check_fits
    from icem_guard.integrations.mcp.transports import reached, relay, started

    definition = Guard.load(guard, annotator=annotator, device=device).definition
    check_fits(definition)
    enforcer = Enforcer(definition, definition.name, audit=audit, audit_text=audit_text, shadow=shadow)
    headers = {name.strip(): value.strip() for name, _, value in pairs}
    server = reached(url, headers) if url else started(command or ())
    asyncio.run(relay(lambda to_client, to_server: Proxy(enforcer, to_client, to_server, timeout), server))
