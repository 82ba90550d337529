"""Imports whatever a path holds: finds the files, tells their formats, and stores what they say in batches."""

import dataclasses
import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path, PurePath
from typing import NamedTuple

from engrain import inputs
from engrain.core.scope import Scope
from engrain.decoding import NOT_TEXT, guess_in, named_encoding
from engrain.errors import InvalidInput
from engrain.exchange import reading as exports
from engrain.exchange.header import is_export
from engrain.inputs import Progress
from engrain.reports import Ingested
from engrain.sources import memories
from engrain.sources.dry_run import Rehearsal
from engrain.sources.files.changes import Stamps
from engrain.sources.files.open import File, folder_at, located, unpacked
from engrain.sources.files.walk import NOT_FOR_IMPORT, is_readable_export
from engrain.sources.formats import claude_ai, claude_code, codex, messages_text
from engrain.sources.formats.detect import recognise
from engrain.sources.formats.items import Conversation, Reading, Remembered, Said, Skipped, Unreadable, Used
from engrain.sources.formats.times import Times
from engrain.sources.formats.transcripts import why_no_text
from engrain.sources.former import FormerReading
from engrain.sources.journal import Importing
from engrain.sources.notes.read import Note, may_be_note
from engrain.sources.notes.sync import NotesSync
from engrain.sources.redaction import Redactor
from engrain.sources.sessions import Entry, Naming, without_captured
from engrain.write.assisted import Reviewed, review
from engrain.write.messages.parse import Message, read_message, read_tool_use
from engrain.write.messages.reading import Read, read_waiting
from engrain.write.messages.retain import Transcript
from engrain.write.vectors import fill_vectors

# A batch is one transaction: small enough that other writers wait little, and an interruption loses little.
BATCH_MESSAGES = 1_000
BATCH_CHARACTERS = 1_000_000
MAX_PROBLEMS = 50
READING = "Reading"
"""The stage in which the text is stored. Once it is complete, all of it is searchable."""

_READ_BEFORE = (Skipped.KNOWN, Skipped.UNCHANGED, Skipped.EARLY, Skipped.ERASED_SCOPE)
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff]")
_FORMATS = (
    'Engrain reads messages as JSON, JSON Lines, CSV with a "content" or "text" column, or "Name: text" lines; '
    "ChatGPT, Claude.ai, WhatsApp, Telegram and Slack exports; Claude Code, Codex, Gemini CLI, pi and OpenClaw "
    "transcripts; mem0's and the MCP memory server's files; and notes in .md and .txt files."
)


def ingest(
    scope: Scope,
    path: str | os.PathLike[str],
    *,
    session: str | None = None,
    embed: bool = True,
    progress: Progress | None = None,
    since: datetime | None = None,
    dry_run: bool = False,
    other_scopes: bool = True,
    known_as: str | None = None,
    replace: bool = True,
    encoding: str | None = None,
    day_first: bool | None = None,
    restore: bool = False,
    before_changing: Callable[[Scope], None],
) -> Ingested:
    """Imports a file or folder, as `Memory.ingest` says.

    `known_as` is the name of a file whose path means nothing, such as an upload's. `before_changing` is called with
    each scope that an export is about to change.
    """
    encoding = encoding and named_encoding(encoding)
    options = _Options(session, since, encoding, day_first, other_scopes, dry_run, replace, restore, before_changing)
    with located(path, store=scope.store.location) as files:
        if known_as:
            if folder_at(path):
                raise InvalidInput("known_as names one file. Leave it out to import a folder.")
            files[0].known_as = known_as
        journalled = Importing.begin(scope, _printable(known_as or _name_of(path)), sum(file.size for file in files))
        run = _Import(scope if dry_run else journalled, options, progress, files, folder_at(path))
        for packed in files:
            run.take_packed(packed)
        run.finish()
    run.refuse_if_fruitless(os.fsdecode(path))
    if not dry_run:
        run.stamps.save()
    if progress:
        progress(READING, run.total, run.total)
    for name, seqs in run.restored if embed else ():
        run.failures |= dict.fromkeys(
            fill_vectors(scope.sibling(name), seqs, progress=progress, estimate=False).problems
        )
    # The text is searchable by now. Vectors come before facts, as they take a tenth of the time.
    # Every missing vector, not only this run's, so that an interrupted import is finished by the next.
    failures = fill_vectors(scope, progress=progress).problems if embed and not dry_run else ()
    read = Read() if dry_run else read_waiting(scope, progress=progress)
    failures += read.problems
    if embed:
        failures += fill_vectors(scope, read.rewritten, progress=progress, stage="Embedding facts").problems
    reviewed = review(scope, progress=progress) if embed and not dry_run else Reviewed()
    report = Ingested(
        added=run.added,
        skipped=run.skipped.total(),
        skip_reasons={reason.value: count for reason, count in run.skipped.most_common() if count},
        facts=run.facts + read.added + reviewed.added,
        unreadable=run.unreadable,
        problems=(*run.problems, *run.failures, *dict.fromkeys(failures + reviewed.problems)),
        guesses=tuple(run.guesses),
        formats=dict(run.formats),
        encodings=dict(run.encodings),
        other_files=run.other_files,
        unchanged_files=run.unchanged_files,
        passages=run.notes.counts["added"],
        memories=run.memories,
        steps=run.steps,
        erased=run.erased,
        retired=run.notes.counts["retired"],
    )
    if known_as:
        report = _renamed(report, files[0].name, known_as)
    return report if dry_run else dataclasses.replace(report, id=journalled.finish(report))


