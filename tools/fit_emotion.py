"""Fits the emotion weights by ridge regression, and prints their cross-validated Pearson r on EmoBank.

They are fitted on EmoBank, and then corrected on everyday events, of which it has few. Needs `pip install onnx`.
"""

import argparse
import json
import lzma
import tomllib
from collections import Counter
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnx
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg

from engrain.evaluate.cache import CachedEmbedder
from engrain.index.vectors import quantise
from engrain.models.hub import DEFAULT_EMBEDDER, TOKENIZER, model_files
from engrain.models.onnx import OnnxEmbedder
from engrain.models.protocols import DEFAULT_TIMEOUT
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
MEANING_GAIN = 1.5
# A word whose weights are all below this many thousandths is left out.
LEAST_WEIGHT = 25
EVENTS = Path(__file__).with_name("emotion_events.toml")
# With vectors, the correction is held to 0 on one in so many of EmoBank's sentences; without, on them all.
ANCHOR_STEP = 4
# An event counts as so many of those sentences.
EVENT_WEIGHT = {"words": 8, "vectors": 2}
CORRECTION_PENALTY = 1.5


class Events(NamedTuple):
    words: list[list[str]]
    vectors: Floats
    valences: Floats


def read_events(embedder: CachedEmbedder) -> Events:
    groups = tomllib.loads(EVENTS.read_text(encoding="utf-8"))
    rated = {text: float(valence) for valence, texts in groups.items() for text in texts.splitlines()}
    valences = np.array(list(rated.values()), np.float32)
    return Events([words_of(text) for text in rated], embedded(list(rated), embedder), valences)


def targets(rated: Sequence[dict[str, Any]]) -> Floats:
    """Mean ratings rarely leave 2 to 4 of their scale of 1 to 5, so that part is stretched over the whole range."""
    ratings = np.array([[case[name] for name in DIMENSIONS] for case in rated], np.float32) - 3
    return (ratings * [1, 0.5, 0.5] + [0, 0.5, 0.5]).astype(np.float32)


@cache
def meanings() -> dict[str, Floats]:
    """Returns the default embedder's input vector for each whole word that it knows."""
    folder, weights = model_files(DEFAULT_EMBEDDER, DEFAULT_TIMEOUT)
    (table,) = (
        one for one in onnx.load(weights).graph.initializer if one.name.endswith("word_embeddings.weight_quantized")
    )
    places = json.loads((folder / TOKENIZER).read_bytes())["model"]["vocab"]
    words = sorted(word for word in places if word.isascii() and word.isalpha())
    vectors = onnx.numpy_helper.to_array(table)[[places[word] for word in words]].astype(np.float32)
    vectors -= vectors.mean(axis=0)
    return dict(zip(words, vectors / np.linalg.norm(vectors, axis=1, keepdims=True), strict=True))


def word_features(texts: Sequence[list[str]], *, by_meaning: bool) -> tuple[list[str], Any, Any]:
    """The vocabulary, each text's weighted counts, and the map from parameters to the weight of each word.

    With `by_meaning`, words of like meaning share weight, so that one that no text holds gets a weight too.
    """
    known = meanings() if by_meaning else {}
    groups = FEELINGS | {NEGATED + word: NEGATED + label for word, label in FEELINGS.items()}
    spread = Counter(word for words in texts for word in set(words))
    vocabulary = sorted({word for word, count in spread.items() if count > 1} | groups.keys() | known.keys())
    place = {word: number for number, word in enumerate(vocabulary)}
    cells = [(word_weight(len(ws)), row, place[w]) for row, ws in enumerate(texts) for w in ws if w in place]
    values, rows, columns = zip(*cells, strict=True)
    counts = sparse.csr_array((values, (rows, columns)), shape=(len(texts), len(vocabulary)), dtype=np.float32)
    feelings = sorted(set(groups.values()))
    shared = FEELING_GAIN * np.array(
        [[groups.get(word) == group for group in feelings] for word in vocabulary], np.float32
    )
    if known:
        unknown = np.zeros_like(next(iter(known.values())))
        shared = np.hstack([shared, MEANING_GAIN * np.array([known.get(word, unknown) for word in vocabulary])])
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
    vocabulary, counts, tying = word_features(texts, by_meaning=vectors is None)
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


def corrected(
    fitted: dict[str, Any], events: Events, anchors: Sequence[list[str]], vectors: Floats | None
) -> dict[str, Any]:
    """Returns the weights with valence moved towards the events' own, and as little as may be for the anchors."""
    model, times = Model(fitted), EVENT_WEIGHT["words" if vectors is None else "vectors"]
    rated = [
        model.rate(words, None if vectors is None else events.vectors[n])[0] for n, words in enumerate(events.words)
    ]
    missing = events.valences - np.array(rated) / SCALE
    wanted = np.concatenate([np.tile(missing, times), np.zeros(len(anchors))]).astype(np.float32)
    vocabulary, counts, tying = word_features([*events.words * times, *anchors], by_meaning=vectors is None)
    if vectors is None:
        dense = np.zeros((len(wanted), 0), np.float32)
    else:
        dense = VECTOR_GAIN * np.vstack([*[events.vectors] * times, vectors])
    (change,) = SCALE * ridge(counts @ tying, dense, wanted[:, None], CORRECTION_PENALTY)
    split = tying.shape[1]
    weights = dict(zip(fitted["words"].split(), np.array(fitted["word_weights"], float).T, strict=True))
    for word, by in zip(vocabulary, tying @ change[:split], strict=True):
        if word in weights or abs(by) >= LEAST_WEIGHT:
            weights.setdefault(word, np.zeros(len(DIMENSIONS)))[0] += by
    fitted = fitted | {"words": " ".join(weights), "word_weights": whole(np.array(list(weights.values())).T)}
    if vectors is not None:
        valence, *others = fitted["vector_weights"]
        fitted["vector_weights"] = [whole(valence + VECTOR_GAIN * change[split:]), *others]
    return fitted


def fit_and_correct(
    texts: Sequence[list[str]], vectors: Floats | None, wanted: Floats, events: Events
) -> dict[str, Any]:
    anchors = (texts, None) if vectors is None else (texts[::ANCHOR_STEP], vectors[::ANCHOR_STEP])
    return corrected(fit(texts, vectors, wanted), events, *anchors)


def whole(values: Floats) -> Any:
    return np.rint(values).astype(int).tolist()


def cross_validate(texts: Sequence[list[str]], vectors: Floats | None, wanted: Floats, events: Events) -> list[float]:
    folds = np.random.default_rng(0).permutation(len(texts)) % FOLDS
    rated = np.zeros_like(wanted)
    for fold in range(FOLDS):
        seen = np.flatnonzero(folds != fold)
        model = Model(
            fit_and_correct([texts[n] for n in seen], None if vectors is None else vectors[seen], wanted[seen], events)
        )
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
        all_vectors, events = embedded(texts, embedder), read_events(embedder)
    words = [words_of(text) for text in texts]
    for name, vectors in (("words", None), ("vectors", all_vectors)):
        figures = zip(DIMENSIONS, cross_validate(words, vectors, wanted, events), strict=True)
        print(f"{name:8}", *(f"{dimension} {r:.3f}" for dimension, r in figures), sep="  ")
        if given.write:
            fitted = fit_and_correct(words, vectors, wanted, events) | (
                {} if vectors is None else {"embedder": embedder.name}
            )
            (WEIGHTS / f"{name}.json").write_text(json.dumps(fitted, separators=(",", ":")) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
