"""The parts that every operation works with, shared by all scopes of one `Memory`."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, TypeVar

from engrain import inputs
from engrain.core.events import Events
from engrain.core.retention import as_it_stands
from engrain.core.usage import Usage
from engrain.index.cache import IndexCache
from engrain.index.space import Vectoriser
from engrain.models.protocols import ChatModel, Reranker
from engrain.records import Record
from engrain.settings import Settings
from engrain.store.protocol import Store

_T = TypeVar("_T")


@dataclass(kw_only=True, slots=True)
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
        """The one instance of a cache that a feature keeps for all scopes, made when it is first needed."""
        instance: _T = self._kept.get(kind) or self._kept.setdefault(kind, kind())
        return instance

    def now(self) -> datetime:
        return self.moment(self.clock(), "What the clock returned")

    def as_it_stands(self, record: Record) -> Record:
        return as_it_stands(self.settings, record, self.now())

    def moment(self, value: object, what: str, *, end_of_day: bool = False) -> datetime:
        return inputs.moment(value, what, self.settings.zone(), end_of_day=end_of_day)

    def optional_moment(self, value: object, what: str, *, end_of_day: bool = False) -> datetime | None:
        return None if value is None else self.moment(value, what, end_of_day=end_of_day)