class _Options(NamedTuple):
    session: str | None
    since: datetime | None
    encoding: str | None
    day_first: bool | None
    other_scopes: bool
    dry_run: bool
    replace: bool
    restore: bool
    before_changing: Callable[[Scope], None]


class _Import:
    def __init__(
        self, scope: Scope, options: _Options, progress: Progress | None, files: Sequence[File], folder: str | None
    ) -> None:
        self._scope = scope
        self._options = options
        self._folder = folder
        self._exported_from = set[str]()
        self._since = options.since
        self._progress = progress
        self._rehearsal = Rehearsal(scope.store, scope.name) if options.dry_run else None
        self._finished = self._reported = 0.0
        self.total = sum(file.size for file in files)
        read_with = (options.session, options.encoding, options.day_first, scope.settings.redact_secrets)
        self.stamps = Stamps(scope.store, scope.name, files, options=read_with)
        self.notes = NotesSync(scope, folder, self.stamps, dry_run=options.dry_run, replace=options.replace)
        self.memories = self.steps = self.unchanged_files = 0
        self._stampable = False
        self.added = self.erased = self.facts = self.unreadable = self.other_files = 0
        self.formats = Counter[str]()
        self.encodings = Counter[str]()
        self.skipped = Counter[Skipped]()
        self._manifest: str | None = None
        self._delegated: list[Entry] = []
        """Subagents' tool calls. They wait for their sessions, whose files may come later."""
        self.restored: list[tuple[str, list[int]]] = []
        self.problems: list[str] = []
        self.failures: dict[str, None] = {}
        self.guesses: list[str] = []

    def take_packed(self, packed: File) -> None:
        """One of the files behind the path. If all of it is stored, it is not opened again until it changes."""
        if self._is_unchanged(packed):
            self._finished += packed.weight
            return
        entries, unreadable, others = self.added + self.skipped.total(), self.unreadable, self.other_files
        self._stampable = not self._since
        packed.given_encoding = self._options.encoding
        for file in unpacked(packed):
            self.take(file)
            if file is not packed:
                file.release()
        entries = self.added + self.skipped.total() - entries
        if self.unreadable > unreadable:
            self.notes.scan.mark_unread(packed.place)
        elif self._stampable:
            self.stamps.add(packed, None if self.other_files > others and not entries else entries)
        packed.release()

    def finish(self) -> None:
        transcript = Transcript(self._scope)
        for batch in () if self._rehearsal else _batches(self._delegated):
            self.steps += transcript.store(batch, embed=False, read=False).steps
        if len(self._exported_from) > 1:
            self._warn(
                f"Exports of {len(self._exported_from):,} scopes went into {self._scope.name!r} together. To keep them "
                "apart, undo this import and give each to its own scope."
            )
        self.notes.finish()
        for name, free in self.notes.renamed.items():
            self._warn(f"{name}: A different note has that name, so this one is kept beside it, as {free}.")
        self.added += self.notes.counts["added"]
        self.skipped[Skipped.KNOWN] += self.notes.counts["skipped"]
        self.facts += 0 if self._rehearsal else self.notes.counts["facts"]

    def refuse_if_fruitless(self, path: str) -> None:
        """Raises if nothing was stored, now or earlier, and a fault or an unknown format is the cause."""
        if (
            self.added
            or self.steps
            or self.erased
            or self.notes.counts["retired"]
            or any(self.skipped[reason] for reason in _READ_BEFORE)
        ):
            return
        if self.problems:
            more = f" ({self.unreadable - 1:,} more could not be read.)" if self.unreadable > 1 else ""
            raise InvalidInput(f"{self.problems[0]}{more} Nothing was imported.")
        if self._manifest and not self.formats:
            raise InvalidInput(_printable(f"{self._manifest}: {claude_ai.ONLY_LINKS}"))
        if not self.formats and not self.unchanged_files:
            raise InvalidInput(f"{_printable(path)} holds no chats or notes. {_FORMATS}")

    def take(self, file: File) -> None:
        if is_export(file.head):
            self._stampable = False  # It may fill other scopes, which can be erased without this one.
            self._restore(file)
        elif is_readable_export(file.head):
            if file.chosen:
                self._note(file.name, NOT_FOR_IMPORT)
            else:
                self.other_files += 1
        elif file.start[257:262] == b"ustar" and b"\0" in file.start[:257] and file.chosen:
            self._note(file.name, "It is a tar archive. Unpack it, and import the folder.")
        elif claude_ai.is_manifest(file):
            self._manifest, self._stampable = file.name, False
            self.other_files += 1
        elif reading := recognise(file):
            self._count(file, reading.format)
            if reading.remark:
                self._stampable = False  # It may read better among other files.
                self._warn(reading.remark)
            if reading.guess:
                self._guess(file, reading.guess)
            times = self._times(reading)
            former = FormerReading(self._scope, reading.formerly(), times, self._options.session)
            naming = Naming(self._scope.store, self._scope.name, self._options.session)
            messages = former.without_known(naming.named(self._messages(file, reading, times, former)), self._skip)
            if reading.format in (claude_code.NAME, codex.NAME):
                messages = without_captured(self._scope.store, self._scope.name, messages, self._skip)
            self._store(file, self._recent(messages))
            self._warn_of_encoding(file)
        elif may_be_note(file):
            self._stampable = False  # It gets its stamp once its batch is stored.
            self._take_note(file)
        elif file.chosen and not file.fault:
            self._note(file.name, _why_not(file))
        elif not file.fault:
            self.other_files += 1
        if file.fault:
            self._note(file.name, file.fault)
        self._finished += file.weight

    def _count(self, file: File, format: str) -> None:
        self.formats[format] += 1
        if file.encoding:
            self.encodings[file.encoding] += 1

    def _guess(self, file: File, guess: str) -> None:
        if len(self.guesses) < MAX_PROBLEMS:
            undo = "" if self._rehearsal else " Undo this import before you try again."
            self.guesses.append(_printable(f"{file.name}: {guess}{undo}"))

    def _warn_of_encoding(self, file: File) -> None:
        encoding, sure = file.detected
        if encoding and not sure and (guess := guess_in(file.text(), encoding)):
            self._guess(file, f"{guess} If that is wrong, name the right one with --encoding, or save it as UTF-8.")
        if file.damaged_line:
            self._stampable = False
            self._warn(
                f"{file.name}, line {file.damaged_line}: From here on, some bytes are not {file.encoding}, and were "
                "stored as \ufffd. If the file is in another encoding, name it with --encoding."
            )

    def _is_unchanged(self, file: File) -> bool:
        stamp = self.stamps.of(file)
        if stamp is None or (stamp.seq and not self.notes.confirm(stamp.seq)):
            return False
        if stamp.detail is None:
            self.other_files += not file.chosen
            return not file.chosen
        self.skipped[Skipped.UNCHANGED] += stamp.detail
        self.unchanged_files += 1
        return True

    def _take_note(self, file: File) -> None:
        try:
            note = Note(file, self._scope.settings)
        except InvalidInput as error:
            file.fault = str(error)
            return
        if file.fault:
            return
        self._count(file, "notes")
        self._warn_of_encoding(file)
        if messages_text.resembles_chat(file):
            self._guess(file, f"It was read as a note. {messages_text.IF_A_CHAT}")
        if note.front.problem:
            self._warn(f"{file.name}, line 1: {note.front.problem}")
        if self._since and note.date and note.date < self._since:
            self.skipped[Skipped.EARLY] += len(note.parts[0])
            self.notes.scan.mark_unread(file.cited_as)
        else:
            self.notes.take(note)
        self.report(self._finished)

    def _restore(self, file: File) -> None:
        def complain(place: str, reason: str) -> None:
            self._note(f"{file.name}, {place}", reason)

        redactor = Redactor(self._scope.settings)
        within = self._folder and file.path and file.path.is_relative_to(self._folder)
        place = PurePath(file.place).relative_to(self._folder or "") if within else PurePath(PurePath(file.name).name)
        restored = exports.restore(
            self._scope, file.text, complain, since=self._since, dry_run=bool(self._rehearsal),
            other_scopes=self._options.other_scopes, redact=redactor.redact, place=place,
            on_purpose=self._options.restore, before_changing=self._options.before_changing,
        )  # fmt: skip
        self._count(file, "Engrain export")
        self._warn_of_encoding(file)
        if redactor.count:
            self._warn(
                f"{file.name}: Secrets are redacted in {redactor.count:,} of its records. The file still holds them."
            )
        self.added += restored.added
        self.erased += restored.erased
        self.skipped.update({Skipped.KNOWN: restored.skipped, Skipped.EARLY: restored.early})
        self.skipped[Skipped.ERASED_SCOPE] += restored.refused
        self._exported_from |= {restored.taken_from} if restored.taken_from else set()
        self.restored += restored.unembedded.items()

    def report(self, done: float) -> None:
        """Tells how many bytes are stored. Files are read ahead of that, so it never tells of all."""
        self._reported = max(min(done, self.total - 1), self._reported)
        if self._progress:
            self._progress(READING, round(self._reported), self.total)

    def _times(self, reading: Reading) -> Times:
        return Times(
            self._scope.settings.zone(),
            lambda: (item.fields.get("at") for item in reading.items() if isinstance(item, Said)),
            day_first=self._options.day_first,
            in_order=reading.in_order,
        )

    def _messages(
        self, file: File, reading: Reading, times: Times, former: FormerReading
    ) -> Iterator[tuple[Conversation | None, Entry]]:
        zone = self._scope.settings.zone()
        remembered: list[memories.Checked] = []
        for item in reading.items():
            if isinstance(item, Skipped):
                self.skipped[item] += 1
                continue
            if isinstance(item, Unreadable):
                self._note(f"{file.name}, {item.place}", item.reason)
                continue
            if isinstance(item, Remembered):
                remembered += self._checked(file, item, times)
                if len(remembered) >= BATCH_MESSAGES:
                    self._remember(remembered)
                continue
            if isinstance(item, Used):
                actions = self._tool_use(item, times)
                if item.delegated:
                    self._delegated += [action for action in actions if action.session]
                else:
                    yield from ((None, action) for action in actions)
                continue
            try:
                fields = item.fields | {"at": times.read(item.fields.get("at"))}
                message = read_message(fields, None, zone, settings=self._scope.settings)
            except InvalidInput as error:
                self._note(f"{file.name}, {item.place}", str(error))
                continue
            if message:
                former.note(item.place, message)
                yield item.conversation, message
            else:
                self.skipped[_why_not_said(fields)] += 1
        self._remember(remembered)

    def _tool_use(self, item: Used, times: Times) -> Sequence[Entry]:
        """Returns the calls and results of one use of a tool.

        A call whose time cannot be read is still logged, in its place among the messages.
        """
        settings, fields = self._scope.settings, item.fields | {"at": None}
        with suppress(InvalidInput):
            fields["at"] = inputs.moment(times.read(item.fields.get("at")), '"at"', settings.zone())
        try:
            return read_tool_use(fields, None, settings.zone(), settings)
        except InvalidInput as error:
            self._warn(f"A tool call was left out of the work log: {error}")
            return []

    def _checked(self, file: File, item: Remembered, times: Times) -> list[memories.Checked]:
        try:
            one = memories.checked(self._scope, item, times)
        except InvalidInput as error:
            self._note(f"{file.name}, {item.place}", str(error))
            return []
        if one and not (self._since and one.fields.get("at", self._since) < self._since):
            return [one]
        self.skipped[Skipped.EARLY if one else Skipped.EMPTY] += 1
        return []

    def _remember(self, batch: list[memories.Checked]) -> None:
        """Stores the batch, and empties it."""
        added = memories.store(self._scope, batch, dry_run=bool(self._rehearsal)) if batch else 0
        self.added += added
        self.memories += added
        self.facts += added
        self.skipped[Skipped.KNOWN] += len(batch) - added
        batch.clear()

    def _skip(self) -> None:
        self.skipped[Skipped.KNOWN] += 1

    def _recent(self, messages: Iterable[Entry]) -> Iterator[Entry]:
        for message in messages:
            if self._since and message.at and message.at < self._since:
                self.skipped[Skipped.EARLY] += isinstance(message, Message)
            else:
                yield message

    def _store(self, file: File, messages: Iterable[Entry]) -> None:
        # Each file aligns from the top of its sessions: another may have held an earlier copy of them.
        transcript = Transcript(self._scope)
        if self._rehearsal:
            self._rehearsal.next_file()
        for entries in _batches(messages):
            batch = [entry for entry in entries if isinstance(entry, Message)]
            if self._rehearsal:
                added = self._rehearsal.count_new(batch)
            else:
                retained = transcript.store(entries, embed=False, read=False)
                self.steps += retained.steps
                added = retained.added
            self.added += added
            self.skipped[Skipped.KNOWN] += len(batch) - added
            self.report(self._finished + file.weight * file.position / max(file.size, 1))
        if (others := transcript.replaced) and not self.stamps.was_imported(file):
            self._warn(
                f"{file.name}: {others:,} of its messages replaced others that had the same session and id. "
                "If the files are different chats, give each a session of its own; `history` has the earlier text."
            )

    def _warn(self, problem: str) -> None:
        """Reports something that cost no entry."""
        if len(self.failures) < MAX_PROBLEMS:
            self.failures[_printable(problem)] = None

    def _note(self, where: str, reason: str) -> None:
        self.unreadable += 1
        if len(self.problems) < MAX_PROBLEMS:
            self.problems.append(_printable(f"{where}: {reason[:500]}"))


