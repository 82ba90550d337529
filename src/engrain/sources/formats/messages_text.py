"""Plain messages as "Name: text" lines, each with a time before or after the name if the file has them."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import PurePath
from typing import NamedTuple

from engrain.decoding import COLOUR, MAX_LINE, lines
from engrain.sources.files.open import File
from engrain.sources.formats import fields
from engrain.sources.formats.clocks import DATE
from engrain.sources.formats.items import Item, Reading, Said, Skipped
from engrain.text.analysis import term_hash
from engrain.text.english import labels as english
from engrain.text.english.cues import SMALL_TALK
from engrain.text.lexicon import look_up
from engrain.text.terms import terms

_CLOCK = r"\d\d?:\d\d(?::\d\d(?:[.,]\d{1,9})?)?(?:\s?[AaPp]\.?\s?[Mm]\b\.?)?(?:Z|[+-]\d\d:?\d\d)?"
_NAME_START = r"(?:[^\W\d_]|[+@~\u2600-\u27bf\U0001f000-\U0001faff])"  # A letter, a sign or an emoji.
_IN_A_NAME = r'[^\s:：*(){}\[\]<>=",;!?]'
_STAMP = re.compile(
    rf"\u200e?(?:\[(?P<bracketed>[^\]\n]{{4,50}})\]|(?P<bare>{DATE}(?:[,T\s]\s?{_CLOCK})?))(?P<dash>\s[-–])?"
)
_SPEAKER = re.compile(
    rf"""\s{{0,4}} (?P<bold>\*\*)? (?P<label>{_NAME_START}{_IN_A_NAME}{{0,30}}(?:[\ \xa0]{_IN_A_NAME}{{1,30}}){{0,3}})
    (?:\s[(\[](?P<after>[^)\]\n]{{1,50}})[)\]])? (?:\*\*)? [\ \xa0]?(?: :(?(bold)(?:\*\*)?)(?=\s|$) | ： )""",
    re.VERBOSE,
)
# After a time, whatever stands before the colon is a name.
_ANY_SPEAKER = re.compile(r"\s{1,4}(?P<label>[^\s:][^:\n]{0,79}):(?=\s|$)(?P<after>)")
_HAS_DATE = re.compile(rf"{DATE}|\d{{4}}")
_HAS_CLOCK = re.compile(r"\d:\d\d")
_SETTING_KEY = re.compile(r"[a-z][a-z\d_.-]*|[A-Z\d]+_[A-Z\d_]*")
_SETTING_VALUE = re.compile(r"""\A(?:true|false|null)\Z|\A["'\[{|>]|[\d/=_@]""")
# A question, an exclamation, or the first or second person.
_SPEECH = re.compile(r"[?!](?!\S)|[？！؟]|\bI(?![^\s'’])|(?<!\S)(?i:i(?=['’ ])|me|my|we|you|your)\b")
_ADDRESS = re.compile(r"\w@\w|\d\.\d{1,3}\.\d")
# An address, a path, an option with its value, a name like eth0, or a long number that is no year.
_CODE = re.compile(rf"{_ADDRESS.pattern}|(?<!\S)/\w|\w=\S|\b[A-Za-z]{{2,12}}\d|\b(?!19\d\d\b|20\d\d\b)\d{{3}}")
# A quantity, or a list of three or more short things that is no sentence.
_DATA = re.compile(r"\s{0,8}(?:[\d½¼¾]|(?:[^\s,;]{1,30}(?: [^\s,;]{1,30})?[,;] ){2}[^.!?]{1,300}\Z)")
_GLANCE = 400
_TITLE_LINES = 8
_SAMPLE_TURNS = 40
_PARAGRAPH = 80
"""Characters. People who speak once each, to nobody, say less."""
_NAMES_BEGIN = 0.5
"""Even "John" and "Mark" are a little rarer than this in the lexicon."""
_ENDINGS = (".txt", ".log", ".gz", ".xz", ".zst", ".bz2")
_SAID_TO_BE_CHAT = (".chat", ".chat.txt")
IF_A_CHAT = 'If it is a chat of "Name: text" lines, end its name in .chat.'
_READ_AS_CHAT = 'Its "label: text" lines were read as a chat. If it is a note, end its name in .md.'


class _Turn(NamedTuple):
    label: str
    at: str | None
    text: str
    indented: bool

    @property
    def has_role(self) -> bool:
        return fields.plain(self.label) in fields.ROLES


