"""Finds the time expressions of a text, one bounded sentence at a time."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from typing import NamedTuple

from engrain.text.dates import context
from engrain.text.dates.patterns import compiled
from engrain.text.dates.periods import FUTURE, PAST, Days
from engrain.text.dates.rules import NUMERIC, RULES, Parts, Rule

# Characters of sentences with a word of time that are read in one text; it bounds the cost of hostile input.
MAX_READ = 50_000

_CUES = frozenset(cue.encode() for rule in RULES for cue in rule.cues) - {NUMERIC.encode()}
_SPACED = bytes(byte if chr(byte).isalnum() else 32 for byte in range(256))
_NUMERIC = r"\d(?:\d{3}|[/.-]\d|st|nd|rd|th)|'\d\d"
_DIGIT_THEN_WORD = r"\d([a-z]{2,9})\b"
_QUOTED_CODE = r"(?s)```.*?(?:```|\Z)|`[^`\n]{1,200}`|://\S+"
# A full stop ends a sentence unless it shortens a word within a date, as in "Dec. 5".
_SENTENCE = r"(?:[^.!?\n]|\.(?=\S| \d)|(?<=\bst)\.){1,600}(?:\w{1,30})?"
_MACHINE_LINE = r"\d:\d\d:\d\d|[\w\]] ?[=!]?= ?[\w\"'\[{]|\w\(\)|\": [\"\d\[{]|[{}];? ?$"
_LEVELS = ("INFO", "WARN", "ERROR", "DEBUG")
# What a date outside the calendar, a date like 31 June or a name that no table holds raises.
_NO_DATE = (ValueError, OverflowError, KeyError)


class Expression(NamedTuple):
    """`text[start:end]` means `days`. "A few weeks ago" and "since March" are not `definite`."""

    start: int
    end: int
    days: Days
    definite: bool


class _Found(NamedTuple):
    start: int
    end: int
    rule: Rule
    parts: Parts


def scan(text: str, today: date, *, query: bool) -> Iterator[Expression]:
    # U+0130 is the one letter that grows when lowered, which would move every span after it.
    lowered = text.replace("İ", "I").lower().replace("’", "'")
    if not _cues_in(lowered):
        return
    if "`" in text or "://" in text:
        lowered = compiled(_QUOTED_CODE).sub(lambda code: "\0" * len(code[0]), lowered)
    budget = MAX_READ
    for sentence in compiled(_SENTENCE).finditer(lowered):
        cues, offset = _cues_in(sentence[0]), sentence.start()
        if not cues:
            continue
        budget -= len(sentence[0])
        if budget < 0:
            return
        written = text[offset : sentence.end()]
        found = _matches(sentence[0], written, cues)
        if found and not _is_machine_text(written):
            for start, end, days, definite in _resolve(sentence[0], found, today, query):
                yield Expression(offset + start, offset + end, days, definite)


def _cues_in(lowered: str) -> set[str]:
    tokens = lowered.encode("ascii", "replace").translate(_SPACED).split()
    cues = set(map(bytes.decode, _CUES.intersection(tokens)))
    if not b"".join(tokens).isalpha():
        if compiled(_NUMERIC).search(lowered):
            cues.add(NUMERIC)
        cues.update(word for word in compiled(_DIGIT_THEN_WORD).findall(lowered) if word.encode() in _CUES)
    return cues


def _is_machine_text(written: str) -> bool:
    return any(level in written for level in _LEVELS) or bool(compiled(_MACHINE_LINE).search(written))


def _matches(text: str, written: str, cues: set[str]) -> list[_Found]:
    """Returns the matches of all rules, in order and without overlap."""
    candidates = []
    for rule in RULES:
        if not rule.cues.isdisjoint(cues) and any(map(text.__contains__, rule.needs)):
            for match in compiled(rule.pattern).finditer(text):
                parts = {name: part for name, part in match.groupdict().items() if part}
                if not context.misleads(text, written, match, parts):
                    candidates.append(_Found(match.start(), match.end(), rule, parts))
    kept: list[_Found] = []
    for found in sorted(candidates, key=lambda found: (found.start, -found.end)):
        if not kept or found.start >= kept[-1].end:
            kept.append(found)
    return kept


def _resolve(text: str, found: list[_Found], today: date, query: bool) -> list[Expression]:
    resolved: list[Expression] = []
    for this, following in zip(found, [*found[1:], None], strict=True):
        if resolved and this.start < resolved[-1].end:
            continue
        expression = None
        if following and _joined(text, this, following, query):
            with suppress(*_NO_DATE):
                expression = _range(text, this, following, today, query)
        with suppress(*_NO_DATE):
            expression = expression or _single(text, this, today, query)
        if expression:
            # "The Friday before 8 May" takes in the "Friday" that was read just before it.
            while resolved and expression.start < resolved[-1].end:
                resolved.pop()
            resolved.append(expression)
    return resolved


def _read(text: str, found: _Found, today: date, tense: int) -> tuple[int, Days]:
    days = found.rule.resolve(found.parts, today, tense)
    return context.narrowed(text, found.start, days) or (found.start, days)


def _single(text: str, found: _Found, today: date, query: bool) -> Expression | None:
    start, days = _read(text, found, today, context.tense(text, found.start, found.end, query=query))
    if found.rule.bare and start == found.start and not context.stands_alone(text, start, found.end, found.parts):
        return None
    if context.word_before(text, start) == "since":
        first = _read(text, found, today, PAST)[1][0]
        if first <= today:
            return Expression(text.rindex("since", 0, start), found.end, (first, today), False)
    rough = any(word in found.parts.get("count", "") for word in ("few", "several"))
    return Expression(start, found.end, days, not (found.rule.vague or rough))


def _joined(text: str, left: _Found, right: _Found, query: bool) -> bool:
    """Returns whether two matches are the ends of one range."""
    link = compiled(r"(TO)(?:THIRD[- ])?").fullmatch(text, left.end, right.start)
    before = context.word_before(text, left.start)
    if not link or (link[1].strip() == "and" and before != "between" and not query):
        return False
    if left.rule.bare and right.rule.bare:
        return before in ("from", "between") or context.stands_alone(text, left.start, left.end, left.parts)
    return True


def _range(text: str, left: _Found, right: _Found, today: date, query: bool) -> Expression | None:
    """Returns the range between two matches.

    One end is placed first, and an end that names no year or week is placed beside it.
    """
    tense = context.tense(text, left.start, right.end, query=query)
    start, first = _read(text, left, today, tense)
    last = _read(text, right, today, tense)[1]
    if _floats(left) and "year" in right.parts:
        first = _read(text, left, last[0], PAST)[1]
    elif _floats(right):
        last = _read(text, right, first[0], FUTURE)[1]
    return Expression(start, right.end, (first[0], last[1]), True) if first[0] <= last[1] else None


def _floats(found: _Found) -> bool:
    names = found.parts.keys()
    return names.isdisjoint(("year", "step", "week")) and not names.isdisjoint(("month", "weekday", "season"))
