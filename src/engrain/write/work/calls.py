"""Reads tool calls and their results from messages, in the shapes of OpenAI, Anthropic, LangChain and pi.

Only what the work log keeps is read: commands, the names of edited files, and a plan's open items.
"""

import json
import re
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from enum import Enum, auto
from typing import Any

from engrain import inputs
from engrain.settings import Settings
from engrain.text import output as printed
from engrain.text.loose_json import first_text
from engrain.text.shell import patched_files, read_command, without_documents
from engrain.write.screen.redaction import screened

MAX_COMMAND = 600
MAX_FILES = 50
_MAX_SCREENED = 20_000
_MAX_ITEMS, _MAX_ITEM = 10, 200

_CALLS = ("tool_use", "toolCall", "tool_call", "function_call", "custom_tool_call", "local_shell_call")
_RESULTS = ("tool_result", "function_call_output", "custom_tool_call_output", "local_shell_call_output")
_RESULT_ROLES = ("tool", "function", "toolResult")
_RUNS = re.compile(r"bash|shell|terminal|exec|command|^run$", re.I)
_EDITS = re.compile(r"edit|write|patch|replace|(?:create|delete)_?file", re.I)
_PATHS = ("file_path", "path", "filePath", "notebook_path", "target_file", "absolute_path", "file")
_SHELL = re.compile(r"(?:^|[/\\])(?:(?:ba|z|da)?sh|pwsh|powershell|cmd)(?:\.exe)?$", re.I)
_UNFINISHED = re.compile(
    r"Command (?:aborted|running in background|still running)|Process running with session|\[Request interrupted"
)
_FAILURE = re.compile(r"Error\b|Failed to |apply_patch[ :].{0,40}failed|patch rejected")
_REFUSED = re.compile(
    r"The user doesn't want to|Permission (?:to use|for this)|<tool_use_error>|.{0,20}rejected by user"
)


class Ending(Enum):
    PASSED = auto()
    FAILED = auto()
    REFUSED = auto()
    """It was never run."""
    UNKNOWN = auto()


@dataclass(frozen=True, kw_only=True, slots=True)
class Action:
    """A tool call or its result, where it stands among the messages."""

    id: str = ""
    """The call's. A result without one belongs to the call before it."""
    session: str | None = None
    at: datetime | None = None


@dataclass(frozen=True, kw_only=True, slots=True)
class Call(Action):
    command: str = ""
    programs: tuple[str, ...] = ()
    """What the command runs, look-ups aside."""
    shown_by: str = ""
    """For a build or a test whose exit status is hidden, what shows how it went: its "output", or "nothing"."""
    files: tuple[str, ...] = ()
    plan: tuple[str, ...] | None = None
    """The items that are still open."""
    workdir: str = ""
    metadata: Mapping[str, Any]
    """Its message's."""

    @property
    def is_work(self) -> bool:
        return bool(self.command or self.files) or self.plan is not None


@dataclass(frozen=True, kw_only=True, slots=True)
class Result(Action):
    ending: Ending
    error: str = ""
    """For one that passed, any fault that its output reports all the same."""
    commit: str = ""


def has_actions(message: Mapping[str, Any]) -> bool:
    """Whether the message holds a tool call or a result."""
    return message.get("role") == "bashExecution" or any(True for _ in _parts(message))


def read_actions(message: Mapping[str, Any], settings: Settings, **where: Any) -> Iterator[Call | Result]:
    """Yields the message's calls and results, without secrets. `where` is their `session` and `at`."""
    metadata = screened(settings, inputs.metadata(message.get("metadata"), '"metadata"'))
    parts = list(_parts(message))
    if message.get("role") == "bashExecution":  # A command that the user ran in pi.
        parts = [(True, {"name": "bash", "arguments": message}), (False, message)]
    for is_call, part in parts:
        names = ("call_id", "id") if is_call else ("tool_use_id", "tool_call_id", "toolCallId", "call_id")
        id = _clean(first_text(part, *names), inputs.MAX_NAME)
        if not is_call:
            yield Result(id=id, **where, **_result(part, settings))
        elif (fields := _call(part, settings)) or not id:
            # An empty call takes the result that would else be taken for an earlier one's.
            yield Call(id=id, metadata=metadata, **where, **fields)


def _parts(message: Mapping[str, Any]) -> Iterator[tuple[bool, Mapping[str, Any]]]:
    """Yields each call and result in the message, and whether it is a call."""
    if message.get("role", message.get("type")) in _RESULT_ROLES:
        yield False, message
        return
    listed = [*_mappings(message.get("tool_calls")), *_mappings(message.get("function_call"))]
    yield from ((True, call) for call in listed)
    for part in (message, *_mappings(message.get("content"))):
        if part.get("type") in _RESULTS or (part.get("type") in _CALLS and not listed):
            yield part["type"] in _CALLS, part


