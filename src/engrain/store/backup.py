"""A consistent copy of a live store, as a SQLite file."""

import os
from contextlib import closing
from pathlib import Path

from engrain.drafts import draft_folder, replacing
from engrain.errors import InvalidInput, StoreError
from engrain.store.copying import copy_store
from engrain.store.open_files import OpenFiles
from engrain.store.protocol import Store
from engrain.store.sqlite import SqliteStore


def back_up(store: Store, path: str | os.PathLike[str], *, overwrite: bool) -> Path:
    """Copies the store to a file, and returns its path. The file appears only once it is whole and checked."""
    target = backup_target(path, store.location, overwrite=overwrite)
    try:
        with draft_folder(target.parent, store=store.location) as folder, replacing(target, folder) as draft:
            draft.touch(0o600)
            if isinstance(store, SqliteStore):
                store.snapshot_into(draft)
            with closing(SqliteStore(str(draft))) as copy:
                if not isinstance(store, SqliteStore):
                    copy_store(store, copy)
                copy.scrub()
                if faults := copy.check():
                    raise StoreError(f"The backup is not sound ({faults[0]}). Run `engrain doctor` on the store.")
    except OSError as error:
        raise StoreError(
            f"Cannot write {target}: {error.strerror}. Choose a folder that exists and has room."
        ) from error
    return target


def backup_target(path: str | os.PathLike[str], store: str, *, overwrite: bool) -> Path:
    """Returns the real path, if a backup of the store at that location may be written there."""
    target = Path(path).expanduser().resolve()
    if str(target) == store or Path(f"{target}-wal").exists() or (target.exists() and target.stat() in OpenFiles()):
        raise InvalidInput(f"{target} is a store that is in use. Name a new file.")
    if target.exists() and not (overwrite and target.is_file()):
        raise InvalidInput(f"{target} already exists. Name a new file, or ask to overwrite it.")
    return target
