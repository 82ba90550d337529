"""The tools for a language model, for hosts that do not speak MCP."""

from typing import Any

from engrain.api.tools.catalogue import Tool
from engrain.api.tools.toolset import ToolResult
from engrain.server.routes.common import Body, Calling, FurtherScopes, Reading, router

routes = router("tools")


class ToolCall(Body):
    name: str
    arguments: dict[str, Any] | str | None = None
    """An object, or the JSON text that the model wrote."""


@routes.get("/tools")
def tools(memory: Reading, caller: Calling) -> list[Tool]:
    """Returns the tools that this key may call, each with the JSON Schema of its arguments."""
    return list(memory.tools(read_only=not caller.write, folders=caller.folders))


@routes.post("/tools/call")
def call_tool(
    memory: Reading,
    caller: Calling,
    body: ToolCall,
    also: FurtherScopes = None,
) -> ToolResult:
    """Runs a model's call. A bad one gives `is_error`, and a text for the model to read."""
    offered = memory.tools(folders=caller.folders, also=[caller.allow(scope) for scope in also or ()])
    caller.allow(memory.scope, write=any(tool.writes for tool in offered if tool.name == body.name))
    return offered.call(body.name, body.arguments)
