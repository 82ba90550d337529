"""The one record type, and what searching returns."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from datetime import date, datetime
from enum import StrEnum
from typing import Any, Literal


class Level(StrEnum):
    MESSAGE = "message"
    EPISODE = "episode"
    FACT = "fact"
    THEME = "theme"
    PASSAGE = "passage"
    PAGE = "page"
    STEP = "step"
    """A command that a coding agent ran, or an edit that it made."""
    LINK = "link"
    """An edge between two records, or an alias. Links are never recalled."""


class Kind(StrEnum):
    FACT = "fact"
    PREFERENCE = "preference"
    GOAL = "goal"
    CONSTRAINT = "constraint"
    INSTRUCTION = "instruction"
    EVENT = "event"
    TASK = "task"
    PROCEDURE = "procedure"
    OBSERVATION = "observation"
    BELIEF = "belief"
    EMOTIONAL = "emotional"


class Status(StrEnum):
    ACTIVE = "active"
    SUPERSEDED = "superseded"
    DISPUTED = "disputed"
    ARCHIVED = "archived"
    QUARANTINED = "quarantined"


class Function(StrEnum):
    FACTUAL = "factual"
    EXPERIENTIAL = "experiential"
    WORKING = "working"


class Form(StrEnum):
    TOKEN = "token"
    LATENT = "latent"
    """It has a vector that the caller gave."""
    PARAMETRIC = "parametric"
    """A note about knowledge that is held in a model's weights."""


class Role(StrEnum):
    """Who said a stored message."""

    USER = "user"
    ASSISTANT = "assistant"
    TOOL = "tool"


class Tier(StrEnum):
    SHORT = "short"
    MEDIUM = "medium"
    LONG = "long"


CURRENT = frozenset({Status.ACTIVE, Status.DISPUTED})


@dataclass(frozen=True, kw_only=True, slots=True)
class Emotion:
    """The feeling in a text."""

    valence: float = 0.0
    """From -1 (unpleasant) to 1 (pleasant)."""
    arousal: float = 0.5
    """From 0 (calm) to 1 (excited)."""
    dominance: float = 0.5
    """From 0 (helpless) to 1 (in control)."""
    label: str = "neutral"
    estimated: bool = field(default=False, compare=False)
    """False where the caller gave it."""


# The labels that an estimate may have. Stores keep their places, so a new one goes at the end.
EMOTION_LABELS = ("neutral", "joy", "sadness", "anger", "fear", "surprise", "disgust", "calm")
NOT_ESTIMATED = Emotion(estimated=True)


@dataclass(frozen=True, kw_only=True)
class Record:
    """A message, a fact, or something derived from them."""

    id: str
    scope: str
    text: str
    level: Level
    kind: Kind
    status: Status = Status.ACTIVE
    at: datetime
    """When it was said."""
    recorded_at: datetime
    """When it was stored."""
    occurred: tuple[date, date] | None = None
    """The first and last day of what it tells of."""
    valid_from: datetime
    valid_to: datetime | None = None
    """The first moment at which it no longer held."""
    superseded_by: str | None = None
    sources: tuple[str, ...] = ()
    """The ids of the records it stands on."""
    role: str | None = None
    name: str | None = None
    """The speaker's name."""
    session: str | None = None
    ref: str | None = None
    """The caller's own id for a message."""
    topic: str | None = None
    """What a fact is about, such as "user/residence"."""
    subject: str | None = None
    value: str | None = None
    entities: tuple[str, ...] = ()
    supporting: tuple[str, ...] = ()
    """The ids of other facts that agree with it."""
    contradicting: tuple[str, ...] = ()
    """The ids of facts that it is in dispute with, or that are evidence against each other with it."""
    resistance: float | None = None
    """For a belief, how much contrary evidence it takes to revise it, from 0 to 1."""
    compatibility: float = 0.0
    """How it sat with the beliefs held when it arrived, from -1 (against) to 1 (in agreement)."""
    importance: float = 0.5
    confidence: float = 1.0
    emotion: Emotion = NOT_ESTIMATED
    junk_score: float = 0.0
    junk_reasons: tuple[str, ...] = ()
    """Why it was quarantined, if it ever was. The score and the reasons stay when it is restored."""
    pinned: bool = False
    lasting: bool = False
    """Such as an allergy: it never fades."""
    expires: datetime | None = None
    function: Function = Function.EXPERIENTIAL
    form: Form = Form.TOKEN
    renewed_at: datetime | None = None
    """When it was last restated or restored."""
    tier: Tier = field(default=Tier.SHORT, compare=False)
    retention: float = field(default=1.0, compare=False)
    """How much of its strength is left, from 1 down to 0. It and `tier` are as of the call that gave the record."""
    uses: int = 0
    last_used: datetime | None = None
    metadata: Mapping[str, Any] = field(default_factory=dict, hash=False)


