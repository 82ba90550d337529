"""Stores of a thousand to a million messages of real text, with their facts.

The first 10,000 messages go through `retain`. Reading and embedding a million would take hours, so the rest repeat
those in new sessions, each with the facts that were read from it. They are put straight into the store, with their
vectors perturbed.
"""

import argparse
import io
import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from datetime import timedelta
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from common import Message, cached_embedder, messages, parser, retain

from engrain import Level, Memory
from engrain.core import keys
from engrain.index.upkeep import Upkeep
from engrain.index.vectors import quantise
from engrain.records import revised
from engrain.store.protocol import Row, Turn
from engrain.store.sqlite import SqliteStore
from engrain.write.row_keys import keys_of
from engrain.write.transaction import new_id

SIZES = (1000, 10_000, 100_000, 1_000_000)
READ, BATCH, SCOPE = 10_000, 1000, "default"
_APART = timedelta(days=70)
_TIMES = ("at", "valid_from", "valid_to")


def sized_parser(description: str | None) -> argparse.ArgumentParser:
    arguments = parser(description)
    arguments.add_argument("--messages", type=int, choices=SIZES[1:], default=SIZES[-1], help="the largest store")
    arguments.add_argument("--stores", type=Path, help="a folder that keeps the stores between runs")
    return arguments


@contextmanager
def stores(options: argparse.Namespace) -> Iterator[dict[int, Path]]:
    """Yields a store of each size. Those that are not kept already are made, each from the one before."""
    with TemporaryDirectory() as temporary:
        (folder := options.stores or Path(temporary)).mkdir(exist_ok=True)
        paths = {size: folder / f"{size}.db" for size in SIZES if size <= options.messages}
        for stored, size in pairwise([0, *paths]):
            if not paths[size].exists():
                with TemporaryDirectory(dir=folder) as drafts:
                    draft = Path(drafts, "draft.db")
                    if stored:
                        shutil.copy(paths[stored], draft)
                    if size <= READ:
                        _read(draft, messages(options.data, size)[stored:], options.cache)
                    else:
                        _repeat(draft, paths[READ], range(stored // READ, size // READ))
                    draft.rename(paths[size])
        yield paths


def _read(path: Path, said: list[Message], cache: Path | None) -> None:
    with cached_embedder(cache) as embedder, Memory(path, embedder=embedder) as memory:
        for start in range(0, len(said), BATCH):
            retain(memory, said[start : start + BATCH])


def _repeat(path: Path, originals: Path, rounds: range) -> None:
    with closing(SqliteStore(str(originals))) as store, store.read(SCOPE) as reader:
        rows = reader.rows(reader.seqs(level=(Level.MESSAGE, Level.FACT)))
        indexed = reader.indexed([row.seq for row in rows])
        filed = [set(keys_of(store, row)) - {keys.lineage(store, row.lineage)} for row in rows]
    with closing(SqliteStore(str(path))) as store:
        space = store.space()
        vectors = np.frombuffer(b"".join(entry.vectors for entry in indexed), np.int8).reshape(-1, space.dimensions)
        for number in rounds:
            noise = np.random.default_rng(number).integers(-12, 13, vectors.shape, np.int16)
            moved = io.BytesIO(quantise(vectors + noise).tobytes())
            with store.write(SCOPE) as writer:
                copies = _copies(store, rows, number, writer.last_seq() + 1)
                for copy, entry in zip(copies, indexed, strict=True):
                    copy.terms = entry.terms
                writer.insert(copies)
                versions = [copy for copy in copies if copy.lineage != copy.record.id]
                writer.file([(keys.lineage(store, copy.lineage), copy.seq) for copy in versions])
                writer.file(sorted((key, copy.seq) for copy, own in zip(copies, filed, strict=True) for key in own))
                said = [copy for copy in copies if copy.record.level is Level.MESSAGE]
                writer.put_turns(
                    [Turn(row.session_key, row.seq, store.key(row.record.id), None, row.seq) for row in said]
                )
                lengths = (len(entry.vectors) for entry in indexed)
                writer.put_vectors(space, {row.seq: moved.read(n) for row, n in zip(copies, lengths, strict=True)})
        if problems := Upkeep(store).catch_up(SCOPE, patience=1):
            raise SystemExit(problems[0])


def _copies(store: SqliteStore, rows: list[Row], number: int, first_seq: int) -> list[Row]:
    """Returns the rows as they would be had they been said in a later round, from that seq on."""
    ids = {row.record.id: new_id() for row in rows}
    seqs = {row.seq: seq for seq, row in enumerate(rows, first_seq)}
    copies = []
    for row in rows:
        record = row.record
        session = record.session and f"{number}/{record.session}"
        times = {name: time + number * _APART for name in _TIMES if (time := getattr(record, name))}
        copies.append(
            replace(
                row,
                record=revised(
                    record, id=ids[record.id], session=session, superseded_by=ids.get(record.superseded_by), **times
                ),
                lineage=ids[row.lineage],
                session_key=row.session_key and store.key("session", session),
                supports=[each._replace(seq=seqs[each.seq], id=ids[each.id]) for each in row.supports],
            )
        )
    return copies
