"""A capability that gives a Pydantic AI agent long-term memory."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, NamedTuple

from engrain.api.memory import Memory
from engrain.api.tools.catalogue import Tool as Described
from engrain.api.tools.toolset import Tools
from engrain.extras import missing_extra
from engrain.integrations.adapting import AnyMemory, block_for, plain, store

try:
    from pydantic_ai import AgentRunResult, FunctionToolset, RunContext, Tool
    from pydantic_ai.capabilities import AbstractCapability
    from pydantic_ai.exceptions import ToolFailed
    from pydantic_ai.messages import (
        ModelMessage,
        ModelRequest,
        ModelResponse,
        TextContent,
        ToolReturnPart,
        UserPromptPart,
    )
    from pydantic_ai.models import ModelRequestContext
except ImportError as error:
    raise missing_extra("The Pydantic AI integration", "pydantic-ai") from error

__all__ = ["EngrainMemory"]


class _Said(NamedTuple):
    message: dict[str, Any]
    """As `retain` takes it."""
    place: int
    part: UserPromptPart | None = None
    """Set if the user said it."""


@dataclass
class EngrainMemory(AbstractCapability[Any]):
    """Puts what is relevant in front of each prompt, and stores each finished run. The run's history is left as it is.

    Args:
        memory: A memory, or a function from the run's context to one, such as that of the user in `ctx.deps`.
        context_options: Arguments of `Memory.context`, such as `max_tokens` or `also`.
        read_only: Stores nothing.
        tools: Also gives the model `memory.tools()`.
    """

    memory: AnyMemory | Callable[[RunContext[Any]], AnyMemory]
    _: KW_ONLY
    context_options: Mapping[str, Any] = field(default_factory=dict)
    read_only: bool = False
    tools: bool = False

    @classmethod
    def get_serialization_name(cls) -> None:
        """Returns `None`, since an open memory cannot be written in an agent's spec."""

    def get_toolset(self) -> Callable[[RunContext[Any]], FunctionToolset[Any]] | None:
        return self._toolset if self.tools else None

    async def before_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        messages = list(request_context.messages)
        said = list(_said(messages, ctx))
        asked = next((each for each in reversed(said) if each.part), None)
        if asked is None or asked.part is None or not isinstance(request := messages[asked.place], ModelRequest):
            return request_context
        recent = [each.message for each in said if each.place < asked.place]
        again = asked.place < len(messages) - 1
        block = await block_for(self._memory(ctx), asked.message["content"], recent, self.context_options, again)
        if not block:
            return request_context
        content = asked.part.content
        led = replace(asked.part, content=f"{block}\n\n{content}" if isinstance(content, str) else [block, *content])
        messages[asked.place] = replace(request, parts=[led if part is asked.part else part for part in request.parts])
        return replace(request_context, messages=messages)

    async def after_run(self, ctx: RunContext[Any], *, result: AgentRunResult[Any]) -> AgentRunResult[Any]:
        if not self.read_only:
            messages = result.all_messages()
            said, first_new = list(_said(messages, ctx)), len(messages) - len(result.new_messages())
            # A chat front end sends the prompt as the end of the history, so the run's own messages may lack it.
            start = min(first_new, max((each.place for each in said if each.part), default=first_new))
            await store(self._memory(ctx), [each.message for each in said if each.place >= start], ctx.conversation_id)
        return result

    def _memory(self, ctx: RunContext[Any]) -> Memory:
        return plain(self.memory(ctx) if callable(self.memory) else self.memory)

    def _toolset(self, ctx: RunContext[Any]) -> FunctionToolset[Any]:
        tools = self._memory(ctx).tools(read_only=self.read_only, also=self.context_options.get("also") or ())
        return FunctionToolset([_tool(tools, described) for described in tools])


def _said(messages: Sequence[ModelMessage], ctx: RunContext[Any]) -> Iterator[_Said]:
    """Yields what the user and the model said, without thinking, tool calls or files."""
    for place, message in enumerate(messages):
        if isinstance(message, ModelResponse):
            if message.text:
                yield _Said({"role": "assistant", "content": message.text, "at": message.timestamp}, place)
            continue
        # What a tool returns as `content` comes as a prompt beside its result, though no user said it.
        from_tools = any(isinstance(part, ToolReturnPart) for part in message.parts)
        for part in message.parts:
            if isinstance(part, UserPromptPart) and (not from_tools or part.content == ctx.prompt):
                yield _Said({"role": "user", "content": _text(part), "at": part.timestamp}, place, part)


def _text(part: UserPromptPart) -> str:
    items = [part.content] if isinstance(part.content, str) else part.content
    texts = (item.content if isinstance(item, TextContent) else item for item in items)
    return "\n\n".join(text for text in texts if isinstance(text, str))


def _tool(tools: Tools, described: Described) -> Tool[Any]:
    def call(**arguments: Any) -> str:
        result = tools.call(described.name, arguments)
        if result.is_error:
            raise ToolFailed(result.text)
        return result.text

    return Tool.from_schema(call, described.name, described.description, dict(described.parameters))
