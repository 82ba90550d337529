"""What the work log returns."""

from dataclasses import dataclass
from datetime import datetime

from engrain.records import Record


@dataclass(frozen=True, kw_only=True, slots=True)
class Fix:
    """What was done between a command's failure and the run that passed."""

    files: tuple[str, ...]
    """Those edited."""
    commands: tuple[str, ...]
    """Those that changed something, such as an installation."""
    passed: str
    """The command that then passed, which may be worded differently."""


@dataclass(frozen=True, kw_only=True, slots=True)
class Command:
    """One run of a shell command."""

    id: str
    """Of its step."""
    text: str
    failed: bool | None
    """`None` if it was interrupted, or its result was never seen."""
    error: str = ""
    commit: str = ""
    """The hash and subject of the commit that it made."""
    fix: Fix | None = None


@dataclass(frozen=True, kw_only=True, slots=True)
class LogEntry:
    """One request, and what was done about it."""

    request: Record | None
    """`None` for work that no stored message asked for."""
    files: tuple[str, ...] = ()
    """Those edited, from the session's folder."""
    commands: tuple[Command, ...] = ()
    open_items: tuple[str, ...] = ()
    """What the agent's own plan had left to do."""
    conclusion: Record | None = None
    """What the assistant said once the work was done, or else its last message."""


@dataclass(frozen=True, kw_only=True, slots=True)
class Session:
    """A conversation or a coding session."""

    name: str
    title: str
    """The start of the first request that says something."""
    first: datetime
    last: datetime
    messages: int
    steps: int
    """How many tool calls the work log has for it."""
    source: str | None = None
    """The program that it came from."""
    folder: str | None = None
    """Its working folder."""
