"""The embedder and the reranker that run on this machine, each loaded on first use."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from engrain.errors import ModelUnavailable
from engrain.models.custom import reported
from engrain.models.edition import family_of
from engrain.models.encoder import Encoder, read_settings, shared_encoder
from engrain.models.hub import (
    DEFAULT_EMBEDDER,
    DEFAULT_RERANKER,
    MULTILINGUAL_EMBEDDER,
    PINNED,
    TOKENIZER,
    is_at_hand,
    locate,
    model_files,
)
from engrain.models.lazy import Lazy, head_start
from engrain.models.protocols import DEFAULT_TIMEOUT

_TEXT_TOKENS = 256
_PAIR_TOKENS = 512
_QUERY_TOKENS = 128

# A copy of one of these models makes the same vectors wherever it lies, so it goes by the same name.
_KNOWN_FINGERPRINTS = {
    "09eed18d394f8e01ae870337": DEFAULT_EMBEDDER,
    "486147632e31695ed7f39600": MULTILINGUAL_EMBEDDER,
}


class _Pooling(NamedTuple):
    first_token: bool
    max_tokens: int


class OnnxEmbedder:
    """A sentence embedder from a folder or a hub repository."""

    def __init__(
        self, model: str = DEFAULT_EMBEDDER, *, timeout: float = DEFAULT_TIMEOUT, revision: str | None = None
    ) -> None:
        self._source = locate(model)
        self._timeout = timeout
        self._revision = revision
        self._files = Lazy(lambda: model_files(self._source, timeout, revision))
        self._loaded = Lazy(self._load)

    @cached_property
    def name(self) -> str:
        """A folder is named by its content, since its path says nothing about its vectors."""
        if isinstance(self._source, str):
            return f"onnx:{self._source}"
        with reported(f"Reading {self._source}"):
            fingerprint = _fingerprint(*self._files.get())
        return f"onnx:{_KNOWN_FINGERPRINTS.get(fingerprint, fingerprint)}"

    @property
    def family(self) -> str | None:
        if isinstance(self._source, str):
            return family_of(self._source)
        with suppress(ModelUnavailable):  # Loading the model reports a damaged file.
            if family := family_of(str(read_settings(self._source / "config.json").get("_name_or_path"))):
                return family
        return family_of(self._source.name)

    @property
    def revision(self) -> str | None:
        """The commit of a hub model, unless Engrain itself pins it. May download the model."""
        return None if isinstance(self._source, Path) or self._source in PINNED else self._files.get()[0].name

    def at_revision(self, revision: str) -> "OnnxEmbedder":
        return OnnxEmbedder(str(self._source), timeout=self._timeout, revision=revision)

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        if not texts:
            return np.empty((0, 0), np.float32)
        with reported(f"The embedder {self._source}"):
            encoder, pooling = self._loaded.get()
            sequences = [encoder.tokenize(text) for text in texts]
            sums = {}
            for position, output in encoder.run(sequences):
                if output.ndim != 2:
                    raise ModelUnavailable(f"{self._source} gives no token vectors. Name an embedding model.")
                sums[position] = output[: 1 if pooling.first_token else len(sequences[position].ids)].sum(axis=0)
        vectors = np.array([sums[position] for position in range(len(texts))], np.float32)
        vectors /= np.sqrt((vectors * vectors).sum(axis=1, keepdims=True))
        return vectors

    def start_loading(self) -> None:
        """Loads the model on another thread if it is at hand. A download, and any error, waits for its first use."""
        head_start(self._preload)

    def _preload(self) -> None:
        if is_at_hand(self._source, self._revision):
            self._loaded.get()

    def _load(self) -> tuple[Encoder, _Pooling]:
        folder, weights = self._files.get()
        pooling = _pooling(folder)
        return shared_encoder(folder, weights, pooling.max_tokens), pooling


class OnnxReranker:
    """A cross-encoder from a folder or a hub repository."""

    def __init__(self, model: str = DEFAULT_RERANKER, *, timeout: float = DEFAULT_TIMEOUT) -> None:
        source = self._source = locate(model)
        self._encoder = Lazy(lambda: shared_encoder(*model_files(source, timeout), _PAIR_TOKENS))

    def score(self, query: str, texts: Sequence[str]) -> list[float]:
        if not texts:
            return []
        with reported(f"The reranker {self._source}"):
            encoder = self._encoder.get()
            # A pair is cut at its end, so a long query would leave no room for the text.
            while len(encoder.tokenize(query).ids) > _QUERY_TOKENS:
                query = query[: len(query) * 3 // 4]
            scores = [0.0] * len(texts)
            for position, logits in encoder.run([encoder.tokenize(query, text) for text in texts]):
                if logits.size != 1:
                    raise ModelUnavailable(f"{self._source} gives no single score. Name a cross-encoder.")
                scores[position] = logits.item()
        return scores


def _pooling(folder: Path) -> _Pooling:
    """Returns what the model's sentence-transformers settings ask for; without them, the mean of the tokens."""
    settings = read_settings(folder / "1_Pooling/config.json")
    modes = [key for key, chosen in settings.items() if key.startswith("pooling_mode_") and chosen]
    mode = "+".join(modes).removeprefix("pooling_mode_") or settings.get("pooling_mode", "mean")
    steps = {module["type"].rpartition(".")[2] for module in read_settings(folder / "modules.json")}
    if mode not in ("mean", "mean_tokens", "cls", "cls_token") or steps - {
        "Transformer",
        "Pooling",
        "Normalize",
    }:
        raise ModelUnavailable(
            f'The model in {folder} needs more than mean or CLS pooling. Use "sentence-transformers:MODEL".'
        )
    max_tokens = read_settings(folder / "sentence_bert_config.json").get("max_seq_length")
    return _Pooling(mode.startswith("cls"), max_tokens or _TEXT_TOKENS)


def _fingerprint(folder: Path, weights: Path) -> str:
    digest = hashlib.blake2b(repr(tuple(_pooling(folder))).encode(), digest_size=12)
    # A large graph keeps its weights in a second file.
    beside = [weights.with_name(weights.name + ending) for ending in ("_data", ".data")]
    for path in (folder / TOKENIZER, weights, *filter(Path.is_file, beside)):
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "blake2b").digest())
    return digest.hexdigest()
