"""Finds the messages that a forked or resumed coding session has copied from another, so that they are stored once.

The fork's turns then point at the other session's messages.
"""

from collections.abc import Sequence

from engrain.store.protocol import Turn
from engrain.write.messages.align import Mark
from engrain.write.messages.sessions import Placed, Session, named_session
from engrain.write.transaction import Change


def find_inherited(change: Change, session: Session, batch: Sequence[Placed], length: int) -> None:
    """Marks the new messages that are such copies. A coding session is one whose messages name a working folder."""
    for placed in batch:
        placed.inherited, placed.seq = False, None  # From an attempt that was rolled back.
    new = [placed for placed in batch if placed.is_new and "cwd" in placed.message.metadata]
    if not new:
        return
    exact = {placed.mark: placed for placed in new if placed.message.at}
    for turn in change.writer.turns({mark.key for mark in exact}) if exact else ():
        copy = exact.get(Mark(turn.key, turn.detail))
        # Short ids recur from one session to the next, so the time must be the same too.
        if copy and all(row.record.at == copy.message.at for row in change.rows([turn.seq or 0])):
            _inherit(copy, turn)
    if isinstance(parent := new[0].message.metadata.get("forked_from"), str):
        _inherit_opening(change, session, new, length, named_session(change.store, parent))


def _inherit_opening(change: Change, session: Session, new: Sequence[Placed], length: int, parent: Session) -> None:
    """Marks the opening that the fork shares with its parent. Codex gives the copies new times."""
    theirs = change.writer.session_turns(parent.key)
    ours = change.writer.session_turns(session.key, max(length - 1, 0))
    if length and [turn.seq for turn in theirs[length - 1 : length]] != [turn.seq for turn in ours]:
        return
    for placed, turn in zip(new, theirs[length:], strict=False):
        if placed.mark.key != turn.key:
            return
        _inherit(placed, turn)


def _inherit(placed: Placed, turn: Turn) -> None:
    placed.inherited, placed.seq = True, turn.seq
