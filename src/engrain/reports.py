"""What the calls that change or inspect a store report."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Generic, Literal, TypeVar

from engrain.records import Conflict, Record

_T = TypeVar("_T")


@dataclass(frozen=True, kw_only=True, slots=True)
class Retained:
    added: int
    skipped: int
    """Messages that were already there, were once erased, or had nothing to keep."""
    messages: tuple[Record, ...] = ()
    """Those added."""
    facts: tuple[Record, ...] = ()
    steps: int = 0
    """Tool calls added to the work log."""
    problems: tuple[str, ...] = ()
    """What failed after the messages were stored. `tend()` tries again."""


@dataclass(frozen=True, kw_only=True, slots=True)
class Ingested:
    added: int
    skipped: int
    facts: int = 0
    unreadable: int = 0
    """Lines or entries that were left out."""
    problems: tuple[str, ...] = ()
    """The first of those, each with its file and line, and any failure of a model."""
    guesses: tuple[str, ...] = ()
    """For the first files that can be read in more than one way: how each was read, and how to say otherwise."""
    formats: Mapping[str, int] = field(default_factory=dict)
    """How many files of each format were read."""
    other_files: int = 0
    """Files in a folder or archive that are of no known format."""
    unchanged_files: int = 0
    """Files that were not opened, as they are as they were at the last import. Their entries count as skipped."""
    passages: int = 0
    memories: int = 0
    """Of what was added, the passages of notes, and the facts that came from another memory."""
    retired: int = 0
    """Passages that their files no longer have."""
    skip_reasons: Mapping[str, int] = field(default_factory=dict)
    """How many entries were skipped for each reason. They add up to `skipped`."""
    encodings: Mapping[str, int] = field(default_factory=dict)
    """How many files were read in each encoding."""
    steps: int = 0
    """Tool calls added to the work log. They count as neither added nor skipped."""
    erased: int = 0
    """Records that went for good, because the store that wrote an export had erased them."""
    id: str | None = field(default=None, compare=False)
    """For `Memory.undo_import`. `None` if it changed nothing in this scope."""


@dataclass(frozen=True, kw_only=True, slots=True)
class Import:
    """A call of `Memory.ingest` that changed the scope."""

    id: str
    name: str
    """Of its file or folder."""
    at: datetime
    report: Ingested | None
    """`None` while it runs, and if it was cut off."""


@dataclass(frozen=True, kw_only=True, slots=True)
class Cut:
    """A message or passage that stays, without some of its words."""

    record: Record
    words: tuple[str, ...]


@dataclass(frozen=True, kw_only=True, slots=True)
class Erasure:
    """What `Memory.erase` would do."""

    erased: tuple[Record, ...]
    """The records that would go whole, the one that was named first."""
    cut: tuple[Cut, ...] = ()
    others: tuple[Record, ...] = ()
    """Records of any status that would stay, and say the same in mostly the same words. The closest come first."""
    more_others: bool = False
    """Whether there are more of those than are listed."""


@dataclass(frozen=True, kw_only=True, slots=True)
class Tended:
    embedded: int = 0
    pending_vectors: int = 0
    reviewed: int = 0
    """Messages that the language model read, and facts that it judged."""
    pending_reviews: int = 0
    promoted: tuple[Record, ...] = ()
    """From the working buffer."""
    merged: tuple[Record, ...] = ()
    """Facts that are now history of another that says the same."""
    archived: tuple[Record, ...] = ()
    habits: int = 0
    """Facts that sum up repeated events, made or extended."""
    linked: int = 0
    episodes: int = 0
    themes: int = 0
    """Episodes and themes that were made, changed or removed."""
    dry_run: bool = False
    """If so, all of this is what would be done."""
    problems: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True, slots=True)
class Reread:
    """What `Memory.reread` did."""

    messages: int = 0
    """Those that the reader had not read."""
    added: int = 0
    renewed: int = 0
    """Facts that kept their id, with the new reading."""
    removed: int = 0
    """Facts that the reader finds to be none. Their messages stay."""
    reopened: int = 0
    """Facts that had been retired wrongly."""
    problems: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True, slots=True)
class Finding:
    """A record that holds a secret, or is junk."""

    id: str
    kind: Literal["secret", "junk"]
    severity: Literal["high", "medium", "low"]
    score: float
    reasons: tuple[str, ...]
    preview: str
    """The start of its text, without any secret."""


@dataclass(frozen=True, kw_only=True, slots=True)
class Cleaned:
    scanned: int
    findings: tuple[Finding, ...] = ()
    """The most severe first."""
    applied: bool = False
    problems: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True, slots=True)
class Pattern:
    """Something that keeps being said or done."""

    name: str
    text: str
    """Its latest wording, or a summary."""
    count: int
    """On how many occasions."""
    first: date
    last: date
    sources: tuple[str, ...]
    """The ids of the records that show it."""
    steps: tuple[str, ...] = ()
    """For a skill from the work log, its commands as they were run. An edit is a line like "# Edit PATH"."""


@dataclass(frozen=True, kw_only=True, slots=True)
class Reflection:
    patterns: tuple[Pattern, ...] = ()
    """The commonest first."""
    skills: tuple[Pattern, ...] = ()
    """What is done, or asked for, often enough to deserve a skill or a procedure."""
    goals: tuple[Record, ...] = ()
    """Open goals and tasks, the newest first."""
    conflicts: tuple[Conflict, ...] = ()
    rules: tuple[Pattern, ...] = ()
    """Corrections that were given three times or more, and should be standing instructions."""


@dataclass(frozen=True, kw_only=True, slots=True)
class Stats:
    scope: str
    records: int
    """Of every status."""
    statuses: Mapping[str, int]
    levels: Mapping[str, int]
    kinds: Mapping[str, int]
    functions: Mapping[str, int]
    forms: Mapping[str, int]
    """From `levels` on, these count current records."""
    tiers: Mapping[str, int]
    retention: float
    """The tiers of the current facts, and their mean retention. Beyond 300 facts, that is of an even sample."""
    pending_vectors: int
    embedder: str | None
    """The one that made the store's vectors."""
    dimensions: int | None
    store_bytes: int
    """Of all scopes."""
    pending_reviews: int = 0
    """Messages and facts that wait for the language model."""
    llm_calls: int = 0
    llm_failures: int = 0
    llm_input_tokens: int = 0
    llm_output_tokens: int = 0
    unread_messages: int = 0
    """Those whose facts the reader has yet to find."""


@dataclass(frozen=True, kw_only=True)
class Listing(Generic[_T]):
    """One page of a longer list."""

    items: tuple[_T, ...]
    next: str | None
    """The cursor of the following page, if there is one."""


@dataclass(frozen=True, kw_only=True, slots=True)
class Topic:
    name: str
    """Empty for the facts that have no topic."""
    count: int
    facts: tuple[Record, ...]
    """The latest few of its current facts, newest first."""


@dataclass(frozen=True, kw_only=True, slots=True)
class Growth:
    """What was said in one period."""

    start: date
    levels: Mapping[str, int]
    total: int
    """Of this period and all before it."""
