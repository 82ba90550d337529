"""Keeps a model as ONNX Runtime has optimised it. That copy is mapped from disk, and opens in a quarter of the time."""

import os
import platform
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any

from engrain.drafts import draft_folder
from engrain.locations import short_hash
from engrain.models.hub import assets_folder
from engrain.models.inference import onnx_runtime, open_session, session_options

_GRAPH, _WEIGHTS = "model.onnx", "weights.bin"


def open_optimised(model: Path, *, alone: bool = False) -> Any:
    """Returns a session of the model's optimised copy, which is made if it is missing or damaged.

    Where no copy can be kept, it is a session of the model itself. Both give the same numbers.
    """
    runtime, status = onnx_runtime(), model.stat()
    # Container images keep a file's time to the second.
    made_from = f"{model.name} {status.st_size} {int(status.st_mtime)} {runtime.__version__} {platform.machine()}"
    folder = assets_folder() / short_hash(made_from)
    # ONNX Runtime has no root error class. If the model itself is at fault, the last line says so.
    with suppress(Exception):
        if folder.exists():
            return _open_copy(folder, session_options(alone=alone))
    with suppress(Exception):
        return _make_copy(model, folder, session_options(alone=alone))
    return open_session(str(model), session_options(alone=alone))


def _open_copy(folder: Path, options: Any) -> Any:
    options.graph_optimization_level = onnx_runtime().GraphOptimizationLevel.ORT_DISABLE_ALL
    try:
        return open_session(str(folder / _GRAPH), options)
    except Exception:
        shutil.rmtree(folder)
        raise


def _make_copy(model: Path, folder: Path, options: Any) -> Any:
    """Returns a session of the model, after writing the copy."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with draft_folder(folder.parent) as drafts:
        (draft := drafts / folder.name).mkdir()
        # The last level would fit the copy to this processor.
        options.graph_optimization_level = onnx_runtime().GraphOptimizationLevel.ORT_ENABLE_EXTENDED
        options.optimized_model_filepath = str(draft / _GRAPH)
        options.add_session_config_entry("session.optimized_model_external_initializers_file_name", _WEIGHTS)
        session = open_session(str(model), options)
        for path in draft.iterdir():
            with path.open("rb+") as file:
                os.fsync(file.fileno())
        with suppress(OSError):  # Another process was first.
            draft.rename(folder)
    return session
