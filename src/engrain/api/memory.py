"""`Memory`: opens the store and the models, checks each call's arguments, and hands over.

Only what `recall` needs is imported with it, since a hook or a command pays for that at every start. So reports are
named through `engrain`, which imports each of its names when it is first asked for.
"""

import copy
import logging
import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, nullcontext
from dataclasses import replace
from datetime import datetime
from typing import TYPE_CHECKING, Any, Self, Unpack

import engrain
from engrain import inputs
from engrain.api.following import wiki_following, wikis_following_an_import
from engrain.core.events import EventName, Handler
from engrain.core.fence import Fence
from engrain.core.runtime import Runtime
from engrain.core.scope import Scope
from engrain.core.tracing import traced
from engrain.core.usage import Usage
from engrain.errors import ErasureIncomplete, InvalidInput
from engrain.exchange.folder import ExportFolder
from engrain.index.cache import IndexCache
from engrain.index.space import Vectoriser
from engrain.index.upkeep import Upkeep
from engrain.inputs import Progress, When
from engrain.locations import default_database
from engrain.models.protocols import ChatModel, Embedder, Reranker
from engrain.models.resolve import resolve_embedder, resolve_llm, resolve_reranker
from engrain.read.recall.pipeline import recall
from engrain.read.recall.request import Options, Request, request
from engrain.records import Answer, Conflict, Context, Emotion, Hit, Level, Profile, Record, Status
from engrain.settings import Settings
from engrain.store import open_store
from engrain.store.protocol import Store

if TYPE_CHECKING:
    from pathlib import Path

    from engrain.api.graph import Graph
    from engrain.api.tools.toolset import Folders, Tools
    from engrain.api.wiki import Wiki
    from engrain.api.work import Work
    from engrain.api.working import Working
    from engrain.read.context.conversation import Conversation

_log = logging.getLogger("engrain")
_SCOPES_NAMED = 20


