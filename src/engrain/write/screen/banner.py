"""Tells what a system prints about itself: a greeting at login, a program's opening lines, a status screen."""

import re
from functools import cache

from engrain.write.screen.machine import TERMINAL, is_prose

_START = 2000
# People seldom write these.
_STRONG = (
    r"^\W*Welcome to [^\n]{0,40}(?:\d\.\d|monitor|shell|console)",
    r"(?i:\b(?:type|enter|use) \W{0,2}(?:help|h)\b[^\n]{0,50}\bfor (?:help|more|usage))",
    # A reading that is only true for the moment.
    r"(?i:\buptime:? +\d+ ?(?:d|h|m|:)|\bup \d+ days?,|\b(?:load averages?|system load): +\d|\blast login:"
    r"|\d ?[KMG]i?B? (?:/ \d|(?:used|free)\b)|\b(?:usage|used)[\w /]{0,10}: +[\d.]+%|\btotal +used +free\b)",
)
_VERSION = r"^[^\n]{0,40}(?:\d\.\d+\.\d|(?i:version):? \d| v\d+\.\d)"
_LEGAL = r"(?i:copyright \(c\)|©|^\(c\) |all rights reserved|no warranty)"
# Each of the strong and the legal signs holds one of these, which are far quicker to look for.
_CUES = (
    "welcome to ", "for help", "for more", "usage", "uptime", " day,", " days,", "load", "last login", " / ", "used",
    " free", "(c)", "©", "rights reserved", "no warranty",
)  # fmt: skip
_FIELD = r"(?:^|\s)[A-Z][\w/()]{1,15}: +\S"
_DRAWING = r"[_/\\|#*@:+=~^`'.\-─-▟⠀-⣿]"
_PERSON = r"\b(?:I|[Mm]y|[Ww]e|[Oo]ur|because|means)\b(?!/)|```"
_compiled = cache(re.compile)


def signs(text: str) -> dict[str, float]:
    """Returns a score for each reason to take the text for a banner.

    It takes two signs, since one may be chance, and a list of fields may be somebody's notes.
    """
    text = text[:_START]
    if "\n" not in text and text.count(":") < 3:
        return {}
    lines = [line for line in text.splitlines() if line.strip()]
    drawn = [line for line in lines if _is_drawn(line)] if len(lines) >= 3 else []
    if (len(drawn) < 3 and not any(map(text.casefold().__contains__, _CUES))) or _compiled(_PERSON).search(text):
        return {}
    if not lines or (is_prose(lines[0]) and not any(_has(sign, lines[0]) for sign in _STRONG)):
        return {}
    if len(drawn) >= 3 and not _has(r"[^\W_]{3}", text):
        return {TERMINAL: 0.7}
    strong = sum(len(_compiled(sign, re.MULTILINE).findall(text)) for sign in _STRONG) + (len(drawn) >= 4)
    version, legal = _has(_VERSION, text), _has(_LEGAL, text)
    weak = version + legal + (len(_compiled(_FIELD).findall(text)) >= 2)
    if (strong and strong + weak >= 2) or (version and legal and len(lines) <= 6):
        return {TERMINAL: min(0.95, 0.4 + 0.15 * (strong + weak))}
    return {}


def _has(pattern: str, text: str) -> bool:
    return bool(_compiled(pattern, re.MULTILINE).search(text))


def _is_drawn(line: str) -> bool:
    """Returns whether the line begins with ASCII art. A rule, a table's border and a tree's branch do not count."""
    left = line.strip()[:16].replace(" ", "")
    strokes = _compiled(_DRAWING).findall(left)
    return len(strokes) >= max(3, 0.7 * len(left)) and bool(_compiled(r"[^-=|+:─-╿]").search("".join(strokes)))
