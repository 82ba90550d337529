"""Carries an erasure into the files that other stores keep in an export folder."""

import json
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from engrain.core.scope import Scope
from engrain.errors import InvalidInput
from engrain.exchange.erasures import (
    keep_tombstones,
    staged,
)
from engrain.exchange.export import export
from engrain.exchange.header import is_export, read_header
from engrain.exchange.lines import body_of, in_batches, leave, numbered_lines, rows_in
from engrain.exchange.reading import held_against
from engrain.write import fingerprints, scope_tombstones
from engrain.write.scope_tombstones import ScopeTombstone


def erase_in_file(scope: Scope, path: Path) -> None:
    """Takes what was erased in the scope out of another store's export of it. A file without any is left as it is."""
    text = partial(_text_of, path)

    def refuse(place: str, reason: str) -> None:
        raise InvalidInput(f"{path}, {place}: {reason} Mend or remove the file.")

    if not is_export(first := next(numbered_lines(text()), (0, ""))[1]):
        refuse("line 1", "It is not the header of an export.")
    header = read_header(first, scope.name)._replace(named=scope.name)
    if holding := held_against(scope, text, header, refuse).get(scope.name):
        batches = in_batches(rows_in(scope, leave, body_of(text), scope.name, refuse))
        with staged(scope, batches, holding) as (stage, _, _):
            keep_tombstones(stage, header.tombstones.get(scope.name, ()))
            scope_tombstones.keep(stage.store, header.emptied)
            export(stage.runtime, stage.name, path, "jsonl")


def tombstones_for_file(scope: Scope, path: Path) -> list[ScopeTombstone]:
    """Returns the erased scope's tombstones that an export of it carries, and one for all else that it has.

    It reads what it can of a damaged file, such as both sides of a conflict in git.
    """
    found, carried = set[int](), []
    for _, line in numbered_lines(_text_of(path)):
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
