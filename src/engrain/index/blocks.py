"""A block: what the index holds for one range of seqs, in the form in which it is stored.

It depends on no row outside its range. So any block can be dropped or made again by itself, and what is worked out
across rows is left to `assembly`.
"""

import json
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray
from zlib_ng.zlib_ng import crc32

from engrain.index.scope import ScopeIndex
from engrain.index.tables import KINDS, LEVELS, ROLES, STATUSES, Passages, Records
from engrain.index.vectors import Int8s
from engrain.store.protocol import IndexRow
from engrain.text import analysis

Block = dict[str, NDArray[Any]]
"""Arrays by name. Records, passages and speakers are numbered from 1, as in an index of these rows alone."""

RECORD_COLUMNS = [name for name, _ in Records.COLUMNS]
PASSAGE_COLUMNS = [name for name, _ in Passages.COLUMNS if name != "novel"]

# Raise it when the same rows come to give another block. Stored ones are then made again.
_EDITION = 3
LAYOUT = crc32(
    json.dumps([_EDITION, analysis.VERSION, RECORD_COLUMNS, PASSAGE_COLUMNS, LEVELS, KINDS, STATUSES, ROLES]).encode()
)

WITHOUT_MATRIX = 1
"""How many parts hold all of a block but its whole vectors, which are three quarters of it."""
ALL_PARTS = 2**30

_DENSE = ("digest", "postings", "signs", "scale")
# So many bytes of vectors are read, checked and copied within the processor's cache.
_MOST_PART_BYTES = 2**19
_ALIGNMENT = 8
# Sorting the terms of rows takes eight times the memory of what is kept.
_PUT_AT_ONCE = 1024


class Damaged(Exception):
    """What was read is not what was stored."""


def block_of(given: Iterable[IndexRow]) -> Block | None:
    """Returns the block of some rows, given in order of `seq`, or `None` if there are none."""
    index, rest = ScopeIndex(), iter(given)
    while rows := list(islice(rest, _PUT_AT_ONCE)):
        index.put(rows)
    if index.records.size == 1:
        return None
    block = {name: getattr(index.records, name)[1:] for name in RECORD_COLUMNS}
    block |= {name: getattr(index.passages, name)[1:] for name in PASSAGE_COLUMNS}
    names = list(index.speakers)[1:]
    block["names"] = np.frombuffer(b"".join(names), np.uint8)
    block["name_ends"] = np.cumsum([len(name) for name in names], dtype=np.int64)
    block["session_firsts"], block["session_lasts"] = index.sittings.ends()
    block["terms"], block["uses"], block["postings"] = index.postings.packed()
    if index.vectors is not None:
        block |= {name: getattr(index.vectors, name)[1:] for name, _ in index.vectors.COLUMNS}
        block["dimensions"] = np.array([index.vectors.dimensions])
    return block


def encode(block: Block) -> list[bytes]:
    """Returns the parts of a block: all but its whole vectors, and then those."""
    arrays = {name: [array] if name in _DENSE else _shrunk(array) for name, array in block.items() if name != "matrix"}
    listed = {name: (len(block[name]), [(a.dtype.str, a.shape) for a in each]) for name, each in arrays.items()}
    header = json.dumps(listed).encode()
    pieces = (len(header).to_bytes(8), header, *(array.tobytes() for each in arrays.values() for array in each))
    parts = [sealed(b"".join(piece + bytes(-len(piece) % _ALIGNMENT) for piece in pieces))]
    if (matrix := block.get("matrix")) is not None:
        rows = max(_MOST_PART_BYTES // matrix.shape[1], 1)
        parts += [sealed(matrix[start : start + rows].tobytes()) for start in range(0, len(matrix), rows)]
    return parts


def decode(parts: Iterable[bytes]) -> tuple[Block, Iterator[Int8s]]:
    """Returns the block that had these parts, though its integers may be narrower, or raises `Damaged`.

    Its whole vectors come apart, some rows at a time. They are read as they are asked for, and may raise it too.
    """
    parts = iter(parts)
    data = unsealed(next(parts, b""))
    end, block = 8 + int.from_bytes(data[:8]), {}
    for name, (length, listed) in json.loads(bytes(data[8:end])).items():
        arrays = []
        for dtype, shape in listed:
            start = end + -end % _ALIGNMENT
            arrays.append(np.ndarray(shape, dtype, data, start))
            end = start + arrays[-1].nbytes
        block[name] = _expanded(length, *arrays)
    return block, _matrix(block, parts)


def sealed(data: bytes) -> bytes:
    """Returns the bytes with their checksum, as neither database is sure to keep one."""
    return data + crc32(data).to_bytes(4)


def unsealed(stored: bytes) -> memoryview:
    """Returns what was given to `sealed`, or raises `Damaged`."""
    data = memoryview(stored)[:-4]
    if not data or crc32(data).to_bytes(4) != stored[-4:]:
        raise Damaged
    return data


def _matrix(block: Block, parts: Iterable[bytes]) -> Iterator[Int8s]:
    left, dimensions = len(block["scale"]), int(block["dimensions"][0])
    for part in map(unsealed, parts):
        rows, rest = divmod(len(part), dimensions)
        if rest or rows > left:
            raise Damaged
        yield np.frombuffer(part, np.int8).reshape(rows, dimensions)
        left -= rows
    if left:
        raise Damaged


def _shrunk(column: NDArray[Any]) -> list[NDArray[Any]]:
    """Returns the smallest of these: its one value; itself, as narrow as it can be; its values and a code for each row.

    A compressor would save more, but takes several times as long to undo.
    """
    values, codes = np.unique(column, return_inverse=True)
    if len(values) <= 1:
        return [values]
    if column.dtype.kind == "i" and values[0] >= 0:
        column = column.astype(np.min_scalar_type(values[-1]))
    codes = codes.astype(np.min_scalar_type(len(values)))
    return [values, codes] if values.nbytes + codes.nbytes < column.nbytes else [column]


def _expanded(length: int, values: NDArray[Any], codes: NDArray[Any] | None = None) -> NDArray[Any]:
    if codes is not None:
        return values.take(codes)
    return values if len(values) == length else values.repeat(length)
