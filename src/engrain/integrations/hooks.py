"""What to do on each of Claude Code's events."""

import json
from collections.abc import Callable, Mapping
from typing import Any

from engrain import inputs
from engrain.api.memory import Memory
from engrain.integrations.project import project_scope
from engrain.integrations.reach import Reach
from engrain.text import block

EVENTS = ("SessionStart", "UserPromptSubmit", "Stop")

# Beyond this, Claude Code gives the model only a preview.
MOST_CHARACTERS = 10_000
_PROMPT_ENDS = 20_000


def handle(
    event: Mapping[str, Any], db: str, base: str, open: Callable[[bool], Memory], send: Callable[[str], object]
) -> None:
    """`send` gets the JSON for standard output, if there is anything to add to the conversation."""
    name, scope = event.get("hook_event_name"), project_scope(base, _text(event, "cwd"))
    reach = Reach(db, scope, base, open)
    if name == "UserPromptSubmit":
        prompt = inputs.storable(_text(event, "prompt"))
        if len(prompt) > 2 * _PROMPT_ENDS:
            prompt = f"{prompt[:_PROMPT_ENDS]}\n{prompt[-_PROMPT_ENDS:]}"
        send(output(name, reach.context(prompt) if prompt.strip() else ""))
    elif name in EVENTS:
        # Late, so that a prompt does not pay for the reader of transcripts.
        from engrain.integrations.capture import Capture, drop_old_places

        session = _text(event, "session_id") or "claude-code"
        capture = Capture(db, scope, session, _text(event, "transcript_path"))
        if name == "Stop":
            capture.run(_text(event, "last_assistant_message"), reach.retain)
            reach.add_vectors()
            return
        send(output("SessionStart", reach.profile()))
        if event.get("source") == "fork":
            # Its history was captured in the session that it came from.
            capture.pass_over()
        drop_old_places()


def output(event: str, recalled: str) -> str:
    """Whole lines go until it fits, so that the block still closes."""
    lines = block.lines_of(recalled) if recalled else []
    while lines:
        added = {"hookEventName": event, "additionalContext": block.wrap(lines)}
        printed = json.dumps({"hookSpecificOutput": added}, ensure_ascii=False)
        # JavaScript counts a character beyond the basic plane as two.
        if len(printed.encode("utf-16-le")) // 2 <= MOST_CHARACTERS:
            return printed
        lines.pop()
    return ""


def _text(event: Mapping[str, Any], name: str) -> str:
    return value if isinstance(value := event.get(name), str) else ""
