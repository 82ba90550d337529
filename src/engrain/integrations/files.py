"""Where the hooks and `connect` keep their state. None of it holds anything that was said."""

import hashlib
from pathlib import Path

from engrain.locations import state_folder


def state_file(kind: str, *identity: str) -> Path:
    return state_folder() / f"{kind}-{hashlib.sha256(ascii(identity).encode()).hexdigest()[:24]}.json"
