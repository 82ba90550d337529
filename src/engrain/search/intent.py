"""Query understanding: its terms, and the speakers, days and kind of answer that it names."""

import re
from collections.abc import Sequence
from functools import cache
from itertools import chain, compress
from typing import NamedTuple

import numpy as np

from engrain.index.conversation import Speakers
from engrain.index.scope import ScopeIndex
from engrain.search.query import Query
from engrain.text.analysis import term_hash
from engrain.text.dates import expressions
from engrain.text.english.cues import CUES, FRAMING, SMALL_TALK
from engrain.text.languages import SMALL_WORDS, language_of, marker, native_stems
from engrain.text.overviews import subject_of
from engrain.text.terms import is_unspaced, terms, tokens

OVERVIEW_CUES = frozenset({"summary", "sequence"})
HISTORY_CUES = OVERVIEW_CUES | {"several"}
"""Those of a request to summarise, put in order, list or count."""

# How much a term counts when it says how, when or of whom the query asks, and not what about.
_FRAMING, _DATE, _SPEAKER = 0.3, 0.2, 0.15
# In a script without spaces, pairs of characters say more than single ones.
_CHARACTER = 0.4
_MAYBE_CAPITALISED = re.compile(r"\b[^\Wa-z]\w*(?:['’]s\b)?")
_CUE_WORDS = 120
_LAST_LATIN = "\u024f"
_MARKERS = np.array([term_hash(marker(language)) for language in SMALL_WORDS], np.int64)


class Intent(NamedTuple):
    emphasis: dict[int, float]
    """By the hash of each term, in the query's order."""
    stems: dict[int, list[int]]
    """By the hash of a term, those of its stems in other languages than English."""
    names: frozenset[int]
    """The terms that name speakers."""
    speakers: frozenset[int]
    days: tuple[int, int] | None
    cues: frozenset[str]
    """Keys of `CUES`."""
    only_time: bool
    """It names days and nothing else: "what happened yesterday?"."""
    small_talk: bool
    english: bool
    """It is in English, or too short to tell."""
    foreign: bool
    """Much of it is in a script that an English embedder cannot read."""


def understand(query: Query, index: ScopeIndex) -> Intent:
    """Returns what the query asks for, given who speaks in the scope and in which languages."""
    found, speakers = query.tokens, index.speakers
    language = language_of(found, accented=not query.text.isascii())
    small_words = _small_terms(language) if language in SMALL_WORDS else ()
    wording = _wording(found)
    cues = _cues(wording)
    asked = dict.fromkeys(terms(subject_of(query.text)) if HISTORY_CUES & cues else chain.from_iterable(query.terms))
    times = expressions(query.text, query.now, query=True)
    time = next((time for time in times if time.definite), times[0] if times else None)
    dating = terms(query.text[time.start : time.end]) if time else []

    emphasis: dict[int, float] = {}
    names: dict[int, list[int]] = {}
    for term in asked:
        number = term_hash(term)
        if named := speakers.named(number):
            names[number], emphasis[number] = named, _SPEAKER
        elif term in dating:
            emphasis[number] = _DATE
        elif term in FRAMING or term in small_words:
            emphasis[number] = _FRAMING
        else:
            emphasis[number] = _CHARACTER if len(term) == 1 and is_unspaced(term) else 1.0

    only_time = time is not None and max(emphasis.values(), default=0) <= _FRAMING
    # "How are you today?" names a day too, but not to ask about it.
    asks_about_time = only_time and not ({"how", "you"} <= set(wording.split()))
    return Intent(
        emphasis=emphasis,
        stems=_stems(query.text, language, index),
        names=frozenset(names),
        speakers=frozenset().union(*names.values()),
        days=(time.days[0].toordinal(), time.days[1].toordinal()) if time else None,
        cues=cues,
        only_time=asks_about_time,
        small_talk=not asks_about_time and _is_small_talk(wording, list(asked)),
        english=language == "english" or (language is None and query.text.isascii()),
        foreign=not query.text.isascii() and 3 * sum(map(_is_foreign, asked)) >= max(len(asked), 1),
    )


def asks_for_history(text: str) -> bool:
    """Whether the wording asks to summarise, put in order, list or count."""
    return not HISTORY_CUES.isdisjoint(_cues(_wording(tokens(text))))


def may_name_someone(text: str) -> bool:
    """Whether the text has a capitalised word that could be a speaker's name."""
    return any(terms(word) for word in _MAYBE_CAPITALISED.findall(text) if word[0].isupper())


def wording_to_embed(text: str, speakers: Speakers) -> str:
    """Returns the query without the speakers that it names. People seldom say their own name, so it misleads."""

    def kept(word: re.Match[str]) -> str:
        found = word[0][0].isupper() and terms(word[0])
        return "" if found and speakers.named(term_hash(found[0])) else word[0]

    if len(speakers) == 1:
        return text
    rest = _MAYBE_CAPITALISED.sub(kept, text)
    return " ".join(rest.split()) if rest != text and terms(rest) else text


@cache
def _small_terms(language: str) -> frozenset[str]:
    return frozenset(terms(" ".join(SMALL_WORDS[language])))


def _stems(text: str, language: str | None, index: ScopeIndex) -> dict[int, list[int]]:
    """Returns the hashes of the stems of each term.

    A few words may not show their language, or show a related one, so each language of the scope is tried.
    """
    languages = [] if language == "english" else list(compress(SMALL_WORDS, index.postings.count(_MARKERS).tolist()))
    languages += [language] if language in SMALL_WORDS else []
    stems: dict[int, list[int]] = {}
    for term, stem in dict.fromkeys(native_stems(text, languages)):
        stems.setdefault(term_hash(term), []).append(term_hash(stem))
    return stems


def _wording(found: Sequence[str]) -> str:
    return " ".join(found[:_CUE_WORDS]).casefold()


def _cues(wording: str) -> frozenset[str]:
    cues = frozenset([name for name, cue in CUES.items() if cue.search(wording)])
    # "What did you recommend?" asks for advice that was given, not for more.
    return cues - {"advice"} if cues & {"assistant", *OVERVIEW_CUES} else cues


def _is_small_talk(wording: str, asked: list[str]) -> bool:
    if CUES["possessive"].search(wording):
        return False
    return all(term in SMALL_TALK or not any(map(str.isalnum, term)) for term in asked)


def _is_foreign(term: str) -> bool:
    return term[0] > _LAST_LATIN and term[0].isalpha()
