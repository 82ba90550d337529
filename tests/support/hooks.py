"""Claude Code's transcripts, and hooks answered in the test's own process."""

import json
import os

from engrain.integrations.hooks import hosts
from engrain.integrations.hooks.respond import respond


def line(number, role, content, session="s", **more):
    message = {"role": role, "content": [{"type": "text", "text": content}] if isinstance(content, str) else content}
    return json.dumps({"type": role, "uuid": f"u{number}", "sessionId": session, "message": message, **more}) + "\n"


def used(number, command="", error="", edit="", **more):
    """The two lines of a command, or of an edit."""
    id = f"toolu_{more.get('session', 's')}_{number:020}"
    tool = {"name": "Edit", "input": {"file_path": edit}} if edit else {"name": "Bash", "input": {"command": command}}
    result = {"type": "tool_result", "tool_use_id": id, "content": error or "ok", "is_error": bool(error)}
    call = line(f"{number}a", "assistant", [{"type": "tool_use", "id": id, **tool}], **more)
    return call + line(f"{number}b", "user", [result], **more)


def answer(memory, name, *, host="claude-code", whole=False, **fields):
    """Returns what the hook adds to the conversation, or the `whole` of its JSON."""
    given = json.loads(json.dumps({"hook_event_name": name, "session_id": "s", **fields}, default=str))
    sent = []
    if event := hosts.read_event(host, given):
        respond(event, memory, os.environ["ENGRAIN_DB"], memory.scope, sent.append)
        assert len(sent) == 1
    if whole:
        return json.loads(hosts.output(event, sent[0]) or "null") if event else None
    return "".join(sent)
