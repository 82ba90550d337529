"""Lists the user's own files under a folder."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from pathspec import GitIgnoreSpec

from engrain.sources.decoding import decoded, encoding_of

# The later one prevails, so that a "!" line can bring back what is only kept out of version control.
IGNORE_FILES = (".gitignore", ".engrainignore")

_NOT_THE_USERS = ("node_modules", "__MACOSX")
_WITH_SKILLS = (".claude", ".agents")


class _Rules(NamedTuple):
    base: int
    """The length of the path of the folder that they are for."""
    spec: GitIgnoreSpec


def walk(folder: str) -> Iterator[tuple[str, os.stat_result | OSError]]:
    """Each path in order of name, or why it cannot be read. Links are not followed, as they may lead out."""
    waiting: list[tuple[str, os.DirEntry[str] | None, tuple[_Rules, ...]]] = [(folder, None, ())]
    while waiting:
        path, entry, rules = waiting.pop()
        try:
            if entry and entry.is_file(follow_symlinks=False):
                yield path, entry.stat(follow_symlinks=False)
            elif not entry or entry.is_dir(follow_symlinks=False):
                with os.scandir(path) as listing:
                    entries = {one.name: one for one in listing}
                rules += tuple(_rules_in(entries[name]) for name in IGNORE_FILES if _is_file(entries.get(name)))
                names = entries.keys() & {"skills"} if entry and entry.name in _WITH_SKILLS else entries
                wanted = (entries[name] for name in sorted(names, reverse=True) if not is_hidden(name))
                waiting += [(one.path, one, rules) for one in wanted if not (rules and _is_ignored(one, rules))]
        except OSError as error:
            if not entry or not isinstance(error, FileNotFoundError):
                yield path, error


def is_hidden(name: str) -> bool:
    return (name[0] == "." and name not in _WITH_SKILLS) or name in _NOT_THE_USERS


def _is_file(entry: os.DirEntry[str] | None) -> bool:
    return entry is not None and entry.is_file(follow_symlinks=False)


def _rules_in(entry: os.DirEntry[str]) -> _Rules:
    data = Path(entry.path).read_bytes()
    patterns: list[Any] = []
    for line in "".join(decoded([data], encoding_of(data[:4096]) or "utf-8-sig")).split("\n"):
        try:
            patterns += GitIgnoreSpec.from_lines([line]).patterns
        except ValueError:
            continue  # Git too passes over a pattern that is malformed.
    return _Rules(len(entry.path) - len(entry.name), GitIgnoreSpec(patterns))


def _is_ignored(entry: os.DirEntry[str], rules: tuple[_Rules, ...]) -> bool:
    path = entry.path + ("/" if entry.is_dir(follow_symlinks=False) else "")
    verdicts = (spec.check_file(path[base:]).include for base, spec in reversed(rules))
    return next((verdict for verdict in verdicts if verdict is not None), False)
