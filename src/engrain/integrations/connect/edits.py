"""Works out a change to one settings file, and makes it."""

import codecs
import difflib
import json
import os
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import NamedTuple

from engrain.drafts import write_atomically
from engrain.errors import InvalidInput
from engrain.integrations.connect import entries, json_text
from engrain.integrations.files import state_file
from engrain.text.secrets import redact


class Edit(NamedTuple):
    path: Path
    add: Callable[[str], str]
    remove: Callable[[str], str]


@dataclass(frozen=True, slots=True)
class _Receipt:
    """What the file was like before, as far as undoing needs to know. It holds none of the user's settings."""

    existed: bool = True
    blank: str | None = None
    """Its text, if that was only white space."""
    had: list[list[str]] = field(default_factory=list)
    """Which of the objects and arrays that our entries go into were already there."""


class Change:
    """`before` and `after` are the file's bytes; `None` where there is no file."""

    def __init__(self, edit: Edit, *, undo: bool) -> None:
        self.path, self._edit, self._undo = edit.path, edit, undo
        self._is_json = self.path.suffix == ".json"
        self._receipt_file = state_file("connection", os.path.realpath(self.path))
        self._receipt: _Receipt | None = None
        self.before = self.path.read_bytes() if self.path.exists() else None
        try:
            self.after = self._worked_out()
        except InvalidInput as error:
            raise InvalidInput(f"{self.path} was not changed. {error}") from None
        except (ValueError, RecursionError) as error:
            kind = "JSON without comments" if self._is_json else "TOML"
            raise InvalidInput(
                f"{self.path} is not {kind}, in UTF-8 ({error}). Mend it first; it was not changed."
            ) from None

    def diff(self) -> str:
        """With no lines of context, and no secrets: these files hold other servers' keys."""
        sides = ((data or b"").decode("utf-8-sig").splitlines() for data in (self.before, self.after))
        lines = difflib.unified_diff(next(sides), next(sides), str(self.path), str(self.path), n=0, lineterm="")
        return redact("\n".join(lines))

    def make(self) -> None:
        if self.after == self.before:
            return
        if self._receipt:
            write_atomically(self._receipt_file, json.dumps(asdict(self._receipt)).encode())
        if self.after is None:
            Path(os.path.realpath(self.path)).unlink()
        else:
            write_atomically(self.path, self.after)
        if self._undo:
            self._receipt_file.unlink(missing_ok=True)

    def _worked_out(self) -> bytes | None:
        data = self.before or b""
        # The hosts read these files as UTF-8, so it would be no use to change one in another encoding.
        text = data.decode("utf-8-sig")
        newline = "\r\n" if 0 < text.count("\n") == text.count("\r\n") else "\n"
        text = text.replace(newline, "\n")
        if (changed := self._undone(text) if self._undo else self._done(text)) is None:
            return None
        if changed == text:
            return self.before
        return changed.replace("\n", newline).encode("utf-8-sig" if data.startswith(codecs.BOM_UTF8) else "utf-8")

    def _done(self, text: str) -> str:
        start = "{}\n" if self._is_json and not text.strip() else text
        if self._edit.remove(start) == start:
            routes = [*entries.CONTAINERS, entries.VERSION] if self._is_json else ()
            had = [list(route) for route in routes if entries.at(start, route) is not None]
            self._receipt = _Receipt(self.before is not None, None if text.strip() else text, had)
        return self._edit.add(start)

    def _undone(self, text: str) -> str | None:
        if not text.strip() or (changed := self._edit.remove(text)) == text:
            return text
        try:
            receipt = _Receipt(**json.loads(self._receipt_file.read_bytes()))
        except (OSError, ValueError, TypeError):
            receipt = _Receipt()
        if self._is_json:
            ours = [r for r in entries.CONTAINERS if list(r) not in receipt.had and entries.at(text, r) not in ({}, [])]
            changed = entries.without_empty(changed, ours)
            # Hooks that the user has added since then need the version.
            is_needed = ["hooks"] not in receipt.had and entries.at(changed, ["hooks"])
            is_ours = self._receipt_file.exists() and list(entries.VERSION) not in receipt.had
            if is_ours and not is_needed and entries.at(changed, entries.VERSION) == 1:
                changed = json_text.without(changed, entries.VERSION)
        if changed.strip() in ("", "{}") and receipt.blank is not None:
            return receipt.blank if receipt.existed else None
        return changed