def _renamed(report: Ingested, path: str, name: str) -> Ingested:
    """Returns the report with the name in place of the path that its problems and guesses begin with."""
    path, name = _printable(path), _printable(name)
    problems, guesses = (
        tuple(name + line.removeprefix(path) if line.startswith(path) else line for line in lines)
        for lines in (report.problems, report.guesses)
    )
    return dataclasses.replace(report, problems=problems, guesses=guesses)


def _name_of(path: str | os.PathLike[str]) -> str:
    return "standard input" if path == "-" else Path(os.fsdecode(path)).absolute().name


def _batches(messages: Iterable[Entry]) -> Iterator[list[Entry]]:
    batch: list[Entry] = []
    characters = 0
    for message in messages:
        batch.append(message)
        characters += len(message.text) if isinstance(message, Message) else 0
        if len(batch) >= BATCH_MESSAGES or characters >= BATCH_CHARACTERS:
            yield batch
            batch, characters = [], 0
    if batch:
        yield batch


def _why_not_said(fields: dict[str, object]) -> Skipped:
    return Skipped.PROGRAM if fields.get("role") == "system" else why_no_text(fields.get("content"))


def _why_not(file: File) -> str:
    if file.start.startswith(b"%PDF-"):
        return "It is a PDF. Documents go into the wiki: use `engrain wiki ingest`, or `wiki.ingest` in Python."
    if file.encoding is None:
        return f"{NOT_TEXT} If it is text, name its encoding with --encoding. {_FORMATS}"
    if not file.head.strip("[]{} \n"):
        return "It is empty."
    return f"Its format is not recognised. {messages_text.IF_A_CHAT} {_FORMATS}"


def _printable(text: str) -> str:
    """Names inside an archive are a stranger's text, and reports go to terminals."""
    return _UNPRINTABLE.sub("\ufffd", text)