class Memory:
    """Long-term memory for one scope of a store. Safe across threads and processes.

    A time, wherever a call takes one, is a `datetime`, a `date` or ISO text.

    Args:
        path: A file, ":memory:", a postgresql:// address or a store of your own. By default `ENGRAIN_DB`, else a file
            in the user's data folder.
        scope: Whose memory this is, such as "ana" or "ana/work".
        embedder: A "provider:model" string or your own object. "none" searches by words, and needs no model.
        llm: The same for a language model, which is optional.
        reranker: The same for a cross-encoder, which `deep=True` and the wiki use.
        settings: A `Settings`, or a mapping of its fields.
        clock: Returns the present, for tests and replays.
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
            follower=ExportFolder(),
            may_hold=_may_hold,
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
        """The name of the scope."""
        return self._scope.name

    @property
    def graph(self) -> "Graph":
        """The scope's entities and the edges between them."""
        from engrain.api.graph import Graph

        return Graph(self._scope)

    @property
    def work(self) -> "Work":
        """The scope's sessions, and the log of what coding agents did in them."""
        from engrain.api.work import Work

        return Work(self._scope)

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

    @traced
    def retain(self, messages: Iterable[Any], *, session: str | None = None, embed: bool = True) -> "engrain.Retained":
        """Stores what is new of a conversation: all of it, or on an error none.

        Args:
            messages: Each is `{"role", "content"}`, with optional `id`, `name`, `session`, `at` and `metadata`.
                Tool calls that edit files or run commands, and their results, go into the work log.
            session: The session of the messages that name none.
            embed: If false, the vectors and the language model's work are left to `tend()`. Facts are still found.
        """
        from engrain.write.messages.parse import read_messages
        from engrain.write.messages.retain import Transcript

        settings, session = self._scope.settings, inputs.label(session, "session")
        read = read_messages(messages, session, settings.zone(), settings=settings)
        return Transcript(self._scope).store(read, embed=embed)

    @traced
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
        """Stores one fact and returns it. One that is already there is reinforced instead, with the options applied.

        Args:
            text: The fact, as a sentence that stands alone. Optional with a `triple` or a `vector`.
            kind: A `Kind`, such as "preference". By default it is read from the text.
            topic: What it is about. A later fact on the same topic supersedes it.
            at: When it was said. By default, now.
            importance: From 0 to 1. By default it is judged from the text.
            confidence: From 0 to 1.
            expires: When it stops being recalled.
            pinned: Whether it is one to keep: it never fades, and the profile takes it first.
            metadata: Your own JSON data, which `where` can filter by.
            emotion: An `Emotion`, a mapping of its fields or a label, in place of the estimate.
            triple: Its subject, predicate and value.
            entities: The names that it speaks of, or a mapping of those to their types.
            lasting: Whether it must never fade.
            function: A `Function`: what it is for.
            form: A `Form`: how it is held.
            vector: Your own vector, by which `recall(vector=…)` finds it.
            resistance: For a belief, how much evidence it takes to revise it, from 0 to 1.
            supports: The ids of facts that it is evidence for.
            contradicts: The ids of facts that it is evidence against.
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

    @traced
    def recall(
        self, query: str = "", *, limit: int = 10, explain: bool = False, **options: Unpack[Options]
    ) -> list[Hit]:
        """Returns the records that best answer the query, best first.

        Args:
            query: A question or a few words. Optional with a `vector`.
            limit: How many hits at most.
            explain: Gives each hit an `explanation`: the passage that matched, and the reasons in words.
            now: The moment from which expressions like "last week" count.
            as_of: Search what was valid then, superseded since or not.
            since: Only what was said from then on.
            until: Only what was said by then.
            levels: Only these levels. By default a message stands for the facts taken from it.
            kinds: Only these kinds.
            functions: Only these functions.
            forms: Only these forms.
            where: A filter on metadata, such as `{"app": "chat", "stars": {"$gte": 4}}`.
            session: Only what was said in this session, or these.
            role: Only what "user", "assistant" or "tool" said, or several of them.
            min_score: Leave out hits with a lower score, from 0 to 1.
            min_importance: Leave out records of lower importance, from 0 to 1.
            also: Further scopes to search. "ana/*" is ana and all beneath it.
            deep: Follow names from hit to hit, and use the reranker and the language model. Slower.
            related: Add what the graph reaches in that many steps, at most 10.
            vector: Your own vector to search with.
            weights: How much "meaning", "recency", "importance", "mood", "belief", "keyword" and "vector" count in the
                order.
            mood: The emotion that the weight of "mood" favours. By default, the query's.
        """
        limit = inputs.count(limit, "limit")
        asked = request(self._scope, query, options)
        if inputs.switch(explain, "explain"):
            from engrain.read.recall.explain import explained

            hits = [explained(found, asked.query.text) for found in recall(asked, limit)]
        else:
            hits = [found.hit for found in recall(asked, limit)]
        self._emit_recalled(asked, hits)
        return hits

    @traced
    def context(
        self,
        prompt: str,
        *,
        max_tokens: int = 1000,
        recent: Iterable[Any] | None = None,
        given: Iterable[str] | None = None,
        working: bool = True,
        wiki: str = "auto",
        preview: bool = False,
        **options: Unpack[Options],
    ) -> Context:
        """Returns what is relevant to the prompt as dated lines within the budget, or an empty context.

        What it returns counts as used, and so fades later.

        Args:
            prompt: What the model is about to be asked.
            max_tokens: The most that the whole block may take.
            recent: The messages that the model has, oldest first, as `retain` takes them. They tell whom "she" means,
                and nothing that is in them is given again.
            given: The ids of records that the model has from earlier contexts. They are not given again.
            working: Whether the latest items of the working buffer share the budget.
            wiki: When the wiki's passages do: "auto" for a prompt that is like a question, "always" or "never".
            preview: If true, nothing counts as used.
            options: Those of `recall`, but for `limit`.
        """
        from engrain.read.context.compose import compose
        from engrain.read.context.wiki import Mode

        max_tokens = inputs.count(max_tokens, "max_tokens")
        asked, conversation = self._in_conversation(prompt, recent, given, options)
        mode = inputs.choice(wiki, Mode, "wiki")
        context = compose(asked, conversation, max_tokens, working=inputs.switch(working, "working"), wiki=mode)
        if not inputs.switch(preview, "preview"):
            self._scope.runtime.usage.note(
                ((hit.record.scope, hit.record.id) for hit in context.hits), asked.filters.present
            )
        self._emit_recalled(asked, context.hits)
        return context

    @traced
    def ask(self, question: str, *, recent: Iterable[Any] | None = None, **options: Unpack[Options]) -> Answer:
        """Returns an answer with its sources: the best evidence quoted, or with a language model, written from it.

        The `recent` messages tell whom or what a follow-up means. The options are those of `recall`, but for `limit`.
        """
        from engrain.read.ask import ask

        asked, _ = self._in_conversation(question, recent, None, options)
        answer = ask(asked)
        self._emit_recalled(asked, answer.sources)
        return answer

    @traced
    def profile(self, *, max_tokens: int = 500, also: str | Iterable[str] = ()) -> Profile:
        """Returns who this is: standing instructions and the strongest facts. Its text changes only when they do.

        Args:
            max_tokens: The budget of the whole block.
            also: Further scopes whose facts join in.
        """
        from engrain.read.profile import profile

        return profile(self._scope.with_also(also), inputs.count(max_tokens, "max_tokens"))

    def reflect(self) -> "engrain.Reflection":
        """Returns recurring patterns, suggested skills and standing rules, open goals, and conflicts."""
        from engrain.manage.reflect import reflect

        return reflect(self._scope)

    def get(self, id: str) -> Record | None:
        """Returns the record of that id, whatever its status, or `None` if this scope has none."""
        self._scope.runtime.usage.flush()
        with self._scope.read() as reader:
            row = reader.row(inputs.text(id, "The id", limit=inputs.MAX_NAME))
        return self._scope.as_it_stands(row.record) if row else None

    def records(self, *, level: str | None = None, status: str | None = "active") -> Iterator[Record]:
        """Yields every record of that level and status, in order of arrival. `None` stands for any."""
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
    ) -> "engrain.Listing[Record]":
        """Returns a page of records, in order of arrival.

        Args:
            level: Only this level, or these.
            kind: Only this kind, or these.
            status: Only this status, or these. `None` is any.
            topic: Only facts on this topic. "" gives the current facts that have none.
            session: Only records of this session.
            where: A filter on metadata, as for `recall`.
            sources_of: Only what the record of that id stands on.
            newest_first: Reverses the order.
            limit: The size of the page.
            cursor: The `next` of the page before.
        """
        from engrain.read import browse

        return browse.browse(
            self._scope, limit, cursor, level=level, kind=kind, status=status, topic=topic,
            session=session, where=where, sources_of=sources_of, newest_first=newest_first,
        )  # fmt: skip

    def topics(
        self, search: str = "", *, speaker: str | None = None, limit: int = 50, cursor: str | None = None
    ) -> "engrain.Listing[engrain.Topic]":
        """Returns a page of the current facts by topic, the most lately changed first.

        Args:
            search: Only the topics that have this in their name, and the facts that have all its words.
            speaker: Only the facts that one of `speakers()` stated.
            limit: The size of the page.
            cursor: The `next` of the page before.
        """
        from engrain.read import browse

        return browse.topics(self._scope, search, inputs.label(speaker, "speaker"), limit, cursor)

    def speakers(self, *, limit: int = 50) -> list[str]:
        """Returns up to `limit` names of those who stated current facts, those with the most first."""
        from engrain.read import browse, lookup

        return lookup.speakers(self._scope, browse.page_size(limit))

    def around(self, id: str, *, before: int = 3, after: int = 3) -> list[Record]:
        """Returns the message of that id, with so many messages `before` and `after` it.

        For another record, it is the first message that the record stands on.
        """
        from engrain.read import browse

        return browse.around(self._scope, id, before, after)

    def growth(self, *, by: str = "day") -> "list[engrain.Growth]":
        """Counts the current records by when they were said: `by` "day", "week", "month" or "year"."""
        from engrain.read import browse

        return browse.growth(self._scope, by)

    def history(self, id: str) -> list[Record]:
        """Returns all versions of the record of that id, oldest first."""
        from engrain.write.versions import versions

        with self._scope.read() as reader:
            rows = versions(self._scope.store, reader, self._scope.existing(reader, id))
        return sorted((self._scope.as_it_stands(row.record) for row in rows), key=lambda record: record.at)

    @traced
    def update(
        self,
        id: str,
        text: str | None = None,
        *,
        correction: bool = False,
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
        """Stores and returns a new version that supersedes the record of that id. A pin alone makes none.

        New text for a fact says that things have changed. With `correction` it says that the old wording was never
        true: the fact keeps its dates and conversation, and the wrong words are hidden there. The other arguments are
        those of `remember`. What is not given is kept.
        """
        from engrain.write.facts import remember
        from engrain.write.facts.update import update

        fields = remember.checked_fields(
            self._scope, text=text, kind=kind, topic=topic, at=at, importance=importance, confidence=confidence,
            expires=expires, pinned=pinned, metadata=metadata, emotion=emotion,
        )  # fmt: skip
        self._scope.runtime.usage.flush()
        updated = update(self._scope, id, fields, correction=inputs.switch(correction, "correction"))
        return self._scope.as_it_stands(updated)

    @traced
    def forget(
        self,
        id: str | None = None,
        *,
        topic: str | None = None,
        also: str | Iterable[str] = (),
        along: str | Iterable[str] = (),
    ) -> list[Record]:
        """Archives the record of that `id`, or all of a `topic`, and returns what went. `restore` undoes it.

        An id that this scope lacks is looked for in the scopes of `also`. A topic is forgotten in this scope alone.
        The records whose ids are in `along` go in the same step.
        """
        from engrain.write.forget import forget

        views = [fenced(self.scoped(scope.name), scope.fence) for scope in self._scope.with_also(also)]
        holder = next((view for view in views if id is not None and view.get(id)), self)
        with wiki_following(holder._scope, erased=False):
            return forget(holder._scope, id, inputs.label(topic, "topic"), _ids(along))

    def restore(self, id: str) -> Record:
        """Undoes the archiving, quarantine or supersession of the record of that id, and returns the record.

        A fact that comes back to contradict a current one is in conflict with it.
        """
        from engrain.write.forget import restore

        with wiki_following(self._scope, erased=False):
            return self._scope.as_it_stands(restore(self._scope, id))

    def quarantine(self, id: str) -> Record:
        """Puts a record that `restore` took out of quarantine back in. What it superseded is current again."""
        from engrain.write.forget import quarantine

        return self._scope.as_it_stands(quarantine(self._scope, id))

    @traced
    def erase(self, id: str, *, versions: bool = False, along: str | Iterable[str] = ()) -> list[Record]:
        """Removes the record for good, with all that was derived from it, and returns what went.

        Args:
            id: The record.
            versions: Also removes every other version of a fact, and their words. A message's always go.
            along: The ids of further records to remove in the same step, such as the `others` of `preview_erase`.
        """
        from engrain.write.erase import erase

        with self._erasing():
            return erase(self._scope, id, versions=inputs.switch(versions, "versions"), along=_ids(along))

    def preview_erase(self, id: str, *, versions: bool = False, along: str | Iterable[str] = ()) -> "engrain.Erasure":
        """Returns what `erase` would take with these arguments, and what else would still say the same."""
        from engrain.manage.erasure import preview

        return preview(self._scope, id, versions=inputs.switch(versions, "versions"), along=_ids(along))

    @traced
    def erase_matching(
        self,
        *,
        session: str | Iterable[str] | None = None,
        where: Mapping[str, Any] | None = None,
        dry_run: bool = False,
    ) -> list[Record]:
        """Removes for good the records that match, with all that was derived from them, and returns what went.

        Args:
            session: Only the messages of this session, or these.
            where: A filter on metadata, as for `recall`. With a session, both must hold.
            dry_run: Returns what would go, and changes nothing.
        """
        from engrain.core.where import parse_where
        from engrain.write.erase import erase_matching

        sessions, wanted = None if session is None else inputs.sessions(session), parse_where(where)
        with nullcontext() if inputs.switch(dry_run, "dry_run") else self._erasing():
            return erase_matching(self._scope, sessions, wanted, dry_run=dry_run)

    @traced
    def erase_scope(self, *, recursive: bool = False) -> int:
        """Removes the whole scope for good, and returns how many records went.

        By itself it empties this scope in this store: an earlier export restores it, and a warning names any scopes
        left beneath. `recursive` deletes a person: those scopes go too, later exports erase the same records wherever
        they are ingested, and earlier ones bring them back only with `restore`. An export folder makes every erasure
        of a scope reach other stores in that way.
        """
        from engrain.write.erase import erase_scope

        recursive, beneath = inputs.switch(recursive, "recursive"), self._scope.beneath()
        count, incomplete = 0, None
        for view in map(self.scoped, [self.scope, *beneath] if recursive else [self.scope]):
            try:
                with view._erasing(whole=True):
                    count += erase_scope(view._scope, firmly=recursive)
            except ErasureIncomplete as error:
                # Its records are gone, so the other scopes must not be kept waiting for its bytes.
                incomplete = error
        if beneath and not recursive:
            self._warn_of_scopes_left(beneath)
        if incomplete:
            raise incomplete
        return count

    def conflicts(self) -> list[Conflict]:
        """Returns the pairs of facts that are in dispute."""
        from engrain.write.facts import conflicts

        return conflicts.conflicts(self._scope)

    def resolve(
        self, conflict: Conflict | str, strategy: str | None = None, *, keep: str | None = None, at: When | None = None
    ) -> list[Record]:
        """Settles a conflict and returns what is current afterwards.

        Args:
            conflict: One of `conflicts()`, or its id.
            strategy: "newest" (the default), "most_confident", "keep_both", "merge", or "split", which gives each fact
                a period of its own. "undo" opens a settled conflict again.
            keep: In place of a strategy, the id of the record to keep.
            at: For "split", when the one gave way to the other, if you know.
        """
        from engrain.write.facts import conflicts

        moment = self._scope.optional_moment(at, "at")
        return conflicts.resolve(self._scope, conflict, strategy, keep, moment)

    @traced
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
        replace: bool = True,
        encoding: str | None = None,
        day_first: bool | None = None,
        restore: bool = False,
        progress: Progress | None = None,
    ) -> "engrain.Ingested":
        """Imports chats, notes or another memory, and reports what was added and what could not be read.

        Args:
            path: A file, folder or archive, or "-" for standard input.
            session: The session of the messages that name none.
            embed: As for `retain`.
            since: Leaves out what was said before then.
            dry_run: Counts what would be added, and stores nothing.
            other_scopes: Whether an export of a whole store may go into the scopes that it names.
            known_as: For a note in a temporary file, the name by which it is cited and later replaced.
            replace: If false, a note is kept beside a different one of its name, as "notes (2).md".
            encoding: The text encoding of the files, in place of the one that is detected.
            day_first: Whether a date such as 01/02/2024 has its day first.
            restore: Whether an export may bring back a scope that was erased recursively, or on another device.
            progress: As for `tend`.
        """
        from engrain.sources.ingest import ingest

        # An export may bring passages and pages, or erase them.
        with wikis_following_an_import() as reach:
            return ingest(
                self._scope,
                path,
                session=inputs.label(session, "session"),
                embed=embed,
                since=self._scope.optional_moment(since, "since"),
                dry_run=inputs.switch(dry_run, "dry_run"),
                other_scopes=other_scopes,
                known_as=inputs.label(known_as, "known_as"),
                replace=inputs.switch(replace, "replace"),
                encoding=inputs.label(encoding, "encoding"),
                day_first=None if day_first is None else inputs.switch(day_first, "day_first"),
                restore=inputs.switch(restore, "restore"),
                progress=progress,
                before_changing=reach,
            )

    @traced
    def imports(self, *, limit: int = 50, cursor: str | None = None) -> "engrain.Listing[engrain.Import]":
        """Returns a page of the latest thousand imports that changed the scope, newest first, each with its report."""
        from engrain.sources.imports import imports

        return imports(self._scope, limit, cursor)

    @traced
    def undo_import(self, id: str, *, progress: Progress | None = None) -> int:
        """Removes what that import added, revives what it replaced, and returns how many records went.

        Unlike what is erased, it can be imported again. If interrupted, call it again.
        """
        from engrain.sources.imports import undo

        with self._erasing():
            return undo(self._scope, id, progress)

    @traced
    def export(self, path: str | os.PathLike[str], *, format: str | None = None, all_scopes: bool = False) -> int:
        """Writes the scope to a file, and returns the number of records.

        Args:
            path: The file, or "-" for standard output.
            format: "jsonl", which `ingest` reads back with nothing lost, "markdown" or "csv". By default, what the
                file's suffix says.
            all_scopes: Writes the whole store.
        """
        from engrain.exchange.export import export

        return export(self._scope.runtime, None if all_scopes else self._scope.name, path, format)

    def backup(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Copies the whole store to a SQLite file at `path`, consistently, while it is in use.

        A file that is already there is replaced only with `overwrite`.
        """
        from engrain.store.backup import back_up

        self._scope.runtime.usage.flush()
        back_up(self._scope.store, path, overwrite=overwrite)

    def copy_to(self, target: str | os.PathLike[str], *, progress: Progress | None = None) -> int:
        """Copies the whole store to a new one and verifies it. If interrupted, call it again.

        Args:
            target: A file, or a postgresql:// address.
            progress: Is called with a stage's name, how much of it is done, and its total if that is known.
        """
        from engrain.store.copying import copy_store

        self._scope.runtime.usage.flush()
        with closing(open_store(target, busy_timeout=self._scope.settings.busy_timeout)) as store:
            count = copy_store(self._scope.store, store, progress)
            for name in store.scopes():
                for problem in Upkeep(store).catch_up(name, patience=self._scope.settings.busy_timeout):
                    _log.warning("%s", problem)
            return count

    @traced
    def tend(self, *, dry_run: bool = False, progress: Progress | None = None) -> "engrain.Tended":
        """Does the upkeep that is due, and reports it. Safe to interrupt.

        Args:
            dry_run: Reports what is due, and changes nothing.
            progress: Is called with a stage's name, how much of it is done, and its total if that is known.
        """
        from engrain.manage.tend import tend

        return tend(self._scope, dry_run=inputs.switch(dry_run, "dry_run"), progress=progress)

    def clean(self, *, apply: bool = False, progress: Progress | None = None) -> "engrain.Cleaned":
        """Scans the scope for secrets and junk, and reports them.

        Args:
            apply: Also removes the secrets for good, and quarantines the junk.
            progress: As for `tend`.
        """
        from engrain.manage.clean import clean

        apply = inputs.switch(apply, "apply")
        with wiki_following(self._scope, erased=True) if apply else nullcontext():
            return clean(self._scope, apply=apply, progress=progress)

    def reread(self, *, progress: Progress | None = None) -> "engrain.Reread":
        """Brings the facts of the scope's older messages up to the present reader. If interrupted, call it again.

        What you edited, pinned, settled, forgot or erased stays as it is.
        """
        from engrain.write.messages.reread import reread

        return reread(self._scope, progress=progress)

    def reembed(self, embedder: str | Embedder = "default", *, progress: Progress | None = None) -> "engrain.Tended":
        """Moves every scope of the store to another embedder. If interrupted, call it again.

        Args:
            embedder: A "provider:model" string, or your own object.
            progress: As for `tend`.
        """
        from engrain.write import vectors

        model = resolve_embedder(embedder, timeout=self._scope.settings.model_timeout)
        if model is None:
            raise InvalidInput('Name the embedder to move to, such as "default".')
        return vectors.reembed(self._scope.runtime, Vectoriser(model, self._scope.store), progress=progress)

    def stats(self) -> "engrain.Stats":
        """Returns the scope's counts of records, pending work and calls to the language model."""
        from engrain.manage.stats import stats

        return stats(self._scope)

    def check(self) -> list[str]:
        """Checks the integrity of the whole store, and lists what is wrong."""
        return self._scope.store.check()

    def on(self, event: str, handler: Handler) -> Callable[[], None]:
        """Subscribes to an event of this scope, and returns a function that unsubscribes.

        Args:
            event: "added", "superseded", "archived", "erased", "recalled" or "tended".
            handler: Is called with each `Event`, after its commit.
        """
        if not callable(handler):
            raise InvalidInput("The handler must be a function that takes one Event.")
        return self._scope.runtime.events.subscribe(
            self._scope.name, inputs.choice(event, EventName, "The event"), handler
        )

    def tools(self, *, read_only: bool = False, folders: "Folders" = (), also: str | Iterable[str] = ()) -> "Tools":
        """Returns tools that let a language model use this scope.

        Args:
            read_only: Leaves out the tools that write.
            folders: The folders under which the model may have files read into the wiki.
            also: Further scopes that its recall searches, and in which its forget finds an id.
        """
        from engrain.api.tools.toolset import Tools

        return Tools(self, read_only=read_only, folders=folders, also=also)

    def scoped(self, name: str) -> Self:
        """Returns the scope of that name in the same store, with the same models. Closing it leaves the store open."""
        view = copy.copy(self)
        view._scope, view._owns_store, view._stop_tending = self._scope.sibling(inputs.scope(name)), False, None
        return view

    def scopes(self, prefix: str = "") -> list[str]:
        """Returns the scopes that exist. A prefix matches whole segments: "ana" finds "ana/work", not "anabel"."""
        prefix = inputs.text(prefix, "The prefix", limit=inputs.MAX_NAME).rstrip("/")
        return [name for name in self._scope.store.scopes() if not prefix or f"{name}/".startswith(f"{prefix}/")]

    def close(self) -> None:
        """Stops background upkeep, saves the counts of uses, and closes the store if this `Memory` opened it."""
        if self._stop_tending:
            self._stop_tending()
        self._scope.runtime.usage.flush()
        self._scope.runtime.follower.flush()
        self._scope.snapshots.flush()
        if self._owns_store:
            self._scope.store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Memory({self._scope.store.location!r}, scope={self._scope.name!r})"

    def _in_conversation(
        self, prompt: str, recent: object, given: object, options: Options
    ) -> tuple[Request, "Conversation"]:
        """Returns the request for a prompt that may be a follow-up, and what its model already has."""
        from engrain.read.context.conversation import Conversation, Turn

        turns = []
        if recent is not None:
            from engrain.read.context.follow_up import standalone
            from engrain.write.messages.parse import read_recent

            prompt = inputs.text(prompt, "The query")
            turns = [*map(Turn._make, read_recent(recent)), Turn("user", prompt)]
            prompt = standalone(self._scope, prompt, turns)
        return request(self._scope, prompt, options), Conversation(turns, inputs.given(given))

    def _now(self) -> datetime:
        return self._scope.now()

    def _secret_patterns(self) -> Sequence[str]:
        return self._scope.settings.secret_patterns

    def _scratch(self) -> "Memory":
        """Returns an empty store in memory that reads messages as this one does."""
        settings = replace(self._scope.settings, tend_seconds=0, export_folder="")
        return Memory(":memory:", embedder="none", llm=self._scope.llm, settings=settings, clock=self._now)

    def _emit_recalled(self, asked: Request, hits: Sequence[Hit]) -> None:
        for scope in asked.scopes:
            records = (hit.record for hit in hits if hit.record.scope == scope.name)
            scope.emit(EventName.RECALLED, records)

    @contextmanager
    def _erasing(self, *, whole: bool = False) -> Iterator[None]:
        """On leaving, takes what was erased out of the folders of the export and of the wiki."""
        with self._scope.unfenced().erasing(whole=whole), wiki_following(self._scope, erased=True):
            yield

    def _warn_of_scopes_left(self, beneath: Sequence[str]) -> None:
        more = f" and {len(beneath) - _SCOPES_NAMED:,} more" if beneath[_SCOPES_NAMED:] else ""
        left = ", ".join(map(repr, beneath[:_SCOPES_NAMED])) + more
        _log.warning("Scopes beneath %r are left: %s. A recursive erasure takes them too.", self.scope, left)

    def _pages(self, level: Level | None, status: Status | None) -> Iterator[Record]:
        from engrain.core.paging import row_pages

        self._scope.runtime.usage.flush()
        for rows in row_pages(self._scope, level=level, status=status):
            yield from (self._scope.as_it_stands(row.record) for row in rows)


def _ids(given: object) -> list[str]:
    return [inputs.name(id, "An id") for id in inputs.several(given)]


def _may_hold(file: "Path", texts: Collection[str]) -> bool:
    from engrain.sources.files.traces import may_hold

    return may_hold(file, texts)


def scope_of(memory: Memory) -> Scope:
    """Returns the scope behind a `Memory`, for Engrain's own adapters that keep rows of their own. Not public."""
    return memory._scope


def fenced(memory: Memory, fence: Fence | None) -> Memory:
    """Returns the same scope, reading only as far as the fence allows. Not public."""
    view = memory.scoped(memory.scope)
    view._scope = Scope(memory._scope.runtime, memory.scope, fence)
    return view


def with_floor(memory: Memory, floor: float) -> Memory:
    """Returns the same scope, with the same models and index, under another `context_floor`. Not public."""
    view, scope = memory.scoped(memory.scope), memory._scope
    view._scope = replace(scope, runtime=replace(scope.runtime, settings=replace(scope.settings, context_floor=floor)))
    return view


def now_of(memory: Memory) -> datetime:
    """Returns the present by the memory's clock, for adapters that also take a `Client`. Not public."""
    return memory._now()
