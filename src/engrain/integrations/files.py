"""Where the hooks and `connect` keep their state."""

import hashlib
import os
from pathlib import Path


def state_folder() -> Path:
    """Where the hooks and `connect` keep their notes."""
    if chosen := os.environ.get("ENGRAIN_RUN_DIR"):
        return Path(chosen).expanduser() / "hosts"
    import platformdirs

    return platformdirs.user_data_path("engrain", appauthor=False) / "hosts"


def state_file(kind: str, *identity: str) -> Path:
    return state_folder() / f"{kind}-{hashlib.sha256(ascii(identity).encode()).hexdigest()[:24]}.json"
