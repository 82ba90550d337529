"""The real Claude Code, Codex and Gemini CLI, each in a home of its own, against a scripted model on loopback.

Their telemetry and update checks are off, and their proxy is a closed port.
"""

import json
import os
import subprocess
import sys
import threading
import time
from pathlib import Path

from support.scripted_server import Response

PROGRAMS = os.environ.get("ENGRAIN_TEST_AGENTS", "")
REFUSE = "refuse"
HANG = "hang"
FILL = ("run", "echo full")
"""With this step, the model reports that its context is full."""
SUMMARY = "<state_snapshot>A summary.</state_snapshot>"


def events(*items, named=True):
    text = "".join((f"event: {item['type']}\n" if named else "") + f"data: {json.dumps(item)}\n\n" for item in items)
    return Response(text.encode(), headers={"content-type": "text/event-stream"})


class Agent:
    """The model takes its `steps` in order: ("run", command), ("read", file), ("edit", file, old, new) or a reply."""

    aside = {}  # noqa: RUF012
    """The answer to any request that is not a turn."""

    def __init__(self, server, nowhere, project):
        self.server, self.project, self.steps = server, project, []
        self.is_waiting = threading.Event()
        server.script = [self._model]
        kept = ("HOME", "ENGRAIN_RUN_DIR", "PYTHONPATH", "XDG_CACHE_HOME")
        self.variables = {name: os.environ[name] for name in kept if name in os.environ}
        self.variables["PATH"] = os.pathsep.join([PROGRAMS, str(Path(sys.executable).parent), os.environ["PATH"]])
        self.variables |= {"HTTPS_PROXY": nowhere, "HTTP_PROXY": nowhere, "NO_PROXY": "127.0.0.1"}
        self.set_up(Path.home())

    def start(self, *arguments):
        command = [Path(PROGRAMS, self.program), *arguments]
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        return subprocess.Popen(command, env=self.variables, cwd=self.project, text=True, **pipes)

    def run(self, *arguments):
        with self.start(*arguments) as process:
            try:
                return process.communicate(timeout=120)[0], process.returncode
            finally:
                process.kill()

    def ask(self, prompt, *steps, resume=False):
        """Runs one turn, and returns what the model was sent each time."""
        self.server.requests.clear()
        self.steps = list(steps)
        printed, status = self.run(*self.arguments(prompt, resume))
        assert (status == 0) == (REFUSE not in steps), printed
        return [json.dumps(request.body) for request in self.server.requests if self.is_turn(request)]

    def _model(self, request):
        if not self.is_turn(request):
            return self.aside
        step = self.steps.pop(0) if self.steps[1:] else self.steps[0]
        if step in (REFUSE, HANG):
            self._wait_for_the_mcp_server()
            error = {"type": "invalid_request_error", "code": 400, "message": "No."}
            return Response({"type": "error", "error": error}, 400, hang=step == HANG)
        return self.reply(step, os.urandom(12).hex())

    def _wait_for_the_mcp_server(self):
        """It answers hooks some time after its start, and in a real session long before the end."""
        live, deadline = Path(self.variables["ENGRAIN_RUN_DIR"], "hosts/live"), time.monotonic() + 60
        while not any(live.glob("*.json")) and time.monotonic() < deadline:
            time.sleep(0.05)
        self.is_waiting.set()


class ClaudeCode(Agent):
    program, host = "claude", "claude-code"

    def set_up(self, home):
        self.variables |= {"ANTHROPIC_BASE_URL": self.server.url, "ANTHROPIC_API_KEY": "none"}
        self.variables |= {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1", "DISABLE_AUTOUPDATER": "1"}

    def arguments(self, prompt, resume):
        resuming = {False: [], True: ["--continue"], "fork": ["--continue", "--fork-session"]}[resume]
        return ["-p", prompt, *resuming, "--allowedTools", "Bash,Read,Edit,mcp__engrain,mcp__plugin_engrain_engrain"]

    def is_turn(self, request):
        return request.path.partition("?")[0] == "/v1/messages"

    def reply(self, step, id):
        block, delta, reason = {"type": "text", "text": ""}, {"type": "text_delta", "text": step}, "end_turn"
        if not isinstance(step, str):
            name, given = self._call(*step)
            block, reason = {"type": "tool_use", "id": f"toolu_{id}", "name": name, "input": {}}, "tool_use"
            delta = {"type": "input_json_delta", "partial_json": json.dumps(given)}
        usage = {"input_tokens": 1, "output_tokens": 1}
        message = {"id": id, "type": "message", "role": "assistant", "content": [], "usage": usage, "model": "scripted"}
        return events(
            {"type": "message_start", "message": message},
            {"type": "content_block_start", "index": 0, "content_block": block},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage},
            {"type": "message_stop"},
        )

    def _call(self, action, target, old=None, new=None):
        file = {"file_path": str(self.project / target)}
        return {
            "run": ("Bash", {"command": target}),
            "read": ("Read", file),
            "edit": ("Edit", file | {"old_string": old, "new_string": new}),
            "tool": (target, old),
        }[action]


