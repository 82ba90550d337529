"""Everything that search reads about one scope, kept in step with the store row by row."""

from collections.abc import Collection, Sequence
from datetime import date
from hashlib import blake2b
from itertools import compress

import numpy as np

from engrain.errors import StoreError
from engrain.index.columns import Ints, ranges
from engrain.index.conversation import Sittings, Speakers
from engrain.index.postings import Postings
from engrain.index.remote import Fetch, RemoteVectors, Scan
from engrain.index.tables import ERASED, KINDS, LEVELS, NEVER, ROLES, STATUSES, Passages, Records
from engrain.index.vectors import Vectors, mixed_sizes
from engrain.records import CURRENT, Level, Status
from engrain.store.protocol import IndexRow
from engrain.text import analysis

_DAY = 86_400
_EPOCH_DAY = date(1970, 1, 1).toordinal()
_IS_CURRENT = np.array([False, *(status in CURRENT for status in Status)])
_IS_USUAL = np.array([level not in (Level.PAGE, Level.STEP) for level in Level])
_IS_VISIBLE = _IS_CURRENT | (np.arange(len(_IS_CURRENT)) == STATUSES[Status.SUPERSEDED])


class ScopeIndex:
    """One scope's records, passages, postings and vectors, in memory.

    It is not safe across threads by itself: `IndexCache.open` lends it to one at a time.
    """

    def __init__(self, remote: tuple[int, Scan, Fetch] | None = None) -> None:
        """With `remote`, the vectors are of so many dimensions and stay in the database, which scans them."""
        self.records = Records()
        self.passages = Passages()
        self.postings = Postings()
        self.speakers = Speakers()
        self.vectors: Vectors | RemoteVectors | None = None
        self.space = 0
        """The key of the space that the store's vectors are in."""
        self.visible = 0
        """How many passages search may read."""
        self.visible_terms = 0
        self.embedded = 0
        """How many of those passages have a vector."""
        self.dropped = 0
        """How many passages were erased or rewritten, and only take up room."""
        self.first_expiry = NEVER
        self.instructions: Ints = np.zeros(0, np.intp)
        """The rows in `records` that are standing instructions or state one."""
        self.sittings = Sittings(self.records)
        self.records.grow(1)
        self.records.seq[0] = -1
        self.passages.grow(1)
        if remote:
            self.vectors = RemoteVectors(remote[0], self.records, self.passages, *remote[1:])
            self.vectors.grow(1)

    @property
    def nbytes(self) -> int:
        parts = (self.records, self.passages, self.postings, self.speakers, self.sittings, self.vectors)
        return sum(part.nbytes for part in parts if part is not None)

    def locate(self, seqs: Collection[int]) -> Ints:
        """Returns the rows in `records` of those seqs that it holds."""
        wanted = np.fromiter(seqs, np.int64, len(seqs))
        rows = self.records.seq.searchsorted(wanted)
        return rows.compress(self.records.seq.take(rows, mode="clip") == wanted)

    def passages_of(self, records: Ints) -> Ints:
        """Returns the rows in `passages` of those records."""
        return ranges(self.records.first[records], self.records.parts[records])

    def put(self, rows: Sequence[IndexRow]) -> None:
        """Adds or updates rows, given in order of `seq`. A new one must be later than all that it holds."""
        last = int(self.records.seq[-1])
        known = [row.seq for row in rows if row.seq <= last]
        slots = self.locate(known)
        if len(slots) != len(known):
            raise StoreError("The store gave rows out of order. Run `engrain doctor`.")
        if known:
            self._hide(slots)
        added = self.records.grow(len(rows) - len(known))
        new = np.arange(added.start, added.stop)
        slots = np.concatenate([slots, new])
        self._put_columns(slots, rows)
        self._put_terms(slots, [row.terms for row in rows])
        self._put_vectors(slots, [row.vectors for row in rows])
        self.sittings.extend(new)
        self._show(slots)

    def admit(self, records: slice, passages: slice) -> None:
        """Counts the latest records and their passages, which were written straight into the columns."""
        self.first_expiry = min(self.first_expiry, int(self.records.expires[records].min()))
        self._tally(self.passages.visible[passages].nonzero()[0] + passages.start, 1)

    def remove(self, seqs: Collection[int]) -> None:
        """Marks the records as erased, and links their neighbours past them."""
        slots = self.locate(set(seqs))
        if len(slots):
            self._hide(slots)
            self.dropped += int(self.records.parts[slots].sum())
            self.records.status[slots] = ERASED
            self.records.parts[slots] = self.records.digest[slots] = 0
            self.sittings.relink(self.records.session[slots])

    def _put_columns(self, slots: Ints, rows: Sequence[IndexRow]) -> None:
        records = self.records
        given = dict(zip(IndexRow._fields, zip(*rows, strict=True), strict=True))
        for name in ("seq", "session", "at", "valid_from", "importance"):
            getattr(records, name)[slots] = given[name]
        for name, codes in (("level", LEVELS), ("kind", KINDS), ("status", STATUSES), ("role", ROLES)):
            getattr(records, name)[slots] = [codes.get(value, 0) for value in given[name]]
        for name, absent in (
            ("valid_to", NEVER),
            ("expires", NEVER),
            ("occurred_from", 0),
            ("occurred_to", 0),
        ):
            getattr(records, name)[slots] = [absent if value is None else value for value in given[name]]
        records.day[slots] = (records.at[slots] // 1_000_000 + given["at_offset"]) // _DAY + _EPOCH_DAY
        records.speaker[slots] = [self.speakers.number(analysis.speaker_terms(row.terms)) for row in rows]
        self.first_expiry = min(self.first_expiry, int(records.expires[slots].min()))

    def _put_terms(self, slots: Ints, analyses: list[bytes]) -> None:
        """Gives new passages to the records whose text is new or has changed."""
        records, passages = self.records, self.passages
        digests = np.frombuffer(b"".join([blake2b(blob, digest_size=8).digest() for blob in analyses]), "<i8") | 1
        changed = digests != records.digest[slots]
        slots = slots[changed]
        if not len(slots):
            return
        if any(blob[0] != analysis.VERSION for blob in analyses):
            raise StoreError("The store was written by another version of Engrain. Upgrade Engrain.")
        self.dropped += int(records.parts[slots].sum())
        bodies = [analysis.body(blob) for blob in compress(analyses, changed.tolist())]
        numbers = np.frombuffer(b"".join(bodies), "<u4").astype(np.int64)
        is_term = numbers >= analysis.FIRST_TERM
        openings = (~is_term).nonzero()[0]
        bounds = openings.searchsorted(np.cumsum([0, *map(len, bodies)]) // 4)
        parts = bounds[1:] - bounds[:-1]
        lengths = np.append(openings[1:], len(numbers)) - openings - 1

        added = passages.grow(len(openings))
        if self.vectors is not None:
            self.vectors.grow(len(openings))
        records.digest[slots] = digests[changed]
        records.first[slots], records.parts[slots] = added.start + bounds[:-1], parts
        passages.record[added] = slots.repeat(parts)
        passages.traits[added] = numbers[openings]
        passages.length[added] = lengths
        firsts = self.postings.add(numbers[is_term], np.arange(added.start, added.stop).repeat(lengths))
        passages.novel[added] = np.bincount(firsts - added.start, minlength=len(openings))

    def _put_vectors(self, slots: Ints, vectors: list[bytes | None]) -> None:
        blobs = [blob for blob in vectors if blob]
        if not blobs:
            return
        slots = slots[[bool(blob) for blob in vectors]]
        if isinstance(self.vectors, RemoteVectors):
            self.vectors.scale[self.passages_of(slots)] = 1
            return
        sizes, parts = np.array([len(blob) for blob in blobs]), self.records.parts[slots]
        if self.vectors is None:
            self.vectors = Vectors(int(sizes[0] // parts[0]))
            self.vectors.grow(self.passages.size)
        if (sizes != parts * self.vectors.dimensions).any():
            raise mixed_sizes()
        matrix = np.frombuffer(b"".join(blobs), np.int8).reshape(-1, self.vectors.dimensions)
        self.vectors.put(self.passages_of(slots), matrix)

    def _show(self, slots: Ints) -> None:
        """Lets search see the records, as far as their status allows."""
        slots = slots[_IS_VISIBLE[self.records.status[slots]]]
        passages = self.passages_of(slots)
        usual = _IS_CURRENT[self.records.status[slots]] & _IS_USUAL[self.records.level[slots]]
        self.passages.visible[passages] = True
        self.passages.usual[passages] = usual.repeat(self.records.parts[slots])
        self._tally(passages, 1)

    def _hide(self, slots: Ints) -> None:
        """Hides the records from search, and clears their vectors."""
        passages = self.passages_of(slots)
        self._tally(passages[self.passages.visible[passages]], -1)
        self.passages.visible[passages] = self.passages.usual[passages] = False
        if self.vectors is not None:
            self.vectors.clear(passages)

    def _tally(self, passages: Ints, sign: int) -> None:
        self.visible += sign * len(passages)
        self.visible_terms += sign * int(self.passages.length[passages].sum())
        if self.vectors is not None:
            self.embedded += sign * int(np.count_nonzero(self.vectors.scale[passages]))
