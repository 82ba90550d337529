"""Decides which session messages belong to, which of them are new, and where they go in its order."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta

from engrain.store.encoding import microseconds
from engrain.store.protocol import Reader, Store, Turn
from engrain.write.messages.align import Cursor, Mark, align
from engrain.write.messages.parse import Message
from engrain.write.transaction import Change, new_id

_PAUSE = timedelta(minutes=30)


@dataclass(slots=True)
class Session:
    key: int
    name: str
    named: bool
    cursor: Cursor = field(default_factory=Cursor)
    met: Counter[Mark] = field(default_factory=Counter)
    """The batch before, whose messages must not be taken for earlier copies of this one's."""


@dataclass(slots=True)
class Placed:
    """A message and what its session already holds of it."""

    message: Message
    mark: Mark
    repeats: Turn | None = None
    is_new: bool = True
    seq: int | None = None
    inherited: bool = False
    """It is new to the session, but stored already in the one that this was forked from."""


def mark_of(store: Store, message: Message) -> Mark:
    words = store.key("said", message.role, message.name or "", message.text)
    if message.ref is not None:
        return Mark(store.key("ref", message.ref), words)
    return Mark(words, microseconds(message.at) if message.at else None)


def rekeyed_turns(store: Store, reader: Reader, messages: Iterable[Message]) -> list[Turn]:
    """Returns the turns that hold these messages with fewer secrets redacted, keyed by today's wording."""
    renewed: dict[tuple[int, int | None], Mark] = {}
    for message in messages:
        for wording in message.unredacted.wordings() if message.unredacted else ():
            old = mark_of(store, replace(message, text=wording))
            renewed[old.key, None if message.ref is None else old.detail] = mark_of(store, message)
    turns = []
    for turn in reader.turns({key for key, _ in renewed}) if renewed else ():
        if by_words := renewed.get((turn.key, None)):
            turns.append(turn._replace(key=by_words.key))
        elif by_id := renewed.get((turn.key, turn.detail)):
            turns.append(turn._replace(detail=by_id.detail))
    return turns


def named_session(store: Store, name: str) -> Session:
    return Session(store.key("session", name), name, named=True)


def unknown(store: Store, reader: Reader, name: str | None, batch: Sequence[Placed]) -> list[Placed]:
    """Returns the messages that are like none in the session of that name, or without a name like none at all."""
    wanted = {placed.mark.key for placed in batch}
    turns = reader.turns(wanted, named_session(store, name).key) if name else reader.turns(wanted)
    known = {Mark(turn.key, turn.detail) for turn in turns}
    return [placed for placed in batch if placed.mark not in known]


def implied_session(change: Change, batch: Sequence[Placed]) -> Session:
    """Returns the latest session that the call overlaps, else the latest of the past half hour, else a new one."""
    _rekey(change, batch)
    if overlap := _overlap(change, batch):
        seqs = [turn.seq for turn in overlap if turn.seq][:1]
        seqs = seqs or [turn.seq for turn in change.writer.session_turns(overlap[0].session) if turn.seq][:1]
        names = [row.record.session for row in change.writer.rows(seqs) if row.record.session]
        return Session(overlap[0].session, names[0] if names else new_id(), named=False)
    start = (batch[0].message.at if batch else None) or change.now
    if (latest := change.writer.latest_message(start - _PAUSE, start)) and latest.record.session:
        return Session(latest.session_key, latest.record.session, named=False)
    name = new_id()
    return Session(change.store.key("session", name), name, named=False)


def find_repeats(change: Change, session: Session, batch: Sequence[Placed], length: int) -> None:
    _rekey(change, batch)
    turns = change.writer.turns({placed.mark.key for placed in batch}, session.key) if length else []
    by_key = defaultdict(list)
    for turn in turns:
        by_key[turn.key].append(turn)
    aligned = align([placed.mark for placed in batch], turns, length, session.cursor, named=session.named)
    seen = set()
    # A given time tells a message wherever it stands, as in a sheet that was sorted another way.
    timed = (turn for turn in set(turns).difference(aligned) if turn.detail is not None)
    spare = Counter(Mark(turn.key, turn.detail) for turn in timed) - session.met
    for placed, repeated in zip(batch, aligned, strict=True):
        if placed.message.ref is None:
            moved = repeated is None and spare[placed.mark] > 0
            placed.repeats, placed.is_new = repeated, repeated is None and not moved
            spare[placed.mark] -= moved
        else:
            known = any(_same_or_erased(turn, placed.mark) for turn in by_key[placed.mark.key])
            placed.repeats, placed.is_new = repeated, not known and placed.mark not in seen
            seen.add(placed.mark)
    session.met = Counter(placed.mark for placed in batch)
    if (
        length
        and any(placed.is_new for placed in batch)
        and change.writer.session_length(_call(change, session, batch))
    ):
        for placed in batch:
            placed.is_new = False


def record_turns(change: Change, session: Session, batch: Sequence[Placed], length: int) -> None:
    """Records the new messages' turns.

    New messages go before the next stored one that the call repeats, so that a replay lines up again.
    """
    before: dict[int, list[Placed]] = {}
    waiting: list[Placed] = []
    for placed in batch:
        if placed.is_new:
            waiting.append(placed)
        elif placed.repeats and waiting:
            before[placed.repeats.position], waiting = waiting, []
    start = min(before, default=length)
    order: list[tuple[int, int | None, int | None]] = []
    for turn in change.writer.session_turns(session.key, start) if before else ():
        order += [(*placed.mark, placed.seq) for placed in before.get(turn.position, ())]
        order.append((turn.key, turn.detail, turn.seq))
    session.cursor.position += sum(map(len, before.values()))
    order += [(*placed.mark, placed.seq) for placed in waiting]
    change.writer.put_turns([Turn(session.key, position, *entry) for position, entry in enumerate(order, start)])
    if waiting:
        session.cursor.position = start + len(order)
    found = [placed.repeats.position for placed in batch if placed.repeats]
    if order and found and found != list(range(length - len(found), length)):
        # A call that branches off is not one run of the session, and might align another way next time.
        call = _call(change, session, batch)
        change.writer.put_turns([Turn(call, 0, call, None, next((one.seq for one in batch if one.seq), None))])


def _rekey(change: Change, batch: Sequence[Placed]) -> None:
    if turns := rekeyed_turns(change.store, change.writer, (placed.message for placed in batch)):
        change.writer.put_turns(turns)


def _call(change: Change, session: Session, batch: Sequence[Placed]) -> int:
    return change.store.key("call", str(session.key), str([tuple(placed.mark) for placed in batch]))


def _same_or_erased(turn: Turn, mark: Mark) -> bool:
    return turn.detail == mark.detail or turn.seq is None


def _overlap(change: Change, batch: Sequence[Placed]) -> list[Turn]:
    """Returns the repeated turns of the latest session among those that hold the most of the call."""
    marks = [placed.mark for placed in batch]
    exact = {mark for mark in marks if mark.detail is not None}
    sessions = defaultdict(list)
    for turn in change.writer.turns({mark.key for mark in marks}):
        sessions[turn.session].append(turn)
    best: list[Turn] = []
    for key, turns in sorted(sessions.items(), key=lambda item: -max(turn.seq or 0 for turn in item[1])):
        if len(best) < min(len(marks), len(turns)):
            aligned = align(marks, turns, change.writer.session_length(key), Cursor(), named=False)
            repeated = {
                *filter(None, aligned),
                *(turn for turn in turns if (turn.key, turn.detail) in exact),
            }
            best = max(best, sorted(repeated, key=lambda turn: turn.position), key=len)
    return best
