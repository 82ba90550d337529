import json
import sqlite3
from contextlib import closing

import pytest
from support import chats
from support.chats import chatgpt_node, said, texts

from engrain import InvalidInput
from engrain.sources.files.open import zstd


def block(kind, text):
    return {"type": kind, "text": text}


@pytest.mark.parametrize("tip", ["end", None, "gone"])
def test_chatgpt_keeps_the_live_dialogue(store, save, tip):
    chat = chats.chatgpt(["question", "regenerated away"])
    voice = {"content_type": "multimodal_text", "parts": [{}, {"content_type": "audio_transcription", "text": "aloud"}]}
    chat["current_node"] = tip
    chat["mapping"] |= {
        "call": chatgpt_node("n1", "assistant", "search()", recipient="web"),
        "result": chatgpt_node("call", "tool", "page"),
        "thought": chatgpt_node("result", "assistant", "", content={"content_type": "thoughts", "parts": ["hm"]}),
        "hidden": chatgpt_node("thought", "user", "bio", metadata={"is_visually_hidden_from_conversation": True}),
        "answer": chatgpt_node("hidden", "assistant", "answer \ue200cite\ue202turn0search1\ue201."),
        "end": chatgpt_node("answer", "user", "", 1.8e9, content=voice),
    }
    store.ingest(save(json.dumps([chat, chats.chatgpt(["private"], "c2") | {"is_do_not_remember": True}])))
    assert texts(store) == ["question", "answer.", "aloud"]
    answer = said(store)[1]
    assert (answer.at, answer.session, answer.ref, answer.metadata["title"]) == (chats.START, "c1", "answer", "Garden")


def test_chatgpt_survives_a_long_chain_that_loops(store, save):
    chat = chats.chatgpt([""] * 2000 + ["last"])
    chat["mapping"]["n0"]["parent"] = "n5"
    assert store.ingest(save(json.dumps([chat]))).added == 1


def test_claude_ai_keeps_the_newest_branch_without_reasoning(store, save):
    chat = chats.claude_ai(["question", "retried away", "", ""])
    _, _, retry, last = chat["chat_messages"]
    retry |= {
        "parent_message_uuid": "m0",
        "text": "hm answer",
        "content": [block("thinking", "hm"), block("text", "answer")],
    }
    last |= {"content": [], "text": "in the old style"}
    store.ingest(save(json.dumps([{"uuid": "empty", "chat_messages": []}, chat])))
    assert texts(store) == ["question", "answer", "in the old style"]


def test_claude_code_leaves_out_what_nobody_said(store, save):
    events = chats.claude_code(
        [
            [
                block("text", "<ide_selection>x = 1</ide_selection>"),
                block("text", "What is <bash-input>a</bash-input>?"),
            ],
            [block("thinking", "hm"), block("text", "A tag."), {"type": "tool_use"}],
            [{"type": "tool_result", "content": "output"}],
            "from a subagent",
            "<command-name>/clear</command-name>\n  <command-args></command-args>",
            "",
            "[Request interrupted by user]",
            "",
            "a summary",
        ]
    )
    events[3]["isSidechain"] = events[8]["isCompactSummary"] = True
    store.ingest(save([{"type": "file-history-snapshot"}, *events]))
    assert texts(store) == ["What is <bash-input>a</bash-input>?", "A tag."]


@pytest.mark.parametrize("style", ["events", "items", "model input alone"])
def test_codex_tells_each_turn_once(store, save, style):
    lines = chats.codex(["<environment_context>cwd</environment_context>", "", "question", "answer"])
    del lines[2:5]
    if style == "items":
        for line, kind in zip(lines[3::2], ["UserMessage", "AgentMessage"], strict=True):
            item = {"type": kind, "content": [block("Text", line["payload"]["message"])]}
            line["payload"] = {"type": "item_completed", "item": item}
    store.ingest(save([line for line in lines if style != "model input alone" or line["type"] != "event_msg"]))
    assert [(record.role, record.text) for record in said(store)] == [("user", "question"), ("assistant", "answer")]


def test_openclaw_leaves_out_channel_details_and_silence(store, save):
    details = 'Sender (untrusted metadata):\n```json\n{"id": 7}\n```\n\n'
    events = chats.pi([details + "question", "NO_REPLY", "output", [block("thinking", "hm"), block("text", "answer")]])
    events[3]["message"]["role"] = "toolResult"
    store.ingest(save([*events, {"type": "custom_message", "content": "injected"}]))
    assert texts(store) == ["question", "answer"]


