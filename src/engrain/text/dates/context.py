"""What the words around a match say: its tense, whether it is a time at all, and which part is meant."""

import re
from datetime import timedelta

from engrain.text.dates import words
from engrain.text.dates.patterns import amount, compiled, number
from engrain.text.dates.periods import (
    FUTURE,
    PAST,
    UNKNOWN,
    Days,
    nth,
    period,
    shift,
    single,
    slice_of,
    weekday_from,
)
from engrain.text.dates.rules import Parts

REACH = 120  # characters on either side that can bear on an expression

_CUE = r"\b(?:(?P<future>FUTURE)|STATE \w+ed|(?P<past>PAST|\w{2,20}ed)|(?P<present>PRESENT))\b"
_CLAUSE_BREAK = r"[,;:()—]| (?:and|but|because|though|that) |(?<!\bdid)(?<!\bdo)(?<!\bam)(?<!\bare) (?=i\s|we\s)"
_HABIT = r"\b(?:every|each) (?:WEEKDAY(?:, ?|TO| or ))+$"
_PART = (
    r"\b(?:the )?(?:(?P<third>THIRD)(?: of |[- ])"
    r"|(?P<nth>first|1st|second|2nd|third|3rd|fourth|4th|last|final) "
    r"(?P<piece>half|day|weekend|week|WEEKDAY) (?:of|in) "
    r"|(?P<week>week|weekend) of "
    r"|(?:(?P<count>COUNT) )?(?P<unit>UNIT|WEEKDAY) (?P<way>before|after|from|ago) )$"
)
_PART_ENDS = frozenset(["of", "in", "before", "after", "from", "ago", *words.THIRDS])
_PIECE_LENGTHS = {"week": 7, "weekend": 2}


def word_before(text: str, at: int) -> str:
    found = text[max(0, at - 20) : at].replace("-", " ").split()
    return found[-1].lstrip("(\"'*") if found else ""


def word_after(text: str, at: int) -> str:
    found = compiled(r"[- ]?([a-z']+)").match(text, at)
    return found[1] if found else ""


def tense(text: str, start: int, end: int, *, query: bool) -> int:
    """Returns the tense of the nearest verb: in the expression's own clause first, then in the rest of its sentence."""
    before, after = text[max(0, start - REACH) : start], text[end : end + REACH]
    clauses = compiled(_CLAUSE_BREAK)
    own = _cues(clauses.split(before)[-1])[::-1] + _cues(clauses.split(after)[0])
    cues = own or _cues(before)[::-1] + _cues(after)
    if query and not text.startswith("this", start):
        # "What is the book I read on Monday?": a question's present tense says little about the event.
        cues = _cues(before + after) if set(cues) == {"present"} else cues
        return FUTURE if "future" in cues and "past" not in cues else PAST
    for cue in cues:
        if cue != "present":
            # "I booked a table for Friday" looks ahead all the same.
            return PAST if cue == "past" and word_before(text, start) != "for" else FUTURE
    return FUTURE if cues else UNKNOWN


def _cues(text: str) -> list[str]:
    return [m.lastgroup for m in compiled(_CUE).finditer(text) if m.lastgroup and m[0] not in words.NOT_PAST]


