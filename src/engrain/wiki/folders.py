"""Keeps track of the folders that a scope's wiki was written to, so that what is erased can be taken out of them."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote

from engrain.core.runtime import Runtime
from engrain.errors import ErasureIncomplete, InvalidInput, StoreBusy
from engrain.inputs import storable
from engrain.read.context.wiki import FOLDERS
from engrain.records import Level, Status
from engrain.wiki import storage, vault
from engrain.wiki.render import Site, as_file
from engrain.wiki.results import Written
from engrain.write.transaction import changing

_log = logging.getLogger("engrain")


def page_files(runtime: Runtime, scope: str) -> dict[str, str]:
    return {f"{page.name}.md": as_file(page) for page in Site(storage.current_pages(runtime, scope)).pages()}


def write(runtime: Runtime, scope: str, folder: Path, *, force: bool = False) -> Written:
    with _alone(runtime, scope):
        texts = page_files(runtime, scope)
        if texts and folder not in written_to(runtime, scope):
            with changing(runtime, scope) as change:
                storage.put_note(change, FOLDERS, str(folder), _seal(runtime, str(folder)))
        return vault.write_folder(folder, scope, texts, force=force)


def kept_folder(runtime: Runtime, scope: str) -> Path | None:
    """The one that the settings keep in step. "{scope}" in it gives each scope its own."""
    if not (setting := runtime.settings.wiki_folder):
        return None
    # Percent-encoding keeps two scopes from sharing a name, and ".." from leading elsewhere.
    return Path(setting.replace("{scope}", quote(scope, safe="").replace(".", "%2E"))).expanduser().resolve()


def keep_in_step(runtime: Runtime, scope: str) -> list[str]:
    """Returns the problems."""
    try:
        return list(write(runtime, scope, folder).problems) if (folder := kept_folder(runtime, scope)) else []
    except (InvalidInput, StoreBusy) as error:
        return [str(error)]


def written_to(runtime: Runtime, scope: str) -> list[Path]:
    with runtime.store.read(scope) as reader:
        notes = storage.notes(runtime.store, reader, FOLDERS)
    return [Path(name) for name, seal in notes.items() if seal == _seal(runtime, name)]


def refresh(runtime: Runtime, scope: str, folders: Iterable[Path]) -> list[str]:
    """Rewrites those that still hold this scope's pages. Returns what may still hold erased words."""
    problems: list[str] = []
    for folder in folders:
        try:
            with _alone(runtime, scope):
                if vault.read_ledger(folder).owner == vault.digest(scope):
                    problems += vault.write_folder(folder, scope, page_files(runtime, scope)).problems
        except (InvalidInput, StoreBusy) as error:
            problems.append(f"{folder}: {error}")
    return [f"{problem} It may still hold words that were removed." for problem in problems]


@contextmanager
def following(runtime: Runtime, scope: str, *, erased: bool) -> Iterator[None]:
    """Takes out of the folders any page that goes meanwhile. It is for `Memory`, which has no report to fill."""

    def page_seqs() -> list[int]:
        with runtime.store.read(scope) as reader:
            return reader.seqs(level=Level.PAGE, status=Status.ACTIVE)

    folders, before = written_to(runtime, scope), page_seqs()
    try:
        yield
    finally:
        problems = refresh(runtime, scope, folders) if erased or page_seqs() != before or not before else []
    if problems and erased:
        raise ErasureIncomplete(" ".join(["The records are erased.", *problems[:3]]))
    for problem in problems:
        _log.warning("%s", problem)


@contextmanager
def _alone(runtime: Runtime, scope: str) -> Iterator[None]:
    """Two writers would each take the other's files for a person's. The lock is not the scope's, which upkeep holds."""
    with runtime.store.exclusive(f"{scope}\n{FOLDERS}", wait=True) as had:
        if not had:
            raise StoreBusy("Another process is writing the wiki's folder. Write it again later.")
        yield


def _seal(runtime: Runtime, name: str) -> str:
    """Only this store can make it, so a note that came with an import names no folder to write to."""
    return str(runtime.store.key("wiki folder", storable(name)))
