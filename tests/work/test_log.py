"""What the work log stores, from each host and shape, and how it is erased and exported."""

import json
import random
from dataclasses import replace
from datetime import timedelta

import pytest
from support import coding
from support.coding import BULK, ERROR, SESSION, START, Edit, Run, assistant, user, work, write

from engrain import InvalidInput, Memory, NotFound
from engrain.api.memory import scope_of
from engrain.read.work import sessions, tasks
from engrain.text import output
from engrain.text.shell import read_command, without_documents

HOSTS = [coding.claude_code, coding.pi, coding.openclaw, coding.codex, coding.older_codex]
SHAPES = [coding.pi_messages, coding.openai_messages, coding.anthropic_messages]
TOKEN = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"


def told(memory, session="s1"):
    """The log without its ids."""
    return [
        (entry.request.text, entry.files, [replace(run, id="") for run in entry.commands], entry.conclusion.text)
        for entry in memory.work.log(session)
    ]


def steps(memory):
    return list(memory.records(level="step"))


def check_log(memory):
    fixed, deployed = memory.work.log("s1")
    assert (fixed.request.text, fixed.conclusion.text) == (SESSION[0][1], SESSION[9][1])
    assert (fixed.files, deployed.files) == (("src/invoice.py",), ())
    assert [run.failed for run in fixed.commands] == [True, False, False, False]
    failure, *_, commit = fixed.commands
    assert (failure.text, failure.error.split("\n")[0]) == ("pytest -q", ERROR)
    assert (failure.fix.commands, failure.fix.passed) == (("pip install python-dateutil",), "pytest -q")
    assert commit.commit == "1a2b3c4 Round totals exactly"
    assert [(run.text, run.error, run.fix) for run in deployed.commands] == [("make deploy", SESSION[11].output, None)]
    assert BULK not in str(steps(memory))


@pytest.mark.parametrize("host", HOSTS)
def test_each_hosts_transcript_gives_the_same_log(plain, tmp_path, host):
    path = write(tmp_path / "s1.jsonl", lines := host(SESSION))
    assert plain.ingest(path, dry_run=True).added == 6
    assert steps(plain) == []
    report = plain.ingest(path)
    assert (report.added, report.steps, report.added + report.skipped) == (6, 6, len(lines))
    check_log(plain)
    (session,) = plain.work.sessions().items
    assert (session.name, session.messages, session.steps, session.folder) == ("s1", 6, 6, coding.FOLDER)


@pytest.mark.parametrize("shape", SHAPES)
def test_retain_logs_each_apis_tool_calls_once(memory, clock, shape):
    messages = shape(SESSION)
    for end in range(1, len(messages) + 1, 4):
        memory.retain(messages[:end], session="s1", embed=False)
        clock.advance(minutes=1)
    memory.retain(messages, session="s1", embed=False)
    assert memory.retain(messages, session="s1", embed=False).steps == 0
    check_log(memory)


@pytest.mark.parametrize("shape", [coding.pi_messages, coding.anthropic_messages])
def test_a_result_may_come_in_a_later_call(plain, shape):
    for message in shape(SESSION):
        plain.retain([message], session="s1", embed=False)
    check_log(plain)


@pytest.mark.parametrize("host", HOSTS)
def test_a_transcript_that_grows_gives_the_log_of_the_whole(plain, tmp_path, host):
    lines = host(SESSION)
    for end in [*sorted(random.Random(1).sample(range(2, len(lines)), 8)), len(lines)]:
        plain.ingest(write(tmp_path / "s1.jsonl", lines[:end]), embed=False)
    check_log(plain)
    assert len(steps(plain)) == 6


