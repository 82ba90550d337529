"""Turns gold histories into indexes and queries, as the write path would, without a store."""

import json
import lzma
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import Any

from engrain.index.scope import ScopeIndex
from engrain.index.vectors import quantise
from engrain.models.protocols import Embedder
from engrain.search.intent import wording_to_embed
from engrain.search.query import Query
from engrain.store.protocol import IndexRow
from engrain.text.analysis import analyse
from engrain.text.dates import occurred
from engrain.text.overviews import subject_of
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
    stale: frozenset[int] = frozenset()
    """The seqs of older statements of what the latest evidence says."""


def read_lines(path: Path) -> Iterator[dict[str, Any]]:
    with (lzma.open if path.suffix == ".xz" else open)(path, "rt", encoding="utf-8") as lines:
        yield from map(json.loads, lines)


def moment(text: str | None) -> datetime:
    return datetime.fromisoformat(text or "2024-01-01").replace(tzinfo=UTC)


# Most messages stand in many cases.
_analysed, _occurred = cache(analyse), cache(occurred)


@cache
def _tells_of_time(text: str) -> bool:
    return occurred(text, moment(None)) is not None


@cache
def _vectors(text: str, embedder: Embedder) -> bytes:
    return quantise(embedder.embed([text[start:end] for start, end in passages(text)])).tobytes()


def build_index(messages: Sequence[Message], embedder: Embedder) -> ScopeIndex:
    """Numbers the messages from 1. One without a role is a remembered fact."""
    sessions: dict[str | None, int] = {None: 0}
    rows = []
    for seq, message in enumerate(messages, 1):
        text, said, role = message["content"].strip(), moment(message.get("at")), message.get("role")
        at = int(said.timestamp()) * 1_000_000
        days = _occurred(text, said) if _tells_of_time(text) else None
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
                terms=_analysed(text, message.get("name")),
                vectors=_vectors(text, embedder),
            )
        )
    index = ScopeIndex()
    index.put(rows)
    index.instructions = index.locate([seq for seq, message in enumerate(messages, 1) if message.get("instruction")])
    return index


def make_cases(
    source: str, fold: int, messages: Sequence[Message], questions: Sequence[Message], embedder: Embedder
) -> list[Case]:
    index = build_index(messages, embedder)
    seqs = {message["id"]: seq for seq, message in enumerate(messages, 1)}
    end = max(message.get("at") or "" for message in messages)
    wordings = [wording_to_embed(subject_of(question["query"]), index.speakers) for question in questions]
    vectors = quantise(embedder.embed(wordings))
    return [
        Case(
            source,
            fold,
            index,
            Query(text=question["query"], now=moment(question.get("at") or end), vector=vector),
            frozenset(seqs[id] for id in question["evidence"]),
            frozenset(seqs[id] for id in question.get("old", ())),
        )
        for question, vector in zip(questions, vectors, strict=True)
    ]
