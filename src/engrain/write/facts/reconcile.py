"""Gives a new fact its place among the others, by when each was said and in whatever order they arrive."""

from collections.abc import Callable, Container, Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial
from itertools import pairwise
from typing import Any

from engrain.claims.claim import Claim
from engrain.claims.judge import RETIRING, Verdict
from engrain.core.fence import shared_folder
from engrain.core.scope import Scope
from engrain.read.stored_claim import claim_in
from engrain.records import CURRENT, Kind, Status
from engrain.store.protocol import Row
from engrain.write import backlog, lifecycle, provenance
from engrain.write.facts import beliefs, disputes, fragments, namesakes
from engrain.write.facts.build import claim_at, set_claim, understood, wording
from engrain.write.facts.candidates import Candidates, order_said
from engrain.write.facts.verdicts import Ruling, Verdicts
from engrain.write.facts.wording import same_wording
from engrain.write.importance import importance_of
from engrain.write.row_keys import still_holds
from engrain.write.screen import quarantine
from engrain.write.transaction import Change, new_id, rehearsed, revise
from engrain.write.versions import supersede

_RESTATEMENTS_KEPT = 50

Judged = list[tuple[Row, Verdict]]


class Reconciler:
    """Places the facts of one transaction. Call `finish` before that ends."""

    def __init__(
        self,
        change: Change,
        ruling: Ruling | None = None,
        *,
        may_retire: bool = True,
        among: Container[int] | None = None,
    ) -> None:
        """With `among`, only the facts of those seqs are set against new ones. `Verdicts` takes the other options."""
        self._among = among
        self._change = change
        self._candidates = Candidates(change)
        self._verdicts = Verdicts(change, ruling, may_retire=may_retire)
        change.afterwards.append(self._judge_waiting)

    def place(self, fact: Row) -> Row:
        """Returns the row that now holds the fact: itself, or the one it restates.

        A fact that is already stored is one released from quarantine, or merged in from an export.
        """
        if not fact.seq and (junk := quarantine.held_back(self._change, fact)):
            return junk
        before, after = self._judged(fact)
        before = namesakes.sparing(fact, fragments.on_latest_alone(fact, before))
        if not fact.seq:
            self._name_fully(fact, before)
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
            self._candidates.add(fact)
        self._candidates.note_latest(fact, placed)

        others = [pair for pair in (*before, *until_ended) if pair[0] is not placed]
        others = [pair for pair in others if not disputes.stand_together(placed, pair[0])]
        if twin:
            others = [pair for pair in others if pair[1] is not Verdict.SAME]
        if others or (ender and not twin):
            self._candidates.write()
            for other, verdict in others:
                self._relate(other, placed, verdict)
            if ender and not twin and _held_at(placed, ender[0].record.at):
                self._retire(placed, *ender)
        return placed

    def try_to_place(self, fact: Row) -> Row | None:
        """Places the fact, unless it is tentative and neither retires a fact nor bears on a belief."""
        if claim_in(fact).tentative:
            before, _ = self._judged(fact)
            if not any(verdict in RETIRING or row.record.kind is Kind.BELIEF for row, verdict in before):
                return None
        return self.place(fact)

    def reconsider(self, earlier: Row, later: Row) -> None:
        """Judges two stored facts again, now that there is a ruling or the reader's verdict."""
        verdict = self.verdict(earlier, later)
        if verdict is not Verdict.UNRELATED and not disputes.stand_together(later, earlier):
            self._relate(earlier, later, verdict)

    def contest(self, fact: Row) -> None:
        """Disputes the current facts that contradict one that the user edited or restored, and retires none."""
        if fact.record.status not in CURRENT:
            return
        related = [row for row in self._candidates.related(fact) if row is not fact and disputes.in_dispute(row, fact)]
        asked = self._candidates.shortlist(fact, related[::-1])
        for other in related:
            verdict = self._verdicts.between(*sorted((other, fact), key=order_said), ask=other.record.id in asked)
            if verdict in (*RETIRING, Verdict.DISPUTES):
                disputes.dispute(self._change, other, fact)

    def verdict(self, earlier: Row, later: Row) -> Verdict:
        """Returns what the later fact does to the earlier, and does nothing."""
        return self._verdicts.between(earlier, later)

    def told_apart(self, claim: Claim) -> Claim:
        """Returns the claim with its people named apart from their namesakes."""
        return namesakes.told_apart(claim, self._candidates.naming)

    def verdicts_lacking(self) -> int:
        """Returns how many pairs have been taken as unrelated for want of the reader's verdict."""
        return len(self._verdicts.waiting)

    def finish(self) -> None:
        self._candidates.write()

    def _judged(self, fact: Row) -> tuple[Judged, Judged]:
        """Returns the facts it bears on: those that held when it was said, and those said later."""
        at, candidates = fact.record.at, self._candidates
        related = [row for row in candidates.related(fact) if self._among is None or row.seq in self._among]
        related = [row for row in related if row is not fact]
        like_it = sum(other.record.topic == fact.record.topic for other in related) if fact.record.topic else 0
        if like_it and not fact.detail.get("rated"):
            revise(fact, importance=importance_of(fact.record, like_it=like_it))
        order: Callable[[Row], tuple[Any, ...]] = order_said if self._among is None else _order_in_any_store
        after = [row for row in related if order(row) > order(fact)]
        before = [row for row in related if order(row) <= order(fact) and _held_at(row, at)]
        asked = candidates.shortlist(fact, before[::-1]) | candidates.shortlist(fact, after)
        between = self._verdicts.between
        return (
            _bearing([(row, between(row, fact, ask=row.record.id in asked)) for row in before]),
            _bearing([(row, between(fact, row, ask=row.record.id in asked)) for row in after]),
        )

    def _name_fully(self, fact: Row, before: Judged) -> None:
        """Gives a fragment the topic of what it retires, and tells its people from their namesakes."""
        claim = known = claim_in(fact)
        retired = [row for row, verdict in before if verdict in RETIRING]
        if retired and (claim.tentative or claim.dangling or not claim.topic) and "exact" not in fact.detail:
            claim = fragments.in_place_of(self._change, claim, retired[-1])
        claim = self.told_apart(replace(claim, tentative=False))
        if claim != known:
            set_claim(fact, claim)
            fields = understood(claim)
            if fact.derived:
                (message,) = self._change.rows([fact.supports[0].seq])
                fields["text"] = wording(message, claim)["text"]
            names = fields.keys() if fact.derived else {"topic", "subject", "entities"} - _chosen(fact)
            revise(fact, **{name: fields[name] for name in names})

    def _judge_waiting(self, scope: Scope) -> None:
        """Settles, after the commit, the pairs whose verdicts the transaction lacked."""
        if self._verdicts.waiting:
            rehearsed(scope, partial(_reconsider_all, first=self._verdicts))

    def _absorbs(self, twin: Row, fact: Row) -> bool:
        """Whether the fact may merge into its twin. A caller's words may not be lost, so they must be the same."""
        if twin.record.expires is not None and twin.record.expires <= self._change.now:
            return False
        # What stands on one project's transcript is hidden from the others, so the user's own fact must not.
        if (shared_folder(twin.record) is None) != (shared_folder(fact.record) is None):
            return False
        if fact.derived:
            return True
        other_topic = twin.detail.get("exact") and fact.detail.get("exact") and twin.record.topic != fact.record.topic
        return not twin.derived and not other_topic and same_wording(twin.record, fact.record)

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
        if verdict in (Verdict.SAME, Verdict.SUPPORTS):
            if belief.record.kind is Kind.BELIEF:
                beliefs.support(change, belief, evidence)
            else:
                disputes.pair(change, "supporting", other, fact)
                change.save(other, confidence=beliefs.reinforced(other.record.confidence, fact.record.confidence))
        elif verdict in RETIRING:
            # The user brought it back against this very fact, so that conflict is theirs to settle.
            if not (other.detail.get("revived") and fact.record.id in other.record.contradicting):
                self._retire(other, fact, verdict)
        elif belief.record.kind is Kind.BELIEF:
            beliefs.contradict(change, belief, evidence)
        elif not (other.record.status is Status.DISPUTED and fact.record.id in other.record.contradicting):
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
        if revived and self.verdict(new, revived) in RETIRING:
            self._retire(new, revived, Verdict.REPLACES)

    def _split_off_later_sayings(self, old: Row, moment: datetime) -> Row | None:
        """Splits a fact that was said both before and after its rival, and returns the fact of the second time."""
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
                set_claim(row, claim := claim_at(claim_in(row), message, row.supports[0]))
                change.save(row, **wording(message, claim))
        change.add([again])
        provenance.refresh_sources(change, again)
        return again


def _order_in_any_store(row: Row) -> tuple[datetime, datetime, str]:
    """Returns a fact's place in a merge, where the order of arrival must not decide between two said at once."""
    return row.record.at, row.record.recorded_at, row.record.id


def _reconsider_all(change: Change, first: Verdicts) -> None:
    """Judges, on the same terms, the pairs that the first transaction left waiting."""
    reconciler = Reconciler(change, first.ruling, may_retire=first.may_retire)
    for pair in first.waiting:
        rows = change.by_id(pair)
        if len(rows) == 2 and _can_meet(*rows):
            reconciler.reconsider(*rows)


def _can_meet(earlier: Row, later: Row) -> bool:
    """Whether the two can still be judged. A fact that only left its file may yet get a successor."""
    left_its_file = earlier.record.status is Status.SUPERSEDED and "retired_at" in earlier.detail
    is_open = still_holds(earlier) or (left_its_file and not earlier.record.superseded_by)
    return is_open and later.record.status in (*CURRENT, Status.SUPERSEDED)


def _chosen(fact: Row) -> set[str]:
    return {"topic"} if "exact" in fact.detail else set()


def _said_between(twin: Row, rival: Row) -> bool:
    """Whether a rival came after the twin, so that saying it again begins a period of its own."""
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