_BLANK = {each.name: each.default for each in fields(Record)}


def record_of(**given: Any) -> Record:
    """Returns `Record(**given)`, several times quicker: a frozen dataclass sets each field through a call."""
    return record_from(given)


def record_from(given: dict[str, Any]) -> Record:
    """Does the work of `record_of` without copying the fields into arguments."""
    record = object.__new__(Record)
    object.__setattr__(record, "__dict__", {**_BLANK, "metadata": {}, **given})
    return record


def revised(record: Record, **changes: Any) -> Record:
    """Does the work of `dataclasses.replace`, quicker in the same way."""
    copy = object.__new__(Record)
    object.__setattr__(copy, "__dict__", vars(record) | changes)
    return copy


@dataclass(frozen=True, kw_only=True, slots=True)
class Explanation:
    """Why a record is a hit, for a person to read."""

    passage: str
    """The part of its text that matched, without Markdown's markup."""
    marks: tuple[tuple[int, int], ...]
    """The start and end, in the passage, of each word that the query has."""
    reasons: tuple[str, ...]
    """Sentences, the weightiest first. Their wording may change between releases."""
    relevant: bool
    """False if it has none of the query's words, and the scope seems to hold nothing on the query."""


@dataclass(frozen=True, kw_only=True, slots=True)
class Hit:
    """A record that answers a query."""

    record: Record
    score: float
    """How likely it is to be relevant, from 0 to 1. Scores compare between queries."""
    why: Mapping[str, float] = field(hash=False)
    """Each signal's share of the rank. The keys may change between releases."""
    outdated: bool = False
    """Whether something it states has since changed."""
    refs: tuple[str, ...] = ()
    """The caller's own ids of the messages it stands on, most relevant first."""
    explanation: Explanation | None = None
    """Given by `recall(explain=True)`."""


@dataclass(frozen=True, kw_only=True, slots=True)
class Conflict:
    """Two facts that may not both be true."""

    id: str
    kind: Literal["factual", "preference", "temporal"]
    topic: str | None
    records: tuple[Record, Record]
    """In the order they were said."""


@dataclass(frozen=True, kw_only=True, slots=True)
class Answer:
    """What memory says to a question."""

    text: str
    """Its marks, such as [1], count through `sources` from one."""
    known: bool
    """Whether there was evidence to answer from."""
    sources: tuple[Hit, ...] = ()
    problems: tuple[str, ...] = ()
    """What went wrong with the language model."""

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True, kw_only=True, slots=True)
class Profile:
    """A block of lines for a system prompt. Its text is empty while there is no fact."""

    text: str = ""
    records: tuple[Record, ...] = ()
    """The facts in the text, strongest first."""
    tokens: int = 0

    def __str__(self) -> str:
        return self.text

    def __bool__(self) -> bool:
        return bool(self.text)


@dataclass(frozen=True, kw_only=True, slots=True)
class Context:
    """A block of recalled lines for a prompt. Its text is empty when nothing is relevant."""

    text: str = ""
    hits: tuple[Hit, ...] = ()
    tokens: int = 0
    density: float = 0.0
    """The share of the tokens expected to be evidence: each line's tokens, weighted by its score."""

    def __str__(self) -> str:
        return self.text

    def __bool__(self) -> bool:
        return bool(self.text)
