"""Finds known phrases in text, whatever their case and number, in time that does not grow with how many there are."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Generic, TypeVar

from engrain.text.analysis import term_hash
from engrain.text.lexicon import look_up
from engrain.text.terms import is_unspaced, terms

_T = TypeVar("_T")

Key = tuple[str, ...]

_WORD = re.compile(r"\w+(?:\+\+|#)?")
_JOINED = re.compile(r"[ \-‐]|\. |['’&.]| & |: ")
_PLURAL = re.compile(r"(?<=\w[^aeiou])(?:ies|ie|y)$|(?<=ss|sh|ch)es$|(?<=x)es$|(?<=\w\w[^su])s$")
_LEAST_SPECIFIC = 0.45
_COMMON_BELOW = 0.5


def key_of(phrase: str) -> Key:
    """Returns the phrase's words in lower case and the singular, for comparing."""
    if phrase.isascii():  # Most are, and this is several times quicker.
        return tuple(map(_singular, _WORD.findall(phrase)))
    return tuple(word for word, _, _ in _words(phrase))


@lru_cache(maxsize=1 << 14)
def rarity(term: str) -> float:
    """Returns how rare the term is in English. The wiki's own counts would let one source change another's page."""
    return look_up(term_hash(term)).rarity


def is_specific(phrase: str) -> bool:
    """Returns whether the phrase could name a subject: it is more than stop words, numbers or one common word."""
    found = [term for term in terms(phrase) if not term[0].isdigit()]
    return len(phrase) > 1 and sum(map(rarity, found)) >= _LEAST_SPECIFIC


def is_common_word(phrase: str) -> bool:
    """Returns whether the phrase is one word common enough to have several senses, as "place" and "record" do."""
    return len(found := terms(phrase)) == 1 and rarity(found[0]) < _COMMON_BELOW


class Phrases(Generic[_T]):
    def __init__(self, phrases: Iterable[tuple[str, _T]]) -> None:
        """Takes each phrase with its value. Of two with the same key, the first is kept."""
        self._values: dict[Key, _T] = {}
        self._beginnings: set[Key] = set()
        for phrase, value in phrases:
            key = key_of(phrase)
            self._values.setdefault(key, value)
            self._beginnings.update(key[:length] for length in range(1, len(key) + 1))

    def find(self, text: str) -> Iterator[tuple[int, int, _T]]:
        """Yields the start, end and value of each phrase in the text, the longest where they overlap."""
        words = _words(text)
        reached = 0
        for first, (word, start, _) in enumerate(words):
            if start < reached or (word,) not in self._beginnings:
                continue
            key: Key = ()
            best = None
            for last in range(first, len(words)):
                gap = text[words[last - 1][2] : words[last][1]] if key else ""
                key += (words[last][0],)
                if key not in self._beginnings or (gap and not _JOINED.fullmatch(gap)):
                    break
                if key in self._values:
                    best = (start, words[last][2], self._values[key])
            if best:
                reached = best[1]
                yield best

    def find_all(self, text: str) -> Iterator[_T]:
        """Yields the value of each phrase whose words are in the text, even within a longer one or across a stop."""
        words = key_of(text)
        for first in range(len(words)):
            last = first + 1
            while last <= len(words) and (key := words[first:last]) in self._beginnings:
                if key in self._values:
                    yield self._values[key]
                last += 1


def _words(text: str) -> list[tuple[str, int, int]]:
    words = []
    for found in _WORD.finditer(text):
        if (word := found[0]).isascii() or not any(map(is_unspaced, word)):
            words.append((_singular(word), *found.span()))
        else:
            words += [(sign.casefold(), place, place + 1) for place, sign in enumerate(word, found.start())]
    return words


@lru_cache(maxsize=1 << 14)
def _singular(word: str) -> str:
    """Returns the word without case or plural ending. The stemmer would confuse "universe" and "university"."""
    return _PLURAL.sub(lambda found: "y" if found[0][0] in "iy" else "", word.casefold())