class Codex(Agent):
    program = host = "codex"

    def set_up(self, home):
        (home / ".codex").mkdir()
        (home / ".codex/config.toml").write_text(
            'model = "gpt-5.5"\nmodel_provider = "scripted"\ncheck_for_update_on_startup = false\n'
            'analytics.enabled = false\nfeedback.enabled = false\notel.metrics_exporter = "none"\n'
            "features.plugins = false\nfeatures.shell_snapshot = false\n"
            f'[model_providers.scripted]\nname = "scripted"\nbase_url = "{self.server.url}/v1"\n'
        )

    def arguments(self, prompt, resume):
        # The hooks are the test's own, and the commands its script's.
        options = ["--dangerously-bypass-hook-trust", "--sandbox", "danger-full-access"]
        return ["exec", *options, *(["resume", "--last"] if resume else []), prompt]

    def is_turn(self, request):
        return request.path == "/v1/responses"

    def reply(self, step, id):
        if isinstance(step, str):
            item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": step}]}
        elif step[0] == "edit":
            patch = "*** Begin Patch\n*** Update File: {}\n@@\n-{}\n+{}\n*** End Patch".format(*step[1:])
            item = {"type": "custom_tool_call", "name": "apply_patch", "call_id": f"call_{id}", "input": patch}
        else:
            given = json.dumps({"cmd": step[1] if step[0] == "run" else f"cat {step[1]}", "login": False})
            item = {"type": "function_call", "name": "exec_command", "call_id": f"call_{id}", "arguments": given}
        tokens = 900_000 if step == FILL else 1
        usage = {"input_tokens": tokens, "output_tokens": 0, "total_tokens": tokens}
        return events(
            {"type": "response.created", "response": {"id": id}},
            {"type": "response.output_item.done", "item": item},
            {"type": "response.completed", "response": {"id": id, "usage": usage}},
        )


class Gemini(Agent):
    program = host = "gemini"
    aside = {"candidates": [{"content": {"role": "model", "parts": [{"text": SUMMARY}]}}]}  # noqa: RUF012

    def set_up(self, home):
        settings = {
            "privacy": {"usageStatisticsEnabled": False},
            "telemetry": {"enabled": False},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
            "security": {"auth": {"selectedType": "gemini-api-key"}},
        }
        (home / ".gemini").mkdir()
        (home / ".gemini/settings.json").write_text(json.dumps(settings))
        self.variables |= {"GOOGLE_GEMINI_BASE_URL": self.server.url, "GEMINI_API_KEY": "none", "TMPDIR": str(home)}
        self.variables |= {"GEMINI_CLI_TRUST_WORKSPACE": "true", "GEMINI_CLI_NO_RELAUNCH": "true"}

    def arguments(self, prompt, resume):
        return ["--model", "gemini-2.5-flash", "--yolo", *(["--resume", "latest"] if resume else []), "-p", prompt]

    def is_turn(self, request):
        return "streamGenerateContent" in request.path

    def reply(self, step, id):
        part = {"text": step} if isinstance(step, str) else {"functionCall": self._call(*step)}
        usage = {"promptTokenCount": 900_000 if step == FILL else 1}
        candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
        return events({"candidates": [candidate], "usageMetadata": usage}, named=False)

    def _call(self, action, target, old=None, new=None):
        edit = {"file_path": target, "old_string": old, "new_string": new, "instruction": "Change it."}
        return {
            "run": {"name": "run_shell_command", "args": {"command": target}},
            "read": {"name": "read_file", "args": {"file_path": target}},
            "edit": {"name": "replace", "args": edit},
        }[action]
