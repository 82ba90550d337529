"""Projects stay apart, and keep what is theirs."""

import json
import os
import shutil
import subprocess
import sys
from urllib.parse import quote

import httpx2
import pytest
from click.testing import CliRunner
from mcp import Client, StdioServerParameters
from support.hooks import answer, line, used

from engrain.api.memory import fenced
from engrain.cli import command
from engrain.core.fence import Fence
from engrain.integrations.project import open_project, project_scope
from engrain.locations import state_folder

QUESTION = "Which database does the billing service use?"
OWN = "I live in Lisbon."


def git(folder, *arguments):
    folder.mkdir(parents=True, exist_ok=True)
    options = ["-c", f"user.name={folder.name}", "-c", "user.email=a@example.com", "-c", "protocol.file.allow=always"]
    subprocess.run(["git", *options, *map(str, arguments)], cwd=folder, check=True, capture_output=True)


def repository(folder):
    git(folder, "init")
    git(folder, "commit", "--allow-empty", "-m", f"Begin {folder}")
    return folder


def scope(folder):
    return project_scope("default", str(folder))


def transcript(home, folder, database, then_in=None):
    """A past session of Claude Code in that folder, each of whose records names the database."""
    about = {"session": f"session-{database}", "cwd": str(folder), "timestamp": "2025-03-01T10:00:00Z"}
    later = about | {"cwd": str(then_in or folder)}
    lines = [
        line(
            1, "user", f"The billing service uses the {database} database. Always run the {database} linter.", **about
        ),
        used(2, "make test", f"Exit code 2\nerror: {database} is down", **about),
        used(3, edit=f"{folder}/billing.py", **about),
        used(4, "make test", **about),
        line(5, "user", f"I work at {database} Labs on the billing service.", **later),
        line(6, "assistant", f"The billing service's database is {database} now.", **later),
    ]
    (path := home / ".claude/projects" / database / "past.jsonl").parent.mkdir(parents=True)
    path.write_text("".join(lines))
    return path


def all_that_hooks_add(memory, folder):
    events = [
        ("SessionStart", {}),
        *(("UserPromptSubmit", {"prompt": prompt}) for prompt in PROMPTS),
        ("PreToolUse", {"tool_name": "Edit", "tool_input": {"file_path": f"{folder}/billing.py"}}),
        ("PostToolUseFailure", {"tool_input": {"command": "make test"}, "error": "error: Oracle is down"}),
    ]
    return [answer(memory, name, cwd=folder, session_id=os.urandom(4).hex(), **more) for name, more in events]


PROMPTS = (QUESTION, "Where do I work?", "Summarise everything we did", "Continue where we left off", "Oracle?")


def test_scope_follows_the_project(home, monkeypatch):
    git(home, "init")
    api = repository(home / "work/api")
    git(api, "worktree", "add", "../fix")
    (home / "link").symlink_to(api)
    assert scope(api) == scope(api / "src") == scope(home / "work/fix/src") == scope(home / "link")
    assert len({scope(api), scope(home / "home/api"), scope(home / "play/api")}) == 3
    assert (ours := scope(api)).startswith("default/api-")
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(home / "work/fix"))
    assert scope(home / "home/api") == ours


def test_a_moved_repository_keeps_its_scope_and_no_other_takes_it(home, stored):
    def entered(folder):
        return open_project(stored, "default", str(folder)).memory.scope

    ours = entered(api := repository(home / "api"))
    before = {path: path.stat().st_mtime_ns for path in api.rglob("*")}
    assert entered(api) == ours and before == {path: path.stat().st_mtime_ns for path in api.rglob("*")}
    git(home, "clone", api, "clone")
    shutil.copytree(api, home / "copy")
    assert len({ours, entered(home / "clone"), entered(home / "copy")}) == 3
    moved = api.rename(home / "billing")
    assert entered(moved / "src") == ours
    # Its past transcripts still name the old path.
    assert scope(api / "src") == ours
    assert entered(repository(api)) not in (ours, scope(home / "copy"))
    assert entered(moved.rename(home / "again")) == ours


