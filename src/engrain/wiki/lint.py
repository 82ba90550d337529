"""Finds broken links, orphans, stale pages and links worth adding, in any set of notes."""

import posixpath
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import starmap
from pathlib import Path

from engrain.errors import InvalidInput
from engrain.sources.files.walk import Selection
from engrain.wiki import files
from engrain.wiki.links import Note, Resolver, anchor, read_note
from engrain.wiki.phrases import Phrases, is_specific
from engrain.wiki.results import Lint, Remark

# A reader starts from these, so nothing need link to them.
_ENTRY_PAGES = frozenset({"index.md", "readme.md", "home.md"})
_SUGGESTIONS_PER_NOTE = 5


def lint_folder(folder: Path) -> Lint:
    if not folder.is_dir():
        raise InvalidInput(f"{folder} is not a folder. Give the folder of a vault.")
    found, problems = files.listed(folder, Selection(links=True, ignored=True))
    texts, others = {}, []
    for path in found:
        name = files.name_of(path, folder)
        others.append(name)
        if path.suffix.lower() == ".md":
            try:
                texts[name] = files.as_text(files.read_bytes(path))
            except InvalidInput as error:
                problems.append((path, str(error)))
    unreadable = (Remark(page=files.name_of(path, folder), kind="unreadable", detail=why) for path, why in problems)
    return replace(lint_notes(texts, others), unreadable=tuple(unreadable))


def lint_notes(texts: Mapping[str, str], other_files: Iterable[str] = ()) -> Lint:
    """Checks notes, given as texts by path. Links may also lead to `other_files`."""
    notes = {path: read_note(path, text) for path, text in sorted(texts.items())}
    resolver = Resolver([*notes, *other_files])
    broken, linked = [], set()
    for note in notes.values():
        for target, line in note.links:
            name, *places = (part.strip() for part in target.split("#"))
            path = resolver.resolve(name, note.path)
            if path and path != note.path:
                linked.add(path)
            if fault := _fault(path, places, notes):
                broken.append(Remark(page=note.path, kind="broken", detail=fault, target=target, line=line))
    orphans = [path for path in notes if path not in linked and path.casefold() not in _ENTRY_PAGES]
    return Lint(
        pages=len(notes),
        broken=tuple(broken),
        orphans=tuple(Remark(page=path, kind="orphan", detail="No other note links to it.") for path in orphans),
        suggestions=tuple(starmap(suggestion, _unlinked(notes.values(), notes, resolver))),
    )


def unlinked_mentions(texts: Mapping[str, str], paths: Collection[str]) -> Iterator[tuple[str, str]]:
    """Yields the path of one of these notes, with that of a note among `paths` which it mentions without a link."""
    return _unlinked(starmap(read_note, texts.items()), paths, Resolver(paths))


def suggestion(path: str, target: str) -> Remark:
    return Remark(
        page=path, kind="suggestion", detail=f"It mentions {stem_of(target)!r} without a link.", target=target
    )


def stem_of(path: str) -> str:
    return posixpath.splitext(posixpath.basename(path))[0]


def _fault(path: str | None, places: Sequence[str], notes: Mapping[str, Note]) -> str | None:
    if path is None:
        return "There is no such note or file."
    if path in notes and any(place and anchor(place) not in notes[path].anchors for place in places):
        return f"{path} has no such heading or block."
    return None


def _unlinked(notes: Iterable[Note], paths: Iterable[str], resolver: Resolver) -> Iterator[tuple[str, str]]:
    titles = Phrases((stem_of(path), path) for path in sorted(paths) if is_specific(stem_of(path)))
    for note in notes:
        reached = (resolver.resolve(target.partition("#")[0].strip(), note.path) for target, _ in note.links)
        known = {stem_of(path).casefold() for path in (note.path, *reached) if path}
        named = dict.fromkeys(path for *_, path in titles.find(note.prose) if stem_of(path).casefold() not in known)
        yield from ((note.path, path) for path in list(named)[:_SUGGESTIONS_PER_NOTE])
