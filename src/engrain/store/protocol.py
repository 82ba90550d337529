"""What Engrain needs from a database. Provisional: it may change between releases.

A store keeps rows and answers look-ups; it knows nothing of ranking or of language. Users' words reach it only
inside a `Row`. Everything it is asked to find by is a *key*: a 64-bit keyed hash made by `Store.key`.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple, Protocol, runtime_checkable

from engrain.records import Emotion, Level, Record
from engrain.store.detail import Detail
from engrain.store.groups import Family

ERASED_SCOPES = " "
"""A scope that no caller can name. It has no rows, and its turns are the tombstones of the scopes that were erased."""


class Support(NamedTuple):
    """One record that another stands on, and the span of its text that does the supporting, if only a part does."""

    seq: int
    id: str
    start: int | None = None
    end: int | None = None


@dataclass(slots=True, kw_only=True)
class Row:
    """A record as it is stored."""

    record: Record
    seq: int = 0
    """Its number in the scope, in order of arrival. `Writer.insert` gives it."""
    lineage: str
    """Shared by all versions of the record."""
    session_key: int = 0
    supports: list[Support] = field(default_factory=list)
    derived: bool = False
    """Whether Engrain made it from its supports, so that it falls with them. What a caller stored does not."""
    outdated_at: datetime | None = None
    """For a message, when the first of its facts stopped holding."""
    detail: Detail = field(default_factory=lambda: Detail())
    """Engrain's own notes on it, stored as JSON. They are erased with it."""
    whole_text: str | None = None
    """The text with its forgotten spans, while it has any. Spans always count from this."""
    parsed: Any = None
    """Where the write path keeps what it has read from `detail`. Not stored."""
    terms: bytes | None = None
    """What the index reads in place of the text. Not loaded with a row; set it when the text changes."""


class IndexRow(NamedTuple):
    """What the index keeps of a record. Times are microseconds since 1970; days are `date.toordinal()`."""

    seq: int
    level: str
    kind: str
    status: str
    role: str | None
    session: int
    """Equal for the messages of one session, else 0."""
    at: int
    at_offset: int
    """Seconds east of UTC, where it was said."""
    occurred_from: int | None
    occurred_to: int | None
    valid_from: int
    valid_to: int | None
    expires: int | None
    importance: float
    terms: bytes
    vectors: bytes | None
    """One int8 vector for each passage, end to end, scaled to fill the range; `None` while they are pending."""


class Version(NamedTuple):
    """How far a scope has come. An index with another epoch or space must be built anew."""

    epoch: int
    counter: int
    space: int


class Space(NamedTuple):
    """The embedder that the store's vectors come from."""

    name: str
    dimensions: int
    key: int


class Turn(NamedTuple):
    """A message's place in its session. It outlives the message, as its tombstone.

    Marks and lists of numbers are stored as turns too, without a message, in sessions of their own.
    """

    session: int
    position: int
    key: int
    """The caller's id, or without one the speaker and the text."""
    detail: int | None
    """With an id, the speaker and the text; without one, the time, if the caller gave it."""
    seq: int | None
    """`None` once the message is erased."""


class Hold(NamedTuple):
    """What decides whether a record fades."""

    seq: int
    level: str
    kind: str
    importance: float
    uses: int
    fresh: int
    """When it was last stored, restated or used, or the last day that it tells of if that is later."""
    expires: int | None
    protected: bool
    said: int
    """When it was last said or used, which is what a message's age goes by."""


class Use(NamedTuple):
    """How many current facts have the same claim to a tier."""

    uses: int
    importance: float
    """0 for facts that were never used. For those that are protected, the uses are 0 too."""
    protected: bool
    facts: int


class Backlog(NamedTuple):
    """How many rows wait for a model."""

    vectors: int
    unread: int
    """Those filed under `Store.key("unread")`."""
    unreviewed: int
    """Those filed under `Store.key("unreviewed", level)`."""


class Group(NamedTuple):
    """Current rows that share a name. `store.groups` says which they are."""

    size: int
    last_seq: int
    key: int
    """As `groups.key_of` gives it."""


class Count(NamedTuple):
    level: str
    kind: str
    status: str
    function: str
    form: str
    records: int


class SessionSpan(NamedTuple):
    """A session's current messages. `last` is the time of the latest, in microseconds since 1970."""

    last: int
    last_seq: int
    first_seq: int
    messages: int


class Selection(NamedTuple):
    """Which rows to list, and from which end. A row must meet every condition."""

    columns: Mapping[str, Collection[str]]
    """What `level`, `kind` or `status` may be. Links come only when their level is asked for."""
    keys: Collection[int] = ()
    session: int | None = None
    seqs: Collection[int] | None = None
    newest_first: bool = False
    group: tuple[Family, int] | None = None
    """The family and key of a group that the rows are in."""


class StoredKey(NamedTuple):
    """An API key of the server. Only its hash is kept."""

    digest: str
    terms: str
    """What it allows, as JSON that the store does not read."""
    revoked: bool


