"""`memory.tools()`: schemas for a model, and the running of its calls."""

import copy
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from engrain import inputs
from engrain.api.tools.catalogue import Tool, catalogue
from engrain.errors import EngrainError, InvalidInput
from engrain.text import block

if TYPE_CHECKING:
    from engrain.api.memory import Memory

Folders = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]

_LONGEST_ERROR = 1_000


@dataclass(frozen=True, kw_only=True, slots=True)
class ToolResult:
    """What to send back to the model."""

    text: str
    is_error: bool = False

    def __str__(self) -> str:
        return self.text


class Tools:
    """The tools that a model may use on one scope.

    No call erases, reaches a scope outside `also` or reads a file outside `folders`. See `Memory.tools`.
    """

    def __init__(
        self, memory: "Memory", *, read_only: bool = False, folders: Folders = (), also: str | Iterable[str] = ()
    ) -> None:
        self._also = inputs.also(also)
        self._memory, self._read_only = memory, inputs.switch(read_only, "read_only")
        self._folders = [_folder(folder) for folder in inputs.several(folders)]
        self._tools = {tool.name: tool for tool in catalogue(self._folders)}

    def __iter__(self) -> Iterator[Tool]:
        return (copy.deepcopy(tool) for tool in self._tools.values() if not (tool.writes and self._read_only))

    def openai(self, *, responses: bool = False) -> list[Any]:
        """Returns the `tools` of a chat completion, or with `responses` those of the Responses API."""
        functions = [{"name": t.name, "description": t.description, "parameters": t.parameters} for t in self]
        if responses:
            return [{"type": "function", **function, "strict": False} for function in functions]
        return [{"type": "function", "function": function} for function in functions]

    def anthropic(self) -> list[Any]:
        """Returns the `tools` of Anthropic's Messages API."""
        return [{"name": tool.name, "description": tool.description, "input_schema": tool.parameters} for tool in self]

    def call(self, name: str, arguments: Mapping[str, Any] | str | None = None) -> ToolResult:
        """Runs the tool of that name. A failure is not raised: it is a result for the model to read.

        `arguments` are a mapping, or still the model's JSON text.
        """
        try:
            return ToolResult(text=self._run(name, arguments))
        except EngrainError as error:
            return ToolResult(text=f"Error: {block.inert(str(error)[:_LONGEST_ERROR])}", is_error=True)

    def _run(self, name: str, arguments: object) -> str:
        from engrain.api.tools.actions import ACTIONS
        from engrain.api.tools.arguments import allowed_path, checked

        if not isinstance(name, str) or name not in self._tools:
            raise InvalidInput(f"There is no tool {str(name)[:50]!r}. Use: {', '.join(tool.name for tool in self)}.")
        if self._tools[name].writes and self._read_only:
            raise InvalidInput(f"This memory can only be read. Use: {', '.join(tool.name for tool in self)}.")
        given = checked(self._tools[name], arguments)
        if "path" in given:
            given["path"] = allowed_path(given["path"], self._folders)
        if name in ("recall", "forget"):
            given["also"] = self._also
        return ACTIONS[name](self._memory, **given)


def _folder(given: object) -> Path:
    # An empty name would mean the current folder, which nobody chose.
    if not isinstance(given, str | os.PathLike) or not given:
        raise InvalidInput(f"folders must be the paths of folders, not {given!r}.")
    return Path(os.path.realpath(Path(given).expanduser()))
