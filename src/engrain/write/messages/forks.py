"""Finds the messages that a forked or resumed coding session has copied from another, so that they are stored once.

The fork's turns then point at the other session's messages.
"""

from collections.abc import Iterator, Sequence
from itertools import takewhile

from engrain.store.protocol import Reader, Store, Turn
from engrain.write.messages.align import Mark
from engrain.write.messages.sessions import Placed, named_session


def find_inherited(store: Store, reader: Reader, session: int, batch: Sequence[Placed]) -> None:
    """Marks the new messages that are such copies. A coding session is one whose messages name a working folder."""
    for placed in batch:
        placed.inherited, placed.seq = False, None  # From an attempt that was rolled back.
    new = [placed for placed in batch if placed.is_new and "cwd" in placed.message.metadata]
    parent = new[0].message.metadata.get("forked_from") if new else None
    opening = _opening(reader, session, new, named_session(store, parent).key) if isinstance(parent, str) else ()
    for placed, turn in (*_exact_copies(reader, new), *opening):
        placed.inherited, placed.seq = True, turn.seq


def _exact_copies(reader: Reader, new: Sequence[Placed]) -> Iterator[tuple[Placed, Turn]]:
    """Yields those that are stored with the same id, words and time. Short ids recur from one session to the next."""
    timed = {placed.mark: placed for placed in new if placed.message.at}
    turns = reader.turns({mark.key for mark in timed}) if timed else []
    turns = [turn for turn in turns if Mark(turn.key, turn.detail) in timed]
    times = {row.seq: row.record.at for row in reader.rows([turn.seq for turn in turns if turn.seq])}
    for turn in turns:
        placed = timed[Mark(turn.key, turn.detail)]
        if turn.seq is None or times[turn.seq] == placed.message.at:
            yield placed, turn


def _opening(reader: Reader, session: int, new: Sequence[Placed], parent: int) -> Iterator[tuple[Placed, Turn]]:
    """Yields the opening that the fork shares with its parent. Codex gives the copies new times."""
    theirs, length = reader.session_turns(parent), reader.session_length(session)
    ours = reader.session_turns(session, length - 1) if length else []
    goes_on = not ours or [turn.seq for turn in theirs[length - 1 : length]] == [ours[0].seq]
    pairs = zip(new, theirs[length if goes_on else 0 :], strict=False)
    shared = list(takewhile(lambda pair: pair[0].mark.key == pair[1].key, pairs))
    # A hook stores a fork from where it begins, and an import may bring its opening later. One message proves nothing.
    yield from shared if goes_on or len(shared) > 1 else ()
