"""An export's first line. The tombstones are in it, so that they apply before any record."""

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from engrain import inputs
from engrain.core.scope import Scope
from engrain.errors import InvalidInput
from engrain.exchange import entries
from engrain.exchange.erasures import tombstones_of
from engrain.store.protocol import Store
from engrain.write import scope_tombstones
from engrain.write.scope_tombstones import ScopeTombstone

_HEADER = re.compile(r'\{(\s*"scope"\s*:[^\n]{1,2000},)?\s*"engrain"\s*:\s*\d')
_HASH = re.compile("[0-7][0-9a-f]{15}")


class Header(NamedTuple):
    named: object
    """The scope that it was written from, or `None` for a whole store."""
    tombstones: dict[str, set[int]]
    """Those of records, by the scope that takes them."""
    emptied: list[ScopeTombstone]


def is_export(head: str) -> bool:
    return bool(_HEADER.match(head))


def header_for(store: Store, name: str | None, scopes: Sequence[Scope]) -> dict[str, Any]:
    """Returns the header of an export of the scope of that name, or with `None` of the whole store."""
    erased = {scope.name: _written(found) for scope in scopes if (found := tombstones_of(scope))}
    emptied = [
        {"id": f"{each.id:016x}", "scope": f"{each.scope:016x}", "erased": _written(each.fingerprints)}
        for each in scope_tombstones.stored(store, name)
    ]
    tombstones = {"erased": erased.get(name) if name else erased, "erased_scopes": emptied}
    header = {"engrain": entries.FORMAT, "scope": name}
    return header | {field: value for field, value in tombstones.items() if value}


def read_header(line: str, scope: str) -> Header:
    """Reads the line for that scope, which takes the export unless it is of a whole store."""
    try:
        header = json.loads(line)
        if header["engrain"] > entries.FORMAT:
            raise InvalidInput(
                f"The export has format {header['engrain']}, newer than this Engrain reads. Upgrade Engrain."
            )
        whole = header.get("scope") is None
        erased = header.get("erased", {}) if whole else {scope: header.get("erased", [])}
        emptied = [
            ScopeTombstone(
                read_hash(each["id"]),
                read_hash(each["scope"]) if whole else scope_tombstones.hash_of(scope),
                frozenset(map(read_hash, each["erased"])),
            )
            for each in header.get("erased_scopes", [])
        ]
        tombstones = {inputs.scope(name): set(map(read_hash, given)) for name, given in erased.items()}
        return Header(header.get("scope"), tombstones, emptied)
    except InvalidInput:
        raise
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError) as error:
        raise InvalidInput("The export's first line is damaged. It must be JSON Lines, as it was written.") from error


def read_hash(text: str) -> int:
    if not _HASH.fullmatch(text):
        raise ValueError(text)
    return int(text, 16)


def _written(hashes: frozenset[int] | set[int]) -> list[str]:
    return [f"{each:016x}" for each in sorted(hashes)]
