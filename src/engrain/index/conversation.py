"""Who speaks in a scope, and which messages are neighbours. A sitting is a run of messages with no long pause."""

from collections.abc import Iterator

import numpy as np

from engrain.index.columns import Ints, Mask, run_starts
from engrain.index.tables import ERASED, NOBODY, Records

_LONG_SILENCE = 12 * 3600 * 1_000_000


class Sittings:
    """Links each message to the one before and after it, within a sitting."""

    def __init__(self, records: Records) -> None:
        self._records = records
        self._latest: dict[int, int] = {}

    @property
    def nbytes(self) -> int:
        return 100 * len(self._latest)

    def extend(self, new: Ints) -> None:
        """Links records that come after all the others."""
        records = self._records
        records.sitting[new] = new
        new = new[records.session[new] != 0]
        if not len(new):
            return
        new = new[records.session[new].argsort(kind="stable")]
        opens = run_starts(records.session[new])
        before = np.concatenate([new[:1], new[:-1]])
        before[opens] = self._follow(records.session[new[opens]].tolist(), new[np.append(opens[1:], True)])

        before[self._far_apart(before, new)] = NOBODY
        records.before[new] = before
        records.after[before] = new
        records.after[NOBODY] = NOBODY
        heads = opens | (before == NOBODY)
        sittings = np.where(before == NOBODY, new, records.sitting[before])
        records.sitting[new] = sittings[heads][heads.cumsum() - 1]

    def ends(self) -> tuple[Ints, Ints]:
        """Returns each session's first record and its last."""
        sessions, firsts = np.unique(self._records.session, return_index=True)
        lasts = [self._latest[session] for session in sessions.tolist() if session]
        return firsts[sessions != 0], np.array(lasts, np.intp)

    def join(self, new: slice, firsts: Ints, lasts: Ints) -> None:
        """Does what `extend` does, for records that were linked as an index of their own with these `ends`."""
        records = self._records
        rows = np.arange(new.start - 1, new.stop, dtype=np.int32)
        rows[NOBODY] = NOBODY
        records.before[new], records.after[new] = rows.take(records.before[new]), rows.take(records.after[new])
        heads = rows.take(firsts)
        before = self._follow(records.session.take(heads).tolist(), rows.take(lasts))
        goes_on = (before != NOBODY) & ~self._far_apart(before, heads)
        before, heads = before[goes_on], heads[goes_on]
        records.before[heads], records.after[before] = before, heads
        rows[firsts[goes_on]] = records.sitting.take(before)
        records.sitting[new] = rows.take(records.sitting[new])

    def relink(self, sessions: Ints) -> None:
        """Links those sessions anew, passing over what was erased."""
        records = self._records
        sessions = sessions[sessions != 0]
        members = np.isin(records.session, sessions).nonzero()[0]
        records.before[members] = records.after[members] = NOBODY
        for session in sessions.tolist():
            self._latest.pop(session, None)
        self.extend(members[records.status[members] != ERASED])

    def _follow(self, sessions: list[int], lasts: Ints) -> Ints:
        """Notes the sessions' new last records, and returns those that they had."""
        had = np.array([self._latest.get(session, NOBODY) for session in sessions], np.intp)
        self._latest.update(zip(sessions, lasts.tolist(), strict=True))
        return had

    def _far_apart(self, earlier: Ints, later: Ints) -> Mask:
        apart: Mask = np.abs(self._records.at.take(later) - self._records.at.take(earlier)) > _LONG_SILENCE
        return apart


class Speakers:
    """Gives each name a number. Whoever has no name is `NAMELESS`."""

    NAMELESS = 0

    def __init__(self) -> None:
        self._numbers = {b"": self.NAMELESS}
        self._named: dict[int, list[int]] = {}

    def __len__(self) -> int:
        return len(self._numbers)

    def __iter__(self) -> Iterator[bytes]:
        """Yields the terms of each name, in the order of their numbers."""
        return iter(self._numbers)

    @property
    def nbytes(self) -> int:
        return 300 * len(self._numbers)

    def number(self, name_terms: bytes) -> int:
        """Returns the number of the speaker whose name has those terms, giving one if it is new."""
        number = self._numbers.get(name_terms)
        if number is None:
            number = self._numbers[name_terms] = len(self._numbers)
            for term in np.frombuffer(name_terms, "<u4").tolist():
                self._named.setdefault(term, []).append(number)
        return number

    def named(self, term: int) -> list[int]:
        """Returns the speakers with that term in their name."""
        return self._named.get(term, [])
