"""All upkeep of one scope, in order. Each step commits as it goes, so an interrupted run resumes."""

from engrain.core.events import EventName
from engrain.core.runtime import Runtime
from engrain.manage.consolidation import consolidate
from engrain.manage.decay import archive_the_weak
from engrain.manage.hierarchy import organise
from engrain.reports import Progress, Tended
from engrain.write import backlog
from engrain.write.assisted import Reviewed, review
from engrain.write.messages import working
from engrain.write.vectors import fill_vectors


def tend(runtime: Runtime, scope: str, *, dry_run: bool, progress: Progress | None, wait: bool = True) -> Tended:
    runtime.usage.flush()
    with runtime.store.exclusive(scope, wait=wait) as alone:
        if not alone:
            return Tended(dry_run=dry_run, problems=(f"Another process is tending {scope!r}. Try again later.",))
        report = _steps(runtime, scope, dry_run, progress)
    if not dry_run:
        runtime.events.emit(scope, EventName.TENDED)
    return report


def _steps(runtime: Runtime, scope: str, dry_run: bool, progress: Progress | None) -> Tended:
    promoted = working.settle(runtime, scope, dry_run=dry_run)
    if dry_run:
        vectors, reviewed = _model_work_due(runtime, scope)
    else:
        runtime.store.scrub()
        vectors = fill_vectors(runtime, scope, progress=progress)
        reviewed = review(runtime, scope, progress=progress)
    consolidated = consolidate(runtime, scope, dry_run=dry_run, progress=progress)
    archived = archive_the_weak(runtime, scope, dry_run=dry_run)
    organised = organise(runtime, scope, dry_run=dry_run, progress=progress)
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
        problems=tuple(dict.fromkeys(vectors.problems + reviewed.problems + organised.problems)),
    )


def _model_work_due(runtime: Runtime, scope: str) -> tuple[Tended, Reviewed]:
    with runtime.store.read(scope) as reader:
        vectors = len(reader.without_vectors()) if runtime.vectoriser else 0
        reviews = len(backlog.waiting(runtime.store, reader)) if runtime.llm else 0
    return Tended(embedded=vectors), Reviewed(done=reviews)
