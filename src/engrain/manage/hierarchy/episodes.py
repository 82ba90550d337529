"""Groups the messages that are in no episode yet into episodes."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

from engrain.core.keys import Rank, rank_of
from engrain.manage.hierarchy.cuts import LONGEST, SILENCE, cut_points
from engrain.manage.hierarchy.run import Run, members_of
from engrain.records import CURRENT, Level
from engrain.store.protocol import IndexRow, Reader, Row

_MESSAGES_AT_ONCE = 400
# So few messages, left in the middle of a session, join the episode before them.
_STRAYS = 2


def cut(run: Run) -> None:
    """Revises the episodes whose messages changed, and makes episodes of the new messages."""
    for episode, members in run.stale(Rank.EPISODE):
        run.revise(Rank.EPISODE, [episode], [members])
    run.flush()
    sessions: defaultdict[int, list[int]] = defaultdict(list)
    with run.read() as reader:
        for session, seq in reader.unplaced(Level.MESSAGE, since=run.since):
            sessions[session].append(seq)
    done, total = 0, sum(map(len, sessions.values()))
    for session, seqs in sessions.items():
        with run.read() as reader:
            stretches = list(_stretches(reader, session, seqs))
        for before, stretch in stretches:
            for count in _cut_stretch(run, before, stretch):
                run.tell("Episodes", done := done + count, total)
    run.flush()


def _stretches(reader: Reader, session: int, seqs: Sequence[int]) -> Iterator[tuple[Row | None, list[int]]]:
    """Yields the runs of those messages that no episode interrupts, each with the episode that it may continue."""
    wanted = set(seqs)
    start = max(0, reader.session_length(session) - len(seqs) - LONGEST)
    order = [turn.seq for turn in reader.session_turns(session, start) if turn.seq]
    if start and not wanted.issubset(order[1:]):
        order = [turn.seq for turn in reader.session_turns(session) if turn.seq]
    above = reader.rows(reader.dependents([seq for seq in order if seq not in wanted]))
    episodes = {seq: row for row in above if rank_of(row) is Rank.EPISODE for seq in members_of(row)}
    current = [seq for seq in order if seq in wanted or seq in episodes]
    parts = [list(part) for _, part in groupby(current, wanted.__contains__)]
    continued: set[int] = set()
    for place, stretch in enumerate(parts):
        if stretch[0] in wanted:
            before = episodes[parts[place - 1][-1]] if place else None
            # A longer run that is older than the episode before it is one whose own episode was removed.
            if before and before.seq not in continued and (len(stretch) <= _STRAYS or stretch[0] > before.seq):
                continued.add(before.seq)
                yield before, stretch
            else:
                yield None, stretch
    yield from ((None, [seq]) for seq in sorted(wanted.difference(order)))


def _cut_stretch(run: Run, before: Row | None, seqs: Sequence[int]) -> Iterator[int]:
    """Cuts one run into episodes, a step at a time, and yields how many messages each step took.

    The last episode of a step stays open for the next.
    """
    old = [before] if before and before.record.status in CURRENT else []
    carried = _in_order(run, [support.seq for episode in old for support in episode.supports])
    for start in range(0, len(seqs), _MESSAGES_AT_ONCE):
        step = seqs[start : start + _MESSAGES_AT_ONCE]
        messages = _in_order(run, step)
        if old and not (carried and messages and abs(messages[0].at - carried[-1].at) < SILENCE):
            old, carried = [], []
        if not start and len(seqs) <= _STRAYS and carried and messages and messages[0].seq < carried[-1].seq:
            groups = [sorted([*carried, *messages], key=lambda message: (message.at, message.seq))]
        else:
            groups = list(_episodes([*carried, *messages], run.dimensions))
        carried = groups.pop() if groups and start + len(step) < len(seqs) else []
        run.revise(Rank.EPISODE, old, [[message.seq for message in group] for group in groups])
        old = []
        yield len(step)


def _episodes(messages: list[IndexRow], dimensions: int) -> Iterator[list[IndexRow]]:
    silences = [at for at in range(1, len(messages)) if abs(messages[at].at - messages[at - 1].at) >= SILENCE]
    for first, last in pairwise([0, *silences, len(messages)] if messages else []):
        sitting = messages[first:last]
        yield from (sitting[start:end] for start, end in pairwise(cut_points(sitting, dimensions)))


def _in_order(run: Run, seqs: Sequence[int]) -> list[IndexRow]:
    found = run.indexed(seqs) if seqs else {}
    return [found[seq] for seq in seqs if seq in found]
