"""Lists the user's own files under a folder."""

import errno
import json
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path
from typing import Any, NamedTuple

from pathspec import GitIgnoreSpec

from engrain.decoding import text_of
from engrain.errors import InvalidInput

# The later one prevails, so that a "!" line can bring back what is only kept out of version control.
IGNORE_FILES = (".gitignore", ".engrainignore")

_NOT_THE_USERS = ("node_modules", "__pycache__", "__MACOSX")
_WITH_SKILLS = (".claude", ".agents")

CHECKSUMS = ".engrain-wiki.json"
NOT_FOR_IMPORT = (
    "It is Engrain's own Markdown or CSV export, which is for reading. To import, use the JSON Lines export."
)

_OPENINGS = ("<!-- Exported by Engrain -->", "scope,id,level,kind,status,at,valid_from,")


class _Rules(NamedTuple):
    base: int
    """The length of the path of the folder that they are for."""
    spec: GitIgnoreSpec


@dataclass(frozen=True, kw_only=True)
class Selection:
    """Which files a walk lists. It never follows a link to a folder."""

    skills: bool = False
    """Whether to look in .claude/skills and .agents/skills, which are otherwise hidden."""
    links: bool = False
    """Whether to list links to files, which may lead out of the folder, and special files."""
    ignored: bool = False
    """Whether to list what ignore files leave out, and the pages that a wiki wrote."""

    def hides(self, parts: Sequence[str]) -> bool:
        """Returns whether a walk skips the path of these names, given from the folder down."""
        for name, below in zip_longest(parts, parts[1:]):
            has_skills = self.skills and name in _WITH_SKILLS and below in ("skills", None)
            if (name.startswith(".") and not has_skills) or name in _NOT_THE_USERS:
                return True
        return False


MEMORY_FILES = Selection(skills=True)


def walk(folder: str, selection: Selection = MEMORY_FILES) -> Iterator[tuple[str, os.stat_result | OSError]]:
    """Yields each file's path in order of name, with its status or why it cannot be read."""
    waiting: list[tuple[str, os.DirEntry[str] | None, tuple[_Rules, ...]]] = [(folder, None, ())]
    written = set() if selection.ignored else {page for above in Path(folder).parents for page in _wiki_pages(above)}
    while waiting:
        path, entry, rules = waiting.pop()
        try:
            if entry and not entry.is_dir(follow_symlinks=False):
                if _is_file(entry) or (selection.links and not os.path.isdir(path)):  # noqa: PTH112 - it never raises
                    yield path, entry.stat(follow_symlinks=False)
                continue
            with os.scandir(path) as listing:
                entries = {one.name: one for one in listing}
            if not selection.ignored:
                written |= _wiki_pages(Path(path)) if CHECKSUMS in entries else set()
                rules += tuple(_rules_in(Path(entries[name])) for name in IGNORE_FILES if _is_file(entries.get(name)))
            above = (entry.name,) if entry else ()
            for name, one in sorted(entries.items(), reverse=True):
                skipped = selection.hides((*above, name)) or one.path in written
                if not (skipped or _is_ignored(one.path, rules, is_dir=one.is_dir(follow_symlinks=False))):
                    waiting.append((one.path, one, rules))
        except OSError as error:
            if not entry or not isinstance(error, FileNotFoundError):
                yield path, error


def links_in(folder: Path) -> list[Path]:
    """Returns every link to a file that reading the folder might follow, for a caller to check where it leads."""
    found = walk(str(folder), Selection(links=True, ignored=True))
    return [Path(path) for path, _ in found if os.path.islink(path)]  # noqa: PTH114 - it never raises


def _is_file(entry: os.DirEntry[str] | None) -> bool:
    return entry is not None and entry.is_file(follow_symlinks=False)


def _rules_in(file: Path) -> _Rules:
    try:
        text = text_of(file.read_bytes())
    except InvalidInput:
        # Going on without its rules would import what the user meant to keep out.
        raise OSError(errno.EILSEQ, f"its {file.name} is not text") from None
    patterns: list[Any] = []
    for line in text.split("\n"):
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
    """Returns whether the text opens as Engrain's Markdown or CSV export does.

    A spreadsheet may have saved it again, with other quotes and separators.
    """
    return head[:200].lstrip("\ufeff \n").replace('"', "").replace(";", ",").replace("\t", ",").startswith(_OPENINGS)


def read_checksums(folder: Path) -> tuple[str, dict[str, str]]:
    """Returns the owner of the wiki in a folder, and its pages' checksums by path. Both are empty if unreadable."""
    try:
        if (folder / CHECKSUMS).is_file():
            given = json.loads((folder / CHECKSUMS).read_bytes())
            return str(given["owner"]), {name: str(checksum) for name, checksum in given["files"].items()}
    except (OSError, ValueError, KeyError, TypeError, AttributeError, RecursionError):
        pass
    return "", {}


def _wiki_pages(folder: Path) -> set[str]:
    return {str(folder / name) for name in read_checksums(folder)[1]}
