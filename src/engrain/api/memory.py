"""The front door: wires the parts together and hands over.

Only what `recall` needs is imported with it, since a hook or a command pays for that at every start.
"""

import copy
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, closing, nullcontext
from datetime import datetime
from typing import TYPE_CHECKING, Any, Self, Unpack

from engrain import inputs
from engrain.core.events import EventName, Handler
from engrain.core.paging import row_pages
from engrain.core.runtime import Runtime
from engrain.core.scope import Scope
from engrain.core.usage import Usage
from engrain.errors import InvalidInput
from engrain.index.cache import IndexCache
from engrain.index.space import Vectoriser
from engrain.inputs import When
from engrain.models.protocols import ChatModel, Embedder, Reranker
from engrain.models.resolve import resolve_embedder, resolve_llm, resolve_reranker
from engrain.read.recall.pipeline import recall
from engrain.read.recall.request import Options, Request, request
from engrain.records import Answer, Conflict, Context, Emotion, Hit, Level, Profile, Record, Status
from engrain.reports import Cleaned, Growth, Ingested, Listing, Progress, Reflection, Retained, Stats, Tended, Topic
from engrain.settings import Settings, default_database
from engrain.store import open_store
from engrain.store.protocol import Store

if TYPE_CHECKING:
    from engrain.api.graph import Graph
    from engrain.api.tools.toolset import Folders, Tools
    from engrain.api.wiki import Wiki
    from engrain.api.working import Working


