"""The real local models."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from engrain.errors import ModelUnavailable
from engrain.models.hub import DEFAULT_EMBEDDER, DEFAULT_RERANKER, model_files
from engrain.models.resolve import resolve_embedder, resolve_reranker

TEXTS = ["I live in Berlin.", "My home is in Germany's capital.", "The build failed."]


@pytest.fixture(scope="module")
def embedder():
    return resolve_embedder("default")


@pytest.fixture(scope="module")
def reranker():
    return resolve_reranker("default")


@pytest.fixture
def copy(tmp_path):
    folder, weights = model_files(DEFAULT_EMBEDDER, 60)
    for path in (weights, folder / "tokenizer.json"):
        shutil.copy(path, tmp_path)
    return tmp_path


def set_pooling(folder, **settings):
    (folder / "1_Pooling").mkdir()
    (folder / "1_Pooling/config.json").write_text(json.dumps(settings))


def test_like_meanings_get_like_vectors(embedder):
    home, paraphrase, other = embedder.embed(TEXTS)
    assert home @ paraphrase > 0.5 > 0.2 > home @ other


def test_any_text_gets_a_unit_vector(embedder):
    vectors = embedder.embed(["", " ", "\x00", "half an emoji \ud83d", "word " * 5000, "東京"])
    assert np.linalg.norm(vectors, axis=1) == pytest.approx(1, abs=1e-5)
    assert len(embedder.embed([])) == 0


def test_threads_may_share_an_embedder_from_its_first_use(embedder):
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(resolve_embedder("default").embed, [TEXTS] * 8))
    assert all(np.array_equal(result, embedder.embed(TEXTS)) for result in results)


def test_a_copy_of_the_default_model_is_the_default_model(embedder, copy):
    assert {resolve_embedder(spec).name for spec in (copy, str(copy), f"onnx:{copy}")} == {embedder.name}
    assert np.array_equal(resolve_embedder(copy).embed(TEXTS), embedder.embed(TEXTS))


@pytest.mark.parametrize("file", ["model_quantized.onnx", "tokenizer.json"])
def test_one_changed_byte_makes_another_model(embedder, copy, file):
    content = bytearray((copy / file).read_bytes())
    content[len(content) // 2] ^= 1
    (copy / file).write_bytes(content)
    assert resolve_embedder(copy).name != embedder.name


def test_other_pooling_makes_another_model(embedder, copy):
    set_pooling(copy, pooling_mode_cls_token=True, pooling_mode_mean_tokens=False)
    other = resolve_embedder(copy)
    assert other.name != embedder.name
    assert other.embed(TEXTS)[0] @ embedder.embed(TEXTS)[0] < 0.9


@pytest.mark.parametrize(
    ("damage", "cure"),
    [
        (lambda folder: set_pooling(folder, pooling_mode_lasttoken=True), "sentence-transformers:MODEL"),
        (lambda folder: (folder / "tokenizer.json").unlink(), "needs tokenizer.json"),
        (lambda folder: (folder / "model_quantized.onnx").write_text("version git-lfs"), "fetch it again"),
        (lambda folder: (folder / "config.json").write_text("{"), "Fetch it again"),
        (
            lambda folder: (folder / "model_quantized.onnx").rename(folder / "model.safetensors"),
            "sentence-transformers:MODEL",
        ),
    ],
)
def test_an_unusable_folder_names_the_cure(copy, damage, cure):
    damage(copy)
    with pytest.raises(ModelUnavailable, match=cure):
        resolve_embedder(copy).embed(TEXTS)


def test_the_original_model_agrees_with_its_quantised_default(embedder):
    original = resolve_embedder("onnx:sentence-transformers/all-MiniLM-L6-v2").embed(TEXTS)
    assert (original * embedder.embed(TEXTS)).sum(axis=1).min() > 0.97


def test_the_reranker_gives_the_scores_on_its_model_card(reranker):
    passages = [
        "Berlin had a population of 3,520,031 registered inhabitants in an area of 891.82 square kilometers.",
        "Berlin is well known for its museums.",
    ]
    assert reranker.score("How many people live in Berlin?", passages) == pytest.approx([8.607, -4.320], abs=0.01)
    assert reranker.score("Anything?", []) == []


def test_a_long_query_leaves_room_for_the_text(reranker):
    home, other = reranker.score("Where do I live? " * 300, ["I live in Berlin.", "The build failed. " * 300])
    assert home > other + 1


def test_a_model_in_the_wrong_role_is_named():
    with pytest.raises(ModelUnavailable, match="cross-encoder"):
        resolve_reranker(f"onnx:{DEFAULT_EMBEDDER}").score("Where?", TEXTS)
    with pytest.raises(ModelUnavailable, match="embedding model"):
        resolve_embedder(f"onnx:{DEFAULT_RERANKER}").embed(TEXTS)
