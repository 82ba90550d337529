"""Knows the files that Engrain wrote for people. Taken in again, they would keep words that are later erased."""

import json
from pathlib import Path

LEDGER = ".engrain-wiki.json"
NOT_FOR_IMPORT = (
    "It is Engrain's own Markdown or CSV export, which is for reading. To import, use the JSON Lines export."
)

_OPENINGS = ("<!-- Exported by Engrain -->", "scope,id,level,kind,status,at,valid_from,")


def is_readable_export(head: str) -> bool:
    """A spreadsheet may have saved it again, with other quotes and separators."""
    return head[:200].lstrip("\ufeff \n").replace('"', "").replace(";", ",").replace("\t", ",").startswith(_OPENINGS)


def wiki_pages(folder: Path) -> set[str]:
    """The paths of the pages that a wiki wrote to the folder."""
    try:
        names = json.loads((folder / LEDGER).read_bytes())["files"] if (folder / LEDGER).is_file() else ()
        return {str(folder / name) for name in names}
    except (OSError, ValueError, KeyError, TypeError, RecursionError):
        return set()
