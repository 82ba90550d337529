"""Lists the user's own files under a folder."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from pathspec import GitIgnoreSpec

from engrain.sources.files.decoding import decoded, encoding_of

# The later one prevails, so that a "!" line can bring back what is only kept out of version control.
IGNORE_FILES = (".gitignore", ".engrainignore")

_NOT_THE_USERS = ("node_modules", "__MACOSX")
_WITH_SKILLS = (".claude", ".agents")

LEDGER = ".engrain-wiki.json"
NOT_FOR_IMPORT = (
    "It is Engrain's own Markdown or CSV export, which is for reading. To import, use the JSON Lines export."
)

_OPENINGS = ("<!-- Exported by Engrain -->", "scope,id,level,kind,status,at,valid_from,")


class _Rules(NamedTuple):
    base: int
    """The length of the path of the folder that they are for."""
    spec: GitIgnoreSpec


def walk(folder: str) -> Iterator[tuple[str, os.stat_result | OSError]]:
    """Each path in order of name, or why it cannot be read. Links are not followed, as they may lead out."""
    waiting: list[tuple[str, os.DirEntry[str] | None, tuple[_Rules, ...]]] = [(folder, None, ())]
    written = {page for above in Path(folder).parents for page in wiki_pages(above)}
    while waiting:
        path, entry, rules = waiting.pop()
        try:
            if entry and entry.is_file(follow_symlinks=False):
                yield path, entry.stat(follow_symlinks=False)
            elif not entry or entry.is_dir(follow_symlinks=False):
                with os.scandir(path) as listing:
                    entries = {one.name: one for one in listing}
                if LEDGER in entries:
                    written |= wiki_pages(Path(path))
                rules += tuple(_rules_in(Path(entries[name])) for name in IGNORE_FILES if _is_file(entries.get(name)))
                names = entries.keys() & {"skills"} if entry and entry.name in _WITH_SKILLS else entries
                wanted = (entries[name] for name in sorted(names, reverse=True) if not is_hidden(name))
                waiting += [
                    (one.path, one, rules)
                    for one in wanted
                    if one.path not in written
                    and not _is_ignored(one.path, rules, is_dir=one.is_dir(follow_symlinks=False))
                ]
        except OSError as error:
            if not entry or not isinstance(error, FileNotFoundError):
                yield path, error


class Ignored:
    """Whether the ignore files within a folder leave out a path under it."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._rules: dict[Path, tuple[_Rules, ...]] = {}

    def __call__(self, path: Path) -> bool:
        """Raises `OSError` if an ignore file cannot be read."""
        rules: tuple[_Rules, ...] = ()
        place = self._folder
        for name in path.relative_to(self._folder).parts:
            if place not in self._rules:
                found = [place / each for each in IGNORE_FILES]
                self._rules[place] = tuple(_rules_in(one) for one in found if one.is_file() and not one.is_symlink())
            rules, place = rules + self._rules[place], place / name
            if _is_ignored(str(place), rules, is_dir=place != path):
                return True
        return False


def is_hidden(name: str) -> bool:
    return (name[0] == "." and name not in _WITH_SKILLS) or name in _NOT_THE_USERS


def _is_file(entry: os.DirEntry[str] | None) -> bool:
    return entry is not None and entry.is_file(follow_symlinks=False)


def _rules_in(file: Path) -> _Rules:
    data = file.read_bytes()
    patterns: list[Any] = []
    for line in "".join(decoded([data], encoding_of(data[:4096]) or "utf-8-sig")).split("\n"):
        try:
            patterns += GitIgnoreSpec.from_lines([line]).patterns
        except ValueError:
            continue  # Git too passes over a pattern that is malformed.
    return _Rules(len(str(file)) - len(file.name), GitIgnoreSpec(patterns))


def _is_ignored(path: str, rules: tuple[_Rules, ...], *, is_dir: bool) -> bool:
    path += "/" * is_dir
    verdicts = (spec.check_file(path[base:]).include for base, spec in reversed(rules))
    return next((verdict for verdict in verdicts if verdict is not None), False)


def is_readable_export(head: str) -> bool:
    """A spreadsheet may have saved it again, with other quotes and separators."""
    return head[:200].lstrip("\ufeff \n").replace('"', "").replace(";", ",").replace("\t", ",").startswith(_OPENINGS)


def wiki_pages(folder: Path) -> set[str]:
    """The paths of the pages that a wiki wrote to the folder."""
    try:
        names = json.loads((folder / LEDGER).read_bytes())["files"] if (folder / LEDGER).is_file() else ()
        return {str(folder / name) for name in names}
    except (OSError, ValueError, KeyError, TypeError, RecursionError):
        return set()
