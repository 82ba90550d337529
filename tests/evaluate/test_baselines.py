import sqlite3
from contextlib import closing
from datetime import UTC, datetime

import numpy as np
import pytest
from support.fakes import HashEmbedder

from engrain import EngrainError, Memory
from engrain.evaluate.baselines import Packer, bm25, fused, nearest
from engrain.evaluate.cache import CachedEmbedder
from engrain.text import block
from engrain.write.messages.parse import Message


def test_bm25_prefers_rare_words_and_short_texts():
    rank = bm25(["red kite flying high today", "red kite", "red boat", "green boat", "blue lake"], depth=10)
    assert rank("kites") == [1, 0]
    assert rank("red lake") == [4, 1, 2, 0]


def test_a_long_text_is_as_near_as_its_best_passage():
    texts = ["kayak hire prices", "Filler about the weather goes on. " * 15 + "\n" + "Kayak. " * 70, "soup"]
    with CachedEmbedder(HashEmbedder()) as embedder:
        assert nearest(texts, embedder, depth=2)("kayak") == [1, 0]


def test_fusion_adds_reciprocal_ranks():
    # 1/62 + 1/62, then 1/61, then 1/63 + nothing.
    assert fused([[7, 8, 9], [6, 8]]) == [8, 7, 6, 9]


def test_the_packer_passes_over_what_does_not_fit():
    messages = [Message(role="user", text=text) for text in ("short", "long " * 20, "brief")]
    expected = block.wrap(["2025-01-02 user: short", "2025-01-02 user: brief"])
    assert Packer(messages, datetime(2025, 1, 2, tzinfo=UTC), len).pack([2, 1, 0], len(expected)) == expected


def test_the_cache_embeds_a_text_once_for_each_model(tmp_path):
    model, other = HashEmbedder(), HashEmbedder(dimensions=8)
    for _ in range(2):
        with CachedEmbedder(model, tmp_path / "cache") as cached:
            vectors = cached.embed(["a", "b", "a"])
    assert model.embedded == ["a", "b"]
    assert np.allclose(vectors, model.embed(["a", "b", "a"]), atol=1e-3)
    with CachedEmbedder(other, tmp_path / "cache") as cached:
        assert cached.embed(["a"]).shape == (1, 8)


def test_a_query_is_cached_apart_if_the_model_treats_it_apart():
    model = HashEmbedder()
    model.embed_query = lambda text: model.embed([f"query {text}"])[0]
    with CachedEmbedder(model) as cached:
        assert not np.allclose(cached.embed(["a"])[0], cached.embed_query("a"))


def test_other_files_are_refused_as_a_cache(tmp_path):
    Memory(tmp_path / "store.db", embedder="none").close()
    (tmp_path / "notes.txt").write_text("Not a database at all.")
    for name in ("store.db", "notes.txt", "missing/cache"):
        with pytest.raises(EngrainError, match="vector cache"):
            CachedEmbedder(HashEmbedder(), tmp_path / name)
    with closing(sqlite3.connect(tmp_path / "store.db")) as db:
        assert not db.execute("SELECT 1 FROM sqlite_master WHERE name = 'vectors'").fetchall()
