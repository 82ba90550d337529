"""Knows a reply that a hook stored before its transcript had it, and so under an id of the hook's own."""

from collections.abc import Callable, Iterable, Iterator

from engrain.store.protocol import Store
from engrain.write.facts import said_in
from engrain.write.messages import Message
from engrain.write.sessions import named_session

CAPTURED = "reply-"
"""How those ids begin."""


def without_captured(
    store: Store, scope: str, messages: Iterable[Message], skip: Callable[[], None]
) -> Iterator[Message]:
    sessions: dict[str, _Captured] = {}
    for message in messages:
        if message.role == "assistant" and message.session:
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
        """The transcript may have a reply in several parts. Each of its lines stands for one line there."""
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
