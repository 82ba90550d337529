"""Finds the facts that a new one may bear on, at a cost that does not grow with the scope."""

from collections import defaultdict
from datetime import timedelta

from engrain.claims.judge import looks_up
from engrain.core import keys
from engrain.records import Level, Status
from engrain.store.protocol import Row
from engrain.write.row_keys import claim_in, claim_keys, still_holds
from engrain.write.transaction import Change

_NEWEST = 12
# History that arrives out of order must find its place among older versions too.
_NEWEST_OUT_OF_ORDER = 200
_ADJACENT = timedelta(minutes=15)
_LOOK_BACK = 4


class Ledger:
    """Also gathers new facts, so that a long conversation's are written together."""

    def __init__(self, change: Change) -> None:
        self._change = change
        self._stored: dict[tuple[int, int], list[Row]] = {}
        self._unwritten: list[Row] = []
        self._unwritten_by_key: defaultdict[int, list[Row]] = defaultdict(list)
        self._latest: dict[tuple[str | None, str | None], list[Row]] = {}

    def add(self, fact: Row) -> None:
        self._unwritten.append(fact)
        for key in claim_keys(self._change.store, fact):
            self._unwritten_by_key[key].append(fact)

    def write(self) -> None:
        """Stores the facts gathered so far. What changes more than one fact needs them stored."""
        if self._unwritten:
            self._change.add(self._unwritten)
        # What is filed under the keys is about to change.
        self._stored.clear()
        self._unwritten, self._unwritten_by_key = [], defaultdict(list)

    def related(self, fact: Row) -> list[Row]:
        """Current facts, and superseded ones where `fact` is not the last word; in the order they were said."""
        store, record = self._change.store, fact.record
        names = {*looks_up(claim_in(fact)), *([keys.folded(record.topic)] if record.topic else [])}
        found = self._filed([keys.wording(store, record), *(keys.claim(store, name, current=True) for name in names)])
        if any(row.record.at > record.at for row in found.values()):
            wider = [keys.claim(store, name, current=current) for name in names for current in (True, False)]
            found |= self._filed(wider, _NEWEST_OUT_OF_ORDER)
        found |= {id(row): row for row in self._just_before(fact)}
        usable = [row for row in found.values() if still_holds(row) or _once_held(row)]
        return sorted(usable, key=lambda row: (row.record.at, row.seq or float("inf")))

    def note_latest(self, fact: Row, stands_as: Row) -> None:
        latest = self._just_before(fact)
        self._latest[fact.record.session, fact.record.name] = [*latest[-_LOOK_BACK:], stands_as]

    def _filed(self, wanted: list[int], newest: int = _NEWEST) -> dict[int, Row]:
        found = {}
        for key in wanted:
            if (key, newest) not in self._stored:
                self._stored[key, newest] = self._change.find(key, newest=newest)
            rows = self._stored[key, newest] + self._unwritten_by_key.get(key, [])[-newest:]
            found.update({id(row): row for row in rows[-newest:]})
        return found

    def _just_before(self, fact: Row) -> list[Row]:
        """What the speaker has just stated: "sorry, it's 25" names nothing to look up."""
        voice = (fact.record.session, fact.record.name)
        if voice not in self._latest:
            self._latest[voice] = self._stated_before(fact)
        return [row for row in self._latest[voice] if adjacent(row, fact)]

    def _stated_before(self, fact: Row) -> list[Row]:
        change = self._change
        if not fact.supports:
            return []
        (message,) = change.rows([fact.supports[0].seq])
        earlier = change.writer.messages_before(message, _LOOK_BACK)
        rows = change.rows(change.writer.dependents(earlier)) if earlier else []
        return [row for row in rows if row.record.level is Level.FACT][-_LOOK_BACK:]


def adjacent(earlier: Row, later: Row) -> bool:
    one, other = earlier.record, later.record
    return one.name == other.name and timedelta() <= other.at - one.at <= _ADJACENT


def _once_held(row: Row) -> bool:
    record = row.record
    return record.status is Status.SUPERSEDED and record.valid_to != record.valid_from
