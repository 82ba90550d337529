"""Writes a dialogue in each format that can be imported. A dialogue is a list of texts, the user's first."""

import csv
import html
import io
import json
import zipfile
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


def whatsapp(dialogue):
    return "".join(f"20/03/2024, 09:{n:02} - {PEOPLE[n % 2]}: {text}\n" for n, text in enumerate(dialogue))


def telegram(dialogue, name="Garden", id=7):
    turns = [
        {"id": n, "type": "message", "date": one["at"][:19], "from": PEOPLE[n % 2], "text": one["content"]}
        for n, one in enumerate(messages(dialogue))
    ]
    return {"name": name, "type": "personal_chat", "id": id, "messages": turns}


def telegram_account(*chats):
    return {"about": "Your data.", "contacts": {"about": "", "list": []}, "chats": {"about": "", "list": list(chats)}}


def telegram_turn(n, sender, body):
    return (
        f'<div class="message default clearfix{"" if sender else " joined"}" id="message{n}">\n<div class="body">\n'
        f'<div class="pull_right date details" title="20.03.2024 10:{n:02}:00 UTC+01:00">\n10:{n:02}\n</div>\n'
        + (f'<div class="from_name">\n{sender}\n</div>\n' if sender else "")
        + f"{body}\n</div>\n</div>\n"
    )


def telegram_page(turns):
    return (
        '<!DOCTYPE html>\n<html>\n<body>\n<div class="page_header">\n<div class="content">\n<div class="text bold">\n'
        f'Garden\n</div>\n</div>\n</div>\n<div class="history">\n{"".join(turns)}</div>\n</body>\n</html>\n'
    )


def telegram_html(dialogue):
    bodies = ['<div class="text">\n{}\n</div>'.format(html.escape(text).replace("\n", "<br>")) for text in dialogue]
    return telegram_page(telegram_turn(n, PEOPLE[n % 2], body) for n, body in enumerate(bodies))


def slack(dialogue):
    return [
        {
            "type": "message",
            "user": f"U0{n % 2}",
            "user_profile": {"real_name": PEOPLE[n % 2]},
            "text": html.escape(text, quote=False),
            "ts": f"{START.timestamp() + 60 * n:.6f}",
        }
        for n, text in enumerate(dialogue)
    ]


PEOPLE = ("Ana", "Ben")
BETWEEN_PEOPLE = {
    "whatsapp": whatsapp,
    "telegram": lambda dialogue: json.dumps(telegram(dialogue), indent=1, ensure_ascii=False),
    "telegram account": lambda dialogue: json.dumps(telegram_account(telegram(dialogue)), indent=1),
    "telegram html": telegram_html,
    "slack": lambda dialogue: json.dumps(slack(dialogue), indent=4),
}
"""Formats that have two named people where the others have a user and an assistant."""


def zipped(members):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return out.getvalue()
