"""What the wiki's calls return."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from engrain.records import Answer, Hit


@dataclass(frozen=True, kw_only=True, slots=True)
class Source:
    """A document that the wiki was given."""

    name: str
    """Its file's name, with the folders from the one that was ingested: "notes/tides.md"."""
    title: str
    passages: int
    page: str | None = None
    """The name of its summary, if it says enough to have one."""


@dataclass(frozen=True, kw_only=True, slots=True)
class Citation:
    """The passage behind one of a page's marks."""

    number: int
    passage: str
    """The id of its record."""
    source: str
    heading: str = ""


@dataclass(frozen=True, kw_only=True, slots=True)
class Page:
    name: str
    """Its folder and its file's name without ".md", as a link gives it: "concepts/Tides"."""
    title: str
    type: str
    text: str
    """Markdown, without the front matter."""
    updated: datetime
    citations: tuple[Citation, ...] = ()
    links: tuple[str, ...] = ()
    """The names of the pages that it links to."""
    by_model: bool = False
    """Whether a language model wrote it. If not, it quotes its sources."""


@dataclass(frozen=True, kw_only=True, slots=True)
class WikiHit(Hit):
    """A passage or a page; `record.level` tells which."""

    page: str | None = None
    """The page itself, or the summary of the passage's source."""
    source: str | None = None
    heading: str = ""
    """For a passage, its source's name and the headings above it."""


@dataclass(frozen=True, kw_only=True, slots=True)
class WikiAnswer(Answer):
    sources: tuple[WikiHit, ...] = ()


@dataclass(frozen=True, kw_only=True, slots=True)
class Compiled:
    """What a change to the wiki did. Pages and sources are given by name."""

    created: tuple[str, ...] = ()
    updated: tuple[str, ...] = ()
    removed: tuple[str, ...] = ()
    sources: tuple[str, ...] = ()
    """Those that were added, changed or erased."""
    unchanged: int = 0
    """How many sources were as before."""
    other_files: int = 0
    """Files in a folder that are of no kind the wiki reads."""
    problems: tuple[str, ...] = ()
    """Each file that could not be read or written, and any failure of a model."""
    guesses: tuple[str, ...] = ()
    """Each file whose encoding is in doubt, and how it was read."""


@dataclass(frozen=True, kw_only=True, slots=True)
class Written:
    """What writing a folder did. Files are given by their paths inside it."""

    folder: str
    written: tuple[str, ...] = ()
    removed: tuple[str, ...] = ()
    unchanged: int = 0
    kept: tuple[str, ...] = ()
    """Files that a person edited or added where a page would go. They were left as they are."""
    problems: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True, slots=True)
class Remark:
    """One thing that `lint` found."""

    page: str
    kind: Literal["broken", "orphan", "stale", "suggestion", "unreadable"]
    detail: str
    target: str | None = None
    """Where a broken or a suggested link leads."""
    line: int | None = None


@dataclass(frozen=True, kw_only=True, slots=True)
class Lint:
    pages: int
    broken: tuple[Remark, ...] = ()
    orphans: tuple[Remark, ...] = ()
    stale: tuple[Remark, ...] = ()
    suggestions: tuple[Remark, ...] = ()
    unreadable: tuple[Remark, ...] = ()
