"""Each host's events: which to ask for, how to read them, and how to answer."""

import json
import mmap
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from engrain.text import block
from engrain.text.loose_json import first_text, json_object, mapping

Kind = Literal["start", "prompt", "file", "command", "stop", "end"]
"""A session starts; the user sends a prompt; a file is about to change; a command has run; a turn is over; a turn or
session is cut short, and the host will wait only a moment."""

# Beyond this, Claude Code and Cursor give the model only a preview.
MOST_CHARACTERS = 10_000


class Event(NamedTuple):
    """What any host's event says, in the same words."""

    host: str
    name: str
    kind: Kind
    session: str
    folder: str
    """Where the session began, which stays the same when its shell moves about."""
    transcript: str = ""
    source: str = ""
    """Why a session starts: "startup", "resume", "clear", "compact" or "fork"."""
    subagent: str = ""
    prompt: str = ""
    reply: str = ""
    files: Sequence[str] = ()
    command: str = ""
    error: str = ""
    """What the command printed, if it failed."""
    messages: Sequence[Mapping[str, Any]] = ()
    """What to store, from a host whose transcript is not read."""
    compacted: float = 0.0
    """When the conversation was last compacted, from a host that has no event for it. In seconds since 1970."""


class Hook(NamedTuple):
    kind: Kind
    matcher: str = ""
    """The tools that it is for."""
    seconds: int = 15


class Host(NamedTuple):
    hooks: Mapping[str, Hook]
    read: Callable[[Event, Mapping[str, Any]], Event]
    """Adds what is particular to the host."""


def read_event(host: str, given: Mapping[str, Any]) -> Event | None:
    """Returns the event, or `None` if there is nothing to do about it."""
    hook = HOSTS[host].hooks.get(name := first_text(given, "hook_event_name"))
    # Cursor runs Claude Code's hooks as well as its own.
    if hook is None or (host != "cursor" and "cursor_version" in given):
        return None
    roots = given.get("workspace_roots")
    named = "" if host == "codex" else os.environ.get("CLAUDE_PROJECT_DIR")
    folder = named or (str(roots[0]) if isinstance(roots, list) and roots else first_text(given, "cwd"))
    transcript = first_text(given, "transcript_path")
    event = Event(
        host=host,
        name=name,
        kind=hook.kind,
        session=first_text(given, "conversation_id", "session_id") or host,
        folder=os.path.realpath(folder or "."),
        transcript=transcript and os.path.realpath(os.path.expanduser(transcript)),  # noqa: PTH111
        source=first_text(given, "source"),
        subagent=first_text(given, "agent_id"),
        prompt=first_text(given, "prompt") if hook.kind == "prompt" else "",
    )
    event = HOSTS[host].read(event, given)
    workdir = first_text(given, "cwd") or event.folder
    event = event._replace(files=[os.path.join(workdir, path) for path in event.files if path])  # noqa: PTH118
    has_news = event.files or event.error or event.messages or event.compacted
    is_idle = event.kind in ("file", "command") and not has_news
    return None if is_idle else event


def output(event: Event, recalled: str) -> str:
    """Returns the JSON that adds a block to the conversation. Whole lines go until it fits, so that it still closes."""
    # Cursor reads context for a prompt only beside this, which is what it does anyway.
    answer: dict[str, Any] = {"continue": True} if (event.host, event.kind) == ("cursor", "prompt") else {}
    lines = block.lines_of(recalled) if recalled else []
    while lines:
        added: dict[str, Any] = {"additional_context": block.wrap(lines)}
        if event.host != "cursor":
            added = {"hookSpecificOutput": {"hookEventName": event.name, "additionalContext": block.wrap(lines)}}
        printed = json.dumps(answer | added, ensure_ascii=False)
        # JavaScript counts a character beyond the basic plane as two.
        if len(printed.encode("utf-16-le", "replace")) // 2 <= MOST_CHARACTERS:
            return printed
        lines.pop()
    return json.dumps(answer) if answer else ""


