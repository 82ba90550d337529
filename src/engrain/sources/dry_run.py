"""Counts what an import would add. It only reads, so it keeps no writer waiting and calls no model."""

from collections import defaultdict
from collections.abc import Sequence

from engrain.store.protocol import Store
from engrain.write.messages.align import Cursor, align
from engrain.write.messages.forks import find_inherited
from engrain.write.messages.parse import Message
from engrain.write.messages.sessions import Placed, mark_of, named_session, rekeyed_turns


class Rehearsal:
    def __init__(self, store: Store, scope: str) -> None:
        self._store = store
        self._scope = scope
        self._cursors: defaultdict[int, Cursor] = defaultdict(Cursor)
        # Hashes of what would have been stored by now: by earlier files, and by this one.
        self._earlier: set[int] = set()
        self._current: set[int] = set()

    def next_file(self) -> None:
        self._cursors.clear()
        self._earlier |= self._current
        self._current = set()

    def count_new(self, messages: Sequence[Message]) -> int:
        sessions = defaultdict(list)
        for message in messages:
            sessions[named_session(self._store, message.session or "").key].append(message)
        return sum(self._count(session, batch) for session, batch in sessions.items())

    def _count(self, session: int, batch: Sequence[Message]) -> int:
        marks = [mark_of(self._store, message) for message in batch]
        with self._store.read(self._scope) as reader:
            length = reader.session_length(session)
            turns = reader.turns({mark.key for mark in marks}, session) if length else []
            turns += [turn for turn in rekeyed_turns(self._store, reader, batch) if turn.session == session]
        stored = {(turn.key, turn.detail) for turn in turns}
        erased = {turn.key for turn in turns if turn.seq is None}
        repeats = align(marks, turns, length, self._cursors[session], named=True)
        new = []
        for message, mark, repeated in zip(batch, marks, repeats, strict=True):
            # A fork's copy of a message is the same in any session.
            identity = hash((message.at if message.at and "cwd" in message.metadata else session, mark))
            if message.ref is None:
                known = repeated is not None or (mark.detail is not None and mark in stored)
            else:
                known = mark in stored or mark.key in erased or identity in self._current
            if not known and identity not in self._earlier:
                new.append(Placed(message, mark))
                self._current.add(identity)
        with self._store.read(self._scope) as reader:
            find_inherited(self._store, reader, session, new)
        return sum(not placed.inherited for placed in new)
