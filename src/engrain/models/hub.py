"""Finds a model's files: in a folder, in the Hugging Face cache, or by one download into that cache."""

import os
from collections.abc import Sequence
from pathlib import Path

from engrain.errors import ModelUnavailable


def model_folder(model: str, files: Sequence[str]) -> Path:
    """The folder holding `model`, a path or a hub repository. A cached model costs no network call."""
    local = Path(model).expanduser()
    if local.is_dir():
        return local
    if model.count("/") != 1 or model.startswith((".", "/", "~")):
        raise ModelUnavailable(
            f"There is no folder {model}. Give a model's folder, or a hub name like owner/model."
        )
    return _cached(model, files) or _download(model, files)


def _cached(repository: str, files: Sequence[str]) -> Path | None:
    # Importing the hub's client to ask this would take longer than loading the model.
    root = _cache_root() / f"models--{repository.replace('/', '--')}"
    for snapshot in sorted(root.glob("snapshots/*")):
        if all((snapshot / name).is_file() for name in files):
            return snapshot
    return None


def _cache_root() -> Path:
    if explicit := os.environ.get("HF_HUB_CACHE"):
        return Path(explicit).expanduser()
    home = os.environ.get("HF_HOME") or Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache") / "huggingface"
    return Path(home).expanduser() / "hub"


def _download(repository: str, files: Sequence[str]) -> Path:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import hf_hub_download

    try:
        paths = [Path(hf_hub_download(repository, name, cache_dir=_cache_root())) for name in files]
    except Exception as error:  # The client raises its own, its transport's and the system's errors.
        reason = str(error).strip().split("\n")[0]
        raise ModelUnavailable(
            f"Could not download {repository} from huggingface.co ({reason}). "
            'Check the network, or copy its files to a folder and use "onnx:FOLDER".'
        ) from error
    return paths[0].parents[files[0].count("/")]
