"""What to do on each kind of event. It is the same in a server and in the hook's own process."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from engrain import inputs
from engrain.api.memory import Memory, fenced, scope_of
from engrain.core import keys
from engrain.errors import EngrainError
from engrain.integrations.hooks import health
from engrain.integrations.hooks.hosts import Event
from engrain.integrations.hooks.notes import Given, drop_old_notes, notes_folder, session_name
from engrain.integrations.project import open_project
from engrain.locations import short_hash
from engrain.read.profile import profile_line
from engrain.records import CURRENT, Context, Level, Record
from engrain.store.protocol import Selection
from engrain.text import block

_PROMPT_ENDS = 20_000
_RECENT_MESSAGES = 40
_MOST_FILES = 5
_MOST_READ = 16
_MOST_VECTORS = 64


def respond(event: Event, memory: Memory, db: str, base: str, send: Callable[[str], None]) -> None:
    """Stores what the event brings, and calls `send` once with the block to add to the conversation, or with ""."""
    session = _Session(event, memory, db, base)
    if event.kind in ("stop", "end"):
        # At the end the host waits only a moment, so facts and vectors are left to a later turn or to upkeep.
        is_new = session.capture() and event.kind == "stop"
        if is_new:
            session.read_facts()
        send("")
        if is_new:
            session.add_vectors()
        return
    try:
        lines = session.after_compaction() if event.compacted else []
        lines += {"start": session.start, "prompt": session.prompt}.get(event.kind, session.tool)()
        lines = list(dict.fromkeys(lines))
    finally:
        # After the search, so that a prompt is not recalled for itself; but whatever became of that.
        if event.messages:
            session.capture_or_note()
    send(block.wrap(lines) if lines else "")
    session.given.add(session.shown)


class _Session:
    def __init__(self, event: Event, memory: Memory, db: str, base: str) -> None:
        self._event, self._db, self._has_stored = event, db, False
        self._memory, self._also = open_project(memory, base, event.folder)
        self._name = session_name(event)
        self._notes = notes_folder(db, self._memory.scope)
        self.given = Given(self._notes, self._name, event.subagent)
        self.shown: list[str] = []
        """The marks for what this event adds. They are noted once it is delivered."""

    def start(self) -> list[str]:
        """Returns the handoff and the profile."""
        self.capture_or_note()
        if self._event.source in ("compact", "clear"):
            self.given.reset()
        drop_old_notes()
        # Of the scopes that hold the project's work, the first that has any hands it over.
        holder = next((each for each in self._work_holders() if each.work.sessions(limit=1).items), self._memory)
        handoff = holder.work.handoff(session=self._name, also=[self._memory.scope, *self._also])
        profile = self._memory.profile(also=self._also)
        told = {hit.record.id for hit in handoff.hits}
        # A fact is told too where the handoff shows its words in their message.
        told |= {fact.id for fact in profile.records if told.intersection(fact.sources) and fact.text in handoff.text}
        repeats = {"", *(profile_line(fact) for fact in profile.records if fact.id in told)}
        lines = [line for line in block.lines_of(profile.text) if line not in repeats]
        self.shown += [record.id for record in profile.records]
        return [*self._lines(handoff, whole=False), *lines]

    def after_compaction(self) -> list[str]:
        """Returns what a start would, at the first event after a compaction that the host did not announce."""
        if self._event.compacted <= self.given.read()[1]:
            return []
        self._event = self._event._replace(source="compact")
        return self.start()

    def prompt(self) -> list[str]:
        """Returns the prompt's context, without what the model has."""
        prompt = inputs.storable(self._event.prompt)
        if len(prompt) > 2 * _PROMPT_ENDS:
            prompt = f"{prompt[:_PROMPT_ENDS]}\n{prompt[-_PROMPT_ENDS:]}"
        if not prompt.strip():
            return []
        marks, since = self.given.read()
        recent = [_as_message(each) for each in self._latest_messages() if each.recorded_at.timestamp() > since]
        given = marks[-inputs.MAX_GIVEN :]
        return self._lines(self._memory.context(prompt, recent=recent, given=given, also=self._also), marks)

    def tool(self) -> list[str]:
        """Returns what is known about the files, each once a session, or about the command's failure."""
        event, (marks, since) = self._event, self.given.read()
        lines = []
        for path in [path for path in map(inputs.storable, event.files) if _mark(path) not in marks][:_MOST_FILES]:
            # After a compaction, the session's own work is news too.
            running, name = None if since else self._name, path[-inputs.MAX_NAME :]
            found = (each.work.about_file(name, session=running) for each in self._work_holders())
            lines += self._lines(next(filter(None, found), Context()), whole=False)
            self.shown.append(_mark(path))
        if event.error:
            command, error = inputs.storable(event.command[:_PROMPT_ENDS]), inputs.storable(event.error)
            found = (each.work.about_command(command, error) for each in self._work_holders())
            lines += self._lines(next(filter(None, found), Context()), marks, whole=False)
        return lines

    def capture(self) -> bool:
        """Stores what is new of the session, and returns whether there was any.

        At a start, it also stores what the project's other sessions left when they were killed.
        """
        # Late, so that a prompt does not pay for the readers of transcripts.
        from engrain.integrations.hooks import capture

        event = self._event
        if event.messages:
            self._store(event.host, capture.handed_over(event, self._name))
        if event.kind == "start":
            for other in capture.unfinished(self._notes):
                other.run("", self._store)
        if event.host in capture.FORMATS:
            own = capture.Capture.of(event, self._db, self._memory.scope)
            if event.kind != "start" or event.source == "compact":
                own.run(event.reply, self._store)
            else:
                # A fork's history was captured in the session that it came from.
                own.follow(pass_over=event.source == "fork")
        return self._has_stored

    def capture_or_note(self) -> None:
        """Captures the turn, and notes a failure in place of raising it.

        The model still gets its context while the store cannot be written.
        """
        try:
            self.capture()
        except (EngrainError, OSError) as error:
            health.note_failure(self._event.host, f"{self._event.name}: {type(error).__name__}: {error}")

    def read_facts(self) -> None:
        """For the latest messages only, so that it ends soon. `tend` does the rest."""
        from engrain.write.messages.reading import read_messages

        scope = scope_of(self._memory)
        with scope.read() as reader:
            unread = reader.find(keys.unread(scope.store), newest=_MOST_READ)
        for problem in read_messages(scope, unread).problems if unread else ():
            health.note_failure(self._event.host, f"{self._event.name}: {problem}")

    def add_vectors(self) -> None:
        """Likewise for the latest records only."""
        from engrain.write.vectors import fill_vectors

        scope = scope_of(self._memory)
        with scope.read() as reader:
            waiting = reader.without_vectors()
        fill_vectors(scope, waiting[-_MOST_VECTORS:])

    def _latest_messages(self) -> list[Record]:
        """Returns them oldest first. Not by `browse`, which first saves the use counts and so waits for writers."""
        scope = scope_of(self._memory)
        session = scope.store.key("session", self._name)
        wanted = Selection({"level": [Level.MESSAGE], "status": list(CURRENT)}, session=session, newest_first=True)
        with scope.read() as reader:
            rows = reader.select(wanted, None, _RECENT_MESSAGES)
        return [row.record for row in reversed(rows)]

    def _store(self, host: str, messages: list[dict[str, Any]]) -> None:
        from engrain.write.messages.parse import read_messages
        from engrain.write.messages.retain import Transcript

        scope = scope_of(self._memory)
        read = read_messages(messages, None, scope.settings.zone(), settings=scope.settings)
        kept = Transcript(scope).store(read, embed=False, read=False)
        self._has_stored = True
        health.note_capture(host)
        self.given.add(record.id for record in kept.messages if record.session == self._name)

    def _work_holders(self) -> Iterator[Memory]:
        """Yields the project, its superprojects, and its own sessions among those imported into the user's scope."""
        yield self._memory
        yield from map(self._memory.scoped, self._also[:-1])
        shared = scope_of(self._memory).with_also(self._also)[-1]
        yield fenced(self._memory.scoped(shared.name), shared.fence and shared.fence._replace(sessions_only=True))

    def _lines(self, context: Context, marks: Sequence[str] = (), *, whole: bool = True) -> list[str]:
        """Returns the lines that were not given before. Their records count as given if they are shown `whole`."""
        lines = [line for line in block.lines_of(context.text) if line and _mark(line) not in marks]
        self.shown += [*map(_mark, lines), *(hit.record.id for hit in context.hits if whole)]
        return lines


def _mark(text: str) -> str:
    return f"#{short_hash(text)}"


def _as_message(record: Record) -> dict[str, Any]:
    return {"role": record.role, "content": record.text}
