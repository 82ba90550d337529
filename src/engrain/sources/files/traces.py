"""Tells whether a file that waits to be imported may hold the words of an erasure. In doubt, it may."""

import html
import re
from collections.abc import Collection, Iterator
from pathlib import Path

from engrain.errors import InvalidInput
from engrain.sources.files.open import File, located, unpacked

MAX_SEARCHED_BYTES = 50 * 2**20

Phrase = tuple[str, ...]

_PHRASE_WORDS = 3
_OVERLAP = 1000
_WORD = re.compile(r"[^\W_]+")
# Redactions, gaps and a fact's added words were never in the file.
_ADDED = re.compile(r"\[[^\[\]]*\]")
_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|[nrt])")
# Engrain reads words from these, though they are not text.
_OPAQUE = (b"%PDF-", b"SQLite format")


def may_hold(path: Path, texts: Collection[str]) -> bool:
    """Returns whether the file, or one packed in it, has half of the phrases of any text, or cannot be searched."""
    # The brackets may also be the text's own.
    forms = (parts for text in texts for parts in ([text], _ADDED.split(text)))
    wanted = [{phrase for part in parts for phrase in _own_phrases(part)} for parts in forms]
    sought, found = set().union(*wanted), set[Phrase]()
    lengths, left = set(map(len, sought)), MAX_SEARCHED_BYTES
    try:
        with located(path) as (packed,):
            for file in unpacked(packed):
                if file.encoding and (left := left - file.size) < 0:
                    return True
                for words in _words_of(file):
                    found.update(*(sought.intersection(_phrases(words, length)) for length in lengths))
                if file.fault or file.start.lstrip().startswith(_OPAQUE):
                    return True
    except InvalidInput:
        return True
    return any(phrases and 2 * len(phrases & found) >= len(phrases) for phrases in wanted)


def _own_phrases(text: str) -> Iterator[Phrase]:
    words = _words(text)
    return _phrases(words, min(len(words), _PHRASE_WORDS))


def _phrases(words: list[str], length: int) -> Iterator[Phrase]:
    return zip(*(words[start:] for start in range(length)), strict=False)


def _words_of(file: File) -> Iterator[list[str]]:
    """Yields the words of each piece of the file, with the end of the piece before."""
    before = ""
    for piece in file.text():
        yield _words(before + piece)
        before = piece[-_OVERLAP:]


def _words(text: str) -> list[str]:
    """Returns the words, alike whether or not the text was escaped for JSON or HTML."""
    plain = _ESCAPE.sub(lambda found: chr(int(found[1], 16)) if found[1] else " ", text)
    return _WORD.findall(html.unescape(plain).casefold())
