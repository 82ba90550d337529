"""Reads messages in the shapes that chat APIs give them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime, tzinfo
from typing import Any

from engrain import inputs
from engrain.errors import InvalidInput
from engrain.settings import Settings
from engrain.text.block import without_blocks
from engrain.write.screen.redaction import Unredacted, screened, unredacted
from engrain.write.work.calls import Call, Result, has_actions, read_actions

_USUAL = Settings()
_ROLES = {
    "user": "user", "human": "user",
    "assistant": "assistant", "ai": "assistant", "model": "assistant", "bot": "assistant",
    "tool": "tool", "function": "tool",
    "system": None, "developer": None, "toolresult": None, "bashexecution": None,
}  # fmt: skip
_TEXT_PARTS = ("text", "input_text", "output_text")
_SIGNS_OF_NO_TEXT = ("tool_calls", "function_call", "refusal", "audio")
# Seconds since 1970 from 1973 on; a thousand times as much is milliseconds. Less is more likely a year or a date.
_EPOCH_SECONDS = (1e8, 1e11)


@dataclass(kw_only=True, slots=True)
class Message:
    """Never changed once it is made. It is not frozen, as that would triple the time to make one."""

    role: str
    text: str
    name: str | None = None
    ref: str | None = None
    session: str | None = None
    at: datetime | None = None
    metadata: dict[str, Any] = field(default_factory=dict)
    unredacted: Unredacted | None = field(default=None, repr=False, compare=False)
    """Never stored. It finds a copy that was stored when fewer secrets were known."""


def read_messages(
    messages: object, session: str | None, zone: tzinfo, *, settings: Settings = _USUAL
) -> list[Message | Call | Result | None]:
    """Returns an entry for each message, with its tool calls and results beside it.

    The entry is `None` where a message has nothing to keep.
    """
    read: list[Message | Call | Result | None] = []
    for number, message in enumerate(_listed(messages, "messages"), 1):
        try:
            said = read_message(message, session, zone, settings=settings)
            read += [said, *read_tool_use(message, session, zone, settings)]
        except InvalidInput as error:
            raise InvalidInput(f"Message {number}: {error} Nothing was stored.") from None
    return read


def read_message(message: object, session: str | None, zone: tzinfo, *, settings: Settings = _USUAL) -> Message | None:
    """Returns the message, checked and redacted; `None` if it has nothing to keep.

    Every door reads its messages here, so this is where their secrets go.
    """
    given = _fields(message)
    role = _role(given)
    if role is None:
        return None
    if given.get("content") is None:
        if role != "user" and ("content" in given or any(given.get(sign) for sign in _SIGNS_OF_NO_TEXT)):
            return None
        raise InvalidInput('It has no "content". Put its text there.')
    text = without_blocks(inputs.text(_text_of(given["content"]), '"content"'))
    if not text:
        return None
    metadata = inputs.metadata(given.get("metadata"), '"metadata"')
    safe = screened(settings, text)
    return Message(
        role=role,
        text=safe,
        unredacted=None if safe == text else unredacted(settings, text),
        name=inputs.label(given.get("name"), '"name"'),
        ref=inputs.label(given.get("id"), '"id"'),
        session=inputs.label(given.get("session"), '"session"') or session,
        at=_time(given.get("at"), zone),
        metadata=metadata and screened(settings, metadata),
    )


def read_tool_use(message: object, session: str | None, zone: tzinfo, settings: Settings) -> list[Call | Result]:
    """Returns the tool calls and results in a message, for the work log."""
    if not has_actions(given := _fields(message)):
        return []
    session = inputs.label(given.get("session"), '"session"') or session
    return list(read_actions(given, settings, session=session, at=_time(given.get("at"), zone)))


def read_recent(messages: object) -> list[tuple[str | None, str]]:
    """Returns the role and text of a conversation's messages, which are not to be stored, back to `MAX_TEXT` in all."""
    read: list[tuple[str | None, str]] = []
    room = inputs.MAX_TEXT
    for number, message in reversed(list(enumerate(_listed(messages, "recent"), 1))):
        try:
            given = _fields(message)
            text = _text_of(given.get("content") or "")
            read.append((_role(given), inputs.text(text[:room] if isinstance(text, str) else text, '"content"')))
        except InvalidInput as error:
            raise InvalidInput(f"Message {number} of recent: {error}") from None
        if (room := room - len(read[-1][1])) <= 0:
            break
    return read[::-1]


def _listed(messages: object, what: str) -> Iterable[object]:
    if isinstance(messages, str | Mapping) or hasattr(messages, "model_dump"):
        return [messages]
    if not isinstance(messages, Iterable) or isinstance(messages, bytes):
        raise InvalidInput(f'{what} must be a list like [{{"role": "user", "content": "…"}}].')
    return messages


def _fields(message: object) -> Mapping[str, Any]:
    if type(message) is dict:
        return message
    given = {"content": message} if isinstance(message, str) else _as_mapping(message)
    if given is None:
        raise InvalidInput(f'Expected {{"role": …, "content": …}}, not {type(message).__name__}.')
    return given


def _as_mapping(value: Any) -> Mapping[str, Any] | None:
    if isinstance(value, Mapping):
        return value
    return value.model_dump() if hasattr(value, "model_dump") else None


def _role(given: Mapping[str, Any]) -> str | None:
    role, kind = given.get("role"), given.get("type")
    if role is None and isinstance(kind, str) and kind != "message":
        # LangChain names the role here; OpenAI's Responses API names tool calls and reasoning.
        return _ROLES.get(kind)
    spelled = "user" if role is None else str(role).strip().lower()
    if spelled not in _ROLES:
        raise InvalidInput(f'"role" must be user, assistant, tool or system, not {role!r}. A person\'s goes in "name".')
    return _ROLES[spelled]


def _text_of(content: object) -> object:
    """Returns the text parts of the content. Images, reasoning, tool calls and their results are not speech."""
    if isinstance(content, str):
        return content
    if isinstance(content, Mapping) and "type" in content:
        content = [content]
    if not isinstance(content, list | tuple):
        return content
    texts = []
    for part in content:
        fields = {"text": part} if isinstance(part, str) else _as_mapping(part)
        if fields is None:
            raise InvalidInput(f'A part of "content" must be text or a mapping, not {type(part).__name__}.')
        if fields.get("type", "text") in _TEXT_PARTS:
            texts.append(inputs.text(fields.get("text"), 'The "text" of a part'))
    return "\n\n".join(filter(None, texts))


def _time(value: object, zone: tzinfo) -> datetime | None:
    if value is None or value == "":
        return None
    if isinstance(value, int | float):
        earliest, latest = _EPOCH_SECONDS
        for seconds in (value, value // 1000):
            if earliest <= seconds < latest:
                value = datetime.fromtimestamp(seconds, UTC).astimezone(zone)
                break
    return inputs.moment(value, '"at"', zone)
