"""Reads an export back."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache, partial
from itertools import chain, groupby, islice
from pathlib import Path, PurePath
from typing import Any, get_args

from engrain import inputs
from engrain.core.scope import Scope
from engrain.errors import InvalidInput
from engrain.exchange import entries
from engrain.exchange.erasures import (
    Holding,
    keep_tombstones,
    staged,
    take_scope_tombstones,
    take_tombstones,
    tombstones_of,
)
from engrain.exchange.export import export
from engrain.exchange.header import Header, is_export, read_hash, read_header
from engrain.exchange.merge import Merge
from engrain.exchange.names import is_kept_for
from engrain.records import Level
from engrain.store import encoding
from engrain.store.protocol import Row
from engrain.write import choices, fingerprints, scope_tombstones
from engrain.write.erase import erase_scope
from engrain.write.row_keys import keys_of
from engrain.write.scope_tombstones import ScopeTombstone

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


@dataclass(slots=True)
class Restored:
    added: int = 0
    skipped: int = 0
    early: int = 0
    erased: int = 0
    refused: int = 0
    """The records that were left out for having gone with their scope."""
    unembedded: dict[str, list[int]] = field(default_factory=dict)
    """By scope, the seqs of the new rows."""
    taken_from: str | None = None
    """For an export of one scope that went into the caller's, the scope that it was written from."""


def restore(
    scope: Scope,
    text: Text,
    complain: Complain,
    *,
    place: PurePath,
    redact: Redact,
    since: datetime | None,
    dry_run: bool,
    other_scopes: bool,
    on_purpose: bool,
) -> Restored:
    """Merges an export of one scope into `scope`, or one of a whole store into the scopes that it names.

    `place` is the file's path within what is imported. Where that is a whole export folder, each file goes into its
    own scope. With `on_purpose`, what went with its scope comes back.
    """
    first = next(_lines(text()))[1]
    header, done = read_header(first, scope.name), Restored()
    if header.named is None and not other_scopes:
        raise InvalidInput("This is an export of a whole store, and would write to other scopes. Export one scope.")
    if isinstance(header.named, str) and header.named != scope.name and is_kept_for(header.named, place):
        if not other_scopes:
            complain("line 1", "It would write to another scope. Import the folder of one scope.")
            return done
        scope = scope.sibling(inputs.scope(header.named))
        header = read_header(first, scope.name)
    elif header.named is not None:
        done.taken_from = str(header.named)
    striking = _striking(scope, text, header, on_purpose=on_purpose)
    emptied = _take_erasures(scope, header, done, dry_run=dry_run)
    every = _rows(scope, redact, _body(text), None if header.named is None else scope.name, complain)
    for name, of_scope in groupby(every, lambda row: row.record.scope):
        merge = Merge(scope.sibling(name), dry_run)
        with _without_erased(merge.scope, of_scope, striking.get(name), done) as rows:
            for batch in _batches(rows):
                recent = [row for row in batch if since is None or row.record.at >= since]
                done.early += len(batch) - len(recent)
                merge.take(recent)
        merge.finish()
        done.added, done.skipped = done.added + merge.added, done.skipped + merge.skipped
        done.unembedded |= {} if dry_run else {name: merge.new}
    for each in () if dry_run else emptied:
        erase_scope(each, merging=True)
    return done


def erase_in_file(scope: Scope, path: Path) -> None:
    """Takes what was erased in the scope out of another store's export of it. A file without any is left as it is."""
    text = partial(_text_of, path)

    def refuse(place: str, reason: str) -> None:
        raise InvalidInput(f"{path}, {place}: {reason} Mend or remove the file.")

    if not is_export(first := next(_lines(text()), (0, ""))[1]):
        refuse("line 1", "It is not the header of an export.")
    header = read_header(first, scope.name)._replace(named=scope.name)
    if holding := _striking(scope, text, header, refuse).get(scope.name):
        with staged(scope, _batches(_rows(scope, _leave, _body(text), scope.name, refuse)), holding) as (stage, _, _):
            keep_tombstones(stage, header.tombstones.get(scope.name, ()))
            scope_tombstones.keep(stage.store, header.emptied)
            export(stage.runtime, stage.name, path, "jsonl")


