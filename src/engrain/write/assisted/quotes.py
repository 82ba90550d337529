"""Finds a model's quotes in what was really said."""

import re
import unicodedata
from collections.abc import Iterator

from engrain.text.passages import Span
from engrain.text.terms import is_unspaced

_MARKS = ("'‘’ʼ", '"“”', "-‐‑–—")
_ALIKE = {mark: f"[{marks}]" for marks in _MARKS for mark in marks}
_MAX_QUOTE = 2_000


def occurrences(quote: str, text: str, within: Span | None = None) -> Iterator[Span]:
    """Yields where the text has these whole words. Case, spacing and the style of quote marks may differ."""
    if len(quote) > _MAX_QUOTE or not re.search(r"\w", quote):
        return
    forms = dict.fromkeys([quote, unicodedata.normalize("NFC", quote), unicodedata.normalize("NFD", quote)])
    pattern = re.compile("|".join(map(_pattern, forms)), re.IGNORECASE)
    for found in pattern.finditer(text, *(within or (0, len(text)))):
        if not _inside_a_word(text, found.start()) and not _inside_a_word(text, found.end()):
            yield found.span()


def quoted(quote: str, text: str, within: Span | None = None) -> str | None:
    """Returns the text's own spelling of the quote, if it has it."""
    return next((text[start:end] for start, end in occurrences(quote, text, within)), None)


def _pattern(quote: str) -> str:
    return r"\s+".join("".join(_ALIKE.get(char) or re.escape(char) for char in word) for word in quote.split())


def _inside_a_word(text: str, position: int) -> bool:
    pair = text[max(position - 1, 0) : position + 1]
    return len(pair) == 2 and pair.isalnum() and not any(map(is_unspaced, pair))
