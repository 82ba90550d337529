"""Stores the new messages of a conversation."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from functools import cache, partial

from engrain.core import keys
from engrain.core.scope import Scope
from engrain.records import Kind, Level, record_of
from engrain.reports import Retained
from engrain.store.protocol import Row
from engrain.write import backlog
from engrain.write.assisted import Reviewed, review
from engrain.write.facts.record import retire_facts_of
from engrain.write.importance import SMALL_TALK
from engrain.write.messages import forks, reading, sessions
from engrain.write.messages.align import Cursor
from engrain.write.messages.parse import Message
from engrain.write.messages.sessions import Placed, Session
from engrain.write.parses import Parses, Text
from engrain.write.screen import quarantine
from engrain.write.transaction import Change, changing, new_id
from engrain.write.vectors import fill_vectors
from engrain.write.versions import supersede, versions
from engrain.write.work.calls import Action, Call, Result
from engrain.write.work.steps import Log, prepare_steps

_MOST_LEFT_OVER = 16
_MOST_OPEN_SESSIONS = 2_000
_LEFT_AFTER = timedelta(minutes=1)


class _NotParsed(Exception):
    """Rolls back a batch in which a message proved new that was taken for known, and so was not parsed."""


class Transcript:
    """One caller's run of messages. A long one may be stored in batches, and still aligns as a whole."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._sessions: dict[str | None, Session] = {}
        self._logs: dict[str | None, Log] = {}
        self._resting: dict[str, Cursor] = {}
        """Of the sessions that were last met long ago, only their places."""
        self._first_seq = 0
        self.replaced = 0
        """How many messages from before this run a new version has replaced."""

    def store(self, items: Sequence[Message | Call | Result | None], *, embed: bool, read: bool = True) -> Retained:
        """Commits the batch in one transaction. Facts, vectors and the language model follow.

        Without `read`, the messages wait for `reading.read_waiting`.
        """
        scope = self._scope
        messages = [item for item in items if not isinstance(item, Action)]
        batches: dict[str | None, list[Placed | Call | Result]] = defaultdict(list)
        for item in filter(None, items):
            placed = Placed(item, sessions.mark_of(scope.store, item)) if isinstance(item, Message) else item
            batches[item.session].append(placed)
        if not batches:
            return Retained(added=0, skipped=len(messages))
        rows, steps, seqs, left_over = self._commit(batches, read=read)
        added, facts, problems = len(rows), list[Row](), tuple[str, ...]()
        if unread := [*left_over, *(row.seq for row in rows if read and "unread" in row.detail)]:
            outcome = reading.read_messages(scope, unread)
            seqs, problems = [*seqs, *outcome.rewritten], outcome.problems
            rows, facts = _with_facts(scope, rows)
        if embed:
            problems += fill_vectors(scope, seqs, in_hand=[*rows, *facts]).problems
        reviewed = review(scope, {*seqs, *(row.seq for row in facts)}) if embed else Reviewed()
        return Retained(
            added=added,
            skipped=len(messages) - added,
            messages=tuple(row.record for row in rows),
            facts=tuple(({row.seq: row.record for row in facts} | reviewed.facts).values()),
            steps=steps,
            problems=tuple(dict.fromkeys(problems + reviewed.problems)),
        )

    def _commit(
        self, items: Mapping[str | None, Sequence[Placed | Call | Result]], *, read: bool
    ) -> tuple[list[Row], int, list[int], list[int]]:
        """Stores the new messages and steps.

        Returns the messages' rows, the count of steps, the seqs that need vectors, and those left unread earlier.
        """
        batches = {name: [item for item in batch if isinstance(item, Placed)] for name, batch in items.items()}
        scope, parses = self._scope, Parses(self._scope.settings)
        # A caller may send its whole history with each turn, so only what looks new is parsed at first.
        with scope.read() as reader:
            unparsed = [
                one for name, batch in batches.items() for one in sessions.unknown(scope.store, reader, name, batch)
            ]
        for of_session in items.values():
            prepare_steps(parses, of_session, scope.now())
        while True:
            _prepare(scope, parses, (placed.message for placed in unparsed))
            rows: list[Row] = []
            replaced: set[int] = set()
            aligned: dict[str | None, Session] = {}
            try:
                with changing(scope, parses=parses) as change:
                    left_over = _left_over(change) if read else []
                    for name, batch in batches.items():
                        aligned[name] = self._session(change, name, batch)
                        rows += self._add(change, aligned[name], batch, replaced) if batch else []
                    logs = {name: self._logs.setdefault(name, Log(session)) for name, session in aligned.items()}
                    steps = sum(logs[name].add(change, batch) for name, batch in items.items())
            except _NotParsed:
                unparsed = [placed for batch in batches.values() for placed in batch]
            else:
                self._keep(aligned)
                self._first_seq = self._first_seq or min((row.seq for row in rows), default=0)
                self.replaced += sum(seq < self._first_seq for seq in replaced)
                return rows, steps, change.rewritten, left_over

    def _keep(self, aligned: Mapping[str | None, Session]) -> None:
        """Notes how far the batch's sessions are aligned, and lets the oldest rest, to bound a long run's memory."""
        for name, session in aligned.items():
            self._sessions.pop(name, None)
            self._sessions[name] = session
        for name in filter(None, list(self._sessions)[:-_MOST_OPEN_SESSIONS]):
            self._resting[name] = self._sessions.pop(name).cursor
            del self._logs[name]

    def _session(self, change: Change, name: str | None, batch: Sequence[Placed]) -> Session:
        """Returns the batch's session as far as it is aligned. It is a copy, as the transaction may be rolled back."""
        if known := self._sessions.get(name):
            return replace(known, cursor=replace(known.cursor))
        if not name:
            return sessions.implied_session(change, batch)
        session = sessions.named_session(change.store, name)
        return replace(session, cursor=replace(self._resting[name])) if name in self._resting else session

    def _add(self, change: Change, session: Session, batch: Sequence[Placed], replaced_seqs: set[int]) -> list[Row]:
        """Returns the rows of the batch's new messages, and notes the seqs of the versions that they replace."""
        length = change.writer.session_length(session.key)
        sessions.find_repeats(change, session, batch, length)
        forks.find_inherited(change.store, change.writer, session.key, batch)
        new = [placed for placed in batch if placed.is_new and not placed.inherited]
        if not all(
            change.parses.is_prepared(one.message.text, one.message.at or change.now, one.message.name) for one in new
        ):
            raise _NotParsed
        rows = [_row(change, session, placed.message, placed.message.at or change.now) for placed in new]
        for row in rows:
            reading.mark_unread(row)
            if change.assisted:
                backlog.mark(row)
        change.add(rows)
        for placed, row in zip(new, rows, strict=True):
            placed.seq = row.seq
        replaced = _replace_earlier_versions(change, session, new, rows, length)
        # The reader does this for a person's message, once it knows what the new text still states.
        retire_facts_of(change, [row for row in replaced if row.record.role != "user"])
        replaced_seqs.update(row.seq for row in replaced)
        sessions.record_turns(change, session, batch, length)
        return rows


