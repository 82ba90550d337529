"""Imports whatever a path holds: finds the files, tells their formats, and stores what they say in batches."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import datetime

from engrain.errors import InvalidInput
from engrain.exchange.reading import is_export, restore
from engrain.reports import Ingested, Progress
from engrain.runtime import Runtime
from engrain.sources.decoding import encoding_of
from engrain.sources.files import File, located, unpacked
from engrain.sources.formats import recognise
from engrain.sources.items import Conversation, Reading, Said, Unreadable
from engrain.sources.naming import Naming
from engrain.sources.rehearsal import Rehearsal
from engrain.sources.times import Times
from engrain.write.assisted import Reviewed, review
from engrain.write.messages import Message, read_message
from engrain.write.retain import Transcript
from engrain.write.vectors import fill_vectors

# A batch is one transaction: small enough that other writers wait little, and an interruption loses little.
BATCH_MESSAGES = 1_000
BATCH_CHARACTERS = 1_000_000
MAX_PROBLEMS = 50

_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff]")
_FORMATS = (
    'Engrain reads messages as JSON, JSON Lines, CSV with a "content" or "text" column, or "Name: text" lines; '
    "ChatGPT and Claude.ai exports; and Claude Code, Codex, pi and OpenClaw transcripts."
)


def ingest(
    runtime: Runtime,
    scope: str,
    path: str | os.PathLike[str],
    *,
    session: str | None = None,
    embed: bool = True,
    progress: Progress | None = None,
    since: datetime | None = None,
    dry_run: bool = False,
    other_scopes: bool = True,
) -> Ingested:
    with located(path) as files:
        run = _Import(runtime, scope, session, since, progress, sum(file.size for file in files), dry_run=dry_run)
        run.other_scopes = other_scopes
        for packed in files:
            for file in unpacked(packed):
                run.take(file)
    if not run.added and not run.skipped:
        if run.problems:
            more = f" ({run.unreadable - 1:,} more could not be read.)" if run.unreadable > 1 else ""
            raise InvalidInput(f"{run.problems[0]}{more} Nothing was imported.")
        if not run.formats:
            raise InvalidInput(f"{_printable(os.fsdecode(path))} holds no chats. {_FORMATS}")
    run.report(run.total)
    for name, seqs in run.restored if embed else ():
        run.failures |= dict.fromkeys(fill_vectors(runtime, name, seqs, progress=progress, estimate=False).problems)
    # Every missing vector, not only this run's, so that an interrupted import is finished by the next.
    failures = fill_vectors(runtime, scope, progress=progress).problems if embed and not dry_run else ()
    reviewed = review(runtime, scope, progress=progress) if embed and not dry_run else Reviewed()
    return Ingested(
        added=run.added,
        skipped=run.skipped,
        facts=run.facts + reviewed.added,
        unreadable=run.unreadable,
        problems=(*run.problems, *run.failures, *dict.fromkeys(failures + reviewed.problems)),
        formats=dict(run.formats),
        other_files=run.other_files,
    )


class _Import:
    def __init__(
        self,
        runtime: Runtime,
        scope: str,
        session: str | None,
        since: datetime | None,
        progress: Progress | None,
        total: int,
        *,
        dry_run: bool,
    ) -> None:
        self._runtime = runtime
        self._scope = scope
        self._session = session
        self._since = since
        self._progress = progress
        self._rehearsal = Rehearsal(runtime.store, scope) if dry_run else None
        self._finished = self._reported = 0.0
        self.total = total
        self.added = self.skipped = self.facts = self.unreadable = self.other_files = 0
        self.formats = Counter[str]()
        self.other_scopes = True
        self.restored: list[tuple[str, list[int]]] = []
        self.problems: list[str] = []
        self.failures: dict[str, None] = {}

    def take(self, file: File) -> None:
        if is_export(file.head):
            self._restore(file)
        elif reading := recognise(file):
            self.formats[reading.format] += 1
            messages = Naming(self._runtime.store, self._scope, self._session).named(self._messages(file, reading))
            self._store(file, self._recent(messages))
        elif file.chosen and not file.fault:
            self._note(file.name, _why_not(file))
        elif not file.fault:
            self.other_files += 1
        if file.fault:
            self._note(file.name, file.fault)
        self._finished += file.weight

    def _restore(self, file: File) -> None:
        def complain(place: str, reason: str) -> None:
            self._note(f"{file.name}, {place}", reason)

        restored = restore(
            self._runtime, self._scope, file.text(), complain, since=self._since, dry_run=bool(self._rehearsal),
            other_scopes=self.other_scopes,
        )  # fmt: skip
        self.formats["Engrain export"] += 1
        self.added += restored.added
        self.skipped += restored.skipped
        self.restored += restored.unembedded.items()

    def report(self, done: float) -> None:
        self._reported = min(max(done, self._reported), self.total)
        if self._progress:
            self._progress("Reading", round(self._reported), self.total)

    def _messages(self, file: File, reading: Reading) -> Iterator[tuple[Conversation | None, Message]]:
        zone = self._runtime.settings.zone()
        times = Times(zone, lambda: (item.fields.get("at") for item in reading.items() if isinstance(item, Said)))
        for item in reading.items():
            if isinstance(item, Unreadable):
                self._note(f"{file.name}, {item.place}", item.reason)
                continue
            try:
                fields = item.fields | {"at": times.read(item.fields.get("at"))}
                message = read_message(fields, None, zone, redacted=self._runtime.settings.redact_secrets)
            except InvalidInput as error:
                self._note(f"{file.name}, {item.place}", str(error))
                continue
            if message:
                yield item.conversation, message
            else:
                self.skipped += 1

    def _recent(self, messages: Iterable[Message]) -> Iterator[Message]:
        for message in messages:
            if self._since and message.at and message.at < self._since:
                self.skipped += 1
            else:
                yield message

    def _store(self, file: File, messages: Iterable[Message]) -> None:
        # Each file aligns from the top of its sessions: another may have held an earlier copy of them.
        transcript = Transcript(self._runtime, self._scope)
        if self._rehearsal:
            self._rehearsal.next_file()
        for batch in _batches(messages):
            if self._rehearsal:
                added = self._rehearsal.count_new(batch)
            else:
                retained = transcript.store(batch, embed=False)
                added = retained.added
                self.facts += len(retained.facts)
                self.failures |= dict.fromkeys(retained.problems[: MAX_PROBLEMS - len(self.failures)])
            self.added += added
            self.skipped += len(batch) - added
            self.report(self._finished + file.weight * file.position / max(file.size, 1))

    def _note(self, where: str, reason: str) -> None:
        self.unreadable += 1
        if len(self.problems) < MAX_PROBLEMS:
            self.problems.append(_printable(f"{where}: {reason[:500]}"))


def _batches(messages: Iterable[Message]) -> Iterator[list[Message]]:
    batch: list[Message] = []
    characters = 0
    for message in messages:
        batch.append(message)
        characters += len(message.text)
        if len(batch) >= BATCH_MESSAGES or characters >= BATCH_CHARACTERS:
            yield batch
            batch, characters = [], 0
    if batch:
        yield batch


def _why_not(file: File) -> str:
    if encoding_of(file.start) is None:
        return f"It is not a text file. {_FORMATS}"
    if not file.head.strip("[]{} \n"):
        return "It is empty."
    return f"Its format is not recognised. {_FORMATS}"


def _printable(text: str) -> str:
    """Names inside an archive are a stranger's text, and reports go to terminals."""
    return _UNPRINTABLE.sub("\ufffd", text)
