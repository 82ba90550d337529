"""Tracks the folders that a scope's wiki was written to, so that erased text can be removed from them."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote

from engrain.core.scope import Scope
from engrain.errors import InvalidInput, StoreBusy
from engrain.inputs import storable
from engrain.read.context.wiki import FOLDERS
from engrain.wiki import storage, vault
from engrain.wiki.render import Site, as_file
from engrain.wiki.results import Written
from engrain.write.transaction import changing


def page_files(scope: Scope) -> dict[str, str]:
    return {f"{page.name}.md": as_file(page) for page in Site(storage.current_pages(scope)).pages()}


def write(scope: Scope, folder: Path, *, force: bool = False) -> Written:
    with _folder_lock(scope):
        texts = page_files(scope)
        if texts and folder not in written_to(scope):
            with changing(scope) as change:
                storage.put_note(change, FOLDERS, str(folder), _signature(scope, str(folder)))
        return vault.write_folder(folder, scope.name, texts, force=force)


def configured_folder(scope: Scope) -> Path | None:
    """Returns the folder of the setting `wiki_folder`, if any. "{scope}" in it gives each scope its own."""
    if not (setting := scope.settings.wiki_folder):
        return None
    # Percent-encoding keeps two scopes from sharing a name, and ".." from leading elsewhere.
    return Path(setting.replace("{scope}", quote(scope.name, safe="").replace(".", "%2E"))).expanduser().resolve()


def update_configured(scope: Scope) -> list[str]:
    """Writes the pages to the configured folder, if any, and returns the problems."""
    try:
        return list(write(scope, folder).problems) if (folder := configured_folder(scope)) else []
    except (InvalidInput, StoreBusy) as error:
        return [str(error)]


def start_configured(scope: Scope) -> list[str]:
    """Does what `update_configured` does, unless the folder holds the scope's pages already and so follows them."""
    folder = configured_folder(scope)
    return [] if folder and owners(scope).get(folder) == vault.digest(scope.name) else update_configured(scope)


def written_to(scope: Scope) -> list[Path]:
    with scope.read() as reader:
        notes = storage.notes(scope.store, reader, FOLDERS)
    return [Path(name) for name, signature in notes.items() if signature == _signature(scope, name)]


def owners(scope: Scope) -> dict[Path, str]:
    """Returns the folders that were written to, each with the digest of the scope whose pages it holds, if any."""
    return {folder: vault.checksums_in(folder).owner for folder in written_to(scope)}


def refresh(scope: Scope, folders: Mapping[Path, str]) -> list[str]:
    """Rewrites the folders that hold this scope's pages. Returns a problem for each file that it could not.

    It takes what `owners` gave before the change, as a folder whose pages have all gone meanwhile names no owner.
    """
    problems: list[str] = []
    for folder, owner in folders.items():
        try:
            with _folder_lock(scope):
                if (vault.checksums_in(folder).owner or owner) == vault.digest(scope.name):
                    problems += vault.write_folder(folder, scope.name, page_files(scope)).problems
        except (InvalidInput, StoreBusy) as error:
            problems.append(f"{folder}: {error}")
    return [f"{problem} It may still hold words that were removed." for problem in problems]


@contextmanager
def _folder_lock(scope: Scope) -> Iterator[None]:
    """Keeps other writers out, as each would take the other's files for a person's edits.

    It is not the scope's own lock, which upkeep holds.
    """
    with scope.store.exclusive(f"{scope.name}\n{FOLDERS}", wait=True) as had:
        if not had:
            raise StoreBusy("Another process is writing the wiki's folder. Write it again later.")
        yield


def _signature(scope: Scope, name: str) -> str:
    """Returns a keyed hash that only this store can make, so that an import cannot name a folder to write to."""
    return str(scope.store.key("wiki folder", storable(name)))
