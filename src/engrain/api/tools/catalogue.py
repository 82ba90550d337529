"""The tools as a model reads them: names, descriptions and schemas."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from engrain.inputs import MAX_NAME, MAX_TEXT
from engrain.records import Kind, Role

MOST_RESULTS = 25
_LONGEST_FACT = 10_000


@dataclass(frozen=True, kw_only=True, slots=True)
class Tool:
    name: str
    title: str
    description: str
    parameters: Mapping[str, Any] = field(hash=False)
    """The JSON Schema of its arguments."""
    writes: bool = False
    destructive: bool = False
    """Whether it can take something out of the results. No tool removes anything for good."""


def catalogue(folders: Sequence[Path]) -> list[Tool]:
    of_memory = [_REMEMBER, _RECALL, _FORGET, _REFLECT, _STATUS, _GRAPH_LOOKUP]
    return [*of_memory, _WIKI_SEARCH, _wiki_ingest(folders), _WORK_LOG]


def _object(*required: str, **properties: object) -> dict[str, Any]:
    schema = {"type": "object", "properties": properties, "additionalProperties": False}
    return schema | {"required": list(required)} if required else schema


def _text(description: str, longest: int = MAX_NAME) -> dict[str, Any]:
    return {"type": "string", "description": description, "maxLength": longest}


def _number(description: str, most: int) -> dict[str, Any]:
    return {"type": "integer", "description": description, "minimum": 1, "maximum": most}


def _names(description: str, fewest: int, most: int) -> dict[str, Any]:
    items = {"type": "string"}
    return {"type": "array", "description": description, "items": items, "minItems": fewest, "maxItems": most}


_REMEMBER = Tool(
    name="remember",
    title="Remember a fact",
    description=(
        "Save one fact to long-term memory, for later conversations: a preference, a decision, a goal, a standing "
        "instruction, or something about a person or project. When a fact changes, save the new one; the old one "
        "becomes history. Do not save what you have just recalled, or secrets."
    ),
    parameters=_object(
        "text",
        text=_text("The fact, as one sentence that makes sense alone.", _LONGEST_FACT),
        kind={"type": "string", "description": "What sort of fact it is.", "enum": [kind.value for kind in Kind]},
        topic=_text('For what has one value at a time, such as "user/employer". It replaces the fact on that topic.'),
        entities=_names("The people, places, organisations and tools that it names.", 0, 100),
        triple=_names('The fact as subject, relation and value, such as ["Ana", "works_at", "Halden"].', 3, 3),
    ),
    writes=True,
)

_RECALL = Tool(
    name="recall",
    title="Search memory",
    description=(
        "Search long-term memory: earlier conversations and saved facts. Use it before you answer anything that may "
        "depend on the past, or say that you do not know. Gives dated lines with their ids, best first."
    ),
    parameters=_object(
        "query",
        query=_text('A question or a few words. It may name a time, such as "last week".', _LONGEST_FACT),
        limit=_number("How many results at most. The default is 5.", MOST_RESULTS),
        as_of=_text("A date such as 2025-03-01, to learn what was true then and not now."),
        role={"type": "string", "description": "Only what this side said.", "enum": [role.value for role in Role]},
        session=_text("Only this conversation, if you were given its name."),
        where={"type": "object", "description": 'Only with such metadata, if you know its fields: {"n": {"$gt": 3}}.'},
    ),
)

_FORGET = Tool(
    name="forget",
    title="Forget a memory",
    description=(
        "Stop a memory from being recalled, because it is wrong or the user asks. Give either an id from recall or "
        "a topic. The owner can restore it. For a fact that has changed, use remember instead."
    ),
    parameters=_object(id=_text("The id that recall or remember gave."), topic=_text("Forget all on this topic.")),
    writes=True,
    destructive=True,
)

_REFLECT = Tool(
    name="reflect",
    title="Reflect on memory",
    description="Look over all of memory for patterns, would-be skills and rules, open goals, and conflicts.",
    parameters=_object(),
)

_STATUS = Tool(
    name="status",
    title="Memory status",
    description="Say which memory this is, and how many messages, facts and documents' passages it holds.",
    parameters=_object(),
)

_GRAPH_LOOKUP = Tool(
    name="graph_lookup",
    title="Look up relations",
    description="List how a person, place, organisation or thing in memory is related to others.",
    parameters=_object(
        "name",
        name=_text('Its name, such as "Ana". The person you talk to is "user".'),
        depth=_number("How many relations away to go. The default is 1.", 3),
    ),
)

_WIKI_SEARCH = Tool(
    name="wiki_search",
    title="Search documents",
    description="Search the documents in the knowledge base, and the pages compiled from them. Gives sourced passages.",
    parameters=_object(
        "query",
        query=_text("A question or a few words.", _LONGEST_FACT),
        limit=_number("How many results at most. The default is 5.", MOST_RESULTS),
    ),
)

_WORK_LOG = Tool(
    name="work_log",
    title="Look up earlier work",
    description=(
        "Look up what was edited and run in earlier coding sessions. With no argument: where the last one stopped, and "
        "the ids of recent ones. Otherwise give one of session, file and command."
    ),
    parameters=_object(
        session=_text("A session's id, to read its last requests and what was done about them."),
        before=_number("With a session: the number of a request, to read those before it.", 1_000_000),
        file=_text("A file's path, to learn why it was changed and what was said about it."),
        command=_text("A command line, to learn what made it pass when it failed before.", _LONGEST_FACT),
        error=_text("With a command: the error that it gives now.", _LONGEST_FACT),
    ),
)


def _wiki_ingest(folders: Sequence[Path]) -> Tool:
    """Returns the tool that adds to the wiki. Without a folder to read from, the model is not offered a path."""
    document = {
        "name": _text('A name that no document has yet, such as "deploying.md".'),
        "text": _text("Its content, as Markdown or plain text.", MAX_TEXT),
    }
    path = _text(f"A Markdown, text, HTML or PDF file, or a folder, under: {', '.join(map(str, folders))}", 4096)
    return Tool(
        name="wiki_ingest",
        title="Add a document",
        description="Add a document to the knowledge base, for wiki_search to find."
        + (" Give either a path, or a name and a text." if folders else ""),
        parameters=_object(path=path, **document) if folders else _object("name", "text", **document),
        writes=True,
    )
