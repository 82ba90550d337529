"""Stores the new messages of a conversation."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta

from engrain.core import keys
from engrain.core.scope import Scope
from engrain.records import Kind, Level, record_of
from engrain.reports import Retained
from engrain.store.protocol import Row
from engrain.text.dates import occurred
from engrain.write import backlog
from engrain.write.assisted import Reviewed, review
from engrain.write.facts.record import retire_facts_of
from engrain.write.importance import SMALL_TALK
from engrain.write.messages import reading, sessions
from engrain.write.messages.parse import Message
from engrain.write.messages.sessions import Placed, Session
from engrain.write.screen import quarantine
from engrain.write.transaction import Change, changing, new_id
from engrain.write.vectors import fill_vectors
from engrain.write.versions import supersede, versions

_MOST_LEFT_OVER = 16
_LEFT_AFTER = timedelta(minutes=1)


class Transcript:
    """One caller's run of messages. A long one may be stored in batches, and still aligns as a whole."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._sessions: dict[str | None, Session] = {}
        self.replaced: set[str] = set()
        """The ids of the messages that a new version has replaced."""

    def store(self, messages: Sequence[Message | None], *, embed: bool, read: bool = True) -> Retained:
        """Commits the batch in one transaction. Facts, vectors and the language model follow.

        Without `read`, the messages wait for `reading.read_waiting`.
        """
        scope = self._scope
        batches = defaultdict(list)
        for message in filter(None, messages):
            batches[message.session].append(Placed(message, sessions.mark_of(scope.store, message)))
        if not batches:
            return Retained(added=0, skipped=len(messages))
        with changing(scope) as change:
            left_over = _left_over(change) if read else []
            rows = [row for name, batch in batches.items() for row in self._add(change, name, batch)]
        added, facts, seqs, problems = len(rows), list[Row](), change.rewritten, tuple[str, ...]()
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
            problems=tuple(dict.fromkeys(problems + reviewed.problems)),
        )

    def _add(self, change: Change, name: str | None, batch: Sequence[Placed]) -> list[Row]:
        if name not in self._sessions:
            found = sessions.named_session(change.store, name) if name else sessions.implied_session(change, batch)
            self._sessions[name] = found
        session = self._sessions[name]
        length = change.writer.session_length(session.key)
        sessions.find_repeats(change, session, batch, length)
        new = [placed for placed in batch if placed.is_new]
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
        self.replaced.update(row.record.id for row in replaced)
        sessions.record_turns(change, session, batch, length)
        return rows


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
        occurred=occurred(message.text, at),
        valid_from=at,
        role=message.role,
        name=message.name,
        session=session.name,
        ref=message.ref,
        metadata=message.metadata,
        importance=SMALL_TALK,
        **quarantine.verdict(change.settings, message.text, Level.MESSAGE, message.role),
    )
    return Row(record=record, lineage=record.id, session_key=session.key)


def _replace_earlier_versions(
    change: Change, session: Session, new: Sequence[Placed], rows: Sequence[Row], length: int
) -> list[Row]:
    """The same id with other text is a new version of the message. Returns the versions replaced."""
    ids = {placed.mark.key for placed in new if placed.message.ref is not None}
    known = {turn.key: turn.seq for turn in change.writer.turns(ids, session.key)} if ids and length else {}
    replaced = []
    for placed, row in zip(new, rows, strict=True):
        if placed.mark.key not in ids:
            continue
        for earlier in change.rows([known.get(placed.mark.key) or 0]):
            replaced.append(old := change.held(versions(change.store, change.writer, earlier)[-1]))
            supersede(change, old, row, until=row.record.at)
        known[placed.mark.key] = row.seq
    return replaced
