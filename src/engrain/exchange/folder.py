"""Keeps each scope's export in step in the folder of the setting `export_folder`.

Each scope has a folder in it, where every store has a file of its own, so that devices can share it through git
without a conflict. Every `Memory` imports this module, so it imports what it writes with only when it needs that.
"""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from engrain.core import keys
from engrain.core.delay import Delayed
from engrain.core.runtime import Follower
from engrain.core.scope import Scope
from engrain.errors import EngrainError, ErasureIncomplete, StoreBusy
from engrain.exchange.names import FILE, stem_of, tag_of

_log = logging.getLogger("engrain")

_LEAST_DELAY_SECONDS = 2.0
# A large scope waits so many times as long as its export takes.
_DELAY_FACTOR = 10


class ExportFolder(Follower):
    def __init__(self) -> None:
        self._pending = Delayed(self._follow_all)
        self._written: dict[Path, tuple[int, int]] = {}
        """The epoch and the counter of its scope, for each file that this process wrote."""
        self._delay = _LEAST_DELAY_SECONDS

    def follows(self, scope: Scope) -> bool:
        return bool(_configured(scope) or _noted(scope))

    def changed(self, scope: Scope) -> None:
        if scope.settings.export_folder:
            self._pending.add([scope], self._delay)

    def flush(self) -> None:
        self._pending.flush()

    def catch_up(self, scope: Scope) -> list[str]:
        return self._follow(scope, always=False)

    @contextmanager
    def erasing(self, scope: Scope, *, whole: bool = False) -> Iterator[None]:
        # Asked first, since an erased scope no longer knows its folders.
        folders = sorted({*_noted(scope), *_configured(scope)})
        clear = _clearing_whole(scope) if whole and folders else self._clear
        try:
            yield
        finally:
            problems = [problem for folder in folders for problem in clear(scope, folder)]
        if problems:
            raise ErasureIncomplete(" ".join(["The records are erased, but an export may still hold them.", *problems]))

    def _clear(self, scope: Scope, folder: Path) -> Iterator[str]:
        """Takes what was erased out of every store's file of the scope. Yields the problems."""
        from engrain.exchange.shared_files import erase_in_file

        try:
            with _lock(scope):
                for file in _files(scope, folder):
                    try:
                        if file == _own_file(scope, folder):
                            self._write(scope, folder)
                        else:
                            erase_in_file(scope, file)
                    except (EngrainError, OSError) as error:
                        yield _problem(file, error)
        except (EngrainError, OSError) as error:
            yield _problem(folder, error)

    def _follow_all(self, scopes: list[Scope]) -> None:
        began = time.monotonic()
        for scope in {scope.name: scope for scope in scopes}.values():
            for problem in self._follow(scope, always=True):
                _log.warning("%s", problem)
        self._delay = max(_LEAST_DELAY_SECONDS, _DELAY_FACTOR * (time.monotonic() - began))

    def _follow(self, scope: Scope, *, always: bool) -> list[str]:
        for folder in _configured(scope):
            try:
                with _lock(scope):
                    file = _own_file(scope, folder)
                    if always or self._written.get(file) != _version(scope) or not file.exists():
                        self._write(scope, folder)
            except (EngrainError, OSError) as error:
                return [f"The export folder is behind. {_problem(folder, error)}"]
        return []

    def _write(self, scope: Scope, folder: Path) -> None:
        from engrain.exchange.export import export

        # Of an erased scope, only another device needs to hear.
        if not _note(scope, folder) and not _is_shared(scope, folder):
            return
        version, file = _version(scope), _own_file(scope, folder)
        file.parent.mkdir(0o700, parents=True, exist_ok=True)
        export(scope.runtime, scope.name, file, "jsonl")
        self._written[file] = version


def _clearing_whole(scope: Scope) -> Callable[[Scope, Path], Iterator[str]]:
    """Returns what clears a folder once the scope is erased. Call it before the erasure."""
    from engrain.exchange.export import export
    from engrain.exchange.shared_files import tombstones_for_file
    from engrain.write import scope_tombstones

    epoch, _ = _version(scope)

    def clear(scope: Scope, folder: Path) -> Iterator[str]:
        try:
            if epoch and _version(scope)[0] == epoch:
                return  # The erasure failed, and says so itself.
            with _lock(scope):
                files = _files(scope, folder)
                for file in set(files) - {_own_file(scope, folder)}:
                    scope_tombstones.keep(scope.store, tombstones_for_file(scope, file))
                if _is_shared(scope, folder):
                    for file in {*files, _own_file(scope, folder)}:
                        export(scope.runtime, scope.name, file, "jsonl")
                    return
                _own_file(scope, folder).unlink(missing_ok=True)
                # The user may keep other files there.
                with suppress(OSError):
                    (folder / stem_of(scope.name)).rmdir()
        except (EngrainError, OSError) as error:
            yield _problem(folder, error)

    return clear


def _is_shared(scope: Scope, folder: Path) -> bool:
    """Returns whether another store keeps a file of the scope there."""
    return any(file != _own_file(scope, folder) for file in _files(scope, folder))


def _configured(scope: Scope) -> list[Path]:
    return [Path(setting).expanduser().resolve()] if (setting := scope.settings.export_folder) else []


def _noted(scope: Scope) -> list[Path]:
    """Returns the folders that the scope was written to, so that a process without the setting reaches them too."""
    with scope.read() as reader:
        return [Path(row.detail["exported_to"]) for row in reader.rows(reader.find(keys.export_folders(scope.store)))]


def _note(scope: Scope, folder: Path) -> bool:
    """Notes the folder in the scope. Returns false if there is no such scope, which this must not bring back."""
    from engrain.write.hidden import add_hidden

    if folder in _noted(scope):
        return True
    with scope.write() as writer:
        if exists := bool(writer.version().epoch):
            add_hidden(scope, writer, {"exported_to": str(folder)})
    return exists


def _own_file(scope: Scope, folder: Path) -> Path:
    return folder / stem_of(scope.name) / f"{tag_of(scope.store)}.jsonl"


def _files(scope: Scope, folder: Path) -> list[Path]:
    place = folder / stem_of(scope.name)
    return sorted(file for file in place.iterdir() if FILE.fullmatch(file.name)) if place.is_dir() else []


def _version(scope: Scope) -> tuple[int, int]:
    with scope.read() as reader:
        return reader.version()[:2]


@contextmanager
def _lock(scope: Scope) -> Iterator[None]:
    """Keeps an export that was begun before an erasure from being moved into place after it."""
    with scope.store.exclusive(f"{scope.name}\nexport folder", wait=True) as had:
        if not had:
            raise StoreBusy("Another process is writing to it. Try again.")
        yield


def _problem(path: Path, error: Exception) -> str:
    return f"{path}: {error.strerror}. Check that you may write there." if isinstance(error, OSError) else f"{error}"
