"""Keeps what was erased or forgotten out of a document that is read again, though its file still has it.

A document's turns are keyed hashes: of its name, of its passages, and of each line that the user removed. A removed
line stays out of that document, and of any that has the same file name or shares a passage with it, which covers a
file that was moved or copied. Written anew in another note, it is stored.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence

from engrain.core import keys
from engrain.records import Level
from engrain.store.protocol import Row, Turn
from engrain.text.passages import Span
from engrain.write import provenance
from engrain.write.facts.build import said_in
from engrain.write.transaction import Change

# A line less its indent, bullet and check box, so that moving or ticking it makes no other line of it.
_LINE = re.compile(r"^[ \t\xa0>]*+(?:(?:[-*+]|\d{1,9}[.)])[ \t\xa0]++(?:\[.\][ \t\xa0]++)?)?(.*\S)", re.MULTILINE)


def lines_in(text: str, spans: Sequence[Span] | None = None) -> dict[str, list[Span]]:
    """Returns the spans of the lines that have words, by their plain form. With `spans`, only lines that they touch."""
    found: dict[str, list[Span]] = {}
    for line in _LINE.finditer(text):
        touched = spans is None or any(start < line.end(1) and line.start(1) < end for start, end in spans)
        if touched and provenance.has_words(line[1]):
            found.setdefault(keys.plain(line[1]), []).append(line.span(1))
    return found


def mark(change: Change, document: int, marks: Iterable[int], cause: Row | None = None) -> None:
    length = change.writer.session_length(document)
    seq = cause.seq if cause else None
    change.writer.put_turns([Turn(document, at, key, None, seq) for at, key in enumerate(marks, length)])


def bury(change: Change, row: Row) -> list[tuple[Row, list[Span]]]:
    """Keeps a passage's lines, or those that state a fact, out of its document while the row is forgotten or gone.

    Returns where those lines are: in the passages that the fact stands on, and in the document's earlier versions.
    """
    stated: list[tuple[Row, list[Span] | None]] = [(row, None)]
    if row.record.level is Level.FACT:
        stated = [(source, provenance.spans_in(source, row)) for source in change.sources(row)]
    places: list[tuple[Row, list[Span]]] = []
    removed: defaultdict[int, set[str]] = defaultdict(set)
    for passage, spans in stated:
        if passage.record.level is Level.PASSAGE:
            removed[passage.session_key].update(lines_in(said_in(passage), spans))
            places += [(passage, spans)] if spans else []
    for document, lines in removed.items():
        mark(change, document, [_key(change, line) for line in sorted(lines)], row)
        for earlier in change.find(keys.passages(change.store, document, retired=True)):
            found = lines_in(said_in(earlier))
            if shared := [span for line in lines & found.keys() for span in found[line]]:
                places.append((earlier, shared))
    return places


def buried(
    change: Change, document: int, marks: Collection[int], texts: Sequence[str], *, despite: Collection[int] = ()
) -> Iterator[list[Span]]:
    """Yields the spans to leave out of each text. `despite` are seqs of forgotten rows that hide their own words."""
    lines = [{_key(change, line): spans for line, spans in lines_in(text).items()} for text in texts]
    turns = change.writer.turns({key for found in lines for key in found})
    forgotten = {row.seq for row in change.rows({t.seq for t in turns if t.seq}) if provenance.hides(row)}
    turns = [turn for turn in turns if turn.seq is None or (turn.seq in forgotten and turn.seq not in despite)]
    kin = {one for one in {turn.session for turn in turns} if one == document or change.writer.turns(marks, one)}
    gone = {turn.key for turn in turns if turn.session in kin}
    for found in lines:
        yield [span for key in found.keys() & gone for span in found[key]]


def _key(change: Change, line: str) -> int:
    return change.store.key("removed line", line)
