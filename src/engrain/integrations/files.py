"""Small files that other processes may read at any moment."""

import hashlib
import os
import shutil
import tempfile
from pathlib import Path


def state_folder() -> Path:
    """Where the hooks and `connect` keep their notes."""
    if chosen := os.environ.get("ENGRAIN_RUN_DIR"):
        return Path(chosen).expanduser() / "hosts"
    import platformdirs

    return platformdirs.user_data_path("engrain", appauthor=False) / "hosts"


def state_file(kind: str, *identity: str) -> Path:
    return state_folder() / f"{kind}-{hashlib.sha256(ascii(identity).encode()).hexdigest()[:24]}.json"


def write_atomically(path: Path, data: bytes) -> None:
    """Keeps the file's permissions, and a link to it stays a link. A new file is for its owner alone."""
    path = Path(os.path.realpath(path))
    path.parent.mkdir(parents=True, exist_ok=True)
    handle, name = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    try:
        with os.fdopen(handle, "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(handle)
        if path.exists():
            shutil.copymode(path, name)
        Path(name).replace(path)
    finally:
        Path(name).unlink(missing_ok=True)