@pytest.mark.parametrize("host", HOSTS)
def test_a_fork_stores_only_what_it_adds(plain, tmp_path, host):
    plain.ingest(write(tmp_path / "s1.jsonl", host(SESSION)), embed=False)
    # Codex gives the copied history the time of the fork.
    start = START + timedelta(hours=host in (coding.codex, coding.older_codex))
    own = [user("Log in to the registry first."), Run("docker login"), assistant("Logged in."), user("Thanks, again!")]
    for size, added in ((0, 0), (3, 2), (4, 1)):
        path = write(tmp_path / "s2.jsonl", host(SESSION + own[:size], "s2", start, ids="s1"))
        assert plain.ingest(path, dry_run=True).added == added
        assert plain.ingest(path, embed=False).added == added
    assert len(steps(plain)) == 7
    assert [len(plain.work.log(name)) for name in ("s1", "s2")] == [2, 4]
    plain.erase_matching(session="s2")
    check_log(plain)


def test_a_forks_opening_may_come_after_its_own_messages(plain, tmp_path):
    plain.ingest(write(tmp_path / "s1.jsonl", coding.codex(SESSION)), embed=False)
    lines = coding.codex([*SESSION, user("Log in first.")], "s2", START + timedelta(hours=1), ids="s1")
    for part, added in ((lines[:1] + lines[-1:], 1), (lines, 0)):
        assert plain.ingest(write(tmp_path / "s2.jsonl", part), embed=False).added == added
    assert len(plain.work.log("s2")) == 3


def test_the_same_words_and_ids_at_another_time_are_no_fork(plain, tmp_path):
    for day, name in enumerate(("s1", "s2")):
        lines = coding.pi(SESSION, name, START + timedelta(days=day))
        report = plain.ingest(write(tmp_path / f"{name}.jsonl", lines), embed=False)
        assert (report.added, report.steps) == (6, 6)


def test_a_subagents_edits_belong_to_the_request_of_their_time(plain, tmp_path):
    (folder := tmp_path / "project" / "s1" / "subagents").mkdir(parents=True)
    write(tmp_path / "project" / "s1.jsonl", coding.claude_code(SESSION))
    lines = coding.claude_code(
        [user("Look at taxes."), Edit("src/tax.py")], start=START + timedelta(seconds=2), ids="a"
    )
    write(folder / "agent-a.jsonl", [line | {"isSidechain": True} for line in lines])
    assert plain.ingest(tmp_path / "project", embed=False).added == 6
    assert [entry.files for entry in plain.work.log("s1")] == [("src/invoice.py", "src/tax.py"), ()]


def test_what_was_refused_is_left_out_and_what_was_cut_off_has_no_outcome(plain, tmp_path):
    lines = coding.claude_code([user("Clean up the build."), Run("rm -rf build", "No.", 1), Run("make clean")])
    lines[2]["toolDenialKind"] = "user-rejected"
    plain.ingest(write(tmp_path / "s1.jsonl", lines[:-1]), embed=False)
    assert [(run.text, run.failed) for run in plain.work.log("s1")[0].commands] == [("make clean", None)]


@pytest.mark.parametrize(
    ("run", "failed"),
    [
        (Run("npm run build 2>&1 | tail -5", "a.ts(3,1): error TS2304: Cannot find name 'x'."), True),
        (Run("cargo test 2>&1 | tail", "test result: ok. 3 passed; 0 failed"), False),
        (Run("mypy . | grep error", "", 1), False),
        (Run("mypy . | grep error | wc -l", "4"), None),
        (Run("grep -rn retry src", "", 1), False),
        (Run("cat build.log", "error: linking failed"), False),
        (Run("ls nowhere", "ls: nowhere: No such file or directory", 2), True),
    ],
)
def test_failure_is_told_by_what_the_command_is_for(plain, run, failed):
    work(plain, [user("Check it."), run])
    assert plain.work.log("s1")[0].commands[0].failed is failed


def test_only_a_run_of_all_that_failed_is_its_fix(plain):
    failing = [Run("pytest tests/test_a.py", ERROR, 1), Run("pytest", ERROR, 1)]
    work(plain, [user("Fix it."), *failing, Edit("a.py"), Run("pytest tests/test_b.py"), Run("uv run pytest tests")])
    one_file, everything, *_ = plain.work.log("s1")[0].commands
    assert (one_file.fix.files, one_file.fix.passed, everything.fix) == (("a.py",), "uv run pytest tests", None)


