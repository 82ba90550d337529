"""Reads an export back."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from itertools import chain, groupby
from typing import Any, NamedTuple

from engrain import inputs
from engrain.core.scope import Scope
from engrain.errors import InvalidInput
from engrain.exchange import entries
from engrain.exchange.merge import Merge
from engrain.records import Level
from engrain.store import encoding
from engrain.store.protocol import Row
from engrain.write.row_keys import keys_of

_HEADER = re.compile(r'\{(\s*"scope"\s*:[^\n]{1,2000},)?\s*"engrain"\s*:\s*\d')
_BATCH_ROWS = 1000
_BATCH_CHARACTERS = 2_000_000
_LONGEST_LINE = 64_000_000

Complain = Callable[[str, str], object]
"""Takes a place in the file, and what is wrong there."""
Redact = Callable[[Row], None]
"""Takes the secrets out of a row, in place."""


class Restored(NamedTuple):
    added: int
    skipped: int
    early: int
    unembedded: dict[str, list[int]]
    """By scope, the seqs of the new rows."""


def is_export(head: str) -> bool:
    return bool(_HEADER.match(head))


def restore(
    scope: Scope,
    pieces: Iterable[str],
    complain: Complain,
    *,
    redact: Redact,
    since: datetime | None,
    dry_run: bool,
    other_scopes: bool,
) -> Restored:
    """An export of one scope goes into `scope`; one of a whole store, into the scopes that it names."""
    lines = _lines(pieces)
    whole_store = _read_header(next(lines)[1])
    if whole_store and not other_scopes:
        raise InvalidInput("This is an export of a whole store, and would write to other scopes. Export one scope.")
    added = skipped = early = 0
    unembedded = {}
    rows = _rows(scope, redact, lines, None if whole_store else scope.name, complain)
    for name, of_scope in groupby(rows, lambda row: row.record.scope):
        merge = Merge(scope.sibling(name), dry_run)
        for batch in _batches(of_scope):
            recent = [row for row in batch if since is None or row.record.at >= since]
            early += len(batch) - len(recent)
            merge.take(recent)
        merge.finish()
        added, skipped, unembedded[name] = added + merge.added, skipped + merge.skipped, merge.new
    return Restored(added, skipped, early, {} if dry_run else unembedded)


def _read_header(line: str) -> bool:
    try:
        header = json.loads(line)
    except (ValueError, RecursionError) as error:
        raise InvalidInput("The export's first line is damaged. It must be JSON Lines, as it was written.") from error
    if header["engrain"] > entries.FORMAT:
        raise InvalidInput(
            f"The export has format {header['engrain']}, newer than this Engrain reads. Upgrade Engrain."
        )
    return header.get("scope") is None


def _rows(
    scope: Scope, redact: Redact, lines: Iterator[tuple[int, str]], into: str | None, complain: Complain
) -> Iterator[Row]:
    ended, number = False, 1
    for number, line in lines:
        try:
            entry = json.loads(line)
            if not (ended := entry == {"end": True}):
                yield _checked(scope, redact, entry, into)
        except InvalidInput as error:
            complain(f"line {number}", str(error))
        except (ValueError, RecursionError):
            complain(f"line {number}", "It is not JSON, or is cut off.")
            ended = True  # Already said.
    if not ended:
        complain(f"line {number}", "The export ends early. Import it again once it is whole.")


def _checked(scope: Scope, redact: Redact, entry: Any, into: str | None) -> Row:
    if not isinstance(entry, dict):
        raise InvalidInput("It is not a record.")
    row = entries.row_of(entry, into or inputs.scope(entry.get("scope")))
    if "job" in row.detail:
        raise InvalidInput("It is a server's note on an upload, which no export holds.")
    if row.derived and row.record.level is Level.FACT and not row.supports:
        raise InvalidInput("It was derived from other records, but names none.")
    try:
        redact(row)
        list(keys_of(scope.store, row))
        encoding.columns(row)
    except (TypeError, ValueError, KeyError, AttributeError) as error:
        raise InvalidInput(f'Its "detail" is damaged ({error}).') from error
    return row


def _lines(pieces: Iterable[str]) -> Iterator[tuple[int, str]]:
    """Those that are not blank, with their numbers. One past the limit is cut short, and so is not JSON."""
    number, held, size = 0, list[str](), 0
    for piece in chain(pieces, ["\n"]):
        *ends, rest = piece.split("\n")
        for end in ends:
            number += 1
            if line := "".join([*held, end]).strip():
                yield number, line
            held, size = [], 0
        if (size := size + len(rest)) <= _LONGEST_LINE:
            held.append(rest)


def _batches(rows: Iterable[Row]) -> Iterator[list[Row]]:
    batch, characters = list[Row](), 0
    for row in rows:
        batch.append(row)
        characters += len(row.record.text)
        if len(batch) >= _BATCH_ROWS or characters >= _BATCH_CHARACTERS:
            yield batch
            batch, characters = [], 0
    if batch:
        yield batch
