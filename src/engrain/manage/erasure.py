"""Shows what an erasure would take, and what would still say the same afterwards."""

from collections.abc import Iterator, Sequence

from engrain.core.events import EventName
from engrain.core.scope import Scope
from engrain.read.repeats import repeats_of, still_repeats
from engrain.records import Level, Record
from engrain.reports import Cut, Erasure
from engrain.text.passages import sentences
from engrain.write.erase import erase_named
from engrain.write.transaction import changing

_MOST_REPEATS = 25
_MOST_SENTENCES = 200


def preview(scope: Scope, id: str, *, versions: bool, along: Sequence[str]) -> Erasure:
    """Erases in a transaction that is rolled back, so that the preview cannot differ from the real thing."""
    with changing(scope, dry_run=True) as change:
        cuts = erase_named(change, id, versions=versions, along=along)
        left = {row.seq: row.record.text for row in change.rows(cuts)}
    gone = {record.id for record in change.told(EventName.ERASED)}
    with scope.read() as reader:
        erased = sorted(filter(None, map(reader.row, gone)), key=lambda row: (row.record.id != id, row.seq))
        shortened = reader.rows(left)
    said = list(_statements([row.record for row in erased]))[:_MOST_SENTENCES]
    rid_of_it = [seq for seq, text in left.items() if not still_repeats(text, said)]
    found = repeats_of(scope, said, [*rid_of_it, *(row.seq for row in erased)], 2 * _MOST_REPEATS + 1)
    # A fact is erased from its message, so where both say it, the fact is the smaller thing to take along.
    quoted = {
        support.seq for row in found if row.derived and row.record.level is Level.FACT for support in row.supports
    }
    others = [scope.as_it_stands(row.record) for row in found if row.seq not in quoted]
    return Erasure(
        erased=tuple(scope.as_it_stands(row.record) for row in erased),
        cut=tuple(Cut(record=scope.as_it_stands(row.record), words=tuple(cuts[row.seq])) for row in shortened),
        others=tuple(others[:_MOST_REPEATS]),
        more_others=len(others) > _MOST_REPEATS or len(found) > 2 * _MOST_REPEATS,
    )


def _statements(erased: Sequence[Record]) -> Iterator[str]:
    """Yields the facts' words, and the sentences of the record that was named. Summaries only repeat those."""
    for fact in (record for record in erased if record.level is Level.FACT):
        yield fact.text
        if fact.topic and fact.value:
            # Others speak of a fact by its topic and value: "I am allergic to nuts" becomes "your nut allergy".
            yield f"{fact.topic.rpartition('/')[2].replace('_', ' ')} {fact.value}"
    for record in erased[:1]:
        yield from (record.text[start:end] for start, end in sentences(record.text) if record.level is not Level.FACT)
