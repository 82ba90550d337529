"""Turns bytes into text, however an editor or a spreadsheet saved them."""

import codecs
import io
import re
from collections.abc import Iterable, Iterator

_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x19\x1c-\x1f]")
_NOT_UTF8 = re.compile("[\udc80-\udcff]")
_WINDOWS_1252 = {0xDC00 + byte: bytes([byte]).decode("cp1252", "replace") for byte in range(0x80, 0x100)}

MAX_LINE = 4_000_000


def encoding_of(start: bytes) -> str | None:
    """`None` if the bytes are not text."""
    for mark, encoding in _MARKS.items():
        if start.startswith(mark):
            return encoding
    even, odd = start[::2].count(0), start[1::2].count(0)
    if max(even, odd) > len(start) / 8 and min(even, odd) < max(even, odd) / 8:
        return "utf-16-be" if even > odd else "utf-16-le"
    return None if len(_CONTROL.findall(start)) > max(2, len(start) / 25) else "utf-8-sig"


def decoded(chunks: Iterable[bytes], encoding: str) -> Iterator[str]:
    """Bytes that are not UTF-8 are read as Windows-1252, so a file that mixes the two reads well too."""
    errors = "surrogateescape" if encoding == "utf-8-sig" else "replace"
    decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)(errors), translate=True)
    for chunk in chunks:
        yield _mended(decoder.decode(chunk))
    yield _mended(decoder.decode(b"", final=True))


def lines(pieces: Iterable[str]) -> Iterator[str]:
    """Each with its line feed. A line is cut at `MAX_LINE`, which is still too long to be stored."""
    rest = ""
    for piece in pieces:
        *whole, rest = (rest + piece).split("\n")
        yield from (line.lstrip("\ufeff") + "\n" for line in whole)
        rest = rest[:MAX_LINE]
    if rest := rest.rstrip("\x1a"):
        yield rest


def _mended(text: str) -> str:
    return text if text.isascii() or not _NOT_UTF8.search(text) else text.translate(_WINDOWS_1252)
