"""The names that files give to the parts of a message."""

import re
import unicodedata
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from engrain.sources.formats.items import sequence, string
from engrain.text.loose_json import mapping

# In order of preference, and as `plain` spells them.
_SYNONYMS = {
    "content": "content text message body msg messagetext messagecontent messagebody utterance value parts",
    "role": "role senderrole authorrole speakerrole",
    "name": "name speaker speakername author authorname sender sendername from username user who participant person",
    "id": "id messageid msgid uuid",
    "session": "session sessionid conversationid conversation threadid thread chatid chat channelid channel",
    "at": "at timestamp datetime createdat created createtime sentat sent timestampms ts when date time",
    "metadata": "metadata meta",
    "type": "type",
}
_FIELDS = {name: (field, rank) for field, names in _SYNONYMS.items() for rank, name in enumerate(names.split())}
_CALLS = ("toolcalls", "functioncall")
_WHOLE_NUMBER = re.compile(r"(\d+)\.0")
_CLOCK = re.compile(r"\s*\d\d?:\d\d")

LISTS = frozenset(
    ["messages", "conversations", "conversation", "chats", "history", "chathistory", "turns", "dialog", "dialogue"]
)
"""Keys under which an object holds its messages."""

LEVEL_KEYS = frozenset(["level", "levelname", "loglevel", "lvl", "severity"])
LOG_LEVELS = frozenset(
    "trace debug info notice warn warning error err severe critical crit fatal verbose".split()  # noqa: SIM905
)
"""A log has these where a chat has speakers."""

# Parts of one line of text, as Telegram marks them up. Other parts are paragraphs, or are not speech.
_STYLES = (
    "plain bold italic underline strikethrough spoiler code pre blockquote link textlink mention mentionname hashtag "
    "cashtag botcommand email phone bankcard customemoji"
)
_INLINE = frozenset(_STYLES.split())

ROLES = {
    **dict.fromkeys(["user", "human", "customer", "you", "me"], "user"),
    **dict.fromkeys(["assistant", "ai", "bot", "model", "agent", "gpt", "chatgpt"], "assistant"),
    **dict.fromkeys(["system", "developer", "tool", "function", "toolresult"], "system"),
}
"""Tool output counts as "system": neither is something that was said."""


@lru_cache(maxsize=1024)
def plain(key: str) -> str:
    """Returns the key without case, spacing, punctuation or a note in brackets: "Sent At (UTC)" is "sentat"."""
    return re.sub(r"\([^()]*\)|[\W_]", "", unicodedata.normalize("NFKC", key[:100]).casefold())


def keyword(value: object) -> str:
    """Returns a value such as a role or a type, as `plain` spells it."""
    return plain(string(value)[:100])


def field_of(key: str) -> str | None:
    return _FIELDS.get(plain(key), (None,))[0]


def speaker(label: str) -> dict[str, str]:
    role = ROLES.get(plain(label))
    return {"role": role} if role else {"role": "user", "name": label}


def is_log_level(label: str) -> bool:
    """Returns whether a speaker's label is, or has in it, a log level: "INFO", "app.ERROR", "[main] WARN"."""
    words = re.findall(r"[A-Za-z]+", label)
    return plain(label) in LOG_LEVELS or any(word.isupper() and word.lower() in LOG_LEVELS for word in words)


def known(given: Mapping[str, Any]) -> dict[str, Any]:
    """Returns the values that have a meaning, under our names for them."""
    layout = _layout(tuple(given))
    found: dict[str, Any] = {}
    for field, key in layout.fields:
        if field not in found or found[field] in (None, ""):
            found[field] = given[key]
    if layout.day_and_clock:
        day, clock = (string(given[key]) for key in layout.day_and_clock)
        if day and found["at"] == day and _CLOCK.match(clock):
            found["at"] = f"{day} {clock}"
    if layout.calls and any(given[key] for key in layout.calls):
        found.setdefault("content", "")
    return found


class _Layout(NamedTuple):
    """What an entry's keys mean. A file's entries mostly have the same ones."""

    fields: list[tuple[str, str]]
    """Our name and the entry's key, in order of preference."""
    day_and_clock: tuple[str, str] | None
    calls: list[str]


@lru_cache(maxsize=16)
def _layout(keys: tuple[str, ...]) -> _Layout:
    spelled = {plain(key): key for key in keys}
    names = sorted(spelled.keys() & _FIELDS.keys(), key=_FIELDS.__getitem__)
    return _Layout(
        [(_FIELDS[name][0], spelled[name]) for name in names],
        (spelled["date"], spelled["time"]) if spelled.keys() >= {"date", "time"} else None,
        [spelled[name] for name in _CALLS if name in spelled],
    )


def identifier(value: object) -> object:
    """Returns an id as it was, where a spreadsheet or a data frame has turned 12 into 12.0."""
    whole = isinstance(value, (str, float)) and _WHOLE_NUMBER.fullmatch(str(value))
    return whole[1] if whole else value


def run_together(parts: object) -> str:
    """Returns text that is given whole, or as a list of its plain and styled stretches."""
    return string(parts) + "".join(string(part) or string(mapping(part).get("text")) for part in sequence(parts))


def message(given: Mapping[str, Any]) -> dict[str, Any]:
    """Returns the message as `retain` takes it."""
    found = known(given)
    inner = mapping(found.get("content") or given.get("data"))
    if ("role" in inner or "content" in inner) and "content" in (wrapped := known(inner)):
        found |= {field: value for field, value in wrapped.items() if value is not None}
    if isinstance(found.get("name"), dict) and (author := known(found["name"])):
        found |= {"name": author.get("name"), "role": found.get("role") or author.get("role")}
    kind = keyword(found.pop("type")) if "type" in found else ""
    if role := found.get("role"):
        found["role"] = ROLES.get(keyword(role), role)
    elif kind in ROLES:
        found["role"] = ROLES[kind]
    elif kind not in ("", "message") and not (found.get("content") and ("name" in found or kind == "text")):
        found["role"] = "system"  # An event of some other kind, such as a tool call or reasoning.
    else:
        name = found.pop("name", None)
        found |= speaker(name) if isinstance(name, str) else {"role": "user", "name": name}
    for key in ("id", "session"):
        if key in found:
            found[key] = identifier(found[key])
    if type(content := found.get("content")) in (int, float):
        found["content"] = str(content)
    elif isinstance(content, list) and any(keyword(mapping(part).get("type")) in _INLINE for part in content):
        found["content"] = run_together(content)
    return found
