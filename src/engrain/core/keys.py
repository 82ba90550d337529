"""The secondary keys under which rows are filed and found. They are keyed hashes, and part of the stored format."""

import json
import re
from collections.abc import Iterator, Mapping
from enum import StrEnum
from typing import Any

from engrain.records import Level, Record
from engrain.store.groups import folded as folded
from engrain.store.groups import key_of
from engrain.store.protocol import Row, Store
from engrain.text.dates import expressions
from engrain.text.terms import terms

# A sign of code inside a word, or a hyphen at its start or after a single letter: "-v", "x-id", but not "well-known".
_CODE = re.compile(r"[_/\\=$]|\w\.\w|^\w?-+[^\W\d]")

WIKI, WIKI_SYNTHESES = "wiki", "wiki syntheses"
"""The collections of the wiki's documents, and of the topics that it was asked to synthesise."""
WIKI_CHANGES = "wiki_changes"
"""The tally of the transactions that changed those or a page."""


def lineage(store: Store, first_id: str) -> int:
    """Finds the later versions of a record."""
    return store.key("lineage", first_id)


def wording(store: Store, record: Record) -> int:
    """Finds facts that differ only in case, spacing or a final full stop.

    "I ran today" said on two days tells of two things, so the days count too.
    """
    return store.key("wording", record.name or "", plain(record.text), str(record.occurred))


def gist(store: Store, record: Record) -> int:
    """Finds facts of the same search terms, whatever time they tell of."""
    return store.key("gist", record.name or "", *sorted(set(timeless_terms(record))))


def timeless_terms(record: Record) -> list[str]:
    """Returns the record's search terms, without those of its time expressions."""
    text = record.text
    for found in reversed(expressions(text, record.at)) if record.occurred else ():
        text = f"{text[: found.start]} {text[found.end :]}"
    return terms(text)


def working(store: Store) -> int:
    """Finds the items of the working buffer."""
    return store.key("working")


def unread(store: Store) -> int:
    """Finds the messages that wait for the reader."""
    return store.key("unread")


def borrows(store: Store, lineage: str) -> int:
    """Finds the facts that are shown with words of that message, the turn before their own."""
    return store.key("borrows", lineage)


def latent(store: Store, dimensions: int) -> int:
    """Finds the records that have a caller's own vector of that length."""
    return store.key("latent", str(dimensions))


def topic(store: Store, name: str) -> int:
    """Finds the facts on a topic."""
    return store.key("topic", folded(name))


def claim(store: Store, name: str, *, current: bool) -> int:
    """Finds the current or the past facts filed under a claim's name.

    They are kept apart, so that those that no longer hold never crowd out those that do.
    """
    return store.key("claim" if current else "past claim", name)


def question(store: Store, name: str) -> int:
    """Finds the current facts that a query asks for. The names are those of `text.asking`."""
    return store.key("question", name)


def entity(store: Store, name: str) -> int:
    """Finds the records that name an entity."""
    return store.key("entity", folded(name))


def group(store: Store, name: str) -> int:
    """Names a group in any of the families of `store.groups`."""
    return key_of(store.key, name)


def alias(store: Store, name: str) -> int:
    """Finds the aliases that point from a name or to it."""
    return store.key("alias", folded(name))


def document(store: Store, collection: str, *by: str) -> int:
    """Finds a collection's manifests: all, or `by` a "path", a "digest" or a "folder" and its value."""
    return store.key("documents", collection, *by)


def passages(store: Store, document: int, *, retired: bool) -> int:
    """Finds a document's current passages, or its retired ones."""
    return store.key("past passages" if retired else "passages", str(document))


def wiki_list(store: Store, name: str) -> int:
    """Names the session whose turns are one of the wiki's stored lists."""
    return store.key("wiki list", name)


def item(store: Store, key: str | None) -> int:
    """Finds the item of that key, or all items."""
    return store.key("items") if key is None else store.key("item", key)


def steps(store: Store, *by: str) -> int:
    """Finds the steps of the work log: all, or `by` a "session" or a "file" and its name."""
    return store.key("steps", *by)


def imports(store: Store) -> int:
    """Finds the notes on the scope's imports."""
    return store.key("imports")


def call(store: Store, identity: str) -> int:
    """Names the turn that marks a tool call as stored."""
    return store.key("tool call", identity)


def jobs(store: Store, *id: str) -> int:
    """Finds the notes on upload jobs: all, or that of one id."""
    return store.key("jobs", *id)


def export_folders(store: Store) -> int:
    """Finds the notes of the folders that keep the scope's export."""
    return store.key("export folders")


def tombstones(store: Store) -> int:
    """Names the session whose turns are the tombstones that exports carry."""
    return store.key("tombstones")


def cut(store: Store, fingerprint: str) -> int:
    """Finds the texts of that fingerprint that have had a part erased."""
    return store.key("cut", fingerprint)


def metadata(store: Store, name: str, value: object) -> int:
    """Finds the records that have that value under that name."""
    return store.key("metadata", name, as_filed(value))


def as_filed(value: object) -> str:
    """Returns a value of metadata as JSON that is the same for equal values."""
    return json.dumps(int(value) if isinstance(value, float) and value.is_integer() else value, sort_keys=True)


def of_metadata(store: Store, values: Mapping[str, Any]) -> Iterator[int]:
    """Yields the keys of a record's metadata. A list is found by the whole of it and by each of its items."""
    for name, value in values.items():
        yield metadata(store, name, value)
        if isinstance(value, list):
            yield from (metadata(store, name, item) for item in value)


def plain(text: str) -> str:
    """Returns the text folded, and without a final full stop."""
    return folded(text).rstrip(". ")


def cased(text: str) -> list[str]:
    """Returns the words whose case may count: flags, paths, identifiers, and what is in backticks."""
    words = [word.strip(".,;:!?()\"'") for word in text.split()]
    return [*(word for word in words if _CODE.search(word)), *text.split("`")[1::2]]


class Rank(StrEnum):
    """The ranks of the hierarchy, from the bottom up."""

    EPISODE = "episode"
    THEME = "theme"
    DOMAIN = "domain"
    OVERVIEW = "overview"


def rank_of(row: Row) -> Rank | None:
    """Returns the row's rank, or `None` if it is no part of the hierarchy."""
    if row.derived and row.record.level in (Level.EPISODE, Level.THEME) and "rank" in row.detail:
        return Rank(row.detail["rank"])
    return None


def rank_key(store: Store, rank: Rank) -> int:
    """Finds the summaries of a rank."""
    return store.key("rank", rank)
