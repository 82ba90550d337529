"""Splits text into the model's tokens, each with its place in the text."""

import re
from functools import lru_cache
from pathlib import Path

from engrain.models.inference import open_tokenizer

Range = tuple[int, int]
Token = tuple[int, Range]

_WORD = re.compile(r"(\S{1,64})(?:[^\S\n]{0,8}(\n))?")
_LINE_BREAK = "¶"
_WORD_START = "▁"


def overlap(one: Range, other: Range) -> bool:
    """Whether two ranges share a character."""
    return one[0] < other[1] and other[0] < one[1]


class Tokenizer:
    """Encodes a word at a time, because version 1 of `tokenizers` gives no offsets."""

    def __init__(self, path: Path) -> None:
        self._tokenizer = open_tokenizer(path)
        self._pieces = lru_cache(maxsize=1 << 14)(self._encode)
        self._line_break = self._tokenizer.token_to_id(_LINE_BREAK)

    def tokens(self, text: str, start: int, end: int) -> list[Token]:
        """Returns the tokens of that part of the text. A line break is a token too."""
        found = []
        for word in _WORD.finditer(text, max(start, 0), end):
            at = word.start()
            found += [(id, (at + first, at + last)) for id, first, last in self._pieces(word[1])]
            if word[2]:
                found.append((self._line_break, word.span(2)))
        return found

    def _encode(self, word: str) -> list[tuple[int, int, int]]:
        # Tokenizers refuse the lone surrogates that a broken emoji leaves behind.
        ids = self._tokenizer.encode(word.encode(errors="replace").decode()).ids
        pieces, at = [], 0
        for id in ids:
            length = len(self._tokenizer.id_to_token(id).removeprefix(_WORD_START))
            pieces.append((id, at, at + length))
            at += length
        # Where normalising or an unknown character changed the length, each piece stands for the whole word.
        return pieces if at == len(word) else [(id, 0, len(word)) for id in ids]
