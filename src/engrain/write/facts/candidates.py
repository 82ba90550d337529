"""Finds the facts that a new one may bear on, at a cost that does not grow with the scope."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta

from engrain.claims.judge import by_rule
from engrain.claims.keys import looks_up, telling_terms
from engrain.core import keys
from engrain.core.fence import are_apart
from engrain.read.stored_claim import claim_in
from engrain.records import Kind, Level, Status
from engrain.store.protocol import Row
from engrain.write.row_keys import claim_keys, still_holds
from engrain.write.transaction import Change

_NEWEST = 12
# History that arrives out of order must find its place among older versions too.
_NEWEST_OUT_OF_ORDER = 200
_ADJACENT = timedelta(minutes=15)
_LOOK_BACK = 4
_MOST_JUDGED, _MOST_BELIEFS = 4, 3
# What makes a fact worth judging. A relation or a word that few others share counts for about 1.
_FOR_RELATION, _FOR_WORDS, _FOR_ADJACENT = 1.8, 2.0, 0.4


class Candidates:
    """Looks up the facts of one transaction, and gathers new ones so that they are written together."""

    def __init__(self, change: Change) -> None:
        self._change = change
        self._stored: dict[tuple[int, int], list[Row]] = {}
        self._unwritten: list[Row] = []
        self._unwritten_by_key: defaultdict[int, list[Row]] = defaultdict(list)
        self._terms: dict[str, frozenset[str]] = {}
        self._latest: dict[tuple[str | None, str | None], list[Row]] = {}

    def add(self, fact: Row) -> None:
        self._unwritten.append(fact)
        store = self._change.store
        for key in (*claim_keys(store, fact), *(keys.entity(store, name) for name in fact.record.entities)):
            self._unwritten_by_key[key].append(fact)

    def write(self) -> None:
        """Stores the facts gathered so far. What changes more than one fact needs them stored."""
        if self._unwritten:
            self._change.add(self._unwritten)
        # What is filed under the keys is about to change.
        self._stored.clear()
        self._unwritten, self._unwritten_by_key = [], defaultdict(list)

    def related(self, fact: Row) -> list[Row]:
        """Returns current facts, and superseded ones where `fact` is not the last word; in the order they were said."""
        store, record = self._change.store, fact.record
        names = {*looks_up(claim_in(fact), record.text), *([keys.folded(record.topic)] if record.topic else [])}
        found = self._filed([keys.wording(store, record), *(keys.claim(store, name, current=True) for name in names)])
        if any(row.record.at > record.at for row in found.values()):
            found |= self._filed([keys.claim(store, name, current=False) for name in names])
            topics = [keys.claim(store, keys.folded(record.topic or ""), current=now) for now in (True, False)]
            found |= self._filed(topics, _NEWEST_OUT_OF_ORDER)
        found |= {id(row): row for row in self._just_before(fact)}
        usable = [row for row in self._change.shown(found.values()) if still_holds(row) or _once_held(row)]
        return sorted((row for row in usable if not are_apart(row.record, record)), key=order_said)

    def shortlist(self, fact: Row, others: Sequence[Row]) -> set[str]:
        """Returns the ids of the few facts that are worth the model's time. `others` has the nearest in time first."""
        if not others:
            return set()
        shared = [self._terms_of(fact) & self._terms_of(other) for other in others]
        spread = Counter(term for terms in shared for term in terms)
        nearer = Counter[tuple[str | None, str]]()
        promise = {}
        for other, terms in zip(others, shared, strict=True):
            if _fits(fact, other):
                nearer[group := (other.record.subject, claim_in(other).relation)] += 1
                promise[other.record.id] = (
                    _bearing(fact, other) * _FOR_RELATION / nearer[group] ** 0.5
                    + min(sum(1 / spread[term] for term in terms), _FOR_WORDS)
                    + _FOR_ADJACENT * adjacent(other, fact)
                )
        ranked = sorted(promise, key=promise.__getitem__, reverse=True)
        weighed = {other.record.id for other in others if Kind.BELIEF in (fact.record.kind, other.record.kind)}
        return {*ranked[:_MOST_JUDGED], *[id for id in ranked if id in weighed][:_MOST_BELIEFS]}

    def naming(self, name: str) -> list[Row]:
        """Returns the newest facts that name an entity."""
        found = self._filed([keys.entity(self._change.store, name)]).values()
        return [row for row in found if row.record.level is Level.FACT]

    def note_latest(self, fact: Row, stands_as: Row) -> None:
        latest = self._just_before(fact)
        self._latest[fact.record.session, fact.record.name] = [*latest[-_LOOK_BACK:], stands_as]

    def _terms_of(self, fact: Row) -> frozenset[str]:
        text = fact.record.text
        if text not in self._terms:
            self._terms[text] = frozenset(telling_terms(claim_in(fact), text))
        return self._terms[text]

    def _filed(self, wanted: list[int], newest: int = _NEWEST) -> dict[int, Row]:
        found = {}
        for key in wanted:
            if (key, newest) not in self._stored:
                self._stored[key, newest] = self._change.find(key, newest=newest)
            rows = self._stored[key, newest] + self._unwritten_by_key.get(key, [])[-newest:]
            found.update({id(row): row for row in rows[-newest:]})
        return found

    def _just_before(self, fact: Row) -> list[Row]:
        """Returns what the speaker has just stated: "sorry, it's 25" names nothing to look up."""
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


def _fits(fact: Row, other: Row) -> bool:
    """Returns whether the model, and not a rule, would judge the two."""
    return by_rule(claim_in(other), claim_in(fact), other.record.text, fact.record.text) is None


def _bearing(fact: Row, other: Row) -> float:
    """Returns, from 0 to 1, how likely the reader thinks it that the two are about one matter."""
    one, two = claim_in(fact), claim_in(other)
    chance = max(dict(one.bears_on).get(two.relation, 0.0), dict(two.bears_on).get(one.relation, 0.0))
    chance = max(chance, 0.7) if one.relation and one.relation == two.relation else chance
    same_owner = one.who == two.who or not set(one.who).isdisjoint(two.who)
    return float(chance**0.5) * (1 if same_owner else 0.5)


def order_said(row: Row) -> tuple[datetime, float]:
    """Returns a fact's place in time. Of two said at once, one that is not yet stored comes last."""
    return row.record.at, row.seq or float("inf")


def adjacent(earlier: Row, later: Row) -> bool:
    one, other = earlier.record, later.record
    return one.name == other.name and timedelta() <= other.at - one.at <= _ADJACENT


def _once_held(row: Row) -> bool:
    record = row.record
    return record.status is Status.SUPERSEDED and record.valid_to != record.valid_from
