"""Turns text of any script into the terms that it is searched by."""

import re
import unicodedata
from functools import lru_cache

import Stemmer

from engrain.forking import Lock
from engrain.text.english.vocabulary import BASE_FORMS, STOP_WORDS

# Scripts without spaces between words, and Hangul, whose particles join theirs.
_UNSPACED = (
    "\u0e01-\u0e4e\u0e81-\u0ecf\u0f40-\u0fbc\u1000-\u103f\u1050-\u109f\u1780-\u17d3"  # Thai to Khmer
    "\u3005-\u3007\u3041-\u309f\u30a1-\u30fa\u30fc-\u30ff\u3105-\u312f"  # kana, bopomofo
    "\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U000323af\ua000-\ua48c\uac00-\ud7a3"
)
# `\w` leaves out combining marks, which in these scripts are vowels.
_VOWEL_MARKS = "\u07a6-\u07b0\u0900-\u0963\u0966-\u0dff\u1a17-\u1a1b\u1a55-\u1a7f\u1b00-\u1b44\ua980-\ua9c0"
_PICTOGRAPHS = "\u2600-\u27bf\U0001f300-\U0001f3fa\U0001f400-\U0001faff"
# Accents, the optional vowels of Hebrew and Arabic, and invisible characters.
_IGNORED = (
    "[\u0300-\u036f\u1ab0-\u1aff\u1dc0-\u1dff\u0591-\u05bd\u05bf\u05c1\u05c2\u05c7\u0640\u064b-\u065f\u0670"
    "\u00ad\u200c-\u200f\u2060\ufe00-\ufe0f\ufeff]"
)
_PLAIN_LETTERS = str.maketrans(
    {"’": "'", "ʼ": "'", "æ": "ae", "Æ": "Ae", "œ": "oe", "Œ": "Oe"} | dict(zip("øØłŁđĐıħĦ", "oOlLdDihH", strict=True))
)
_UNPLAIN = re.compile(f"[{''.join(map(chr, _PLAIN_LETTERS))}]")


def _word_pattern(letter: str) -> str:
    """Letters, with what belongs to them in "3.11", "1,000", "don't", "C++" and "C#"."""
    return rf"{letter}+(?:(?<=\d)[.,]\d+)*(?:'(?i:s|t|d|m|ll|re|ve)\b|(?:\+\+|#)(?<!\d#)(?![A-Za-z]))?"


_ASCII_WORD = re.compile(_word_pattern(r"\w"), re.ASCII)
_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+(?:\.\d+)*")
_LONGEST_WORD = 64

_stemmer = Stemmer.Stemmer("english", 0)
_stemming = Lock()


def terms(text: str) -> list[str]:
    """Returns the text's search terms in order: normalised and stemmed, without stop words."""
    return [term for token in tokens(text) for term in token_terms(token)]


def words(text: str) -> list[str]:
    """Returns the text's words, without case or accents. A run of a script without spaces is one word."""
    return [token.casefold() for token in tokens(text)]


def tokens(text: str) -> list[str]:
    """Returns the text's words, without accents but in their own case."""
    if not text.isascii():
        text = _UNPLAIN.sub(lambda letter: letter[0].translate(_PLAIN_LETTERS), text)
    if text.isascii():
        return _ASCII_WORD.findall(text)
    text = re.sub(_IGNORED, "", unicodedata.normalize("NFKD", text.replace("™", " ")))
    return _any_word().findall(unicodedata.normalize("NFC", text))


def token_terms(token: str) -> tuple[str, ...]:
    """Returns the terms of one of `tokens`. An identifier gives itself and its parts."""
    return _cached_terms(token) if len(token) <= _LONGEST_WORD else _token_terms(token)


def _token_terms(token: str) -> tuple[str, ...]:
    if is_unspaced(token):
        return characters_and_pairs(token)
    word = token.casefold()
    if token.isascii() and token.isalpha() and token[1:] == word[1:]:  # Most words, which have no parts.
        return () if word in STOP_WORDS else (stem(word),)
    if word.endswith("n't"):
        return ()
    token, word = token.partition("'")[0], word.partition("'")[0].replace(",", "").strip("_")
    found = [word, *(part.casefold() for part in _parts(token))]
    return tuple(dict.fromkeys(stem(part) for part in found if part and part not in STOP_WORDS))


_cached_terms = lru_cache(maxsize=1 << 14)(_token_terms)


def stem(word: str) -> str:
    if not word.isalpha() or len(word) > _LONGEST_WORD:
        return word
    with _stemming:
        return str(_stemmer.stemWord(BASE_FORMS.get(word, word)))


def is_unspaced(token: str) -> bool:
    return not token.isascii() and re.match(f"[{_UNSPACED}]", token) is not None


@lru_cache(maxsize=1)
def _any_word() -> re.Pattern[str]:
    """Returns the pattern of a word. It is compiled late, as its wide ranges take milliseconds."""
    letter = rf"(?:[^\W{_UNSPACED}]|[{_VOWEL_MARKS}])"
    return re.compile(f"[{_UNSPACED}]+|{_word_pattern(letter)}|[{_PICTOGRAPHS}]")


def _parts(token: str) -> list[str]:
    if not token.isascii():
        return token.split("_")
    if len(token) > _LONGEST_WORD or token.endswith(("+", "#")) or "," in token:
        return token.split("_") if "_" in token else []
    return [part for part in _PART.findall(token) if len(part) > 1 or part.isdigit()]


def characters_and_pairs(run: str) -> tuple[str, ...]:
    """Returns the terms of a script without spaces. With no dictionary to find the words, pairs stand in for them."""
    return (*run, *(run[start : start + 2] for start in range(len(run) - 1)))
