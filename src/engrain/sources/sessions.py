"""Decides which session each imported message belongs to."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from hashlib import blake2b
from itertools import chain, groupby, islice

from engrain.sources.formats.items import Conversation
from engrain.store.encoding import microseconds
from engrain.store.protocol import Reader, Store, Turn
from engrain.write.facts.build import said_in
from engrain.write.messages.parse import Message
from engrain.write.messages.sessions import mark_of, named_session, rekeyed_turns
from engrain.write.work.calls import Call, Result

Entry = Message | Call | Result

_OPENING = 8  # Messages that a session is named after.
_COMPARED = 64  # Messages by which a conversation is looked for among those stored.
# Very many chats that open alike would make that search quadratic. Past this, names alone must do.
_MAX_TURNS_SEARCHED = 1_000_000

_UNNAMED = "chat-"

CAPTURED = "reply-"
"""How those ids begin."""


class Naming:
    """For one file."""

    def __init__(self, store: Store, scope: str, default: str | None) -> None:
        self._store = store
        self._scope = scope
        self._default = default
        self._claimed = Counter[str]()
        self._searched = 0
        self._loose: dict[str | None, str] = {}

    def named(self, messages: Iterable[tuple[Conversation | None, Entry]]) -> Iterator[Entry]:
        for conversation, group in groupby(messages, key=lambda pair: pair[0]):
            rest = (message for _, message in group)
            opening = list(islice(rest, _COMPARED))
            names = {} if conversation else self._loose
            for message in chain(opening, rest):
                if message.session and not conversation:
                    yield message
                    continue
                if message.session not in names:
                    said = [each for each in opening if isinstance(each, Message)]
                    first = message if isinstance(message, Message) else next(iter(said), Message(role="", text=""))
                    names[message.session] = self._name(conversation, first, said)
                yield replace(message, session=names[message.session])

    def _name(self, conversation: Conversation | None, first: Message, opening: Sequence[Message]) -> str:
        title = conversation.name if conversation else None
        if name := "/".join(filter(None, [title, first.session])) or self._default:
            return self._claim(name)
        opening = [message for message in opening if not message.session] or [first]
        words = [(one.role, one.name, one.text, one.at and one.at.timestamp()) for one in opening[:_OPENING]]
        name = self._claim(f"{_UNNAMED}{blake2b(ascii(words).encode(), digest_size=8).hexdigest()}")
        with self._store.read(self._scope) as reader:
            if reader.session_length(named_session(self._store, name).key):
                return name
            continued = self._continued(reader, opening)
        return self._claim(continued) if continued else name

    def _claim(self, name: str) -> str:
        self._claimed[name] += 1
        return name if self._claimed[name] == 1 else f"{name} ({self._claimed[name]})"

    def _continued(self, reader: Reader, opening: Sequence[Message]) -> str | None:
        """Returns the stored session that this is a grown, trimmed or mended copy of.

        A shared greeting is not enough.
        """
        if self._searched > _MAX_TURNS_SEARCHED:
            return None
        marks = {mark_of(self._store, message) for message in opening}
        turns = [*reader.turns({mark.key for mark in marks}), *rekeyed_turns(self._store, reader, opening)]
        self._searched += len(turns)
        turns = sorted(turn for turn in turns if (turn.key, turn.detail) in marks)
        sessions = [list(group) for _, group in groupby(turns, key=lambda turn: turn.session)]
        for shared in sorted(sessions, key=len, reverse=True)[:_OPENING]:
            length = reader.session_length(shared[0].session)
            carries_on = len(shared) > 1 and [turn.position for turn in shared] == [
                *range(length - len(shared), length)
            ]
            if carries_on or 2 * len(shared) > min(length, len(marks)) or _last_grew(reader, shared, length, opening):
                kept = [turn.seq for turn in reader.session_turns(shared[0].session) if turn.seq]
                for row in reader.rows(kept[:1]):
                    if row.record.session not in self._claimed:
                        return row.record.session
        return None


def _last_grew(reader: Reader, shared: Sequence[Turn], length: int, opening: Sequence[Message]) -> bool:
    """Returns whether all of the session is shared but its last message, which was still being written."""
    if len(opening) < length or [turn.position for turn in shared] != [*range(length - 1)]:
        return False
    last, now = reader.session_turns(shared[0].session, length - 1)[0], opening[length - 1]
    if now.at and last.detail == microseconds(now.at):
        return True
    # "Hello" opens many replies, so whole lines must be the same.
    rows = reader.rows([last.seq] if last.seq else [])
    return any(row.record.name == now.name and now.text.startswith(f"{row.record.text}\n") for row in rows)


def without_captured(store: Store, scope: str, messages: Iterable[Entry], skip: Callable[[], None]) -> Iterator[Entry]:
    sessions: dict[str, _Captured] = {}
    for message in messages:
        if isinstance(message, Message) and message.role == "assistant" and message.session:
            if message.session not in sessions:
                sessions[message.session] = _Captured(store, scope, message.session)
            if sessions[message.session].claims(message):
                skip()
                continue
        yield message


class _Captured:
    def __init__(self, store: Store, scope: str, session: str) -> None:
        with store.read(scope) as reader:
            turns = reader.session_turns(named_session(store, session).key)
            rows = sorted(reader.rows([turn.seq for turn in turns if turn.seq]), key=lambda row: row.seq)
        self._replies = [_lines(said_in(row)) for row in rows if (row.record.ref or "").startswith(CAPTURED)]
        self._refs = {row.record.ref for row in rows} if self._replies else set()

    def claims(self, message: Message) -> bool:
        """Returns whether a hook has already captured the reply.

        The transcript may have a reply in several parts. Each of its lines stands for one line there.
        """
        if not self._replies or message.ref in self._refs:
            return False
        lines = _lines(message.text)
        for reply in self._replies:
            if reply[: len(lines)] == lines:
                del reply[: len(lines)]
                return True
        return False


def _lines(text: str) -> list[str]:
    return [words for line in text.split("\n") if (words := line.strip())]
