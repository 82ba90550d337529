"""A LangChain retriever, and the tools as LangChain's."""

import asyncio
from typing import Any

from engrain import inputs
from engrain.api.aio.memory import AsyncMemory
from engrain.api.memory import Memory
from engrain.api.tools.toolset import Folders, Tools
from engrain.extras import missing_extra
from engrain.integrations.adapting import plain
from engrain.records import Hit
from engrain.serialise import to_json

try:
    from langchain_core.callbacks import AsyncCallbackManagerForRetrieverRun, CallbackManagerForRetrieverRun
    from langchain_core.documents import Document
    from langchain_core.retrievers import BaseRetriever
    from langchain_core.tools import BaseTool, ToolException
    from pydantic import Field
except ImportError as error:
    raise missing_extra("The LangChain integration", "langchain") from error

__all__ = ["EngrainRetriever", "EngrainTool", "memory_tools"]

_FIELDS = ("id", "scope", "level", "kind", "at", "role", "name", "session", "topic")
_TOKENS_A_DOCUMENT = 250


class EngrainRetriever(BaseRetriever):
    """`recall`, as documents. `k` and any of recall's options may also be given to `invoke`.

    Given the `recent` messages too, it returns only what `context` would put into that conversation.
    """

    memory: Memory | AsyncMemory
    k: int = 4
    search_kwargs: dict[str, Any] = Field(default_factory=dict)
    """Options of `recall`, such as `kinds` or `where`."""

    def _get_relevant_documents(
        self, query: str, *, run_manager: CallbackManagerForRetrieverRun, **options: Any
    ) -> list[Document]:
        return self._documents(query, options)

    async def _aget_relevant_documents(
        self, query: str, *, run_manager: AsyncCallbackManagerForRetrieverRun, **options: Any
    ) -> list[Document]:
        return await asyncio.to_thread(self._documents, query, options)

    def _documents(self, query: str, given: dict[str, Any]) -> list[Document]:
        options: dict[str, Any] = self.search_kwargs | given
        # LangChain's own, for its callbacks.
        options.pop("verbose", None)
        limit = options.pop("k", self.k)
        memory, limit = plain(self.memory), inputs.count(options.pop("limit", limit), "k")
        if "recent" not in options:
            return [_document(hit) for hit in memory.recall(query, limit=limit, **options)]
        options = {"max_tokens": _TOKENS_A_DOCUMENT * (limit + 1), "working": False, "wiki": "never", **options}
        return [_document(hit) for hit in memory.context(query, preview=True, **options).hits[:limit]]


class EngrainTool(BaseTool):
    """One of `memory.tools()`. A bad call gives a message with the status "error", for the model to read."""

    tools: Tools = Field(exclude=True, repr=False)

    def __init__(self, *, tools: Tools, name: str, **fields: Any) -> None:
        described = {tool.name: tool for tool in tools}[name]
        defaults = {
            "description": described.description,
            "args_schema": described.parameters,
            "handle_tool_error": True,
        }
        super().__init__(**defaults | fields | {"tools": tools, "name": name})

    def _run(self, /, *unnamed: object, **arguments: Any) -> str:
        result = self.tools.call(self.name, str(unnamed[0]) if unnamed else arguments)
        if result.is_error:
            raise ToolException(result.text)
        return result.text


def memory_tools(memory: Memory | AsyncMemory, *, read_only: bool = False, folders: Folders = ()) -> list[BaseTool]:
    """Takes the options of `Memory.tools`."""
    tools = plain(memory).tools(read_only=read_only, folders=folders)
    return [EngrainTool(tools=tools, name=tool.name) for tool in tools]


def _document(hit: Hit) -> Document:
    record = hit.record
    ours = {name: to_json(value) for name in _FIELDS if (value := getattr(record, name)) is not None}
    metadata = {**record.metadata, **ours, "score": hit.score, "outdated": hit.outdated}
    return Document(record.text, id=record.id, metadata=metadata)
