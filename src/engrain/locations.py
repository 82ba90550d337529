"""Where Engrain keeps its files. Quick to import, since a hook does on every event."""

import hashlib
import os
from pathlib import Path
from typing import Any

from engrain.errors import InvalidInput


def unless_empty(variable: str) -> str | None:
    """Returns the variable's value, if it is set. Empty is refused: `X=$MISSPELT` must not fall back on a default."""
    value = os.environ.get(variable)
    if value is not None and not value.strip():
        raise InvalidInput(f"{variable} is set, but empty. Give it a value, or unset it.")
    return value


def config_path() -> Path:
    if chosen := unless_empty("ENGRAIN_CONFIG"):
        return Path(chosen).expanduser()
    import platformdirs

    return platformdirs.user_config_path("engrain", appauthor=False) / "config.toml"


def config_in_use() -> Path | None:
    """Returns the configuration file, if there is one. One that was named must exist."""
    path = config_path()
    return path if path.exists() or os.environ.get("ENGRAIN_CONFIG") else None


def read_config(path: Path | None) -> dict[str, Any]:
    """Returns the values in a configuration file, unchecked."""
    if path is None:
        return {}
    import tomllib

    from engrain.decoding import sure_text_of

    try:
        return tomllib.loads(sure_text_of(path.read_bytes()))
    except OSError as error:
        raise InvalidInput(f"Cannot read {path}: {error.strerror}. Check ENGRAIN_CONFIG.") from error
    except InvalidInput as error:
        raise InvalidInput(f"{path}: {error}") from None
    except ValueError as error:
        raise InvalidInput(f'{path} is not TOML ({error}). Write lines like timezone = "Europe/Lisbon".') from error


def data_folder() -> Path:
    import platformdirs

    return platformdirs.user_data_path("engrain", appauthor=False)


def default_database() -> str:
    return unless_empty("ENGRAIN_DB") or str(data_folder() / "memory.db")


def run_folder() -> Path | None:
    """Returns the folder that the user has chosen for the notes of servers and hooks, if any."""
    return Path(chosen).expanduser() if (chosen := os.environ.get("ENGRAIN_RUN_DIR")) else None


def state_folder() -> Path:
    """Returns where the hooks and `connect` keep their state."""
    return (run_folder() or data_folder()) / "hosts"


def store_identity(db: str) -> str:
    """Returns a file's real path, or a hash of a database's address, which may hold a password."""
    return short_hash(db) if "://" in db else os.path.realpath(Path(db).expanduser())


def short_hash(text: str) -> str:
    """Returns 16 hexadecimal digits that stand for the text in a file's name."""
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:16]
