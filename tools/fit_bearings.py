"""Fits the map that turns a request's vector towards the standing facts that bear on it.

It learns from the reader's pairs of a request and a fact that applies, and holds for the default embedder:

    python tools/fit_bearings.py
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from engrain.models.onnx import OnnxEmbedder
from engrain.read.context.bearings import PATH, Bearings

READER = Path(__file__).with_name("reader")
sys.path.insert(0, str(READER))

from markup import Message, read_blocks  # noqa: E402

# Chosen by how often a fact that shares no word with its request is among the best 8 of 50, on held-out files.
RIDGE, STRENGTH, RANK = 0.03, 20, 32


def pairs() -> Iterator[tuple[str, str]]:
    """Yields each request with a fact that applies to it."""
    for path in sorted((READER / "data" / "written").glob("apply-*.txt")):
        for block in read_blocks(path, []):
            judged = [(block.said, verdict, request) for verdict, request in block.later] + block.others
            yield from ((request.text, _fact(said)) for said, verdict, request in judged if verdict == "applies")


def _fact(said: Message) -> str:
    return said.text[said.spans[0].start : said.spans[0].end]


def main() -> None:
    embedder = OnnxEmbedder()
    requests, facts = (np.asarray(embedder.embed(texts)) for texts in zip(*pairs(), strict=True))
    asked, stated = (vectors - vectors.mean(axis=0) for vectors in (requests, facts))
    ridge = RIDGE * np.eye(asked.shape[1])
    # Their cross-covariance, whitened on both sides as in regularised canonical correlation analysis.
    across = np.linalg.solve(asked.T @ asked / len(asked) + ridge, asked.T @ stated / len(asked))
    across = across @ np.linalg.inv(stated.T @ stated / len(stated) + ridge) * RIDGE * STRENGTH
    left, sizes, right = np.linalg.svd(across)
    fitted = Bearings(requests.mean(axis=0), facts.mean(axis=0), left[:, :RANK] * sizes[:RANK], right[:RANK])
    np.savez(PATH, **{name: array.astype(np.float16) for name, array in fitted._asdict().items()})  # type: ignore[arg-type]
    print(f"Fitted on {len(asked):,} pairs, and wrote {PATH}")


if __name__ == "__main__":
    main()
