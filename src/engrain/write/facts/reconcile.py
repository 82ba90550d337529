"""Gives a new fact its place among the others, by when each was said and in whatever order they arrive."""

from collections.abc import Callable, Container, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import pairwise

from engrain.claims.extract import Cue
from engrain.claims.judge import Verdict, completed, judge
from engrain.core import keys
from engrain.records import Kind, Status
from engrain.store.protocol import Row
from engrain.write import backlog, lifecycle, provenance
from engrain.write.facts import beliefs, disputes
from engrain.write.facts.build import claim_at, set_claim, understood, wording
from engrain.write.facts.candidates import Ledger, adjacent
from engrain.write.importance import importance_of
from engrain.write.row_keys import claim_in
from engrain.write.screen import quarantine
from engrain.write.transaction import Change, new_id, revise
from engrain.write.versions import supersede

Ruling = Callable[[Row, Row], Verdict | None]
"""A better-informed verdict on an earlier and a later fact, where there is one."""

RETIRING = (Verdict.REPLACES, Verdict.CORRECTS, Verdict.ENDS)
_RESTATEMENTS_KEPT = 50
_LONG_BEFORE = timedelta(days=365)

Judged = list[tuple[Row, Verdict]]


class Reconciler:
    """Call `finish` before the transaction ends."""

    def __init__(self, change: Change, ruling: Ruling | None = None, *, among: Container[int] | None = None) -> None:
        """With `among`, only the facts of those seqs are set against new ones."""
        self._among = among
        self._change = change
        self._ledger = Ledger(change)
        self._ruling = ruling

    def place(self, fact: Row) -> Row:
        """Returns the row that now holds the fact: itself, or the one it restates.

        A fact that is already stored is one released from quarantine, or merged in from an export.
        """
        if not fact.seq and (junk := quarantine.held_back(self._change, fact)):
            return junk
        before, after = self._judged(fact)
        before = _complete_fragment(fact, before)
        ender = next((pair for pair in after if pair[1] in RETIRING), None)
        until_ended = after[: after.index(ender)] if ender else after
        agreeing = [row for row, verdict in (*reversed(before), *until_ended) if verdict is Verdict.SAME]
        rivals = [row for row, verdict in before if verdict in RETIRING and row.record.kind is not Kind.BELIEF]
        agreeing = [row for row in agreeing if not any(_said_between(row, rival) for rival in rivals)]
        twin = next((row for row in agreeing if not fact.seq and self._absorbs(row, fact)), None)
        placed = self._restate(twin, fact) if twin else fact
        if fact.seq:
            lifecycle.activate(self._change, fact)
        elif twin is None:
            if self._change.assisted:
                backlog.mark(fact)
            self._ledger.add(fact)
        self._ledger.note_latest(fact, placed)

        others = [pair for pair in (*before, *until_ended) if pair[0] is not placed]
        others = [pair for pair in others if not disputes.stand_together(placed, pair[0])]
        if twin:
            others = [pair for pair in others if pair[1] is not Verdict.SAME]
        if others or (ender and not twin):
            self._ledger.write()
            for other, verdict in others:
                self._relate(other, placed, verdict)
            if ender and not twin and _held_at(placed, ender[0].record.at):
                self._retire(placed, *ender)
        return placed

    def reconsider(self, earlier: Row, later: Row) -> None:
        """Judges two stored facts again, for the ruling's sake."""
        verdict = self._verdict(earlier, later)
        if verdict not in (Verdict.UNRELATED, Verdict.SAME) and not disputes.stand_together(later, earlier):
            self._relate(earlier, later, verdict)

    def finish(self) -> None:
        self._ledger.write()

    def _judged(self, fact: Row) -> tuple[Judged, Judged]:
        """The facts it bears on: those that held when it was said, and those said later."""
        at = fact.record.at
        before, after = [], []
        related = [row for row in self._ledger.related(fact) if self._among is None or row.seq in self._among]
        like_it = sum(other.record.topic == fact.record.topic for other in related) if fact.record.topic else 0
        if like_it and not fact.detail.get("rated"):
            revise(fact, importance=importance_of(fact.record, like_it=like_it))
        for other in related:
            if other.record.at > at:
                after.append((other, self._verdict(fact, other)))
            elif _held_at(other, at):
                before.append((other, self._verdict(other, fact)))
        return _bearing(before), _bearing(after)

    def _verdict(self, earlier: Row, later: Row) -> Verdict:
        one, other = earlier.record, later.record
        if _same_wording(earlier, later):
            return Verdict.SAME
        if later.detail.get("exact") and one.topic and keys.folded(one.topic) == keys.folded(other.topic or ""):
            return Verdict.REPLACES
        if earlier.detail.get("exact") and later.detail.get("exact"):
            return Verdict.UNRELATED
        ruled = self._ruling(earlier, later) if self._ruling else None
        verdict = ruled or judge(claim_in(earlier), claim_in(later), adjacent=adjacent(earlier, later))
        if verdict is Verdict.SAME and _other_days(earlier, later):
            return Verdict.UNRELATED if Kind.EVENT in (one.kind, other.kind) else Verdict.DISPUTES
        if verdict not in (Verdict.UNRELATED, Verdict.SAME, Verdict.CORRECTS) and _same_message(earlier, later):
            return Verdict.UNRELATED
        if verdict in (Verdict.REPLACES, Verdict.ENDS) and not ruled and _happened_long_before(later, earlier):
            return Verdict.UNRELATED
        if verdict in RETIRING and one.pinned:
            return Verdict.DISPUTES
        return verdict

    def _absorbs(self, twin: Row, fact: Row) -> bool:
        """A message keeps its words, so its fact may merge into one like it. A caller's words have no other home."""
        if twin.record.expires is not None and twin.record.expires <= self._change.now:
            return False
        if fact.derived:
            return True
        other_topic = twin.detail.get("exact") and fact.detail.get("exact") and twin.record.topic != fact.record.topic
        return not twin.derived and not other_topic and _same_wording(twin, fact)

    def _restate(self, twin: Row, fact: Row) -> Row:
        change, record, new = self._change, twin.record, fact.record
        sources = change.rows([support.seq for support in fact.supports])
        # Another version of a message that it already stands on is no new evidence.
        edited = {source.lineage for source in sources if source.lineage != source.record.id}
        repeated = any(support.seq == source.seq for support in twin.supports for source in sources)
        repeated = repeated or bool(edited and edited & {source.lineage for source in change.sources(twin)})
        twin.supports += [support for support in fact.supports if support not in twin.supports]
        if not fact.derived:
            _note_restatements(twin, sorted([record.at, new.at, *_restatements(twin)]))
        change.save(
            twin,
            at=min(record.at, new.at),
            renewed_at=record.renewed_at if repeated else change.now,
            valid_from=min(record.valid_from, new.valid_from),
            confidence=record.confidence if repeated else beliefs.reinforced(record.confidence, new.confidence),
        )
        if lifecycle.unfade(twin):
            lifecycle.set_archived(change, twin, False)
        for source in sources:
            if record.kind is Kind.BELIEF:
                beliefs.note_compatibility(change, source, twin, +1)
            if record.status is Status.SUPERSEDED:
                provenance.refresh_message(change, source)
        return twin

    def _relate(self, other: Row, fact: Row, verdict: Verdict) -> None:
        change = self._change
        belief, evidence = (fact, other) if fact.record.kind is Kind.BELIEF else (other, fact)
        if verdict is Verdict.SAME:
            if belief.record.kind is Kind.BELIEF:
                beliefs.support(change, belief, evidence)
            else:
                disputes.pair(change, "supporting", other, fact)
                change.save(other, confidence=beliefs.reinforced(other.record.confidence, fact.record.confidence))
        elif verdict in RETIRING:
            self._retire(other, fact, verdict)
        elif belief.record.kind is Kind.BELIEF:
            beliefs.contradict(change, belief, evidence)
        else:
            disputes.dispute(change, other, fact)

    def _retire(self, old: Row, new: Row, verdict: Verdict) -> None:
        change = self._change
        if old.record.kind is Kind.BELIEF and new.record.kind is not Kind.BELIEF:
            beliefs.contradict(change, old, new)
            return
        revived = self._split_off_later_sayings(old, new.record.at) if verdict is not Verdict.CORRECTS else None
        if verdict is Verdict.CORRECTS:
            if new.record.occurred is None:
                change.save(new, valid_from=min(new.record.valid_from, old.record.valid_from))
        elif (
            (days := new.record.occurred) and new.record.valid_from <= old.record.at and old.record.at.date() <= days[1]
        ):
            # "This year I moved" cannot have been before they last spoke of the old home.
            change.save(new, valid_from=new.record.at)
        if backlog.is_waiting(new):
            new.detail["retired"] = [*new.detail.get("retired", ()), old.record.id]
            change.save(new)
        supersede(change, old, new, until=old.record.valid_from if verdict is Verdict.CORRECTS else None)
        disputes.refresh(change, old)
        provenance.refresh_sources(change, old, new)
        if revived and self._verdict(new, revived) in RETIRING:
            self._retire(new, revived, Verdict.REPLACES)

    def _split_off_later_sayings(self, old: Row, moment: datetime) -> Row | None:
        """A fact said both before and after its rival held twice. Returns the fact of the second time."""
        change = self._change
        times = {source.seq: source.record.at for source in change.sources(old)}
        later = sorted((s for s in old.supports if times[s.seq] > moment), key=lambda support: times[support.seq])
        restated = [time for time in _restatements(old) if time > moment]
        if not (later or restated) or (old.derived and len(later) == len(old.supports)):
            return None
        at = min([times[support.seq] for support in later] + restated)
        record = replace(old.record, id=new_id(), at=at, valid_from=at, supporting=(), contradicting=())
        detail = old.detail.copy()
        detail.pop("origin", None)
        detail.pop("beside", None)
        again = Row(record=record, lineage=old.lineage, supports=later, derived=old.derived, detail=detail)
        old.supports = [support for support in old.supports if support not in later]
        _note_restatements(again, sorted({at, *restated}))
        _note_restatements(old, [old.record.at, *(time for time in _restatements(old) if time <= moment)])
        if old.derived:
            for row in (again, old):
                (message,) = change.rows([row.supports[0].seq])
                set_claim(row, claim := claim_at(message, row.supports[0]))
                change.save(row, **wording(message, claim))
        change.add([again])
        provenance.refresh_sources(change, again)
        return again


