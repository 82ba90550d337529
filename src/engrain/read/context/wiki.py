"""Finds the wiki's passages and pages, and tells whether a prompt calls for them."""

import re
from dataclasses import replace
from enum import StrEnum

import numpy as np
from numpy.typing import NDArray

from engrain.core import keys
from engrain.core.scope import Scope
from engrain.read.recall.hits import Found
from engrain.read.recall.request import Request
from engrain.read.recall.retriever import Retriever
from engrain.records import Level
from engrain.search.query import Query
from engrain.store.protocol import Row
from engrain.text.analysis import term_hash
from engrain.text.lexicon import look_up
from engrain.text.terms import terms

COLLECTION = keys.WIKI
FOLDERS = "wiki folders"
"""The collection that notes where the pages were written."""

_BEST_FEW = 3
_ALIKE = 0.3


class Mode(StrEnum):
    AUTO = "auto"
    ALWAYS = "always"
    NEVER = "never"


class WikiRetriever(Retriever):
    """Searches the wiki alone. `filters.levels` chooses between its passages and its pages."""

    def search(self, limit: int) -> list[Found]:
        return [each for each in super().search(limit) if "page" in each.row.detail or is_wiki_passage(each.row)]


def wiki_retriever(scope: Scope, request: Request, level: Level) -> WikiRetriever:
    """Returns a retriever of the wiki's passages or pages. Both are in the index of derived records."""
    filters = replace(request.filters, levels=frozenset({level}), kinds=None)
    return WikiRetriever(scope=scope, query=request.query, filters=filters, indexes=(True,))


def is_wiki_passage(row: Row) -> bool:
    return row.record.level is Level.PASSAGE and row.record.metadata.get("collection") == COLLECTION


def for_context(request: Request, mode: Mode, limit: int) -> list[Found]:
    """Returns the passages that the prompt calls for, best first. A narrowed request calls for none."""
    filters = request.filters
    narrowed = filters.levels is not None or filters.kinds is not None or request.selective
    if mode is Mode.NEVER or not request.query.text:
        return []
    if mode is Mode.AUTO and (narrowed or not _is_question(request.query.text, request.scope.settings.wiki_triggers)):
        return []
    scopes = [scope for scope in request.scopes if has_any(scope, COLLECTION)]
    hits = [each for scope in scopes for each in wiki_retriever(scope, request, Level.PASSAGE).search(limit)]
    hits = on_the_subject(
        request.scope, request.query, [each for each in hits if each.hit.score >= (request.min_score or 0)]
    )
    return sorted(hits, key=lambda each: -each.hit.score) if len(scopes) > 1 else hits


def on_the_subject(scope: Scope, query: Query, ranked: list[Found]) -> list[Found]:
    """Returns all the hits, or none if the best few have neither the query's words nor its meaning.

    The ranker's own verdict was fitted on conversations. A long document has a stray word of almost any query.
    """
    wanted = {term: look_up(term_hash(term)).rarity for term in terms(query.text)}
    for each in ranked[:_BEST_FEW]:
        if sum(wanted[term] for term in wanted.keys() & terms(each.row.record.text)) > sum(wanted.values()) / 2:
            return ranked
        if query.vector is not None and _best_cosine(scope, query.vector, each.row) >= _ALIKE:
            return ranked
    return []


def _best_cosine(scope: Scope, vector: NDArray[np.int8], row: Row) -> float:
    with scope.sibling(row.record.scope).read(snapshot=False) as reader:
        stored = reader.vectors([row.seq]).get(row.seq, b"")
    if not stored or len(stored) % len(vector):
        return 0.0
    pieces, wanted = np.frombuffer(stored, np.int8).reshape(-1, len(vector)).astype(float), vector.astype(float)
    return float((pieces @ wanted / (np.linalg.norm(pieces, axis=1) * np.linalg.norm(wanted) + 1e-9)).max())


def has_any(scope: Scope, collection: str) -> bool:
    """Whether the scope has a document in that collection."""
    with scope.read(snapshot=False) as reader:
        return bool(reader.find(keys.document(scope.store, collection), newest=1))


def _is_question(prompt: str, triggers: str) -> bool:
    """Whether the prompt has one of the triggers, which are separated by commas."""
    prompt = keys.folded(prompt)
    # Only a word of a script with spaces needs a boundary.
    found = (trigger for given in triggers.split(",") if (trigger := keys.folded(given)) and trigger in prompt)
    return any(not each[0].islower() or re.search(rf"(?<!\w){re.escape(each)}(?!\w)", prompt) for each in found)
