"""A block: what the index holds for one range of seqs, in the form in which it is stored.

It depends on no row outside its range. So any block can be dropped or made again by itself, and what is worked out
across rows is left to `assembly`.
"""

import json
import sys
import zlib
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from engrain.index.scope import ScopeIndex
from engrain.index.tables import KINDS, LEVELS, ROLES, STATUSES, Passages, Records
from engrain.store.protocol import IndexRow
from engrain.text import analysis

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

Block = dict[str, NDArray[Any]]
"""Arrays by name. Records, passages and speakers are numbered from 1, as in an index of these rows alone."""

RECORD_COLUMNS = [name for name, _ in Records.COLUMNS if name not in ("before", "after", "sitting")]
PASSAGE_COLUMNS = [name for name, _ in Passages.COLUMNS if name != "novel"]

# Raise it when the same rows come to give another block. Stored ones are then made again.
_EDITION = 1
LAYOUT = zlib.crc32(
    json.dumps([_EDITION, analysis.VERSION, RECORD_COLUMNS, PASSAGE_COLUMNS, LEVELS, KINDS, STATUSES, ROLES]).encode()
)

WITHOUT_MATRIX = 2
"""How many parts hold all of a block but its whole vectors, which are three quarters of it."""
ALL_PARTS = 2**15

# Both databases refuse a value of a gigabyte.
_MOST_PART_BYTES = 2**26


class Damaged(Exception):
    """What was read is not what was stored."""


def block_of(given: Iterable[IndexRow]) -> Block | None:
    """Returns the block of some rows, given in order of `seq`, or `None` if there are none."""
    if not (rows := list(given)):
        return None
    index = ScopeIndex()
    index.put(rows)
    block = {name: getattr(index.records, name)[1:] for name in RECORD_COLUMNS}
    block |= {name: getattr(index.passages, name)[1:] for name in PASSAGE_COLUMNS}
    names = list(index.speakers)[1:]
    block["names"] = np.frombuffer(b"".join(names), np.uint8)
    block["name_ends"] = np.cumsum([len(name) for name in names], dtype=np.int64)
    block["terms"], block["uses"], block["postings"] = index.postings.packed()
    if index.vectors is not None:
        block |= {name: getattr(index.vectors, name)[1:] for name, _ in index.vectors.COLUMNS}
        block["dimensions"] = np.array([index.vectors.dimensions])
    return block


def encode(block: Block) -> list[bytes]:
    """Returns the parts of a block: its columns compressed, what does not compress, and then its whole vectors."""
    dense = {name: array for name, array in block.items() if name in ("digest", "postings", "signs", "scale")}
    columns = {name: array for name, array in block.items() if name not in dense and name != "matrix"}
    matrix = block["matrix"].tobytes() if "matrix" in block else b""
    pieces = (matrix[start : start + _MOST_PART_BYTES] for start in range(0, len(matrix), _MOST_PART_BYTES))
    return [sealed(part) for part in (zstd.compress(_joined(columns), 1), _joined(dense), *pieces)]


def decode(parts: Sequence[bytes], *, matrix: bool) -> Block:
    """Returns the block that had these parts, or raises `Damaged`."""
    if len(parts) < WITHOUT_MATRIX:
        raise Damaged
    columns, dense, *pieces = map(unsealed, parts)
    try:
        block = _split(memoryview(zstd.decompress(columns))) | _split(dense)
        if matrix and "dimensions" in block:
            whole = np.frombuffer(pieces[0] if len(pieces) == 1 else b"".join(pieces), np.int8)
            block["matrix"] = whole.reshape(len(block["scale"]), block["dimensions"][0])
    except (ValueError, zstd.ZstdError) as error:
        raise Damaged from error
    return block


def sealed(data: bytes) -> bytes:
    """Returns the bytes with their checksum, as neither database is sure to keep one."""
    return data + zlib.crc32(data).to_bytes(4)


def unsealed(stored: bytes) -> memoryview:
    """Returns what was given to `sealed`, or raises `Damaged`."""
    data = memoryview(stored)[:-4]
    if not data or zlib.crc32(data).to_bytes(4) != stored[-4:]:
        raise Damaged
    return data


def _joined(arrays: Block) -> bytes:
    """Returns a list of the arrays' names, types and shapes, and then their bytes. All are aligned to 8 bytes."""
    listed = json.dumps([(name, array.dtype.str, array.shape) for name, array in arrays.items()]).encode()
    pieces = (len(listed).to_bytes(8), listed, *(array.tobytes() for array in arrays.values()))
    return b"".join(piece + bytes(-len(piece) % 8) for piece in pieces)


def _split(data: memoryview) -> Block:
    end, arrays = 8 + int.from_bytes(data[:8]), {}
    for name, dtype, shape in json.loads(bytes(data[8:end])):
        start = end + -end % 8
        arrays[name] = np.ndarray(shape, dtype, data, start)
        end = start + arrays[name].nbytes
    return arrays
