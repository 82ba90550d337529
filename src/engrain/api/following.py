"""Has a scope's wiki follow what other calls do to its records. A scope without one imports none of its code."""

import logging
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext

from engrain.core.scope import Scope

_log = logging.getLogger("engrain")


def wiki_following(scope: Scope, *, erased: bool) -> AbstractContextManager[None]:
    """Returns a context that, on leaving, updates the wiki's pages and the folders that they were written to."""
    if not _has_wiki(scope):
        return nullcontext()
    from engrain.wiki.upkeep import following

    return following(scope.unfenced(), erased=erased)


@contextmanager
def wikis_following_an_import() -> Iterator[Callable[[Scope], None]]:
    """Yields a function to call before the import changes a scope. On leaving, the wikis of those follow."""
    reached: dict[str, Scope] = {}
    with ExitStack() as stack:

        def reach(scope: Scope) -> None:
            if scope.name not in reached:
                reached[scope.name] = scope.unfenced()
                stack.enter_context(wiki_following(scope, erased=False))

        yield reach
    # A wiki that has only just come has not been written to any folder yet.
    for scope in reached.values():
        if scope.settings.wiki_folder and _has_wiki(scope):
            from engrain.wiki.folders import start_configured

            for problem in start_configured(scope):
                _log.warning("%s", problem)


def _has_wiki(scope: Scope) -> bool:
    from engrain.read.context.wiki import COLLECTION, FOLDERS, has_any

    return has_any(scope, COLLECTION) or has_any(scope, FOLDERS)
