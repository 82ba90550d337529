"""Opens ONNX Runtime sessions and tokenizers, and batches their inputs."""

import os
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

from engrain.models.lazy import Lazy, head_start

# Larger batches fall out of the processor's cache and run slower.
_BATCH_TOKENS = 768


def onnx_runtime() -> Any:
    """Imports ONNX Runtime with its telemetry off."""
    # Official builds report usage to their maker unless told otherwise before they are imported.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    return onnxruntime


def session_options(*, alone: bool = False) -> Any:
    """Returns the options that every session starts from. One that runs `alone` has no threads of its own."""
    options = onnx_runtime().SessionOptions()
    options.log_severity_level = 4
    options.intra_op_num_threads = 1 if alone else _threads()
    # For a few tokens, memory that was just freed is still in the cache, and planned memory is not.
    options.enable_mem_pattern = not alone
    # Spinning threads would take the cores from the search that follows, and from the host program.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return options


def open_session(model: str | bytes, options: Any = None) -> Any:
    """Returns a session of the model at that path, or of those bytes."""
    return onnx_runtime().InferenceSession(model, options or session_options(), providers=["CPUExecutionProvider"])


def open_tokenizer(path: Path) -> Any:
    """Returns a tokenizer that neither pads nor cuts."""
    from tokenizers import Tokenizer

    tokenizer: Any = Tokenizer.from_file(str(path))
    # Version 1 encodes through a compiled tokenizer; sentence-transformers still requires version 0.
    if hasattr(tokenizer, "compile"):
        tokenizer.padding = tokenizer.truncation = None
        return tokenizer.compile()
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return tokenizer


def start_tokenizer(path: Path) -> Lazy[Any]:
    """Returns the file's one tokenizer, which is built on another thread. The library lets go of the interpreter."""
    return _started(path, path.stat().st_mtime_ns)


@lru_cache(maxsize=4)
def _started(path: Path, _version: object) -> Lazy[Any]:
    tokenizer = Lazy(lambda: open_tokenizer(path))
    head_start(tokenizer.get)
    return tokenizer


def batches(lengths: Sequence[int]) -> Iterator[list[int]]:
    """Yields the positions of inputs of like length, the longest of each batch last."""
    batch: list[int] = []
    for position in sorted(range(len(lengths)), key=lengths.__getitem__):
        if batch and (len(batch) + 1) * lengths[position] > _BATCH_TOKENS:
            yield batch
            batch = []
        batch.append(position)
    if batch:
        yield batch


def _threads() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, 8)
