"""MCP over streamable HTTP. It keeps no sessions, so each request is judged by its own key."""

from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.server.transport_security import TransportSecuritySettings
from starlette.requests import Request
from starlette.types import Receive, Scope, Send

from engrain.api.memory import Memory, fenced
from engrain.server.access import Policy, caller_of, fence_of
from engrain.server.mcp import create_server


class McpEndpoint:
    """An ASGI app for behind `Guard`. Enter `running()` before the first request."""

    name, path = "mcp", "/mcp"

    def __init__(self, memory: Memory, policy: Policy) -> None:
        self._memory = memory
        self._manager = StreamableHTTPSessionManager(
            create_server(lambda request: request.state.granted),
            stateless=True,
            json_response=True,
            # The guard has checked Host and Origin, and knows which ones the owner allowed.
            security_settings=TransportSecuritySettings(enable_dns_rebinding_protection=False),
            max_request_body_size=policy.body_bytes,
        )
        self.running = self._manager.run

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request, caller = Request(scope), caller_of(scope)
        name = request.query_params.get("scope", caller.home(self._memory.scope))
        memory = fenced(self._memory.scoped(caller.allow(name)), fence_of(request))
        # For the stats, which count requests by scope and by the name of their route.
        request.state.scope, scope["route"] = name, self
        also = [caller.allow(other) for other in request.query_params.getlist("also")]
        request.state.granted = memory, memory.tools(read_only=not caller.write, folders=caller.folders, also=also)
        await self._manager.handle_request(scope, receive, send)
