"""Follows each page of the manual from top to bottom, in a folder of its own, as a reader would."""

import json
import re
import shlex
import subprocess
import sys
import zipfile
from contextlib import ExitStack
from pathlib import Path

import pytest
from support.scripted_server import ScriptedServer, openai_reply

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```\n(?:\n```text\n(.*?)^```\n)?", re.S | re.M)
PAGES = [
    page
    for page in (ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md")))
    if re.search(r"^```(python|sh|console)$", page.read_text("utf-8"), re.M)
]
# Installing, which .ci/installed and .ci/js do; and the tests, benchmarks and fitting, which take minutes.
NOT_RUN = ("python ", "python3 ", "pip ", "pytest", "ruff ", "mypy", ".ci/", "git ", "npm ", "(cd js", "openclaw ")
# test_agents.py installs the plugin into the real program.
NOT_RUN += ("claude plugin ",)
SERVERS = {"serve": 19191, "ui": 19191, "proxy": 19192}
OLLAMA = 11434


class Reader:
    """Runs a page's blocks. Its servers get free ports, which replace the ones that the page shows."""

    def __init__(self, stack, monkeypatch, capsys):
        self.stack, self.monkeypatch, self.capsys = stack, monkeypatch, capsys
        self.model = stack.enter_context(ScriptedServer(openai_reply("Noted.")))
        self.addresses = {OLLAMA: self.model.url.removeprefix("http://")}
        typed = iter(["My dog is called Pixel.", "What is my dog called?", ""])
        self.names = {"input": lambda _: next(typed), "your_model": lambda messages: messages[-1]["content"]}
        self.printed = ""

    def follow(self, page):
        for language, code, shown in BLOCK.findall(page.read_text("utf-8")):
            if language == "python":
                self.python(code, shown)
            elif language in ("sh", "console"):
                lines = code.splitlines() if language == "sh" else re.findall(r"^\$ (.*)", code, re.M)
                for line in lines:
                    self.shell(line.replace(".venv/bin/", "").removesuffix("&&").strip())
            elif language == "json" and page.name == "evaluation.md":
                Path("gold.jsonl").write_text(json.dumps(json.loads(code)))
                self.shell("engrain eval gold.jsonl")

    def with_real_ports(self, text):
        return re.sub(r"(?:localhost|127\.0\.0\.1):(\d+)", lambda found: self.addresses[int(found[1])], text)

    def python(self, code, shown):
        exec(self.with_real_ports(code), self.names)
        if client := self.names.get("client"):
            self.stack.callback(client.close)
        printed = self.capsys.readouterr().out
        self.printed += printed
        if shown:
            assert printed == shown

    def shell(self, line):
        if line.startswith(NOT_RUN):
            return
        line = self.with_real_ports(line)
        program, verb, *rest = shlex.split(line, comments=True)
        if program == "engrain" and verb in SERVERS:
            self.serve(verb, rest)
            return
        line += " --yes" if verb == "connect" else ""
        prelude = f"""engrain() {{ {shlex.quote(sys.executable)} -m engrain "$@"; }}
            curl() {{ command curl --silent --show-error --fail-with-body --noproxy '*' "$@"; }}"""
        done = subprocess.run(["bash", "-c", f"{prelude}\n{line}"], capture_output=True, text=True, input="")
        assert done.returncode == 0, (line, done.stdout, done.stderr)
        self.printed += done.stdout
        if line.startswith("engrain keys create"):
            self.monkeypatch.setenv("KEY", done.stdout.strip())

    def serve(self, verb, options):
        options += ["--port", "0", "--json", *(["--no-browser"] if verb == "ui" else [])]
        command = [sys.executable, "-m", "engrain", verb, *options]
        server = self.stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE))
        self.stack.callback(server.terminate)
        self.addresses[SERVERS[verb]] = re.search(r"127\.0\.0\.1:\d+", json.loads(server.stdout.readline())["url"])[0]


@pytest.fixture
def reader(tmp_path, home, monkeypatch, capsys):
    """In a folder with the files that the pages take for granted."""
    (folder := tmp_path / "reader").mkdir()
    monkeypatch.chdir(folder)
    monkeypatch.delenv("ENGRAIN_EMBEDDER")
    monkeypatch.setenv("OPENAI_API_KEY", "unused")
    monkeypatch.setenv("KEY", "unused")
    Path("examples").symlink_to(ROOT / "examples")
    messages = [{"id": "m1", "role": "user", "content": "We leave on Friday."}]
    Path("messages.json").write_text(json.dumps(messages))
    Path("gold.jsonl").write_text(json.dumps({"messages": messages, "questions": [{"query": "?", "evidence": ["m1"]}]}))
    with zipfile.ZipFile("export.zip", "w") as export:
        export.write("messages.json")
    with ExitStack() as stack:
        yield Reader(stack, monkeypatch, capsys)


@pytest.mark.parametrize("page", PAGES[1:], ids=lambda page: page.name)
def test_a_pages_examples_run_and_print_what_it_shows(page, reader, request, monkeypatch):
    if "DATABASE_URL" in page.read_text("utf-8"):
        monkeypatch.setenv("DATABASE_URL", request.getfixturevalue("postgres_url"))
    reader.follow(page)


def test_the_readme_finds_the_current_home_chats_and_connects(reader, home):
    reader.follow(ROOT / "README.md")
    assert "Added 60 messages" in reader.printed
    assert "Lisbon" in next(line for line in reader.printed.splitlines() if re.search("Lisbon|Berlin", line))
    assert re.search(r"user: My dog is called Pixel.*</recalled_memory>\nWhat is my dog called", reader.printed, re.S)
    assert "engrain" in json.loads((home / ".claude.json").read_text())["mcpServers"]
