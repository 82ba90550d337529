"""How alike two facts are. Vectors only suggest; words decide, since "loves" and "hates" lie close together."""

import re
import zlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from engrain.core import keys
from engrain.read.stored_claim import claim_in
from engrain.records import Kind
from engrain.store.protocol import Reader, Row
from engrain.text.passages import passages

_SAME_MEANING = 0.85
_SAME_ACTIVITY = 0.7
_HASHED_DIMENSIONS = 256
# Small words and signs that turn a meaning round, and that a search leaves out.
_DECISIVE = re.compile(
    r"\d+|[^\w\s.,;:!'’\"-]|n['’]t\b|\b(?:no|not|never|none|nor|without|only|was|were|had|will|used|if|unless|before|"
    r"after|from|to|over|under|above|below|more|less|off|on|up|down|in|out|he|she|they|his|her|their|or)\b"
)


class Gist(NamedTuple):
    terms: tuple[str, ...]
    """In order, without those that tell the time."""
    decisive: tuple[str, ...]


def gist_of(row: Row) -> Gist:
    text = row.record.text
    return Gist(tuple(keys.timeless_terms(row.record)), (*_DECISIVE.findall(text.casefold()), *keys.cased(text)))


def vectors_of(reader: Reader, rows: Sequence[Row]) -> NDArray[np.float32]:
    """Returns unit vectors for the rows: the stored ones where all have them, else ones made from the words."""
    stored = reader.vectors([row.seq for row in rows])
    if len(stored) == len(rows):
        cut = [np.frombuffer(stored[row.seq], np.int8).reshape(len(passages(row.record.text)), -1) for row in rows]
        matrix = np.array([vectors[0] for vectors in cut], np.float32)
    else:
        matrix = np.zeros((len(rows), _HASHED_DIMENSIONS), np.float32)
        for vector, row in zip(matrix, rows, strict=True):
            vector[[zlib.crc32(term.encode()) % _HASHED_DIMENSIONS for term in keys.timeless_terms(row.record)]] = 1
    matrix /= np.maximum(np.linalg.norm(matrix, axis=1, keepdims=True), 1e-9)
    return matrix


def says_the_same(older: Row, newer: Row, first: Gist, second: Gist, likeness: float) -> bool:
    """Returns whether two facts are duplicates, so that merging them loses nothing."""
    one, other = older.record, newer.record
    if (one.occurred, one.expires, first.decisive) != (other.occurred, other.expires, second.decisive):
        return False
    if (
        not _same_voice(older, newer)
        or Kind.BELIEF in (one.kind, other.kind)
        or "vector" in older.detail | newer.detail
    ):
        return False
    if older.detail.get("exact") or newer.detail.get("exact") or _clash(older, newer):
        return False
    if Kind.EVENT in (one.kind, other.kind) and one.valid_from.date() != other.valid_from.date():
        return False
    if first.terms == second.terms:
        return bool(first.terms)
    # A paraphrase merges only where it was already judged to agree, and nothing stands out as new in it.
    agreed = other.id in one.supporting and (one.value or "").casefold() == (other.value or "").casefold()
    return agreed and likeness >= _SAME_MEANING and len(set(first.terms) ^ set(second.terms)) <= 2


def repeats(older: Row, newer: Row, first: Gist, second: Gist, likeness: float) -> bool:
    """Returns whether they are two occasions of one activity."""
    if (older.record.kind, newer.record.kind) != (Kind.EVENT, Kind.EVENT) or not _same_voice(older, newer):
        return False
    shared, fewer = len(set(first.terms) & set(second.terms)), min(len(set(first.terms)), len(set(second.terms)))
    return shared > 0 and (first.terms == second.terms or (likeness >= _SAME_ACTIVITY and 3 * shared >= 2 * fewer))


def _same_voice(older: Row, newer: Row) -> bool:
    """Returns whether they have the same speaker, subject, polarity and mood."""
    one, other = claim_in(older), claim_in(newer)
    return (older.record.name, one.who, one.negated, one.mood) == (
        newer.record.name, other.who, other.negated, other.mood
    )  # fmt: skip


def _clash(older: Row, newer: Row) -> bool:
    """Returns whether the caller has told them apart by their metadata."""
    theirs = newer.record.metadata
    return any(theirs.get(name, value) != value for name, value in older.record.metadata.items())
