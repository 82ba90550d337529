"""Spells out the days that a line's relative dates stand for."""

import re
from datetime import timedelta

from engrain.records import Level, Record
from engrain.text.dates import Expression, expressions
from engrain.text.english.vocabulary import MONTHS

_MOST_DATES = 3
_YEAR_OR_DAY = re.compile(rf"\d{{4}}|\d[/.-]\d|\b(?:{'|'.join(sorted(month[:3] for month in MONTHS))})")
_RELATIVE = re.compile(r"\b(?:last|next|this|ago)\b")


def resolved(record: Record, excerpt: str) -> str:
    """Returns a note such as " [yesterday = 2025-03-04]" for an excerpt of the record; empty if it needs none."""
    # A summary or a document was not said at its own date.
    if record.occurred is None or record.level not in (Level.MESSAGE, Level.FACT):
        return ""
    today = record.at.date()
    notes = {
        wording: f"{wording} = {_spelled(time)}"
        for time in expressions(excerpt, record.at)
        if time.days != (today, today) and _is_relative(wording := excerpt[time.start : time.end].casefold())
    }
    return f" [{'; '.join(list(notes.values())[:_MOST_DATES])}]" if notes else ""


def _is_relative(wording: str) -> bool:
    return bool(_RELATIVE.search(wording)) or not _YEAR_OR_DAY.search(wording)


def _spelled(time: Expression) -> str:
    first, last = time.days
    whole_months = first.day == 1 and (last + timedelta(days=1)).day == 1
    # A whole year or month goes by its own name.
    length = 10 if not whole_months else 4 if (first.month, last.month) == (1, 12) else 7
    days = " to ".join(dict.fromkeys(day.isoformat()[:length] for day in (first, last)))
    return days if time.definite else f"about {days}"
