"""The parts that every operation works with, shared by all scopes of one `Memory`."""

from collections.abc import Callable, Collection
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from engrain.core.events import Events
from engrain.core.usage import Usage
from engrain.index.cache import IndexCache
from engrain.index.space import Vectoriser
from engrain.models.protocols import ChatModel, Reranker
from engrain.settings import Settings
from engrain.store.protocol import Store

if TYPE_CHECKING:
    from engrain.core.scope import Scope

_T = TypeVar("_T")


class Follower:
    """Keeps a copy of each scope outside the store. This one keeps none; `exchange.folder` has one that does."""

    def follows(self, scope: "Scope") -> bool:
        """Returns whether it keeps a copy of the scope."""
        return False

    def changed(self, scope: "Scope") -> None:
        """Hears of a commit. The copy follows soon."""

    def flush(self) -> None:
        """Writes what is pending. A failure is logged, and not raised."""

    def catch_up(self, scope: "Scope") -> list[str]:
        """Writes the copy now if it is behind, and returns the problems."""
        return []

    def erasing(self, scope: "Scope", *, whole: bool = False) -> AbstractContextManager[None]:
        """Returns a context that, on leaving, takes what was erased out of the copy, or raises `ErasureIncomplete`."""
        return nullcontext()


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
    follower: Follower = field(default_factory=Follower)
    may_hold: Callable[[Path, Collection[str]], bool] = lambda _file, _texts: True
    """Whether a file may have the words of any of the texts. Reading files is the work of a layer above erasure."""
    _kept: dict[type, Any] = field(default_factory=dict)

    def kept(self, kind: type[_T]) -> _T:
        """Returns the one instance of a feature's cache, shared by all scopes and made when it is first needed."""
        instance: _T = self._kept.get(kind) or self._kept.setdefault(kind, kind())
        return instance
