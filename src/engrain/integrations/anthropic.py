"""Anthropic's memory tool, with its files in a scope."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import PurePosixPath
from typing import Any

from engrain import inputs
from engrain.api.aio.twin import Twin, threaded
from engrain.api.memory import scope_of
from engrain.errors import EngrainError, InvalidInput
from engrain.extras import missing_extra
from engrain.integrations import memory_files
from engrain.integrations.adapting import AnyMemory, plain
from engrain.integrations.memory_files import ROOT, Changes, Files, checked_path, within

try:
    from anthropic.lib.tools import ToolError
    from anthropic.tools.memory import BetaAbstractMemoryTool, BetaAsyncAbstractMemoryTool
    from anthropic.types import beta
except ImportError as error:
    raise missing_extra("Anthropic's memory tool", "anthropic") from error

__all__ = ["AsyncEngrainMemoryTool", "EngrainMemoryTool"]

_LEVELS_LISTED = 2


@contextmanager
def _for_the_model() -> Iterator[None]:
    try:
        yield
    except EngrainError as error:
        raise ToolError(str(error)) from error


class EngrainMemoryTool(BetaAbstractMemoryTool):
    """The `memory` tool of a `tool_runner`. What the model writes is also found by the scope's `recall` and `context`.

    A command that cannot be done raises `ToolError`, which the runner hands to the model.
    """

    def __init__(self, memory: AnyMemory, *, cache_control: beta.BetaCacheControlEphemeralParam | None = None) -> None:
        super().__init__(cache_control=cache_control)
        self._home = scope_of(plain(memory))

    @_for_the_model()
    def view(self, command: beta.BetaMemoryTool20250818ViewCommand) -> str:
        path, files = checked_path(command.path), memory_files.read(self._home)
        if path not in files:
            return _listing(files, path)
        lines = files[path].split("\n")
        match command.view_range or [1, -1]:
            case [int(first), int(last)] if last >= -1:
                numbered = [f"{number:6}\t{line}" for number, line in enumerate(lines, 1)]
                shown = numbered[max(first, 1) - 1 : None if last == -1 else last]
                return "\n".join([f"{path}, with line numbers:", *shown])
        raise InvalidInput("view_range takes the first and the last line, counted from 1. -1 is the end.")

    @_for_the_model()
    def create(self, command: beta.BetaMemoryTool20250818CreateCommand) -> str:
        path, text = checked_path(command.path), _text(command.file_text, "file_text")
        return self._edit(lambda files: {_free(files, path): text}, f"Created {path}.")

    @_for_the_model()
    def str_replace(self, command: beta.BetaMemoryTool20250818StrReplaceCommand) -> str:
        path = checked_path(command.path)
        old, new = _text(command.old_str, "old_str"), _text(command.new_str, "new_str")

        def replaced(files: Files) -> Changes:
            if (count := _file(files, path).count(old)) != 1:
                raise InvalidInput(f"old_str must occur exactly once in {path}, and occurs {count} times. View it.")
            return {path: files[path].replace(old, new)}

        return self._edit(replaced, f"Edited {path}.")

    @_for_the_model()
    def insert(self, command: beta.BetaMemoryTool20250818InsertCommand) -> str:
        path, text = checked_path(command.path), _text(command.insert_text, "insert_text")
        after = inputs.count(command.insert_line, "insert_line")

        def inserted(files: Files) -> Changes:
            lines = files[path].removesuffix("\n").split("\n") if _file(files, path) else []
            if after > len(lines):
                raise InvalidInput(f"insert_line must be from 0 to {len(lines)}, the lines of {path}; not {after}.")
            return {path: "\n".join([*lines[:after], text.rstrip("\n"), *lines[after:]]).removesuffix("\n") + "\n"}

        return self._edit(inserted, f"Edited {path}.")

    @_for_the_model()
    def delete(self, command: beta.BetaMemoryTool20250818DeleteCommand) -> str:
        path = checked_path(command.path)
        return self._edit(lambda files: dict.fromkeys(_existing(files, path)), f"Deleted {path}.")

    @_for_the_model()
    def rename(self, command: beta.BetaMemoryTool20250818RenameCommand) -> str:
        old, new = checked_path(command.old_path), checked_path(command.new_path)

        def moved(files: Files) -> Changes:
            paths = _existing(files, old)
            if _free(files, new).startswith(f"{old}/"):
                raise InvalidInput(f"{old} cannot be moved into itself.")
            return dict.fromkeys(paths) | {checked_path(new + path.removeprefix(old)): files[path] for path in paths}

        return self._edit(moved, f"Renamed {old} to {new}.")

    @_for_the_model()
    def clear_all_memory(self) -> str:
        """Erases every file of the tool, and nothing else in the scope."""
        return self._edit(dict.fromkeys, f"Emptied {ROOT}.")

    def _edit(self, changes_to: Callable[[Files], Changes], done: str) -> str:
        redacted = memory_files.edit(self._home, changes_to)
        return f"{done} Secrets are not stored, so markers stand in their place." if redacted else done


class AsyncEngrainMemoryTool(Twin[EngrainMemoryTool], BetaAsyncAbstractMemoryTool):
    """`EngrainMemoryTool`, for `AsyncAnthropic`."""

    def __init__(self, memory: AnyMemory, *, cache_control: beta.BetaCacheControlEphemeralParam | None = None) -> None:
        BetaAsyncAbstractMemoryTool.__init__(self, cache_control=cache_control)
        self.sync = EngrainMemoryTool(memory)

    view = threaded(EngrainMemoryTool.view)
    create = threaded(EngrainMemoryTool.create)
    str_replace = threaded(EngrainMemoryTool.str_replace)
    insert = threaded(EngrainMemoryTool.insert)
    delete = threaded(EngrainMemoryTool.delete)
    rename = threaded(EngrainMemoryTool.rename)
    clear_all_memory = threaded(EngrainMemoryTool.clear_all_memory)


def _text(value: Any, what: str) -> str:
    """Checks a text whose white space counts."""
    inputs.text(value, what, limit=memory_files.LONGEST)
    return inputs.storable(value)


def _file(files: Files, path: str) -> str:
    if path not in files:
        raise InvalidInput(f"There is no file {path}. View {ROOT} to see what there is.")
    return files[path]


def _existing(files: Files, path: str) -> list[str]:
    """Returns the files that go with the path, if it is moved or deleted."""
    if path == ROOT:
        raise InvalidInput(f"{ROOT} itself cannot be moved or deleted. Name something in it.")
    if not (paths := within(files, path)):
        raise InvalidInput(f"There is nothing at {path}. View {ROOT} to see what there is.")
    return paths


def _free(files: Files, path: str) -> str:
    """Returns the path, if a file or a folder can be put there."""
    if path == ROOT or within(files, path):
        raise InvalidInput(f"{path} exists already. Edit it, delete it, or choose another path.")
    if above := next((str(folder) for folder in PurePosixPath(path).parents if str(folder) in files), None):
        raise InvalidInput(f"{above} is a file, so nothing can be put beneath it.")
    return path


def _listing(files: Files, folder: str) -> str:
    sizes: dict[str, int] = {}
    for path in within(files, folder) if folder == ROOT else _existing(files, folder):
        names = path.removeprefix(folder).split("/")
        for depth in range(2, min(len(names), 1 + _LEVELS_LISTED) + 1):
            entry = folder + "/".join(names[:depth]) + ("/" if depth < len(names) else "")
            sizes[entry] = sizes.get(entry, 0) + len(files[path].encode())
    lines = [f"{size}\t{entry}" for entry, size in sizes.items()]
    return "\n".join([f"{folder}, two levels deep, with sizes in bytes:", *lines]) if lines else f"{folder} is empty."
