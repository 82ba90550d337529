"""Groups a session's messages and steps by request."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from engrain.core import keys
from engrain.read.work.steps import Step, steps_in
from engrain.records import CURRENT
from engrain.store.protocol import Reader, Row, Store

_FIRST_MESSAGES = 128


@dataclass(slots=True, eq=False)
class Task:
    """A request, and all that followed it until the next."""

    request: Row | None
    replies: list[Row] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)

    @property
    def conclusion(self) -> Row | None:
        """The fullest reply after the last edit or command, since a notice may have drawn a remark later on."""
        done = [step for step in self.steps if step.files or step.invocations]
        seqs = [reply.seq for reply in self.replies]
        anchor = done[-1].sources[-1:] if done else []
        start = seqs.index(anchor[0]) + 1 if anchor and anchor[0] in seqs else 0
        closing = (self.replies[start:] if done else []) or self.replies[-1:]
        return max(reversed(closing), key=lambda reply: len(reply.record.text), default=None)


def tasks_of(store: Store, reader: Reader, session: str, *, latest: int | None = None) -> list[Task]:
    """Returns the session's tasks in order; with `latest`, those of that many messages from its end."""
    key = store.key("session", session)
    start = max(0, reader.session_length(key) - latest) if latest else 0
    seqs = [turn.seq for turn in reader.session_turns(key, start) if turn.seq]
    return [*([] if start else _loose(store, reader, session, seqs)), *grouped(reader, seqs)[0]]


def ever_more_tasks(store: Store, reader: Reader, session: str) -> Iterator[tuple[list[Task], bool]]:
    """Yields ever longer beginnings of the session's tasks, each with whether it is all of them."""
    seqs = [turn.seq for turn in reader.session_turns(store.key("session", session)) if turn.seq]
    loose, count = _loose(store, reader, session, seqs), _FIRST_MESSAGES
    while count < len(seqs):
        # The last may go on in the messages that were not read.
        yield [*loose, *grouped(reader, seqs[:count])[0][:-1]], False
        count *= 4
    yield [*loose, *grouped(reader, seqs)[0]], True


def _loose(store: Store, reader: Reader, session: str, messages: list[int]) -> list[Task]:
    """Returns one task of the session's steps that stand on none of its messages, if there are any."""
    own = reader.find(keys.steps(store, "session", session))
    steps = steps_in(reader.rows(set(own).difference(reader.dependents(messages)))) if own else []
    return [Task(None, steps=steps)] if steps else []


def grouped(reader: Reader, seqs: list[int]) -> tuple[list[Task], dict[int, Task]]:
    """Returns the tasks of a run of messages, and the task of each message's seq."""
    rows = {row.seq: row for row in reader.rows(seqs)}
    tasks: list[Task] = []
    task_of: dict[int, Task] = {}
    for row in (rows[seq] for seq in seqs if seq in rows):
        is_request, shown = row.record.role == "user", row.record.status in CURRENT
        if is_request or not tasks:
            tasks.append(Task(row if is_request and shown else None))
        if row.record.role == "assistant" and shown:
            tasks[-1].replies.append(row)
        task_of[row.seq] = tasks[-1]
    for step in sorted(steps_in(reader.rows(reader.dependents(seqs))), key=lambda step: step.row.record.at):
        if task := task_of.get(step.sources[-1]):
            task.steps.append(step)
    return [task for task in tasks if task.request or task.replies or task.steps], task_of


def steps_of(tasks: Iterable[Task]) -> list[Step]:
    return [step for task in tasks for step in task.steps]
