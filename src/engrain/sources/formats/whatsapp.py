"""WhatsApp's "Export chat": a line for each message, whose date, clock and notices follow the phone's language.

Android writes `14/03/2024, 19:01 - Lea: text`, and an iPhone `[14/03/2024, 19:01:00] Lea: text`.
"""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import PurePath
from typing import NamedTuple

from engrain.decoding import COLOUR, MAX_LINE, lines
from engrain.sources.files.open import File
from engrain.sources.formats import clocks, fields, first_release
from engrain.sources.formats.items import Item, Reading, Said, Skipped, Unreadable, origin

NAME = "whatsapp"

_MARKS = "".join(map(chr, clocks.DIRECTION_MARKS))
_OWN = "\u200e"  # An iPhone puts this mark before whatever WhatsApp itself wrote.
_DATE = rf"\d{{1,4}}[{_MARKS}]?[-/.] ?\d\d?[{_MARKS}]?[-/.] ?\d{{1,4}}"
_CLOCK = r"\d\d?(?:[:.]|\sh\s)\d\d(?:[:.]\d\d)?"
_STAMP = rf"{_DATE}(?!T)[^\d\n\]]{{1,20}}{_CLOCK}[^\d\n\]:]{{0,24}}?"
_COPIED_STAMP = rf"[^\d\n\]]{{0,6}}{_CLOCK}[^\d\n\]]{{1,20}}{_DATE}"  # From WhatsApp Web, with the clock first.
_LINE = re.compile(
    rf"[{_MARKS}]{{0,3}}(?:\[[{_MARKS}]?(?P<bracketed>{_STAMP}|{_COPIED_STAMP})\](?:\s-)?"
    rf"|(?P<bare>{_STAMP})(?:\s[-–]|(?<=:\d\d:\d\d):|(?<=\d\s[AP]M):))\s"
)
_SENDER = re.compile(r"([^\n]{1,100}?)(?::(?:[ \xa0]|$)|：)")
_QUOTES = re.compile('["“”„«»]')
_STANDARD = re.compile(rf"{clocks.DATE} \d\d:\d\d:\d\d")
_YEAR = re.compile(r"\A\d{4}|\d{1,4}(?= )")
_FIRST_YEAR, _BUDDHIST_ERA = 2009, 543
_SAMPLE_LINES = 60
_TITLE_LINES = 8

_PLACEHOLDER = re.compile(r"<(?=[^<>]*[ \x80-\U0010ffff])[^\W\d][^<>=/:\n]{1,40}>")
_OMITTED = re.compile(r"(?:image|video|video note|audio|sticker|GIF|document|Contact card) omitted")
_ATTACHED = re.compile(rf"{_OWN}?<[^<>\n:]{{1,20}}: ?[^<>\n]{{1,200}}\.\w{{2,5}}>|{_OWN}<[^<>\n]{{1,200}}>")
_LEFT_OUT = re.compile(rf"{_OWN}[^{_OWN}\n]{{1,60}}\Z")
_FILE_LINE = re.compile(r"([^\n]{1,200}\.\w{2,5}) ?[(（]([^()\n]{2,30})[)）](?:\n|\Z)")
_CAMERA_NAME = re.compile(r"-\d{8}-WA\d{4}")
# Android marks these in no way but by their words.
_FILE_ATTACHED = (
    "file attached", "archivo adjunto", "arquivo anexado", "ficheiro anexado", "datei angehängt", "fichier joint",
    "file allegato", "bestand bijgevoegd", "файл добавлен", "dosya ekli", "file terlampir",
)  # fmt: skip
_DELETED = (
    "this message was deleted", "you deleted this message", "se eliminó este mensaje", "eliminaste este mensaje",
    "este mensaje fue eliminado", "mensagem apagada", "esta mensagem foi apagada", "você apagou esta mensagem",
    "diese nachricht wurde gelöscht", "du hast diese nachricht gelöscht", "ce message a été supprimé",
    "vous avez supprimé ce message", "questo messaggio è stato eliminato", "hai eliminato questo messaggio",
    "dit bericht is verwijderd", "je hebt dit bericht verwijderd", "данное сообщение удалено",
    "вы удалили данное сообщение", "bu mesaj silindi", "bu mesajı sildiniz", "pesan ini dihapus",
    "anda menghapus pesan ini",
)  # fmt: skip
_CALLS = ("null", "missed voice call", "missed video call", "waiting for this message")
_ENCRYPTION = re.compile(r"Messages (?:and calls|to this \w+)[\w ]{0,40} end-to-end encrypt")
_EDITED = re.compile(r" <[^<>\n]{0,30}(?:edit|bearbeitet|modifi|bewerkt|изменено|düzenlendi)[^<>\n]{0,30}>\Z")


class _Start(NamedTuple):
    """The first line of a message or a notice."""

    stamp: str
    sender: str | None
    text: str
    bracketed: bool
    has_file: bool = False
    """On an iPhone, the mark then stands before the date too."""


