"""Needs the `transformers` extra, which is also the reference for models that run here without it."""

import numpy as np
import pytest

from engrain.errors import ModelUnavailable
from engrain.models.hub import MULTILINGUAL_EMBEDDER, model_files
from engrain.models.resolve import resolve_embedder

pytest.importorskip("sentence_transformers")

TEXTS = ["I live in Berlin.", "Ich wohne in Berlin.", "私はベルリンに住んでいます。", "The build failed. " * 100]


def test_multilingual_gives_the_vectors_that_pytorch_gives():
    ours = resolve_embedder("multilingual").embed(TEXTS)
    embedder = resolve_embedder(f"sentence-transformers:{MULTILINGUAL_EMBEDDER}")
    theirs = embedder.embed(TEXTS)
    assert np.allclose(ours, theirs / np.linalg.norm(theirs, axis=1, keepdims=True), atol=1e-4)
    assert np.allclose(embedder.embed_query(TEXTS[0]), theirs[0], atol=1e-4)
    assert ours[0] @ ours[2] > 0.9 > 0.3 > ours[0] @ ours[3]


def test_a_copy_of_the_multilingual_model_keeps_its_name():
    folder, _ = model_files(MULTILINGUAL_EMBEDDER, 60)
    assert resolve_embedder(folder).name == resolve_embedder("multilingual").name


def test_a_folder_with_no_model_is_named(tmp_path):
    with pytest.raises(ModelUnavailable, match="Could not load"):
        resolve_embedder(f"sentence-transformers:{tmp_path}").embed(TEXTS)
