"""Has the model read people's messages, and stores the facts that the messages really state."""

import json
import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from engrain.claims.claim import Claim
from engrain.claims.reader import Review
from engrain.core.scope import Scope
from engrain.models.chat import Chat
from engrain.read.stored_claim import claim_in
from engrain.records import CURRENT, Kind, Level
from engrain.store.protocol import Reader, Row
from engrain.text.passages import Span
from engrain.write import backlog, provenance
from engrain.write.assisted import proposals
from engrain.write.assisted.quotes import occurrences
from engrain.write.facts import build as facts
from engrain.write.facts.reconcile import Reconciler
from engrain.write.facts.record import record_facts
from engrain.write.messages.reading import said_by
from engrain.write.transaction import Change, claim_reader, rehearsed

_log = logging.getLogger("engrain")

BATCH = 8
MAX_CHARACTERS = 8_000
"""Of one batch, and so of one message."""

_CONTEXT_MESSAGES = 2
_CONTEXT_CHARACTERS = 300
_MAX_TOKENS = 2048

Proposal = Mapping[str, Any]


class Outcome(NamedTuple):
    messages: int
    """How many were read."""
    facts: list[int]
    """The seqs of those added, restated or improved."""
    added: list[int]


def read(scope: Scope, chat: Chat, messages: Sequence[Row]) -> Outcome:
    with scope.read() as reader:
        prompt = "\n".join(json.dumps(line, ensure_ascii=False) for line in _lines(reader, messages))
        said = [said_by(reader, message) for message in messages]
    proposed: list[Proposal] = chat.json(proposals.SYSTEM, prompt, proposals.SCHEMA, _MAX_TOKENS)["facts"]
    cited = {proposal["message"] for proposal in proposed}
    reviews = {number: claim_reader(scope).review(one) for number, one in enumerate(said, 1) if number in cited}

    def store(change: Change) -> tuple[Outcome, int]:
        # The model has only labelled these facts, and a label alone must not retire another.
        reconciler = Reconciler(change, may_retire=False)
        count, touched, placed, refused = 0, list[Row](), list[Row](), len(proposed)
        for number, sent in enumerate(messages, 1):
            # While the model ran, the message may have been erased, edited, partly forgotten or read by another.
            for message in change.by_id([sent.record.id]):
                if backlog.is_waiting(message) and message.record.text == sent.record.text:
                    page = _Page(change, message)
                    refused -= sum(page.take(one, reviews[number]) for one in proposed if one["message"] == number)
                    backlog.clear(message)
                    change.save(message)
                    placed += record_facts(reconciler, message, page.new_claims(), change.parses)
                    touched += page.improved
                    count += 1
        reconciler.finish()
        provenance.refresh_sources(change, *placed)
        return Outcome(count, [row.seq for row in (*touched, *placed)], change.rewritten), refused

    outcome, refused = rehearsed(scope, store)
    if refused:
        _log.info("%d of the language model's facts were refused: no message supports them.", refused)
    return outcome


def _lines(reader: Reader, messages: Sequence[Row]) -> Iterator[dict[str, object]]:
    """Yields the prompt's lines.

    As JSON, a message can neither end its line nor pass for another. A record's text has no forgotten span.
    """
    shown = {message.seq for message in messages}
    for number, message in enumerate(messages, 1):
        for row in reader.rows(set(reader.messages_before(message, _CONTEXT_MESSAGES)) - shown):
            shown.add(row.seq)
            if row.record.status in CURRENT and row.record.role in ("user", "assistant"):
                yield {"role": row.record.role, "context": row.record.text[-_CONTEXT_CHARACTERS:]}
        record = message.record
        yield {"message": number, "speaker": facts.speaker_of(record), "text": record.text[:MAX_CHARACTERS]}


class _Page:
    """One message and its facts. Their spans never overlap, so that each can be forgotten or erased alone."""

    def __init__(self, change: Change, message: Row) -> None:
        self._change = change
        self._message = message
        self._text = facts.said_in(message)
        self._speaker = facts.speaker_of(message.record)
        stated = [row for row in change.dependents(message) if row.record.level is Level.FACT]
        self._known = [(span, row) for row in stated for span in provenance.spans_in(message, row)]
        self._claims: list[Claim] = []
        self.improved: list[Row] = []

    def take(self, proposal: Proposal, review: Review) -> bool:
        """Returns whether the message supports the proposal."""
        hidden = [span for span, row in self._known if row.detail.get("forgotten")]
        quote = proposals.supported(proposal, self._text, hidden)
        if quote is None:
            return False
        taken = [span for span, _ in self._known] + [(claim.start, claim.end) for claim in self._claims]
        values = list(occurrences(proposal["value"], self._text, quote))
        if (borne_out := proposals.checked(proposal, values[0], review)) is None:
            return False
        proposal = borne_out
        for span, row in self._known:
            if provenance.overlaps(span, values):
                self._improve(row, span, proposal)
                return True
        if not provenance.overlaps(values[0], taken):
            free = self._free_part(quote, values[0], taken)
            self._claims += filter(None, [proposals.claim_for(proposal, self._text, free, self._speaker)])
        return True

    def new_claims(self) -> list[Claim]:
        return sorted(self._claims, key=lambda claim: claim.start)

    def _free_part(self, quote: Span, value: Span, taken: Sequence[Span]) -> Span:
        start = max([quote[0], *(end for _, end in taken if end <= value[0])])
        end = min([quote[1], *(start for start, _ in taken if start >= value[1])])
        before, after = self._text[start : value[0]], self._text[value[1] : end]
        return value[0] - len(before.lstrip(" \t\r\n,;:.")), value[1] + len(after.rstrip())

    def _improve(self, fact: Row, span: Span, proposal: Proposal) -> None:
        """Fills in what the reader did not understand. What it did understand, or a caller has set, stays."""
        if not fact.derived or fact.record.status not in CURRENT or "origin" in fact.detail:
            return
        offered = proposals.claim_for(proposal, self._text, span, self._speaker)
        if offered is None or provenance.spans_in(self._message, fact)[0] != span:
            return
        if fact.supports[0].seq != self._message.seq:
            return
        claim = known = claim_in(fact)
        if offered.topic and not known.topic:
            entities = tuple((dict(offered.entities) | dict(known.entities)).items())
            claim = replace(
                known, subject=offered.subject, relation=offered.relation, topic=offered.topic, value=offered.value
            )
            negated = known.negated or offered.negated
            claim = replace(claim, entities=entities, negated=negated, edges=() if negated else offered.edges)
        claim = replace(claim, value=claim.value or offered.value)
        if known.kind is Kind.FACT and not known.topic:
            claim = replace(claim, kind=offered.kind)
        if claim != known:
            facts.set_claim(fact, claim)
            backlog.mark(fact)
            self._change.save(fact, **facts.understood(claim))
            self.improved.append(fact)
