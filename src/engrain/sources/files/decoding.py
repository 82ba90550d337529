"""Turns bytes into text, however an editor or a spreadsheet saved them."""

import codecs
import io
import re
from collections.abc import Callable, Iterable, Iterator

from engrain.errors import InvalidInput

MAX_LINE = 4_000_000
COLOUR = re.compile(r"\x1b\[[\d;]*m")
"""What a terminal colours text by."""

_SAMPLE_BYTES = 2**16
_LEAD = 1024  # A multiple of four, so that a sample of UTF-16 or UTF-32 begins with a whole character.
_COLOUR_BYTES = re.compile(COLOUR.pattern.encode())
_NOT_ASCII = re.compile(rb"[\x80-\xff]")
_CELL_END = re.compile(rb'[\n\r\t",;:]')  # No encoding of several bytes a character uses these inside one.
# HZ and UTF-7 are made of ASCII that code and URLs are full of. Windows-1252 reads Latin-1, and curly quotes too.
# The rest are the code pages that DOS had for single countries, which short Western text is often taken for.
_NEVER_MEANT = (
    "hz",
    "utf-7",
    "iso8859-1",
    *(f"cp{page}" for page in (720, 737, 775, 855, 856, 857, *range(860, 866), 869)),
)
_UNDECODABLE = "\udfff"  # No decoder gives a lone surrogate.
codecs.register_error("engrain", lambda error: (_UNDECODABLE, getattr(error, "end", 0)))


def encoding_of(data: bytes | Iterable[bytes]) -> str | None:
    """The encoding of a whole file, given at once or in chunks. `None` if it is not text."""
    import chardet

    # Many control codes would make it a binary file.
    sample = _COLOUR_BYTES.sub(b"", _sample([data] if isinstance(data, bytes) else data))
    found = chardet.detect(sample, compat_names=False, exclude_encodings=_NEVER_MEANT)["encoding"]
    return "utf-8" if found == "ascii" else found  # The file may be a transcript that is still growing.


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


def _sample(chunks: Iterable[bytes]) -> bytes:
    """The bytes from where the file first leaves ASCII, since nothing before that tells encodings apart."""
    opening = sample = b""
    passed = 0
    for chunk in chunks:
        if sample:
            sample += chunk[:_SAMPLE_BYTES]
        elif not chunk.isascii() and (first := _NOT_ASCII.search(chunk)):
            start = max(0, first.start() - (passed + first.start()) % _LEAD)
            sample = chunk[start : start + _SAMPLE_BYTES]
        opening += chunk[: _SAMPLE_BYTES - len(opening)]
        passed += len(chunk)
        if len(sample) >= _SAMPLE_BYTES:
            break
    if not sample or b"\0" in sample or sample.startswith(b"%PDF"):
        return (sample or opening).removesuffix(b"\x1a")  # DOS ends a file with Ctrl-Z.
    # In a table or JSON, the keys, figures and dates would outweigh the few words that tell.
    cells = _CELL_END.split(sample)
    return b"\n".join(cell for cell in cells if not cell.isascii()) + b"\n" * cells[-1].isascii()


def _with_end(chunks: Iterable[bytes]) -> Iterator[tuple[bytes, bool]]:
    yield from ((chunk, False) for chunk in chunks)
    yield b"", True
