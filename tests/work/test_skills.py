"""Skills and standing rules from what was repeated, and the command line's view of the work log."""

import json

import pytest
import yaml
from click.testing import CliRunner
from support.coding import SESSION, Edit, Run, assistant, user, work

from engrain import NotFound
from engrain.cli import command

CORRECTIONS = ["No, use pnpm here, not npm.", "I told you to use pnpm instead of npm!", "Don't use npm. Always pnpm."]


def release(version, *, status=0):
    return [
        user(f"Cut release {version}, please."),
        Run("git status"),
        Run("npm test"),
        Edit("CHANGELOG.md"),
        Edit(f"notes/{version}.md"),
        Run(f"npm version {version}"),
        Run("npm publish --tag '```'", "error: no", status),
        assistant("Done."),
    ]


@pytest.fixture
def project(plain):
    for day in range(3):
        work(plain, [user(f"Tidy module {'abc'[day]}."), Run("npm test"), *release(f"1.{day}.0")], f"s{day}", day)
    return plain


def test_a_repeated_sequence_becomes_a_skill_with_its_steps(project):
    skill = project.reflect().skills[0]
    assert (skill.name, skill.count, skill.text) == ("cut-release", 3, "Cut release 1.2.0, please.")
    assert skill.steps == ("npm test", "# Edit CHANGELOG.md", "npm version 1.2.0", "npm publish --tag '```'")
    assert all(map(project.get, skill.sources))
    _, front, body = project.work.skill("cut-release").split("---\n")
    assert yaml.safe_load(front)["name"] == "cut-release"
    assert "````sh\n   npm publish --tag '```'\n   ````" in body
    with pytest.raises(NotFound, match="These have steps: cut-release"):
        project.work.skill("deploy")


def test_what_failed_or_was_done_once_is_no_step(plain):
    work(plain, SESSION, "once")
    for day in range(3):
        work(plain, release(f"1.{day}.0", status=1), f"s{day}", day)
    assert [skill.steps[-1] for skill in plain.reflect().skills if skill.steps] == ["npm version 1.2.0"]


@pytest.mark.parametrize("kind", ["plain", "real_memory"])
def test_a_correction_given_three_times_should_be_a_rule(request, kind):
    memory = request.getfixturevalue(kind)
    others = ["No, the button should be blue.", "Never log the card number.", "Don't touch the lock file."]
    for number, pair in enumerate(zip(CORRECTIONS, others, strict=True)):
        memory.tend()
        assert memory.reflect().rules == ()
        work(memory, [user(pair[0]), assistant("Sorry."), user(pair[1])], f"s{number}")
    memory.tend()
    (rule,) = memory.reflect().rules
    assert (rule.count, {memory.get(id).text for id in rule.sources}) == (3, set(CORRECTIONS))
    assert "could be a standing rule, 3 times" in memory.tools().call("reflect").text
    memory.remember("Use pnpm, never npm.", kind="instruction")
    assert memory.reflect().rules == ()


def test_the_command_line_reads_the_log_and_writes_a_skill(project, tmp_path):
    work(project, SESSION, "last", day=5)

    def run(*words, status=0):
        result = CliRunner().invoke(command, ["--db", str(tmp_path / "plain.db"), *words])
        assert result.exit_code == status, result.output
        return result.output

    assert "still failing: `make deploy`" in run("work", "handoff")
    assert "adds floats" in run("work", "file", "src/invoice.py")
    assert "pip install" in run("work", "command", "pytest -q")
    assert "6 messages, 6 steps" in run("work", "sessions", "-n", "1")
    assert "fixed by pip install python-dateutil" in run("work", "log", "last")
    assert json.loads(run("work", "log", "last", "--json"))[0]["files"] == ["src/invoice.py"]
    assert "3. npm version 1.2.0" in run("reflect")
    run("work", "skill", "cut-release", "--to", str(tmp_path / "skills"))
    assert (tmp_path / "skills/cut-release/SKILL.md").read_text() == project.work.skill("cut-release")
    assert "exists" in run("work", "skill", "cut-release", "--to", str(tmp_path / "skills"), status=1)
