"""Embedders that need PyTorch, through sentence-transformers."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from engrain.errors import ModelUnavailable
from engrain.forking import Lock
from engrain.models.custom import checked_vectors, reported
from engrain.models.edition import family_of, prefixes_of
from engrain.models.hub import as_folder, download
from engrain.models.lazy import Lazy, import_extra


class TransformersEmbedder:
    """Any sentence-transformers model, with the prompts that it defines for queries and documents."""

    def __init__(self, model: str, *, timeout: float) -> None:
        self._source = str(as_folder(model) or model)
        self.name = f"sentence-transformers:{self._source}"
        self.family = family_of(model)
        self._timeout = timeout
        self._model = Lazy(self._load)
        # Its tokenizer is reconfigured on each call, which two threads cannot do at once.
        self._running = Lock()

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        return self._encode("encode_document", texts)

    def embed_query(self, text: str) -> NDArray[np.float32]:
        return self._encode("encode_query", [text]).ravel()

    def _encode(self, method: str, texts: Sequence[str]) -> NDArray[np.float32]:
        with reported(f"The embedder {self.name}"), self._running:
            model = self._model.get()
            texts = [text.encode(errors="replace").decode() for text in texts]
            # The model adds the prefixes that it defines itself.
            for prefix in set(prefixes_of(self.family)).intersection(model.prompts.values()):
                texts = [text.removeprefix(prefix) for text in texts]
            rows = getattr(model, method)(texts, show_progress_bar=False)
            return checked_vectors(rows, len(texts), self.name)

    def _load(self) -> Any:
        os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
        load = import_extra("sentence_transformers", "transformers").SentenceTransformer
        try:
            return load(self._source, local_files_only=True)
        except Exception as error:  # What a missing file raises depends on which library misses it.
            if as_folder(self._source):
                raise ModelUnavailable(f"Could not load {self._source} ({error}). Fetch it again.") from error
        repository = self._source if "/" in self._source else f"sentence-transformers/{self._source}"
        return download(repository, "config.json", self._timeout, lambda _: load(repository))