def recognise(file: File) -> Reading | None:
    if file.name.lower().endswith(_SAID_TO_BE_CHAT):
        return _recognised(file, liberally=True, surely=True)
    # Notes and settings are full of "Key: value", so of the files in a folder only plain text is considered.
    if not file.chosen and PurePath(file.name).suffix.lower() not in _ENDINGS:
        return None
    return _recognised(file, liberally=file.chosen)


def recognise_transcript(file: File) -> Reading | None:
    """Returns how to read a Markdown file as a chat. Only one between a user and an assistant counts."""
    roles = {turn.label for turn in map(_turn, file.head[:8192].split("\n")) if turn and turn.has_role}
    return _recognised(file, liberally=False) if len(roles) > 1 else None


def resembles_chat(file: File) -> bool:
    """Returns whether a file that was not read as a chat may be one: it is plain text, with a label on most lines."""
    if PurePath(file.name).suffix.lower() not in _ENDINGS:
        return False
    sample = [_turn(line) for line in file.head.split("\n")[:_SAMPLE_TURNS] if line.strip()]
    turns = list(filter(None, sample))
    return len({turn.label for turn in turns}) > 1 and 2 * len(turns) > len(sample)


def _recognised(file: File, *, liberally: bool, surely: bool = False) -> Reading | None:
    sample = [_turn(line) for line in file.head.split("\n") if line.strip()]
    start = next((index for index, turn in enumerate(sample[:_TITLE_LINES]) if turn and not _is_heading(turn)), None)
    if start is None:
        return None
    turns = [turn for turn in sample[start:] if turn][:_SAMPLE_TURNS]
    if not surely and _is_log(turns):
        return None
    if turns[0].at:
        return Reading("text", partial(_read, file, lambda turn: bool(turn.at)))
    if turns[0].has_role and any(turn.has_role and turn.label != turns[0].label for turn in turns):
        return Reading("text", partial(_read, file, lambda turn: turn.has_role))
    every_label = Reading("text", partial(_read, file, lambda turn: True))
    if surely:
        return every_label
    if _is_prose(turns) or (not _is_terse_chat(turns) and (_is_settings(turns) or _is_form(turns))):
        return None
    if len({turn.label for turn in turns}) <= len(turns) * (0.8 if liberally else 0.3):
        return every_label
    return every_label._replace(guess=_READ_AS_CHAT) if liberally and all(sample[start:]) else None


def _is_log(turns: Sequence[_Turn]) -> bool:
    """Returns whether the labels are levels, or programs: named in lower case, and reporting rather than talking."""
    if 2 * sum(fields.is_log_level(turn.label) for turn in turns) >= len(turns):
        return True
    programs = [turn for turn in turns if _SETTING_KEY.fullmatch(turn.label) and not turn.has_role]
    if 3 * len(programs) < 2 * len(turns) or _is_talk(turns):
        return False
    unanswered = len(turns) > 1 and len({turn.label for turn in turns}) == 1
    return unanswered or 3 * sum(bool(_CODE.search(turn.text, 0, _GLANCE)) for turn in programs) >= len(turns)


def _is_prose(turns: Sequence[_Turn]) -> bool:
    """Returns whether the labels head the parts of a note, as "Summary" and "Risk" do, or whole paragraphs."""
    labels = {turn.label for turn in turns}
    if 2 * sum(english.SECTIONS.issuperset(terms(label)[:1] or [""]) for label in labels) > len(labels):
        return True
    comes_back = len(labels) < len(turns)
    if _is_talk(turns) and comes_back and len(labels) > 1:
        return False  # Hope and Art may be talking.
    if 2 * sum(map(_is_ordinary_word, labels)) > len(labels):
        return True
    return not (comes_back or _is_talk(turns)) and sum(len(turn.text) for turn in turns) > _PARAGRAPH * len(turns)


def _is_terse_chat(turns: Sequence[_Turn]) -> bool:
    """Returns whether people ask, greet or agree, though in so few words that the lines look like settings."""
    if any(turn.indented != turns[0].indented or _is_ordinary_word(turn.label) for turn in turns):
        return False
    said = [terms(turn.text[:_GLANCE]) for turn in turns]
    small_talk = [tuple(words) for words in said if words and SMALL_TALK.issuperset(words)]
    # A list of services that are each "ok" is no chat.
    return _is_talk(turns) or (len(set(small_talk)) > 1 and 3 * len(small_talk) >= len(turns))


