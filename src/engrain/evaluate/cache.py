"""An embedder that makes each vector once."""

import hashlib
import os
from collections.abc import Callable, Sequence
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from engrain.models.protocols import Embedder
from engrain.store.vector_cache import VectorCache


class CachedEmbedder:
    """Keeps half-precision vectors by the model's name and the text, in a file or for as long as it is open."""

    def __init__(self, model: Embedder, path: str | os.PathLike[str] | None = None) -> None:
        self.name = model.name
        self.family = getattr(model, "family", None)
        self._model = model
        # SQLite takes an empty name for a temporary file.
        self._cache = VectorCache(path or "")

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        return self._vectors(self.name, texts, self._model.embed)

    def embed_query(self, text: str) -> NDArray[np.float32]:
        embed_query = getattr(self._model, "embed_query", None)
        if embed_query is None:
            return self.embed([text]).ravel()
        return self._vectors(f"{self.name} query", [text], lambda _: [embed_query(text)]).ravel()

    def close(self) -> None:
        self._cache.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _vectors(self, space: str, texts: Sequence[str], make: Callable[[list[str]], ArrayLike]) -> NDArray[np.float32]:
        keys = {text: hashlib.blake2b(f"{space}\n{text}".encode(), digest_size=16).digest() for text in texts}
        stored = self._cache.get(keys.values())
        if missing := [text for text, key in keys.items() if key not in stored]:
            vectors = np.asarray(make(missing), np.float32)
            # Unit length keeps any model's values within half precision.
            vectors = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
            made = {keys[text]: row.tobytes() for text, row in zip(missing, vectors.astype(np.float16), strict=True)}
            self._cache.put(made)
            stored |= made
        return np.array([np.frombuffer(stored[keys[text]], np.float16) for text in texts], np.float32)
