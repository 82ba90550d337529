"""Merges facts that say the same, sums up events that keep happening, and links facts that are alike."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from engrain.claims.claim import Claim
from engrain.core import keys
from engrain.core.scope import Scope
from engrain.inputs import Progress
from engrain.manage.likeness import Gist, gist_of, repeats, says_the_same, vectors_of
from engrain.records import Level, Record, Status
from engrain.store.protocol import Reader, Row, Selection, Support
from engrain.write import links
from engrain.write.facts import disputes
from engrain.write.facts.build import given
from engrain.write.summaries import drop_summaries, is_summary
from engrain.write.transaction import Change, changing
from engrain.write.vectors import fill_vectors
from engrain.write.versions import origin, supersede

_DONE_UP_TO = "consolidated"
_BATCH = 1000
# Each new fact is compared with this many before it, and with any of the same words, so the cost stays linear.
_WINDOW = 1000
_NEIGHBOURS = 4
_ALIKE = 0.6
_SIMILAR = 0.75
_HABIT = 3


@dataclass(slots=True)
class Consolidated:
    merged: list[Record] = field(default_factory=list)
    habits: int = 0
    linked: int = 0


class _Pair(NamedTuple):
    older: Row
    newer: Row
    likeness: float


def consolidate(scope: Scope, *, dry_run: bool, progress: Progress | None = None) -> Consolidated:
    """Compares each fact that is new since the last run with earlier ones, and merges, sums up or links them."""
    with scope.read() as reader:
        done = reader.tallies().get(_DONE_UP_TO, 0)
        if not reader.select(Selection({"level": [Level.FACT], "status": [Status.ACTIVE]}), done, 1):
            return Consolidated()
        every = reader.seqs(level=Level.FACT, status=Status.ACTIVE)
    first = int(np.searchsorted(every, done, "right"))
    result = Consolidated()
    for start in range(first, len(every), _BATCH):
        batch = every[start : start + _BATCH]
        with scope.read() as reader:
            pairs = list(_similar_pairs(scope, reader, every[max(0, start - _WINDOW) : start], batch))
        with changing(scope, dry_run=dry_run) as change:
            _apply(change, pairs, result)
            change.writer.add_tallies({_DONE_UP_TO: batch[-1] - change.writer.tallies().get(_DONE_UP_TO, 0)})
        if not dry_run:
            fill_vectors(scope, change.rewritten)
        if progress:
            progress("Consolidating", start + len(batch) - first, len(every) - first)
    return result


def _similar_pairs(scope: Scope, reader: Reader, earlier: Sequence[int], batch: Sequence[int]) -> Iterator[_Pair]:
    """Yields each fact of the batch with the earlier ones that are most like it."""
    new = [row for row in reader.rows(batch) if _is_comparable(row)]
    namesakes = {seq for row in new for seq in reader.find(keys.gist(scope.store, row.record), newest=_NEIGHBOURS * 3)}
    older = [row for row in reader.rows({*earlier, *namesakes}.difference(batch)) if _is_comparable(row)]
    rows = sorted(older + new, key=lambda row: row.seq)
    if not new:
        return
    matrix = vectors_of(reader, rows)
    places = np.searchsorted([row.seq for row in rows], [row.seq for row in new])
    likeness = matrix[places] @ matrix.T
    likeness[np.arange(len(rows)) >= places[:, None]] = 0
    for row, near in zip(new, likeness, strict=True):
        close = (near >= _ALIKE).nonzero()[0]
        for place in close[np.argsort(-near[close], kind="stable")[:_NEIGHBOURS]].tolist():
            yield _Pair(rows[place], row, float(near[place]))


def _is_comparable(row: Row) -> bool:
    record = row.record
    return record.status is Status.ACTIVE and bool(record.text) and not is_summary(row)


def _apply(change: Change, pairs: Sequence[_Pair], result: Consolidated) -> None:
    """Merges, sums up or links each pair, and counts that in `result`."""
    now = {row.seq: row for row in change.rows({row.seq for pair in pairs for row in pair[:2]})}
    gists: dict[int, Gist] = {seq: gist_of(row) for seq, row in now.items()}
    repeated = defaultdict(list)
    linked = set()
    for pair in pairs:
        older, newer = now.get(pair.older.seq), now.get(pair.newer.seq)
        # They were read without the lock, and may have been merged, edited or erased since.
        if not older or not newer or not (_unchanged(older, pair.older) and _unchanged(newer, pair.newer)):
            continue
        if {*older.record.sources} & {*newer.record.sources} or disputes.stand_together(older, newer):
            continue
        if says_the_same(older, newer, gists[older.seq], gists[newer.seq], pair.likeness):
            result.merged.append(_merge(change, older, newer, gists))
        elif repeats(older, newer, gists[older.seq], gists[newer.seq], pair.likeness):
            repeated[newer.seq].append(older)
        elif pair.likeness >= _SIMILAR and newer.seq not in linked:
            links.link(change, older, "similar_to", newer, weight=round(min(pair.likeness, 1), 2), at=None)
            linked.add(newer.seq)
    habits = {_note_habit(change, [*earlier, now[seq]]) for seq, earlier in repeated.items()}
    result.habits += len(habits - {None})
    result.linked += len(linked)


def _unchanged(row: Row, as_read: Row) -> bool:
    return row.record.status is Status.ACTIVE and row.record.text == as_read.record.text


def _merge(change: Change, older: Row, newer: Row, gists: dict[int, Gist]) -> Record:
    """Merges two facts into the one that says more, and returns the other, which is now its history."""
    gone, kept = sorted((newer, older), key=lambda row: (not row.derived, len(gists[row.seq].terms)))
    kept.supports += [support for support in gone.supports if support not in kept.supports]
    if not gone.derived:
        kept.supports.append(Support(gone.seq, gone.record.id))
    kept.detail["absorbed"] = [*kept.detail.get("absorbed", ()), origin(gone)]
    one, other = kept.record, gone.record
    change.save(
        kept,
        valid_from=min(one.valid_from, other.valid_from),
        importance=max(one.importance, other.importance),
        confidence=max(one.confidence, other.confidence),
        pinned=one.pinned or other.pinned,
        lasting=one.lasting or other.lasting,
        renewed_at=change.now,
        metadata={**other.metadata, **one.metadata} if not kept.derived else one.metadata,
    )
    if other.last_used:
        change.writer.add_uses({one.id: (other.uses, other.last_used)})
    gone.detail["copied"] = True
    supersede(change, gone, kept, until=other.valid_from)
    return gone.record


def _note_habit(change: Change, events: Sequence[Row]) -> str | None:
    """Sums the events up, with any that an earlier summary had. Returns the id of the summary's first version."""
    events = [event for event in events if event.record.status is Status.ACTIVE]
    earlier = {row.seq: row for event in events for row in change.dependents(event) if row.detail.get("summary")}
    if any(row.detail.get("forgotten") for row in earlier.values()):
        return None
    members = {row.seq: row for row in (*events, *(row for old in earlier.values() for row in change.sources(old)))}
    told = sorted(members.values(), key=lambda row: row.record.valid_from)
    days = sorted({row.record.valid_from.date() for row in told})
    if len(days) < _HABIT:
        return None
    last = told[-1].record
    text = f"Repeatedly ({len(days)} times, {days[0]} to {days[-1]}): {last.text}"
    claim = Claim(start=0, end=len(text), subject=last.subject or "")
    fields = {"text": text, "at": last.at, "name": last.name, "lasting": True}
    habit = given(change.scope, claim, change.now, fields, change.parses)
    change.save(habit, occurred=(days[0], days[-1]), valid_from=told[0].record.valid_from, valid_to=None)
    habit.supports = [Support(row.seq, row.record.id) for row in told]
    # Where the events came from messages, those answer a search. A caller's own will fade, and this stands in.
    habit.derived, habit.detail["summary"] = all(row.derived for row in told), True
    habit.detail["habit"] = next((row.detail["habit"] for row in earlier.values()), habit.record.id)
    for old in earlier.values():
        drop_summaries(change, old)
    change.delete(list(earlier.values()))
    change.add([habit])
    return str(habit.detail["habit"])
