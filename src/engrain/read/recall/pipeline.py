"""Recall, stage by stage.

`find` retrieves hits from each scope, passes them through `STAGES` and merges the scopes. `recall` adds summaries
for a broad query. A stage that the request does not ask for returns its hits as they are, and imports nothing.
"""

from collections.abc import Callable
from dataclasses import replace

from engrain.core.retention import as_it_stands
from engrain.core.scope import Scope
from engrain.read.recall.hits import Found, merge_by_score, with_falling_scores
from engrain.read.recall.request import Request
from engrain.read.recall.retriever import Retriever, filters_in
from engrain.read.recall.successors import successors_first
from engrain.read.recall.topics import with_topics
from engrain.read.recall.weights import faded_last, weighed
from engrain.records import Level
from engrain.text.breadth import breadth_of

Stage = Callable[[Retriever, Request, list[Found]], list[Found]]

# How many hits are retrieved at least, for the caller's weights to reorder and for a deep search to rerank.
_WEIGHTS_POOL = 50
_DEEP_POOL = 40
_SUMMARIES = frozenset({Level.EPISODE, Level.THEME})
_MOST_SUMMARIES = 3


def recall(request: Request, limit: int) -> list[Found]:
    """Returns the best hits, and for a broad query a few episodes and themes among them."""
    hits = find(request, limit)
    most = min(_MOST_SUMMARIES, limit // 3)
    summaries = [each for each in _summaries(request, hits, most) if each.hit.score >= (request.min_score or 0)][:most]
    hits = hits[: limit - len(summaries)]
    for summary in summaries:
        hits.insert(sum(each.hit.score >= summary.hit.score for each in hits), summary)
    return hits


def find(request: Request, limit: int) -> list[Found]:
    """Returns the best hits of all the request's scopes, best first and with falling scores."""
    if not limit or (not request.query.text and request.vector is None):
        return []
    return merge_by_score(_find_in(scope, request, limit) for scope in request.scopes)[:limit]


def _find_in(scope: Scope, request: Request, limit: int) -> list[Found]:
    retriever = Retriever.of(scope, request)
    hits = _retrieve(retriever, request, limit)
    for stage in STAGES:
        hits = stage(retriever, request, hits)
    return with_falling_scores(hits)


def _retrieve(retriever: Retriever, request: Request, limit: int) -> list[Found]:
    if request.weights.reorder:
        limit = max(_WEIGHTS_POOL, 3 * limit)
    if request.vector is not None or not request.weights.keyword:
        return retriever.search_by_vector(request.vector, limit, keywords=bool(request.weights.keyword))
    return retriever.search(max(limit, _DEEP_POOL) if request.deep else limit)


def expand_by_graph(retriever: Retriever, request: Request, hits: list[Found]) -> list[Found]:
    """With `related`, adds the records that the graph ties to the query and to its best hits."""
    if not request.related:
        return hits
    from engrain.read.recall.graph import add_related

    return add_related(retriever, hits, request.related)


def expand_by_hyde(retriever: Retriever, request: Request, hits: list[Found]) -> list[Found]:
    """With `deep` and a language model, adds the hits for an answer that the model makes up."""
    if not request.deep:
        return hits
    from engrain.read.recall.hyde import add_hypothetical

    return add_hypothetical(retriever, hits, _DEEP_POOL)


def rerank(retriever: Retriever, request: Request, hits: list[Found]) -> list[Found]:
    """With `deep` and a reranker, reorders the best hits."""
    if not request.deep or retriever.scope.reranker is None:
        return hits
    from engrain.read.recall.rerank import cross_encoded_or_unchanged

    return cross_encoded_or_unchanged(retriever.scope.reranker, request.query.text, hits)


def expand_by_hops(retriever: Retriever, request: Request, hits: list[Found]) -> list[Found]:
    """With `deep`, adds the records that the names in the best hits lead to."""
    if not request.deep:
        return hits
    from engrain.read.recall.multihop import follow_names

    return follow_names(retriever, hits)


def expand_by_topic(retriever: Retriever, request: Request, hits: list[Found]) -> list[Found]:
    """Adds the facts that are filed under what the query asks for, though they share no word with it."""
    if not request.query.text or not request.weights.keyword:
        return hits
    with retriever.scope.read(snapshot=False) as reader:
        return with_topics(retriever.scope.store, reader, hits, request.query, retriever.filters)


def drop_weak(retriever: Retriever, request: Request, hits: list[Found]) -> list[Found]:
    """Drops the hits below `min_score`."""
    return [each for each in hits if each.hit.score >= request.min_score] if request.min_score else hits


def demote_faded(retriever: Retriever, request: Request, hits: list[Found]) -> list[Found]:
    """Works out each record's retention, and moves fading facts behind fresher hits that match nearly as well."""
    current = []
    for each in hits:
        record = as_it_stands(retriever.scope.settings, each.hit.record, request.filters.present)
        current.append(each if record is each.hit.record else each._replace(hit=replace(each.hit, record=record)))
    return faded_last(current)


def apply_weights(retriever: Retriever, request: Request, hits: list[Found]) -> list[Found]:
    """With `weights`, reorders by recency, importance, mood and belief."""
    return weighed(hits, request.weights, request.query.now, request.mood) if request.weights.reorder else hits


def promote_successors(retriever: Retriever, request: Request, hits: list[Found]) -> list[Found]:
    """Puts what holds now ahead of each outdated hit."""
    if not any(each.hit.outdated for each in hits):
        return hits
    with retriever.scope.read(snapshot=False) as reader:
        return successors_first(reader, hits, retriever.filters)


def deduplicate(retriever: Retriever, request: Request, hits: list[Found]) -> list[Found]:
    """Of a fact and a message that states it, keeps whichever ranks higher."""
    if not any(each.row.supports for each in hits):
        return hits
    kept, kept_seqs, their_sources = [], set[int](), set[int]()
    for each in hits:
        is_stated = each.row.record.level is Level.FACT and "correction" not in each.row.detail
        sources = {support.seq for support in each.row.supports if is_stated}
        if each.row.seq not in their_sources and not sources & kept_seqs:
            kept.append(each)
            kept_seqs.add(each.row.seq)
            their_sources |= sources
    return kept


STAGES: tuple[Stage, ...] = (
    expand_by_graph,
    expand_by_hyde,
    rerank,
    expand_by_hops,
    expand_by_topic,
    drop_weak,
    demote_faded,
    apply_weights,
    promote_successors,
    deduplicate,
)


def _summaries(request: Request, hits: list[Found], most: int) -> list[Found]:
    """Returns the episodes and themes that a broad query asks for; none if the caller narrowed or reordered it."""
    plain = request.filters.levels is None and request.filters.kinds is None and request.vector is None
    breadth = breadth_of(request.query.text) if plain and not request.weights.reorder else None
    if breadth is None or breadth.kinds:
        return []
    from engrain.read.recall.survey import content_terms, focuses_of, survey

    if focuses := focuses_of(request, breadth):
        surveys = (survey(scope, focus, filters_in(scope, request)) for scope, focus in focuses.items())
        return [each for summaries, _ in surveys for each in summaries]
    if breadth.surveys and breadth.subject and any(each.match.answerable for each in hits):
        narrowed = replace(request, filters=replace(request.filters, levels=_SUMMARIES), deep=False, related=0)
        return [each for each in find(narrowed, most) if content_terms(each).intersection(breadth.subject)]
    return []