def misleads(text: str, written: str, match: re.Match[str], parts: Parts) -> bool:
    """Returns whether a match is a habit, an amount or an everyday word. `written` is `text` in its own case."""
    before, after = word_before(text, match.start()), word_after(text, match.end())
    dated = "year" in parts and len(parts) > 1
    if before in words.NOT_AFTER and not dated and ("weekday" in parts or "month" in parts or "a" in parts):
        return True
    if before in ("version", "port") or (before == "other" and "weekday" in parts):
        return True
    if "weekday" in parts and (after in ("every", "each") or _ends_habit(text, match.start())):
        return True
    if parts.get("mark") == "." and len(match[0]) < len("01.12.2023") and before not in ("on", "since"):
        return True  # more likely a version
    if after in words.MEASURES and match[0][-1].isdigit() and not (after == "of" and len(parts) > 1):
        return True
    for group in ("month", "weekday"):
        if parts.get(group) in words.AMBIGUOUS and not dated and not written[match.start(group)].isupper():
            # "This may help", "these 2 may differ", "the last sun", but "on may 5" and "5th of may".
            ordinal = not parts.get("day", "0").isdigit() and parts["day"][0].isdigit()
            ends = after in ("", "i", "we", "and", "at", "for", "with", "when") or before in ("in", "since")
            timely = before in words.PREPOSITIONS or "step" in parts or "week" in parts
            return not (ordinal or " of " in match[0] or (timely and ends) or (before == "on" and "day" in parts))
    return False


def _ends_habit(text: str, at: int) -> bool:
    return bool(compiled(_HABIT).search(text, max(0, at - REACH), at))


def stands_alone(text: str, start: int, end: int, parts: Parts) -> bool:
    """Returns whether a lone name or number is a time here."""
    before, after = word_before(text, start), word_after(text, end)
    if "step" in parts or ("year" in parts and len(parts.keys() - {"decade"}) > 1):
        return True
    if "weekday" in parts:
        return parts["weekday"].endswith("day") or before in ("on", "by", "until", "till", "since")
    if "name" in parts:
        return before in words.PREPOSITIONS and (before != "for" or not after)
    if "season" in parts:
        return before in ("in", "during", "over", "since", "until") and after not in ("boot", "framework")
    if "year" in parts or "quarter" in parts or parts.get("month") in words.GIVEN_NAMES:
        loose = before in ("from", "before", "after", "around", "by", "of") and not after.endswith("s")
        return before in words.FIRM_PREPOSITIONS or (loose and "year" in parts and int(parts["year"][-2:]) > 0)
    return "month" in parts and before in words.PREPOSITIONS | {"of"}


def narrowed(text: str, start: int, days: Days) -> tuple[int, Days] | None:
    """Applies "late", "the first week of", "two days before" and the like, if such words end at `start`."""
    if word_before(text, start) not in _PART_ENDS:
        return None
    match = compiled(_PART).search(text, max(0, start - 40), start)
    if not match:
        return None
    if match["way"]:
        moved = _moved(match, days)
        return (match.start(), moved) if moved else None
    if match["week"]:
        return match.start(), period(days[0], match["week"]) if days[0] == days[1] else days
    if (days[1] - days[0]).days < 6:
        return None
    if match["third"]:
        return match.start(), slice_of(days, words.THIRDS[match["third"]], 3)
    index = -1 if match["nth"] in ("last", "final") else number(match["nth"]) - 1
    piece = match["piece"]
    if piece == "half":
        return match.start(), slice_of(days, min(abs(index), 1), 2)
    weekday = words.WEEKDAYS.get("saturday" if piece == "weekend" else piece)
    return match.start(), nth(days, index, _PIECE_LENGTHS.get(piece, 1), weekday)


def _moved(match: re.Match[str], days: Days) -> Days | None:
    if match["way"] in ("from", "ago") and not (match["count"] and days[0] == days[1]):
        return None
    if not match["count"] and not match[0].startswith("the"):
        return None
    sign = PAST if match["way"] in ("before", "ago") else FUTURE
    edge = days[0] if sign == PAST else days[1]
    if match["unit"] in words.WEEKDAYS:
        return single(weekday_from(edge, words.WEEKDAYS[match["unit"]], sign))
    unit = words.UNITS[match["unit"]]
    if match["count"]:
        return single(shift(edge, unit, sign * amount(match["count"])[1]))
    if unit == "weekend":
        return period(weekday_from(edge, 6 if sign == PAST else 5, sign), unit)
    near, far = edge + timedelta(sign), shift(edge, unit, sign)
    return min(near, far), max(near, far)
