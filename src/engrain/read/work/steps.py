"""A step of the work log as it is read, and what made a failed one pass."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

from engrain.core import keys
from engrain.records import CURRENT, Level
from engrain.store.protocol import Reader, Row, Store
from engrain.text.shell import Invocation, read_command

# A command that is worded anew, and passes at once, keeps this share of its words.
_SAME_WORDS = 0.5
_LONG_CHAIN = 160
_TEMPORARY = ("/tmp/", "/private/tmp/", "/var/folders/", "/private/var/folders/")


class Step:
    """The metadata of a step's row, by name. An export may have been edited, so no type is taken on trust."""

    def __init__(self, row: Row) -> None:
        self.row = row
        given = row.record.metadata
        self.command, self.error, self.commit = (str(given.get(name, "")) for name in ("command", "error", "commit"))
        self.files, self.plan = _texts(given.get("files")), _texts(given.get("plan"))
        self.is_plan = "plan" in given
        self.failed, self.passed = given.get("failed") is True, given.get("failed") is False
        self.sources = [support.seq for support in row.supports]
        self.request = self.sources[0] if self.sources else 0

    @cached_property
    def invocations(self) -> Sequence[Invocation]:
        """What it runs, look-ups aside."""
        return read_command(self.command).invocations

    @property
    def checks(self) -> list[Invocation]:
        """Those that build, check or test."""
        return [each for each in self.invocations if each.purpose]

    @property
    def core(self) -> str:
        """The command without what only trims its output. A long chain is given by its programs alone."""
        core = read_command(self.command).core
        if len(core) <= _LONG_CHAIN or len(self.invocations) < 2:
            return core
        return " && ".join(each.program + " …" * bool(each.operands) for each in self.invocations)


class Repair(NamedTuple):
    """A failure, the steps after it that changed something, and the run that then passed."""

    failure: Step
    changes: list[Step]
    success: Step

    @property
    def files(self) -> list[str]:
        return edited(self.changes)

    @property
    def commands(self) -> list[str]:
        return list(dict.fromkeys(step.core for step in self.changes if step.invocations and not step.files))


def steps_in(rows: Iterable[Row]) -> list[Step]:
    """Returns the current steps among the rows, in the order given."""
    return [Step(row) for row in rows if row.record.level is Level.STEP and row.record.status in CURRENT]


def latest_steps(store: Store, reader: Reader, count: int) -> list[Step]:
    """Returns the scope's last so many steps, in the order of their times."""
    steps = steps_in(reader.rows(reader.find(keys.steps(store), newest=count)))
    return sorted(steps, key=lambda step: step.row.record.at)


def edited(steps: Iterable[Step], *, scratch: bool = False) -> list[str]:
    """Returns the files that the steps wrote to, each once. Those in a temporary folder count only with `scratch`."""
    paths = (path for step in steps if not step.failed for path in step.files)
    return list(dict.fromkeys(path for path in paths if scratch or not path.startswith(_TEMPORARY)))


def repair_of(failure: Step, later: Sequence[Step]) -> Repair | None:
    """Returns what made the failed command pass, if it did among the later steps."""
    changes: list[Step] = []
    at_once = True
    for step in later if failure.invocations else ():
        same_task = step.request == failure.request
        if step.passed and (_covers(step, failure) or (at_once and same_task and _rewords(step, failure))):
            return Repair(failure, changes, step)
        at_once &= not step.invocations
        if not step.failed and (
            step.files or (step.passed and any(_may_mend(each, failure) for each in step.invocations))
        ):
            changes.append(step)
    return None


def _may_mend(run: Invocation, failure: Step) -> bool:
    """Whether running it might cure the failure. Another folder's build may; a check or a commit cannot."""
    failed = _suspects(failure)[-1]
    if run.purpose:
        return run.purpose == "build" and (run.folder != failed.folder or failed.purpose == "test")
    return run.program not in ("git add", "git commit", "git push", "git tag")


def _covers(step: Step, failure: Step) -> bool:
    """Whether the step ran all that failed. One file's tests say nothing of the others'."""
    return all(any(_includes(each, failed) for each in step.invocations) for failed in _suspects(failure))


def _suspects(failure: Step) -> Sequence[Invocation]:
    return failure.checks or failure.invocations[-1:]


def _includes(run: Invocation, failed: Invocation) -> bool:
    if run.program != failed.program:
        return False
    if not failed.purpose:
        # The words of a commit's message are no part of what went wrong.
        return run.operands == failed.operands or run.program == "git commit"
    wider = not run.operands or (
        bool(failed.operands) and all(operand.startswith(run.operands) for operand in failed.operands)
    )
    return wider and run.folder in ("", failed.folder)


def _rewords(step: Step, failure: Step) -> bool:
    """Whether the step is the failed command put another way, as with another path or another package manager."""
    if not step.invocations:
        return False
    ours, theirs = step.invocations[-1], _suspects(failure)[-1]
    if theirs.purpose or ours.purpose:
        return (ours.purpose, ours.operands) == (theirs.purpose, theirs.operands)
    words, before = set(step.core.split()), set(failure.core.split())
    shares_a_name = set(ours.program.split()[-1:]) <= set(theirs.program.split())
    return shares_a_name and len(words & before) >= _SAME_WORDS * len(before)


def _texts(value: object) -> list[str]:
    return [str(each) for each in value] if isinstance(value, list) else []
