"""Redacts an export's rows as they are read, since it may have been written when fewer secrets were known."""

from typing import Any

from engrain.manage import secrets
from engrain.records import Level
from engrain.settings import Settings
from engrain.store.protocol import Row
from engrain.write.facts.build import said_in
from engrain.write.transaction import revise

# What summaries and pages keep of their sources' words, beside their own text.
_EXCERPTS = ("phrases", "quotes", "page")


class Redactor:
    """Takes rows in the export's order, in which a source comes before what quotes it."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._holders: dict[str, tuple[secrets.Remover, str]] = {}
        """For each row that held a secret, by id: its remover and its redacted text."""
        self._beneath: dict[str, list[secrets.Remover]] = {}
        """For each row, the removers of all that it stands on, however indirectly."""

    @property
    def count(self) -> int:
        """How many rows held a secret."""
        return len(self._holders)

    def redact(self, row: Row) -> None:
        """Redacts the row's own secrets and those of its sources, and moves its spans to suit."""
        if not self._settings.redact_secrets:
            return
        patterns = self._settings.secret_patterns
        own = secrets.Remover(row, patterns) if secrets.kinds_in(row, patterns) else None
        removers = [remover for support in row.supports for remover in self._beneath.get(support.id, ())]
        removers = list(dict.fromkeys([*removers, own] if own else removers))
        if not removers:
            return
        quoted = None
        for place, support in enumerate(row.supports):
            if support.id in self._holders:
                remover, text = self._holders[support.id]
                row.supports[place] = remover.moved(support)
                if place == 0 and row.derived and row.record.level is Level.FACT:
                    quoted = text
        for remover in removers:
            revise(row, **secrets.redacted_fields(row, remover, quoted=quoted))
            if row.record.level in (Level.EPISODE, Level.THEME, Level.PAGE):
                _redact_excerpts(row, remover)
        self._beneath[row.record.id] = removers
        if own:
            self._holders[row.record.id] = own, said_in(row)


def _redact_excerpts(row: Row, remover: secrets.Remover) -> None:
    """Redacts what a row quotes of its sources. An excerpt may have lost the words that gave its secret away."""
    detail: Any = row.detail
    detail.update({name: remover.field(detail[name]) for name in _EXCERPTS if name in detail})
    revise(row, text=remover.field(row.record.text))
