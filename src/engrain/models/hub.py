"""Finds a model's files: in a folder, in the Hugging Face cache, or by one download into that cache."""

import os
import re
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

from engrain.errors import InvalidInput, ModelUnavailable

_T = TypeVar("_T")

DEFAULT_EMBEDDER = "Xenova/all-MiniLM-L6-v2"
MULTILINGUAL_EMBEDDER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
DEFAULT_RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"

TOKENIZER = "tokenizer.json"
CHECKPOINT = "model.safetensors"
# In order of preference.
WEIGHTS = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx", CHECKPOINT)
_SETTINGS = ("config.json", "modules.json", "sentence_bert_config.json", "1_Pooling/config.json")

# Fixed, so that a file added to one of these repositories cannot change a store's vectors. Weights come last.
_KNOWN_FILES = {
    DEFAULT_EMBEDDER: (TOKENIZER, "onnx/model_quantized.onnx"),
    MULTILINGUAL_EMBEDDER: (TOKENIZER, *_SETTINGS, CHECKPOINT),
    DEFAULT_RERANKER: (TOKENIZER, "config.json", CHECKPOINT),
}

_RETRY_SECONDS = 300
_failures: dict[tuple[Path, str], tuple[float, str]] = {}


def as_folder(path: str) -> Path | None:
    try:
        folder = Path(path).expanduser()
        return folder.absolute() if path and folder.is_dir() else None
    except (OSError, RuntimeError):  # A name too long for a path, or an unknown ~user.
        return None


def locate(model: str) -> Path | str:
    """`model` as a folder if there is one, else as a hub repository's name."""
    if folder := as_folder(model):
        return folder
    if not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", model):
        raise InvalidInput(f"There is no folder {model!r}. Give a model's folder, or a hub name: OWNER/MODEL.")
    return model


def model_files(source: Path | str, timeout: float) -> tuple[Path, Path]:
    """The model's folder and the file of its weights. A cached model costs no network call."""
    if isinstance(source, Path):
        weights = next((name for name in WEIGHTS if (source / name).is_file()), None)
        if weights is None or not (source / TOKENIZER).is_file():
            raise ModelUnavailable(f"{source} needs {TOKENIZER} and one of: {', '.join(WEIGHTS)}.")
        return source, source / weights
    return _cached(source) or download(source, TOKENIZER, timeout, lambda: _fetch(source))


def is_at_hand(source: Path | str) -> bool:
    return isinstance(source, Path) or _cached(source) is not None


def _wanted(repository: str, has: Callable[[str], bool]) -> Sequence[str]:
    if repository in _KNOWN_FILES:
        return _KNOWN_FILES[repository]
    return (TOKENIZER, *filter(has, _SETTINGS), next(filter(has, WEIGHTS), CHECKPOINT))


def _cached(repository: str) -> tuple[Path, Path] | None:
    # Importing the hub's client to ask this would take longer than loading the model.
    root = _cache_root() / f"models--{repository.replace('/', '--')}"
    return next(filter(None, (_complete(repository, path) for path in sorted(root.glob("snapshots/*")))), None)


def _complete(repository: str, snapshot: Path) -> tuple[Path, Path] | None:
    # Other programs share the cache and fetch other files, so only a file noted as absent counts as absent.
    files = _wanted(repository, lambda name: not _absence_note(snapshot, name).exists())
    return (snapshot, snapshot / files[-1]) if all((snapshot / name).is_file() for name in files) else None


def _absence_note(snapshot: Path, name: str) -> Path:
    """Where the hub's cache records that a revision has no such file."""
    return snapshot.parents[1] / ".no_exist" / snapshot.name / name


def _cache_root() -> Path:
    if explicit := os.environ.get("HF_HUB_CACHE"):
        return Path(explicit).expanduser()
    home = os.environ.get("HF_HOME") or Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache") / "huggingface"
    return Path(home).expanduser() / "hub"


def download(repository: str, probe: str, timeout: float, fetch: Callable[[], _T]) -> _T:
    """Runs `fetch` if the hub has the file `probe`. After a failure, fails at once for a few minutes."""
    key = (_cache_root(), repository)
    retry_at, message = _failures.get(key, (0.0, ""))
    if time.monotonic() < retry_at:
        raise ModelUnavailable(message)
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import constants, get_hf_file_metadata, hf_hub_url

    try:
        # One request first: a download would go on retrying a hub that is out of reach.
        get_hf_file_metadata(hf_hub_url(repository, probe), timeout=min(timeout, constants.HF_HUB_ETAG_TIMEOUT))
        return fetch()
    except Exception as error:  # The client raises its own, its transport's and the system's errors.
        reason = str(error).strip().split("\n")[0] or type(error).__name__
        message = (
            f"Could not download {repository} from {constants.ENDPOINT} to {_cache_root()} ({reason}). "
            "Check the name and the network, or copy its files to a folder and name that instead."
        )
        _failures[key] = (time.monotonic() + _RETRY_SECONDS, message)
        raise ModelUnavailable(message) from error


def _fetch(repository: str) -> tuple[Path, Path]:
    import huggingface_hub as hub

    listed = None if repository in _KNOWN_FILES else hub.list_repo_files(repository)
    files = _wanted(repository, lambda name: name in (listed or ()))
    paths = [Path(hub.hf_hub_download(repository, name, cache_dir=_cache_root())) for name in files]
    snapshot = paths[0].parent
    if listed is not None:
        for name in {*_SETTINGS, *WEIGHTS}.difference(listed):
            note = _absence_note(snapshot, name)
            note.parent.mkdir(parents=True, exist_ok=True)
            note.touch()
    return snapshot, paths[-1]
