"""Turns gold histories into indexes and queries, as the write path would, without a store."""

import hashlib
import json
import lzma
import sqlite3
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np

from engrain.index.scope import ScopeIndex
from engrain.index.vectors import quantise
from engrain.models.onnx import OnnxEmbedder
from engrain.search.intent import wording_to_embed
from engrain.search.query import Query
from engrain.store.protocol import IndexRow
from engrain.text.analysis import analyse
from engrain.text.dates import occurred
from engrain.text.passages import passages

Message = dict[str, Any]


@dataclass
class Case:
    """A query over an index, and the seqs that answer it: none, if nothing should be found."""

    source: str
    fold: int
    """Cases of one fold are held out together."""
    index: ScopeIndex
    query: Query
    evidence: frozenset[int]


class VectorCache:
    """The default embedder's vectors, kept in a SQLite file."""

    def __init__(self, path: Path) -> None:
        self._embedder = OnnxEmbedder()
        self._db = sqlite3.connect(path, timeout=120)
        self._db.execute("create table if not exists vectors(key blob primary key, vector blob not null)")

    def holds(self, text: str) -> bool:
        return self._read(text) is not None

    def embed(self, texts: Sequence[str]) -> np.ndarray:
        found = {text: self._read(text) for text in texts}
        if missing := [text for text, blob in found.items() if blob is None]:
            blobs = [vector.tobytes() for vector in self._embedder.embed(missing).astype(np.float16)]
            found.update(zip(missing, blobs, strict=True))
            with self._db:
                entries = zip(map(self._key, missing), blobs, strict=True)
                self._db.executemany("insert or ignore into vectors values (?, ?)", entries)
        return quantise([np.frombuffer(found[text], np.float16) for text in texts])

    def _read(self, text: str) -> bytes | None:
        row = self._db.execute("select vector from vectors where key = ?", (self._key(text),)).fetchone()
        return row[0] if row else None

    def _key(self, text: str) -> bytes:
        return hashlib.blake2b(f"{self._embedder.name}\n{text}".encode(), digest_size=16).digest()


def read_lines(path: Path) -> Iterator[dict[str, Any]]:
    with (lzma.open if path.suffix == ".xz" else open)(path, "rt", encoding="utf-8") as lines:
        yield from map(json.loads, lines)


def moment(text: str | None) -> datetime:
    return datetime.fromisoformat(text or "2024-01-01").replace(tzinfo=UTC)


def build_index(messages: Sequence[Message], cache: VectorCache | None) -> ScopeIndex:
    """Numbers the messages from 1. One without a role is a remembered fact."""
    sessions: dict[str | None, int] = {None: 0}
    rows = []
    for seq, message in enumerate(messages, 1):
        text, said, role = message["content"].strip(), moment(message.get("at")), message.get("role")
        at = int(said.timestamp()) * 1_000_000
        days = occurred(text, said)
        pieces = [text[start:end] for start, end in passages(text)]
        rows.append(
            IndexRow(
                seq=seq,
                level="message" if role else "fact",
                kind="fact",
                status="active",
                role=role,
                session=sessions.setdefault(message.get("session"), len(sessions)),
                at=at,
                at_offset=0,
                occurred_from=days[0].toordinal() if days else None,
                occurred_to=days[1].toordinal() if days else None,
                valid_from=at,
                valid_to=None,
                expires=None,
                importance=0.5,
                terms=analyse(text, message.get("name")),
                vectors=cache.embed(pieces).tobytes() if cache else None,
            )
        )
    index = ScopeIndex()
    index.put(rows)
    return index


def make_cases(
    source: str, fold: int, messages: Sequence[Message], questions: Sequence[Message], cache: VectorCache | None
) -> list[Case]:
    index = build_index(messages, cache)
    seqs = {message["id"]: seq for seq, message in enumerate(messages, 1)}
    end = max(message.get("at") or "" for message in messages)
    wordings = [wording_to_embed(question["query"], index.speakers) for question in questions]
    vectors = cache.embed(wordings) if cache else [None] * len(questions)
    return [
        Case(
            source,
            fold,
            index,
            Query(text=question["query"], now=moment(question.get("at") or end), vector=vector),
            frozenset(seqs[id] for id in question["evidence"]),
        )
        for question, vector in zip(questions, vectors, strict=True)
    ]
