"""Writes one coding session as each host would, and as each chat API would give it."""

import json
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from typing import NamedTuple

FOLDER = "/home/ana/shop"
START = datetime(2025, 8, 20, 9, tzinfo=UTC)
ERROR = "E   ModuleNotFoundError: No module named 'dateutil'"
BULK = "collected item number"


class Run(NamedTuple):
    command: str
    output: str = ""
    status: int = 0


class Edit(NamedTuple):
    path: str
    failed: bool = False


def user(text):
    return "user", text


def assistant(text):
    return "assistant", text


SESSION = [
    user("The invoice totals are a cent off. Fix the rounding, please."),
    assistant("The cause is that `total` adds floats. I'll switch it to Decimal."),
    Edit("src/invoice.py"),
    Edit("src/missing.py", failed=True),
    Run("pytest -q", f"{f'{BULK} 7{chr(10)}' * 900}{ERROR}\n1 error in 0.2s", 2),
    assistant("A dependency is missing."),
    Run("pip install python-dateutil", "Successfully installed"),
    Run("pytest -q", "14 passed"),
    Run("git commit -am 'Round totals exactly'", "[main 1a2b3c4] Round totals exactly\n 1 file changed"),
    assistant("Totals now use Decimal, and all 14 tests pass."),
    user("Good. Now deploy the shop to the staging cluster."),
    Run("make deploy", "error: registry.example refused the token", 1),
    assistant("The registry refused the token, so nothing is deployed."),
]


def _timed(events, start):
    return [(number, (start + timedelta(seconds=number)).isoformat(), event) for number, event in enumerate(events)]


def claude_code(events, session="s1", start=START, ids=None):
    """`ids` tells the ids of messages and calls from another session's. A fork keeps them."""
    lines, ids = [], ids or session
    for number, at, event in _timed(events, start):
        call, turns = f"toolu_{ids}_{number:012}", [event]
        if isinstance(event, Run | Edit):
            ran = isinstance(event, Run)
            name, given = (
                ("Bash", {"command": event.command}) if ran else ("Edit", {"file_path": f"{FOLDER}/{event.path}"})
            )
            failed = bool(event.status if ran else event.failed)
            output = f"Exit code {event.status}\n" * failed + event.output if ran else "Done or not"
            turns = [
                assistant([{"type": "tool_use", "id": call, "name": name, "input": given}]),
                user([{"type": "tool_result", "tool_use_id": call, "content": output, "is_error": failed}]),
            ]
        lines += [
            {"type": role, "uuid": f"{ids}-{number}-{role}", "parentUuid": None, "sessionId": session, "cwd": FOLDER}
            | {"timestamp": at, "message": {"role": role, "content": content}}
            for role, content in turns
        ]
    return lines


def pi_messages(events, session="s1", start=START):
    messages = []
    for number, at, event in _timed(events, start):
        call = f"call_{session}_{number:012}"
        if not isinstance(event, Run | Edit):
            messages.append({"role": event[0], "content": [{"type": "text", "text": event[1]}], "at": at})
            continue
        ran = isinstance(event, Run)
        name, given = ("bash", {"command": event.command}) if ran else ("edit", {"path": event.path})
        failed = bool(event.status if ran else event.failed)
        output = event.output + f"\n\nCommand exited with code {event.status}" * failed if ran else "Done or not"
        messages += [
            {"role": "assistant", "content": [{"type": "toolCall", "id": call, "name": name, "arguments": given}]},
            {
                "role": "toolResult",
                "toolCallId": call,
                "content": [{"type": "text", "text": output}],
                "isError": failed,
            },
        ]
        messages[-2]["at"] = messages[-1]["at"] = at
    return messages


def pi(events, session="s1", start=START, ids=None):
    header = {"type": "session", "version": 3, "id": session, "cwd": FOLDER}
    return [header] + [
        {"type": "message", "id": f"{number:08x}", "parentId": None, "timestamp": message.pop("at"), "message": message}
        for number, message in enumerate(pi_messages(events, ids or session, start))
    ]


