"""Gives their languages' stems to records that an earlier release stored without them."""

from engrain.core.scope import Scope
from engrain.records import Level
from engrain.store.protocol import Row, Selection
from engrain.text.analysis import has_native_stems
from engrain.write.parses import Parses
from engrain.write.transaction import changing

_DONE_UP_TO = "stemmed"
_BATCH = 512
# Summaries and pages get their terms anew whenever they are rewritten.
_LEVELS = (Level.MESSAGE, Level.FACT, Level.PASSAGE)


def add_stems(scope: Scope) -> None:
    """Looks once at each record, and stores the terms of those that now have more. Their vectors stay."""
    while True:
        with scope.read() as reader:
            done = reader.tallies().get(_DONE_UP_TO, 0)
            rows = reader.select(Selection({"level": _LEVELS}), done, _BATCH)
            foreign = [row for row in rows if has_native_stems(row.record.text)]
            stored = {row.seq: row.terms for row in reader.indexed([row.seq for row in foreign])}
        if not rows:
            return
        parses = Parses(scope.settings)
        stale = [
            row for row in foreign if not stored[row.seq].startswith(parses.terms(row.record.text, row.record.name))
        ]
        _store(scope, stale, parses, rows[-1].seq)


def _store(scope: Scope, stale: list[Row], parses: Parses, reached: int) -> None:
    space = scope.store.space()
    with changing(scope, parses=parses) as change:
        writer = change.writer
        # A scope that was erased meanwhile must be left with nothing.
        if not writer.version().counter:
            return
        vectors = writer.vectors([seen.seq for seen in stale])
        kept: dict[int, bytes] = {}
        for seen in stale:
            for row in change.rows([seen.seq]):
                if (row.record.text, row.record.name) == (seen.record.text, seen.record.name):
                    row.terms = change.terms_of(row)
                    writer.update(row)
                    kept |= {row.seq: vectors[row.seq]} if row.seq in vectors else {}
        if kept and space and space.key == writer.version().space:
            writer.put_vectors(space, kept)
        writer.add_tallies({_DONE_UP_TO: reached - writer.tallies().get(_DONE_UP_TO, 0)})
