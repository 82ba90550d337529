"""Searches the wiki's passages and pages, and answers from them."""

import math
from collections.abc import Collection, Sequence
from dataclasses import fields
from functools import cache
from typing import cast

from engrain.core import keys
from engrain.core.scope import Scope
from engrain.errors import InvalidInput
from engrain.models.protocols import Reranker
from engrain.models.resolve import resolve_reranker
from engrain.read.ask import Evidence, answer_from
from engrain.read.context.pack import candidates_for, pack
from engrain.read.context.wiki import on_the_subject, wiki_retriever
from engrain.read.recall import rerank
from engrain.read.recall.explain import explained
from engrain.read.recall.hits import Found, with_falling_scores
from engrain.read.recall.multihop import follow_names
from engrain.read.recall.request import Request, request
from engrain.records import Hit, Level
from engrain.search.search import anything_relevant
from engrain.text import block
from engrain.text.passages import passages
from engrain.text.terms import terms
from engrain.text.token_count import estimate_tokens
from engrain.wiki import storage
from engrain.wiki.phrases import rarity
from engrain.wiki.results import WikiAnswer, WikiHit
from engrain.wiki.schema import PASSAGE
from engrain.wiki.statements import Statement, heading_of, statements_in
from engrain.wiki.storage import StoredPage

RERANKERS = ("cross-encoder", "llm")

_POOL = 40
# A document's passage stands alone better than a message does, so the cross-encoder is believed more than in recall.
_RERANKER_WEIGHT = 0.5
_EVIDENCE_TOKENS = 1500
# A query asks for a page when the page's title is at least this much of it.
_NAMES_THE_PAGE = 0.6
_LEAST_COVERAGE = 0.3
_NOT_COVERED = "The wiki does not cover that."


def search(
    scope: Scope, query: str, limit: int, types: Collection[str] | None, reranker: str | None, *, explain: bool
) -> list[WikiHit]:
    asked = request(scope, query, {})
    if not asked.query.text or not limit:
        return []
    pool = max(limit, _POOL)
    found = _passages(asked, pool) if types is None or PASSAGE in types else []
    ranked = _merge(asked.query.text, found, _pages(asked, pool, types))
    if reranker:
        ranked = _reranked(scope, asked.query.text, ranked, reranker)
    best = with_falling_scores(ranked)[:limit]
    return _hits(scope, [explained(each, asked.query.text) if explain else each.hit for each in best])


def ask(scope: Scope, question: str) -> WikiAnswer:
    asked = request(scope, question, {})
    text, chat = asked.query.text, scope.chat()
    found = _passages(asked, candidates_for(_EVIDENCE_TOKENS)) if text else []
    found = on_the_subject(scope, asked.query, found)
    relevant = {hit.record.id for hit in pack(text, found, _EVIDENCE_TOKENS, estimate_tokens).hits}
    shown = (each for each in found if each.hit.record.id in relevant)
    answer = answer_from(chat, text, [Evidence(each.hit, _excerpt(each, text, 4 if chat else 2)) for each in shown])
    sources = tuple(_hits(scope, answer.sources))
    text = answer.text if answer.known else _NOT_COVERED
    return WikiAnswer(text=text, known=answer.known, sources=sources, problems=answer.problems)


def statements_about(scope: Scope, topic: str) -> dict[Statement, float]:
    """Returns the statements that mention the topic or open a section on it, each with its relevance."""
    asked = request(scope, topic, {})
    found = wiki_retriever(scope, asked, Level.PASSAGE).search(_POOL)
    wanted = frozenset(terms(topic))
    scores: dict[Statement, float] = {}
    for each in sorted(found, key=lambda each: each.row.seq):
        headed = frozenset(terms(" ".join(heading_of(each.row))))
        for statement in statements_in(each.row):
            own = _coverage(wanted, statement.terms)
            together = _coverage(wanted, statement.terms | headed) if own or statement.opens else 0
            if together >= _LEAST_COVERAGE and statement.form != "fragment":
                scores[statement] = statement.quality * (own + together) ** 2
    if not scores and anything_relevant([each.match for each in on_the_subject(scope, asked.query, found)]):
        # The sources speak of it in other words.
        scores = {one: each.hit.score for each in found[:3] for one in _best_statements(each, topic, 2)}
    return scores


def _passages(asked: Request, limit: int) -> list[Found]:
    """Searches the passages, then follows the names in the best hits to further ones."""
    retriever = wiki_retriever(asked.scope, asked, Level.PASSAGE)
    return follow_names(retriever, retriever.search(limit))


