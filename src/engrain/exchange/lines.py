"""Reads the lines of an export into checked rows."""

import json
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import Any, get_args

from engrain import inputs
from engrain.core.scope import Scope
from engrain.errors import InvalidInput
from engrain.exchange import entries
from engrain.exchange.header import read_hash
from engrain.records import Level
from engrain.store import encoding
from engrain.store.protocol import Row
from engrain.write import choices
from engrain.write.row_keys import keys_of

_BATCH_ROWS = 1000
_BATCH_CHARACTERS = 2_000_000
_LONGEST_LINE = 64_000_000
# The first line has the tombstones, which take 40 characters for each message that was ever erased.
_LONGEST_HEADER = 2_000_000_000

Text = Callable[[], Iterable[str]]
"""Gives the export in pieces, from its start."""
Complain = Callable[[str, str], object]
"""Takes a place in the file, and what is wrong there."""
Redact = Callable[[Row], None]
"""Takes the secrets out of a row, in place."""


def leave(*_: object) -> None:
    """Neither redacts nor complains."""


def body_of(text: Text) -> Iterator[tuple[int, str]]:
    return islice(numbered_lines(text()), 1, None)


def rows_in(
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
    if not entries.NOT_EXPORTED.isdisjoint(row.detail):
        raise InvalidInput("It is a store's own note, which no export holds.")
    if row.derived and row.record.level is Level.FACT and not row.supports:
        raise InvalidInput("It was derived from other records, but names none.")
    try:
        redact(row)
        list(keys_of(scope.store, row))
        if "item" in row.detail:
            inputs.text(row.detail["item"]["value"], "An item's value", limit=_LONGEST_LINE)
        if "fingerprint" in row.detail:
            read_hash(row.detail["fingerprint"])
        max(choices.NEVER, *(choices.made_at(row, choice) for choice in get_args(choices.Choice)))
        encoding.columns(row)
    except (TypeError, ValueError, KeyError, AttributeError) as error:
        raise InvalidInput(f'Its "detail" is damaged ({error}).') from error
    return row


def numbered_lines(pieces: Iterable[str]) -> Iterator[tuple[int, str]]:
    """Those that are not blank, with their numbers. One past the limit is cut short, and so is not JSON."""
    number, held, size = 0, list[str](), 0
    for piece in chain(pieces, ["\n"]):
        *ends, rest = piece.split("\n")
        for end in ends:
            number += 1
            if line := "".join([*held, end]).strip():
                yield number, line
            held, size = [], 0
        if (size := size + len(rest)) <= (_LONGEST_LINE if number else _LONGEST_HEADER):
            held.append(rest)


def in_batches(rows: Iterable[Row]) -> Iterator[list[Row]]:
    batch, characters = list[Row](), 0
    for row in rows:
        batch.append(row)
        characters += len(row.record.text)
        if len(batch) >= _BATCH_ROWS or characters >= _BATCH_CHARACTERS:
            yield batch
            batch, characters = [], 0
    if batch:
        yield batch