def _claude_code(event: Event, given: Mapping[str, Any]) -> Event:
    arguments, result = mapping(given.get("tool_input")), mapping(given.get("tool_response"))
    # A subagent that only reads is exploring.
    if event.kind == "file" and not (event.subagent and given.get("tool_name") == "Read"):
        return event._replace(files=[first_text(arguments, "file_path", "notebook_path")])
    if event.kind == "command" and not given.get("is_interrupt"):
        printed = f"{first_text(result, 'stdout')}\n{first_text(result, 'stderr')}"
        return _ran(event, arguments, first_text(given, "error") or printed, failed="error" in given)
    # After an API error, the last message is the error's.
    return event._replace(reply=first_text(given, "last_assistant_message")) if event.name == "Stop" else event


def _codex(event: Event, given: Mapping[str, Any]) -> Event:
    arguments = mapping(given.get("tool_input"))
    if event.kind == "file":
        from engrain.text.shell import patched_files

        return event._replace(files=patched_files(first_text(arguments, "command")))
    if event.kind == "command":
        failed = _codex_call_failed(event.transcript, first_text(given, "tool_use_id"))
        return _ran(event, arguments, first_text(given, "tool_response"), failed=failed)
    return event._replace(reply=first_text(given, "last_assistant_message"))


def _codex_call_failed(transcript: str, call: str) -> bool:
    """Codex gives a hook no exit status, but by then has written it at the end of its transcript."""
    try:
        with open(transcript, "rb") as file:  # noqa: PTH123
            file.seek(max(file.seek(0, os.SEEK_END) - 2**20, 0))
            lines = [line for line in file if b'"exit_code"' in line and json.dumps(call).encode() in line]
        return any(mapping(json.loads(line)["payload"].get("item")).get("exit_code") for line in lines[-1:])
    except (OSError, ValueError, KeyError, AttributeError):
        return False


def _gemini(event: Event, given: Mapping[str, Any]) -> Event:
    arguments, result = mapping(given.get("tool_input")), mapping(given.get("tool_response"))
    if event.kind in ("prompt", "file"):
        event = event._replace(compacted=_gemini_compacted(event.transcript))
    if given.get("tool_name") == "run_shell_command":
        from engrain.text.output import gemini_result

        printed, status = gemini_result(first_text(result, "llmContent"))
        return _ran(event._replace(kind="command"), arguments, printed, failed=bool(status))
    # Without a terminal, what the session's start added comes back in front of the prompt.
    prompt = event.prompt.rpartition("</hook_context>")[2]
    return event._replace(prompt=prompt, files=[first_text(arguments, "file_path")])