def test_a_submodule_reads_its_parents_memory_and_writes_its_own(home, stored):
    api, library = repository(home / "api"), repository(home / "library")
    git(api, "submodule", "add", library, "vendor/library")
    answer(stored, "Stop", cwd=api, transcript_path=transcript(home, api, "Postgres"))
    start, asked, *_ = all_that_hooks_add(stored, api / "vendor/library")
    assert "last session: session-Postgres" in start and "Postgres" in asked
    assert len({scope(api), scope(api / "vendor/library"), scope(library)}) == 3
    assert not any(all_that_hooks_add(stored, repository(api / "unrelated")))


def test_the_fence_holds_on_each_database(home, memory):
    transcript(home, home / "api", "Postgres")
    transcript(home, home / "shop", "Oracle")
    memory.ingest(home / ".claude/projects")
    added = "".join(all_that_hooks_add(memory, home / "api"))
    assert "last session: session-Postgres" in added and "Oracle" not in added


async def test_transcripts_imported_into_the_users_scope_reach_only_their_own_project(home, stored):
    api, shop = repository(home / "api"), repository(home / "shop")
    transcript(home, api / "src", "Postgres")
    transcript(home, shop, "Oracle", then_in=api)
    stored.remember(OWN)
    stored.ingest(home / ".claude/projects")
    stored.tend()
    assert "Oracle" in stored.context(QUESTION).text

    start, asked, *others = all_that_hooks_add(stored, api)
    assert "last session: session-Postgres" in start and OWN in start and "Postgres" in asked
    assert "Oracle" not in "".join([start, asked, *others])
    *others, failed = all_that_hooks_add(stored, shop)
    assert "Oracle is down" in failed and "Postgres" not in "".join([failed, *others])
    elsewhere = "".join(all_that_hooks_add(stored, home / "new"))
    assert OWN in elsewhere and "Oracle" not in elsewhere and "Postgres" not in elsewhere

    memory, also = open_project(stored, "default", str(api))
    for options in ({"deep": True}, {"related": 2}, {"levels": ["fact", "episode", "theme", "step"]}):
        texts = [hit.record.text for query in PROMPTS for hit in memory.recall(query, also=also, **options)]
        assert texts and not any("Oracle" in text for text in texts)
    arguments = ["-m", "engrain", "mcp", "--project-folder", str(api)]
    async with Client(StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))) as client:
        recalled = (await client.call_tool("recall", {"query": QUESTION})).content[0].text
        profile = (await client.read_resource("engrain://profile")).contents[0].text
    assert "Postgres" in recalled and OWN in profile and "Oracle" not in recalled + profile


def test_every_door_that_knows_the_project_keeps_the_others_out(home, stored, serve):
    api, shop = repository(home / "api"), repository(home / "shop")
    transcript(home, api, "Postgres")
    past = transcript(home, shop, "Oracle")
    stored.ingest(home / ".claude/projects")
    answer(stored, "Stop", cwd=shop, transcript_path=past)
    stored.tend()
    ours = stored.scoped(scope(api))
    for also in ("default", "default/*"):
        told = ours.context(QUESTION, also=also).text + ours.profile(also=also).text + ours.work.handoff(also=also).text
        assert "Postgres" in told and "Oracle" not in told
    assert "Oracle" in ours.context(QUESTION, also=scope(shop)).text

    calls = [
        ("recall", {"query": QUESTION}), ("reflect", {}), ("graph_lookup", {"name": "Labs"}), ("work_log", {}),
        ("work_log", {"session": "session-Oracle"}), ("work_log", {"file": "billing.py"}),
        ("work_log", {"command": "make test"}), ("wiki_search", {"query": QUESTION}),
    ]  # fmt: skip

    def all_told(client):
        replies = [client.get(f"/v1/{path}") for path in ("records", "topics", "work/sessions")]
        replies += [client.post("/v1/context", json={"prompt": each}) for each in PROMPTS[:-1]]
        for name, arguments in calls:
            call = {"name": name, "arguments": arguments}
            message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
            replies += [client.post(path, json=body) for path, body in (("/v1/tools/call", call), ("/mcp", message))]
        assert [reply.status_code for reply in replies] == [200] * len(replies)
        return "".join(reply.text for reply in replies).replace("'session-Oracle'", "")

    with httpx2.Client(base_url=serve(), headers={"Accept": "application/json, text/event-stream"}) as client:
        call = {"name": "recall", "arguments": {"query": QUESTION}}
        told = client.post("/v1/tools/call", json=call, params={"scope": scope(api), "also": "default"}).text
        assert "Postgres" in told and "Oracle" not in told
        client.headers["X-Engrain-Project"] = quote(str(api / "src"))
        assert "Postgres" in (told := all_told(client)) and "Oracle" not in told
        del client.headers["X-Engrain-Project"]
        assert "Oracle Labs" in all_told(client)