def _prepare(scope: Scope, parses: Parses, messages: Iterable[Message]) -> None:
    now = scope.now()
    scored = cache(partial(quarantine.is_scored, scope.settings, Level.MESSAGE))
    parses.prepare_many([Text(one.text, one.at or now, one.name, scored(one.role)) for one in messages])


def _left_over(change: Change) -> list[int]:
    """Returns a few messages that an interrupted call left unread."""
    waiting = change.find(keys.unread(change.store), newest=_MOST_LEFT_OVER)
    return [row.seq for row in waiting if change.now - row.record.recorded_at > _LEFT_AFTER]


def _with_facts(scope: Scope, messages: Sequence[Row]) -> tuple[list[Row], list[Row]]:
    """Returns the messages as they now are, and the facts that they state."""
    seqs = [row.seq for row in messages]
    with scope.read() as reader:
        facts = [row for row in reader.rows(reader.dependents(seqs)) if row.record.level is Level.FACT]
        return reader.rows(seqs), facts


def _row(change: Change, session: Session, message: Message, at: datetime) -> Row:
    record = record_of(
        id=new_id(),
        scope=change.scope,
        text=message.text,
        level=Level.MESSAGE,
        kind=Kind.OBSERVATION,
        at=at,
        recorded_at=change.now,
        occurred=change.parses.occurred(message.text, at),
        valid_from=at,
        role=message.role,
        name=message.name,
        session=session.name,
        ref=message.ref,
        metadata=message.metadata,
        importance=SMALL_TALK,
        **quarantine.verdict(change.settings, message.text, Level.MESSAGE, message.role, change.parses.junk),
    )
    return Row(record=record, lineage=record.id, session_key=session.key)


def _replace_earlier_versions(
    change: Change, session: Session, new: Sequence[Placed], rows: Sequence[Row], length: int
) -> list[Row]:
    """Returns the versions that the new messages replace. The same id with other text is a new version."""
    ids = {placed.mark.key for placed in new if placed.message.ref is not None}
    known = {turn.key: turn.seq for turn in change.writer.turns(ids, session.key)} if ids and length else {}
    replaced = []
    for placed, row in zip(new, rows, strict=True):
        if placed.mark.key not in ids:
            continue
        for earlier in change.rows([seq]) if (seq := known.get(placed.mark.key)) else ():
            replaced.append(old := change.held(versions(change.store, change.writer, earlier)[-1]))
            supersede(change, old, row, until=row.record.at)
        known[placed.mark.key] = row.seq
    return replaced
