"""The files of Anthropic's memory tool. Each is an item of the scope under its path, so recall finds its words."""

from collections.abc import Callable, Mapping
from contextlib import nullcontext

from engrain import inputs
from engrain.core.scope import Scope
from engrain.errors import InvalidInput
from engrain.integrations import items
from engrain.write.parses import Parses
from engrain.write.screen.redaction import screened
from engrain.write.transaction import changing
from engrain.write.vectors import fill_vectors

ROOT = "/memories"
LONGEST = 100_000

Files = Mapping[str, str]
Changes = Mapping[str, str | None]
"""By path, the new text, or `None` to delete."""


def checked_path(given: object) -> str:
    """Returns the path with single slashes, and none at its end."""
    path = inputs.name(given, "The path")
    names = [name for name in path.split("/") if name not in ("", ".")]
    if path[0] != "/" or names[:1] != [ROOT[1:]] or ".." in names or not path.isprintable():
        raise InvalidInput(f"A path must be {ROOT} or lie beneath it, with no '..' or control character: {path!r}.")
    return "/" + "/".join(names)


def within(files: Files, path: str) -> list[str]:
    """Returns the path itself if it is a file, and else the files beneath it, in order."""
    return sorted(each for each in files if f"{each}/".startswith(f"{path}/"))


def read(scope: Scope) -> Files:
    """Returns the text of every file."""
    with scope.read() as reader:
        return {item.key: item.value for item in items.live(reader, scope.now(), items.seqs(scope.store, reader))}


def edit(scope: Scope, changes_to: Callable[[Files], Changes]) -> bool:
    """Makes the changes in one transaction, and returns whether secrets were taken out of them.

    If another writer changes one of the same files meanwhile, the changes are worked out again.
    """
    while True:
        files, parses = read(scope), Parses(scope.settings)
        asked = changes_to(files)
        changes = {path: None if text is None else _screened(scope, path, text) for path, text in asked.items()}
        for text in changes.values():
            parses.prepare_redacted((text or "").strip(), scope.now())
        deleting = None in changes.values()
        erasing = scope.erasing() if deleting else nullcontext()
        with erasing, changing(scope, parses=parses) as change:
            held = {path: items.get(scope.store, change.writer, change.now, path) for path in changes}
            if any(files.get(path) != (item.value if item else None) for path, item in held.items()):
                continue
            for path, text in changes.items():
                if text is None:
                    items.delete(change, path)
                else:
                    items.put(change, path, text, text.strip(), None, memory_file=path)
        if deleting:
            scope.store.scrub()
        fill_vectors(scope, change.rewritten)
        return changes != asked


def _screened(scope: Scope, path: str, text: str) -> str:
    if len(text) > LONGEST:
        raise InvalidInput(f"{path} would have {len(text):,} characters; the limit is {LONGEST:,}. Split it.")
    if screened(scope.settings, path) != path:
        raise InvalidInput("The path looks like a secret, and secrets are not stored. Choose another.")
    return screened(scope.settings, text)
