"""The shapes of OpenAI's two conversation APIs: where the user's words are, and where the reply's."""

import json
import re
from abc import ABC, abstractmethod
from typing import Any, ClassVar

from engrain.inputs import MAX_NAME, MAX_TEXT
from engrain.models.chat import without_thinking
from engrain.sources.formats import codex
from engrain.sources.formats.transcripts import Wrappers, joined
from engrain.text.loose_json import json_object, mapping

Said = dict[str, Any]

_TEXT_PARTS = ("text", "input_text", "output_text")
# What OpenCode, Cline and Roo Code add to a user's message.
_INJECTED = Wrappers("system-reminder environment_details")
# Requests that a client makes for itself: Codex's summary, and Open WebUI's titles, tags and follow-ups.
_CHORE = re.compile(r"You are performing a CONTEXT CHECKPOINT COMPACTION|### Task:\s.*</chat_history>\s*\Z", re.DOTALL)
_KEPT_OF_EACH_END = 50_000
_LINE_END = re.compile(rb"\r\n|\r|\n")


class Exchange(ABC):
    """One request, and its reply as that arrives."""

    FIELD: ClassVar[str]
    """Where the request keeps its messages."""
    TEXT_PART: ClassVar[str]

    def __init__(self, request: dict[str, Any]) -> None:
        self.request = request
        given = request.get(self.FIELD)
        self._messages = [{"role": "user", "content": given}] if isinstance(given, str) else _objects(given)
        self.said = [said for said in map(_said, self._messages) if said]
        """What the user and the assistant have said. System prompts and tools' output are not speech."""
        self.prompt = next((said["content"] for said in reversed(self.said) if said["role"] == "user"), "")
        self.ended = False
        """Whether the reply's closing event has come."""
        self._reply: list[str] = []
        self._cut_off: str | None = None
        self._unread = b""
        self._data: list[bytes] = []

    def with_block(self, block: str) -> bytes:
        """Returns the request with the block at the start of its latest user message.

        What comes before is as it was.
        """
        latest = next(message for message in reversed(self._messages) if message.get("role") == "user")
        content = latest["content"]
        if isinstance(content, str):
            content = f"{block}\n\n{content}"
        else:
            content = [{"type": self.TEXT_PART, "text": f"{block}\n\n"}, *content]
        given = self.request[self.FIELD]
        if not isinstance(given, str):
            content = [{**latest, "content": content} if message is latest else message for message in given]
        return json.dumps({**self.request, self.FIELD: content}, allow_nan=False, separators=(",", ":")).encode()

    def transcript(self) -> list[Said]:
        """Returns what to retain.

        A reply that failed or broke off is left out, and one that the model cut short is marked.
        """
        reply = _said({"role": "assistant", "content": "".join(self._reply)}) if self.ended else None
        if reply and self._cut_off:
            reply["metadata"] = {"cut_off": self._cut_off}
        return [*self.said, reply] if reply else self.said

    def read_whole(self, body: bytes) -> None:
        self._read_reply(json_object(body))

    def read_events(self, chunk: bytes) -> None:
        """Takes the next bytes of a stream of server-sent events, wherever they were cut."""
        data = self._unread + chunk
        # A carriage return at the very end may be half of a line's ending.
        held = b"\r" if data.endswith(b"\r") else b""
        *lines, rest = _LINE_END.split(data.removesuffix(held))
        self._unread = rest + held
        for line in lines:
            if line.startswith(b"data:"):
                self._data.append(line[5:].strip())
            elif not line and self._data and not self.ended:
                self._read_event(b"\n".join(self._data))
                self._data = []

    @abstractmethod
    def _read_reply(self, reply: dict[str, Any]) -> None: ...

    @abstractmethod
    def _read_event(self, data: bytes) -> None: ...


class Chat(Exchange):
    FIELD, TEXT_PART = "messages", "text"

    def _read_reply(self, reply: dict[str, Any]) -> None:
        self._read_choice(reply, "message")
        self.ended = True

    def _read_event(self, data: bytes) -> None:
        self._read_choice(json_object(data), "delta")
        self.ended |= data == b"[DONE]"

    def _read_choice(self, reply: dict[str, Any], field: str) -> None:
        choice = _first_choice(reply)
        reason = choice.get("finish_reason")
        self._reply.append(_text(mapping(choice.get(field)).get("content")))
        if reply.get("error") or reason == "error":
            self._reply, self.ended = [], True
        elif reason in ("length", "model_length", "max_tokens", "content_filter"):
            self._cut_off = reason
        self.ended |= bool(reason)


class Responses(Exchange):
    FIELD, TEXT_PART = "input", "input_text"

    def _read_reply(self, reply: dict[str, Any]) -> None:
        items = [item for item in _objects(reply.get("output")) if item.get("type") == "message"]
        text = "\n\n".join(_text(item.get("content")) for item in items) or "".join(self._reply)
        status = reply.get("status") or "completed"
        if status == "incomplete":
            self._cut_off = _text(mapping(reply.get("incomplete_details")).get("reason"))[:MAX_NAME] or status
        self._reply, self.ended = [text] if status in ("completed", "incomplete") else [], True

    def _read_event(self, data: bytes) -> None:
        event = json_object(data)
        if event.get("type") == "response.output_text.delta":
            self._reply.append(_text(event.get("delta")))
        elif (kind := event.get("type")) in ("response.completed", "response.incomplete"):
            self._read_reply({"status": kind.removeprefix("response.")} | mapping(event.get("response")))


def exchange_in(method: str, path: str, body: bytes) -> Exchange | None:
    """Returns the conversation that a request carries on, if it is one with a person."""
    for ending, kind in (("/chat/completions", Chat), ("/responses", Responses)):
        if method == "POST" and path.rstrip("/").endswith(ending) and (request := json_object(body)):
            exchange = kind(request)
            return None if _CHORE.match(exchange.prompt) else exchange
    return None


def _objects(value: object) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def _first_choice(reply: dict[str, Any]) -> dict[str, Any]:
    return next((choice for choice in _objects(reply.get("choices")) if not choice.get("index")), {})


def _texts(content: object) -> list[str]:
    if isinstance(content, str):
        return [content]
    parts = [part.get("text") for part in _objects(content) if part.get("type") in _TEXT_PARTS]
    return [part for part in parts if isinstance(part, str)]


def _text(content: object) -> str:
    return "\n\n".join(_texts(content))


def _said(message: dict[str, Any]) -> Said | None:
    role, content, name = message.get("role"), message.get("content"), message.get("name")
    if role == "user":
        text = joined(_INJECTED.removed(codex.typed(part)) for part in _texts(content))
    elif role == "assistant":
        # Some clients take reasoning out of a reply, or add a name, before they send it back. It is the same message.
        text, name = without_thinking(_text(content)), None
    else:
        return None
    said = {"role": role, "content": _storable(text)} | ({"name": name[:MAX_NAME]} if isinstance(name, str) else {})
    return said if text else None


def _storable(text: str) -> str:
    """Shortens a text that `retain` would refuse, which it would do again with every later turn."""
    if len(text) <= MAX_TEXT:
        return text
    # At line ends where there are any, so that no secret is cut into a shape that is not recognised.
    start, end = text[:_KEPT_OF_EACH_END], text[-_KEPT_OF_EACH_END:]
    start, end = start.rpartition("\n")[0] or start, end.partition("\n")[2] or end
    return f"{start}\n[{len(text) - len(start) - len(end):,} characters left out]\n{end}"
