"""Finds the files behind a path: in a folder, in an archive, compressed, or on standard input."""

import bz2
import gzip
import io
import lzma
import os
import re
import shutil
import sys
import time
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path, PurePath
from tempfile import SpooledTemporaryFile
from typing import IO, Any

from engrain.decoding import Detected, decoded, detect
from engrain.errors import InvalidInput
from engrain.sources.files.walk import walk
from engrain.store.open_files import IN_USE, OpenFiles

if sys.version_info >= (3, 14):
    from compression import zstd as zstd
else:
    from backports import zstd as zstd

MAX_EXPANSION = 200
"""Times its own size that an archive may expand to. Real chats reach about 20."""
ALWAYS_ALLOWED_BYTES = 256 * 2**20
MAX_ARCHIVE_DEPTH = 3

_CHUNK = 2**18
_HEAD_CHARACTERS = 2**16
_SPOOL_BYTES = 32 * 2**20
_CODECS: dict[bytes, Callable[[Any], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"\xfd7zXZ\0": lzma.open,
    b"\x28\xb5\x2f\xfd": zstd.open,
    **{b"BZh%d1AY&SY" % level: bz2.open for level in range(1, 10)},
}
_DAMAGE = (OSError, EOFError, zlib.error, lzma.LZMAError, zstd.ZstdError, zipfile.BadZipFile)
# What `zipfile` raises besides, for a password, an unknown method or a mangled name.
_UNOPENABLE = (*_DAMAGE, RuntimeError, ValueError)
_OWN_ENDING = re.compile(r"([-.](wal|shm|journal|drafts|[\w-]*lock[\w-]*))?")
_NOT_THE_USERS = re.compile(r"(^|/)(\.[^/.]|node_modules(/|$)|__MACOSX(/|$))")


@dataclass(kw_only=True, eq=False)
class File:
    """Bytes that can be read more than once."""

    name: str
    size: int
    opener: Callable[[], AbstractContextManager[Any]]
    stat: os.stat_result | None = None
    """Set when those bytes are a file on disk."""
    place: str = ""
    """Then its full path, without links."""
    known_as: str = ""
    """What its passages cite, if not that path."""
    packed_at: int = 0
    """For a member of an archive, when it was last changed, in nanoseconds."""
    opened_at: int = 0
    """When it was first read, in nanoseconds."""
    chosen: bool = True
    """Whether the user named it. One that was only found must look more surely like a chat."""
    weight: float = 0
    """Its share of the bytes that the user named, for progress."""
    position: int = 0
    fault: str | None = None
    """Why it could not be read to its end."""
    given_encoding: str | None = None
    damaged_line: int | None = None
    """The first line with bytes that its encoding does not have."""
    neighbours: Mapping[PurePath, "File"] = field(default_factory=dict, repr=False)
    """The files of the folder or archive that it was found in, by name."""

    @property
    def path(self) -> Path | None:
        return Path(self.place) if self.stat else None

    @property
    def cited_as(self) -> str:
        """Its path, which may lead into an archive. It is empty for a stream."""
        return self.known_as or (self.place if self.stat else "")

    def chunks(self, size: int = _CHUNK) -> Iterator[bytes]:
        """Yields as many bytes as can be read. A failure is left in `fault`."""
        position, self.opened_at = 0, self.opened_at or time.time_ns()
        try:
            with self.opener() as stream:
                while chunk := stream.read1(size):
                    self.position = position = position + len(chunk)
                    yield chunk
        except _UNOPENABLE as error:
            self.fault = _explained(error)

    @cached_property
    def start(self) -> bytes:
        start = b""
        for chunk in self.chunks(4096):
            if len(start := start + chunk) >= 4096:
                break
        return start

    @cached_property
    def detected(self) -> Detected:
        return Detected(self.given_encoding) if self.given_encoding else detect(self.chunks())

    @property
    def encoding(self) -> str | None:
        """`None` if it is not text."""
        return self.detected.encoding

    def text(self) -> Iterator[str]:
        """Yields the text in pieces, with every kind of line end as a line feed. Yields nothing if it is not text."""
        try:
            yield from decoded(self.chunks(), self.encoding, self._note_damage) if self.encoding else ()
        except UnicodeError as error:
            self.fault = f"It cannot be read as {self.encoding} ({error}). Name another encoding."

    def _note_damage(self, line: int) -> None:
        self.damaged_line = self.damaged_line or line

    def release(self) -> None:
        """Drops what was read to tell its format, which would add up over the files of a large folder."""
        for name in ("start", "head"):
            vars(self).pop(name, None)

    @cached_property
    def head(self) -> str:
        """The beginning of the text, from its first character that is not blank."""
        head = ""
        for piece in self.text():
            if len(head := (head + piece).lstrip()) >= _HEAD_CHARACTERS:
                break
        return head[:_HEAD_CHARACTERS]


@contextmanager
def located(path: str | os.PathLike[str], *, store: str = "") -> Iterator[list[File]]:
    """Yields the file at the path, or all those under it."""
    if not isinstance(path, str | os.PathLike) or not (name := os.fsdecode(path)) or "\0" in name:
        raise InvalidInput(f'Give the path of a file or folder, or "-" for standard input; not {repr(path)[:60]}.')
    with ExitStack() as stack:
        try:
            place = Path(os.path.expanduser(name))  # noqa: PTH111 (`Path` raises on a name like "~notes")
            if path == "-":
                stream = getattr(sys.stdin, "buffer", None) or io.BytesIO(sys.stdin.read().encode())
                files = [stack.enter_context(_spooled("standard input", stream))]
            elif place.is_dir():
                files = _together(_under(place, store))
            elif place.stat() in OpenFiles():
                raise InvalidInput(f"Cannot import {name}. {IN_USE}")
            elif place.is_file():
                files = [_on_disk(str(place), str(place.resolve()), place.stat(), chosen=True)]
            else:
                files = [stack.enter_context(_spooled(name, stack.enter_context(place.open("rb"))))]
        except OSError as error:
            raise InvalidInput(f"Cannot read {name}: {error.strerror}. Check the path.") from error
        yield files


def folder_at(path: str | os.PathLike[str]) -> str | None:
    """Returns the full path, if it is a folder's."""
    place = Path(os.path.expanduser(os.fsdecode(path)))  # noqa: PTH111
    return str(place.resolve()) if path != "-" and place.is_dir() else None


def unpacked(file: File) -> Iterator[File]:
    """Yields the file itself, or what it holds. One that is refused comes back with a `fault`."""
    return _Unpacking(max(ALWAYS_ALLOWED_BYTES, MAX_EXPANSION * file.size)).contents(file, 0)


class _Unpacking:
    """One allowance serves every level of an archive, so nesting cannot multiply it."""

    def __init__(self, limit: int) -> None:
        self._limit = self._left = limit

    def contents(self, file: File, depth: int) -> Iterator[File]:
        codec = next((codec for magic, codec in _CODECS.items() if file.start.startswith(magic)), None)
        if not codec and not file.start.startswith((b"PK\3\4", b"PK\5\6")):
            yield file
        elif depth == MAX_ARCHIVE_DEPTH:
            yield _refused(file, f"It nests archives more than {MAX_ARCHIVE_DEPTH} deep. Unpack it first.")
        elif codec:
            yield from self._decompressed(file, codec, depth)
        else:
            yield from self._members(file, depth)

    def _decompressed(self, file: File, codec: Callable[[Any], Any], depth: int) -> Iterator[File]:
        inner = replace(file, opener=partial(_through, codec, file), stat=None, size=0)
        # Measured first, so that nothing of a refused file is stored.
        for chunk in inner.chunks():
            inner.size += len(chunk)
            if inner.size > self._left:
                self._left = 0
                yield self._too_large(file)
                return
        self._left -= inner.size
        yield from self.contents(inner, depth + 1)

    def _members(self, file: File, depth: int) -> Iterator[File]:
        with ExitStack() as stack:
            try:
                stream = stack.enter_context(file.opener())
                if depth:  # Seeking within a compressed stream would start it over for each member.
                    stream = stack.enter_context(stack.enter_context(_spooled(file.name, stream)).opener())
                archive = stack.enter_context(zipfile.ZipFile(stream))
            except _UNOPENABLE as error:
                yield _refused(file, _explained(error))
                return
            members = [one for one in archive.infolist() if one.file_size and not _NOT_THE_USERS.search(one.filename)]
            total = sum(member.file_size for member in members)
            if total > self._left:
                yield self._too_large(file)
                return
            self._left -= total
            held = (
                File(
                    name=f"{file.name}/{_name_of(member)}",
                    known_as=f"{file.known_as or file.place or file.name}/{_name_of(member)}",
                    packed_at=_time_of(member),
                    size=member.file_size,
                    opener=partial(archive.open, member),
                    chosen=file.chosen and len(members) == 1,
                    weight=file.weight * member.file_size / total,
                    given_encoding=file.given_encoding,
                )
                for member in sorted(members, key=lambda member: member.filename)
            )
            for inner in _together(held):
                yield from self.contents(inner, depth + 1)

    def _too_large(self, file: File) -> File:
        return _refused(
            file,
            f"It expands past {self._limit / 2**20:,.0f} MB, the limit for an archive of its size. "
            "If you trust it, unpack it and import the result.",
        )


def _together(files: Iterable[File]) -> list[File]:
    listed = list(files)
    by_name = {PurePath(file.name): file for file in listed}
    for file in listed:
        file.neighbours = by_name
    return listed


def _name_of(member: zipfile.ZipInfo) -> str:
    """Returns a member's name.

    Slack and macOS write names in UTF-8 without saying so, which `zipfile` then takes for code page 437.
    """
    try:
        return member.filename.encode("cp437").decode()
    except UnicodeError:
        return member.filename


def _time_of(member: zipfile.ZipInfo) -> int:
    try:
        return int(time.mktime((*member.date_time, 0, 0, -1))) * 10**9
    except (OverflowError, ValueError):
        return 0


def _refused(file: File, reason: str) -> File:
    return replace(file, opener=io.BytesIO, stat=None, fault=reason)


def _explained(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"It cannot be read: {error.strerror}."
    if "encrypted" in str(error):
        return "It is locked with a password. Unpack it first."
    return f"It is damaged or cut off ({error}). Get a whole copy."


@contextmanager
def _through(codec: Callable[[Any], Any], file: File) -> Iterator[Any]:
    with file.opener() as packed, codec(packed) as stream:
        yield stream


def _on_disk(name: str, place: str, stat: os.stat_result, *, chosen: bool) -> File:
    size, opener = stat.st_size, partial(open, place, "rb")
    return File(name=name, size=size, weight=size, opener=opener, place=place, stat=stat, chosen=chosen)


def _under(folder: Path, store: str) -> Iterator[File]:
    """Yields the files under a folder, but for the store's own and those of any other that is open."""
    in_use = OpenFiles()
    root, own = str(folder.resolve()), os.path.realpath(store) if store else "\0"
    prefix, cut = os.path.join(folder, ""), len(os.path.join(root, ""))  # noqa: PTH118 (for the final separator)
    for place, stat in walk(root):
        name = prefix + place[cut:]
        if isinstance(stat, OSError):
            yield File(name=name, size=0, opener=io.BytesIO, place=place, chosen=False, fault=_explained(stat))
        elif stat not in in_use and not (place.startswith(own) and _OWN_ENDING.fullmatch(place, len(own))):
            yield _on_disk(name, place, stat, chosen=False)


@contextmanager
def _spooled(name: str, stream: IO[bytes]) -> Iterator[File]:
    with SpooledTemporaryFile(_SPOOL_BYTES) as spool:
        shutil.copyfileobj(stream, spool)
        size = spool.tell()
        yield File(name=name, size=size, weight=size, opener=lambda: io.BufferedReader(_View(spool, size)))


class _View(io.RawIOBase):
    """A position of its own in a stream that other readers share."""

    def __init__(self, shared: IO[bytes], size: int) -> None:
        self._shared, self._size, self._position = shared, size, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = max(0, offset + (0, self._position, self._size)[whence])
        return self._position

    def readinto(self, buffer: Any) -> int:
        self._shared.seek(self._position)
        data = self._shared.read(len(buffer))
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)