class Memory:
    """Long-term memory for one scope of a store. Safe across threads and processes.

    `path` is a file, ":memory:", a postgresql:// address or a store of your own; by default `ENGRAIN_DB`, else a
    file in the user's data folder. Models are "provider:model" strings or your own objects; `embedder="none"`
    needs no model at all. `clock` returns the present, for tests and replays.
    """

    def __init__(
        self,
        path: str | os.PathLike[str] | Store | None = None,
        *,
        scope: str = "default",
        embedder: str | Embedder = "default",
        llm: str | ChatModel | None = None,
        reranker: str | Reranker | None = None,
        settings: Settings | Mapping[str, Any] | None = None,
        clock: Callable[[], When] | None = None,
    ) -> None:
        name = inputs.scope(scope)
        settings = settings if isinstance(settings, Settings) else Settings.from_mapping(settings or {})
        zone, timeout = settings.zone(), settings.model_timeout
        model = resolve_embedder(embedder, timeout=timeout)
        chat, cross_encoder = resolve_llm(llm, timeout=timeout), resolve_reranker(reranker, timeout=timeout)
        path = default_database() if path is None else path
        self._owns_store = isinstance(path, str | os.PathLike)
        store = open_store(path, busy_timeout=settings.busy_timeout)
        runtime = Runtime(
            store=store,
            settings=settings,
            clock=clock or (lambda: datetime.now(zone)),
            indexes=IndexCache(store, budget_bytes=settings.index_megabytes * 2**20),
            vectoriser=Vectoriser(model, store) if model else None,
            llm=chat,
            reranker=cross_encoder,
            usage=Usage(store),
        )
        self._scope = Scope(runtime, name)
        self._stop_tending: Callable[[], None] | None = None
        try:
            if self._scope.vectoriser:
                self._scope.vectoriser.check()
        except BaseException:
            self.close()
            raise
        if settings.tend_seconds:
            from engrain.manage.timer import Tender

            self._stop_tending = Tender(runtime, settings.tend_seconds, store.scopes).stop

    @property
    def scope(self) -> str:
        return self._scope.name

    @property
    def graph(self) -> "Graph":
        """The scope's entities and the edges between them."""
        from engrain.api.graph import Graph

        return Graph(self._scope)

    @property
    def working(self) -> "Working":
        """The scope's short-term buffer."""
        from engrain.api.working import Working

        return Working(self._scope)

    @property
    def wiki(self) -> "Wiki":
        """The scope's documents, and the pages compiled from them."""
        from engrain.api.wiki import Wiki

        return Wiki(self._scope)

    def retain(self, messages: Iterable[Any], *, session: str | None = None, embed: bool = True) -> Retained:
        """Stores what is new of a conversation: all of it, or on an error none.

        A message is `{"role", "content"}` with optional `id`, `name`, `session`, `at` and `metadata`. With
        `embed=False` the text is searchable at once and `tend()` does all that needs a model.
        """
        from engrain.write.messages.parse import read_messages
        from engrain.write.messages.retain import Transcript

        settings, session = self._scope.settings, inputs.label(session, "session")
        read = read_messages(messages, session, settings.zone(), settings=settings)
        return Transcript(self._scope).store(read, embed=embed)

    def remember(
        self,
        text: str = "",
        *,
        kind: str | None = None,
        topic: str | None = None,
        at: When | None = None,
        importance: float | None = None,
        confidence: float | None = None,
        expires: When | None = None,
        pinned: bool | None = None,
        metadata: Mapping[str, Any] | None = None,
        emotion: Emotion | Mapping[str, Any] | str | None = None,
        triple: tuple[str, str, str] | None = None,
        entities: Iterable[str] | Mapping[str, str] | None = None,
        lasting: bool | None = None,
        function: str | None = None,
        form: str | None = None,
        vector: Sequence[float] | None = None,
        resistance: float | None = None,
        supports: str | Iterable[str] | None = None,
        contradicts: str | Iterable[str] | None = None,
    ) -> Record:
        """Stores one fact. One that is already there is reinforced instead, with the options given applied.

        A later fact on the same `topic` supersedes it. `triple` is (subject, predicate, value); `entities` are
        names, or names with their types. `supports` and `contradicts` name facts that this is evidence on.
        With your own `vector`, the text is optional.
        """
        from engrain.write.facts import remember

        if not text and triple is not None:
            text = " ".join(map(str, inputs.several(triple))).replace("_", " ")
        fields = remember.checked_fields(
            self._scope, text=inputs.text(text, "text"), kind=kind, topic=topic, at=at, importance=importance,
            confidence=confidence, expires=expires, pinned=pinned, metadata=metadata, resistance=resistance,
            emotion=emotion, lasting=lasting, function=function, form=form,
        )  # fmt: skip
        claim = remember.read_claim(self._scope, fields["text"], triple, entities)
        return remember.remember(self._scope, claim, fields, supports=supports, contradicts=contradicts, vector=vector)

    def recall(self, query: str = "", *, limit: int = 10, **options: Unpack[Options]) -> list[Hit]:
        """The records that best answer the query, best first."""
        limit = inputs.count(limit, "limit")
        asked = request(self._scope, query, options)
        hits = [found.hit for found in recall(asked, limit)]
        self._recalled(asked, hits)
        return hits

    def context(
        self,
        prompt: str,
        *,
        max_tokens: int = 1000,
        working: bool = True,
        wiki: str = "auto",
        preview: bool = False,
        **options: Unpack[Options],
    ) -> Context:
        """What is relevant to the prompt, as dated lines within the budget; or nothing. Takes `recall`'s options.

        What it returns counts as used, and so fades later, unless it is only a `preview`. Passages of the wiki
        share the budget: for a prompt that is like a question ("auto"), "always" or "never".
        """
        from engrain.read.context.compose import compose
        from engrain.read.context.wiki import Mode

        max_tokens = inputs.count(max_tokens, "max_tokens")
        asked = request(self._scope, prompt, options)
        mode = inputs.choice(wiki, Mode, "wiki")
        context = compose(asked, max_tokens, working=inputs.switch(working, "working"), wiki=mode)
        if not inputs.switch(preview, "preview"):
            self._scope.runtime.usage.note(
                ((hit.record.scope, hit.record.id) for hit in context.hits), asked.filters.present
            )
        self._recalled(asked, context.hits)
        return context

    def ask(self, question: str, **options: Unpack[Options]) -> Answer:
        """An answer with its sources: the best evidence quoted, or with a language model, written from it."""
        from engrain.read.ask import ask

        asked = request(self._scope, question, options)
        answer = ask(asked)
        self._recalled(asked, answer.sources)
        return answer

    def profile(self, *, max_tokens: int = 500, also: str | Iterable[str] = ()) -> Profile:
        """Who this is: standing instructions and the strongest facts. Its text changes only when they do."""
        from engrain.read.profile import profile

        return profile(self._scope.with_also(also), inputs.count(max_tokens, "max_tokens"))

    def reflect(self) -> Reflection:
        """Recurring patterns, things done often enough to become skills, open goals, and conflicts."""
        from engrain.manage.reflect import reflect

        return reflect(self._scope)

    def get(self, id: str) -> Record | None:
        """The record, whatever its status; `None` if this scope has none of that id."""
        self._scope.runtime.usage.flush()
        with self._scope.read() as reader:
            row = reader.row(inputs.text(id, "The id", limit=inputs.MAX_NAME))
        return self._scope.as_it_stands(row.record) if row else None

    def records(self, *, level: str | None = None, status: str | None = "active") -> Iterator[Record]:
        """Every record of that level and status, in order of arrival. `status=None` gives all."""
        return self._pages(
            None if level is None else inputs.choice(level, Level, "level"),
            None if status is None else inputs.choice(status, Status, "status"),
        )

    def browse(
        self,
        *,
        level: str | Iterable[str] | None = None,
        kind: str | Iterable[str] | None = None,
        status: str | Iterable[str] | None = ("active", "disputed"),
        topic: str | None = None,
        session: str | None = None,
        where: Mapping[str, Any] | None = None,
        sources_of: str | None = None,
        newest_first: bool = False,
        limit: int = 50,
        cursor: str | None = None,
    ) -> Listing[Record]:
        """A page of records, in order of arrival. Its `next` is the `cursor` of the page after.

        `topic=""` gives the current facts that have none; `sources_of`, what the record of that id stands on.
        """
        from engrain.read import browse

        return browse.browse(
            self._scope, limit, cursor, level=level, kind=kind, status=status, topic=topic,
            session=session, where=where, sources_of=sources_of, newest_first=newest_first,
        )  # fmt: skip

    def topics(self, search: str = "", *, limit: int = 50, cursor: str | None = None) -> Listing[Topic]:
        """A page of the topics that have `search` in their name, the most lately changed first."""
        from engrain.read import browse

        return browse.topics(self._scope, search, limit, cursor)

    def around(self, id: str, *, before: int = 3, after: int = 3) -> list[Record]:
        """The conversation around a message, or around the first message that the record stands on."""
        from engrain.read import browse

        return browse.around(self._scope, id, before, after)

    def growth(self, *, by: str = "day") -> list[Growth]:
        """How many of the current records were said in each "day", "week", "month" or "year" that has any."""
        from engrain.read import browse

        return browse.growth(self._scope, by)

    def history(self, id: str) -> list[Record]:
        """All versions of the record, oldest first."""
        from engrain.write.versions import versions

        with self._scope.read() as reader:
            rows = versions(self._scope.store, reader, self._scope.existing(reader, id))
        return sorted((self._scope.as_it_stands(row.record) for row in rows), key=lambda record: record.at)

    def update(
        self,
        id: str,
        text: str | None = None,
        *,
        kind: str | None = None,
        topic: str | None = None,
        at: When | None = None,
        importance: float | None = None,
        confidence: float | None = None,
        expires: When | None = None,
        pinned: bool | None = None,
        metadata: Mapping[str, Any] | None = None,
        emotion: Emotion | Mapping[str, Any] | str | None = None,
    ) -> Record:
        """Returns a new version that supersedes the record. What is not given is kept."""
        from engrain.write.facts import remember
        from engrain.write.facts.update import update

        fields = remember.checked_fields(
            self._scope, text=text, kind=kind, topic=topic, at=at, importance=importance, confidence=confidence,
            expires=expires, pinned=pinned, metadata=metadata, emotion=emotion,
        )  # fmt: skip
        self._scope.runtime.usage.flush()
        return self._scope.as_it_stands(update(self._scope, id, fields))

    def forget(self, id: str | None = None, *, topic: str | None = None) -> list[Record]:
        """Archives a record, or all of a topic, and returns what went. `restore` undoes it."""
        from engrain.write.forget import forget

        with self._wiki_folders_following(erased=False):
            return forget(self._scope, id, inputs.label(topic, "topic"))

    def restore(self, id: str) -> Record:
        """Undoes an archiving, a quarantine or a supersession."""
        from engrain.write.forget import restore

        return self._scope.as_it_stands(restore(self._scope, id))

    def erase(self, id: str) -> list[Record]:
        """Removes the record for good, with all that was derived from it, and returns what went."""
        from engrain.write.erase import erase

        with self._wiki_folders_following(erased=True):
            return erase(self._scope, id)

    def erase_scope(self) -> int:
        """Removes the whole scope for good, and returns how many records it had."""
        from engrain.write.erase import erase_scope

        with self._wiki_folders_following(erased=True):
            return erase_scope(self._scope)

    def conflicts(self) -> list[Conflict]:
        """The pairs of facts that are in dispute."""
        from engrain.write.facts import conflicts

        return conflicts.conflicts(self._scope)

    def resolve(
        self, conflict: Conflict | str, strategy: str | None = None, *, keep: str | None = None, at: When | None = None
    ) -> list[Record]:
        """Settles a conflict and returns what is current afterwards.

        The strategy is "newest" (the default), "most_confident", "keep_both", "merge" or "split" (the periods,
        `at` a moment if you know it). Or `keep` the record of your choice, by id.
        """
        from engrain.write.facts import conflicts

        moment = self._scope.optional_moment(at, "at")
        return conflicts.resolve(self._scope, conflict, strategy, keep, moment)

    def ingest(
        self,
        path: str | os.PathLike[str],
        *,
        session: str | None = None,
        embed: bool = True,
        since: When | None = None,
        dry_run: bool = False,
        other_scopes: bool = True,
        known_as: str | None = None,
        encoding: str | None = None,
        day_first: bool | None = None,
        progress: Progress | None = None,
    ) -> Ingested:
        """Imports a file, folder or archive; "-" is standard input. Lines that cannot be read are reported.

        An export of a whole store goes into the scopes that it names, unless `other_scopes` is false.
        A note in a temporary file is cited, and later replaced, by the name `known_as`.
        `encoding` overrides the one that is detected, and `day_first` settles a date such as 01/02/2024.
        """
        from engrain.sources.ingest import ingest

        return ingest(
            self._scope,
            path,
            session=inputs.label(session, "session"),
            embed=embed,
            since=self._scope.optional_moment(since, "since"),
            dry_run=inputs.switch(dry_run, "dry_run"),
            other_scopes=other_scopes,
            known_as=inputs.label(known_as, "known_as"),
            encoding=inputs.label(encoding, "encoding"),
            day_first=None if day_first is None else inputs.switch(day_first, "day_first"),
            progress=progress,
        )

    def export(self, path: str | os.PathLike[str], *, format: str | None = None, all_scopes: bool = False) -> int:
        """Writes the scope, or all scopes, to a file or "-", and returns the number of records.

        The format is "jsonl", which `ingest` reads back with nothing lost, "markdown" or "csv"; by default, what the
        file's suffix says.
        """
        from engrain.exchange.export import export

        return export(self._scope.runtime, None if all_scopes else self._scope.name, path, format)

    def backup(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Copies the whole store to a SQLite file, consistently, while it is in use."""
        from engrain.store.backup import back_up

        self._scope.runtime.usage.flush()
        back_up(self._scope.store, path, overwrite=overwrite)

    def copy_to(self, target: str | os.PathLike[str], *, progress: Progress | None = None) -> int:
        """Copies the whole store to a new one and verifies it. If interrupted, call it again."""
        from engrain.store.copying import copy_store

        self._scope.runtime.usage.flush()
        with closing(open_store(target, busy_timeout=self._scope.settings.busy_timeout)) as store:
            return copy_store(self._scope.store, store, progress)

    def tend(self, *, dry_run: bool = False, progress: Progress | None = None) -> Tended:
        """Does the upkeep that is due, or with `dry_run` says what that is. Safe to interrupt."""
        from engrain.manage.tend import tend

        return tend(self._scope, dry_run=inputs.switch(dry_run, "dry_run"), progress=progress)

    def clean(self, *, apply: bool = False, progress: Progress | None = None) -> Cleaned:
        """Scans the scope for secrets and junk. With `apply`, removes the first for good and quarantines the second."""
        from engrain.manage.clean import clean

        return clean(self._scope, apply=inputs.switch(apply, "apply"), progress=progress)

    def reembed(self, embedder: str | Embedder = "default", *, progress: Progress | None = None) -> Tended:
        """Moves every scope of the store to that embedder. If interrupted, call it again."""
        from engrain.write import vectors

        model = resolve_embedder(embedder, timeout=self._scope.settings.model_timeout)
        if model is None:
            raise InvalidInput('Name the embedder to move to, such as "default".')
        return vectors.reembed(self._scope.runtime, Vectoriser(model, self._scope.store), progress=progress)

    def stats(self) -> Stats:
        from engrain.manage.stats import stats

        return stats(self._scope)

    def check(self) -> list[str]:
        """Checks the integrity of the whole store, and lists what is wrong."""
        return self._scope.store.check()

    def on(self, event: str, handler: Handler) -> Callable[[], None]:
        """Calls `handler` with each such `Event` of this scope, after its commit. Returns what unsubscribes."""
        if not callable(handler):
            raise InvalidInput("The handler must be a function that takes one Event.")
        return self._scope.runtime.events.subscribe(
            self._scope.name, inputs.choice(event, EventName, "The event"), handler
        )

    def tools(self, *, read_only: bool = False, folders: "Folders" = (), also: str | Iterable[str] = ()) -> "Tools":
        """Tools that let a language model use this scope, recall from `also`, and have files read under `folders`."""
        from engrain.api.tools.toolset import Tools

        return Tools(self, read_only=read_only, folders=folders, also=also)

    def scoped(self, name: str) -> Self:
        """Another scope of the same store, with the same models. Closing it leaves the store open."""
        view = copy.copy(self)
        view._scope, view._owns_store, view._stop_tending = self._scope.sibling(inputs.scope(name)), False, None
        return view

    def scopes(self, prefix: str = "") -> list[str]:
        """The scopes that exist. A prefix matches whole segments: "ana" finds "ana/work", not "anabel"."""
        prefix = inputs.text(prefix, "The prefix", limit=inputs.MAX_NAME).rstrip("/")
        return [name for name in self._scope.store.scopes() if not prefix or f"{name}/".startswith(f"{prefix}/")]

    def close(self) -> None:
        if self._stop_tending:
            self._stop_tending()
        self._scope.runtime.usage.flush()
        if self._owns_store:
            self._scope.store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Memory({self._scope.store.location!r}, scope={self._scope.name!r})"

    def _recalled(self, asked: Request, hits: Sequence[Hit]) -> None:
        for scope in asked.scopes:
            records = (hit.record for hit in hits if hit.record.scope == scope.name)
            scope.emit(EventName.RECALLED, records)

    def _wiki_folders_following(self, *, erased: bool) -> AbstractContextManager[None]:
        from engrain.read.context.wiki import FOLDERS, has_any

        if not has_any(self._scope, FOLDERS):
            return nullcontext()
        from engrain.wiki.folders import following

        return following(self._scope, erased=erased)

    def _pages(self, level: Level | None, status: Status | None) -> Iterator[Record]:
        self._scope.runtime.usage.flush()
        for rows in row_pages(self._scope, level=level, status=status):
            yield from (self._scope.as_it_stands(row.record) for row in rows)


def scope_of(memory: Memory) -> Scope:
    """Returns the scope behind a `Memory`, for Engrain's own adapters that keep rows of their own. Not public."""
    return memory._scope