def _gemini_compacted(transcript: str) -> float:
    """Returns when the summary was made that its history now begins with, or 0. It writes that history in one line."""
    from datetime import datetime

    try:
        with open(transcript, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:  # noqa: PTH123
            data.seek(data.rfind(b'\n{"$set":{"messages":') + 1)
            line = data.readline()
        # The session's context may come before the summary.
        for message in json.loads(line)["$set"]["messages"][:2] if b"<state_snapshot>" in line else ():
            if message["type"] == "user" and "<state_snapshot>" in json.dumps(message["content"]):
                return datetime.fromisoformat(message["timestamp"]).timestamp()
    except (OSError, ValueError, KeyError, TypeError):
        pass
    return 0.0


def _cursor(event: Event, given: Mapping[str, Any]) -> Event:
    """Its transcript's format is not documented, so the conversation is put together from its events."""
    turn, arguments = first_text(given, "generation_id"), mapping(given.get("tool_input"))
    event, tool = event._replace(transcript=""), first_text(given, "tool_name")
    call = first_text(given, "tool_use_id") or os.urandom(8).hex()
    if event.kind == "prompt":
        return event._replace(messages=[_said("user", event.prompt, turn)])
    if event.name == "afterAgentResponse":
        return event._replace(messages=[_said("assistant", first_text(given, "text"), turn)])
    if event.name == "afterFileEdit":
        return event._replace(messages=[_used(turn, call, "edit", {"path": first_text(given, "file_path")}, {})])
    if tool == "Shell" and not given.get("is_interrupt") and given.get("failure_type") != "permission_denied":
        result = json_object(first_text(given, "tool_output"))
        printed = "\n".join(first_text(result, name) for name in ("output", "stdout", "stderr")).strip()
        printed = first_text(given, "error_message") or printed or ("" if result else first_text(given, "tool_output"))
        failed = event.name == "postToolUseFailure" or bool(result.get("exitCode"))
        ran = {"command": first_text(arguments, "command"), "cwd": first_text(arguments, "working_directory", "cwd")}
        used = _used(turn, call, "shell", ran, {"content": printed, "is_error": failed})
        return _ran(event._replace(kind="command", messages=[used]), arguments, printed, failed=failed)
    return event._replace(files=[first_text(arguments, "file_path", "path")] if tool in ("Read", "Write") else [])


def _ran(event: Event, arguments: Mapping[str, Any], printed: str, *, failed: bool) -> Event:
    """Returns the event with its command's error. In a pipe, a test that fails exits with 0 all the same."""
    from engrain.text import output, shell

    command, printed = first_text(arguments, "command").strip(), output.trimmed(printed).strip()
    if command and not failed and output.reported_error(printed):
        failed = any(each.purpose for each in shell.read_command(shell.without_documents(command)).invocations)
    return event._replace(command=command, error=printed) if command and failed else event


def _said(role: str, text: str, turn: str) -> dict[str, Any]:
    from zlib import crc32

    id = f"{ascii(turn)[1:-1][:100]}-{role}-{crc32(text.encode(errors='replace')):08x}"
    return {"role": role, "content": text, "id": id if turn else None}


def _used(turn: str, call: str, name: str, arguments: Mapping[str, str], result: Mapping[str, Any]) -> dict[str, Any]:
    id = f"cursor-call-{turn}-{call}"
    use = {"type": "tool_use", "id": id, "name": name, "input": arguments}
    return {"role": "assistant", "content": [use, {"type": "tool_result", "tool_use_id": id, **result}]}


# An agent reads a file before it edits it, and what a hook adds to an edit reaches the model only with the result.
HOSTS: Mapping[str, Host] = {
    "claude-code": Host(
        {
            "SessionStart": Hook("start"),
            "UserPromptSubmit": Hook("prompt"),
            "PreToolUse": Hook("file", "Read|Edit|MultiEdit|Write|NotebookEdit"),
            "PostToolUse": Hook("command", "Bash|PowerShell"),
            "PostToolUseFailure": Hook("command", "Bash|PowerShell"),
            "Stop": Hook("stop"),
            "StopFailure": Hook("stop"),
            "Interrupt": Hook("end"),
            "SessionEnd": Hook("end"),
        },
        _claude_code,
    ),
    "codex": Host(
        {
            "SessionStart": Hook("start"),
            "UserPromptSubmit": Hook("prompt"),
            "PreToolUse": Hook("file", "apply_patch"),
            "PostToolUse": Hook("command", "Bash"),
            "Stop": Hook("stop"),
            # Codex allows these two no more, and warns of a longer timeout at every start.
            "Interrupt": Hook("end", seconds=3),
            "SessionEnd": Hook("end", seconds=3),
        },
        _codex,
    ),
    "gemini": Host(
        {
            "SessionStart": Hook("start"),
            "BeforeAgent": Hook("prompt"),
            "AfterTool": Hook("file", "^(read_file|replace|write_file|run_shell_command)$"),
            "AfterAgent": Hook("stop"),
            "SessionEnd": Hook("end"),
        },
        _gemini,
    ),
    "cursor": Host(
        {
            "sessionStart": Hook("start"),
            "beforeSubmitPrompt": Hook("prompt"),
            "postToolUse": Hook("file", "Read|Write|Shell"),
            "postToolUseFailure": Hook("command", "Shell"),
            "afterFileEdit": Hook("file"),
            "afterAgentResponse": Hook("stop"),
        },
        _cursor,
    ),
}
