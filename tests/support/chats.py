"""Writes a dialogue in each format that can be imported. A dialogue is a list of texts, the user's first."""

import csv
import io
import json
from datetime import UTC, datetime, timedelta

START = datetime(2024, 3, 20, 9, tzinfo=UTC)


def said(memory):
    return list(memory.records(level="message"))


def texts(memory):
    return [record.text for record in said(memory)]


def messages(dialogue):
    return [
        {"role": ("user", "assistant")[n % 2], "content": text, "at": (START + timedelta(minutes=n)).isoformat()}
        for n, text in enumerate(dialogue)
    ]


def json_lines(values):
    return "".join(json.dumps(value) + "\n" for value in values)


def table(dialogue):
    out = io.StringIO()
    writer = csv.DictWriter(out, ["role", "content", "at"])
    writer.writeheader()
    writer.writerows(messages(dialogue))
    return out.getvalue()


def chatgpt_node(parent, role, text, at=None, **more):
    content = {"content_type": "text", "parts": [text]}
    return {"parent": parent, "message": {"author": {"role": role}, "create_time": at, "content": content, **more}}


def chatgpt(dialogue, name="c1"):
    nodes = {"n0": {"parent": None, "message": None}}
    for n, one in enumerate(messages(dialogue)):
        nodes[f"n{n + 1}"] = chatgpt_node(f"n{n}", one["role"], one["content"], START.timestamp() + 60 * n)
    return {"id": name, "title": "Garden", "mapping": nodes, "current_node": f"n{len(dialogue)}"}


def claude_ai(dialogue):
    turns = [
        {
            "uuid": f"m{n}",
            "parent_message_uuid": f"m{n - 1}",
            "sender": one["role"].replace("user", "human"),
            "created_at": one["at"],
            "content": [{"type": "text", "text": one["content"]}],
        }
        for n, one in enumerate(messages(dialogue))
    ]
    return {"uuid": "c1", "name": "Garden", "chat_messages": turns}


def claude_code(dialogue):
    return [
        {"type": one["role"], "uuid": f"m{n}", "sessionId": "c1", "timestamp": one.pop("at"), "message": one}
        for n, one in enumerate(messages(dialogue))
    ]


def codex(dialogue):
    lines = [{"type": "session_meta", "payload": {"id": "c1", "cwd": "/garden"}}]
    for one in messages(dialogue):
        kind = "user_message" if one["role"] == "user" else "agent_message"
        item = {"type": "message", "role": one["role"], "content": [{"type": "input_text", "text": one["content"]}]}
        lines.append({"timestamp": one["at"], "type": "response_item", "payload": item})
        lines.append(
            {"timestamp": one["at"], "type": "event_msg", "payload": {"type": kind, "message": one["content"]}}
        )
    return lines


def pi(dialogue):
    return [{"type": "session", "version": 3, "id": "c1", "cwd": "/garden"}] + [
        {"type": "message", "id": f"m{n}", "parentId": f"m{n - 1}", "timestamp": one.pop("at"), "message": one}
        for n, one in enumerate(messages(dialogue))
    ]


WRITERS = {
    "lines": lambda dialogue: json_lines(messages(dialogue)),
    "array": lambda dialogue: json.dumps(messages(dialogue), ensure_ascii=False),
    "object": lambda dialogue: json.dumps({"messages": messages(dialogue)}, indent=2, ensure_ascii=False),
    "csv": table,
    "text": lambda dialogue: "".join("[{at}] {role}: {content}\n".format(**one) for one in messages(dialogue)),
    "chatgpt": lambda dialogue: json.dumps([chatgpt(dialogue)]),
    "claude.ai": lambda dialogue: json.dumps([claude_ai(dialogue)]),
    "claude-code": lambda dialogue: json_lines(claude_code(dialogue)),
    "codex": lambda dialogue: json_lines(codex(dialogue)),
    "pi": lambda dialogue: json_lines(pi(dialogue)),
}
