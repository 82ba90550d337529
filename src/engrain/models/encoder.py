"""Runs a transformer encoder on ONNX Runtime."""

import json
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from engrain.errors import ModelUnavailable
from engrain.forking import Lock
from engrain.models.hub import CHECKPOINT, TOKENIZER, is_default
from engrain.models.inference import batches, onnx_runtime, open_session, session_options, start_tokenizer
from engrain.models.lazy import Lazy
from engrain.models.optimised import open_optimised

# The default model is done with so few tokens before other threads would wake.
_FEW_TOKENS = 64

_sharing = Lock()


class Tokens(NamedTuple):
    ids: list[int]
    types: list[int]


class Encoder:
    """A model's weights and tokenizer. Safe across threads."""

    def __init__(self, folder: Path, weights: Path, max_tokens: int) -> None:
        config = read_settings(folder / "config.json")
        try:
            tokenizer = start_tokenizer(folder / TOKENIZER)
            self._open(weights, config)
            self._tokenizer = tokenizer.get()
        except Exception as error:  # Neither library has a root error class.
            raise ModelUnavailable(
                f"Could not load the model in {folder} ({error}). If it is damaged, fetch it again."
            ) from error
        self._inputs = [entry.name for entry in self._session.get_inputs()]
        self._max_tokens = min(max_tokens, config.get("max_position_embeddings", max_tokens))

    def tokenize(self, *texts: str) -> Tokens:
        """Returns a text or a pair of texts between the model's own marks, cut to what the model reads."""
        # Tokenizers refuse the lone surrogates that a broken emoji leaves behind.
        texts = tuple(text.encode(errors="replace").decode() for text in texts)
        tokenizer = self._tokenizer
        separately = len(texts) == 1 or hasattr(tokenizer, "no_padding")
        encoding = tokenizer.encode(*texts) if separately else tokenizer.encode(texts)
        return Tokens(self._cut(encoding.ids), self._cut(encoding.type_ids))

    def run(self, sequences: Sequence[Tokens]) -> Iterator[tuple[int, NDArray[np.float32]]]:
        """Yields each sequence's position and output, padding included, batching those of like length."""
        lengths = [len(tokens.ids) for tokens in sequences]
        for batch in batches(lengths):
            ids, types, mask = np.zeros((3, len(batch), lengths[batch[-1]]), np.int64)
            for row, position in enumerate(batch):
                ids[row, : lengths[position]], types[row, : lengths[position]] = sequences[position]
                mask[row, : lengths[position]] = 1
            feed = {"input_ids": ids, "attention_mask": mask, "token_type_ids": types}
            output = self._session_for(ids.size).run(None, {name: feed[name] for name in self._inputs})[0]
            yield from zip(batch, output, strict=True)

    def _open(self, weights: Path, config: dict[str, Any]) -> None:
        # The session reads these weights in place, so they must live as long as it does.
        self._session, self._weights = _open_weights(weights, config)

    def _session_for(self, tokens: int) -> Any:
        return self._session

    def _cut(self, values: list[int]) -> list[int]:
        return values if len(values) <= self._max_tokens else values[: self._max_tokens - 1] + values[-1:]


class _DefaultEncoder(Encoder):
    """Opens only the session that a query needs. One with threads waits for other work."""

    def _open(self, weights: Path, config: dict[str, Any]) -> None:
        self._session = open_optimised(weights, alone=True)
        self._threaded = Lazy(lambda: open_optimised(weights))

    def _session_for(self, tokens: int) -> Any:
        return self._session if tokens <= _FEW_TOKENS else self._threaded.get()


def shared_encoder(folder: Path, weights: Path, max_tokens: int) -> Encoder:
    """Returns the one encoder of a model, however many memories of the process use it. A forked child loads its own."""
    with _sharing:
        loading = _loading(folder, weights, max_tokens, weights.stat().st_mtime_ns)
    return loading.get()


@lru_cache(maxsize=4)
def _loading(folder: Path, weights: Path, max_tokens: int, _version: object) -> Lazy[Encoder]:
    kind = _DefaultEncoder if is_default(weights) else Encoder
    return Lazy(lambda: kind(folder, weights, max_tokens))


def read_settings(path: Path) -> Any:
    """Returns one of a model's JSON files; empty if the model has none."""
    try:
        return json.loads(path.read_bytes())
    except FileNotFoundError:
        return {}
    except (OSError, ValueError) as error:
        raise ModelUnavailable(f"Could not read {path} ({error}). Fetch it again.") from error


def _open_weights(weights: Path, config: dict[str, Any]) -> tuple[Any, list[Any]]:
    """Returns a session, and the arrays that it reads in place."""
    if weights.name != CHECKPOINT:
        return open_session(str(weights)), []
    from engrain.models.bert import bert_graph

    graph, arrays = bert_graph(weights, config)
    values = {name: onnx_runtime().OrtValue.ortvalue_from_numpy(array) for name, array in arrays.items()}
    options = session_options()
    options.add_external_initializers(list(values), list(values.values()))
    return open_session(graph, options), list(values.values())
