"""Calendar arithmetic. Leaving the calendar raises ValueError or OverflowError."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import date, timedelta

Days = tuple[date, date]

PAST, UNKNOWN, FUTURE = -1, 0, 1
_DAYS_IN = {"day": 1, "week": 7, "weekend": 7, "fortnight": 14}
_MONTHS_IN = {"month": 1, "quarter": 3, "year": 12, "decade": 120}


def single(day: date) -> Days:
    return day, day


def months(year: int, month: int, count: int = 1) -> Days:
    """Returns `count` whole months. `month` may lie outside 1 to 12."""
    first_year, first = divmod(year * 12 + month - 1, 12)
    last_year, last = divmod(year * 12 + month + count - 2, 12)
    end = date(last_year, 12, 31) if last == 11 else date(last_year, last + 2, 1) - timedelta(1)
    return date(first_year, first + 1, 1), end


def shift(day: date, unit: str, count: int) -> date:
    if unit in _DAYS_IN:
        return day + timedelta(_DAYS_IN[unit] * count)
    if unit in _MONTHS_IN:
        first, last = months(day.year, day.month + _MONTHS_IN[unit] * count)
        return first.replace(day=min(day.day, last.day))
    # The hour of speaking is often a default, so hours count only as whole days.
    return day + timedelta(int(count / (24 if unit == "hour" else 24 * 60)))


def period(day: date, unit: str, steps: int = 0) -> Days:
    """Returns the calendar week, month or other unit that lies `steps` units from `day`."""
    day = shift(day, unit, steps)
    if unit in _MONTHS_IN:
        length = min(_MONTHS_IN[unit], 12)
        return months(day.year, day.month - (day.month - 1) % length, length)
    if _DAYS_IN.get(unit, 1) == 1:
        return day, day
    monday = day - timedelta(day.weekday())
    return monday + timedelta(5 if unit == "weekend" else 0), monday + timedelta(6)


def weekday_from(day: date, weekday: int, direction: int) -> date:
    """Returns the nearest such weekday strictly before or after `day`."""
    return day + timedelta(direction * ((direction * (weekday - day.weekday())) % 7 or 7))


def choose(build: Callable[[int], Days], among: Iterable[int], today: date, tense: int, strict: bool) -> Days:
    """Returns the nearest of a recurring period on the side that `tense` says; `strict` passes over a current one."""
    candidates = []
    for n in among:
        with suppress(ValueError, OverflowError):
            first, last = build(n)
            side = (first > today) - (last < today)
            if side == tense or tense == UNKNOWN or (side == 0 and not strict):
                candidates.append((max(first - today, today - last), (first, last)))
    return min(candidates)[1]


def slice_of(days: Days, index: int, parts: int) -> Days:
    """Returns one of `parts` equal parts, in whole months where they divide evenly."""
    first, last = days
    count = (last.year - first.year) * 12 + last.month - first.month + 1
    if first.day == 1 and count % parts == 0:
        return months(first.year, first.month + index * count // parts, count // parts)
    length = (last - first).days + 1
    end = last if index == parts - 1 else first + timedelta((index + 1) * length // parts - 1)
    return first + timedelta(index * length // parts), end


def nth(days: Days, index: int, length: int, weekday: int | None = None) -> Days:
    """Returns a run of `length` days within `days`: the first is 0 and the last -1. It may be tied to a weekday."""
    first, last = days
    if weekday is None:
        start = last - timedelta(length - 1) if index < 0 else first + timedelta(index * length)
    elif index < 0:
        start = last - timedelta((last.weekday() - weekday) % 7)
    else:
        start = first + timedelta((weekday - first.weekday()) % 7 + 7 * index)
    if not first <= start <= last:
        raise ValueError("the period is too short")
    end = start + timedelta(length - 1)
    return start, min(end, last) if weekday is None else end