@pytest.mark.parametrize(
    ("command", "programs", "writes"),
    [
        ("cd web && CI=1 npx vitest run src 2>&1 | tail -20", ["vitest"], []),
        ("timeout 60 python3 -m pytest -x", ["pytest"], []),
        ("pnpm --filter app run lint; git status", ["pnpm run lint"], []),
        ("sudo docker compose up -d && docker ps", ["docker compose up"], []),
        ("git -C lib commit -m 'a && b | c'", ["git commit"], []),
        ("cd src && sed -i '' 's/a/b/' x.py > /dev/null", [], ["src/x.py"]),
        ("cat > notes.md <<'EOF'\nrm -rf /\nEOF\nmake", ["make"], ["notes.md"]),
        ("echo 'unclosed", [], []),
    ],
)
def test_a_command_line_is_read_for_its_programs_and_files(command, programs, writes):
    line = read_command(without_documents(command))
    assert ([each.program for each in line.invocations], list(line.writes)) == (programs, writes)


def test_a_commit_message_keeps_its_subject():
    command = "git commit -m \"$(cat <<'EOF'\nFix totals\n\nA long body.\nEOF\n)\""
    assert without_documents(command) == 'git commit -m "Fix totals"'


def test_an_error_is_found_among_colours_and_hints():
    assert output.reported_error(output.trimmed("ok\n\x1b[31merror[E0382]: moved\x1b[0m")) == "error[E0382]: moved"
    assert (
        output.likely_error("These paths are ignored:\ndist\nhint: Use -f.\nExit code 1") == "These paths are ignored:"
    )


def test_any_json_in_a_tool_call_is_survived(plain):
    chance = random.Random(3)
    odd = [None, 7, True, "", "\0\ud800", "{", "a | (", [], ["sh", "-c", "'"], [None], {}, {"command": 3}, {"text": []}]
    for number in range(300):
        given = {name: chance.choice(odd) for name in chance.sample(["command", "path", "todos", "cwd", "paths"], 2)}
        name = chance.choice(["bash", "edit", "todo", *odd])
        call = {
            "type": "tool_use",
            "id": chance.choice(odd),
            "name": name,
            "input": chance.choice([given, given, *odd]),
        }
        result = {"type": "tool_result", "content": chance.choice(odd), "details": chance.choice(odd)}
        plain.retain([{"role": "assistant", "content": [call, result]}], session=f"s{number % 3}", embed=False)
    assert steps(plain)
    assert all(plain.work.log(step.session) for step in steps(plain)[:3])


def test_secrets_are_redacted_before_anything_is_cut_short(plain, tmp_path):
    padding = "x" * (600 - len("deploy  --token ") - 20)
    work(plain, [user("Deploy it."), Run(f"deploy {padding} --token {TOKEN}", f"error: {'y' * 170} {TOKEN} is bad", 1)])
    assert len(steps(plain)) == 1
    assert TOKEN[4:14].encode() not in b"".join(file.read_bytes() for file in tmp_path.glob("plain.db*"))


@pytest.mark.parametrize("by", ["request", "step", "session"])
def test_erasing_takes_steps_from_the_file_and_a_replay_brings_none_back(plain, tmp_path, by):
    request = work(plain, SESSION).messages[4]
    if by == "session":
        plain.erase_matching(session="s1")
    else:
        plain.erase(request.id if by == "request" else steps(plain)[-1].id)
    assert work(plain, SESSION).steps == 0
    assert len(steps(plain)) == (0 if by == "session" else 5)
    assert b"registry.example" not in b"".join(file.read_bytes() for file in tmp_path.glob("plain.db*"))


def test_forgetting_a_request_hides_its_steps_until_it_is_restored(plain):
    request = work(plain, SESSION).messages[4]
    plain.forget(request.id)
    work(plain, [*SESSION[:-1], Run("make deploy-again")])
    assert "make deploy" not in plain.work.handoff().text
    plain.restore(request.id)
    assert [run.text for run in plain.work.log("s1")[1].commands] == ["make deploy", "make deploy-again"]


