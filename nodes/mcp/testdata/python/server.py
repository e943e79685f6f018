"""An MCP server on the official Python SDK.

Usage: server.py [PORT]. Without a port it speaks over stdio.
"""

import os
import sys

from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import BaseModel

server = MCPServer("shop")
READ_ONLY = ToolAnnotations(read_only_hint=True)


class Line(BaseModel):
    item: str
    count: int


class Quote(BaseModel):
    cents: int
    lines: int


@server.tool(annotations=READ_ONLY)
def quote(lines: list[Line]) -> Quote:
    """Price an order."""
    return Quote(cents=250 * sum(line.count for line in lines), lines=len(lines))


@server.tool()
def refund(order: str) -> str:
    """Refund an order."""
    raise ToolError(f"there is no order {order}")


@server.tool()
def pid() -> int:
    """Give the server's process ID."""
    return os.getpid()


def late() -> str:
    """Exist only after grow."""
    return "here now"


@server.tool()
async def grow(ctx: Context) -> str:
    """Add a tool."""
    server.add_tool(late)
    await ctx.notify_tools_changed()
    return "grown"


if len(sys.argv) > 1:
    server.run("streamable-http", host="127.0.0.1", port=int(sys.argv[1]))
else:
    server.run()
