"""Fits the emotion weights on EmoBank by ridge regression, and prints their cross-validated Pearson r."""

import argparse
import json
import lzma
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg

from engrain.evaluate.cache import CachedEmbedder
from engrain.index.vectors import quantise
from engrain.models.onnx import OnnxEmbedder
from engrain.text.emotion.model import SCALE, WEIGHTS, Model, direction, word_weight
from engrain.text.emotion.words import FEELINGS, NEGATED, words_of
from engrain.text.passages import passages

Floats = NDArray[np.float32]

DIMENSIONS = ("valence", "arousal", "dominance")
FOLDS = 5
# The ridge penalty on a word's weight. Vectors, and the weight shared by a feeling's words, are held less tightly.
PENALTY = {"words": 1.5, "vectors": 3.0}
VECTOR_GAIN = 0.9
FEELING_GAIN = 3.0
# A word whose weights are all below this many thousandths is left out.
LEAST_WEIGHT = 25


def targets(rated: Sequence[dict[str, Any]]) -> Floats:
    """Mean ratings rarely leave 2 to 4 of their scale of 1 to 5, so that part is stretched over the whole range."""
    ratings = np.array([[case[name] for name in DIMENSIONS] for case in rated], np.float32) - 3
    return (ratings * [1, 0.5, 0.5] + [0, 0.5, 0.5]).astype(np.float32)


def word_features(texts: Sequence[list[str]]) -> tuple[list[str], Any, Any]:
    """The vocabulary, each text's weighted counts, and the map from parameters to the weight of each word."""
    groups = FEELINGS | {NEGATED + word: NEGATED + label for word, label in FEELINGS.items()}
    spread = Counter(word for words in texts for word in set(words))
    vocabulary = sorted({word for word, count in spread.items() if count > 1} | groups.keys())
    place = {word: number for number, word in enumerate(vocabulary)}
    cells = [(word_weight(len(ws)), row, place[w]) for row, ws in enumerate(texts) for w in ws if w in place]
    values, rows, columns = zip(*cells, strict=True)
    counts = sparse.csr_array((values, (rows, columns)), shape=(len(texts), len(vocabulary)), dtype=np.float32)
    shared = [[FEELING_GAIN * (groups.get(w) == group) for group in sorted(set(groups.values()))] for w in vocabulary]
    tying = sparse.hstack([sparse.identity(len(vocabulary)), sparse.csr_array(shared)], format="csr", dtype=np.float32)
    return vocabulary, counts, tying


def ridge(words: Any, dense: Floats, wanted: Floats, penalty: float) -> Floats:
    """Conjugate gradients on the normal equations, which never forms their matrix."""
    split, size = words.shape[1], words.shape[1] + dense.shape[1]

    def back(residuals: Floats) -> Floats:
        return np.concatenate([words.T @ residuals, residuals @ dense])

    normal = LinearOperator(
        (size, size), lambda w: back(words @ w[:split] + dense @ w[split:]) + penalty * w, dtype=np.float32
    )
    return np.array([cg(normal, back(np.ascontiguousarray(column)), maxiter=80)[0] for column in wanted.T])


def fit(texts: Sequence[list[str]], vectors: Floats | None, wanted: Floats) -> dict[str, Any]:
    vocabulary, counts, tying = word_features(texts)
    mean = wanted.mean(axis=0)
    constant = np.ones((len(texts), 1), np.float32)
    dense = constant if vectors is None else np.hstack([constant, VECTOR_GAIN * vectors])
    weights = SCALE * ridge(counts @ tying, dense, wanted - mean, PENALTY["words" if vectors is None else "vectors"])
    split = tying.shape[1]
    of_words = tying @ weights[:, :split].T
    kept = np.flatnonzero(np.abs(of_words).max(axis=1) >= LEAST_WEIGHT)
    fitted = {
        "licence": "CC-BY-SA-4.0; fitted on EmoBank. See NOTICE.",
        "bias": whole(SCALE * mean + weights[:, split]),
        "words": " ".join(vocabulary[number] for number in kept),
        "word_weights": whole(of_words[kept].T),
    }
    return fitted if vectors is None else fitted | {"vector_weights": whole(VECTOR_GAIN * weights[:, split + 1 :])}


def whole(values: Floats) -> Any:
    return np.rint(values).astype(int).tolist()


def cross_validate(texts: Sequence[list[str]], vectors: Floats | None, wanted: Floats) -> list[float]:
    folds = np.random.default_rng(0).permutation(len(texts)) % FOLDS
    rated = np.zeros_like(wanted)
    for fold in range(FOLDS):
        seen = np.flatnonzero(folds != fold)
        model = Model(fit([texts[n] for n in seen], None if vectors is None else vectors[seen], wanted[seen]))
        for number in np.flatnonzero(folds == fold):
            rated[number] = model.rate(texts[number], None if vectors is None else vectors[number])
    return [np.corrcoef(rated[:, column], wanted[:, column])[0, 1] for column in range(len(DIMENSIONS))]


def embedded(texts: Sequence[str], embedder: CachedEmbedder) -> Floats:
    """As the write path has them: in int8, one for each passage."""
    pieces = [[text[start:end] for start, end in passages(text)] for text in texts]
    vectors = quantise(embedder.embed([piece for some in pieces for piece in some]))
    return np.array([direction(some) for some in np.split(vectors, np.cumsum([len(some) for some in pieces])[:-1])])


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("data", type=Path, help="the folder that holds cases/emobank.jsonl.xz")
    options.add_argument("--cache", type=Path, help="a file that keeps vectors between runs")
    options.add_argument("--write", action="store_true", help="replace the weights in the package")
    given = options.parse_args()
    with lzma.open(given.data / "cases/emobank.jsonl.xz", "rt", encoding="utf-8") as lines:
        rated = [json.loads(line) for line in lines]
    texts, wanted = [case["text"].strip() for case in rated], targets(rated)
    with CachedEmbedder(OnnxEmbedder(), given.cache) as embedder:
        all_vectors = embedded(texts, embedder)
    words = [words_of(text) for text in texts]
    for name, vectors in (("words", None), ("vectors", all_vectors)):
        figures = zip(DIMENSIONS, cross_validate(words, vectors, wanted), strict=True)
        print(f"{name:8}", *(f"{dimension} {r:.3f}" for dimension, r in figures), sep="  ")
        if given.write:
            fitted = fit(words, vectors, wanted) | ({} if vectors is None else {"embedder": embedder.name})
            (WEIGHTS / f"{name}.json").write_text(json.dumps(fitted, separators=(",", ":")) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
