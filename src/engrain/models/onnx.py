"""Runs a transformer encoder on ONNX Runtime."""

import os
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from engrain.errors import ModelError
from engrain.models.hub import model_folder

DEFAULT_EMBEDDER = "Xenova/all-MiniLM-L6-v2"

_HUB_FILES = ("onnx/model_quantized.onnx", "tokenizer.json")
_WEIGHT_FILES = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")
_MAX_TOKENS = 256
# Larger batches fall out of the processor's cache and run slower.
_BATCH_TOKENS = 768


class Encoder:
    """A model's weights and tokenizer. Safe across threads."""

    def __init__(self, folder: Path) -> None:
        weights = next((folder / name for name in _WEIGHT_FILES if (folder / name).is_file()), None)
        if weights is None or not (folder / "tokenizer.json").is_file():
            raise ModelError(f"{folder} needs tokenizer.json and one of: {', '.join(_WEIGHT_FILES)}.")
        try:
            self._session = _open_session(weights)
            self._tokenizer = _open_tokenizer(folder / "tokenizer.json")
        except Exception as error:  # Neither library has a root error class.
            raise ModelError(f"Could not load the model in {folder} ({error}). Fetch it again.") from error
        self._inputs = [entry.name for entry in self._session.get_inputs()]

    def tokenize(self, text: str) -> list[int]:
        """The text's token ids between the model's opening and closing marks, cut to what the model reads."""
        ids: list[int] = self._tokenizer.encode(text).ids
        return ids if len(ids) <= _MAX_TOKENS else ids[: _MAX_TOKENS - 1] + ids[-1:]

    def run(self, sequences: Sequence[list[int]]) -> Iterator[tuple[int, NDArray[np.float32]]]:
        """Yields each sequence's position and its tokens' vectors, batching those of like length."""
        for batch in _batches(sequences):
            ids = np.zeros((len(batch), len(sequences[batch[-1]])), np.int64)
            mask, types = np.zeros_like(ids), np.zeros_like(ids)
            for row, position in enumerate(batch):
                length = len(sequences[position])
                ids[row, :length], mask[row, :length] = sequences[position], 1
            feed = {"input_ids": ids, "attention_mask": mask, "token_type_ids": types}
            output = self._session.run(None, {name: feed[name] for name in self._inputs})[0]
            for row, position in enumerate(batch):
                yield position, output[row, : len(sequences[position])]


class OnnxEmbedder:
    """A mean-pooled sentence embedder, loaded on first use."""

    def __init__(self, model: str = DEFAULT_EMBEDDER) -> None:
        self.name = f"onnx:{model}"
        self._model = model
        self._encoder: Encoder | None = None
        self._loading = threading.Lock()

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        encoder = self._encoder or self._load()
        runs = encoder.run([encoder.tokenize(text) for text in texts])
        sums = {position: tokens.sum(axis=0) for position, tokens in runs}
        vectors = np.array([sums[position] for position in range(len(texts))], np.float32)
        vectors /= np.linalg.norm(vectors, axis=-1, keepdims=True)
        return vectors

    def _load(self) -> Encoder:
        with self._loading:
            if self._encoder is None:
                self._encoder = Encoder(model_folder(self._model, _HUB_FILES))
            return self._encoder


def _batches(sequences: Sequence[list[int]]) -> Iterator[list[int]]:
    batch: list[int] = []
    for position in sorted(range(len(sequences)), key=lambda position: len(sequences[position])):
        if batch and (len(batch) + 1) * len(sequences[position]) > _BATCH_TOKENS:
            yield batch
            batch = []
        batch.append(position)
    if batch:
        yield batch


def _open_session(weights: Path) -> Any:
    # Official builds report usage to their maker unless told otherwise before they are imported.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    options.intra_op_num_threads = _threads()
    # Spinning threads would take the cores from the search that follows, and from the host program.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return onnxruntime.InferenceSession(str(weights), options, providers=["CPUExecutionProvider"])


def _threads() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, 8)


def _open_tokenizer(path: Path) -> Any:
    from tokenizers import Tokenizer

    tokenizer: Any = Tokenizer.from_file(str(path))
    # Version 1 encodes through a compiled tokenizer; sentence-transformers still requires version 0.
    if hasattr(tokenizer, "compile"):
        tokenizer.padding = tokenizer.truncation = None
        return tokenizer.compile()
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return tokenizer