def test_openclaw_s_database_is_left_as_it_was_and_agrees_with_its_archives(store, save, tmp_path):
    path = tmp_path / "agent #1?.sqlite"
    header, first, second = events = chats.pi(["question", "answer"])
    rows = [(0, json.dumps(header), None), (1, json.dumps(first), None), (3, None, b"junk")]
    rows.append((2, None, zstd.compress(json.dumps(second).encode())))
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("CREATE TABLE transcript_events (session_id, seq, event_json, event_zstd, created_at)")
        database.executemany("INSERT INTO transcript_events VALUES ('c1', ?, ?, ?, 0)", rows)
    before = path.read_bytes()
    report = store.ingest(path)
    assert texts(store) == ["question", "answer"]
    assert "session c1, event 3" in report.problems[0]
    assert path.read_bytes() == before
    assert store.ingest(save(events)).added == 0


def test_claude_code_keeps_what_was_typed_while_it_worked_or_after_a_command(store, save):
    def queued(prompt, **more):
        attachment = {"type": "queued_command", "prompt": prompt, "commandMode": "prompt", **more}
        return {"type": "attachment", "uuid": str(prompt), "sessionId": "c1", "attachment": attachment}

    command = (
        "<command-message>plan</command-message>\n<command-name>/plan</command-name>\n<command-args>{}</command-args>"
    )
    events = [
        *chats.claude_code([command.format("move <invoices> to\nthe webhook")]),
        {"type": "queue-operation", "sessionId": "c1", "content": "use pnpm"},
        queued("use pnpm"),
        queued([{"type": "image"}, block("text", "like this")]),
        queued("a task ended", commandMode="task-notification"),
    ]
    assert store.ingest(save(events)).skipped == 2
    assert texts(store) == ["/plan move <invoices> to\nthe webhook", "use pnpm", "like this"]
    assert {record.role for record in said(store)} == {"user"}


@pytest.mark.parametrize(
    ("prompt", "typed"),
    [
        ("[OpenClaw heartbeat poll]", None),
        ("[Mon 2026-09-28 06:00 UTC] [Subagent Context] You are a subagent.", None),
        ("[cron:7 digest] Send the digest.", None),
        ('[Mon 2026-09-28 06:00 UTC] Conversation info: ⟦openclaw:ctx⟧\n```json\n{\n\n"id": 7}\n```\n\nhi', "hi"),
        ("Chat history: ⟦openclaw:ctx⟧\nMo: I live in Oslo\n\nhi\n\nContext: ⟦openclaw:ctx⟧\nmore\n\nand more", "hi"),
        ("<<<BEGIN_OPENCLAW_INTERNAL_CONTEXT>>>x<<<END_OPENCLAW_INTERNAL_CONTEXT>>>\nhi", "hi"),
        ("What is [OpenClaw heartbeat poll]?", "What is [OpenClaw heartbeat poll]?"),
    ],
)
def test_openclaw_s_own_turns_are_not_the_user_s(store, save, prompt, typed):
    store.ingest(save(chats.pi([prompt, "[[reply_to_current]] answer"])))
    assert texts(store) == [typed, "answer"][typed is None :]


def test_claude_ai_keeps_what_was_dictated(store, save):
    chat = chats.claude_ai([""])
    chat["chat_messages"][0]["content"] = [block("voice_note", "I keep bees") | {"title": "Bees"}]
    store.ingest(save(json.dumps([chat])))
    assert texts(store) == ["I keep bees"]


def test_claude_ai_s_manifest_says_what_to_download(store, save):
    links = {"data_files": [{"export_url": "https://claude.ai/export/secret", "filename": "conversations-000.zip"}]}
    manifest = save(json.dumps(links), "downloads/manifest-1.json")
    for path in (manifest, manifest.parent):
        with pytest.raises(InvalidInput, match="holds only links") as refusal:
            store.ingest(path)
        assert "secret" not in str(refusal.value)
    save(chats.zipped({"conversations.json": chats.WRITERS["claude.ai"](["hi"])}), "downloads/conversations-000.zip")
    report = store.ingest(manifest.parent)
    assert (report.added, report.problems) == (1, ())
