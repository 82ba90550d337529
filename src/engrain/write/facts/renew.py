"""Brings the facts of a message up to a new reading of it. What the user has had a hand in stays as it is."""

from collections.abc import Sequence
from dataclasses import replace

from engrain.claims.claim import Claim
from engrain.claims.judge import RETIRING
from engrain.claims.windows import LONGEST_MESSAGE
from engrain.read.stored_claim import claim_in
from engrain.records import CURRENT, Level, Status
from engrain.store.protocol import Row
from engrain.text.passages import Span
from engrain.write import lifecycle, provenance
from engrain.write.erase import remove
from engrain.write.facts import disputes
from engrain.write.facts.build import extracted, period, set_claim, standing_on, wording
from engrain.write.facts.fragments import in_place_of
from engrain.write.facts.reconcile import Reconciler
from engrain.write.summaries import drop_summaries
from engrain.write.transaction import Change
from engrain.write.versions import versions

_NOTES_OF_THE_USER = {"origin", "copied", "forgotten", "beside", "revived", "merges", "exact", "rated"}


class Renewal:
    """Renews the facts of messages within one transaction, and counts what it did."""

    def __init__(self, change: Change, reconciler: Reconciler) -> None:
        self._change = change
        self._reconciler = reconciler
        self.renewed = self.removed = self.reopened = 0

    def renew(self, message: Row, claims: Sequence[Claim]) -> list[Claim]:
        """Renews or removes each fact of the message. Returns the claims that no stored fact stands for."""
        stated = [row for row in self._change.dependents(message) if row.record.level is Level.FACT]
        kept = [row for row in stated if self._is_kept(row) or _is_past_the_limit(row, message)]
        taken = [span for row in kept for span in provenance.spans_in(message, row)]
        free = [claim for claim in claims if not provenance.overlaps(_span(claim), taken)]
        for fact in (row for row in stated if row not in kept):
            spans = provenance.spans_in(message, fact)
            claim = next((claim for claim in free if provenance.overlaps(_span(claim), spans)), None)
            if claim is None or (claim.tentative and not self._still_retires(fact, message, claim)):
                self._withdraw(fact, message)
            else:
                free.remove(claim)
                self._reword(fact, message, claim)
        return free

    def _is_kept(self, fact: Row) -> bool:
        """Returns whether the user edited, pinned, settled, linked or forgot it, or a language model proposed it."""
        record, change = fact.record, self._change
        if not fact.derived or record.pinned or not _NOTES_OF_THE_USER.isdisjoint(fact.detail):
            return True
        if not claim_in(fact).speaker or fact.detail.get("summary"):
            return True
        partners = change.by_id(record.contradicting)
        settled = any(Status.SUPERSEDED in (record.status, other.record.status) for other in partners)
        overruled = any(not successor.derived for successor in change.by_id(filter(None, [record.superseded_by])))
        return settled or overruled or any(map(_is_users_link, change.dependents(fact)))

    def _still_retires(self, fact: Row, message: Row, claim: Claim) -> bool:
        fresh = extracted(message, claim, self._change.parses)
        fresh.supports = [standing_on(message, claim)]
        return any(self._reconciler.verdict(old, fresh) in RETIRING for old in self._predecessors(fact))

    def _reword(self, fact: Row, message: Row, claim: Claim) -> None:
        change, support = self._change, standing_on(message, claim)
        others = [other for other in fact.supports if other.seq != message.seq]
        if fact.supports[0].seq != message.seq:
            fact.supports = [*others, support]
            change.save(fact)
            return
        fact.supports = [support, *others]
        self._quote(fact, message, claim)
        drop_summaries(change, fact)
        self.renewed += 1
        for old in self._predecessors(fact):
            if self._reconciler.verdict(old, fact) not in RETIRING:
                self._reopen(old)
        if claim.tentative and (retired := self._predecessors(fact)):
            self._quote(fact, message, in_place_of(change, claim, retired[-1]))
        if fact.record.status is Status.ACTIVE:
            self._reconciler.place(fact)

    def _quote(self, fact: Row, message: Row, claim: Claim) -> None:
        claim = self._reconciler.told_apart(replace(claim, tentative=False))
        set_claim(fact, claim)
        self._change.save(fact, **wording(message, claim))

    def _withdraw(self, fact: Row, message: Row) -> None:
        """Takes the message from under a fact that it does not state. Its words stay, so nothing is lost."""
        change = self._change
        others = [support for support in fact.supports if support.seq != message.seq]
        if others:
            quoted, fact.supports = fact.supports[0], others
            if quoted != others[0]:
                provenance.requote(change, fact, others[0])
            change.save(fact)
            provenance.refresh_fact(change, fact)
        else:
            retired = self._predecessors(fact)
            self._reconciler.finish()
            remove(change, fact)
            self._reconciler.finish()
            self.removed += 1
            for old in retired:
                self._reopen(old)
        provenance.refresh_message(change, message)

    def _predecessors(self, fact: Row) -> list[Row]:
        """Returns the facts that this one retired, unless the user settled it so."""
        every = [self._change.held(row) for row in versions(self._change.store, self._change.writer, fact)]
        retired = [row for row in every if row.record.superseded_by == fact.record.id]
        return [
            row
            for row in retired
            if row.record.status is Status.SUPERSEDED
            and fact.record.id not in row.record.contradicting
            and not {"copied", "absorbed"} & {*row.detail, *fact.detail}
        ]

    def _reopen(self, old: Row) -> None:
        record = old.record
        lifecycle.reopen(self._change, old, period(record.at, record.occurred, claim_in(old))["valid_to"])
        disputes.refresh(self._change, old)
        provenance.refresh_sources(self._change, old)
        self.reopened += 1
        if old.record.status in CURRENT:
            self._reconciler.place(old)


def _is_users_link(row: Row) -> bool:
    """Returns whether it is a link, and not one of the links of likeness that upkeep makes."""
    return "link" in row.detail and row.detail["link"][1] != "similar_to"


def _is_past_the_limit(fact: Row, message: Row) -> bool:
    return any(end > LONGEST_MESSAGE for _, end in provenance.spans_in(message, fact))


def _span(claim: Claim) -> Span:
    return claim.start, claim.end