def two_projects(home, memory):
    """Imports a session of each, and returns the topic that a fact of both has."""
    transcript(home, repository(home / "api"), "Postgres")
    transcript(home, repository(home / "shop"), "Oracle")
    memory.ingest(home / ".claude/projects")
    (topic,) = {fact.topic for fact in memory.records(level="fact") if fact.text.startswith("I work at")}
    return topic


def naming(memory, word):
    return {(each.id, each.text, each.status, each.topic) for each in memory.records(status=None) if word in each.text}


@pytest.mark.parametrize(
    "write",
    [
        lambda memory, topic: memory.forget(topic=topic),
        lambda memory, topic: memory.remember("I work at Norvik.", topic=topic),
        lambda memory, _: memory.erase_matching(where={"source": "claude-code"}),
        lambda memory, _: memory.erase_matching(session=["session-Postgres", "session-Oracle"]),
    ],
    ids=["forget", "remember", "filter", "session"],
)
def test_a_write_selects_only_what_the_fence_lets_it_read(home, stored, write):
    topic = two_projects(home, stored)
    ours, theirs = naming(stored, "Postgres"), naming(stored, "Oracle")
    told = write(fenced(stored, Fence.around(str(home / "api"))), topic)
    assert naming(stored, "Oracle") == theirs and naming(stored, "Postgres") != ours
    assert "Oracle" not in repr(told) and stored.check() == []


def test_a_fact_is_not_merged_into_one_that_the_fence_hides(home, stored):
    two_projects(home, stored)
    memory, theirs = fenced(stored, Fence.around(str(home / "api"))), naming(stored, "Oracle")
    fact = memory.remember(next(text for _, text, _, topic in theirs if topic and text.startswith("I work at")))
    assert memory.get(fact.id) and theirs < naming(stored, "Oracle")


def test_the_header_fences_writes_and_adds_nothing_to_the_register(home, stored, serve):
    topic = two_projects(home, stored)
    theirs, register = naming(stored, "Oracle"), state_folder() / "projects.json"
    with httpx2.Client(base_url=serve(), headers={"X-Engrain-Project": quote(str(home / "api"))}) as client:
        assert "Postgres" in client.post("/v1/context", json={"prompt": QUESTION}).text
        for path, body in {
            "remember": {"text": "I work at Norvik.", "topic": topic},
            "forget": {"topic": topic},
            "erase": {"where": {"source": "claude-code"}},
        }.items():
            assert client.post(f"/v1/{path}", json=body).raise_for_status().json()
    assert naming(stored, "Oracle") == theirs and not naming(stored, "Postgres")
    assert not register.exists()
    open_project(stored, "default", str(home / "api"))
    assert register.exists()


