"""Takes the model through what waits for it: messages to read, then facts to judge."""

import logging
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field

from engrain.core.scope import Scope
from engrain.errors import MissingExtra, ModelError, ModelUnavailable, StoreError
from engrain.inputs import Progress
from engrain.models.chat import Chat
from engrain.records import Level, Record
from engrain.store.protocol import Row
from engrain.write import backlog
from engrain.write.assisted import judging, reading
from engrain.write.transaction import changing
from engrain.write.vectors import fill_vectors

_log = logging.getLogger("engrain")

_PAGE = 500
# After this many rows fail one by one, with none succeeding, the rest waits for the next run.
_FAILURES_IN_A_ROW = 3


@dataclass(slots=True)
class Reviewed:
    done: int = 0
    """Messages read and facts judged."""
    pending: int = 0
    facts: dict[int, Record] = field(default_factory=dict)
    """By seq, as they now are: those that were asked about, added, restated or improved."""
    added: int = 0
    """How many of them are new."""
    problems: tuple[str, ...] = ()


def review(scope: Scope, seqs: Collection[int] | None = None, *, progress: Progress | None = None) -> Reviewed:
    """Has the language model review those rows, or all that wait.

    A failure is reported and never raised: the rows are already stored.
    """
    chat = scope.chat()
    if chat is None:
        return Reviewed(pending=len(_waiting(scope, seqs)) if seqs is None else 0)
    run = _Run(scope, chat, seqs, progress)
    try:
        run.read_and_judge()
    except StoreError as error:
        run.error = error
    report = run.report
    if run.error is not None:
        problem = f"{run.error} Nothing is lost: `tend` asks the language model again."
        _log.warning("%s", problem)
        report.problems += (problem,)
    return report


class _Run:
    def __init__(self, scope: Scope, chat: Chat, seqs: Collection[int] | None, progress: Progress | None) -> None:
        self._scope = scope
        self._chat = chat
        self._seqs = None if seqs is None else set(seqs)
        self._progress = progress
        self._failures = 0
        self.report = Reviewed()
        self.error: Exception | None = None

    def read_and_judge(self) -> None:
        self._work_through("Extracting facts", Level.MESSAGE, reading.BATCH, self._read)
        # Messages that the model cannot read must not keep facts from being judged.
        if self._failures and isinstance(self.error, ModelError) and not isinstance(self.error, ModelUnavailable):
            self._failures = 0
        self._work_through("Judging facts", Level.FACT, judging.BATCH, self._judge)
        self.report.pending = len(_waiting(self._scope, self._seqs))
        with self._scope.read() as reader:
            rows = reader.rows(self._seqs or ())
        self.report.facts = {row.seq: row.record for row in rows if row.record.level is Level.FACT}

    def _read(self, messages: Sequence[Row]) -> int:
        outcome = reading.read(self._scope, self._chat, messages)
        if self._seqs is not None:
            self._seqs.update(outcome.facts)
        self.report.added += len(outcome.added)
        problems = fill_vectors(self._scope, outcome.added).problems
        self.report.problems = tuple(dict.fromkeys(self.report.problems + problems))
        return outcome.messages

    def _judge(self, facts: Sequence[Row]) -> int:
        return judging.judge_facts(self._scope, self._chat, facts)

    def _work_through(self, stage: str, level: Level, size: int, work: Callable[[Sequence[Row]], int]) -> None:
        queue = self._queue(level)
        finished = 0
        for batch in _batches(queue, size):
            if self._failures >= _FAILURES_IN_A_ROW:
                return
            self._attempt(batch, work)
            finished += len(batch)
            if self._progress:
                self._progress(stage, finished, len(queue))

    def _queue(self, level: Level) -> list[tuple[int, int, int]]:
        """Returns each row's failures, seq and length.

        Those that failed most come last, so that they block no other.
        """
        seqs = _waiting(self._scope, self._seqs, level)
        return sorted(
            (row.detail["unreviewed"], row.seq, len(row.record.text))
            for start in range(0, len(seqs), _PAGE)
            for row in self._still_waiting(seqs[start : start + _PAGE])
        )

    def _attempt(self, seqs: Sequence[int], work: Callable[[Sequence[Row]], int]) -> None:
        """Halves a batch that fails. Rows are read anew each time, so that what was just erased is not sent."""
        if self._failures >= _FAILURES_IN_A_ROW or not (rows := self._still_waiting(seqs)):
            return
        try:
            self.report.done += work(rows)
        except (ModelUnavailable, MissingExtra) as error:
            self._give_up_on(rows, error)
            self._failures = _FAILURES_IN_A_ROW
        except ModelError as error:
            if len(rows) == 1:
                self._give_up_on(rows, error)
                self._failures += 1
            else:
                self._attempt(seqs[: len(seqs) // 2], work)
                self._attempt(seqs[len(seqs) // 2 :], work)
        else:
            self._failures = 0

    def _give_up_on(self, rows: Sequence[Row], error: Exception) -> None:
        self.error = error
        with changing(self._scope) as change:
            for row in filter(backlog.is_waiting, change.by_id(row.record.id for row in rows)):
                row.detail["unreviewed"] += 1
                change.save(row)

    def _still_waiting(self, seqs: Collection[int]) -> list[Row]:
        with self._scope.read() as reader:
            return list(filter(backlog.is_waiting, reader.rows(seqs)))


def _waiting(scope: Scope, among: Collection[int] | None, *levels: Level) -> list[int]:
    with scope.read() as reader:
        if among is None:
            return backlog.waiting(scope.store, reader, *levels)
        rows = filter(backlog.is_waiting, reader.rows(among))
        return [row.seq for row in rows if not levels or row.record.level in levels]


def _batches(queue: Sequence[tuple[int, int, int]], size: int) -> Iterator[list[int]]:
    """Yields the queue in batches.

    Each failure halves the batches that a row joins: the model may have run out of time on a large one.
    """
    batch: list[int] = []
    characters = 0
    for failures, seq, length in queue:
        if batch and (len(batch) >= size >> failures or characters + length > reading.MAX_CHARACTERS):
            yield batch
            batch, characters = [], 0
        batch.append(seq)
        characters += length
    if batch:
        yield batch
