"""Where records are kept. All SQL lives here.

The names in `__all__` are for a store of your own. They are provisional, and may change between releases.
"""

import os
from pathlib import Path

from engrain.drafts import sweep_for
from engrain.errors import InvalidInput
from engrain.extras import missing_extra
from engrain.store.protocol import (
    Count,
    Hold,
    IndexRow,
    Reader,
    Row,
    Scanner,
    Selection,
    SessionSpan,
    Space,
    Store,
    StoredKey,
    Support,
    Turn,
    Version,
    Writer,
)
from engrain.store.sqlite import SqliteStore
from engrain.store.sqlite_connections import IN_MEMORY

__all__ = [
    "Count",
    "Hold",
    "IndexRow",
    "Reader",
    "Row",
    "Scanner",
    "Selection",
    "SessionSpan",
    "Space",
    "Store",
    "StoredKey",
    "Support",
    "Turn",
    "Version",
    "Writer",
    "open_store",
]


def open_store(path: str | os.PathLike[str] | Store, *, busy_timeout: float = 30) -> Store:
    """Opens a file, ":memory:" or a PostgreSQL URL, creating or upgrading its tables."""
    if not isinstance(path, str | os.PathLike):
        if not hasattr(path, "set_space"):
            raise InvalidInput(f"path must be a file's path, an address or a store, not {type(path).__name__}.")
        return path
    location = os.fspath(path)
    if location.startswith(("postgresql://", "postgres://")):
        try:
            from engrain.store.postgres import PostgresStore
        except ImportError as error:
            raise missing_extra("A postgresql:// address", "postgres") from error
        return PostgresStore(location, busy_timeout=busy_timeout)
    if "://" in location or not location.strip() or "\0" in location:
        shown = f"{location.partition('://')[0]}://…" if "://" in location else location
        raise InvalidInput(f'Cannot open {shown!r}. Give a file\'s path, ":memory:" or a postgresql:// address.')
    if location != IN_MEMORY:
        # Resolved now, so that later connections find the same file after a change of directory.
        location = str(Path(location).expanduser().resolve())
        sweep_for(location)
    return SqliteStore(location, busy_timeout=busy_timeout)
