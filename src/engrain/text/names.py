"""Finds proper names by their capitals."""

import re
from collections.abc import Iterator

from engrain.text.analysis import term_hash
from engrain.text.english.vocabulary import NAME_PARTICLES
from engrain.text.lexicon import look_up
from engrain.text.terms import terms

_WORD = re.compile(r"\w+(?:[-&]\w+)*")
_WITHIN_A_SENTENCE = re.compile(r"[\w,;)][ \t]+[(\"“']?$")
_RARE = 0.8


def proper_names(text: str) -> list[str]:
    """Returns the text's names in order, each once. A common word that begins a sentence is not taken for one."""
    found = []
    for run in _runs(text):
        while run and not terms(run[0][0]):
            run.pop(0)
        while run and run[-1][0] in NAME_PARTICLES:
            run.pop()
        if not run:
            continue
        start = run[0].start()
        name = text[start : run[-1].end()]
        if _WITHIN_A_SENTENCE.search(text[max(start - 4, 0) : start]) or is_rare(run[0][0]):
            found.append(name)
        elif len(run) > 1:
            # "New York is" or "Ask Priya": only the word's capital is in doubt.
            found += [name, *proper_names(f"a {text[run[1].start() : run[-1].end()]}")]
    return [name for name in dict.fromkeys(found) if len(name) > 1]


def _runs(text: str) -> Iterator[list[re.Match[str]]]:
    run: list[re.Match[str]] = []
    for word in _WORD.finditer(text):
        if run and text[run[-1].end() : word.start()] != " ":
            yield run
            run = []
        if word[0][0].isupper() or (run and (word[0] in NAME_PARTICLES or _numbers(word[0], run[-1][0]))):
            run.append(word)
    yield run


def _numbers(word: str, after: str) -> bool:
    """Returns whether the word numbers the name before it, as in "Gate 14". A longer number is more likely a year."""
    return word.isdigit() and len(word) < 4 and after[0].isupper()


def is_rare(word: str) -> bool:
    """Returns whether English has so little use for the word that its capital alone makes it a name."""
    return any(look_up(term_hash(term)).rarity >= _RARE for term in terms(word)[:1])
