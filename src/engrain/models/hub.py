"""Finds a model's files: in a folder, in the Hugging Face cache, or by one download into that cache."""

import hashlib
import os
import re
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar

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

# Only a graph below this size can have its weights elsewhere.
_LARGEST_BARE_GRAPH = 2**25


class _Pin(NamedTuple):
    revision: str
    files: tuple[str, ...]
    """The weights come last."""
    weights_sha256: str


# Fixed, so that no change to one of these repositories can change a store's vectors.
PINNED = {
    DEFAULT_EMBEDDER: _Pin(
        "751bff37182d3f1213fa05d7196b954e230abad9",
        (TOKENIZER, "onnx/model_quantized.onnx"),
        "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1",
    ),
    MULTILINGUAL_EMBEDDER: _Pin(
        "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
        (TOKENIZER, *_SETTINGS, CHECKPOINT),
        "eaa086f0ffee582aeb45b36e34cdd1fe2d6de2bef61f8a559a1bbc9bd955917b",
    ),
    DEFAULT_RERANKER: _Pin(
        "233902d25c440f23af6f7d6e94d2946bac0bee0a",
        (TOKENIZER, "config.json", CHECKPOINT),
        "821d1aa69520101d6e0737f78a042ae25b19e5cb9160701909d10434f4aeb0ae",
    ),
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
    """Returns `model` as a folder if there is one, else as a hub repository's name."""
    if folder := as_folder(model):
        return folder
    if not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", model):
        raise InvalidInput(f"There is no folder {model!r}. Give a model's folder, or a hub name: OWNER/MODEL.")
    return model


def model_files(source: Path | str, timeout: float, revision: str | None = None) -> tuple[Path, Path]:
    """Returns the model's folder and the file of its weights. A cached model costs no network call."""
    if isinstance(source, Path):
        weights = next((name for name in WEIGHTS if (source / name).is_file()), None)
        if weights is None or not (source / TOKENIZER).is_file():
            raise ModelUnavailable(f"{source} needs {TOKENIZER} and one of: {', '.join(WEIGHTS)}.")
        return source, source / weights
    cached = cached_files(source, revision)
    return cached or download(source, TOKENIZER, timeout, lambda latest: _fetch(source, revision, latest))


def is_at_hand(source: Path | str, revision: str | None = None) -> bool:
    return isinstance(source, Path) or cached_files(source, revision) is not None


def _wanted(repository: str, has: Callable[[str], bool]) -> Sequence[str]:
    if repository in PINNED:
        return PINNED[repository].files
    return (TOKENIZER, *filter(has, _SETTINGS), next(filter(has, WEIGHTS), CHECKPOINT))


def cached_files(repository: str, revision: str | None = None) -> tuple[Path, Path] | None:
    """Returns that revision's cached files.

    Without a revision, it is the first that was downloaded, which no later download can displace.
    """
    # Importing the hub's client to ask this would take longer than loading the model.
    root = _cache_of(repository)
    found = list(filter(None, (_complete(repository, path) for path in root.glob(f"snapshots/{revision or '*'}"))))
    if pin := PINNED.get(repository):
        found.sort(key=lambda files: files[0].name != pin.revision)
        return next((files for files in found if _is_as_pinned(pin, *files)), None)
    return min(found, key=lambda files: files[1].lstat().st_mtime_ns, default=None)


def _is_as_pinned(pin: _Pin, snapshot: Path, weights: Path) -> bool:
    if snapshot.name == pin.revision:
        return True
    with weights.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest() == pin.weights_sha256


def _complete(repository: str, snapshot: Path) -> tuple[Path, Path] | None:
    # Other programs share the cache and fetch other files, so only a file noted as absent counts as absent.
    files = [snapshot / name for name in _wanted(repository, lambda name: not _absence_note(snapshot, name).exists())]
    whole = all(map(Path.is_file, files)) and all(map(Path.is_file, _external_data(repository, files[-1])))
    return (snapshot, files[-1]) if whole else None


def _external_data(repository: str, weights: Path) -> list[Path]:
    """Returns the files, such as model.onnx_data, in which a graph says that it keeps its weights."""
    if repository in PINNED or weights.suffix != ".onnx" or weights.stat().st_size > _LARGEST_BARE_GRAPH:
        return []
    names = re.findall(re.escape(weights.name.encode()) + rb"[_.]data(?:_\d+)?", weights.read_bytes())
    return [weights.with_name(name.decode()) for name in sorted(set(names))]


def _absence_note(snapshot: Path, name: str) -> Path:
    """Returns where the hub's cache records that a revision has no such file."""
    return snapshot.parents[1] / ".no_exist" / snapshot.name / name


def is_default(weights: Path) -> bool:
    """Whether those are the default embedder's weights in the hub's cache."""
    return weights.is_relative_to(_cache_of(DEFAULT_EMBEDDER))


def assets_folder() -> Path:
    """Returns Engrain's folder in the cache that Hugging Face keeps for what libraries make of its models."""
    return _cache_folder("HF_ASSETS_CACHE", "assets") / "engrain"


def _cache_of(repository: str) -> Path:
    return _cache_root() / f"models--{repository.replace('/', '--')}"


def _cache_root() -> Path:
    return _cache_folder("HF_HUB_CACHE", "hub")


def _cache_folder(variable: str, name: str) -> Path:
    if explicit := os.environ.get(variable):
        return Path(explicit).expanduser()
    home = os.environ.get("HF_HOME") or Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache") / "huggingface"
    return Path(home).expanduser() / name


def download(repository: str, probe: str, timeout: float, fetch: Callable[[str | None], _T]) -> _T:
    """Runs `fetch` on the latest revision, if it has the file `probe`. After a failure, fails at once for a while."""
    key = (_cache_root(), repository)
    retry_at, message = _failures.get(key, (0.0, ""))
    if time.monotonic() < retry_at:
        raise ModelUnavailable(message)
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import constants, get_hf_file_metadata, hf_hub_url

    try:
        # One request first: a download would go on retrying a hub that is out of reach.
        url, wait = hf_hub_url(repository, probe), min(timeout, constants.HF_HUB_ETAG_TIMEOUT)
        return fetch(get_hf_file_metadata(url, timeout=wait).commit_hash)
    except Exception as error:  # The client raises its own, its transport's and the system's errors.
        reason = str(error).strip().split("\n")[0] or type(error).__name__
        message = (
            f"Could not download {repository} from {constants.ENDPOINT} to {_cache_root()} ({reason}). "
            "Check the name and the network, or copy its files to a folder and name that instead."
        )
        _failures[key] = (time.monotonic() + _RETRY_SECONDS, message)
        raise ModelUnavailable(message) from error


def _fetch(repository: str, revision: str | None, latest: str | None) -> tuple[Path, Path]:
    import huggingface_hub as hub

    pin = PINNED.get(repository)
    revision = pin.revision if pin else revision
    if revision in (None, latest):
        revision = None
    elif not _serves(repository, revision):
        if not pin:
            raise LookupError(
                f"it lacks revision {revision}, which made the store's vectors; `engrain reembed` moves on"
            )
        revision = None  # Some mirrors have only the latest, which will do if its weights are the same.

    def get(name: str) -> Path:
        return Path(hub.hf_hub_download(repository, name, revision=revision, cache_dir=_cache_root()))

    listed = None if pin else hub.list_repo_files(repository, revision=revision)
    paths = [get(name) for name in _wanted(repository, lambda name: name in (listed or ()))]
    snapshot, weights = paths[0].parent, paths[-1]
    for path in _external_data(repository, weights):
        get(path.relative_to(snapshot).as_posix())
    if pin and not _is_as_pinned(pin, snapshot, weights):
        raise LookupError(f"it has other weights than those of revision {pin.revision}")
    if listed is not None:
        for name in {*_SETTINGS, *WEIGHTS}.difference(listed):
            note = _absence_note(snapshot, name)
            note.parent.mkdir(parents=True, exist_ok=True)
            note.touch()
    return snapshot, weights


def _serves(repository: str, revision: str | None) -> bool:
    from huggingface_hub import errors, file_exists

    try:
        return file_exists(repository, TOKENIZER, revision=revision)
    except errors.HfHubHTTPError as error:
        if error.response.status_code != 404:
            raise
        return False
