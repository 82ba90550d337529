"""A cautious estimate of how many tokens a language model will make of a text."""

import math
import re

# Tokenizers hold most English words whole, and cut those of other languages every few letters.
# These words mark a line as English: other languages hardly have them.
_ENGLISH = re.compile(
    r"\b(?:[Tt]h(?:e|ey|at|is|ere|anks)|[Yy]our?|[Ww]h(?:at|en|ich|y)|[Hh]ow|and|with|from|about|would|really|did|she"
    r"|been|were|I (?:am|have|had|was|think|love|like|just|will|can)|(?:I|[Ii]t)['’](?:s|m|ve|ll))\b|n['’]t\b"
)
# Each of these is at most one token. Many tokenizers take digits singly, and the space before a number apart.
_SIGNS = r"[A-Z]{1,2}|['’](?:s|t|m|d|re|ve|ll)\b|[ \t]{2,8}| (?=[0-9])|[\x00-\x1f!-\x7f]"
_ENGLISH_PIECES = re.compile(rf"(?<![A-Za-z])(?:[a-z]{{1,8}}|[A-Z][a-z]{{1,6}})|[A-Z]?[a-z]{{1,3}}|{_SIGNS}")
_FOREIGN_PIECES = re.compile(rf"(?<![A-Za-z])[A-Za-z][a-z]{{1,2}}|[A-Za-z][a-z]?|{_SIGNS}")
# Keys, hashes and the like follow no vocabulary, so each character may be a token.
_OPAQUE = re.compile(r"[A-Za-z0-9+/]{24,}")

# Outside ASCII a token may be as small as a byte, but common vocabularies do better on these ranges.
_TOKENS_A_CHARACTER = {
    # Latin-1, Russian, typographic marks
    "[\u00a0-\u00ff\u0410-\u044f\u2013\u2014\u2018\u2019\u201c\u201d\u2026]": 1.0,
    # Greek, Hebrew, Arabic, Devanagari, Thai, kana
    "[\u03ac-\u03ce\u05d0-\u05ea\u0621-\u064a\u0900-\u097f\u0e00-\u0e7f\u3000-\u30ff]": 1.5,
    # Bengali, Tamil, Han, Hangul, full-width forms
    "[\u0980-\u09ff\u0b80-\u0bff\u4e00-\u9fff\uac00-\ud7af\uff00-\uffef]": 2.0,
}
_CHARACTERS_A_TOKEN = 4


def estimate_tokens(text: str) -> int:
    """Returns the sum over the text's lines, so that a block costs what its lines do."""
    return sum(map(_line_tokens, text.splitlines(keepends=True)))


def _line_tokens(line: str) -> int:
    words = _OPAQUE.sub("", line)
    pieces = _ENGLISH_PIECES if _ENGLISH.search(words) else _FOREIGN_PIECES
    tokens = len(pieces.findall(words)) + len(line) - len(words)
    if not line.isascii():
        tokens += _beyond_ascii(words)
    return max(tokens, math.ceil(len(line) / _CHARACTERS_A_TOKEN))


def _beyond_ascii(text: str) -> int:
    tokens = 0.0
    for characters, rate in _TOKENS_A_CHARACTER.items():
        text, count = re.subn(characters, "_", text)
        tokens += rate * count
        if text.isascii():
            return math.ceil(tokens)
    bytes_left = len(text.encode(errors="surrogatepass")) - len(text.encode("ascii", "ignore"))
    lone_spaces = len(re.findall(r" [^\x00-\x7f]", text))
    return math.ceil(tokens) + bytes_left + lone_spaces
