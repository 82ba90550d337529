"""Codex's rollouts. They tell the dialogue twice: as events, and as the model saw it, with injected context."""

from collections.abc import Callable, Iterator
from typing import Any
from urllib.parse import unquote

from engrain.sources.formats.items import Item, Said, Skipped, Unreadable, origin, string
from engrain.sources.formats.json_stream import Entries
from engrain.sources.formats.transcripts import Wrappers, joined, texts, tool_use
from engrain.text.loose_json import mapping

NAME = "codex"

_KINDS = ("session_meta", "response_item", "event_msg", "turn_context")
_ROLES = {"user_message": "user", "UserMessage": "user", "agent_message": "assistant", "AgentMessage": "assistant"}
_INJECTED = Wrappers(
    "environment_context user_instructions user_shell_command user_action turn_aborted skill subagent_notification "
    "hook_prompt goal_context codex_internal_context recommended_plugins"
)
_PROJECT_NOTES, _PROJECT_NOTES_END = "# AGENTS.md instructions", "</INSTRUCTIONS>"
_SUMMARY = "Another language model started to solve this problem"
_EDITOR_CONTEXT, _REQUEST = "# Context from my IDE setup", "## My request for Codex:"


def recognises(value: dict[str, Any]) -> bool:
    return value.get("type") in _KINDS and isinstance(value.get("payload"), dict)


def read(entries: Callable[[], Entries]) -> Iterator[Item]:
    with_events = _roles_with_events(entries())
    about: dict[str, Any] = {}
    for entry in entries():
        if isinstance(entry, Unreadable):
            yield entry
            continue
        line = mapping(entry.value)
        if line.get("type") == "session_meta" and not about:
            about = mapping(line.get("payload"))
        yield from _items(line, about, with_events, entry.place)


def items_after(first: dict[str, Any], line: dict[str, Any]) -> Iterator[Item]:
    """Yields what one line holds, in the rollout with that first line. Every Codex that has hooks writes events."""
    about = mapping(first.get("payload")) if first.get("type") == "session_meta" else {}
    return _items(line, about, set(_ROLES.values()), "")


def _items(line: dict[str, Any], about: dict[str, Any], with_events: set[str], place: str) -> Iterator[Item]:
    metadata = origin(NAME, cwd=about.get("cwd"), forked_from=about.get("forked_from_id"))
    fields = {"session": about.get("id"), "at": line.get("timestamp"), "metadata": metadata}
    if "subagent" in mapping(about.get("source")):
        yield Skipped.SUBAGENT  # Its "user" is another agent.
        spawn = mapping(mapping(about["source"]["subagent"]).get("thread_spawn"))
        if parent := spawn.get("parent_thread_id"):
            yield from tool_use(place, _tool_blocks(line), fields | {"session": parent}, delegated=True)
        return
    role, blocks = _event(line)
    if not role:
        role, blocks = _model_input(line, with_events)
    if text := joined(map(typed, blocks) if role == "user" else blocks):
        yield Said(place, {"role": role, "content": text} | fields)
    else:
        yield _why_not(line, with_events)
        yield from tool_use(place, _tool_blocks(line), fields)


def _tool_blocks(line: dict[str, Any]) -> list[dict[str, Any]]:
    """Returns the line's call or result.

    An event that tells of a finished call is both, under the id of the model's call.
    """
    event = mapping(line.get("payload"))
    if line.get("type") == "response_item":
        return [event]
    event = mapping(event.get("item")) if event.get("type") == "item_completed" else event
    if event.get("type") in ("CommandExecution", "exec_command_end"):
        name, arguments = "shell", {"command": event.get("command"), "workdir": unquote(string(event.get("cwd")))}
    elif event.get("type") in ("FileChange", "patch_apply_end"):
        name, arguments = "apply_patch", {"paths": list(mapping(event.get("changes")))}
    else:
        return []
    id = event.get("call_id") or event.get("id")
    result = {
        "output": event.get("aggregated_output") or event.get("stderr") or event.get("stdout"),
        "exit_code": event.get("exit_code"),
        "status": event.get("status"),
        "is_error": event.get("success") is False,
    }
    return [
        {"type": "function_call", "call_id": id, "name": name, "arguments": arguments},
        {"type": "function_call_output", "call_id": id} | result,
    ]


def _why_not(line: dict[str, Any], with_events: set[str]) -> Skipped:
    item = mapping(line.get("payload"))
    if line.get("type") != "response_item":
        return Skipped.PROGRAM
    if item.get("type") != "message":
        return Skipped.TOOLS
    is_told = string(item.get("role")) in with_events and any(map(typed, texts(item.get("content"))))
    return Skipped.REPEAT if is_told else Skipped.PROGRAM


def _roles_with_events(entries: Entries) -> set[str]:
    roles = set()
    for entry in entries:
        if not isinstance(entry, Unreadable) and (role := _event(mapping(entry.value))[0]):
            roles.add(role)
            if len(roles) == 2:
                break
    return roles


def _event(line: dict[str, Any]) -> tuple[str, list[str]]:
    event = mapping(line.get("payload")) if line.get("type") == "event_msg" else {}
    if event.get("type") == "item_completed":
        event = mapping(event.get("item"))
    role = _ROLES.get(string(event.get("type")), "")
    return role, texts(event.get("message") or event.get("content"))


def _model_input(line: dict[str, Any], with_events: set[str]) -> tuple[str, list[str]]:
    item = mapping(line.get("payload")) if line.get("type") == "response_item" else {}
    role = string(item.get("role"))
    wanted = item.get("type") == "message" and role in ("user", "assistant") and role not in with_events
    return role, texts(item.get("content")) if wanted else []


def typed(text: str) -> str:
    """What the person wrote, of a text that Codex sends in their name."""
    if text.startswith(_PROJECT_NOTES):
        text = text.partition(_PROJECT_NOTES_END)[2].lstrip()
    if text.startswith(_EDITOR_CONTEXT):
        text = text.partition(_REQUEST)[2] or text
    return "" if text.startswith(_SUMMARY) else _INJECTED.removed(text)