def openclaw(events, session="s1", start=START, ids=None):
    """Like pi, but its tool `exec` gives a command's status in `details`, and flags no error."""
    lines = pi(events, session, start, ids)
    for call, result in pairwise(line["message"] for line in lines[1:]):
        if result["role"] == "toolResult" and call["content"][0]["name"] == "bash":
            output, _, status = result["content"][0]["text"].partition("\n\nCommand exited with code ")
            call["content"][0]["name"] = result["toolName"] = "exec"
            details = {"status": "completed", "exitCode": int(status or 0)}
            result |= {"content": output, "isError": False, "details": details}
    return lines


def codex(events, session="s1", start=START, ids=None, *, items=True):
    """With `items`, each call is also told as an event, as newer releases do."""
    meta = {"id": session, "cwd": FOLDER} | ({"forked_from_id": ids} if ids else {})
    lines = [{"type": "session_meta", "timestamp": start.isoformat(), "payload": meta}]
    for number, at, event in _timed(events, start):
        call = f"call_{ids or session}_{number:012}"
        if isinstance(event, Run):
            asked = {"type": "function_call", "name": "exec_command", "arguments": json.dumps({"cmd": event.command})}
            item = {
                "type": "CommandExecution",
                "command": ["/bin/zsh", "-lc", event.command],
                "cwd": f"file://{FOLDER}",
            }
            item |= {"exit_code": event.status, "aggregated_output": event.output}
            output = f"Wall time: 1 seconds\nProcess exited with code {event.status}\nOutput:\n{event.output}"
        elif isinstance(event, Edit):
            patch = f"*** Begin Patch\n*** Update File: {event.path}\n@@\n-a\n+b\n*** End Patch"
            asked = {"type": "custom_tool_call", "name": "apply_patch", "input": patch}
            item = {"type": "FileChange", "changes": {f"{FOLDER}/{event.path}": {"type": "update"}}}
            item["status"] = "failed" if event.failed else "completed"
            output = "apply_patch verification failed: no such file" if event.failed else "Success."
        else:
            said = {"type": "user_message" if event[0] == "user" else "agent_message", "message": event[1]}
            lines.append({"type": "event_msg", "timestamp": at, "payload": said})
            continue
        payloads = [("response_item", asked | {"call_id": call})]
        payloads += [("event_msg", {"type": "item_completed", "item": item | {"id": call}})] * items
        payloads += [("response_item", {"type": f"{asked['type']}_output", "call_id": call, "output": output})]
        lines += [{"type": kind, "timestamp": at, "payload": payload} for kind, payload in payloads]
    return lines


def older_codex(events, session="s1", start=START, ids=None):
    return codex(events, session, start, ids, items=False)


def openai_messages(events):
    """With no times, and the one id that some local servers give every call."""
    messages = []
    for event in events:
        if not isinstance(event, Run | Edit):
            messages.append({"role": event[0], "content": event[1]})
            continue
        ran = isinstance(event, Run)
        name, given = ("run_shell_command", {"command": event.command}) if ran else ("write_file", {"path": event.path})
        output = (
            f"Exit code: {event.status}\n{event.output}" if ran else "Error: no such file" if event.failed else "ok"
        )
        call = {"id": "call_0", "type": "function", "function": {"name": name, "arguments": json.dumps(given)}}
        messages += [
            {"role": "assistant", "content": None, "tool_calls": [call]},
            {"role": "tool", "tool_call_id": "call_0", "content": output},
        ]
    return messages


def anthropic_messages(events):
    return [line["message"] | {"metadata": {"cwd": FOLDER}} for line in claude_code(events)]


def write(path, lines):
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    return path


def work(memory, events, session="s1", day=0):
    """Retains the events as a session that began so many days after the first."""
    messages = pi_messages(events, session, START + timedelta(days=day))
    messages = [message | {"metadata": {"cwd": FOLDER}} for message in messages]
    return memory.retain(messages, session=session, embed=False)
