"""Keeps track of the folders that a scope's wiki was written to, so that what is erased can be taken out of them."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote

from engrain.core.scope import Scope
from engrain.errors import ErasureIncomplete, InvalidInput, StoreBusy
from engrain.inputs import storable
from engrain.read.context.wiki import FOLDERS
from engrain.records import Level, Status
from engrain.wiki import storage, vault
from engrain.wiki.render import Site, as_file
from engrain.wiki.results import Written
from engrain.write.transaction import changing

_log = logging.getLogger("engrain")


def page_files(scope: Scope) -> dict[str, str]:
    return {f"{page.name}.md": as_file(page) for page in Site(storage.current_pages(scope)).pages()}


def write(scope: Scope, folder: Path, *, force: bool = False) -> Written:
    with _alone(scope):
        texts = page_files(scope)
        if texts and folder not in written_to(scope):
            with changing(scope) as change:
                storage.put_note(change, FOLDERS, str(folder), _seal(scope, str(folder)))
        return vault.write_folder(folder, scope.name, texts, force=force)


def kept_folder(scope: Scope) -> Path | None:
    """The one that the settings keep in step. "{scope}" in it gives each scope its own."""
    if not (setting := scope.settings.wiki_folder):
        return None
    # Percent-encoding keeps two scopes from sharing a name, and ".." from leading elsewhere.
    return Path(setting.replace("{scope}", quote(scope.name, safe="").replace(".", "%2E"))).expanduser().resolve()


def keep_in_step(scope: Scope) -> list[str]:
    """Returns the problems."""
    try:
        return list(write(scope, folder).problems) if (folder := kept_folder(scope)) else []
    except (InvalidInput, StoreBusy) as error:
        return [str(error)]


def written_to(scope: Scope) -> list[Path]:
    with scope.read() as reader:
        notes = storage.notes(scope.store, reader, FOLDERS)
    return [Path(name) for name, seal in notes.items() if seal == _seal(scope, name)]


def refresh(scope: Scope, folders: Iterable[Path]) -> list[str]:
    """Rewrites those that still hold this scope's pages. Returns what may still hold erased words."""
    problems: list[str] = []
    for folder in folders:
        try:
            with _alone(scope):
                if vault.checksums_in(folder).owner == vault.digest(scope.name):
                    problems += vault.write_folder(folder, scope.name, page_files(scope)).problems
        except (InvalidInput, StoreBusy) as error:
            problems.append(f"{folder}: {error}")
    return [f"{problem} It may still hold words that were removed." for problem in problems]


@contextmanager
def following(scope: Scope, *, erased: bool) -> Iterator[None]:
    """Takes out of the folders any page that goes meanwhile. It is for `Memory`, which has no report to fill."""

    def page_seqs() -> list[int]:
        with scope.read() as reader:
            return reader.seqs(level=Level.PAGE, status=Status.ACTIVE)

    folders, before = written_to(scope), page_seqs()
    try:
        yield
    finally:
        problems = refresh(scope, folders) if erased or page_seqs() != before or not before else []
    if problems and erased:
        raise ErasureIncomplete(" ".join(["The records are erased.", *problems[:3]]))
    for problem in problems:
        _log.warning("%s", problem)


@contextmanager
def _alone(scope: Scope) -> Iterator[None]:
    """Two writers would each take the other's files for a person's. The lock is not the scope's, which upkeep holds."""
    with scope.store.exclusive(f"{scope.name}\n{FOLDERS}", wait=True) as had:
        if not had:
            raise StoreBusy("Another process is writing the wiki's folder. Write it again later.")
        yield


def _seal(scope: Scope, name: str) -> str:
    """Only this store can make it, so a note that came with an import names no folder to write to."""
    return str(scope.store.key("wiki folder", storable(name)))
