"""Turns bytes into text, however an editor or a spreadsheet saved them."""

import codecs
import io
import re
from collections.abc import Callable, Iterable, Iterator

from engrain.errors import InvalidInput

MAX_LINE = 4_000_000
COLOUR = re.compile(r"\x1b\[[\d;]*m")
"""What a terminal colours text by."""

NOT_TEXT = "It is not a text file: it is binary or encrypted, or its encoding could not be told."

_DETECTED_BYTES = 200_000
_STEP = 64
# What plain ASCII lacks: high bytes, the zeros of wide characters, and the shift of ISO 2022.
_BEYOND_ASCII = re.compile(rb"[\0\x1b\x80-\xff](?:(?<!\x1b)|\$)")
_UNDECODABLE = "\udfff"  # No decoder gives a lone surrogate.
codecs.register_error("engrain", lambda error: (_UNDECODABLE, getattr(error, "end", 0)))


def encoding_of(chunks: Iterable[bytes]) -> str | None:
    """Returns the encoding that chardet finds for a file, or `None` if it is not text."""
    from chardet import EncodingEra, detect

    return detect(
        _past_ascii(chunks),
        max_bytes=_DETECTED_BYTES,
        # The rest are rare, and chardet takes short Western texts for them.
        encoding_era=EncodingEra.MODERN_WEB | EncodingEra.LEGACY_ISO | EncodingEra.LEGACY_MAC,
        prefer_superset=True,
        compat_names=False,
        empty_input_encoding="utf-8",
        no_match_encoding=None,
    )["encoding"]


def text_of(data: bytes) -> str:
    """Returns a whole file's text. Raises `InvalidInput`, without the file's name, if it is not text."""
    if not (encoding := encoding_of([data])):
        raise InvalidInput(f"{NOT_TEXT} Save it as UTF-8.")
    return "".join(decoded([data], encoding))


def named_encoding(name: str) -> str:
    """Returns Python's own name for an encoding that the user gave."""
    try:
        b"text".decode(name, "engrain")
        return codecs.lookup(name).name
    except (LookupError, ValueError):
        raise InvalidInput(f"Unknown encoding {name[:60]!r}. Use a name like utf-8, cp1251 or shift_jis.") from None


def decoded(chunks: Iterable[bytes], encoding: str, damaged: Callable[[int], object] = int) -> Iterator[str]:
    """Yields the text in pieces, with line feeds.

    Bytes that do not fit become U+FFFD, and `damaged` is given their line.
    """
    decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)("engrain"), translate=True)
    line, started = 1, False
    for chunk, final in _with_end(chunks):
        piece = decoder.decode(chunk, final)
        if piece and not started:
            piece, started = piece.lstrip("\ufeff"), True
        if (at := piece.find(_UNDECODABLE)) >= 0:
            damaged(line + piece.count("\n", 0, at))
        line += piece.count("\n")
        yield piece.replace(_UNDECODABLE, "\ufffd")


def lines(pieces: Iterable[str]) -> Iterator[str]:
    """Yields the lines, each with its line feed. A line is cut at `MAX_LINE`, which is still too long to be stored."""
    rest = ""
    for piece in pieces:
        *whole, rest = (rest + piece).split("\n")
        yield from (line.lstrip("\ufeff") + "\n" for line in whole)
        rest = rest[:MAX_LINE]
    if rest := rest.rstrip("\x1a"):
        yield rest


def _past_ascii(chunks: Iterable[bytes]) -> bytes:
    """Returns the bytes from about where plain ASCII ends, since chardet weighs only the start of what it is given."""
    window = b""
    for chunk in chunks:
        if window:
            window += chunk
        elif found := _BEYOND_ASCII.search(chunk):
            window = chunk[found.start() // _STEP * _STEP :]
        if len(window) > _DETECTED_BYTES:
            break
    return window


def _with_end(chunks: Iterable[bytes]) -> Iterator[tuple[bytes, bool]]:
    yield from ((chunk, False) for chunk in chunks)
    yield b"", True
