"""Adds the rows of an export to a scope that may already hold some of them."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from engrain.core import keys
from engrain.core.scope import Scope
from engrain.exchange import states
from engrain.exchange.entries import IN_SESSIONS
from engrain.read.stored_claim import claim_in
from engrain.records import CURRENT, Function, Level
from engrain.store.protocol import Row, Support, Turn
from engrain.write import provenance
from engrain.write.documents.store import document_at, passages_of
from engrain.write.erase import remove, was_erased
from engrain.write.facts import disputes
from engrain.write.facts.build import said_in, set_claim
from engrain.write.facts.reconcile import Reconciler
from engrain.write.forget import follow_ruling
from engrain.write.messages import sessions
from engrain.write.messages.align import Mark
from engrain.write.messages.parse import Message
from engrain.write.parses import Parses
from engrain.write.summaries import is_summary
from engrain.write.transaction import Change, changing, revise
from engrain.write.work import steps

_BATCH = 1000


@dataclass(slots=True)
class Merge:
    """Takes batches in the export's order. Call `finish` after the last."""

    scope: Scope
    dry_run: bool
    added: int = 0
    skipped: int = 0
    new: list[int] = field(default_factory=list)
    _known_as: dict[str, Support | None] = field(default_factory=dict)
    """Ids that the scope has under another id, or (`None`) must not have."""
    _taken: set[tuple[int, int]] = field(default_factory=set)
    _unsettled: list[tuple[Row, bool]] = field(default_factory=list)
    """Rows whose sources or successor may come later in the file, and whether each was new here."""
    _ruled: list[Row] = field(default_factory=list)
    """Rows that are here too, and whose forgetting or restoring in either store may now reach further."""
    _own_facts: set[int] | None = None
    """The scope's current facts that the export has not shown so far."""
    _had_facts: bool = False
    _new_facts: list[int] = field(default_factory=list)
    _reworded: list[int] = field(default_factory=list)
    _turns_before: dict[int, int] = field(default_factory=dict)

    def take(self, rows: Sequence[Row]) -> None:
        parses = Parses(self.scope.settings)
        for row in rows:
            parses.terms(row.record.text, row.record.name)
            if row.record.level not in (Level.MESSAGE, Level.FACT):
                parses.redacted(row.record.text)
        with changing(self.scope, dry_run=self.dry_run, parses=parses) as change:
            if self._own_facts is None:
                self._own_facts = set(change.writer.seqs(level=Level.FACT, status=CURRENT))
                self._had_facts = bool(self._own_facts)
            waiting: dict[str, Row] = {}
            for row in rows:
                if row.record.id in waiting or any(support.id in waiting for support in row.supports):
                    self._store(change, waiting)
                if self._is_new(change, row):
                    waiting[row.record.id] = row
                else:
                    self.skipped += row.record.level is not Level.LINK
            self._store(change, waiting)

    def finish(self) -> None:
        if self.dry_run:
            return
        self.new += self._reworded
        for start in range(0, len(self._unsettled), _BATCH):
            with changing(self.scope) as change:
                for theirs, new in self._unsettled[start : start + _BATCH]:
                    self._settle(change, theirs, new=new)
        # After all sources and copies are in place, since forgetting reaches those.
        for start in range(0, len(self._ruled), _BATCH):
            with changing(self.scope) as change:
                for theirs in self._ruled[start : start + _BATCH]:
                    for ours in self._here(change, [theirs.record.id]):
                        follow_ruling(change, ours, theirs)
            self.new += change.rewritten
        for start in range(0, len(self._new_facts) if self._own_facts else 0, _BATCH):
            with changing(self.scope) as change:
                reconciler = Reconciler(change, among=self._own_facts)
                for fact in change.rows(self._new_facts[start : start + _BATCH]):
                    if fact.record.status in CURRENT:
                        reconciler.place(fact)
                        disputes.refresh(change, fact)

    def _is_new(self, change: Change, row: Row) -> bool:
        record = row.record
        if was_erased(change, record.id):
            self._known_as[record.id] = None
            return False
        if record.level in IN_SESSIONS and record.session:
            row.session_key = sessions.named_session(change.store, record.session).key
        elif record.level is Level.PASSAGE:
            row.detail["mark"] = change.store.key("passage", said_in(row))
        ours = next(iter(change.by_id([record.id])), None) or self._namesake(change, row)
        if ours is not None:
            self._meet(change, ours, row)
        if ours is not None or record.id in self._known_as:
            return False
        # What stood on something that was erased here falls with it, as it would have.
        gone = [support for support in row.supports if self._known_as.get(support.id, support) is None]
        summary_again = is_summary(row) and any(support.id in self._known_as for support in row.supports)
        if summary_again or (gone and row.derived and (record.level is not Level.FACT or gone[0] == row.supports[0])):
            self._known_as[record.id] = None
            return False
        return True

    def _namesake(self, change: Change, row: Row) -> Row | None:
        """Returns the same message or fact under another id, as when two stores imported one chat."""
        record, first_new = row.record, self.new[0] if self.new else math.inf
        if record.level is Level.FACT and self._had_facts:
            alike = change.find(keys.wording(change.store, record), newest=50)
            twins = [twin for twin in alike if twin.seq < first_new and twin.derived == row.derived]
            # A message that was given no time has another in each store.
            source = self._id_here(row.supports[0].id) if row.supports else None
            twins = [twin for twin in twins if twin.record.at == record.at or source in twin.record.sources]
            return next((twin for twin in twins if self._claim(0, twin.seq)), None)
        if record.level is Level.STEP and (call := steps.stored_turn(change, row.detail.get("call", record.id))):
            self._known_as[record.id] = None
            return next(iter(change.rows([call.seq or 0])), None)
        if "item" in row.detail:
            return next(reversed(change.find(keys.item(change.store, row.detail["item"]["key"]))), None)
        if place := record.metadata if record.level is Level.PASSAGE else row.detail.get("document"):
            return self._same_in_document(change, row, str(place.get("collection")), str(place.get("path")))
        if record.level is not Level.MESSAGE or not row.session_key or row.detail.get("origin"):
            return None
        if "fingerprint" in row.detail:
            # Its turn here is marked with the words that it has lost.
            cut = change.find(keys.cut(change.store, row.detail["fingerprint"]))
            cut = [own for own in cut if own.session_key == row.session_key and own.seq < first_new]
            if same_text := next((own for own in cut if self._claim(0, own.seq)), None):
                return same_text
        length = self._turns_before.setdefault(row.session_key, change.writer.session_length(row.session_key))
        mark = _mark(change, row)
        for turn in change.writer.turns([mark.key], row.session_key) if length else ():
            same = mark.fits(turn) or (record.ref is not None and turn.seq is None)
            if turn.position < length and same and self._claim(turn.session, turn.position):
                if turn.seq is None:
                    self._known_as[record.id] = None
                return next(iter(change.rows([turn.seq or 0])), None)
        return None

    def _same_in_document(self, change: Change, row: Row, collection: str, path: str) -> Row | None:
        """Returns our row for a part of a file that both stores took in.

        Where both stores took in one file, ours stands for it: the file itself is the judge of which is right.
        """
        document = document_at(change, collection, path)
        if document is None or document.row.session_key == row.session_key:
            return None
        self._known_as[row.record.id] = None
        passages = passages_of(change.store, change.writer, document)
        return next((change.held(own) for own in passages if own.detail["mark"] == row.detail.get("mark")), None)

    def _claim(self, session: int, place: int) -> bool:
        """Pairs a row here with one there, and returns whether it was still free.

        Each thing here stands for one thing there, so "yes" twice stays two.
        """
        free = (session, place) not in self._taken
        self._taken.add((session, place))
        return free

    def _meet(self, change: Change, ours: Row, theirs: Row) -> None:
        if ours.record.id != theirs.record.id:
            self._known_as[theirs.record.id] = Support(ours.seq, ours.record.id)
        elif ours.session_key and ours.record.level is Level.MESSAGE and ours.record.ref is None:
            turns = change.writer.turns([_mark(change, theirs).key], ours.session_key)
            self._taken.update((turn.session, turn.position) for turn in turns if turn.seq == ours.seq)
        if self._own_facts:
            self._own_facts.discard(ours.seq)
        more_uses = theirs.record.uses - ours.record.uses
        if more_uses > 0 and theirs.record.last_used:
            change.writer.add_uses({ours.record.id: (more_uses, theirs.record.last_used)}, with_facts=False)
        text = ours.record.text
        states.take_fields(change, ours, theirs)
        if ours.record.text not in ("", text):
            self._reworded.append(ours.seq)
        more_sources = {support.id for support in theirs.supports} - set(ours.record.sources)
        if (more_sources and ours.record.level is not Level.STEP) or states.has_news(ours, theirs):
            self._unsettled.append((theirs, False))
        if more_sources or "ruled_at" in theirs.detail or "ruled_at" in ours.detail:
            self._ruled.append(theirs)

    def _store(self, change: Change, waiting: dict[str, Row]) -> None:
        rows = list(waiting.values())
        waiting.clear()
        for row in rows:
            theirs = Row(record=row.record, lineage=row.lineage, supports=row.supports)
            row.supports = self._resolved(change, row.supports)
            if len(row.supports) < len(theirs.supports):
                self._unsettled.append((theirs, True))
            revise(row, superseded_by=self._id_here(row.record.superseded_by))
            for side in ("supporting", "contradicting"):
                if partners := getattr(row.record, side):
                    revise(row, **{side: tuple(filter(None, map(self._id_here, partners)))})
            row.lineage = self._id_here(row.lineage) or row.lineage
        change.add(rows)
        for row in rows:
            self._find_lender(change, row)
        _record_turns(change, [row for row in rows if row.session_key and row.record.level is Level.MESSAGE])
        steps.record_turns(change, [row for row in rows if row.record.level is Level.STEP])
        self.added += sum(row.record.level is not Level.LINK for row in rows)
        self.new += [row.seq for row in rows if row.record.text and row.record.level is not Level.LINK]
        self._new_facts += [row.seq for row in rows if row.record.level is Level.FACT]

    def _find_lender(self, change: Change, row: Row) -> None:
        """Points a fact to the turn that lent it words, or takes the words if that turn no longer shows them here."""
        if row.record.level is not Level.FACT or not (claim := claim_in(row)).borrowed_from:
            return
        lenders = self._here(change, [claim.borrowed_from])
        lent = claim.referent or claim.question
        if not any(lent in lender.record.text and not lender.detail.get("forgotten") for lender in lenders):
            provenance.strip_brackets(change, row)
        elif lenders[0].lineage != claim.borrowed_from:
            set_claim(row, replace(claim, borrowed_from=lenders[0].lineage))
            change.save(row)

    def _settle(self, change: Change, theirs: Row, *, new: bool) -> None:
        for ours in self._here(change, [theirs.record.id]):
            supports = self._resolved(change, theirs.supports)
            # The first source is the one it quotes, so that one stays first where the row was already here.
            ours.supports = supports if new else list(dict.fromkeys([*ours.supports, *supports]))
            if ours.derived and not ours.supports:
                # Its sources could not be read, and it may hold the reason why.
                remove(change, ours)
                self.added -= ours.record.level is not Level.LINK
                continue
            change.save(ours)
            if not new:
                states.take_relations(change, ours, theirs, partial(self._here, change))

    def _here(self, change: Change, ids: Iterable[str | None]) -> list[Row]:
        return change.by_id(filter(None, map(self._id_here, ids)))

    def _resolved(self, change: Change, supports: Sequence[Support]) -> list[Support]:
        found = ((support, self._here(change, [support.id])) for support in supports)
        return [support._replace(seq=row.seq, id=row.record.id) for support, rows in found for row in rows]

    def _id_here(self, id: str | None) -> str | None:
        if id is None or id not in self._known_as:
            return id
        here = self._known_as[id]
        return here.id if here else None


def _mark(change: Change, row: Row) -> Mark:
    record = row.record
    message = Message(
        role=record.role or "user",
        text=said_in(row),
        name=record.name,
        ref=record.ref,
        # A time that was left to default is the time of storing.
        at=None if record.at == record.recorded_at else record.at,
    )
    return sessions.mark_of(change.store, message)


def _record_turns(change: Change, messages: Sequence[Row]) -> None:
    """Records the messages' turns, so that the chats they came from can be imported again, and add nothing."""
    by_session = defaultdict(list)
    for row in messages:
        if row.record.function is not Function.WORKING and not row.detail.get("origin"):
            by_session[row.session_key].append(row)
    for session, rows in by_session.items():
        start = change.writer.session_length(session)
        change.writer.put_turns(
            [Turn(session, place, *_mark(change, row), row.seq) for place, row in enumerate(rows, start)]
        )
