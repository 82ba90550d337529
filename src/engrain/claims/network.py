"""Runs the reader's model on ONNX Runtime."""

from collections.abc import Iterator, Sequence
from enum import IntEnum
from functools import lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from engrain.claims.tokens import Tokenizer
from engrain.claims.windows import Window
from engrain.errors import ModelUnavailable
from engrain.forking import Lock
from engrain.models.custom import reported
from engrain.models.encoder import read_settings
from engrain.models.inference import batches, open_session
from engrain.models.lazy import Lazy, head_start

Logits = dict[str, NDArray[np.float32]]
"""By head. A head over tokens has a row for each."""

_FILES = ("model.onnx", "tokenizer.json", "labels.json")
_HEADS = ("tag", "relation", "bears_on", "flag", "role", "entity", "verdict", "applies", "answers")

_sharing = Lock()


class Task(IntEnum):
    """What the model's early layers sift the inputs for."""

    READ = 0
    JUDGE = 1
    APPLY = 2
    ANSWER = 3


class Network:
    """The model's weights, tokenizer and labels. Safe across threads."""

    def __init__(self, folder: Path) -> None:
        weights, tokenizer, labels = (folder / name for name in _FILES)
        if missing := [name for name in _FILES if not (folder / name).is_file()]:
            raise _unavailable(folder, f"it lacks {', '.join(missing)}")
        try:
            session = Lazy(lambda: open_session(str(weights)))
            head_start(session.get)
            # On this thread, its many small allocations reuse what the caller has freed.
            self.tokenizer = Tokenizer(tokenizer)
            self._session = session.get()
            described = read_settings(labels)
            self.version: str = described["version"]
            self._token_heads: dict[str, list[str]] = described["tokens"]
            self._pair_heads: dict[str, list[str]] = described["pair"]
        except Exception as error:  # Neither library has a root error class.
            raise _unavailable(folder, str(error)) from error
        self.labels = self._token_heads | self._pair_heads
        if missing := [head for head in _HEADS if head not in self.labels]:
            raise _unavailable(folder, f"labels.json lacks the heads {', '.join(missing)}")

    def run(self, windows: Sequence[Window], task: Task, floor: float) -> Iterator[tuple[int, Logits]]:
        """Yields the position and logits of each window, but for those that the sift puts below `floor`."""
        lengths = [len(window.ids) for window in windows]
        for batch in batches(lengths):
            ids = np.zeros((len(batch), lengths[batch[-1]]), np.int64)
            for row, position in enumerate(batch):
                ids[row, : lengths[position]] = windows[position].ids
            feed = {"ids": ids, "task": np.array([task], np.int64), "floor": np.array([floor], np.float32)}
            with reported("The reader"):
                outputs = self._session.run(None, feed)
            for row, tokens, pair in zip(*outputs, strict=True):
                yield batch[row], _by_head(tokens, self._token_heads) | _by_head(pair, self._pair_heads)


def shared_network(folder: Path) -> Network:
    """Returns the process's one network for that folder. A forked child loads its own."""
    with _sharing:
        loading = _loading(folder)
    return loading.get()


def softmax(logits: NDArray[np.float32]) -> NDArray[np.float32]:
    """Returns chances that add up to 1 along the last axis."""
    powers = np.exp(logits - logits.max(-1, keepdims=True))
    chances: NDArray[np.float32] = powers / powers.sum(-1, keepdims=True)
    return chances


def sigmoid(logits: NDArray[np.float32]) -> NDArray[np.float32]:
    """Returns an independent chance for each logit."""
    chances: NDArray[np.float32] = (1 + np.tanh(logits / 2)) / 2
    return chances


@lru_cache(maxsize=2)
def _loading(folder: Path) -> Lazy[Network]:
    return Lazy(lambda: Network(folder))


def _unavailable(folder: Path, cause: str) -> ModelUnavailable:
    cure = "Correct the `reader` setting, or install Engrain again."
    return ModelUnavailable(f"Could not load the reader in {folder}: {cause.rstrip('.')}. {cure}")


def _by_head(logits: NDArray[np.float32], heads: dict[str, list[str]]) -> Logits:
    split, start = {}, 0
    for head, labels in heads.items():
        split[head] = logits[..., start : start + len(labels)]
        start += len(labels)
    return split