def test_an_export_carries_the_log_and_merges_with_a_copy_of_it(memory, tmp_path):
    path = write(tmp_path / "s1.jsonl", coding.claude_code(SESSION))
    memory.ingest(path)
    memory.export(tmp_path / "export.jsonl")
    for sources in ((tmp_path / "export.jsonl", path), (path, tmp_path / "export.jsonl")):
        with Memory(":memory:", embedder="none") as other:
            for source in sources:
                other.ingest(source)
            assert told(other) == told(memory)
            assert len(steps(other)) == 6
            assert "invoice.py" in json.dumps(other.erase_matching(session="s1"), default=str)
            assert steps(other) == []


def test_steps_are_recalled_only_when_asked_for(memory):
    work(memory, SESSION)
    memory.tend()
    assert len(steps(memory)) == 6
    for options in ({}, {"kinds": ["observation"]}):
        assert "step" not in {hit.record.level for hit in memory.recall("pip install dateutil", **options)}
    assert "pip install" in memory.recall("pip install", levels=["step"])[0].record.text
    assert len(memory.browse(level="step", session="s1").items) == 6


def test_sessions_come_a_page_at_a_time_the_latest_first(memory):
    for day in (2, 0, 1):
        work(memory, [user("hi"), assistant("Hello."), user(f"Rename the invoice module, part {day}.")], f"s{day}", day)
    first = memory.work.sessions(limit=2)
    rest = memory.work.sessions(limit=2, cursor=first.next)
    assert ([each.name for each in first.items + rest.items], rest.next) == (["s2", "s1", "s0"], None)
    assert first.items[0].title == "Rename the invoice module, part 2."
    with pytest.raises(InvalidInput, match="no cursor"):
        memory.work.sessions(cursor="7")
    with pytest.raises(NotFound, match="no session"):
        memory.work.log("s9")


def test_a_codex_call_may_name_its_function_apart_and_end_in_a_result_object(plain, tmp_path):
    call = {"type": "tool_call", "function": {"name": "run_shell_command"}, "arguments": {"command": "make"}}
    result = {"type": "tool_result", "result": {"stdout": "", "stderr": "error: no space left", "exitCode": 2}}
    entries = [
        {"type": "session_meta", "payload": {"id": "s", "cwd": "/shop"}},
        {"type": "event_msg", "payload": {"type": "user_message", "message": "Build it."}},
        *({"type": "response_item", "payload": payload} for payload in (call, result)),
    ]
    (file := tmp_path / "rollout.jsonl").write_text("\n".join(map(json.dumps, entries)))
    plain.ingest(file)
    assert [step.text for step in plain.records(level="step")] == ["Ran `make`, which failed: error: no space left"]


def test_a_part_of_the_log_is_as_in_the_whole_and_reads_no_further(plain, monkeypatch):
    said = list(SESSION)
    for number in range(40):
        said += [user(f"Tidy part {number}"), Run(f"ruff check part{number}", "Fine"), assistant(f"Tidied {number}.")]
    said += [user("Deploy again"), Run("make deploy", "Deployed"), assistant("It is out.")]
    plain.retain(coding.pi_messages(said), session="s1")
    whole = plain.work.log("s1")
    assert (len(whole), whole[1].commands[0].fix.passed) == (43, "make deploy")
    monkeypatch.setattr(tasks, "_FIRST_MESSAGES", 5)
    for start, limit in ((0, 1), (0, 2), (2, 3), (8, 2), (40, 9), (43, 1)):
        assert sessions.log(scope_of(plain), "s1", start, limit) == whole[start : start + limit]
    read, grouped = [], tasks.grouped
    monkeypatch.setattr(tasks, "grouped", lambda reader, seqs: read.append(len(seqs)) or grouped(reader, seqs))
    sessions.log(scope_of(plain), "s1", 2, 3)
    assert read == [5, 20]