async def test_an_mcp_server_that_claude_code_starts_in_a_shared_scope_is_fenced(home, stored):
    transcript(home, home / "api", "Postgres")
    transcript(home, home / "shop", "Oracle")
    stored.ingest(home / ".claude/projects")
    env = dict(os.environ, CLAUDE_PROJECT_DIR=str(home / "api"))
    async with Client(StdioServerParameters(command=sys.executable, args=["-m", "engrain", "mcp"], env=env)) as client:
        recalled = (await client.call_tool("recall", {"query": QUESTION})).content[0].text
    assert "Postgres" in recalled and "Oracle" not in recalled


def test_connect_offers_past_sessions_and_imports_each_into_its_project(home, stored):
    def connect(*options, status=0):
        result = CliRunner().invoke(command, ["connect", "claude-code", "--yes", *options], catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.output

    api, shop = repository(home / "api"), home / "deleted"
    transcript(home, api / "src", "Postgres").with_name("empty.jsonl").write_text('{"type": "summary"}\n')
    past = transcript(home, shop, "Oracle")
    assert "Found 2 past sessions of 2 projects" in connect()
    assert "Found" not in connect("--no-import") and "Imported" not in connect("--import", "--dry-run")
    assert stored.scopes() == []
    assert json.loads(connect("--import", "--json"))["imported"] == {scope(api): 3, scope(shop): 3}
    start, *others = all_that_hooks_add(stored, api)
    assert "Postgres" in start and "Oracle" not in "".join([start, *others])

    past.with_name("nowhere.jsonl").write_text(line(1, "user", "Hello"))
    assert "nowhere.jsonl cannot be read, or names no project" in connect("--import", status=3)


@pytest.mark.parametrize("indent", [None, 2])
def test_an_earlier_gemini_session_is_one_object(home, stored, indent):
    messages = [
        {"id": "1", "type": "User ", "timestamp": "2025-03-01T10:00:00Z", "content": OWN},
        {"id": "2", "type": "info", "timestamp": "2025-03-01T10:00:01Z", "content": "Switched model."},
        {"id": "3", "type": "gemini", "timestamp": "2025-03-01T10:00:02Z", "content": "Noted."},
    ]
    (path := home / "tmp/api/chats/session-1.json").parent.mkdir(parents=True)
    path.write_text(json.dumps({"sessionId": "g", "projectHash": "ab", "messages": messages}, indent=indent))
    (home / "tmp/api/.project_root").write_text("/code/api")
    assert stored.ingest(path).formats == {"gemini-cli": 1}
    found = [(each.text, each.session, each.metadata["cwd"]) for each in stored.records(level="message")]
    assert found == [(OWN, "g", "/code/api"), ("Noted.", "g", "/code/api")]


def said_in(memory, folder, text, day):
    about = {"source": "claude-code", "cwd": folder}
    memory.retain([{"role": "user", "content": text, "at": f"2025-03-0{day}", "metadata": about}], session=str(day))


@pytest.mark.parametrize(
    ("name", "second", "current"),
    [("default", "/code/api2", 2), ("default", "/code/api/src", 1), (None, "/code/worktree", 1)],
)
def test_a_fact_supersedes_only_those_of_its_own_project(home, stored, name, second, current):
    memory = stored.scoped(name or scope(home / "api"))
    said_in(memory, "/code/api", OWN, 1)
    said_in(memory, second, "I moved to Berlin.", 2)
    assert sum(fact.status == "active" for fact in memory.records(level="fact")) == current


def test_what_one_project_repeats_stays_with_the_others(home, stored):
    said_in(stored, str(home / "api"), OWN, 1)
    said_in(stored, str(home / "shop"), OWN, 2)
    assert all(
        OWN in open_project(stored, "default", str(home / name)).memory.profile(also=["default"]).text
        for name in ("api", "shop")
    )
    stored.retain([{"role": "user", "content": OWN, "at": "2025-03-03"}], session="chat")
    said_in(stored, str(home / "api"), OWN, 4)
    assert OWN in answer(stored, "SessionStart", cwd=home / "new")
