"""What a query asks for: its terms, and the speakers, days and kind of answer that it names."""

from dataclasses import dataclass

from engrain.index.speakers import Speakers
from engrain.read.query import Query
from engrain.text.analysis import term_hash
from engrain.text.cues import CUES, FRAMING, SMALL_TALK
from engrain.text.dates import expressions
from engrain.text.terms import terms, token_terms, tokens

# How much a term counts when it says how, when or of whom the query asks, and not what about.
_FRAMING, _DATE, _SPEAKER = 0.3, 0.2, 0.15
_CUE_WORDS = 120
_LAST_LATIN = "\u024f"


@dataclass(frozen=True, kw_only=True, slots=True)
class Intent:
    emphasis: dict[int, float]
    """By the hash of each term, in the query's order."""
    speakers: frozenset[int]
    days: tuple[int, int] | None
    cues: frozenset[str]
    """Keys of `CUES`."""
    only_time: bool
    """It names days and nothing else: "what happened yesterday?"."""
    small_talk: bool
    foreign: bool
    """Much of it is in a script that an English embedder cannot read."""


def understand(query: Query, speakers: Speakers) -> Intent:
    found = tokens(query.text)
    asked = dict.fromkeys(term for token in found for term in token_terms(token))
    wording = " ".join(found[:_CUE_WORDS]).casefold()
    times = expressions(query.text, query.now, query=True)
    time = next((time for time in times if time.definite), times[0] if times else None)
    dating = terms(query.text[time.start : time.end]) if time else []

    emphasis: dict[int, float] = {}
    named: set[int] = set()
    for term in asked:
        number = term_hash(term)
        named.update(speakers.named(number))
        if speakers.named(number):
            emphasis[number] = _SPEAKER
        else:
            emphasis[number] = _DATE if term in dating else _FRAMING if term in FRAMING else 1.0

    only_time = time is not None and 1.0 not in emphasis.values()
    # "How are you today?" names a day too, but not to ask about it.
    asks_about_time = only_time and not ({"how", "you"} <= set(wording.split()))
    return Intent(
        emphasis=emphasis,
        speakers=frozenset(named),
        days=(time.days[0].toordinal(), time.days[1].toordinal()) if time else None,
        cues=frozenset(name for name, cue in CUES.items() if cue.search(wording)),
        only_time=asks_about_time,
        small_talk=not asks_about_time and _is_small_talk(wording, list(asked)),
        foreign=not query.text.isascii() and 3 * sum(map(_is_foreign, asked)) >= max(len(asked), 1),
    )


def _is_small_talk(wording: str, asked: list[str]) -> bool:
    if CUES["possessive"].search(wording):
        return False
    return all(term in SMALL_TALK or not any(map(str.isalnum, term)) for term in asked)


def _is_foreign(term: str) -> bool:
    return term[0] > _LAST_LATIN and term[0].isalpha()