def _call(part: Mapping[str, Any], settings: Settings) -> dict[str, Any]:
    """Returns the fields of a `Call`; none for a tool that the log does not follow."""
    part = {**part, **_mapping(part.get("function") or part.get("custom"))}
    name = first_text(part, "name", "type")
    given = next((part[key] for key in ("input", "arguments", "args", "action") if part.get(key)), None)
    arguments = _mapping(_decoded(given))
    command = _command(arguments.get("command") or arguments.get("cmd"))
    fields: dict[str, Any] = {"workdir": screened(settings, _clean(first_text(arguments, "workdir", "cwd"), 1000))}
    files = patched_files(
        command or first_text(arguments, "input", "patch") or (given if isinstance(given, str) else "")
    )
    if _EDITS.search(name) and command != "view":
        files = [*files, *_strings(arguments.get("paths"))] or [first_text(arguments, *_PATHS)]
    elif not (files and "apply_patch" in command[:200]):
        files = []
        if command and _RUNS.search(name):
            return fields | _ran(command, settings)
    if files := [screened(settings, _clean(path, 1000)) for path in files[:MAX_FILES] if path.strip()]:
        return fields | {"files": tuple(files)}
    if isinstance(items := arguments.get("todos", arguments.get("plan")), list):
        left = [item for item in _mappings(items) if item.get("status") in ("pending", "in_progress")]
        texts = (
            _clean(first_text(item, "content", "step", "description"), _MAX_SCREENED) for item in left[:_MAX_ITEMS]
        )
        return {"plan": tuple(screened(settings, text)[:_MAX_ITEM] for text in texts if text)}
    return {}


def _ran(command: str, settings: Settings) -> dict[str, Any]:
    # Secrets go before it is cut short, since a part of one would not be recognised.
    command = screened(settings, _clean(without_documents(command), _MAX_SCREENED))
    line = read_command(command)
    masked = any(each.masked and each.purpose for each in line.invocations)
    return {
        "command": command if len(command) <= MAX_COMMAND else f"{command[:MAX_COMMAND]}…",
        "programs": tuple(dict.fromkeys(each.program for each in line.invocations))[:_MAX_ITEMS],
        "shown_by": ("nothing" if line.counted else "output") if masked else "",
        "files": tuple(path[:1000] for path in line.writes[:MAX_FILES]),
    }


def _command(given: object) -> str:
    """Returns a command as text. One that only hands a script to a shell is that script."""
    words = _strings(given)
    if len(words) > 2 and _SHELL.search(words[0][-20:]):
        return words[-1]
    return given if isinstance(given, str) else shlex.join(words)


def _result(part: Mapping[str, Any], settings: Settings) -> dict[str, Any]:
    given = _decoded(part.get("content") or part.get("output") or part.get("result"))
    wrapped = _mapping(given)
    texts = [first_text(block, "text") for block in _mappings(given)] + _strings(given)
    texts += [first_text(wrapped, name) for name in ("output", "stdout", "stderr", "error")]
    output = inputs.storable(printed.trimmed("\n".join(filter(None, texts))))
    ending = _ending([part, _mapping(part.get("details")), wrapped, _mapping(wrapped.get("metadata"))], output)
    if ending is not Ending.FAILED and not (printed.reported_error(output) or printed.commit_in(output)):
        return {"ending": ending}
    output = screened(settings, output)
    error = printed.reported_error(output) or (printed.likely_error(output) if ending is Ending.FAILED else "")
    return {"ending": ending, "error": error, "commit": printed.commit_in(output)}


def _ending(places: list[Mapping[str, Any]], output: str) -> Ending:
    """Returns how a call ended, by the flags and statuses in those places, or else by what it printed."""
    states = [place.get("status") for place in places]
    codes = [place.get(name) for place in places for name in ("exitCode", "exit_code", "returncode")]
    code = next((code for code in codes if type(code) is int), printed.exit_status(output))
    flags = [place[name] for place in places for name in ("is_error", "isError") if name in place]
    lines = output.strip().split("\n")
    # OpenAI's results have no flag, so their first words must do.
    flagged = any(flag is True for flag in flags) if flags or code is not None else bool(_FAILURE.match(lines[0]))
    if "declined" in states or (code is None and _REFUSED.match(lines[0])):
        return Ending.REFUSED
    stopped = "running" in states or any(place.get("cancelled") is True for place in places)
    if stopped or any(_UNFINISHED.match(line) for line in lines[:4] + lines[-1:]):
        return Ending.UNKNOWN
    return Ending.FAILED if code or flagged or "error" in states or "failed" in states else Ending.PASSED


def _decoded(value: object) -> object:
    """Returns the object that a text holds as JSON, or else the value as it is."""
    if isinstance(value, str) and value.startswith("{"):
        try:
            return json.loads(value)
        except (ValueError, RecursionError):
            pass
    return value


def _mapping(value: Any) -> Mapping[str, Any]:
    value = value.model_dump() if hasattr(value, "model_dump") else value
    return value if isinstance(value, Mapping) else {}


def _mappings(value: object) -> list[Mapping[str, Any]]:
    return list(filter(None, map(_mapping, value if isinstance(value, list | tuple) else [value])))


def _strings(value: object) -> list[str]:
    return [each for each in (value if isinstance(value, list | tuple) else [value]) if isinstance(each, str)]


def _clean(text: str, limit: int) -> str:
    return inputs.storable(text[:limit]).strip()
