"""Reads an export back."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from datetime import datetime
from functools import cache, partial
from itertools import chain, groupby, islice
from pathlib import Path
from typing import Any, NamedTuple, get_args

from engrain import inputs
from engrain.core.scope import Scope
from engrain.errors import InvalidInput
from engrain.exchange import entries
from engrain.exchange.erasures import keep_tombstones, staged, take_tombstones, tombstones_of
from engrain.exchange.export import export
from engrain.exchange.merge import Merge
from engrain.records import Level
from engrain.store import encoding
from engrain.store.protocol import Row
from engrain.write import choices, fingerprints
from engrain.write.row_keys import keys_of

_HEADER = re.compile(r'\{(\s*"scope"\s*:[^\n]{1,2000},)?\s*"engrain"\s*:\s*\d')
_TOMBSTONE = re.compile("[0-7][0-9a-f]{15}")
_BATCH_ROWS = 1000
_BATCH_CHARACTERS = 2_000_000
_LONGEST_LINE = 64_000_000

Text = Callable[[], Iterable[str]]
"""Gives the export in pieces, from its start."""
Complain = Callable[[str, str], object]
"""Takes a place in the file, and what is wrong there."""
Redact = Callable[[Row], None]
"""Takes the secrets out of a row, in place."""


class Restored(NamedTuple):
    added: int
    skipped: int
    early: int
    erased: int
    unembedded: dict[str, list[int]]
    """By scope, the seqs of the new rows."""


def is_export(head: str) -> bool:
    return bool(_HEADER.match(head))


class _Header(NamedTuple):
    into: str | None
    """The scope that takes it, or `None` for an export of a whole store."""
    tombstones: dict[str, set[int]]


def restore(
    scope: Scope,
    text: Text,
    complain: Complain,
    *,
    redact: Redact,
    since: datetime | None,
    dry_run: bool,
    other_scopes: bool,
) -> Restored:
    """Merges an export of one scope into `scope`, or one of a whole store into the scopes that it names."""
    header = _read_header(next(_lines(text()))[1], scope.name)
    if header.into is None and not other_scopes:
        raise InvalidInput("This is an export of a whole store, and would write to other scopes. Export one scope.")
    striking = _striking(scope, text, header)
    erased = sum(
        take_tombstones(scope.sibling(name), theirs, dry_run=dry_run) for name, theirs in header.tombstones.items()
    )
    added = skipped = early = 0
    unembedded = {}
    every = _rows(scope, redact, _body(text), header.into, complain)
    for name, of_scope in groupby(every, lambda row: row.record.scope):
        merge = Merge(scope.sibling(name), dry_run)
        with _without_erased(merge, of_scope, striking.get(name)) as rows:
            for batch in _batches(rows):
                recent = [row for row in batch if since is None or row.record.at >= since]
                early += len(batch) - len(recent)
                merge.take(recent)
        merge.finish()
        added, skipped, unembedded[name] = added + merge.added, skipped + merge.skipped, merge.new
    return Restored(added, skipped, early, erased, {} if dry_run else unembedded)


def erase_in_file(scope: Scope, path: Path) -> None:
    """Takes what was erased in the scope out of another store's export of it. A file without any is left as it is."""
    text = partial(_text_of, path)

    def refuse(place: str, reason: str) -> None:
        raise InvalidInput(f"{path}, {place}: {reason} Mend or remove the file.")

    if not is_export(first := next(_lines(text()), (0, ""))[1]):
        refuse("line 1", "It is not the header of an export.")
    header = _read_header(first, scope.name)._replace(into=scope.name)
    if striking := _striking(scope, text, header, refuse).get(scope.name):
        with staged(scope, _batches(_rows(scope, _leave, _body(text), scope.name, refuse)), striking) as (stage, _):
            keep_tombstones(stage, header.tombstones.get(scope.name, ()))
            export(stage.runtime, stage.name, path, "jsonl")


def tombstones_for_file(scope: Scope, path: Path) -> set[int]:
    """Returns the tombstones that an export of the scope carries, and one for the id of each of its records.

    It reads what it can of a damaged file, such as both sides of a conflict in git.
    """
    found = set[int]()
    for _, line in _lines(_text_of(path)):
        with suppress(ValueError, KeyError, TypeError, RecursionError):
            if is_export(line):
                found.update(*_read_header(line, scope.name).tombstones.values())
            else:
                found.add(fingerprints.of_id(json.loads(line)["id"]))
    return found


def _text_of(path: Path) -> Iterator[str]:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        yield from file


def _striking(scope: Scope, text: Text, header: _Header, complain: Complain | None = None) -> dict[str, set[int]]:
    """Returns the tombstones that hold against the export, for each scope of which it has something erased."""

    # Asked by name, since the store lists no scope of which only tombstones are left.
    @cache
    def holding(name: str) -> set[int]:
        theirs = header.tombstones.get(name, set())
        return fingerprints.against(theirs | tombstones_of(scope.sibling(name)), known=theirs)

    if header.into and not holding(header.into):
        return {}
    rows = _rows(scope, _leave, _body(text), header.into, complain or _leave)
    return {
        name: holding(name)
        for name, of_scope in groupby(rows, lambda row: row.record.scope)
        if holding(name) and any(fingerprints.struck(of_scope, holding(name)))
    }


@contextmanager
def _without_erased(merge: Merge, rows: Iterator[Row], tombstones: set[int] | None) -> Iterator[Iterator[Row]]:
    """Yields the rows as they would be had their store seen the tombstones. What is left out counts as skipped."""
    if not tombstones:
        yield rows
        return
    with staged(merge.scope, _batches(rows), tombstones) as (stage, lost), closing(entries.rows_of(stage)) as left:
        merge.skipped += lost
        yield (entries.row_of(entries.entry_of(row), stage.name) for row in left)


def _leave(*_: object) -> None:
    """Neither redacts nor complains."""


def _body(text: Text) -> Iterator[tuple[int, str]]:
    return islice(_lines(text()), 1, None)


def _read_header(line: str, scope: str) -> _Header:
    try:
        header = json.loads(line)
        if header["engrain"] > entries.FORMAT:
            raise InvalidInput(
                f"The export has format {header['engrain']}, newer than this Engrain reads. Upgrade Engrain."
            )
        into = None if header.get("scope") is None else scope
        erased = {scope: header.get("erased", [])} if into else header.get("erased", {})
        return _Header(into, {inputs.scope(name): set(map(_tombstone, given)) for name, given in erased.items()})
    except InvalidInput:
        raise
    except (ValueError, TypeError, AttributeError, RecursionError) as error:
        raise InvalidInput("The export's first line is damaged. It must be JSON Lines, as it was written.") from error


def _tombstone(text: str) -> int:
    if not _TOMBSTONE.fullmatch(text):
        raise ValueError(text)
    return int(text, 16)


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
            _tombstone(row.detail["fingerprint"])
        max(choices.NEVER, *(choices.made_at(row, choice) for choice in get_args(choices.Choice)))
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
