"""Fits the map that turns a request's vector towards the standing facts that bear on it.

It learns from the reader's pairs of a request and a fact that applies, and holds for the default embedder:

    python tools/fit_bearings.py DATA/gold
"""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from engrain.claims.network import softmax
from engrain.evaluate.cache import CachedEmbedder
from engrain.models.onnx import OnnxEmbedder
from engrain.read.context.bearings import PATH, Bearings

sys.path.insert(0, str(Path(__file__).with_name("reader")))

import corpus

# Chosen by how often a fact is among the best 6 of 150 for its request, on held-out files.
SHARPNESS, NOISE, DECAY, RANK = 12, 0.03, 0.003, 64
STEPS, BATCH, RATE, MOMENTUM = 800, 256, 0.5, 0.9
# The lean has a gradient from every pair, so it needs smaller steps.
LEAN_RATE = 0.1


def written_pairs(data: corpus.Corpus) -> Iterator[tuple[str, str]]:
    """Yields each written fact with a request that it applies to."""
    for block in data.blocks:
        for said, verdict, request in [(block.said, *later) for later in block.later] + block.others:
            if verdict == "applies":
                yield said.text[said.spans[0].start : said.spans[0].end], request.text


def fitted(requests: np.ndarray, own: np.ndarray, facts: np.ndarray) -> Bearings:
    """Returns the map under which each request picks its `own` fact out from others, by gradient descent."""
    random = np.random.default_rng(0)
    mean_request, mean_fact = requests.mean(axis=0), facts.mean(axis=0)

    def blurred(vectors: np.ndarray) -> np.ndarray:
        return vectors + NOISE * random.standard_normal(vectors.shape, np.float32)

    # The last row is the lean.
    weights = np.zeros((len(mean_request) + 1, len(mean_fact)), np.float32)
    velocity = np.zeros_like(weights)
    for step in range(STEPS):
        drawn = random.integers(len(requests), size=BATCH)
        rivals = blurred(np.vstack([own[drawn], facts[random.integers(len(facts), size=BATCH)]]) - mean_fact)
        asked = blurred(requests[drawn] - mean_request)
        turned = requests[drawn] + asked @ weights[:-1] + weights[-1]
        errors = softmax(SHARPNESS * turned @ rivals.T) - np.eye(BATCH, len(rivals), dtype=np.float32)
        slope = SHARPNESS * errors @ rivals / BATCH
        velocity = MOMENTUM * velocity + np.vstack([asked.T @ slope + DECAY * weights[:-1], LEAN_RATE * slope.sum(0)])
        weights -= RATE * (1 - step / STEPS) * velocity
    left, sizes, right = np.linalg.svd(weights[:-1])
    return Bearings(mean_request, mean_fact, left[:, :RANK] * sizes[:RANK], right[:RANK], weights[-1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("gold", type=Path, help="the folder with realtalk.jsonl.xz and longmemeval.jsonl.xz")
    parser.add_argument("--cache", type=Path, help="a file that keeps vectors between runs")
    options = parser.parse_args()
    data = corpus.load(options.gold)
    # Written pairs are the harder ones, so they count twice.
    pairs = 2 * list(written_pairs(data)) + [pair for grid in data.grids for pair in grid.pairs(applying=True)]
    facts = sorted({fact for fact, _ in pairs}.union(*(grid.facts for grid in data.grids)))
    texts = sorted({request for _, request in pairs}.union(facts))
    with CachedEmbedder(OnnxEmbedder(), options.cache) as embedder:
        vectors = dict(zip(texts, np.asarray(embedder.embed(texts), np.float32), strict=True))
    own, requests = (np.array([vectors[text] for text in side]) for side in zip(*pairs, strict=True))
    bearings = fitted(requests, own, np.array([vectors[fact] for fact in facts]))
    np.savez(PATH, **{name: array.astype(np.float16) for name, array in bearings._asdict().items()})
    print(f"Fitted on {len(set(pairs)):,} pairs, and wrote {PATH}")


if __name__ == "__main__":
    main()