def tombstones_for_file(scope: Scope, path: Path) -> list[ScopeTombstone]:
    """Returns the erased scope's tombstones that an export of it carries, and one for all else that it has.

    It reads what it can of a damaged file, such as both sides of a conflict in git.
    """
    found, carried = set[int](), []
    for _, line in _lines(_text_of(path)):
        with suppress(ValueError, KeyError, TypeError, RecursionError):
            if is_export(line):
                header = read_header(line, scope.name)
                found.update(*header.tombstones.values())
                carried += header.emptied
            else:
                found.add(fingerprints.of_id(json.loads(line)["id"]))
    return carried + scope_tombstones.new(scope.name, found)


def _text_of(path: Path) -> Iterator[str]:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        yield from file


def _take_erasures(scope: Scope, header: Header, done: Restored, *, dry_run: bool) -> list[Scope]:
    """Applies the export's tombstones. Returns the scopes that lost records for having been erased whole."""
    for name, theirs in header.tombstones.items():
        done.erased += take_tombstones(scope.sibling(name), theirs, dry_run=dry_run)
    by_scope, emptied = defaultdict(list), []
    for tombstone in header.emptied:
        by_scope[tombstone.scope].append(tombstone)
    for each in map(scope.sibling, scope.store.scopes() if by_scope else ()):
        given = by_scope.pop(scope_tombstones.hash_of(each.name), None)
        if given and (count := take_scope_tombstones(each, given, dry_run=dry_run)):
            done.erased += count
            emptied.append(each)
    scope_tombstones.keep(scope.store, () if dry_run else chain.from_iterable(by_scope.values()))
    return emptied


def _striking(
    scope: Scope, text: Text, header: Header, complain: Complain | None = None, *, on_purpose: bool = False
) -> dict[str, Holding]:
    """Returns what holds against the export, for each scope of which it has something erased."""
    known = {(each.scope, each.id) for each in header.emptied}

    # Asked by name, since the store lists no scope of which only tombstones are left.
    @cache
    def holding(name: str) -> Holding:
        theirs = header.tombstones.get(name, set())
        unseen = (each for each in scope_tombstones.stored(scope.store, name) if (each.scope, each.id) not in known)
        return Holding(
            fingerprints.against(theirs | tombstones_of(scope.sibling(name)), known=theirs),
            set() if on_purpose else set[int]().union(*(each.fingerprints for each in unseen)),
        )

    into = None if header.named is None else scope.name
    if into and not any(holding(into)):
        return {}
    rows = _rows(scope, _leave, _body(text), into, complain or _leave)
    return {
        name: holding(name)
        for name, of_scope in groupby(rows, lambda row: row.record.scope)
        if any(holding(name)) and any(fingerprints.struck(of_scope, holding(name).erased | holding(name).emptied))
    }


@contextmanager
def _without_erased(
    scope: Scope, rows: Iterator[Row], holding: Holding | None, done: Restored
) -> Iterator[Iterator[Row]]:
    """Yields the rows as they would be had their store seen the tombstones, and counts what is left out."""
    if not holding:
        yield rows
        return
    with staged(scope, _batches(rows), holding) as (stage, lost, refused), closing(entries.rows_of(stage)) as left:
        done.skipped, done.refused = done.skipped + lost, done.refused + refused
        yield (entries.row_of(entries.entry_of(row), stage.name) for row in left)


def _leave(*_: object) -> None:
    """Neither redacts nor complains."""


def _body(text: Text) -> Iterator[tuple[int, str]]:
    return islice(_lines(text()), 1, None)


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
            read_hash(row.detail["fingerprint"])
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
        if (size := size + len(rest)) <= (_LONGEST_LINE if number else _LONGEST_HEADER):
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
