"""Long-term memory for the OpenAI Agents SDK: a session that stores, an input filter that recalls, and the tools."""

from collections.abc import Awaitable, Callable
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from engrain.api.aio.twin import in_thread
from engrain.api.memory import now_of
from engrain.api.tools.toolset import Folders
from engrain.errors import InvalidInput
from engrain.extras import missing_extra
from engrain.integrations.adapting import AnyMemory, block_for, plain, store

try:
    from agents import FunctionTool, Session, Tool, TResponseInputItem
    from agents.run import CallModelData, ModelInputData
except ImportError as error:
    raise missing_extra("The OpenAI Agents integration", "openai-agents") from error

__all__ = ["EngrainSession", "memory_tools", "recall_filter"]

_P = ParamSpec("_P")
_T = TypeVar("_T")


class EngrainSession:
    """Wraps any of the SDK's sessions, which keeps the transcript, and stores what is said in it in memory too.

    The SDK pops and clears items to retry and to compact, so those calls leave the memory as it is.
    """

    def __init__(self, session: Session, memory: AnyMemory) -> None:
        if not hasattr(session, "add_items"):
            raise InvalidInput(f'Give the session that keeps the transcript, such as SQLiteSession("a"): {session!r}.')
        self._session, self._memory = session, plain(memory)
        self.session_settings = getattr(session, "session_settings", None)
        self.get_items = session.get_items
        self.pop_item, self.clear_session = self._removing(session.pop_item), self._removing(session.clear_session)
        self._rewriting = False

    @property
    def session_id(self) -> str:
        # A session on OpenAI's servers has none until it is first used.
        return self._session.session_id

    @session_id.setter
    def session_id(self, id: str) -> None:
        self._session.session_id = id

    async def add_items(self, items: list[TResponseInputItem], *, wrapper: object = None) -> None:
        """Adds the items to the transcript, and their messages to memory. `wrapper` is for sessions that take it."""
        await self._session.add_items(items, **({} if wrapper is None else {"wrapper": wrapper}))
        # Its time tells a second "yes" from the first. Without one, what is put back is known by its words.
        when = {} if self._rewriting else {"at": now_of(self._memory)}
        self._rewriting = False
        await store(self._memory, [{**message, **when} for message in _messages(items)], self.session_id)

    def _removing(self, remove: Callable[_P, _T]) -> Callable[_P, _T]:
        # The SDK reads the signature, to see whether it takes a `wrapper`.
        @wraps(remove)
        def noted(*args: _P.args, **kwargs: _P.kwargs) -> _T:
            self._rewriting = True
            return remove(*args, **kwargs)

        return noted


def recall_filter(memory: AnyMemory, **options: Any) -> Callable[[CallModelData[Any]], Awaitable[ModelInputData]]:
    """Returns a `call_model_input_filter` that puts what is relevant in front of the prompt, for that call only.

    The options are those of `Memory.context`, such as `max_tokens` or `also`.
    """

    async def with_memory(data: CallModelData[Any]) -> ModelInputData:
        items: list[Any] = list(data.model_data.input)
        place = max((number for number, item in enumerate(items) if item.get("role") == "user"), default=None)
        if place is None:
            return data.model_data
        instructions = {"role": "system", "content": data.model_data.instructions or ""}
        recent, content = [instructions, *_messages(items[:place])], items[place]["content"]
        if not (block := await block_for(plain(memory), _text(content), recent, options, place < len(items) - 1)):
            return data.model_data
        led = f"{block}\n\n{content}" if isinstance(content, str) else [{"type": "input_text", "text": block}, *content]
        items[place] = {**items[place], "content": led}
        return ModelInputData(input=items, instructions=data.model_data.instructions)

    return with_memory


def memory_tools(memory: AnyMemory, *, read_only: bool = False, folders: Folders = ()) -> list[Tool]:
    """Returns `memory.tools()` for an `Agent`. A bad call gives the model an error to read."""
    tools = plain(memory).tools(read_only=read_only, folders=folders)

    def calling(name: str) -> Callable[[object, str], Awaitable[str]]:
        return lambda _, arguments: in_thread(lambda: tools.call(name, arguments).text)

    return [
        FunctionTool(tool.name, tool.description, dict(tool.parameters), calling(tool.name), strict_json_schema=False)
        for tool in tools
    ]


def _messages(items: list[Any]) -> list[dict[str, str]]:
    """Returns the items that are messages. Their ids are left out, since other providers give all the same one."""
    said = (item for item in items if item.get("type", "message") == "message" and "role" in item)
    return [{"role": item["role"], "content": _text(item.get("content") or "")} for item in said]


def _text(content: Any) -> str:
    return content if isinstance(content, str) else "\n\n".join(part["text"] for part in content if "text" in part)
