"""The shapes of OpenAI's two conversation APIs: where the user's words are, and where the reply's."""

import json
import re
from abc import ABC, abstractmethod
from typing import Any, ClassVar

Said = dict[str, str]

_TEXT_PARTS = ("text", "input_text", "output_text")
# Some servers leave a model's reasoning in its reply, and some clients take it out before they send that back.
_REASONING = re.compile(r"\A\s*<think>.*?</think>", re.DOTALL)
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
        self._unread = b""
        self._data: list[bytes] = []

    def with_block(self, block: str) -> bytes:
        """The request with the block at the start of its latest user message. What comes before is as it was."""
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
        """A reply that was cut off is left out."""
        reply = _said({"role": "assistant", "content": "".join(self._reply)}) if self.ended else None
        return [*self.said, reply] if reply else self.said

    def read_whole(self, body: bytes) -> None:
        self._reply, self.ended = [self._text_of(parsed(body))], True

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
    def _text_of(self, reply: dict[str, Any]) -> str: ...

    @abstractmethod
    def _read_event(self, data: bytes) -> None: ...


class Chat(Exchange):
    FIELD, TEXT_PART = "messages", "text"

    def _text_of(self, reply: dict[str, Any]) -> str:
        return _text(_object(_first_choice(reply).get("message")).get("content"))

    def _read_event(self, data: bytes) -> None:
        event = parsed(data)
        choice = _first_choice(event)
        self._reply.append(_text(_object(choice.get("delta")).get("content")))
        if event.get("error") or choice.get("finish_reason") == "error":
            self._reply, self.ended = [], True
        self.ended |= bool(choice.get("finish_reason")) or data == b"[DONE]"


class Responses(Exchange):
    FIELD, TEXT_PART = "input", "input_text"

    def _text_of(self, reply: dict[str, Any]) -> str:
        items = [item for item in _objects(reply.get("output")) if item.get("type") == "message"]
        return "\n\n".join(_text(item.get("content")) for item in items)

    def _read_event(self, data: bytes) -> None:
        event = parsed(data)
        if event.get("type") == "response.output_text.delta":
            self._reply.append(_text(event.get("delta")))
        elif event.get("type") in ("response.completed", "response.incomplete"):
            self._reply, self.ended = [self._text_of(_object(event.get("response"))) or "".join(self._reply)], True


def exchange_in(method: str, path: str, body: bytes) -> Exchange | None:
    for ending, kind in (("/chat/completions", Chat), ("/responses", Responses)):
        if method == "POST" and path.rstrip("/").endswith(ending) and (request := parsed(body)):
            return kind(request)
    return None


def parsed(data: bytes) -> dict[str, Any]:
    """The JSON object, or an empty one: what cannot be read is for the other end to complain of."""
    try:
        return _object(json.loads(data))
    except (ValueError, RecursionError):
        return {}


def _object(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _objects(value: object) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def _first_choice(reply: dict[str, Any]) -> dict[str, Any]:
    return next((choice for choice in _objects(reply.get("choices")) if not choice.get("index")), {})


def _text(content: object) -> str:
    if isinstance(content, str):
        return content
    parts = [part.get("text") for part in _objects(content) if part.get("type") in _TEXT_PARTS]
    return "\n\n".join(part for part in parts if isinstance(part, str))


def _said(message: dict[str, Any]) -> Said | None:
    role, text = message.get("role"), _text(message.get("content"))
    text = (_REASONING.sub("", text) if role == "assistant" else text).strip()
    if role not in ("user", "assistant") or not text:
        return None
    # A reply arrives without a name, so one that a client adds later would make it another message.
    name = message.get("name") if role == "user" else None
    return {"role": role, "content": text} | ({"name": name} if isinstance(name, str) else {})
