"""The tools for a language model, for hosts that do not speak MCP."""

from typing import Annotated, Any

from fastapi import Body

from engrain.memory_tools import ToolResult
from engrain.server.routes.common import Calling, Reading, router
from engrain.tools.catalogue import Tool

routes = router("tools")


@routes.get("/tools")
def tools(memory: Reading, caller: Calling) -> list[Tool]:
    """The tools that this key may call, each with the JSON Schema of its arguments."""
    return list(memory.tools(read_only=not caller.write, folders=caller.folders))


@routes.post("/tools/{name}")
def call_tool(
    memory: Reading, caller: Calling, name: str, arguments: Annotated[dict[str, Any] | None, Body()] = None
) -> ToolResult:
    """Runs a tool on the arguments in the body. A bad call gives `is_error` and a text for the model to read."""
    offered = memory.tools(folders=caller.folders)
    caller.allow(memory.scope, write=any(tool.writes for tool in offered if tool.name == name))
    return offered.call(name, arguments)
