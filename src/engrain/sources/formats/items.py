"""What a reader finds in a file."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, NamedTuple


@dataclass(frozen=True, slots=True, eq=False)
class Conversation:
    """One of several in a file. Its sessions are kept apart from the others', whatever they are called."""

    name: str | None = None


class Said(NamedTuple):
    place: str
    """Where in the file, such as "line 12"."""
    fields: dict[str, Any]
    """A message as `retain` takes it, not yet checked, and with its time as the file spells it."""
    conversation: Conversation | None = None


class Used(NamedTuple):
    """Tool calls or their results, for the work log. It follows its entry's own item, and is not counted as one."""

    place: str
    fields: dict[str, Any]
    """A message without text, as `retain` takes it."""
    delegated: bool = False
    """Whether they are a subagent's, and so have their place in the session by their time alone."""


class Unreadable(NamedTuple):
    place: str
    reason: str


class Skipped(StrEnum):
    """An entry that is left out on purpose. Its value is the reason, as reports give it."""

    KNOWN = "already stored or erased"
    ERASED_SCOPE = "erased with their scope (--restore or restore=True brings them back)"
    UNCHANGED = "in unchanged files"
    EARLY = "too early"
    EMPTY = "empty"
    HEADING = "titles and headers"
    TOOLS = "tool use and reasoning"
    PROGRAM = "written by the program"
    SUBAGENT = "from subagents"
    REPEAT = "told twice"
    BRANCH = "edited or retried away"
    PRIVATE = "marked do not remember"
    NOTICE = "notices"
    MEDIA = "media and attachments"
    DELETED = "deleted"


class Remembered(NamedTuple):
    """A fact that another memory held, not yet checked."""

    place: str
    text: str
    metadata: dict[str, Any]
    id: str | None = None
    at: object = None
    expires: object = None
    about: str = ""
    """Whom or what it is about, if not the user."""
    entities: dict[str, str] | None = None
    """Names with their types."""
    triple: tuple[str, str, str] | None = None


Item = Said | Remembered | Skipped | Unreadable | Used
"""A reader gives exactly one for each entry of its file, `Used` aside."""


class Reading(NamedTuple):
    """A file whose format is known."""

    format: str
    items: Callable[[], Iterator[Item]]
    """Starts from the top at each call, so that a later line can settle an earlier one."""
    in_order: bool = False
    """Whether its messages are sure to stand in the order of their times."""
    remark: str | None = None
    """What the user should know about how it was read."""
    guess: str | None = None
    """What the file left open, how it was read, and how to say otherwise."""
    formerly: Callable[[], Iterable[Said]] = tuple
    """How the first release read the file, if it took it for plain messages.

    The `place` of each is the id that its message has today, or without one its place, which must then be unique.
    """


def sequence(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def string(value: object) -> str:
    return value if isinstance(value, str) else ""


def origin(source: str, **details: object) -> dict[str, str]:
    """Returns the metadata that says where a message came from."""
    return {"source": source} | {name: string(value)[:1000] for name, value in details.items() if string(value)}
