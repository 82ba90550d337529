"""Cuts text into sentences, and into passages short enough for one vector to describe.

Stored vectors and terms follow these cuts, so moving them needs a store migration.
"""

import hashlib
import math
import re
from collections.abc import Iterator

Span = tuple[int, int]

# Bytes rather than characters: scripts with more bytes to a character also take more tokens.
PASSAGE_BYTES = 512

# The first lookahead only saves time.
_BREAK = re.compile(
    r"""(?=[.!?…。！？।؟\n])(?:(?<=[^\W\d]{2}|\d\d)[.!?…]+["'”’)\]]*\s+|[!?]\s+|[。！？।؟]+\s*|\n\s*)"""
)
_TITLE_BEFORE = re.compile(r"\b(?:Mrs?|Ms|Dr|Prof|St|Mt|vs|Jr|Sr)\Z")

# A huge paste would be cut again for each prompt that finds it. It goes by its digest, so no erased text stays here.
_HUGE_BYTES = 50_000
_MOST_HUGE_TEXTS = 128
_huge: dict[bytes, list[Span]] = {}


def sentences(text: str) -> list[Span]:
    """Returns the spans of the text's sentences and lines, without the space around them."""
    spans = []
    start = 0
    for found in _BREAK.finditer(text):
        if text[found.start()] == "." and _TITLE_BEFORE.search(text, max(0, found.start() - 5), found.start()):
            continue
        spans.append(_stripped(text, start, found.end()))
        start = found.end()
    spans.append(_stripped(text, start, len(text)))
    return [(start, end) for start, end in spans if start < end]


def passages(text: str) -> list[Span]:
    """Spans of about equal size that cover every word. A short text is one passage."""
    size = _size(text)
    if size <= PASSAGE_BYTES:
        return [(0, len(text))]
    if size < _HUGE_BYTES:
        return _cut(text, size)
    digest = hashlib.sha256(text.encode()).digest()
    if (spans := _huge.get(digest)) is None:
        if len(_huge) >= _MOST_HUGE_TEXTS:
            _huge.clear()
        spans = _huge[digest] = _cut(text, size)
    return list(spans)


def _cut(text: str, size: int) -> list[Span]:
    target = size / math.ceil(size / PASSAGE_BYTES)
    spans: list[Span] = []
    filled = 0
    for start, end in _pieces(text):
        grown = filled + _size(text[spans[-1][1] : end]) if spans else math.inf
        if filled >= target or grown > PASSAGE_BYTES:
            spans.append((start, end))
            filled = _size(text[start:end])
        else:
            spans[-1] = (spans[-1][0], end)
            filled = int(grown)
    return spans or [(0, len(text))]


def passage_at(text: str, offset: int) -> int:
    """Returns the number of the passage that holds that place."""
    return sum(end <= offset for _, end in passages(text)[:-1]) if offset else 0


def _pieces(text: str) -> Iterator[Span]:
    """Sentences, with those too long for a passage cut at a space where there is one."""
    for start, end in sentences(text):
        while start < end:
            window = text[start : min(end, start + PASSAGE_BYTES)]
            head = window.encode()[:PASSAGE_BYTES].decode(errors="ignore")
            cut = len(head)
            if start + cut < end and (space := head.rfind(" ")) > cut // 2:
                cut = space + 1
            piece = _stripped(text, start, start + cut)
            if piece[0] < piece[1]:
                yield piece
            start += cut


def _stripped(text: str, start: int, end: int) -> Span:
    piece = text[start:end]
    return end - len(piece.lstrip()), start + len(piece.rstrip())


def _size(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode())