class Reader(Protocol):
    """One scope, as of one moment."""

    def version(self) -> Version:
        """Returns how far the scope has come. Each commit that writes or deletes a row raises its counter."""

    def index_rows(self, since: int, *, derived: bool = False, vectors: bool = True) -> Iterator[IndexRow]:
        """Yields the rows written after that value of the counter, in order of `seq`.

        Without `vectors`, a row that has them holds some other bytes in their place.
        """

    def indexed(self, seqs: Collection[int]) -> list[IndexRow]:
        """Returns those that exist, in order of `seq`."""

    def summaries_touched(self, since: int) -> list[int]:
        """Returns the episodes and themes written after that value of the counter, or standing on a row that was."""

    def unplaced(self, level: Level, *, since: int = 0, after: int = 0, ignoring: int = 0) -> list[tuple[int, int]]:
        """Returns the (session, seq) of current rows that are in no episode, if they are messages, or else in no theme.

        Only those written `since` that value of the counter, with a seq `after` that one, and that never expire.
        An observation taken from a message is left to its episode. The summary whose seq is `ignoring` does not count.
        """

    def strongest(self, now: datetime, limit: int, *, kinds: Collection[str] = ()) -> list[int]:
        """Returns facts that hold and have no end.

        They are up to `limit` pinned ones and instructions, and as many by importance.
        """

    def instructions(self) -> list[int]:
        """Returns the seqs of the instructions that hold and have no end, and of the records that they stand on."""

    def episode_beside(self, episode: Row, *, later: bool) -> int | None:
        """Returns the seq of the current episode that began next after it, or last before it."""

    def removed(self, since: int) -> list[int]:
        """Returns the seqs erased after that value of the counter."""

    def rows(self, seqs: Collection[int]) -> list[Row]:
        """Returns those that exist, in order of `seq`."""

    def row(self, id: str) -> Row | None:
        """Returns the row of that id."""

    def select(self, selection: Selection, after: int | None, limit: int) -> list[Row]:
        """Returns the next selected rows in order of `seq`: those beyond `after`, or the first if it is `None`."""

    def groups(self, family: Family, after: Group | None, limit: int, *, largest: bool = False) -> list[Group]:
        """Returns the family's next groups, in falling order of (last_seq, key), or with `largest` of all fields."""

    def members(self, family: Family, group: int, *, newest: int | None = None) -> list[int]:
        """Returns the seqs in the group, in order; with `newest`, only that many from the end."""

    def group_sizes(self, family: Family, groups: Collection[int]) -> dict[int, int]:
        """Returns the size of each of those groups that has members."""

    def turns_around(self, message: Row, before: int, after: int) -> list[int]:
        """Returns the seqs of the message and of so many turns on either side, in their session's order."""

    def period_counts(self, period: str) -> list[tuple[int, str, int]]:
        """Returns the (first day, level, count) of current records but links, by the period in which they were said.

        That is a "day", a "week" from Monday, a "month" or a "year". Days are ordinals.
        """

    def find(self, key: int, *, newest: int | None = None) -> list[int]:
        """Returns the seqs filed under the key, in order; with `newest`, only that many from the end."""

    def find_any(self, keys: Collection[int]) -> list[tuple[int, int]]:
        """Returns every (key, seq) filed under any of the keys."""

    def dependents(self, seqs: Collection[int]) -> list[int]:
        """Returns the seqs of the rows that stand directly on any of these."""

    def latest_message(self, first: datetime, last: datetime) -> Row | None:
        """Returns the message that was said last in that period, both ends included."""

    def messages_before(self, message: Row, count: int) -> list[int]:
        """Returns the seqs of the messages of its session that were said in the hour before it, the latest first."""

    def turns(self, keys: Collection[int], session: int | None = None) -> list[Turn]:
        """Returns the turns that have any of the keys, in that session or in all."""

    def session_turns(self, session: int, start: int = 0, limit: int | None = None) -> list[Turn]:
        """Returns the session's turns from that position on, in order: all, or up to `limit`."""

    def sessions(self, before: tuple[int, int] | None, limit: int) -> list[SessionSpan]:
        """Returns the sessions that have current messages, the latest first.

        Only those count whose (last, last_seq) is `before` that.
        """

    def session_length(self, session: int) -> int:
        """Returns the position after the session's last turn, or 0."""

    def without_vectors(self) -> list[int]:
        """Returns the seqs of rows that have no vectors in the store's space, in order."""

    def counts(self) -> list[Count]:
        """Returns how many rows there are of each combination that has any."""

    def uses(self) -> list[Use]:
        """Returns the counts of the current facts."""

    def backlog(self) -> Backlog:
        """Returns how many rows wait."""

    def seqs(self, **columns: str | Collection[str] | Collection[int]) -> list[int]:
        """Returns the seqs of the matching rows, in order.

        Their `level`, `status`, `function`, `form`, `role` or `session` key must be among those given.
        """

    def labels(self, name: str, since: int) -> list[tuple[Any, int]]:
        """Returns the (value, seq) of a column of `seqs`, for rows with one that were written since that counter."""

    def metadata(self, seqs: Collection[int]) -> Iterator[tuple[int, dict[str, Any]]]:
        """Yields the (seq, metadata) of those that exist."""

    def holds(self, now: datetime, *, messages_before: datetime | None = None, since: int = 0) -> list[Hold]:
        """Returns the holds of current records that were written after that value of the counter.

        They are all facts, all that has expired, and messages not said or used since that time.
        """

    def sample_of_holds(self, limit: int) -> list[Hold]:
        """Returns the holds of all current facts, or if there are more than `limit`, of an even sample."""

    def vectors(self, seqs: Collection[int]) -> dict[int, bytes]:
        """Returns the vectors, as in `IndexRow`, for those that have any."""

    def tallies(self) -> dict[str, int]:
        """Returns the scope's named numbers."""


