"""Gemini CLI's sessions: a header and then one message a line, or in earlier releases one object with them all.

A message is written again, under the same id, when its tool calls have ended.
"""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from engrain.sources.formats.fields import keyword
from engrain.sources.formats.items import Item, Reading, Said, Skipped, Unreadable, origin, sequence, string
from engrain.sources.formats.json_stream import Entries
from engrain.sources.formats.transcripts import Wrappers, joined, tool_use
from engrain.text.loose_json import mapping
from engrain.text.output import gemini_result

NAME = "gemini-cli"

_ROLES = {"user": "user", "gemini": "assistant"}
_INJECTED = Wrappers("session_context hook_context state_snapshot")
_ATTACHED = re.compile(r"\s{0,8}--- Content from referenced files ---")
_STATUSES = {"success": "completed", "cancelled": "declined", "error": "error"}


def recognises(value: dict[str, Any]) -> bool:
    return "sessionId" in value and "projectHash" in value


def reading(path: Path | None, entries: Callable[[], Entries]) -> Reading:
    """Returns the reading of a Gemini CLI session.

    A session does not name its project's folder, but a file two levels up does.
    """
    folder = ""
    with suppress(OSError):
        folder = (path.parent.parent / ".project_root").read_text("utf-8", "replace").strip() if path else ""
    return Reading(NAME, lambda: _read(entries(), folder))


def items_after(header: dict[str, Any], line: dict[str, Any], place: str = "") -> Iterator[Item]:
    """Yields what one line holds, in the session that has that header."""
    role, content = _ROLES.get(keyword(line.get("type"))), line.get("content")
    if header.get("kind") == "subagent" or not role:
        yield Skipped.SUBAGENT if role else Skipped.PROGRAM
        return
    parts = [{"text": content}] if isinstance(content, str) else map(mapping, sequence(content))
    texts = [string(part.get("text")) for part in parts if not part.get("thought")]
    fields = {
        "role": role,
        "content": _typed(texts) if role == "user" else joined(texts),
        "id": line.get("id"),
        "session": header.get("sessionId"),
        "at": line.get("timestamp"),
        "metadata": origin(NAME, cwd=header.get("cwd")),
    }
    yield Said(place, fields) if fields["content"] else Skipped.PROGRAM if any(texts) else Skipped.TOOLS
    for call in map(mapping, sequence(line.get("toolCalls"))):
        yield from tool_use(place, _tool_blocks(call), fields | {"at": call.get("timestamp") or fields["at"]})


def _read(entries: Entries, folder: str) -> Iterator[Item]:
    header: dict[str, Any] = {}
    for entry in entries:
        if isinstance(entry, Unreadable):
            yield entry
            continue
        line = mapping(entry.value)
        if recognises(about := entry.around or line):
            header = about | {"cwd": folder}
        for message in sequence(line.get("messages")) or [line]:
            yield from items_after(header, mapping(message), entry.place)


def _typed(texts: list[str]) -> str:
    """Returns what the person typed, without the files that they named with @."""
    end = next((number for number, text in enumerate(texts) if _ATTACHED.match(text)), len(texts))
    return joined(map(_INJECTED.removed, texts[:end]))


def _tool_blocks(call: dict[str, Any]) -> list[dict[str, Any]]:
    responses = (
        mapping(mapping(mapping(part).get("functionResponse")).get("response")) for part in sequence(call.get("result"))
    )
    output, code = gemini_result(joined(string(each.get("output") or each.get("error")) for each in responses))
    arguments = mapping(call.get("args"))
    result = {"output": output, "exit_code": code, "status": _STATUSES.get(string(call.get("status")), "running")}
    return [
        {
            "type": "tool_use",
            "id": call.get("id"),
            "name": call.get("name"),
            "input": arguments | {"cwd": arguments.get("dir_path")},
        },
        {"type": "tool_result", "tool_use_id": call.get("id")} | result,
    ]
