"""The context of a prompt to summarise, list, count or put in order: lines from the whole history of its subject."""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace

from engrain.core.keys import rank_of
from engrain.core.scope import Scope
from engrain.read.context import lines
from engrain.read.context.budget import Packer, token_counter
from engrain.read.context.candidates import with_content
from engrain.read.context.conversation import Conversation
from engrain.read.context.pack import without_repeats
from engrain.read.context.wiki import is_wiki_passage
from engrain.read.recall.hits import Found
from engrain.read.recall.request import Request
from engrain.read.recall.retriever import Retriever
from engrain.records import Context, Level
from engrain.search.intent import asks_for_history
from engrain.text.names import proper_names
from engrain.text.overviews import subject_of
from engrain.text.terms import terms

_LONGEST_PROMPT = 400
_MOST_SURE, _SURE = 3, 0.1
_POOL, _SUMMARIES = 120, 12
# A hit is on the subject if it matches this well beside the best, within these bounds.
_OF_THE_BEST, _LEAST_MATCH, _ALWAYS_ENOUGH = 0.6, 0.3, 0.5
# What each line already taken leaves of the next from the same episode, day, and part of the whole span.
_SAME = (0.6, 0.85, 0.9)
_PARTS = 6
# Until `tend` has made episodes, so many records in a row count as one.
_EPISODE_LENGTH = 6
# The assistant says more than the user, and less of what happened.
_ASSISTANT = 0.75
_LONGEST_LINE = 280
_FEW_TERMS = 6
_MISSES = 3


def wants_history(prompt: str) -> bool:
    """Whether the prompt's wording asks to summarise, list, count or order. A long one brings its own material."""
    return len(prompt) <= _LONGEST_PROMPT and asks_for_history(prompt)


def history_context(request: Request, conversation: Conversation, ranked: Sequence[Found], max_tokens: int) -> Context:
    """Returns the surest of the ranked hits and an even draw of others on their subject, as they were said."""
    sure = [found for found in ranked[:_MOST_SURE] if found.hit.score >= _SURE and not rank_of(found.row)]
    if max(found.hit.score for found in ranked) < request.scope.settings.context_floor:
        return Context()
    subject = subject_of(request.query.text)
    searched = [_search(scope, request, subject) for scope in request.scopes]
    pool = _on_the_subject([found for hits, _ in searched for found in hits])
    pool = _without_mere_names(pool, subject, request.scope.settings.context_floor)
    episodes = {id: episode for _, of_scope in searched for id, episode in of_scope.items()}
    themes = [found for found in pool if found.hit.record.level is Level.THEME][:1]
    # An episode stands in for its messages only where the search found none of them.
    found_in = {episodes.get(found.hit.record.id) for found in (*sure, *pool)}
    others = [
        shown
        for found in pool
        if found.hit.record.level is not Level.THEME
        and found.hit.record.id not in {each.hit.record.id for each in sure}
        and found.hit.record.id not in found_in
        and found.hit.score >= (request.min_score or 0)
        and (shown := with_content(request, found))
    ]

    def wording(found: Found) -> list[str]:
        excerpts = lines.ever_shorter(found.hit.record.text, found.match.passages[:1], subject)
        short = (spans for spans in excerpts if sum(end - start for start, end in spans) <= _LONGEST_LINE)
        return [lines.line(found.hit, next(short, [(0, _LONGEST_LINE)]))]

    packer = Packer[Found](max_tokens, token_counter(request.scope.settings), order=_place)
    drawn = _evenly(without_repeats([*sure, *others]), len(sure), episodes)
    new = (found for found in (*themes, *drawn) if not conversation.has(found.hit.record, found.match.passages))
    packer.fill(new, wording, misses=_MISSES)
    return packer.context(lambda found: found.hit, rank=lambda found: -found.hit.score)


def _search(scope: Scope, request: Request, subject: str) -> tuple[list[Found], dict[str, str]]:
    """Returns the scope's hits for the subject, with its episodes and themes, and by id the episode of each hit."""
    retriever = Retriever.of(scope, request).reworded(subject)
    hits = retriever.search(_POOL)
    if request.filters.levels is None and request.filters.kinds is None:
        filters = replace(retriever.filters, levels=frozenset({Level.EPISODE, Level.THEME}))
        hits += replace(retriever, filters=filters, indexes=(True,)).search(_SUMMARIES)
    with scope.read(snapshot=False) as reader:
        above = reader.rows(reader.dependents([found.row.seq for found in hits]))
    # The working buffer and the wiki have their own shares of a context.
    hits = [found for found in hits if found.hit.record.function != "working" and not is_wiki_passage(found.row)]
    return hits, {id: row.record.id for row in above if row.record.level is Level.EPISODE for id in row.record.sources}


def _match(found: Found) -> float:
    return found.closeness * (_ASSISTANT if found.hit.record.role == "assistant" else 1)


def _on_the_subject(hits: Sequence[Found]) -> list[Found]:
    least = min(max(_LEAST_MATCH, _OF_THE_BEST * max(map(_match, hits), default=0)), _ALWAYS_ENOUGH)
    return [found for found in hits if _match(found) >= least]


def _without_mere_names(hits: Sequence[Found], subject: str, floor: float) -> list[Found]:
    """Drops the short, unlikely hits that have only a name of the subject, as "Hey Kate!" has of "Kate's skiing"."""
    names = set(terms(" ".join(proper_names(subject))))
    rest = set(terms(subject)) - names

    def only_names(found: Found) -> bool:
        own = set(terms(found.hit.record.text))
        return len(own) <= _FEW_TERMS and bool(own & names) and not own & rest

    return [found for found in hits if not (rest and found.hit.score < floor and only_names(found))]


def _evenly(hits: Sequence[Found], first: int, episodes: dict[str, str]) -> Iterator[Found]:
    """Yields the `first` hits, and then always the best of those that are furthest from what has been taken."""
    times = [found.hit.record.at.timestamp() for found in hits]
    start, span = min(times, default=0), max(times, default=0) - min(times, default=0)

    def places(found: Found) -> tuple[Hashable, ...]:
        record = found.hit.record
        episode = episodes.get(record.id) or (record.scope, record.session, found.row.seq // _EPISODE_LENGTH)
        return episode, record.at.date(), int(_PARTS * (record.at.timestamp() - start) / (span + 1))

    left = {number: (_match(found), places(found)) for number, found in enumerate(hits)}
    taken = Counter[Hashable]()

    def worth(number: int) -> tuple[int, float]:
        match, where = left[number]
        for place, share in zip(where, _SAME, strict=True):
            match *= share ** taken[place]
        return -min(number, first), match

    while left:
        number = max(left, key=worth)
        taken.update(left.pop(number)[1])
        yield hits[number]


def _place(found: Found) -> tuple[object, ...]:
    return found.hit.record.level is not Level.THEME, found.hit.record.at, found.row.seq
