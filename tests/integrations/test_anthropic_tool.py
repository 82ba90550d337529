"""The memory tool: against the SDK's own on files, and what is particular to it."""

import random
from concurrent.futures import ThreadPoolExecutor

import pytest
from anthropic.lib.tools import ToolError
from anthropic.tools.memory import BetaLocalFilesystemMemoryTool

from engrain import Memory
from engrain.integrations.anthropic import AsyncEngrainMemoryTool, EngrainMemoryTool

PATHS = [f"/memories/{name}" for name in ("a.md", "b.md", "d", "d/a.md", "d/e/a.md", "d.md", "a.md/x")]
TEXTS = ["", "one", "one\n", "  two\r\nthree\n\n", "one\none\n", "预 four"]


def command(dice):
    pick = dice.choice
    name = pick(["create", "create", "view", "str_replace", "insert", "insert", "rename", "delete"])
    return {"command": name, "path": pick(PATHS)} | {
        "create": {"file_text": pick(TEXTS)},
        "view": {"view_range": pick([None, [1, 1], [2, -1], [0, 9]])},
        "str_replace": {"old_str": pick(["one", "two", "\n"]), "new_str": pick(TEXTS)},
        "insert": {"insert_line": dice.randrange(-1, 3), "insert_text": pick(TEXTS)},
        "rename": {"old_path": pick(PATHS), "new_path": pick(PATHS)},
        "delete": {},
    }[name]


def outcome(tool, given):
    """What a view shows, less its heading and sizes; or whether another command was done."""
    try:
        heading, *lines = filter(None, tool.call(given).split("\n"))
    except ToolError:
        return False
    if "levels deep" in heading:
        return {line.partition("\t")[2] for line in lines} - {given["path"]}
    return lines if given["command"] == "view" else True


def test_generated_commands_do_what_they_do_on_files(memory, tmp_path):
    ours, theirs, dice = EngrainMemoryTool(memory), BetaLocalFilesystemMemoryTool(str(tmp_path)), random.Random(0)
    done = set()
    for _ in range(250):
        given = command(dice)
        expected = outcome(theirs, given)
        assert outcome(ours, given) == expected, given
        done |= {given["command"]} if expected else set()
        # Here a folder lasts only while it holds a file.
        for folder in sorted(theirs.memory_root.rglob("*"), reverse=True):
            if folder.is_dir() and not any(folder.iterdir()):
                folder.rmdir()
    assert len(done) == 6


async def test_a_note_is_recalled_without_its_secrets_until_it_is_deleted(tmp_path, default_embedder):
    with Memory(tmp_path / "m.db", embedder=default_embedder) as memory:
        tool, path = AsyncEngrainMemoryTool(memory), {"path": "/memories/team.md"}
        kept = memory.remember("Keeps a ferret")
        text = "Releases go out on Tuesdays.\npassword: hunter2-Zx81q\n"
        assert "Secrets" in await tool.call({"command": "create", "file_text": text} | path)
        await tool.call({"command": "str_replace", "old_str": "Tuesdays", "new_str": "Thursdays"} | path)
        memory.tend()
        context = memory.context("When do releases go out?")
        assert ("Thursdays" in context.text, "Tuesdays" in context.text) == (True, False)
        assert context.hits[0].record.metadata == {"memory_file": "/memories/team.md"}
        assert "hunter2" not in await tool.call({"command": "view"} | path)
        await tool.clear_all_memory()
        assert await tool.call({"command": "view", "path": "/memories/"}) == "/memories is empty."
        assert memory.get(kept.id)
        assert b"Thursdays" not in b"".join(file.read_bytes() for file in tmp_path.glob("m.db*"))


def test_a_bad_command_is_an_error_for_the_model_and_changes_nothing(memory):
    tool = EngrainMemoryTool(memory)
    tool.call({"command": "create", "path": "/memories/a", "file_text": "x" * 100_000})
    for given, words in [
        *(({"command": "view", "path": path}, "beneath") for path in ("/memories/../a", "/memoriesx", "memories/a")),
        ({"command": "create", "path": "/memories/a\nb", "file_text": ""}, "control character"),
        ({"command": "create", "path": "/memories/b"}, "file_text must be text"),
        ({"command": "view", "path": "/memories/a", "view_range": [1]}, "view_range"),
        ({"command": "insert", "path": "/memories/a", "insert_line": 0, "insert_text": "y"}, "limit is 100,000"),
        ({"command": "delete", "path": "/memories"}, "itself"),
    ]:
        with pytest.raises(ToolError, match=words):
            tool.call(given)
    assert tool.call({"command": "view", "path": "/memories"}).endswith(":\n100000\t/memories/a")


def test_edits_at_the_same_time_are_all_kept(memory):
    tool, path = EngrainMemoryTool(memory), {"path": "/memories/log"}
    tool.call({"command": "create", "file_text": ""} | path)
    with ThreadPoolExecutor(4) as pool:
        inserts = [{"command": "insert", "insert_line": 0, "insert_text": f"entry {n}"} | path for n in range(12)]
        list(pool.map(tool.call, inserts))
    assert tool.call({"command": "view"} | path).count("entry") == 12
