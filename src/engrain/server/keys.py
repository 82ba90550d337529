"""API keys. They live in the store, so every server on it sees a new key or a revocation with its next request."""

import hashlib
import json
import secrets
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from engrain import inputs
from engrain.api.memory import Memory, scope_of
from engrain.core.scope import BENEATH
from engrain.errors import InvalidInput, NotFound
from engrain.store.protocol import StoredKey

EVERY_SCOPE = "*"

_ID_LENGTH = 12


@dataclass(frozen=True, kw_only=True, slots=True)
class Key:
    id: str
    name: str
    scopes: tuple[str, ...]
    """Each is a scope's exact name, "ana/*" for ana and all below it, or "*" for every scope."""
    write: bool
    created_at: datetime
    revoked: bool = False


@dataclass(frozen=True, kw_only=True, slots=True)
class NewKey:
    key: Key
    secret: str
    """What a caller sends. It is not stored, and cannot be shown again."""


def covers(pattern: str, scope: str) -> bool:
    if pattern.endswith(BENEATH):
        return f"{scope}/".startswith(pattern[:-1])
    return pattern in (EVERY_SCOPE, scope)


def home_of(pattern: str) -> str:
    return pattern.removesuffix(BENEATH)


class Keys:
    def __init__(self, memory: Memory) -> None:
        # Keys are kept beside the memories but are none, so `Memory` has no method for them.
        self._store = scope_of(memory).store

    def create(self, scopes: Iterable[str], *, write: bool = False, name: str = "") -> NewKey:
        patterns = tuple(dict.fromkeys(map(_pattern, inputs.several(scopes))))
        if not patterns:
            raise InvalidInput('A key needs a scope: a name, "ana/*" for all below ana, or "*" for every scope.')
        secret = f"engrain_{secrets.token_urlsafe(32)}"
        terms = {
            "name": inputs.text(name, "The key's name", limit=inputs.MAX_NAME),
            "scopes": patterns,
            "write": inputs.switch(write, "write"),
            "created_at": datetime.now(UTC).isoformat(),
        }
        stored = StoredKey(_digest(secret), json.dumps(terms), revoked=False)
        self._store.put_api_key(stored)
        return NewKey(key=_read(stored), secret=secret)

    def all(self) -> list[Key]:
        return sorted(map(_read, self._store.api_keys()), key=lambda key: key.created_at)

    def revoke(self, id: str) -> Key:
        """Takes a key's id or its secret. The key stays listed, so revoking the last does not open the server."""
        for stored in self._store.api_keys():
            if id == stored.digest[:_ID_LENGTH] or _digest(id) == stored.digest:
                self._store.put_api_key(stored._replace(revoked=True))
                return replace(_read(stored), revoked=True)
        raise NotFound("There is no such key. `engrain keys list` shows their ids.")

    def clear(self) -> list[Key]:
        """Removes every key, after which a server on loopback asks for none."""
        removed = self.all()
        self._store.clear_api_keys()
        return removed

    def find(self, secret: str) -> tuple[Key | None, bool]:
        """Returns the key, unless it is unknown or revoked; and whether the store has any key at all."""
        stored, any_key = self._store.api_key(_digest(secret))
        return _read(stored) if stored and not stored.revoked else None, any_key


def _digest(secret: str) -> str:
    # A secret is 256 random bits, which no search can find, so a slow hash would add nothing.
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def _pattern(value: object) -> str:
    pattern = inputs.scope(value)
    if pattern != EVERY_SCOPE and ("*" in home_of(pattern) or not home_of(pattern)):
        raise InvalidInput(f'In {pattern!r}, * must be the whole last segment, as in "ana/*", or stand alone.')
    return pattern


def _read(stored: StoredKey) -> Key:
    terms = json.loads(stored.terms)
    return Key(
        id=stored.digest[:_ID_LENGTH],
        name=terms["name"],
        scopes=tuple(terms["scopes"]),
        write=terms["write"],
        created_at=datetime.fromisoformat(terms["created_at"]),
        revoked=stored.revoked,
    )