class Writer(Reader, Protocol):
    """One scope, locked against other writers. Everything is committed together, or nothing is."""

    def insert(self, rows: Sequence[Row]) -> None:
        """Stores the rows and gives each its `seq`."""

    def update(self, row: Row) -> None:
        """Stores the row as it now is. New `terms` drop its vectors."""

    def delete(self, seqs: Collection[int]) -> None:
        """Overwrites and removes the rows, their keys and their supports. Their turns become tombstones."""

    def file(self, keys: Collection[tuple[int, int]]) -> None:
        """Files each (key, seq) for `find`."""

    def unfile(self, seq: int) -> None:
        """Takes the row from under all its keys."""

    def put_turns(self, turns: Sequence[Turn]) -> None:
        """Stores the turns, over any at the same positions."""

    def drop_turns(self, seqs: Collection[int]) -> None:
        """Removes the turns of those rows, so that they leave no tombstones."""

    def last_seq(self) -> int:
        """Returns the latest seq that was given, or 0."""

    def put_vectors(self, space: Space, vectors: Mapping[int, bytes]) -> None:
        """Stores the vectors of each seq, as in `IndexRow`, over any that it had."""

    def put_emotions(self, estimates: Mapping[int, Emotion]) -> None:
        """Replaces the estimated emotion of each seq."""

    def expect_scrub(self) -> None:
        """Says that what this transaction overwrites or deletes is to be erased: `Store.scrub` then has work."""

    def add_tallies(self, amounts: Mapping[str, int]) -> None:
        """Adds to the scope's named numbers. The names are Engrain's own, never a user's words."""

    def add_uses(self, uses: Mapping[str, tuple[int, datetime]], *, with_facts: bool = True) -> None:
        """Records, by id, how often and when last. A message's facts are used with it. The counter does not move."""

    def clear(self) -> None:
        """Removes the scope and everything in it."""


@runtime_checkable
class Scanner(Protocol):
    """A reader whose database can compare vectors itself."""

    def measure_vectors(self) -> tuple[int, int]:
        """Returns how many the scope has, and their dimensions."""

    def cosines(self, vector: Sequence[int]) -> bytes:
        """Returns the seq (8 bytes), passage (4) and cosine (4, a float) of each of the scope's vectors, big-endian."""


class Store(Protocol):
    """Safe across threads and processes. Every failure is a `StoreError`."""

    @property
    def location(self) -> str:
        """Where it is, for messages. Never holds a password."""

    def key(self, *parts: str) -> int:
        """Returns a signed 64-bit hash of the parts, made with a secret that the store keeps for all its life."""

    def read(self, scope: str, *, snapshot: bool = True) -> AbstractContextManager[Reader]:
        """Yields a reader of the scope.

        Without `snapshot`, each look-up sees the latest commit, which saves two round trips.
        """

    def write(self, scope: str) -> AbstractContextManager[Writer]:
        """Yields a writer of the scope. It commits unless the block raises."""

    def write_together(self, scopes: Sequence[str]) -> AbstractContextManager[list[Writer]]:
        """Yields a writer for each of these different scopes, all in one transaction."""

    def exclusive(self, scope: str, *, wait: bool) -> AbstractContextManager[bool]:
        """Keeps other holders out of the scope, but not its writers, until it ends or its process does.

        Yields whether it was had: at once, or with `wait` within the busy timeout.
        """

    def scopes(self) -> list[str]:
        """Returns, sorted, the names of the scopes that have had a row and were not cleared since."""

    def space(self) -> Space | None:
        """Returns the embedder that is recorded."""

    def set_space(self, space: Space, *, replace: bool) -> Space:
        """Records the embedder, unless one is recorded and `replace` is false. Returns what is recorded."""

    def api_keys(self) -> list[StoredKey]: ...

    def api_key(self, digest: str) -> tuple[StoredKey | None, bool]:
        """Returns the key of that digest, and whether there is any key at all. Asked on every request."""

    def put_api_key(self, key: StoredKey) -> None:
        """Stores the key, over any of the same digest."""

    def clear_api_keys(self) -> None: ...

    def scrub(self) -> None:
        """Clears what erased rows left in logs, if anything. Raises `ErasureIncomplete` if it cannot."""

    def compact(self) -> None:
        """Gives unused space back."""

    def size(self) -> int:
        """Returns its size in bytes."""

    def check(self) -> list[str]:
        """Returns what is wrong with it, if anything."""

    def close(self) -> None: ...
