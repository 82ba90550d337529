"""Claude Code's transcripts: one event a line."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from engrain.sources.formats.fields import keyword
from engrain.sources.formats.items import Item, Said, Skipped, Unreadable, origin, sequence, string
from engrain.sources.formats.json_stream import Entries
from engrain.sources.formats.transcripts import Wrappers, joined, texts, tool_use, why_no_text
from engrain.text.loose_json import mapping

NAME = "claude-code"

_NOT_DIALOGUE = ("isMeta", "isCompactSummary", "isApiErrorMessage")
_INJECTED = Wrappers(
    "system-reminder command-name command-message command-args local-command-stdout local-command-stderr "
    "local-command-caveat ide_selection ide_opened_file ide_diagnostics bash-input bash-stdout bash-stderr "
    "task-notification teammate-message user-prompt-submit-hook session-start-hook"
)
_NOT_A_PERSON = ("task-notification", "coordinator", "peer")
_NOTICES = ("[Request interrupted", "<task-notification>")
_COMMAND_NAME = re.compile(r"<command-name>/?([^<>]{1,200})</command-name>")


def recognises(value: dict[str, Any]) -> bool:
    is_turn = "uuid" in value and "role" in mapping(value.get("message"))
    return "type" in value and ("leafUuid" in value or ("sessionId" in value and (is_turn or "parentUuid" in value)))


def read(entries: Callable[[], Entries]) -> Iterator[Item]:
    for entry in entries():
        if isinstance(entry, Unreadable):
            yield entry
            continue
        event = mapping(entry.value)
        role, content = _turn(event)
        text = _text(event, role, content)
        fields = {
            "role": role,
            "content": text,
            "id": event.get("uuid"),
            "session": event.get("sessionId"),
            "at": event.get("timestamp"),
            "metadata": origin(NAME, cwd=event.get("cwd")),
        }
        yield text if isinstance(text, Skipped) else Said(entry.place, fields)
        denied = {"status": "declined"} if event.get("toolDenialKind") else {}
        blocks = [mapping(block) | denied for block in sequence(content)]
        yield from tool_use(entry.place, blocks, fields, delegated=bool(event.get("isSidechain")))


def _turn(event: dict[str, Any]) -> tuple[str, object]:
    """Returns the role and content of an event. What is typed while Claude works is written as an attachment."""
    queued = mapping(event.get("attachment"))
    if queued.get("type") == "queued_command" and queued.get("commandMode") in (None, "prompt") and _by_hand(queued):
        return "user", queued.get("prompt")
    return keyword(event.get("type")), mapping(event.get("message")).get("content")


def _by_hand(event: dict[str, Any]) -> bool:
    sender = string(mapping(event.get("origin")).get("kind"))
    return sender not in _NOT_A_PERSON and not any(event.get(flag) for flag in _NOT_DIALOGUE)


def _text(event: dict[str, Any], role: str, content: object) -> str | Skipped:
    if event.get("isSidechain"):
        return Skipped.SUBAGENT
    synthetic = mapping(event.get("message")).get("model") == "<synthetic>"
    if role not in ("user", "assistant") or synthetic or not _by_hand(event):
        return Skipped.PROGRAM
    return joined(map(_typed, texts(content)) if role == "user" else texts(content)) or why_no_text(content)


def _typed(block: str) -> str:
    """What the person typed. A slash command is kept only if words follow it."""
    if block.startswith(_NOTICES):
        return ""
    rest = _INJECTED.removed(block)
    if block.lstrip().startswith("<command-") and (name := _COMMAND_NAME.search(block)):
        words = block.partition("<command-args>")[2].rpartition("</command-args>")[0].strip()
        return joined([words and f"/{name[1].strip()} {words}", rest])
    return rest
