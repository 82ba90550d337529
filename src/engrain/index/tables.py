"""The columns that the index keeps for records and for passages."""

import numpy as np

from engrain.index.columns import Floats, Ints, Mask, Table
from engrain.records import Kind, Level, Status

NOBODY = 0
"""Row 0 of each table is blank, so that a missing neighbour can be looked up like any other."""
NEVER = np.iinfo(np.int64).max
ERASED = 0

LEVELS: dict[str, int] = {level: code for code, level in enumerate(Level)}
KINDS: dict[str, int] = {kind: code for code, kind in enumerate(Kind)}
STATUSES: dict[str, int] = {status: code for code, status in enumerate(Status, ERASED + 1)}
ROLES: dict[str | None, int] = {"assistant": 1, "tool": 2}
"""Any other role, and none, is a person's: 0."""


class Records(Table):
    """In order of `seq`. Times are microseconds since 1970, and days are ordinals."""

    COLUMNS = (
        *((name, np.int64) for name in ("seq", "digest", "session", "at", "valid_from", "valid_to", "expires")),
        *((name, np.int32) for name in ("day", "occurred_from", "occurred_to", "speaker", "first", "parts")),
        *((name, np.int32) for name in ("before", "after", "sitting")),
        *((name, np.int8) for name in ("level", "kind", "status", "role")),
        ("importance", np.float64),
    )

    seq: Ints
    digest: Ints
    """Tells whether its text has changed."""
    session: Ints
    at: Ints
    valid_from: Ints
    valid_to: Ints
    expires: Ints
    day: Ints
    """When it was said, by the speaker's calendar."""
    occurred_from: Ints
    occurred_to: Ints
    """0 when it tells of no time."""
    speaker: Ints
    first: Ints
    parts: Ints
    """Its passages are the `parts` rows from `first`."""
    before: Ints
    after: Ints
    """Its neighbours in its sitting, or `NOBODY`."""
    sitting: Ints
    """The first record of its stretch of a session. A record without a session is its own."""
    level: Ints
    kind: Ints
    status: Ints
    role: Ints
    importance: Floats


class Passages(Table):
    COLUMNS = (
        ("record", np.int32),
        ("traits", np.int16),
        ("length", np.int16),
        ("novel", np.int16),
        ("visible", bool),
        ("usual", bool),
    )

    record: Ints
    traits: Ints
    length: Ints
    """In terms."""
    novel: Ints
    """How many of its terms were new to the scope."""
    visible: Mask
    """Whether search may read it at all: it is not archived, quarantined, erased or rewritten."""
    usual: Mask
    """Whether a search without filters may return it, expiry aside."""
