"""A proxy that holds any MCP server to a guard. See docs/adapters.md."""

from importlib.util import find_spec

from icem_guard.errors import ICEMError

if not find_spec("mcp"):
    raise ICEMError('This needs the MCP SDK. In a clone: pip install ".[mcp]", or "./lite[mcp]"')
