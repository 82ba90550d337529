"""`Hit.score` is a chance of relevance on every path, with any embedder, and hits are in its order."""

import numpy as np
import pytest

from engrain import Memory
from engrain.errors import ModelError
from engrain.index import calibration
from engrain.index.vectors import quantise

NOTES = [
    "I rest my pizza dough overnight.",
    "The pizza oven needs an hour to heat.",
    "I live in Leeds.",
    "My brother is learning the cello.",
    "Our printer keeps jamming.",
    "I moved to Bristol last week.",
]


class Narrow:
    """The default embedder, with all cosines squeezed above 0.8, as some models' are."""

    name = "narrow"

    def __init__(self, embedder):
        self._embedder = embedder
        self.failing = False

    def embed(self, texts):
        if self.failing and len(texts) > 1:
            raise ModelError("Too many requests.")
        return np.hstack([self._embedder.embed(texts), np.full((len(texts), 400), 0.1)])


def filled(memory):
    for day, text in enumerate(NOTES, 1):
        memory.retain([{"role": "user", "content": text, "at": f"2025-01-0{day}"}])
    return memory


def test_hits_are_in_the_order_of_their_scores_on_every_path(real_memory):
    filled(real_memory).tend()
    paths = [
        {},
        {"deep": True},
        {"related": 2},
        {"weights": {"recency": 5, "importance": 5}},
        {"weights": {"keyword": 0}},
    ]
    for options in paths:
        for query in ("pizza", "Where do I live?", "Tell me about myself"):
            scores = [hit.score for hit in real_memory.recall(query, **options)]
            assert scores == sorted(scores, reverse=True), (query, options)
            assert 0 <= scores[-1] <= scores[0] <= 1


def test_a_search_by_vector_scores_like_any_other(real_memory):
    filled(real_memory)
    for options in ({}, {"weights": {"keyword": 0}}):
        first, *others = real_memory.recall("Who is learning the cello?", **options)
        assert first.score > 0.4
        assert max(hit.score for hit in others) < 0.1


def test_the_gate_and_the_scores_do_not_depend_on_the_embedders_range(real_memory, default_embedder, clock):
    with Memory(":memory:", embedder=Narrow(default_embedder), clock=clock) as narrow:
        filled(real_memory), filled(narrow)
        for query in ("How do I prune old docker images?", "Explain the offside rule"):
            assert narrow.context(query).text == ""
        for query in ("Which instrument does my sibling play?", "baking bread"):
            usual, squeezed = (memory.recall(query)[0] for memory in (real_memory, narrow))
            assert (squeezed.record.text, squeezed.score) == (usual.record.text, pytest.approx(usual.score, abs=0.15))


def test_a_calibration_that_fails_is_reported_and_tried_again(default_embedder, caplog):
    with Memory(":memory:", embedder=(embedder := Narrow(default_embedder))) as memory:
        filled(memory)
        embedder.failing = True
        assert NOTES[3] in [hit.record.text for hit in memory.recall("cello", limit=2)]
        assert "cannot be calibrated" in caplog.text
        embedder.failing = False
        assert memory.context("Explain the offside rule").text == ""


def test_the_default_embedder_is_its_own_scale(default_embedder):
    probes = (quantise(default_embedder.embed(texts)) for texts in (calibration.QUESTIONS, calibration.STATEMENTS))
    measured = calibration.Calibration.of(*probes)
    assert (measured.gain, measured.passage_shift) == pytest.approx((1, 0), abs=0.03)
