"""Claude Code's transcripts: one event a line."""

from collections.abc import Callable, Iterator
from typing import Any

from engrain.sources.formats.fields import keyword
from engrain.sources.formats.items import Item, Said, Unreadable, mapping, origin
from engrain.sources.formats.json_stream import Entries
from engrain.sources.formats.transcripts import Wrappers, joined, texts

NAME = "claude-code"

_NOT_DIALOGUE = ("isMeta", "isCompactSummary", "isSidechain", "isApiErrorMessage")
_INJECTED = Wrappers(
    "system-reminder command-name command-message command-args local-command-stdout local-command-stderr "
    "local-command-caveat ide_selection ide_opened_file ide_diagnostics bash-input bash-stdout bash-stderr "
    "task-notification teammate-message user-prompt-submit-hook session-start-hook"
)
_NOTICE = "[Request interrupted"


def recognises(value: dict[str, Any]) -> bool:
    is_turn = "uuid" in value and "role" in mapping(value.get("message"))
    return "type" in value and ("leafUuid" in value or ("sessionId" in value and (is_turn or "parentUuid" in value)))


def read(entries: Callable[[], Entries]) -> Iterator[Item]:
    for entry in entries():
        if isinstance(entry, Unreadable):
            yield entry
        elif text := _text(event := mapping(entry.value)):
            fields = {
                "role": keyword(event["type"]),
                "content": text,
                "id": event.get("uuid"),
                "session": event.get("sessionId"),
                "at": event.get("timestamp"),
                "metadata": origin(NAME, cwd=event.get("cwd")),
            }
            yield Said(entry.place, fields)


def _text(event: dict[str, Any]) -> str:
    message = mapping(event.get("message"))
    if any(event.get(flag) for flag in _NOT_DIALOGUE) or message.get("model") == "<synthetic>":
        return ""
    blocks = texts(message.get("content"))
    if keyword(event.get("type")) == "assistant":
        return joined(blocks)
    if keyword(event.get("type")) != "user" or mapping(event.get("origin")).get("kind") == "task-notification":
        return ""
    return joined(_INJECTED.removed(block) for block in blocks if not block.startswith(_NOTICE))