def _pages(asked: Request, limit: int, types: Collection[str] | None) -> list[Found]:
    scope = asked.scope
    retriever = wiki_retriever(scope, asked, Level.PAGE)
    if types is not None:
        with scope.read() as reader:
            filed = reader.find_any([keys.metadata(scope.store, "page_type", name) for name in types])
        retriever = retriever.among({seq for _, seq in filed})
    return retriever.search(limit)


def _reranked(scope: Scope, query: str, ranked: list[Found], by: str) -> list[Found]:
    """Returns the hits in the model's order. A failure is raised: the caller must not take another order for it."""
    if by != "llm":
        return rerank.cross_encoded(
            scope.reranker or _default_reranker(), query, with_falling_scores(ranked), _RERANKER_WEIGHT
        )
    if (chat := scope.chat()) is None:
        raise InvalidInput('rerank="llm" needs a language model. Give one as `llm`, or use "cross-encoder".')
    return rerank.chosen_by_llm(chat, query, with_falling_scores(ranked))


@cache
def _default_reranker() -> Reranker:
    return cast(Reranker, resolve_reranker("default"))


def _merge(query: str, found: Sequence[Found], pages: Sequence[Found]) -> list[Found]:
    """Orders pages whose title is the query first, then passages, then the other pages, which only repeat them."""
    wanted = frozenset(terms(query))
    titles = {each.row.seq: frozenset(terms(StoredPage(each.row).title)) for each in pages}
    named = [
        each
        for each in pages
        if titles[each.row.seq] <= wanted and _coverage(wanted, titles[each.row.seq]) >= _NAMES_THE_PAGE
    ][:2]
    return [*named, *found, *(each for each in pages if all(each is not other for other in named))]


def _coverage(wanted: frozenset[str], had: frozenset[str]) -> float:
    """Returns the share of the wanted terms that are present, weighted by rarity."""
    return math.fsum(map(rarity, wanted & had)) / (math.fsum(map(rarity, wanted)) or 1)


def _best_statements(found: Found, query: str, count: int) -> list[Statement]:
    """Returns the passage's `count` best statements, in their order. Those in the ranker's best piece are favoured."""
    text, wanted = found.row.record.text, frozenset(terms(query))
    start, end = (spans := passages(text))[min(found.match.passages[0], len(spans) - 1)]
    piece = frozenset(terms(text[start:end]))
    statements = list(statements_in(found.row))
    # The heading's words are given with any quote, so what matters most is the rest of the query.
    rest = wanted.difference(terms(" ".join([found.row.record.metadata["path"], *heading_of(found.row)])))
    scores = {
        each: _coverage(wanted, each.terms)
        + _coverage(rest, each.terms)
        + 0.3 * (each.terms <= piece)
        + 0.1 * each.opens
        for each in statements
    }
    best = sorted(statements, key=lambda each: -scores[each])[:count]
    # Properties are short, and seldom named in a question's own words.
    whole = any(each.form == "property" for each in best)
    return [each for each in statements if each in best or (whole and each.form == "property")]


def _excerpt(found: Found, query: str, count: int) -> str:
    """Returns the passage's best statements, or its best piece if code or a heading matches the query better."""
    text, wanted = found.row.record.text, frozenset(terms(query))
    start, end = (spans := passages(text))[min(found.match.passages[0], len(spans) - 1)]
    quoted = " … ".join(each.text for each in _best_statements(found, query, count))
    heading = " › ".join(heading_of(found.row))
    said = frozenset(terms(f"{quoted} {heading} {found.row.record.metadata['path']}"))
    if not quoted or _coverage(wanted, said) < _coverage(wanted, frozenset(terms(text[start:end]))) / 2:
        quoted = text[start:end]
    return block.inert(f"{' › '.join(filter(None, (found.row.record.metadata['path'], heading)))}: {quoted}")


def _hits(scope: Scope, hits: Sequence[Hit]) -> list[WikiHit]:
    paths = [hit.record.metadata["path"] for hit in hits if hit.record.level is Level.PASSAGE]
    with scope.read() as reader:
        summaries = storage.summary_names(scope.store, reader, paths)
    shown = []
    for hit in hits:
        given, place = {each.name: getattr(hit, each.name) for each in fields(Hit)}, hit.record.metadata
        page = place.get("page") or summaries.get(place["path"])
        shown.append(WikiHit(**given, page=page, source=place.get("path"), heading=place.get("heading", "")))
    return shown