def _is_ordinary_word(label: str) -> bool:
    """Returns whether the label is made of common English words, and names no kind of speaker."""
    words = [term for term in terms(label) if not term.isdigit()]
    if len(label) == 1 or not words or fields.plain(label) in fields.ROLES or not english.SPEAKERS.isdisjoint(words):
        return False
    is_common = all(term in english.SECTIONS or look_up(term_hash(term)).rarity < _NAMES_BEGIN for term in words)
    return is_common or fields.plain(label) in english.FIELDS


def _is_form(turns: Sequence[_Turn]) -> bool:
    """Returns whether nobody talks, and the labels head data, as in a recipe, or are many and never come back."""
    if _is_talk(turns):
        return False
    texts = [turn.text.strip()[:_GLANCE] for turn in turns if not _is_heading(turn)]
    labels = len({turn.label for turn in turns})
    data = sum(not text or bool(_DATA.match(text) or _ADDRESS.search(text)) for text in texts)
    if labels < len(turns):
        return 2 * data >= len(texts)
    return labels > 3 or 3 * data >= len(texts)


def _is_talk(turns: Sequence[_Turn]) -> bool:
    """Returns whether at least one turn in five is addressed to somebody. The subject of a mail does not count."""
    spoken = [turn for turn in turns if not _is_heading(turn) and _SPEECH.search(turn.text, 0, _GLANCE)]
    return 5 * len(spoken) >= len(turns)


def _is_settings(turns: Sequence[_Turn]) -> bool:
    """Returns whether the lines are keys and values, as in YAML, a form or the head of a mail."""

    def is_setting(turn: _Turn) -> bool:
        if turn.indented != turns[0].indented or fields.plain(turn.label) in english.FIELDS:
            return True
        words = turn.text.split(maxsplit=2)
        is_key = bool(_SETTING_KEY.fullmatch(turn.label)) and not turn.has_role
        return len(words) < 2 and (is_key or bool(words and _SETTING_VALUE.search(words[0])))

    return 2 * sum(map(is_setting, turns)) > len(turns)


def _stamp(line: str) -> tuple[str | None, int]:
    """Returns the date that the line begins with, and where the rest begins."""
    if not (found := _STAMP.match(line)):
        return None, 0
    stamp = found["bracketed"] or found["bare"]
    return stamp if _HAS_DATE.search(stamp) else None, found.end()


def _is_timed(line: str) -> bool:
    """Returns whether the line begins as those of a chat program do, with a date and a time set off from the rest."""
    found = _STAMP.match(line)
    if not found or not (found["bracketed"] or found["dash"]):
        return False
    return bool(re.match(DATE, found[0].lstrip("\u200e[")) and _HAS_CLOCK.search(found[0]))


def _turn(line: str) -> _Turn | None:
    line = COLOUR.sub("", line)
    at, start = _stamp(line)
    found = _SPEAKER.match(line, start) or (_HAS_CLOCK.search(line, 0, start) and _ANY_SPEAKER.match(line, start))
    if not found:
        return None
    after = found["after"] if _HAS_DATE.search(found["after"] or "") else None
    return _Turn(" ".join(found["label"].split()), at or after, line[found.end() :], indented=line[0].isspace())


def _is_heading(turn: _Turn) -> bool:
    return not turn.at and fields.plain(turn.label) in english.HEADINGS


def _read(file: File, begins: Callable[[_Turn], bool]) -> Iterator[Item]:
    """Yields a message for each line that begins one. Any other line continues the message above it."""
    current: tuple[int, _Turn] | None = None
    parts: list[str] = []
    size, fenced, in_notice = 0, False, False
    for number, line in enumerate(lines(file.text()), 1):
        turn = _turn(line if current else line.lstrip())
        if turn and (not begins(turn) or _is_heading(turn) or (fenced and not turn.at and not turn.has_role)):
            turn = None
        if not (turn or current or in_notice or _is_timed(line)) and line.strip():
            yield Skipped.HEADING
        elif turn or _is_timed(line):
            if current:
                yield _said(*current, parts)
            if in_notice := not turn:
                yield Skipped.NOTICE
            current, parts, size, fenced = (number, turn) if turn else None, [], 0, False
            line = turn.text if turn else ""
        fenced ^= line.count("```") % 2 == 1
        if size < MAX_LINE:
            parts.append(line)
            size += len(line)
    if current:
        yield _said(*current, parts)


def _said(number: int, turn: _Turn, parts: list[str]) -> Said:
    return Said(f"line {number}", {**fields.speaker(turn.label), "content": "".join(parts).strip(), "at": turn.at})
