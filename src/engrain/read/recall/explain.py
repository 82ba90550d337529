"""Explains a hit to a person: the passage that matched, its matching words, and the reasons for its rank."""

import re
from collections.abc import Collection, Iterator
from dataclasses import replace

from engrain.read.recall.hits import VIA, Found
from engrain.records import Explanation, Hit
from engrain.text.markdown import without_markup
from engrain.text.passages import Span, passages
from engrain.text.terms import is_unspaced, terms

# The second range is the vowel signs of India's scripts, which `\w` leaves out.
_WORD = re.compile(r"[\w\u0300-\u036f\u0900-\u0963\u0966-\u0dff]+(?:(?<=\d)[.,]\d+)*(?:\+\+|#)?")
_LEAST_SHARE = 0.15
_MOST_REASONS, _MOST_WORDS = 3, 5
_REASONS = {
    "keyword": "It has words related to yours.",
    "meaning": "It is close in meaning.",
    "context": "The messages around it match.",
    "time": "Its date fits what you asked.",
    "speaker": "Its speaker is likely to have said such a thing.",
    "style": "It is worded like an answer.",
    "topic": "It is a fact on the topic that you asked about.",
    "current": "It replaced something that matches.",
    "overview": "It sums up what you asked about.",
    "reranker": "The reranker favours it.",
    "hypothesis": "It is like the answer that the language model imagined.",
    "recency": "It is recent.",
    "importance": "It is important.",
    "mood": "It has the mood that you asked for.",
    "belief": "It agrees with what is believed.",
}


def explained(found: Found, query: str) -> Hit:
    """Returns the hit with its `explanation`."""
    wanted = frozenset(terms(query))
    options = [(passage, list(_marks(passage, wanted))) for passage in _passages(found)]
    passage, marks = next((option for option in options if option[1]), options[0])
    words = list({passage[start:end].casefold(): passage[start:end] for start, end in marks}.values())
    explanation = Explanation(
        passage=passage,
        marks=tuple(marks),
        reasons=tuple(_reasons(found.hit, words))[:_MOST_REASONS],
        relevant=bool(marks) or found.match.answerable,
    )
    return replace(found.hit, explanation=explanation)


def _passages(found: Found) -> Iterator[str]:
    """Yields the passages that matter, best first, as plain text with "…" where more comes before or after."""
    text = found.hit.record.text
    cuts = passages(text)
    for number in [number for number in found.match.passages if number < len(cuts)] or [0]:
        shown = without_markup(text[slice(*cuts[number])])
        yield f"{'… ' if number else ''}{shown}{' …' if number < len(cuts) - 1 else ''}"


def _marks(passage: str, wanted: Collection[str]) -> Iterator[Span]:
    for word in _WORD.finditer(passage):
        if any(map(is_unspaced, word[0])):
            yield from _runs(word, wanted)
        elif any(term in wanted for term in terms(word[0])):
            yield word.span()


def _runs(word: re.Match[str], wanted: Collection[str]) -> Iterator[Span]:
    """Yields the stretches of wanted characters, in a script that has no spaces to tell its words."""
    flags = "".join("x" if character in wanted else " " for character in word[0])
    return ((word.start() + run.start(), word.start() + run.end()) for run in re.finditer("x+", flags))


def _reasons(hit: Hit, words: list[str]) -> Iterator[str]:
    if words:
        yield f"It has {', '.join(f'“{word}”' for word in words[:_MOST_WORDS])}."
    shares = sorted(hit.why.items(), key=lambda signal: -signal[1])
    for place, (name, share) in enumerate(shares):
        if (place and share < _LEAST_SHARE) or (words and name == "keyword"):
            continue
        if name.startswith(VIA):
            yield f"It was reached through {name.removeprefix(VIA)}."
        else:
            yield _REASONS.get(name, f"Its {name} counts in its favour.")
