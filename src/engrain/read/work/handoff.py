"""The handoff: where the last session stopped, and what every session in the project needs to know."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from enum import IntEnum, auto
from itertools import islice

from engrain.core import keys
from engrain.core.scope import Scope
from engrain.read.salience import is_defining
from engrain.read.work import lines
from engrain.read.work.lines import Block
from engrain.read.work.sessions import telling_terms, topic_of
from engrain.read.work.steps import Step, edited, latest_steps, repair_of, steps_in
from engrain.read.work.tasks import Task, steps_of, tasks_of
from engrain.records import CURRENT, Kind
from engrain.store.protocol import Reader, Row, SessionSpan, Store
from engrain.text.english import coding
from engrain.text.output import is_unknown_command
from engrain.text.passages import sentences
from engrain.text.resuming import beside_resuming

_LATEST_MESSAGES = 400
_LATEST_STEPS = 1500
_SESSIONS = 5
_RULES = 8
# "Yes, do it" says nothing alone, so earlier requests are shown until they have this many terms together.
_ENOUGH_TERMS, _MOST_TASKS = 6, 5
_REQUEST, _REPLY, _RULE, _TITLE = 240, 480, 200, 100
_TYPED = 1000
_VERBS = {"build": "builds", "check": "checks", "test": "tests"}
_CHORES = ("mkdir", "chmod", "touch")
_WAYS = 2
_UNPROVEN = " (not seen to pass)"


class _Place(IntEnum):
    HEADING = auto()
    ASKED = auto()
    DONE = auto()
    OPEN = auto()
    SAID = auto()
    COMMANDS = auto()
    RULES = auto()
    SESSIONS = auto()


def add_handoff(block: Block, scope: Scope, running: str | None, rules_of: Sequence[Scope]) -> None:
    """Adds the handoff from the `running` session if it has any work yet, and otherwise from the latest."""
    with scope.read() as reader:
        spans = reader.sessions(None, _SESSIONS + 1)
        firsts = {row.seq: row for row in reader.rows([span.first_seq for span in spans])}
        named = {firsts[span.first_seq].record.session or "": span for span in spans}
        name, tasks = next(_with_work(scope.store, reader, [*filter(None, [running]), *named]), ("", []))
        history = latest_steps(scope.store, reader, _LATEST_STEPS)
        requests = reader.rows(
            {step.request for step in history} | {task.request.seq for task in tasks if task.request}
        )
        others = [_earlier(scope.store, reader, span) for each, span in named.items() if each not in (name, running)]
    latest = _latest(tasks)
    failures = _unresolved(tasks, latest, history)
    if latest:
        _add_ending(block, latest, failures)
        heading = "this session so far" if name == running else "last session"
        block.add((_Place.HEADING,), [_last_row(latest[-1])], heading, [name])
    rules = _rules([scope, *rules_of])
    for number, rule in enumerate(rules):
        block.add_said((_Place.RULES, number), rule, _RULE, label="rule")
    _add_commands(block, history)
    for number, (row, sentence) in enumerate(islice(_laid_down(requests, rules), _RULES - len(rules)), len(rules)):
        if not block.shows(row):
            block.add((_Place.RULES, number), [row], "rule", [sentence])
    _add_past(block, latest, failures)
    for number, (rows, wordings) in enumerate(others[:_SESSIONS]):
        block.add((_Place.SESSIONS, number), rows, f"session {rows[-1].record.session}", wordings)


def add_project_commands(block: Block, scope: Scope) -> None:
    with scope.read() as reader:
        _add_commands(block, latest_steps(scope.store, reader, _LATEST_STEPS))


def _with_work(store: Store, reader: Reader, names: Sequence[str]) -> Iterator[tuple[str, list[Task]]]:
    """Yields the sessions that hold more than a greeting or a question about the last, with their tasks."""
    for name in names:
        tasks = tasks_of(store, reader, name, latest=_LATEST_MESSAGES)
        while tasks and _is_idle(tasks[-1]):
            tasks.pop()
        if tasks:
            yield name, tasks


def _is_idle(task: Task) -> bool:
    if any(step.files or step.invocations or step.plan for step in task.steps):
        return False
    return (
        not task.request or not telling_terms([task.request]) or beside_resuming(task.request.record.text) is not None
    )


def _latest(tasks: Sequence[Task]) -> Sequence[Task]:
    """Returns as many of the last tasks as it takes to tell what was going on, back to one that changed something."""
    changes = [any(step.files or step.invocations for step in task.steps) for task in reversed(tasks[-_MOST_TASKS:])]
    for count in range(1 + changes.index(True) if any(changes) else 1, _MOST_TASKS):
        if telling_terms(task.request for task in tasks[-count:] if task.request) >= _ENOUGH_TERMS:
            return tasks[-count:]
    return tasks[-_MOST_TASKS:]


def _last_row(task: Task) -> Row:
    return next(row for row in (*task.replies[-1:], task.request, *(step.row for step in task.steps)) if row)


def _unresolved(tasks: Sequence[Task], latest: Sequence[Task], history: Sequence[Step]) -> list[Step]:
    """Returns the failures that nothing has made pass.

    Only those of builds and tests count if they are of earlier tasks, or if the work was committed after them.
    """
    steps, recent = steps_of(tasks), set(steps_of(latest))
    since = [step for step in history if steps and step.row.record.at > steps[-1].row.record.at]
    found: dict[str, Step] = {}
    for place, step in enumerate(steps):
        if not (step.failed and step.invocations) or repair_of(step, later := steps[place + 1 :] + since):
            continue
        passed = {each.purpose for other in later if other.passed for each in other.checks}
        if (step in recent and not any(other.commit for other in later)) or any(
            each.purpose not in passed for each in step.checks
        ):
            found[(step.checks or step.invocations)[-1].program] = step
    return sorted(found.values(), key=steps.index)


def _add_ending(block: Block, latest: Sequence[Task], failures: Sequence[Step]) -> None:
    """Adds what was asked, what is failing or left to do, and the last words."""
    steps, requests = steps_of(latest), [task.request for task in latest if task.request]
    # A bare "continue" asks for what was asked before it.
    requests = [row for row in requests if not coding.GOES_ON.fullmatch(row.record.text)] or requests
    for request in requests[-1:]:
        block.add_said((_Place.ASKED, request.seq), request, _REQUEST)
    errors = set()
    for number, step in enumerate(failures[-3:]):
        wordings = list(lines.failure(step))
        # A second command that fails in the same way adds nothing but its name.
        block.add(
            (_Place.OPEN, number), [step.row], "still failing", wordings[-1:] if step.error in errors else wordings
        )
        errors.add(step.error)
    for reply in latest[-1].replies[-1:]:
        block.add_said((_Place.SAID, reply.seq), reply, _REPLY)
    for request in reversed(requests[:-1]):
        if telling_terms([request]):
            block.add_said((_Place.ASKED, request.seq), request, _REQUEST)
    for plan in [step for step in steps if step.is_plan][-1:]:
        block.add((_Place.OPEN, len(failures) + 1), [plan.row], "left to do", lines.listings(plan.plan, 10, "; "))


def _add_past(block: Block, latest: Sequence[Task], failures: Sequence[Step]) -> None:
    """Adds what was done, before the first failure and since."""
    steps = steps_of(latest)
    first = next((steps.index(step) for step in failures if step in steps), len(steps))
    _add_done(block, (_Place.DONE,), [step for step in steps[:first] if not step.failed], ("edited", "ran"))
    tried = [step for step in steps[first:] if step not in failures]
    _add_done(block, (_Place.OPEN, len(failures)), tried, ("edited since", "tried since"))
    # The last words may be about something else, so the work's own conclusion is given too.
    for task in [task for task in latest if edited(task.steps)][-1:] if not failures else ():
        if task.conclusion and not block.shows(task.conclusion):
            block.add_said((_Place.SAID, task.conclusion.seq), task.conclusion, _REPLY)


def _add_done(block: Block, place: tuple[int, ...], steps: Sequence[Step], labels: tuple[str, str]) -> None:
    block.add((*place, 0), [step.row for step in steps if step.files], labels[0], lines.listings(edited(steps), 8))
    commits = [step for step in steps if step.commit]
    # Of the builds and tests that passed, the last tells how things stand.
    routine = [step for step in steps if step.checks and not step.failed][:-1]
    commands = [step for step in steps if step.invocations and not step.commit and step not in routine]
    block.add((*place, 2), [step.row for step in commits], "committed", lines.listings([s.commit for s in commits], 4))
    # Staging is no news once there is a commit.
    commands = [step for step in commands if not (commits and step.invocations[-1].program == "git add")]
    commands = _without_chores(commands)
    block.add((*place, 1), [step.row for step in commands], labels[1], lines.listings(lines.ran(commands), 6))


def _without_chores(commands: Sequence[Step]) -> list[Step]:
    """Leaves out what only prepares a file. Of a program that was run in many ways, the last run stands for all."""
    ways = defaultdict[tuple[str, ...], dict[str, Step]](dict)
    for step in commands:
        if programs := tuple(each.program for each in step.invocations if each.program not in _CHORES):
            ways[programs][step.core] = step
    kept = {step for found in ways.values() for step in list(found.values())[-1 if len(found) > _WAYS else 0 :]}
    return [step for step in commands if step in kept]


def _add_commands(block: Block, history: Sequence[Step]) -> None:
    """Adds the commands that most often built, checked and tested the project.

    One that was never seen to pass is given only for want of another, and says so.
    """
    runs = [step for step in history if len(step.invocations) == 1 and step.checks and not step.files]
    latest = {step.core: step for step in runs if not (step.failed and is_unknown_command(step.error))}
    latest |= {step.core: step for step in runs if step.passed}
    uses = Counter(step.checks[0].program for step in runs)
    counts = Counter(step.core for step in runs)

    def worth(step: Step) -> tuple[bool, int, bool, int]:
        return step.passed, uses[step.checks[0].program], not step.checks[0].operands, counts[step.core]

    found = []
    for purpose, verb in _VERBS.items():
        if fitting := [step for step in reversed(latest.values()) if step.checks[0].purpose == purpose]:
            found.append((verb, max(fitting, key=worth)))
    rows = sorted((step.row for _, step in found), key=lambda row: row.record.at)
    wording = "; ".join(
        f"{verb} with {lines.code(step.core)}{'' if step.passed else _UNPROVEN}" for verb, step in found
    )
    block.add((_Place.COMMANDS,), rows, "project", [wording])


def _rules(scopes: Sequence[Scope]) -> list[Row]:
    """Returns the standing instructions, the strongest first."""
    rules: list[Row] = []
    for scope in dict.fromkeys(scopes):
        with scope.read() as reader:
            rows = reader.rows(reader.strongest(scope.now(), 25 * _RULES, kinds=(Kind.INSTRUCTION,)))
        rules += [row for row in rows if row.record.text and is_defining(row)]
    rules.sort(key=lambda row: (row.record.pinned, not row.derived, len(row.supports), row.record.at), reverse=True)
    return rules[:_RULES]


def _laid_down(requests: Sequence[Row], rules: Sequence[Row]) -> Iterator[tuple[Row, str]]:
    """Yields the sentences in requests that are worded as rules and gave no instruction, the latest first."""
    stated = {support.seq for rule in rules for support in rule.supports}
    for row in sorted(requests, key=lambda row: row.record.at, reverse=True):
        record = row.record
        # What follows a blank line is usually pasted, and a message whose fact has changed holds no longer.
        text = record.text[:_TYPED].split("\n\n")[0]
        if record.role == "user" and record.status in CURRENT and not row.outdated_at and row.seq not in stated:
            said = (text[start:end] for start, end in sentences(text))
            yield from (
                (row, each) for each in said if len(each) <= _RULE and "?" not in each and coding.STANDS.search(each)
            )


def _earlier(store: Store, reader: Reader, span: SessionSpan) -> tuple[list[Row], list[str]]:
    """Returns the rows and wordings of the line for an earlier session."""
    first, last = reader.rows([span.first_seq])[0], reader.rows([span.last_seq])[0]
    topic = topic_of(reader, first)
    steps = steps_in(reader.rows(reader.find(keys.steps(store, "session", first.record.session or ""), newest=100)))
    title = lines.opening(topic.record.text, _TITLE)
    outcomes = [f"{title} → committed {lines.opening(step.commit, _TITLE)}" for step in steps if step.commit][-1:]
    names = list(dict.fromkeys(path.rpartition("/")[2] for path in edited(steps)))
    outcomes += [f"{title} → edited {listed}" for listed in lines.listings(names, 3)][:1]
    return [topic, last], [*outcomes, title] if telling_terms([topic]) or outcomes else []
