"""Stores the new messages of a conversation."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from engrain.core.scope import Scope
from engrain.records import Kind, Level, record_of
from engrain.reports import Retained
from engrain.store.protocol import Row
from engrain.text.dates import occurred
from engrain.write import backlog
from engrain.write.assisted import Reviewed, review
from engrain.write.facts.record import facts_of, record_facts, retire_facts_of
from engrain.write.importance import SMALL_TALK
from engrain.write.messages import sessions
from engrain.write.messages.parse import Message
from engrain.write.messages.sessions import Placed, Session
from engrain.write.screen import quarantine
from engrain.write.transaction import Change, changing, new_id
from engrain.write.vectors import fill_vectors
from engrain.write.versions import supersede, versions


class _Arrival(NamedTuple):
    """What one batch brought to one session."""

    stated: list[tuple[Row, list[Row]]]
    """Each new message with its facts."""
    replaced: list[Row]


class Transcript:
    """One caller's run of messages. A long one may be stored in batches, and still aligns as a whole."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._sessions: dict[str | None, Session] = {}
        self.replaced: set[str] = set()
        """The ids of the messages that a new version has replaced."""

    def store(self, messages: Sequence[Message | None], *, embed: bool) -> Retained:
        """Commits the batch in one transaction; vectors and the language model follow."""
        batches = defaultdict(list)
        for message in filter(None, messages):
            batches[message.session].append(Placed(message, sessions.mark_of(self._scope.store, message)))
        if not batches:
            return Retained(added=0, skipped=len(messages))
        with changing(self._scope) as change:
            arrivals = [self._add(change, name, batch) for name, batch in batches.items()]
            stated = [pair for arrival in arrivals for pair in arrival.stated]
            facts = record_facts(change, stated)
            for arrival in arrivals:
                for replaced in arrival.replaced:
                    retire_facts_of(change, replaced)
                    self.replaced.add(replaced.record.id)
        in_hand = [*(row for row, _ in stated), *facts]
        problems = fill_vectors(self._scope, change.rewritten, in_hand=in_hand).problems if embed else ()
        seqs = {*change.rewritten, *(row.seq for row in facts)}
        reviewed = review(self._scope, seqs) if embed else Reviewed()
        return Retained(
            added=len(stated),
            skipped=len(messages) - len(stated),
            messages=tuple(row.record for row, _ in stated),
            facts=tuple(({row.seq: row.record for row in facts} | reviewed.facts).values()),
            problems=tuple(dict.fromkeys(problems + reviewed.problems)),
        )

    def _add(self, change: Change, name: str | None, batch: Sequence[Placed]) -> _Arrival:
        if name not in self._sessions:
            found = sessions.named_session(change.store, name) if name else sessions.implied_session(change, batch)
            self._sessions[name] = found
        session = self._sessions[name]
        length = change.writer.session_length(session.key)
        sessions.find_repeats(change, session, batch, length)
        new = [placed for placed in batch if placed.is_new]
        rows = [_row(change, session, placed.message, placed.message.at or change.now) for placed in new]
        stated = [(row, facts_of(row)) for row in rows]
        for row in rows if change.assisted else ():
            backlog.mark(row)
        change.add(rows)
        for placed, row in zip(new, rows, strict=True):
            placed.seq = row.seq
        replaced = _replace_earlier_versions(change, session, new, rows, length)
        sessions.record_turns(change, session, batch, length)
        return _Arrival(stated, replaced)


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
