"""Messages into episodes, episodes and facts into themes, themes into domains, and those into one overview."""

from engrain.core.scope import Scope
from engrain.inputs import Progress
from engrain.manage.hierarchy import episodes, themes
from engrain.manage.hierarchy.run import Organised, Run

__all__ = ["Organised", "organise"]


def organise(scope: Scope, *, dry_run: bool = False, progress: Progress | None = None) -> Organised:
    """Brings the hierarchy in line with what has changed. Only one process may do so for a scope at a time."""
    run = Run(scope, dry_run=dry_run, progress=progress)
    if run.is_due:
        episodes.cut(run)
        themes.gather(run)
        run.finish()
    return run.report()
