"""Lists a scope's sessions, and gives one session's log."""

import re
from collections.abc import Iterable, Sequence

from engrain import inputs
from engrain.core import keys
from engrain.core.paging import first_page
from engrain.core.scope import Scope
from engrain.errors import InvalidInput, NotFound
from engrain.read.work.lines import opening
from engrain.read.work.results import Command, Fix, LogEntry, Session
from engrain.read.work.steps import Step, edited, repair_of
from engrain.read.work.tasks import Task, ever_more_tasks, steps_of, tasks_of
from engrain.records import CURRENT
from engrain.reports import Listing
from engrain.store.protocol import Reader, Row, SessionSpan, Store
from engrain.text.english.chatter import CHATTER
from engrain.text.terms import terms

_CURSOR = re.compile(r"(-?[0-9]{1,18})_([0-9]{1,18})")
_TITLE = 100
_OPENING_TURNS = 12
_TELLING_TERMS = 3


def sessions(scope: Scope, limit: int, cursor: str | None) -> Listing[Session]:
    """Returns a page of sessions, the latest first."""
    place = _CURSOR.fullmatch(cursor) if isinstance(cursor, str) else None
    if cursor is not None and not place:
        raise InvalidInput("That is no cursor. Give the `next` of the page before, or none to begin.")
    with scope.read() as reader:
        spans = reader.sessions((int(place[1]), int(place[2])) if place else None, limit + 1)
        page = first_page(spans, limit, lambda span: f"{span.last}_{span.last_seq}")
        return Listing(items=tuple(described(scope.store, reader, span) for span in page.items), next=page.next)


def described(store: Store, reader: Reader, span: SessionSpan) -> Session:
    ends = reader.rows([span.first_seq, span.last_seq])
    first, name = ends[0].record, ends[0].record.session or ""
    source, folder = (value if isinstance(value := first.metadata.get(key), str) else None for key in ("source", "cwd"))
    return Session(
        name=name,
        title=opening(topic_of(reader, ends[0]).record.text, _TITLE),
        first=min(row.record.at for row in ends),
        last=max(row.record.at for row in ends),
        messages=span.messages,
        steps=len(reader.find(keys.steps(store, "session", name))),
        source=source,
        folder=folder,
    )


def topic_of(reader: Reader, first: Row) -> Row:
    """Returns the first request from that message on that says something, or else the message."""
    rows = reader.rows(reader.turns_around(first, 0, _OPENING_TURNS))
    asked = (row for row in rows if row.record.role == "user" and row.record.status in CURRENT)
    return next((row for row in asked if telling_terms([row]) >= _TELLING_TERMS), first)


def telling_terms(rows: Iterable[Row]) -> int:
    """Counts the different terms of the rows that are not chatter."""
    return len({term for row in rows for term in terms(row.record.text[:1000])} - CHATTER)


def log(scope: Scope, session: str, start: int = 0, limit: int | None = None) -> list[LogEntry]:
    """Returns the session's entries from `start` on. It reads beyond the last only to find what mended a failure."""
    session = inputs.name(inputs.label(session, "session") or "", "session")
    with scope.read() as reader:
        if limit is None:
            beginnings: Iterable[tuple[list[Task], bool]] = [(tasks_of(scope.store, reader, session), True)]
        else:
            beginnings = ever_more_tasks(scope.store, reader, session)
        for tasks, is_whole in beginnings:
            shown, steps = tasks[start:][:limit], steps_of(tasks[start:])
            own = enumerate(steps[: len(steps_of(shown))])
            fixes = {step: _fix(step, steps[place + 1 :]) for place, step in own if step.failed and step.invocations}
            if is_whole or (len(shown) == limit and all(fixes.values())):
                break
    if not tasks:
        raise NotFound(f"The scope {scope.name!r} has no session {session!r}. `work.sessions` lists those that it has.")
    return [_entry(scope, task, fixes) for task in shown]


def _entry(scope: Scope, task: Task, fixes: dict[Step, Fix | None]) -> LogEntry:
    return LogEntry(
        request=scope.as_it_stands(task.request.record) if task.request else None,
        files=tuple(edited(task.steps, scratch=True)),
        commands=tuple(_command(step, fixes.get(step)) for step in task.steps if step.command),
        open_items=tuple(next((step.plan for step in reversed(task.steps) if step.is_plan), ())),
        conclusion=scope.as_it_stands(task.conclusion.record) if task.conclusion else None,
    )


def _command(step: Step, fix: Fix | None) -> Command:
    failed = step.failed if step.failed or step.passed else None
    return Command(
        id=step.row.record.id, text=step.command, failed=failed, error=step.error, commit=step.commit, fix=fix
    )


def _fix(failure: Step, later: Sequence[Step]) -> Fix | None:
    repair = repair_of(failure, later)
    return repair and Fix(files=tuple(repair.files), commands=tuple(repair.commands), passed=repair.success.command)
