"""Builds and searches an index from rows, with no store."""

from datetime import UTC, datetime

from engrain.index.scope import ScopeIndex
from engrain.index.vectors import quantise
from engrain.search.query import Filters, Query
from engrain.search.search import search
from engrain.store.protocol import IndexRow
from engrain.text.analysis import analyse
from engrain.text.passages import passages

NOW = datetime(2025, 9, 1, 12, tzinfo=UTC)


def micros(moment):
    return int(datetime.fromisoformat(moment).replace(tzinfo=UTC).timestamp()) * 1_000_000


def row(seq, text, embedder=None, *, name=None, **fields):
    at = fields.pop("at", micros("2025-01-01") + seq * 60_000_000)
    pieces = [text[start:end] for start, end in passages(text)]
    usual = IndexRow(
        seq=seq,
        level="message",
        kind="fact",
        status="active",
        role="user",
        session=0,
        at=at,
        at_offset=0,
        occurred_from=None,
        occurred_to=None,
        valid_from=at,
        valid_to=None,
        expires=None,
        importance=0.5,
        terms=analyse(text, name),
        vectors=quantise(embedder.embed(pieces)).tobytes() if embedder else None,
    )
    return usual._replace(**fields)


def index_of(rows):
    index = ScopeIndex()
    if rows:
        index.put(rows)
    return index


def matches(index, text, embedder=None, *, limit=10, **filters):
    vector = quantise(embedder.embed([text]))[0] if embedder else None
    return search(index, Query(text=text, now=NOW, vector=vector), Filters(present=NOW, **filters), limit)


def seqs(index, text, embedder=None, **options):
    return [match.seq for match in matches(index, text, embedder, **options)]
