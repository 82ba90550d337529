"""A cautious estimate of how many tokens a language model will make of a text."""

import re

# Tokenizers hold most English words whole, and cut the words of other languages every few letters.
_ENGLISH = re.compile(r"\b(?:the|and|you|that|this|with|for|have|are|was|it|of|to|my|I|is|what|how|so|but)\b")
_OTHER_PIECES = r"[A-Z]{1,2}|[0-9]{1,3}| (?=[0-9])|\n|[ \t]{2,8}|'(?:s|t|m|d|re|ve|ll)\b|[!-~]"
_ENGLISH_PIECES = re.compile(rf"(?:[A-Z][a-z]{{1,5}}|[a-z]{{1,7}})|{_OTHER_PIECES}")
_FOREIGN_PIECES = re.compile(rf"(?:[A-Z][a-z]{{1,2}}|[a-z]{{1,3}})|{_OTHER_PIECES}")
# Outside ASCII a token may be as small as a byte. These are the ranges that common vocabularies do better on.
_ONE_TOKEN = re.compile("[\u00a0-\u00ff\u0410-\u044f\u2013\u2014\u2018\u2019\u201c\u201d\u2026]")
_TWO_TOKENS = re.compile("[\u0900-\u0bff\u0e00-\u0e7f\u3000-\u30ff\u4e00-\u9fff\uac00-\ud7af\uff00-\uffef]")


def estimate_tokens(text: str) -> int:
    pieces = _ENGLISH_PIECES if _ENGLISH.search(text) else _FOREIGN_PIECES
    tokens = len(pieces.findall(text))
    if text.isascii():
        return tokens
    rest, cheap = _ONE_TOKEN.subn("", text)
    rest, dear = _TWO_TOKENS.subn("", rest)
    return tokens + cheap + 2 * dear + len(rest.encode()) - len(rest.encode("ascii", "ignore"))
