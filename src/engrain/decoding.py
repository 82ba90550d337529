"""Turns bytes into text, however an editor or a spreadsheet saved them."""

import codecs
import io
import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from engrain.errors import InvalidInput

DETECTED_BYTES = 2**21
MAX_LINE = 4_000_000
COLOUR = re.compile(r"\x1b\[[\d;]*m")
"""What a terminal colours text by."""

NOT_TEXT = "It is not a text file: it is binary or encrypted, or its encoding could not be told."

_SURE = 0.5
"""Unicode scores 0.8 or more, and chardet's mistakes less than this."""
# chardet calls ASCII binary once 1% of it is control codes, and has no option for that. A coloured log has more, and so
# has a short file that ends in Ctrl-Z.
_CONTROLS_OF_TEXT = re.compile(rb"\x1b(?=\[)|\x1a")
_SHOWN_CHARACTERS = 6
_UNDECODABLE = "\udfff"  # No decoder gives a lone surrogate.
codecs.register_error("engrain", lambda error: (_UNDECODABLE, getattr(error, "end", 0)))


class Detected(NamedTuple):
    encoding: str | None
    """`None` if it is not text."""
    sure: bool = True


def detect(chunks: Iterable[bytes]) -> Detected:
    """Returns the encoding that chardet finds in a file's first 2 MB."""
    from chardet import EncodingEra, UniversalDetector

    detector = UniversalDetector(
        encoding_era=EncodingEra.MODERN_WEB | EncodingEra.LEGACY_ISO | EncodingEra.LEGACY_MAC | EncodingEra.DOS,
        # Texts in Windows-1252 would be taken for these. cp850 has the letters of cp437.
        exclude_encodings=("iso8859-1", "mac-latin2", "cp437"),
        max_bytes=DETECTED_BYTES,
        compat_names=False,
        no_match_encoding=None,
    )
    for chunk in chunks:
        detector.feed(_CONTROLS_OF_TEXT.sub(b" ", chunk))
        if detector.done:
            break
    found = detector.close()
    # What follows 2 MB of ASCII may be more than ASCII. The only superset that chardet offers is Windows-1252.
    return Detected("utf-8" if found["encoding"] == "ascii" else found["encoding"], found["confidence"] >= _SURE)


def guess_in(pieces: Iterable[str], encoding: str) -> str | None:
    """Returns a sentence that shows what an unsure encoding made of the text, or `None` if it made no difference."""
    for number, line in enumerate(lines(pieces), 1):
        if not line.isascii():
            # Sorted, so that a report holds none of the text's words.
            shown = sorted(character for character in set(line) if not character.isascii())[:_SHOWN_CHARACTERS]
            return f"Its encoding was taken for {encoding}, by which line {number:,} has {' '.join(map(repr, shown))}."
    return None


def text_of(data: bytes, guessed: Callable[[str], object] = str) -> str:
    """Returns a whole file's text, and tells `guessed` if its encoding is in doubt or does not fit all of it.

    Raises `InvalidInput`, without the file's name, if it is not text.
    """
    encoding, sure = detect([data])
    if not encoding:
        raise InvalidInput(f"{NOT_TEXT} Save it as UTF-8.")
    damaged: list[int] = []
    text = "".join(decoded([data], encoding, damaged.append))
    if damaged:
        guessed(f"From line {damaged[0]:,} on, some bytes are not {encoding}, and read as \ufffd. Save it as UTF-8.")
    if not sure and (guess := guess_in([text], encoding)):
        guessed(f"{guess} If that is wrong, save it as UTF-8.")
    return text


def sure_text_of(data: bytes) -> str:
    """Returns what `text_of` does, but raises `InvalidInput` where that would guess. It is for settings."""
    doubts: list[str] = []
    text = text_of(data, doubts.append)
    if doubts:
        raise InvalidInput("Its encoding cannot be told for sure. Save it as UTF-8.")
    return text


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


def _with_end(chunks: Iterable[bytes]) -> Iterator[tuple[bytes, bool]]:
    yield from ((chunk, False) for chunk in chunks)
    yield b"", True
