"""What a later fact does to an earlier one, given the reader's chances and all else that is known of the two."""

from collections.abc import Callable
from datetime import timedelta

from engrain.claims.claim import Claim
from engrain.claims.judge import RETIRING, Pair, Verdict, by_rule, verdict_of
from engrain.claims.keys import telling_terms
from engrain.claims.relations import relation_named
from engrain.core import keys
from engrain.read.stored_claim import claim_in
from engrain.records import Kind
from engrain.store.protocol import Row
from engrain.text.terms import terms
from engrain.write.facts.candidates import adjacent
from engrain.write.facts.wording import same_but_for_case, same_but_for_small_words, same_wording
from engrain.write.transaction import Change

Ruling = Callable[[Row, Row], Verdict | None]
"""Gives the caller's own verdict on an earlier and a later fact, or None to leave the pair to the reader."""

_LONG_BEFORE = timedelta(days=365)
_MUCH_LESS_CONFIDENT = 0.35


class Verdicts:
    """Gives verdicts within one transaction. It never runs the model, and notes the pairs that must wait for it."""

    def __init__(self, change: Change, ruling: Ruling | None = None, *, may_retire: bool = True) -> None:
        """Without `may_retire`, a change that the reader sees is only a dispute."""
        self._change = change
        self.ruling = ruling
        self.may_retire = may_retire
        self.waiting: dict[tuple[str, str], None] = {}
        """The ids of the earlier and the later fact of each pair that was taken as unrelated for now."""

    def between(self, earlier: Row, later: Row, *, ask: bool = True) -> Verdict:
        """Returns the verdict. Without `ask`, a pair that only the model could judge is unrelated."""
        one, other = earlier.record, later.record
        if same_wording(one, other):
            return Verdict.SAME
        # The model overlooks the case of flags and identifiers.
        ask = ask and not same_but_for_case(one, other)
        if later.detail.get("exact") and one.topic and keys.folded(one.topic) == keys.folded(other.topic or ""):
            return Verdict.DISPUTES if _much_less_confident(later, earlier) else Verdict.REPLACES
        if earlier.detail.get("exact") and later.detail.get("exact"):
            return Verdict.UNRELATED
        ruled = self.ruling(earlier, later) if self.ruling else None
        verdict = ruled or self._read(earlier, later, ask=ask)
        if verdict in RETIRING and not self.may_retire:
            verdict = Verdict.DISPUTES
        if verdict is Verdict.SAME and _other_days(earlier, later):
            return (
                Verdict.DISPUTES
                if claim_in(later).triple and Kind.EVENT not in (one.kind, other.kind)
                else Verdict.UNRELATED
            )
        if verdict not in (Verdict.UNRELATED, Verdict.SAME, Verdict.CORRECTS) and _same_message(earlier, later):
            return Verdict.UNRELATED
        doubts = verdict is Verdict.DISPUTES and Kind.BELIEF not in (one.kind, other.kind)
        changes = doubts or verdict in (Verdict.REPLACES, Verdict.ENDS)
        if changes and not ruled and _happened_long_before(later, earlier):
            return Verdict.UNRELATED
        if verdict in RETIRING and (one.pinned or _much_less_confident(later, earlier)):
            return Verdict.DISPUTES
        return verdict

    def _read(self, earlier: Row, later: Row, *, ask: bool) -> Verdict:
        first, second = claim_in(earlier), claim_in(later)
        if settled := by_rule(first, second, earlier.record.text, later.record.text):
            return settled
        on_belief = Kind.BELIEF in (earlier.record.kind, later.record.kind)
        if not ask or not (on_belief or second.relation):
            return Verdict.UNRELATED
        # The model weighs evidence against a belief, whichever came first.
        belief_is_later = on_belief and earlier.record.kind is not Kind.BELIEF
        pair = self._pair(later, earlier) if belief_is_later else self._pair(earlier, later)
        # A fragment could be about anything, so it needs a word in common with what it did not just follow.
        if second.dangling and not adjacent(earlier, later) and not _share_a_word(first, pair):
            return Verdict.UNRELATED
        if pair not in self._change.chances:
            self._change.unjudged[pair] = None
            self.waiting[earlier.record.id, later.record.id] = None
            return Verdict.UNRELATED
        verdict = verdict_of(self._change.chances[pair], first, second, on_belief=on_belief)
        if verdict is Verdict.UNRELATED and same_but_for_small_words(earlier, later):
            return Verdict.SAME
        # With nothing else to tie the two together, the model's doubt is no dispute, nor its likeness a repeat.
        is_tied = on_belief or _share_a_word(first, pair) or _of_one_matter(first, second)
        if verdict in (Verdict.DISPUTES, Verdict.SAME) and not is_tied:
            return Verdict.UNRELATED
        return Verdict.DISPUTES if verdict in RETIRING and belief_is_later else verdict

    def _pair(self, earlier: Row, later: Row) -> Pair:
        """Returns the pair with the later fact in its passage, since a change is often told beside the kept words."""
        claim, text = claim_in(later), later.record.text
        if later.derived and claim.around and not claim.borrowed_from:
            support = later.supports[0]
            for message in self._change.rows([support.seq]):
                if message.whole_text is None and support.start is not None and support.end is not None:
                    start = max(0, support.start - claim.around[0])
                    passage = message.record.text[start : support.end + claim.around[1]]
                    if claim.referent in passage:
                        return Pair(earlier.record.text, passage, (support.start - start, support.end - start))
        return Pair(earlier.record.text, text, (0, len(text)))


def _share_a_word(earlier: Claim, pair: Pair) -> bool:
    return not set(telling_terms(earlier, pair.earlier)).isdisjoint(terms(pair.later))


def _of_one_matter(earlier: Claim, later: Claim) -> bool:
    relation = relation_named(later.relation)
    return earlier.relation == later.relation and (relation.single or relation.numeric)


def _much_less_confident(later: Row, earlier: Row) -> bool:
    gap = earlier.record.confidence - later.record.confidence
    return gap > _MUCH_LESS_CONFIDENT and earlier.record.kind is not Kind.BELIEF


def _happened_long_before(told: Row, other: Row) -> bool:
    """Returns whether it is history beside the other, as "I moved to Osaka in 2009" is beside last year's news."""
    days = told.record.occurred
    return days is not None and other.record.at.date() - days[1] > _LONG_BEFORE


def _other_days(one: Row, other: Row) -> bool:
    first, second = one.record.occurred, other.record.occurred
    return first is not None and second is not None and (first[1] < second[0] or second[1] < first[0])


def _same_message(one: Row, other: Row) -> bool:
    return bool(one.supports and other.supports) and one.supports[0].seq == other.supports[0].seq
