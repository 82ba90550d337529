"""Keeps the facts of a document in step with its passages."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from engrain.claims.claim import Claim
from engrain.claims.judge import Verdict
from engrain.core import keys
from engrain.records import CURRENT, Kind, Level, Status
from engrain.store.protocol import Row, Support
from engrain.text.passages import Span
from engrain.write import lifecycle, provenance
from engrain.write.documents import tombstones
from engrain.write.facts import disputes
from engrain.write.facts.build import extracted, said_in, standing_on
from engrain.write.facts.reconcile import Reconciler
from engrain.write.summaries import is_summary
from engrain.write.transaction import Change, revise
from engrain.write.versions import supersede

# These describe work, not the person, so they neither retire a fact nor are retired by one.
_UNJUDGED = (Kind.TASK, Kind.PROCEDURE, Kind.EVENT)


class Stated(NamedTuple):
    """A claim whose span is of a new passage."""

    passage: Row
    claim: Claim
    label: str
    done: bool | None


def keep_facts(change: Change, stated: Sequence[Stated], added: Sequence[Row], retired: Sequence[Row]) -> int:
    """Moves old facts to the new passages that repeat them, ends the rest, and returns how many new facts it added."""
    old = {row.seq: row for passage in retired for row in _facts_on(change, passage)}
    by_words = defaultdict(list)
    for passage in retired:
        for fact in _facts_on(change, passage):
            for start, end in provenance.spans_in(passage, fact):
                by_words[keys.plain(said_in(passage)[start:end])].append(fact)
    hidden = _carry_forgotten(change, added, retired)
    fresh = []
    for passage, claim, label, done in stated:
        if provenance.overlaps((claim.start, claim.end), hidden[passage.seq]):
            continue
        support = standing_on(passage, claim)
        same = by_words.get(keys.plain(said_in(passage)[claim.start : claim.end]), [])
        if same := [fact for fact in same if fact.record.metadata.get("done", done) == done]:
            for fact in same:
                _carry(change, fact, passage, support)
        else:
            fact = extracted(passage, claim, change.parses)
            fact.supports = [support]
            if label:
                fact.detail["label"] = change.store.key("label", label)
            revise(fact, metadata={**passage.record.metadata, **({} if done is None else {"done": done})})
            fresh.append(fact)
    lost = {seq: fact for seq, fact in old.items() if not _still_stated(change, fact)}
    placed = _place(change, fresh, set(lost))
    _end(change, list(lost.values()), placed)
    for passage in added if old else ():
        provenance.refresh_message(change, passage)
    return sum(row is fact for row, fact in zip(placed, fresh, strict=True))


def follow(change: Change, passages: Sequence[Row]) -> None:
    """Copies the new place of each passage that moved to the metadata of its facts."""
    for passage in passages:
        for fact in _facts_on(change, passage):
            if fact.derived and fact.supports[0].seq == passage.seq and _placed(fact, passage) != fact.record.metadata:
                change.save(fact, metadata=_placed(fact, passage))


def _facts_on(change: Change, passage: Row) -> list[Row]:
    return [row for row in change.dependents(passage) if row.record.level is Level.FACT]


def _placed(fact: Row, passage: Row) -> dict[str, Any]:
    return {**fact.record.metadata, **passage.record.metadata}


def _carry(change: Change, fact: Row, passage: Row, support: Support) -> None:
    """Adds the new passage to the fact's supports. The old one stays, so that forgetting hides the fact there too."""
    if fact.derived and "path" in fact.record.metadata:
        fact.supports = [support, *(other for other in fact.supports if other != support)]
        change.save(fact, metadata=_placed(fact, passage))
    elif support not in fact.supports:
        fact.supports.append(support)
        change.save(fact)


def _carry_forgotten(change: Change, added: Sequence[Row], retired: Sequence[Row]) -> defaultdict[int, list[Span]]:
    """Returns the spans of each new passage that a forgotten fact hides, even where they are no longer a bullet."""
    hidden: defaultdict[int, list[Span]] = defaultdict(list)
    for old in retired:
        for fact in (row for row in _facts_on(change, old) if row.detail.get("forgotten")):
            lines = tombstones.lines_in(said_in(old), provenance.spans_in(old, fact))
            for passage in added:
                found = tombstones.lines_in(said_in(passage))
                for span in (span for line in lines for span in found.get(line, ())):
                    hidden[passage.seq].append(span)
                    _carry(change, fact, passage, Support(passage.seq, passage.record.id, *span))
    return hidden


def _still_stated(change: Change, fact: Row) -> bool:
    standing = {row.seq: row for row in change.sources(fact) if "retired_at" not in row.detail}
    support = next((support for support in fact.supports if support.seq in standing), None)
    if support and fact.derived and support != fact.supports[0] and not is_summary(fact):
        provenance.requote(change, fact, support)
    return support is not None or not fact.derived


def _place(change: Change, fresh: Sequence[Row], lost: set[int]) -> list[Row]:
    def ruling(earlier: Row, later: Row) -> Verdict | None:
        """Returns the verdict on two facts of documents. What one file says at one time all holds."""
        if earlier.record.metadata.get("path") != later.record.metadata.get("path"):
            return None
        return Verdict.UNRELATED if earlier.seq not in lost else None

    unjudged = {id(fact) for fact in fresh if fact.record.kind in _UNJUDGED and not fact.record.topic}
    change.add([fact for fact in fresh if id(fact) in unjudged])
    reconciler = Reconciler(change, ruling)
    placed = [fact if id(fact) in unjudged else reconciler.place(fact) for fact in fresh]
    reconciler.finish()
    for row in placed:
        if row.record.status is Status.SUPERSEDED and not row.record.superseded_by:
            # It had only left its file, and an older copy of that has come back.
            lifecycle.reopen(change, row)
            provenance.refresh_sources(change, row)
    return placed


def _end(change: Change, lost: Sequence[Row], placed: Sequence[Row]) -> None:
    heirs = {_slot(row): row for row in placed if "label" in row.detail and row.record.status in CURRENT}
    for fact in lost:
        if "retired_at" in fact.detail or _still_stated(change, fact):
            continue
        if heir := heirs.pop(_slot(fact), None):
            supersede(change, fact, heir)
        else:
            lifecycle.retire(change, fact)
        disputes.refresh(change, fact)


def _slot(fact: Row) -> tuple[object, object]:
    """Returns the label and heading that a fact shares with its replacement. A task's heading does not count."""
    metadata = fact.record.metadata
    return fact.detail.get("label"), None if "done" in metadata else metadata.get("heading")
