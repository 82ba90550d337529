"""Keeps a messenger's export from being stored twice where the first release stored it as plain messages."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import islice

from engrain.core.scope import Scope
from engrain.errors import InvalidInput
from engrain.sources.formats.items import Said
from engrain.sources.formats.times import Times
from engrain.sources.sessions import Entry
from engrain.write.messages.align import Mark
from engrain.write.messages.parse import Message, read_message
from engrain.write.messages.sessions import mark_of, named_session, rekeyed_turns

_BATCH = 1_000


class FormerReading:
    """The entries of one file that the store holds, or has erased, as the first release read them.

    With `session`, only that session counts, since the same file under another is another chat.
    """

    def __init__(self, scope: Scope, items: Iterable[Said], times: Times, session: str | None) -> None:
        self._scope = scope
        self._session = named_session(scope.store, session).key if session else None
        self._places: Counter[str] = Counter()
        self._marks = Counter[Mark]()
        messages = self._messages(items, times)
        while batch := list(islice(messages, _BATCH)):
            self._find(batch)

    def note(self, place: str, message: Message) -> None:
        """Takes note of how the entry at that place reads today."""
        if self._places and self._places[entry := message.ref or place]:
            self._places[entry] -= 1
            self._marks[mark_of(self._scope.store, message)] += 1

    def without_known(self, entries: Iterable[Entry], skip: Callable[[], None]) -> Iterator[Entry]:
        """Yields the entries, less the messages that were noted and are known."""
        for entry in entries:
            if self._marks and isinstance(entry, Message) and self._marks[mark := mark_of(self._scope.store, entry)]:
                self._marks[mark] -= 1
                skip()
            else:
                yield entry

    def _messages(self, items: Iterable[Said], times: Times) -> Iterator[tuple[str, Message]]:
        settings = self._scope.settings
        for said in items:
            with suppress(InvalidInput):  # Then it was not stored either.
                fields = said.fields | {"at": times.read(said.fields.get("at"))}
                if message := read_message(fields, None, settings.zone(), settings=settings):
                    yield said.place, message

    def _find(self, batch: list[tuple[str, Message]]) -> None:
        store = self._scope.store
        marks = [(place, mark_of(store, message)) for place, message in batch]
        wanted = {mark for _, mark in marks}
        with self._scope.read() as reader:
            turns = [
                turn
                for turn in (
                    *reader.turns({mark.key for mark in wanted}),
                    *rekeyed_turns(store, reader, (message for _, message in batch)),
                )
                if (turn.key, turn.detail) in wanted and self._session in (None, turn.session)
            ]
            rows = reader.rows([turn.seq for turn in turns if turn.seq])
        # Today's readers name their source. What they stored is known by its session, as usual.
        of_today = {row.seq for row in rows if "source" in row.record.metadata}
        stored = Counter(Mark(turn.key, turn.detail) for turn in turns if turn.seq not in of_today)
        for place, mark in marks:
            if stored[mark]:
                stored[mark] -= 1
                self._places[place] += 1
