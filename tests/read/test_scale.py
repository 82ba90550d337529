"""The ways of searching that very large scopes use give the hits of the plain one."""

import random

import numpy as np
import pytest
from support.fakes import HashEmbedder
from support.shorthand import texts, user

from engrain import Memory
from engrain.api.memory import scope_of
from engrain.index.remote import RemoteVectors

WORDS = [a + b + c for a in "bdfgk" for b in ("ar", "ul", "ix", "om") for c in ("n", "p", "t", "v", "z")]


def chat(count):
    rng = random.Random(1)
    return [
        {
            "role": "assistant",
            "id": number,
            "session": number // 20,
            "content": " ".join(rng.sample(WORDS, 6) * rng.choice([1, 1, 30])),
        }
        for number in range(count)
    ]


QUERIES = [" ".join(random.Random(seed).sample(WORDS, 3)) for seed in range(12)]


def ranked(memory):
    hits = [memory.recall(query) for query in QUERIES]
    return [[hit.refs for hit in each] for each in hits], [hit.score for each in hits for hit in each]


def test_both_databases_give_the_same_hits(postgres_url, clock):
    results = []
    for location in (":memory:", postgres_url):
        with Memory(location, embedder=HashEmbedder(), clock=clock) as memory:
            memory.retain(chat(200))
            results.append(ranked(memory))
    assert results[0] == results[1]


def test_vectors_past_the_budget_stay_in_pgvector(postgres_url, clock):
    with (
        Memory(postgres_url, embedder=HashEmbedder(), clock=clock) as roomy,
        Memory(postgres_url, embedder=HashEmbedder(), clock=clock, settings={"index_megabytes": 0}) as tight,
    ):
        roomy.retain(chat(200))
        (expected, scores), (found, remote_scores) = ranked(roomy), ranked(tight)
        assert (found, remote_scores) == (expected, pytest.approx(scores, abs=1e-3))
        with scope_of(tight).index() as index:
            assert isinstance(index.vectors, RemoteVectors)
            fetched = index.vectors.directions(np.array([7, 3]))
        with scope_of(roomy).index() as index:
            assert fetched == pytest.approx(index.vectors.directions(np.array([7, 3])), abs=1e-5)
        (record,) = roomy.retain([user("a heron by the weir")]).messages
        assert texts(tight.recall("heron weir", weights={"keyword": 0}))[0] == record.text
        roomy.erase(record.id)
        assert record.text not in texts(tight.recall("heron weir"))


def test_comparing_signs_first_loses_next_to_nothing(monkeypatch, clock):
    with Memory(":memory:", embedder=HashEmbedder(384), clock=clock) as memory:
        memory.retain(chat(1500))
        exact, _ = ranked(memory)
        monkeypatch.setattr("engrain.index.vectors._MOST_SCANNED", 0)
        monkeypatch.setattr("engrain.index.vectors._RESCORED", 200)
        estimated, _ = ranked(memory)
    assert sum(len(set(one) & set(other)) for one, other in zip(exact, estimated, strict=True)) >= 0.98 * 10 * len(
        QUERIES
    )
