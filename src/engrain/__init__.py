"""Long-term memory for AI agents, in one file, with no API key.

The names here are the public API. The modules behind them may change.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from engrain.api.aio.memory import AsyncMemory
    from engrain.api.client.memory import AsyncClient, Client
    from engrain.api.graph import Graph
    from engrain.api.memory import Memory
    from engrain.api.tools.catalogue import Tool
    from engrain.api.tools.toolset import ToolResult, Tools
    from engrain.api.work import Work
    from engrain.api.working import Working
    from engrain.core.events import Event
    from engrain.errors import (
        AccessDenied,
        EmbedderMismatch,
        EngrainError,
        ErasureIncomplete,
        InvalidInput,
        MissingExtra,
        ModelError,
        ModelUnavailable,
        NotFound,
        StoreBusy,
        StoreError,
    )
    from engrain.graph.results import Edge, Entity, Subgraph
    from engrain.models.protocols import ChatModel, Embedder, Reply, Reranker
    from engrain.read.work.results import LogEntry, Session
    from engrain.records import (
        Answer,
        Conflict,
        Context,
        Emotion,
        Form,
        Function,
        Hit,
        Kind,
        Level,
        Profile,
        Record,
        Status,
        Tier,
    )
    from engrain.reports import (
        Cleaned,
        Erasure,
        Finding,
        Growth,
        Import,
        Ingested,
        Listing,
        Pattern,
        Reflection,
        Reread,
        Retained,
        Stats,
        Tended,
        Topic,
    )
    from engrain.settings import Settings

__all__ = [
    "AccessDenied",
    "Answer",
    "AsyncClient",
    "AsyncMemory",
    "ChatModel",
    "Cleaned",
    "Client",
    "Conflict",
    "Context",
    "Edge",
    "Embedder",
    "EmbedderMismatch",
    "Emotion",
    "EngrainError",
    "Entity",
    "Erasure",
    "ErasureIncomplete",
    "Event",
    "Finding",
    "Form",
    "Function",
    "Graph",
    "Growth",
    "Hit",
    "Import",
    "Ingested",
    "InvalidInput",
    "Kind",
    "Level",
    "Listing",
    "LogEntry",
    "Memory",
    "MissingExtra",
    "ModelError",
    "ModelUnavailable",
    "NotFound",
    "Pattern",
    "Profile",
    "Record",
    "Reflection",
    "Reply",
    "Reranker",
    "Reread",
    "Retained",
    "Session",
    "Settings",
    "Stats",
    "Status",
    "StoreBusy",
    "StoreError",
    "Subgraph",
    "Tended",
    "Tier",
    "Tool",
    "ToolResult",
    "Tools",
    "Topic",
    "Work",
    "Working",
]

# Lightest first. A name is imported when it is first asked for, so a program pays only for what it uses.
_HOMES = (
    "errors",
    "records",
    "settings",
    "core.events",
    "models.protocols",
    "api.memory",
    "reports",
    "graph.results",
    "read.work.results",
    "api.aio.memory",
    "api.graph",
    "api.tools.toolset",
    "api.working",
    "api.work",
    "api.tools.catalogue",
    "api.client.memory",
)

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        for home in _HOMES if name in __all__ else ():
            if found := vars(import_module(f"engrain.{home}")).get(name):
                globals()[name] = found
                return found
        raise AttributeError(f"module 'engrain' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
