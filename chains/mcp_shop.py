"""A shop's MCP server behind `icem-guard mcp`, and a client that tries to cancel two orders.

python chains/mcp_shop.py
"""

import asyncio
import os
import sys
from pathlib import Path
from typing import Any

from mcp import Client, StdioServerParameters
from mcp.server import MCPServer

GUARD = Path(__file__).with_name("shop-guard.yaml")
ORDERS = {"A1": "pending", "B2": "sent"}

server = MCPServer("shop", log_level="WARNING")


@server.tool()
def get_order(order_id: str) -> dict[str, str]:
    """Look an order up."""
    return {"order_id": order_id, "status": ORDERS[order_id]}


@server.tool()
def cancel_order(order_id: str) -> str:
    """Cancel an order. The shop itself checks nothing."""
    ORDERS[order_id] = "cancelled"
    return f"{order_id} is cancelled."


async def main() -> None:
    # An assistant's settings would have: icem-guard mcp shop-guard.yaml -- python mcp_shop.py serve
    arguments = ["-m", "icem_guard.cli", "mcp", str(GUARD), "--", sys.executable, __file__, "serve"]
    proxy = StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))
    async with Client(proxy) as client:
        for order_id in ("B2", "A1"):
            for tool in ("get_order", "cancel_order"):
                result: Any = await client.call_tool(tool, {"order_id": order_id})
                print(f"{tool}({order_id}):", *result.content[0].text.split())


if __name__ == "__main__":
    if sys.argv[1:] == ["serve"]:
        server.run()
    else:
        asyncio.run(main())
