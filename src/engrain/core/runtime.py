"""The parts that every operation works with, shared by all scopes of one `Memory`."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from engrain.core.events import Events
from engrain.core.usage import Usage
from engrain.index.cache import IndexCache
from engrain.index.space import Vectoriser
from engrain.models.protocols import ChatModel, Reranker
from engrain.settings import Settings
from engrain.store.protocol import Store

_T = TypeVar("_T")


@dataclass(kw_only=True, eq=False, slots=True)
class Runtime:
    store: Store
    settings: Settings
    clock: Callable[[], object]
    indexes: IndexCache
    vectoriser: Vectoriser | None
    llm: ChatModel | None
    reranker: Reranker | None
    usage: Usage
    events: Events = field(default_factory=Events)
    _kept: dict[type, Any] = field(default_factory=dict)

    def kept(self, kind: type[_T]) -> _T:
        """Returns the one instance of a feature's cache, shared by all scopes and made when it is first needed."""
        instance: _T = self._kept.get(kind) or self._kept.setdefault(kind, kind())
        return instance
