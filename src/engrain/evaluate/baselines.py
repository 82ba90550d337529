"""Textbook rankings to compare with. They share Engrain's terms, passages and embedder, and none of its ranking."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from datetime import datetime

import numpy as np
from numpy.typing import NDArray

from engrain.evaluate.cache import CachedEmbedder
from engrain.text import block
from engrain.text.passages import passages
from engrain.text.terms import terms
from engrain.write.messages.parse import Message

Ranking = Callable[[str], list[int]]
"""From a query to the positions of the best messages, best first."""

# Lucene's BM25, and the constant of Cormack, Clarke and Büttcher (2009).
_K1, _B = 1.2, 0.75
_FUSION_K = 60


def baselines(messages: Sequence[Message], embedder: CachedEmbedder | None, depth: int) -> dict[str, Ranking]:
    texts = [with_speaker(message) for message in messages]
    keywords = bm25(texts, depth)
    if embedder is None:
        return {"bm25": keywords}
    vectors = nearest(texts, embedder, depth)
    return {"bm25": keywords, "vectors": vectors, "fusion": lambda query: fused([keywords(query), vectors(query)])}


def with_speaker(message: Message) -> str:
    """Questions name people, so a fair rival must know who spoke."""
    return f"{message.name}: {message.text}" if message.name else message.text


def bm25(texts: Sequence[str], depth: int) -> Ranking:
    counts = [Counter(terms(text)) for text in texts]
    lengths = np.array([count.total() for count in counts], float)
    damping = _K1 * (1 - _B + _B * lengths / (lengths.mean() or 1))
    postings = defaultdict(list)
    for position, count in enumerate(counts):
        for term, times in count.items():
            postings[term].append((position, times))

    def rank(query: str) -> list[int]:
        scores = np.zeros(len(texts))
        for term in sorted(postings.keys() & terms(query)):
            holders, times = np.array(postings[term]).T
            rarity = math.log1p((len(texts) - len(holders) + 0.5) / (len(holders) + 0.5))
            scores[holders] += rarity * times / (times + damping[holders])
        return [position for position in _best(scores, depth) if scores[position] > 0]

    return rank


def nearest(texts: Sequence[str], embedder: CachedEmbedder, depth: int) -> Ranking:
    """Ranks the texts by the cosine of each one's best passage, so that long ones are not cut off."""
    pieces = [[text[start:end] for start, end in passages(text)] for text in texts]
    firsts = np.cumsum([0, *map(len, pieces[:-1])])
    vectors = embedder.embed([piece for several in pieces for piece in several])
    return lambda query: _best(np.maximum.reduceat(vectors @ embedder.embed_query(query), firsts), depth)


def fused(rankings: Sequence[Sequence[int]]) -> list[int]:
    """Returns the reciprocal rank fusion of the rankings."""
    scores: dict[int, float] = defaultdict(float)
    for ranking in rankings:
        for rank, position in enumerate(ranking, 1):
            scores[position] += 1 / (_FUSION_K + rank)
    return sorted(scores, key=lambda position: -scores[position])


class Packer:
    """Fills a block like Engrain's with whole messages in rank order, passing over those that no longer fit."""

    def __init__(self, messages: Sequence[Message], now: datetime, count: Callable[[str], int]) -> None:
        self._lines = [
            block.inert(f"{(message.at or now).date()} {message.name or message.role}: {message.text}")
            for message in messages
        ]
        self._tokens = [count(f"{line}\n") for line in self._lines]
        self._times = [message.at or now for message in messages]
        self._frame = count(block.wrap([]))

    def pack(self, ranking: Sequence[int], max_tokens: int) -> str:
        room = max_tokens - self._frame
        chosen = []
        for position in ranking:
            if self._tokens[position] <= room:
                room -= self._tokens[position]
                chosen.append(position)
        chosen.sort(key=lambda position: (self._times[position], position))
        return block.wrap(self._lines[position] for position in chosen) if chosen else ""


def _best(scores: NDArray[np.floating], depth: int) -> list[int]:
    return list(np.argsort(-scores, kind="stable")[:depth].tolist())
