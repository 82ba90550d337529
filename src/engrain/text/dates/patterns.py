"""The pieces that patterns of time are written in, and how to read what they match."""

import re
from collections.abc import Iterable
from functools import cache

from engrain.text.dates import words


def _either(options: Iterable[str]) -> str:
    return "|".join(sorted(options, key=len, reverse=True))


@cache
def _pieces() -> dict[str, str]:
    number, ordinal = _either(words.NUMBERS), _either(words.ORDINALS)
    return {
        # Not inside a word, path, price, handle, attribute, call, decimal or file name.
        "START": r"\b(?<![/\\$€£#@])(?<!\w\.)(?<!\d[,:])",
        "END": r"(?![\w%]|\(\)|[.,:]\d{2,3}\b|\.\d|/\w|\.(?:com|org|py|js|txt|md|csv|log|json|pdf)\b)",
        "MONTH": _either(words.MONTHS),
        "WEEKDAY": _either(words.WEEKDAYS),
        "SEASON": _either(words.SEASONS),
        "HOLIDAY": _either(words.HOLIDAYS).replace("s", "'?s").replace("t ", r"t\.? "),
        "NAMED": _either(words.NAMED_DAYS),
        "UNIT": _either(words.UNITS),
        "MEASURE": _either(words.MEASURES - {"of"}),
        "STEP": _either(words.STEPS),
        "THIRD": _either(words.THIRDS),
        "COUNT": rf"\d{{1,5}}|(?:a )?(?:{_either(words.AMOUNTS)})(?: of)?|(?:\w{{3,5}}ty[- ])?(?:{number})",
        "DAY": rf"[0-3]?\d(?:st|nd|rd|th)?|(?:(?:twenty|thirty)[- ])?(?:{ordinal})",
        "YEAR": r"(?:1[6-9]|2[01])\d\d|'\d\d|(?:last|this|next) year",
        "TO": r" ?[-–—] ?| (?:to|through|thru|until|till|til|and) ",
        "FUTURE": words.FUTURE_CUES,
        "PRESENT": words.PRESENT_CUES,
        "STATE": words.STATE_MARKERS,
        "PAST": f"{_either(words.PAST_VERBS)}|(?:i|we) (?:{words.PAST_AFTER_PRONOUN})",
    }


@cache
def compiled(pattern: str) -> re.Pattern[str]:
    """Compiles a pattern on first use. Capitals name a piece; a space stands for a short run of any spaces."""
    expanded = re.sub(r"(?<!\\)[A-Z]{2,}", lambda name: f"(?:{_pieces()[name[0]]})", pattern)
    return re.compile(expanded.replace("[- ]", r"[-\s]").replace(" ", r"(?:\s{1,3})"))


def plain(phrase: str) -> str:
    """Returns a matched phrase with single spaces, as the tables spell it."""
    return " ".join(phrase.split())


def number(phrase: str) -> int:
    """Returns the value of "21", "21st", "twenty-one" or "twenty first"."""
    if phrase[0].isdigit():
        return int(phrase.rstrip("stndrh"))
    parts = phrase.replace("-", " ").split()
    return sum(words.NUMBERS.get(part) or words.ORDINALS.get(part, 0) for part in parts)


def amount(phrase: str) -> tuple[int, int]:
    """Returns the least and the most that a COUNT may mean."""
    for word in phrase.split():
        if word in words.AMOUNTS:
            return words.AMOUNTS[word]
    return number(phrase), number(phrase)
