"""Takes secrets out of a record that was stored with them, and out of all that repeats them."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

from engrain.claims.referents import quotation
from engrain.read.stored_claim import claim_in
from engrain.records import Level
from engrain.store.protocol import Row, Support
from engrain.text.secrets import MARKER, Secret, find_secrets, redact, redact_all
from engrain.write import provenance
from engrain.write.facts.build import said_in
from engrain.write.messages import sessions
from engrain.write.messages.parse import Message
from engrain.write.summaries import drop_summaries
from engrain.write.transaction import Change

_FIELDS = ("topic", "subject", "value", "entities", "metadata")
_MARKER = re.compile(MARKER)
# Reading a fact may have cut a secret apart, or changed its case. A piece this long is taken for one.
_PIECE = re.compile(r"[^\W_]{6,}")
_NOT_WORDS = ("kind", "mood")


def kinds_in(row: Row, patterns: Sequence[str]) -> tuple[str, ...]:
    """Returns the kinds of secret that the row holds, in its text or beside it."""
    kinds = [secret.kind for secret in find_secrets(said_in(row), patterns)]
    beside = [getattr(row.record, name) for name in _FIELDS] + [row.detail.get("claim"), _as_pair(row)]
    if (redacted := redact_all(beside, patterns=patterns)) != beside:
        kinds += _MARKER.findall(json.dumps(redacted))
    return tuple(dict.fromkeys(kinds))


def safe_text(row: Row, patterns: Sequence[str]) -> str:
    """Returns the row's text with its secrets redacted."""
    return Remover(row, patterns).text(row.record.text)


def remove(change: Change, row: Row) -> None:
    """Redacts the row and all that quotes it. Call `Store.scrub` after the commit."""
    remover = Remover(row, change.settings.secret_patterns)
    drop_summaries(change, row)
    if row.record.level is Level.MESSAGE:
        _rekey_turn(change, row)
    _rewrite(change, row, remover)
    for dependent in change.dependents(row):
        dependent.supports = [remover.moved(s) if s.seq == row.seq else s for s in dependent.supports]
        quotes = dependent.derived and dependent.record.level is Level.FACT and dependent.supports[0].seq == row.seq
        _rewrite(change, dependent, remover, quoted=said_in(row) if quotes else None)
    if row.record.level is Level.MESSAGE:
        provenance.take_back_lent_words(change, row, still_shown=row.record.text)
    change.writer.expect_scrub()


class Remover:
    """Knows one row's secrets, and so finds them where nothing around them gives them away."""

    def __init__(self, row: Row, patterns: Sequence[str]) -> None:
        self.patterns = patterns
        text = said_in(row)
        self._secrets: Sequence[Secret] = find_secrets(text, patterns)
        self._markers = {text[secret.start : secret.end]: secret.marker for secret in self._secrets}
        for relation, value in _as_pair(row).items():
            if (marker := redact_all(value, relation)) != redact(value):
                self._markers[value] = marker
        self._value = row.record.value if row.record.value in self._markers else None
        self._pieces = {
            piece: marker for text, marker in self._markers.items() for piece in _PIECE.findall(text.lower())
        }

    def text(self, text: str) -> str:
        text = redact(text, self.patterns)
        return text.replace(self._value, self._markers[self._value]) if self._value and not self._secrets else text

    def field(self, value: Any) -> Any:
        if type(value) is str:
            if value in self._markers:
                return self._markers[value]
            return _PIECE.sub(lambda piece: self._pieces.get(piece[0].lower(), piece[0]), redact(value, self.patterns))
        if isinstance(value, Mapping):
            return {name: item if name in _NOT_WORDS else self.field(item) for name, item in value.items()}
        return type(value)(map(self.field, value)) if isinstance(value, list | tuple) else value

    def moved(self, support: Support) -> Support:
        """Returns the same span in the redacted text. One that ends inside a secret takes in the whole marker."""
        if support.start is None or support.end is None:
            return support
        return support._replace(start=self._place(support.start, end=False), end=self._place(support.end, end=True))

    def _place(self, place: int, *, end: bool) -> int:
        shift = 0
        for secret in self._secrets:
            if place <= secret.start:
                break
            if place < secret.end:
                return secret.start + shift + (len(secret.marker) if end else 0)
            shift += len(secret.marker) - (secret.end - secret.start)
        return place + shift


def _as_pair(row: Row) -> dict[str, str]:
    """Returns a triple's predicate with its value. One such as "password" may be all that marks a secret."""
    relation, value = row.detail.get("claim", {}).get("relation"), row.record.value
    return {relation: value} if relation and value else {}


def _rewrite(change: Change, row: Row, remover: Remover, *, quoted: str | None = None) -> None:
    change.save(row, **redacted_fields(row, remover, quoted=quoted))


def redacted_fields(row: Row, remover: Remover, *, quoted: str | None = None) -> dict[str, Any]:
    """Returns the record's fields without the secrets, and redacts the rest of the row in place."""
    record = row.record
    fields = {name: remover.field(getattr(record, name)) for name in _FIELDS}
    fields["metadata"] = redact_all(fields["metadata"], patterns=remover.patterns)
    _, _, start, end = row.supports[0] if quoted is not None else Support(0, "")
    is_quotation = quoted is not None and start is not None
    fields["text"] = remover.text(record.text)
    if row.whole_text is not None:
        row.whole_text = redact(row.whole_text, remover.patterns)
    if "claim" in row.detail:
        span = {"start": start, "end": end} if is_quotation else {}
        row.parsed, row.detail["claim"] = None, remover.field(row.detail["claim"]) | span
        if quoted is not None and is_quotation:
            fields["text"] = quotation(claim_in(row), quoted)
    for name in ("link", "alias"):
        if name in row.detail:
            row.detail[name] = remover.field(row.detail[name])
    return fields


def _rekey_turn(change: Change, row: Row) -> None:
    """Keys a message's turn by its redacted text, so that replaying the transcript still adds nothing."""
    record, text = row.record, said_in(row)
    if not change.settings.redact_secrets:
        return
    old, new = (
        sessions.mark_of(change.store, Message(role=record.role or "", text=said, name=record.name, ref=record.ref))
        for said in (text, redact(text, change.settings.secret_patterns))
    )
    turns = [turn for turn in change.writer.turns({old.key}, row.session_key) if turn.seq == row.seq]
    change.writer.put_turns(
        [turn._replace(key=new.key, detail=new.detail if turn.detail == old.detail else turn.detail) for turn in turns]
    )
