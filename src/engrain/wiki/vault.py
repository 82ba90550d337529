"""Writes pages to a folder, with a checksum of each, so that a person's edits are recognised and kept."""

import hashlib
import json
import os
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path, PurePosixPath

from engrain.drafts import draft_folder, replacing, sweep
from engrain.errors import InvalidInput
from engrain.sources.files.walk import CHECKSUMS, read_checksums
from engrain.wiki import files
from engrain.wiki.markup import safe_name
from engrain.wiki.results import Remark, Written


@dataclass(slots=True)
class Checksums:
    owner: str = ""
    """A digest of the scope's name."""
    files: dict[str, str] = field(default_factory=dict)
    """By path, the digest of what was written."""


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def checksums_in(folder: Path) -> Checksums:
    """Returns what was written to the folder. If that is unknown, every file that differs counts as a person's."""
    owner, written = read_checksums(folder)
    return Checksums(owner, {name: checksum for name, checksum in written.items() if _is_page_path(name)})


def write_folder(folder: Path, scope: str, texts: Mapping[str, str], *, force: bool = False) -> Written:
    """Makes the folder hold these files, by path, and no page that it held before."""
    checksums = checksums_in(folder)
    before = dict(checksums.files)
    if checksums.files and checksums.owner != digest(scope) and not force:
        raise InvalidInput(
            f"{folder} holds the wiki of another scope. Choose another folder, or replace it with force."
        )
    if folder.exists() and not folder.is_dir():
        raise InvalidInput(f"{folder} is a file. Give a folder.")
    if folder.is_dir():
        sweep(folder)
    done: dict[str, list[str]] = {"written": [], "removed": [], "unchanged": [], "kept": [], "gone": []}
    problems = []
    try:
        # Removals go first, as a disk may not tell an old name from a new one that differs in case.
        for name in (*sorted(before.keys() - texts.keys()), *texts):
            try:
                done[outcome := _sync_file(folder, name, texts.get(name), checksums, force=force)].append(name)
            except OSError as error:
                problems.append(f"{folder / name} cannot be changed ({error.strerror}).")
                continue
            # An edit stands in nobody's way until its page changes.
            if outcome == "kept" and (name not in texts or before.get(name) != digest(texts[name])):
                problems.append(f"{folder / name} has a person's edits, so it was left as it is. Move it, or force.")
    finally:
        if checksums.files != before or (checksums.files and checksums.owner != digest(scope)):
            _save_checksums(folder, Checksums(digest(scope), checksums.files))
    return Written(
        folder=str(folder),
        written=tuple(done["written"]),
        removed=tuple(done["removed"]),
        unchanged=len(done["unchanged"]),
        kept=tuple(done["kept"]),
        problems=tuple(problems),
    )


def stale_files(folder: Path, texts: Mapping[str, str]) -> Iterator[Remark]:
    """Yields a remark for each file whose page has changed or gone since it was written."""
    for name, written in checksums_in(folder).files.items():
        if (name not in texts or digest(texts[name]) != written) and (folder / name).exists():
            yield Remark(page=name, kind="stale", detail="The wiki has changed since. Write the folder again.")


def _sync_file(folder: Path, name: str, text: str | None, checksums: Checksums, *, force: bool) -> str:
    """Writes the file, or removes it if `text` is None, unless a person edited it. Returns the outcome."""
    path = folder / name
    if not path.parent.resolve().is_relative_to(folder.resolve()):
        raise OSError(0, "a link leads out of the folder")
    wanted, written, found = None if text is None else digest(text), checksums.files.get(name), _digest_on_disk(path)
    if found == wanted:
        outcome = "gone" if text is None else "unchanged"
    elif found not in (None, written) and not force:
        return "kept"
    elif text is None:
        path.unlink()
        if path.parent != folder and not any(path.parent.iterdir()):
            path.parent.rmdir()
        outcome = "removed"
    else:
        _replace(folder, name, text)
        outcome = "written"
    checksums.files.pop(name, None)
    checksums.files.update({name: wanted} if wanted else {})
    return outcome


def _digest_on_disk(path: Path) -> str | None:
    """Returns the digest of the file's text, so that other line endings are not taken for an edit."""
    if not os.path.lexists(path):
        return None
    try:
        return digest(files.as_text(files.read_bytes(path)))
    except InvalidInput:
        return "unreadable"


def _replace(folder: Path, name: str, text: str) -> None:
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    # Drafts go at the top, which has few entries to sweep however many pages there are.
    with draft_folder(folder) as drafts, replacing(folder / name, drafts) as draft:
        draft.write_bytes(text.encode())


def _save_checksums(folder: Path, checksums: Checksums) -> None:
    try:
        if checksums.files:
            _replace(folder, CHECKSUMS, json.dumps(asdict(checksums), sort_keys=True))
        else:
            (folder / CHECKSUMS).unlink(missing_ok=True)
    except OSError as error:
        raise InvalidInput(f"Cannot write to {folder}: {error.strerror}. Choose another folder.") from error


def _is_page_path(name: str) -> bool:
    """Returns whether the name could be a page's. Anyone can edit the checksums, which must not lead elsewhere."""
    path = PurePosixPath(name)
    plain = all(part == safe_name(part) for part in path.parent.parts)
    return plain and path.suffix == ".md" and "\\" not in name and ":" not in name and name.isprintable()
