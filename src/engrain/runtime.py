"""The parts that every operation works with, shared by all scopes of one `Memory`."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime

from engrain import inputs
from engrain.events import Events
from engrain.index.cache import IndexCache
from engrain.index.space import Vectoriser
from engrain.models.protocols import ChatModel, Reranker
from engrain.settings import Settings
from engrain.store.protocol import Store


@dataclass(kw_only=True, slots=True)
class Runtime:
    store: Store
    settings: Settings
    clock: Callable[[], object]
    indexes: IndexCache
    vectoriser: Vectoriser | None
    llm: ChatModel | None
    reranker: Reranker | None
    events: Events = field(default_factory=Events)

    def now(self) -> datetime:
        return self.moment(self.clock(), "What the clock returned")

    def moment(self, value: object, what: str, *, end_of_day: bool = False) -> datetime:
        return inputs.moment(value, what, self.settings.zone(), end_of_day=end_of_day)

    def optional_moment(self, value: object, what: str, *, end_of_day: bool = False) -> datetime | None:
        return None if value is None else self.moment(value, what, end_of_day=end_of_day)
