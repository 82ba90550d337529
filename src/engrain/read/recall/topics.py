"""Finds facts by what a query asks for, where they share few words with it or none."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import pairwise

from engrain.core import keys
from engrain.read.recall.hits import Found, admits, fuse, make_hit
from engrain.search.query import Filters, Match, Query
from engrain.store.protocol import Reader, Row, Store
from engrain.text import asking
from engrain.text.english import cues
from engrain.text.english.vocabulary import MY_AND_OUR, THE_SPEAKER
from engrain.text.passages import passage_at

_MOST_FACTS = 4
_MOST_TERMS = 40
# A longer query asks for more than one fact, so only its "my ..." is looked up.
_LONGEST_QUESTION = 5
_MOST_OWNERS = 3
_FULL = 0.9
_MENTIONED = 0.55
_FAINT = 0.15
# From here on a fact is reason enough to give context.
_ANSWERS = 0.5
_SOURCES_TRIED = 5


def on_topic(store: Store, reader: Reader, query: Query) -> list[tuple[int, float]]:
    """Returns (seq, strength from 0 to 1) for the current facts that the query asks for or should be warned of."""
    words = query.tokens
    termed = [(at, terms[0]) for at, terms in enumerate(query.terms) if terms][:_MOST_TERMS]
    names = dict(sorted(_questions(words, termed), key=lambda pair: pair[1]))
    asked = {keys.question(store, name): strength for name, strength in names.items()}
    tried = {keys.question(store, asking.failure_name(term)) for _, term in termed}
    if not (filed := reader.find_any([*asked, *tried])):
        return []
    strengths: dict[int, float] = {}
    failures: defaultdict[int, int] = defaultdict(int)
    for key, seq in filed:
        if key in tried:
            failures[seq] += 1
        else:
            strengths[seq] = max(strengths.get(seq, 0.0), asked[key])
    # "Where does my sister live?" is not also about where I do.
    best = max(strengths.values(), default=0.0)
    strengths = {seq: strength for seq, strength in strengths.items() if strength == best}
    if failures:
        proposes = any(word.casefold() in cues.PROPOSING for word in words) or len(termed) == 1
        strengths |= {
            seq: _FULL if count > 1 else _MENTIONED if proposes else _FAINT for seq, count in failures.items()
        }
    return sorted(strengths.items(), key=lambda pair: (-pair[1], -pair[0]))[:_MOST_FACTS]


def _questions(words: list[str], termed: list[tuple[int, str]]) -> Iterator[tuple[str, float]]:
    """Yields the names that the query may be asking for, each with a strength by how much of it they explain."""
    lows = [word.casefold() for word in words]
    termed = [(at, term) for at, term in termed if lows[at] not in THE_SPEAKER]
    terms = [term for _, term in termed]
    ends_phrase = {at for at, _ in termed} - {at - 1 for at, _ in termed}
    for at, term in termed:
        if at and lows[at - 1] in MY_AND_OUR and at in ends_phrase and "'" not in lows[at]:
            yield asking.question_name([asking.SPEAKER, term]), _MENTIONED
            yield term, _MENTIONED
    if not 0 < len(terms) <= _LONGEST_QUESTION:
        return
    owners = [term for at, term in termed if _may_own(words, at)][:_MOST_OWNERS]
    groups = [*((term,) for term in terms), *pairwise(terms), *([tuple(terms)] if terms[2:] else [])]
    groups += [(owner, term) for owner in owners for term in terms if term != owner]
    own = not THE_SPEAKER.isdisjoint(lows) or (not MY_AND_OUR.isdisjoint(lows) and len(terms) == 1)
    for group in groups:
        strength = _FULL * (len(group) / len(terms)) ** 2
        if len(group) == 1 and (own or len(terms) == 1) and strength > _MENTIONED / 3:
            yield asking.question_name([asking.SPEAKER, *group]), strength
        if len(group) <= asking.LONGEST_TOPIC and strength > _FAINT:
            yield asking.question_name(group), strength


def _may_own(words: list[str], at: int) -> bool:
    """Returns whether the word may name the person whom the question is about."""
    after_marker = at > 0 and words[at - 1].casefold() in cues.BEFORE_AN_OWNER
    return after_marker or "'" in words[at] or words[at][0].isupper()


def with_topics(store: Store, reader: Reader, ranked: list[Found], query: Query, filters: Filters) -> list[Found]:
    """Returns the hits, fused with the facts that the query asks for. A derived fact is shown through its message."""
    strengths = dict(on_topic(store, reader, query))
    if not strengths:
        return ranked
    facts = [fact for fact in reader.rows(list(strengths)) if _holds(reader, fact, filters)]
    # A fact's message is often among the hits already.
    loaded = {each.row.seq: each.row for each in ranked}
    loaded |= {row.seq: row for row in reader.rows({seq for fact in facts for seq in _starts(fact)} - loaded.keys())}
    shown = [_shown(reader, fact, loaded, filters) for fact in facts]
    reached = [(each, strengths[seq], "topic") for seq, each in filter(None, shown)]
    if not reached:
        return ranked
    answered = {each.row.seq for each, strength, _ in reached if strength >= _ANSWERS}
    return [
        each._replace(match=each.match._replace(answerable=True)) if each.row.seq in answered else each
        for each in fuse(ranked, reached)
    ]


def _holds(reader: Reader, fact: Row, filters: Filters) -> bool:
    """Returns whether the fact holds at the time asked about, whatever the other filters say."""
    return admits(reader, fact, Filters(present=filters.present, as_of=filters.as_of))


def _starts(fact: Row) -> dict[int, int]:
    """Returns where a derived fact starts in each of its first few sources, by their seqs."""
    return {support.seq: support.start or 0 for support in fact.supports[:_SOURCES_TRIED]} if fact.derived else {}


def _shown(reader: Reader, fact: Row, loaded: Mapping[int, Row], filters: Filters) -> tuple[int, Found] | None:
    """Returns the fact's seq and a hit for its first source that passes the filters, or else for the fact itself."""
    starts = _starts(fact)
    for row in [*(loaded[seq] for seq in sorted(starts) if seq in loaded), fact]:
        if admits(reader, row, filters):
            number = passage_at(row.record.text, starts.get(row.seq, 0))
            return fact.seq, make_hit(reader, Match(seq=row.seq, score=0.0, why={}, passages=(number,)), row, filters)
    return None
