"""Reduces a record's text to what the index needs, so that loading an index never reads text.

The result is a run of little-endian 32-bit numbers:

    VERSION + 256 * n,  n terms of the speaker's name,  then for each passage: its traits, its terms

Every term is at least `FIRST_TERM` and nothing else is, so many results can be joined and cut up at once.
"""

import re
import struct
import zlib
from enum import IntFlag, auto
from functools import lru_cache, reduce
from operator import or_

from engrain.text.english import vocabulary
from engrain.text.languages import ANY_SMALL_WORD, SMALL_WORDS, has_other_script, language_of, marker, native_stems
from engrain.text.passages import passages
from engrain.text.terms import token_terms, tokens

VERSION = 1
"""Raise it, and analyse stored records anew in a migration, whenever stored numbers would no longer match a query's."""
FIRST_TERM = 1 << 16

_NAME_TERMS = 8
_CACHED_LENGTH = 32
_MID_SENTENCE_CAPITAL = re.compile(r" [A-Z][A-Za-z](?<=[a-z,] ..)")
_QUESTION_MARKS = ("?", "？", "؟")


class Trait(IntFlag):
    """What a passage is like, whatever it is about."""

    QUESTION = auto()
    ENDS_IN_QUESTION = auto()
    FIRST_PERSON = auto()
    SECOND_PERSON = auto()
    NEGATION = auto()
    PAST = auto()
    NUMBER = auto()
    TIME = auto()
    STANCE = auto()
    NAME = auto()
    OPENS_IN_FIRST_PERSON = auto()


_WORD_TRAITS = {
    Trait.FIRST_PERSON: vocabulary.FIRST_PERSON,
    Trait.SECOND_PERSON: vocabulary.SECOND_PERSON,
    Trait.NEGATION: vocabulary.NEGATIONS,
    Trait.PAST: vocabulary.PAST,
    Trait.NUMBER: vocabulary.NUMBERS,
    Trait.TIME: vocabulary.TIMES,
    Trait.STANCE: vocabulary.STANCES,
}
_TRAITS_OF = {
    word: sum(trait.value for trait, listed in _WORD_TRAITS.items() if word in listed)
    for word in frozenset().union(*_WORD_TRAITS.values())
}
# Plain numbers, as an enum's operators would take most of a passage's time.
_QUESTION, _ENDS_IN_QUESTION = Trait.QUESTION.value, Trait.ENDS_IN_QUESTION.value
_FIRST_PERSON, _OPENS_IN_FIRST_PERSON = Trait.FIRST_PERSON.value, Trait.OPENS_IN_FIRST_PERSON.value
_NEGATION, _PAST, _NUMBER, _NAME = Trait.NEGATION.value, Trait.PAST.value, Trait.NUMBER.value, Trait.NAME.value
_SMALL_WORD = 1 << len(Trait)
"""Marks a token that may show another language than English. It is not stored."""
_pack = struct.Struct("<I").pack


def analyse(text: str, speaker: str | None) -> bytes:
    return _header(speaker or "") + b"".join([_passage(text[start:end]) for start, end in passages(text)])


def bare_terms(text: str) -> bytes:
    """Added to an analysis, they count for its last passage."""
    return _passage(text)[4:]


def has_native_stems(text: str) -> bool:
    """Whether any of the text is stemmed in another language than English."""
    return any(_native_terms(piece := text[start:end], tokens(piece)) for start, end in passages(text))


def term_hash(term: str) -> int:
    number = zlib.crc32(term.encode())
    return number if number >= FIRST_TERM else number + FIRST_TERM


def speaker_terms(analysis: bytes) -> bytes:
    return analysis[4 : 4 + 4 * analysis[1]]


def body(analysis: bytes) -> bytes:
    """Returns the passages' traits and terms."""
    return analysis[4 + 4 * analysis[1] :]


@lru_cache(maxsize=256)
def _header(speaker: str) -> bytes:
    # A name may be a stop word ("Will"); such a speaker still needs telling from the others.
    found = [term for token in tokens(speaker) for term in token_terms(token)] or speaker.split()
    hashes = [term_hash(term) for term in found[:_NAME_TERMS]]
    return b"".join(map(_pack, [VERSION + 256 * len(hashes), *hashes]))


def _passage(text: str) -> bytes:
    found = tokens(text)
    cached = max(map(len, found), default=0) <= _CACHED_LENGTH
    hashes, marks = (
        zip(*map(_cached_token if cached else _token_of_any_length, found), strict=True) if found else ((), ())
    )
    traits: int = reduce(or_, marks, 0)
    if _MID_SENTENCE_CAPITAL.search(text):
        traits |= _NAME
    if reduce(or_, marks[:3], 0) & _FIRST_PERSON:
        traits |= _OPENS_IN_FIRST_PERSON
    asked = text.rfind("?") if text.isascii() else max(map(text.rfind, _QUESTION_MARKS))
    if asked >= 0:
        traits |= _QUESTION | (_ENDS_IN_QUESTION if len(text) - asked <= 4 else 0)
    if traits & _SMALL_WORD or has_other_script(text):
        hashes += tuple(_pack(term_hash(term)) for term in _native_terms(text, found))
    return _pack(traits & ~_SMALL_WORD) + b"".join(hashes)


def _native_terms(text: str, found: list[str]) -> list[str]:
    """Returns the stems that the passage's language adds to its terms, and that language's marker."""
    language = language_of(found, accented=not text.isascii())
    languages = [language] if language in SMALL_WORDS else []
    return [*(stem for _, stem in native_stems(text, languages)), *map(marker, languages)]


def _token(token: str) -> tuple[bytes, int]:
    word = token.casefold()
    traits = _TRAITS_OF.get(word.partition("'")[0], 0) | (_SMALL_WORD if word in ANY_SMALL_WORD else 0)
    if word.endswith("n't"):
        traits |= _NEGATION
    if word[0].isdigit():
        traits |= _NUMBER
    if word in vocabulary.BASE_FORMS or (len(word) > 4 and word.endswith("ed")):
        traits |= _PAST
    return b"".join([_pack(term_hash(term)) for term in token_terms(token)]), traits


_cached_token = lru_cache(maxsize=1 << 15)(_token)


def _token_of_any_length(token: str) -> tuple[bytes, int]:
    return _cached_token(token) if len(token) <= _CACHED_LENGTH else _token(token)
