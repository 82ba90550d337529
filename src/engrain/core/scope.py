"""The runtime bound to one scope. Nearly every operation takes one as its first argument."""

import logging
from collections.abc import Iterable
from contextlib import AbstractContextManager
from dataclasses import asdict, dataclass
from datetime import datetime
from typing import TYPE_CHECKING

from engrain import inputs
from engrain.core.events import EventName
from engrain.core.fence import Fence, Hidden, project_of
from engrain.core.retention import as_it_stands
from engrain.core.runtime import Runtime
from engrain.errors import InvalidInput, NotFound, StoreError
from engrain.index.scope import ScopeIndex
from engrain.index.space import Vectoriser
from engrain.index.upkeep import Upkeep
from engrain.models.protocols import ChatModel, Reranker
from engrain.records import Record
from engrain.settings import Settings
from engrain.store.protocol import Reader, Row, Store, Writer

if TYPE_CHECKING:
    from engrain.models.chat import Chat, Usage

BENEATH = "/*"
"""Ends a pattern that stands for a scope and all beneath it."""

_log = logging.getLogger("engrain")


@dataclass(frozen=True, slots=True)
class Scope:
    """One scope's records, index and events, with the settings and models that all scopes share."""

    runtime: Runtime
    name: str
    fence: Fence | None = None
    """What a project may read of scopes that are not its own. Its siblings keep it."""

    @property
    def store(self) -> Store:
        return self.runtime.store

    @property
    def settings(self) -> Settings:
        return self.runtime.settings

    @property
    def vectoriser(self) -> Vectoriser | None:
        return self.runtime.vectoriser

    @property
    def llm(self) -> ChatModel | None:
        return self.runtime.llm

    @property
    def reranker(self) -> Reranker | None:
        return self.runtime.reranker

    @property
    def snapshots(self) -> Upkeep:
        return self.runtime.indexes.snapshots

    def sibling(self, name: str) -> "Scope":
        """Another scope of the same store."""
        return Scope(self.runtime, name, self.fence)

    def unfenced(self) -> "Scope":
        """The same scope in full, for the upkeep that follows a write."""
        return Scope(self.runtime, self.name)

    def with_also(self, also: object) -> tuple["Scope", ...]:
        """This scope, and then those that a caller named in `also`, each once. "ana/*" is ana and all beneath it.

        A project reads them behind its fence, but for the scopes of projects that are named in full.
        """
        names, named = dict.fromkeys([self.name]), inputs.also(also)
        for name in named:
            top = self.sibling(name.removesuffix(BENEATH))
            names |= dict.fromkeys([name] if top.name == name else [top.name, *top.beneath()])
        if (further := len(names) - 1) > inputs.MAX_ALSO:
            raise InvalidInput(f"also covers {further:,} scopes; the limit is {inputs.MAX_ALSO:,}. Narrow it.")
        if not (self.fence or project_of(self.name)):
            return tuple(map(self.sibling, names))
        fence = self.fence or Fence(frozenset())
        fence = fence._replace(projects=fence.projects.union(filter(None, map(project_of, (self.name, *named)))))
        return tuple(Scope(self.runtime, name, fence) for name in names)

    def beneath(self) -> list[str]:
        """Returns the names of the scopes that exist beneath this one, at any depth."""
        return [name for name in self.store.scopes() if name.startswith(f"{self.name}/")]

    def read(self, *, snapshot: bool = True) -> AbstractContextManager[Reader]:
        """Opens the scope for reading. Without a `snapshot`, later look-ups may see later commits."""
        if self.fence and self.fence.guards(self.name):
            return self.runtime.kept(Hidden).reading(self.store, self.name, self.fence)
        return self.store.read(self.name, snapshot=snapshot)

    def hidden(self) -> frozenset[int]:
        """Returns the seqs of the rows that `read` leaves out, so that a search can spend no places on them."""
        if not (self.fence and self.fence.guards(self.name)):
            return frozenset()
        with self.store.read(self.name) as reader:
            return self.runtime.kept(Hidden).seqs(self.store, self.name, self.fence, reader)

    def write(self) -> AbstractContextManager[Writer]:
        """Opens a bare transaction. To change records use `write.transaction.changing`, which keeps their keys."""
        return self.store.write(self.name)

    def erasing(self, *, whole: bool = False) -> AbstractContextManager[None]:
        """Returns a context that, on leaving, takes what was erased out of the export folder."""
        return self.runtime.follower.erasing(self, whole=whole)

    def index(self, *, derived: bool = False) -> AbstractContextManager[ScopeIndex]:
        """Opens the search index, up to date: that of what callers stored, or that of `derived` records."""
        return self.runtime.indexes.open(self.name, derived=derived)

    def existing(self, reader: Reader, id: object) -> Row:
        """Returns the row of a caller's id, or raises `NotFound`."""
        row = reader.row(inputs.text(id, "The id", limit=inputs.MAX_NAME))
        if row is None:
            raise NotFound(f"The scope {self.name!r} has no record {id!r}. Ids are on the records that recall returns.")
        return row

    def emit(self, event: EventName, records: Iterable[Record] = ()) -> None:
        """Calls the handlers that are subscribed to this event of the scope."""
        self.runtime.events.emit(self.name, event, records)

    def chat(self) -> "Chat | None":
        """Returns the language model, if there is one, with its calls counted in this scope.

        Counting writes to the store, so make no call inside a transaction.
        """
        from engrain.models.chat import Chat

        return None if self.llm is None else Chat(self.llm, on_usage=self._count_usage)

    def now(self) -> datetime:
        return self.moment(self.runtime.clock(), "What the clock returned")

    def moment(self, value: object, what: str, *, end_of_day: bool = False) -> datetime:
        """Reads a caller's time, in the configured zone if it names none."""
        return inputs.moment(value, what, self.settings.zone(), end_of_day=end_of_day)

    def optional_moment(self, value: object, what: str, *, end_of_day: bool = False) -> datetime | None:
        return None if value is None else self.moment(value, what, end_of_day=end_of_day)

    def as_it_stands(self, record: Record) -> Record:
        """Returns the record with its strength and tier as of now."""
        return as_it_stands(self.settings, record, self.now())

    def _count_usage(self, usage: "Usage") -> None:
        try:
            with self.write() as writer:
                # A scope that was erased while the model ran must be left with nothing.
                if writer.version().counter:
                    writer.add_tallies({f"llm_{name}": amount for name, amount in asdict(usage).items() if amount})
        except StoreError as error:
            _log.warning("A call to the language model could not be counted. %s", error)