def _complete_fragment(fact: Row, before: Judged) -> Judged:
    """ "No wait, Thursday" corrects only the last thing that it fits, and takes on its topic and keys."""
    corrected = [row for row, verdict in before if verdict is Verdict.CORRECTS]
    whole = completed(claim_in(fact), claim_in(corrected[-1])) if corrected and "exact" not in fact.detail else None
    if whole is None:
        return before
    set_claim(fact, whole)
    revise(fact, **understood(whole) if fact.derived else {"topic": whole.topic})
    return [(row, verdict) for row, verdict in before if verdict is not Verdict.CORRECTS or row is corrected[-1]]


def _happened_long_before(told: Row, other: Row) -> bool:
    """ "I moved to Osaka in 2009" is history beside what was said last year."""
    days = told.record.occurred
    return days is not None and Cue.NARRATED in claim_in(told).cues and other.record.at.date() - days[1] > _LONG_BEFORE


def _said_between(twin: Row, rival: Row) -> bool:
    """If so, saying it again is a return to it, and begins a period of its own."""
    return twin.record.at < rival.record.at and not disputes.stand_together(twin, rival)


def _restatements(row: Row) -> list[datetime]:
    return [datetime.fromisoformat(time) for time in row.detail.get("restated", ())]


def _note_restatements(row: Row, times: Sequence[datetime]) -> None:
    """Keeps the later days on which the caller stated it, in case its rival turns up from between them."""
    later = [time.isoformat() for before, time in pairwise(times) if time.date() != before.date()]
    row.detail.pop("restated", None)
    if later:
        row.detail["restated"] = later[-_RESTATEMENTS_KEPT:]


def _bearing(judged: Sequence[tuple[Row, Verdict]]) -> Judged:
    return [pair for pair in judged if pair[1] is not Verdict.UNRELATED]


def _held_at(row: Row, moment: datetime) -> bool:
    """Whether nothing said by then had retired it."""
    if "retired_at" not in row.detail:
        return row.record.status is not Status.SUPERSEDED
    return datetime.fromisoformat(row.detail["retired_at"]) > moment


def _same_wording(one: Row, other: Row) -> bool:
    first, second = one.record, other.record
    if abs(len(first.text) - len(second.text)) > len(first.text) // 2 + 2 or first.name != second.name:
        return False
    return first.occurred == second.occurred and keys.plain(first.text) == keys.plain(second.text)


def _other_days(one: Row, other: Row) -> bool:
    first, second = one.record.occurred, other.record.occurred
    return first is not None and second is not None and (first[1] < second[0] or second[1] < first[0])


def _same_message(one: Row, other: Row) -> bool:
    return bool(one.supports and other.supports) and one.supports[0].seq == other.supports[0].seq
