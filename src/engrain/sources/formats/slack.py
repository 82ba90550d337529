"""Slack's export: a folder for each channel with a file for each day, and lists of users and channels beside them."""

import re
from collections import ChainMap
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import PurePath
from typing import Any
from weakref import WeakKeyDictionary

from engrain.sources.files.open import File
from engrain.sources.formats.fields import message as plain_message
from engrain.sources.formats.items import Item, Reading, Said, Skipped, Unreadable, origin, sequence, string
from engrain.sources.formats.json_stream import Entries, Entry, entries
from engrain.text.loose_json import mapping

NAME = "slack"

_LISTS = ("users.json", "org_users.json", "channels.json", "groups.json", "mpims.json")
_NO_USERS = "Slack's users.json is not among the files, so some people may go by their ids. Import the whole export."
_STAMP = re.compile(r"\d{9,10}\.\d{1,6}")
_DAY = re.compile(r"\d{4}-\d\d-\d\d\.json")
_MARKUP = re.compile(r"<((?:[@#!]|\w++:)[^<>|]++)(?:\|([^<>]*+))?>")
_SPEECH = (None, "thread_broadcast", "reply_broadcast", "file_share", "file_comment", "me_message", "bot_message")
_LEFT_OUT = {"message_deleted": Skipped.DELETED, "tombstone": Skipped.DELETED, "message_changed": Skipped.BRANCH}

# Thousands of days share one list. It is let go with the import's files.
_read_lists: WeakKeyDictionary[File, dict[str, str]] = WeakKeyDictionary()


def recognises(value: dict[str, Any]) -> bool:
    message = mapping(next(iter(sequence(value.get("messages"))), value))
    is_typed = message.get("type") == "message" and "role" not in message
    has_sender = not message.keys().isdisjoint(("user", "bot_id", "subtype"))
    return is_typed and has_sender and bool(_STAMP.fullmatch(string(message.get("ts"))))


def reading(file: File, stream: Callable[[], Entries]) -> Reading:
    folder = PurePath(file.name).parent
    beside = (file.neighbours.get(parent / name) for parent in (folder, folder.parent) for name in _LISTS)
    lists = [_names_in(one) for one in beside if one]
    is_in_channel = bool(file.neighbours) or (file.path and (file.path.parent.parent / "channels.json").exists())
    channel = (file.path or PurePath(file.name)).parent.name if is_in_channel else ""
    if not _DAY.fullmatch(PurePath(file.name).name):
        channel = ""
    items = partial(_read, stream, lists, channel)
    return Reading(NAME, items, remark=None if lists else _NO_USERS, formerly=partial(_as_plain, stream))


def _as_plain(stream: Callable[[], Entries]) -> Iterator[Said]:
    """Yields the messages as the first release read them, with ids for names and their markup raw."""
    for _, message in _messages(stream):
        if isinstance(message, dict):
            yield Said(string(message.get("ts")), plain_message(message))


def _names_in(file: File) -> dict[str, str]:
    if file not in _read_lists:
        listed = (mapping(entry.value) for entry in entries(file.text()) if isinstance(entry, Entry))
        _read_lists[file] = {string(one.get("id")): name for one in listed if (name := _name_of(one))}
    return _read_lists[file]


def _name_of(user: dict[str, Any]) -> str:
    known = user | {key: value for key, value in mapping(user.get("profile")).items() if value}
    return next(filter(None, (string(known.get(key)) for key in ("real_name", "display_name", "name"))), "")


def _read(stream: Callable[[], Entries], lists: list[dict[str, str]], channel: str) -> Iterator[Item]:
    # A message may carry its sender's profile, which serves where the lists lack them.
    profiles = {
        string(message.get("user")): name
        for _, message in _messages(stream)
        if isinstance(message, dict) and (name := _name_of(mapping(message.get("user_profile"))))
    }
    names = ChainMap(*lists, profiles)
    for place, message in _messages(stream):
        yield message if isinstance(message, Unreadable) else _item(place, message, names, channel)


def _messages(stream: Callable[[], Entries]) -> Iterator[tuple[str, dict[str, Any] | Unreadable]]:
    for entry in stream():
        if isinstance(entry, Unreadable):
            yield entry.place, entry
        else:
            yield from (
                (entry.place, mapping(one)) for one in sequence(mapping(entry.value).get("messages")) or [entry.value]
            )


def _item(place: str, message: dict[str, Any], names: Mapping[str, str], channel: str) -> Item:
    if "ts" not in message:
        return Unreadable(place, 'It is not a Slack message: it has no "ts".')
    if (subtype := message.get("subtype")) not in _SPEECH:
        return _LEFT_OUT.get(string(subtype), Skipped.NOTICE)
    if not (text := _plain(string(message.get("text")), names)).strip():
        return Skipped.MEDIA if any(message.get(key) for key in ("files", "attachments", "blocks")) else Skipped.EMPTY
    user = string(message.get("user"))
    is_bot = subtype == "bot_message" or user == "USLACKBOT" or bool(message.get("bot_id") and not user)
    bot = string(message.get("username")) or _name_of(mapping(message.get("bot_profile")))
    channel = channel or names.get(string(message.get("channel")), string(message.get("channel")))
    fields = {
        "role": "assistant" if is_bot else "user",
        "name": names.get(user) or bot or user,
        "content": text,
        "id": message["ts"],
        "session": channel,
        "at": message["ts"],
        "metadata": origin(NAME, channel=channel, thread=message.get("thread_ts")),
    }
    return Said(place, fields)


def _plain(text: str, names: Mapping[str, str]) -> str:
    """Returns the text as Slack shows it. Slack escapes only these three characters."""

    def shown(found: re.Match[str]) -> str:
        target, label = found[1], found[2]
        if target[0] in "@#":
            return target[0] + (names.get(target[1:]) or label or target[1:])
        if target[0] == "!":
            return label or f"@{target[1:]}"
        return label if label and target.endswith(label) else f"{label} ({target})" if label else target

    return _MARKUP.sub(shown, text).replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
