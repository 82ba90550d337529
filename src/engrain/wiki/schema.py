"""The types of page, their folders, and what a language model is told about each."""

import tomllib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from engrain import inputs
from engrain.decoding import sure_text_of
from engrain.errors import InvalidInput
from engrain.wiki.markup import caseless, safe_name

ROLES = ("summary", "concept", "entity", "synthesis")
INDEX = "index"
PASSAGE = "passage"


@dataclass(frozen=True, kw_only=True, slots=True)
class PageType:
    name: str
    role: str
    """What its pages are made from: one of `ROLES`."""
    folder: str
    instructions: str = ""
    topics: tuple[str, ...] = ()
    """If given, it has pages for these, and takes no others."""


Schema = tuple[PageType, ...]

DEFAULT: Schema = (
    PageType(
        name="concept",
        role="concept",
        folder="concepts",
        instructions="Say what the concept is, then what matters most about it. Join what several sources agree on.",
    ),
    PageType(
        name="entity",
        role="entity",
        folder="entities",
        instructions="Say who or what this is, then what the sources tell of it and how it relates to other things.",
    ),
    PageType(
        name="synthesis",
        role="synthesis",
        folder="synthesis",
        instructions="Compare the sources on the topic: where they agree, where they differ, and what only one says.",
    ),
    PageType(
        name="summary",
        role="summary",
        folder="summaries",
        instructions="Say what the document is about, then give its main points in its own order.",
    ),
)


def load_schema(path: str) -> Schema:
    """Returns the schema in that TOML file; with no path, the default."""
    if not path:
        return DEFAULT
    try:
        tables = tomllib.loads(sure_text_of(Path(path).expanduser().read_bytes()))
        schema = tuple(_page_type(name, table) for name, table in tables.items())
    except OSError as error:
        raise InvalidInput(f"Cannot read the wiki's schema {path}: {error.strerror}. Check wiki_schema.") from error
    except ValueError as error:
        raise InvalidInput(f"The wiki's schema {path} cannot be used: {error}") from None
    if not schema:
        raise InvalidInput(f"The wiki's schema {path} is empty. Give a table for each type of page, such as [summary].")
    return schema


def checked_types(path: str, given: Iterable[object], also: str) -> set[str]:
    """Returns the names that were given. Each must be `also`, or a type of the schema at that path."""
    known = [*(each.name for each in load_schema(path)), also]
    wanted = {inputs.name(each, "A type of page") for each in given}
    if unknown := wanted.difference(known):
        raise InvalidInput(f"Unknown type of page {min(unknown)!r}. The types are: {', '.join(known)}.")
    return wanted


def type_for(schema: Schema, role: str) -> PageType | None:
    """Returns the type that takes the pages of that role."""
    return next((each for each in schema if each.role == role and not each.topics), None)


def _page_type(name: str, table: Any) -> PageType:
    if not isinstance(table, dict) or table.keys() - {"role", "folder", "instructions", "topics"}:
        raise ValueError(f"[{name}] must be a table with any of role, folder, instructions and topics.")
    if caseless(name) in (INDEX, PASSAGE):
        raise ValueError(f"[{name}] is a reserved name. Choose another.")
    topics = table.get("topics", [])
    role = table.get("role", "concept" if topics else name)
    if role not in ROLES:
        raise ValueError(f"the role of [{name}] must be one of {', '.join(ROLES)}.")
    usual = next(each for each in DEFAULT if each.role == role)
    folder = table.get("folder", usual.folder if name == role else name)
    instructions = table.get("instructions", usual.instructions)
    if not isinstance(topics, list) or not all(isinstance(text, str) for text in (folder, instructions, *topics)):
        raise ValueError(f"the folder and instructions of [{name}] must be text, and its topics a list of text.")
    if topics and role not in ("concept", "entity"):
        raise ValueError(f"[{name}] lists topics, so its role must be concept or entity.")
    if any(part != safe_name(part) for part in folder.split("/")):
        raise ValueError(f"the folder of [{name}] must be a plain relative path, such as people or notes/people.")
    return PageType(name=name, role=role, folder=folder, instructions=instructions, topics=tuple(topics))
