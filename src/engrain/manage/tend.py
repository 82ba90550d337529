"""All upkeep of one scope, in order. Each step commits as it goes, so an interrupted run resumes."""

from dataclasses import replace

from engrain.core.events import EventName
from engrain.core.scope import Scope
from engrain.inputs import Progress
from engrain.manage.consolidation import consolidate
from engrain.manage.decay import archive_the_weak
from engrain.manage.hierarchy import organise
from engrain.manage.stems import add_stems
from engrain.reports import Tended
from engrain.store.uploads import drop_old_uploads
from engrain.write.assisted import Reviewed, review
from engrain.write.messages import working
from engrain.write.messages.reading import read_waiting
from engrain.write.vectors import fill_vectors


def tend(scope: Scope, *, dry_run: bool, progress: Progress | None, wait: bool = True) -> Tended:
    """Runs the upkeep of one scope under its lock. Without `wait`, it gives up if another process holds that."""
    scope.runtime.usage.flush()
    with scope.store.exclusive(scope.name, wait=wait) as alone:
        if not alone:
            return Tended(dry_run=dry_run, problems=(f"Another process is tending {scope.name!r}. Try again later.",))
        report = _steps(scope, dry_run, progress)
    if not dry_run:
        unsaved = scope.snapshots.catch_up(scope.name, patience=scope.settings.busy_timeout)
        report = replace(report, problems=(*report.problems, *unsaved, *scope.runtime.follower.catch_up(scope)))
        scope.emit(EventName.TENDED)
    return report


def _steps(scope: Scope, dry_run: bool, progress: Progress | None) -> Tended:
    promoted = working.settle(scope, dry_run=dry_run)
    problems: tuple[str, ...] = ()
    if dry_run:
        vectors, reviewed = _model_work_due(scope)
    else:
        scope.store.scrub()
        drop_old_uploads(scope.store)
        problems = read_waiting(scope, progress=progress).problems
        add_stems(scope)
        vectors = fill_vectors(scope, progress=progress)
        reviewed = review(scope, progress=progress)
    consolidated = consolidate(scope, dry_run=dry_run, progress=progress)
    archived = archive_the_weak(scope, dry_run=dry_run)
    organised = organise(scope, dry_run=dry_run, progress=progress)
    return Tended(
        dry_run=dry_run,
        embedded=vectors.embedded,
        pending_vectors=vectors.pending_vectors,
        reviewed=reviewed.done,
        pending_reviews=reviewed.pending,
        promoted=tuple(promoted),
        merged=tuple(consolidated.merged),
        archived=tuple(archived),
        habits=consolidated.habits,
        linked=consolidated.linked,
        episodes=organised.episodes_made + organised.episodes_changed + organised.episodes_removed,
        themes=organised.themes_made + organised.themes_changed + organised.themes_removed,
        problems=tuple(dict.fromkeys(problems + vectors.problems + reviewed.problems + organised.problems)),
    )


def _model_work_due(scope: Scope) -> tuple[Tended, Reviewed]:
    """Counts the vectors and the reviews that a real run would do."""
    with scope.read() as reader:
        backlog = reader.backlog()
    vectors, reviews = backlog.vectors if scope.vectoriser else 0, backlog.unreviewed if scope.llm else 0
    return Tended(embedded=vectors), Reviewed(done=reviews)