def recognise(file: File) -> Reading | None:
    name = PurePath(file.name)
    if not file.chosen and name.suffix.lower() != ".txt":
        return None
    sample = [_start(line) for line in file.head.split("\n", _SAMPLE_LINES)[:_SAMPLE_LINES] if line.strip()]
    first = next(filter(None, sample[:_TITLE_LINES]), None)
    senders = [start.sender for start in sample if start and start.sender]
    if not first or file.head.startswith(("{", '["')):
        return None
    if "whatsapp" not in file.name.lower() and name.name != "_chat.txt" and _OWN not in file.head:
        # Logs and other programs' transcripts begin their lines much alike.
        roles = {fields.ROLES.get(fields.plain(sender)) for sender in senders}
        with_assistant = {"user", "assistant"} <= roles or "assistant" in map(fields.plain, senders)
        is_iso = first.bracketed and re.match(r"\d{4}-", first.stamp)
        if is_iso or with_assistant or 2 * sum(map(fields.is_log_level, senders)) >= len(senders):
            return None
        if sample[0] is None and not first.bracketed and len(senders) < 2:
            return None
    title = (name.parent if name.name == "_chat.txt" else name).name.removesuffix(".txt").removesuffix(".zip")
    items = partial(_read, file, title if "whatsapp" in title.lower() else "")
    return Reading(NAME, items, in_order=True, formerly=partial(first_release.whatsapp_messages, file))


def _start(line: str) -> _Start | None:
    line = COLOUR.sub("", line)
    if not (found := _LINE.match(line)):
        return None
    stamp, bracketed = found["bracketed"] or found["bare"], bool(found["bracketed"])
    named = _SENDER.match(line, found.end())
    # A notice may have a colon inside quotes: Lea created group "Trip: 2024".
    if not named or len(_QUOTES.findall(named[1])) % 2:
        return _Start(stamp, None, "", bracketed)
    # A tilde marks the name that someone who is not among the contacts gave themselves.
    sender = " ".join(named[1].translate(clocks.DIRECTION_MARKS).replace("\u2011", "-").split()).lstrip("~ ")
    return _Start(stamp, sender or named[1], line[named.end() :], bracketed, line.startswith(_OWN))


def _read(file: File, title: str) -> Iterator[Item]:
    current: tuple[int, _Start] | None = None
    parts: list[str] = []
    size = 0
    for number, line in enumerate(lines(file.text()), 1):
        if start := _start(line if current else line.lstrip()):
            if current:
                yield _item(*current, "".join(parts), title)
            current, parts, size, line = (number, start), [], 0, start.text
        if not current and line.strip():
            yield Skipped.HEADING
        elif size < MAX_LINE:
            parts.append(line)
            size += len(line)
    if current:
        yield _item(*current, "".join(parts), title)


def _item(number: int, start: _Start, body: str, title: str) -> Item:
    text = _typed(body.strip(), start) if start.sender else Skipped.NOTICE
    if isinstance(text, Skipped):
        return text
    if (at := _gregorian(start.stamp)) is None:
        reason = f"The date {start.stamp!r} is not of the Gregorian calendar. Set the phone to it, and export again."
        return Unreadable(f"line {number}", reason)
    name = None if fields.plain(start.sender or "") in ("you", "me") else start.sender
    said = {"role": "user", "name": name, "content": text, "at": at, "metadata": origin(NAME, title=title)}
    return Said(f"line {number}", said)


def _typed(body: str, start: _Start) -> str | Skipped:
    """Returns what the sender wrote, which for a file is its caption."""
    bare = body.translate(clocks.DIRECTION_MARKS)
    if (words := bare.casefold().rstrip(".")) in _DELETED:
        return Skipped.DELETED
    if words in _CALLS or _ENCRYPTION.match(bare):
        return Skipped.NOTICE
    body = _EDITED.sub("", body)
    if _PLACEHOLDER.fullmatch(first_line := bare.partition("\n")[0]) or _OMITTED.fullmatch(first_line):
        return body.partition("\n")[2].strip() or Skipped.MEDIA
    if (file := _FILE_LINE.match(body)) and (
        body.startswith(_OWN) or _CAMERA_NAME.search(file[1]) or file[2].casefold() in _FILE_ATTACHED
    ):
        caption = body[file.end() :].strip()
        return caption if caption and caption != file[1].lstrip(_OWN) else Skipped.MEDIA
    return _without_marked(body, has_file=start.has_file) if start.bracketed else body


def _without_marked(body: str, *, has_file: bool) -> str | Skipped:
    """Returns the text of an iPhone's message, without what is marked as WhatsApp's own."""
    if body.startswith(_OWN) and not body.startswith(f"{_OWN}<"):
        if "\n" in body or "://" in body:
            return body.replace(_OWN, "")  # A poll or a place.
        return Skipped.MEDIA if has_file else Skipped.NOTICE
    if f" • {_OWN}" in body:
        return Skipped.MEDIA  # A document's name, and how many pages it has.
    caption = _ATTACHED.sub("", body)
    return (_LEFT_OUT.sub("", caption) if has_file else caption).strip() or Skipped.MEDIA


def _gregorian(stamp: str) -> str | None:
    """Returns the stamp with its year in full.

    Thai phones count years from the Buddha, and Korean ones put the year first.
    """
    plain = clocks.standard(stamp)
    if re.match(r"\d\d\. \d\d?\. \d\d?\.", stamp):
        plain = f"20{plain}"
    if not _STANDARD.fullmatch(plain) or not (found := _YEAR.search(plain)):
        return stamp
    year = int(found[0])
    if year < 100:
        year += 2500 if year >= (_FIRST_YEAR + _BUDDHIST_ERA) % 100 else 2000
    if year >= _FIRST_YEAR + _BUDDHIST_ERA:
        year -= _BUDDHIST_ERA
    return f"{plain[: found.start()]}{year}{plain[found.end() :]}" if year >= 1970 else None
