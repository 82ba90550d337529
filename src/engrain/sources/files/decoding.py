"""Turns bytes into text, however an editor or a spreadsheet saved them."""

import codecs
import io
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, dropwhile, filterfalse, islice

from engrain.errors import InvalidInput

MAX_LINE = 4_000_000
COLOUR = re.compile(r"\x1b\[[\d;]*m")
"""What a terminal colours text by."""

_SAMPLE_CHUNKS = 4
_SAMPLE_CELLS = 2000
_COLOUR_BYTES = re.compile(COLOUR.pattern.encode())
_CELL_ENDS = bytes.maketrans(b'\r\t",;:', b"\n" * 6)  # No character of several bytes has one of these inside it.
_UNDECODABLE = "\udfff"  # No decoder gives a lone surrogate.
codecs.register_error("engrain", lambda error: (_UNDECODABLE, getattr(error, "end", 0)))


def encoding_of(data: bytes | Iterable[bytes]) -> str | None:
    """The encoding of a whole file, given at once or in chunks. `None` if it is not text."""
    from chardet import EncodingEra, detect

    # Colour codes, and the Ctrl-Z that DOS ends a file with, would make it a binary file.
    sample = _COLOUR_BYTES.sub(b"", _sample(iter([data] if isinstance(data, bytes) else data))).removesuffix(b"\x1a")
    # Among the regional ones are HZ and UTF-7, which are made of ASCII that code and URLs are full of.
    eras = EncodingEra.ALL & ~EncodingEra.LEGACY_REGIONAL
    found = detect(sample, encoding_era=eras, prefer_superset=True, compat_names=False)["encoding"]
    # chardet widens ASCII to Windows-1252, but a transcript that is still growing will go on in UTF-8.
    return "utf-8" if found == "cp1252" and sample.isascii() else found


def named_encoding(name: str) -> str:
    """Python's own name for an encoding that the user gave."""
    try:
        b"text".decode(name, "engrain")
        return codecs.lookup(name).name
    except (LookupError, ValueError):
        raise InvalidInput(f"Unknown encoding {name[:60]!r}. Use a name like utf-8, cp1251 or shift_jis.") from None


def decoded(chunks: Iterable[bytes], encoding: str, damaged: Callable[[int], object] = int) -> Iterator[str]:
    """The text in pieces, with line feeds. Bytes that do not fit become U+FFFD, and `damaged` is given their line."""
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
    """Each with its line feed. A line is cut at `MAX_LINE`, which is still too long to be stored."""
    rest = ""
    for piece in pieces:
        *whole, rest = (rest + piece).split("\n")
        yield from (line.lstrip("\ufeff") + "\n" for line in whole)
        rest = rest[:MAX_LINE]
    if rest := rest.rstrip("\x1a"):
        yield rest


def _sample(chunks: Iterator[bytes]) -> bytes:
    """The first words beyond ASCII. chardet weighs only the start of what it is given, keys and figures included."""
    opening = next(chunks, b"")
    if b"\0" in opening:  # Leaving bytes out would break up wide characters, or hide that it is binary.
        return opening
    onwards = dropwhile(bytes.isascii, chain([opening], chunks))
    stretch = b"".join(islice(onwards, _SAMPLE_CHUNKS))
    cells = filterfalse(bytes.isascii, io.BytesIO(stretch.translate(_CELL_ENDS)))
    return b"".join(islice(cells, _SAMPLE_CELLS)) or opening


def _with_end(chunks: Iterable[bytes]) -> Iterator[tuple[bytes, bool]]:
    yield from ((chunk, False) for chunk in chunks)
    yield b"", True
