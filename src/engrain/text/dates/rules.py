"""The kinds of time expression: for each, its cues, its pattern and the days it means."""

import re
from collections.abc import Callable
from datetime import date, timedelta
from typing import Any, NamedTuple

from engrain.text.dates import words
from engrain.text.dates.patterns import amount, number, plain
from engrain.text.dates.periods import (
    FUTURE,
    PAST,
    Days,
    choose,
    months,
    period,
    shift,
    single,
    weekday_from,
)

Parts = dict[str, str]
Resolver = Callable[[Parts, date, int], Days]


class Rule(NamedTuple):
    cues: frozenset[str]
    pattern: str
    resolve: Resolver  # takes the pattern's groups, today and the tense; raises ValueError for no date
    bare: bool = False  # a lone name or number, which is a time only in the right company
    vague: bool = False
    needs: tuple[str, ...] = ("",)  # every match holds one of these, so a sentence with none is not searched


def _step(parts: Parts) -> int | None:
    return words.STEPS[plain(parts["step"])] if "step" in parts else None


def _year(text: str, today: date) -> int:
    if text.endswith("year"):
        return today.year + words.STEPS[text.split()[0]]
    if len(text) == 4:
        return int(text)
    latest = today.year + 10
    return latest - (latest - int(text[-2:])) % 100


def _yearly(build: Callable[[int], Days], parts: Parts, today: date, tense: int) -> Days:
    """Places something that comes round each year: by its year, by "last" or "next", else by tense."""
    if "year" in parts:
        return build(_year(parts["year"], today))
    step = _step(parts)
    if step == 0 and not tense:
        return build(today.year)
    # Four years either way reach a 29 February.
    return choose(build, range(today.year - 4, today.year + 5), today, step or tense, bool(step))


def _named_day(parts: Parts, today: date, tense: int) -> Days:
    return period(today, "day", words.NAMED_DAYS[plain(parts["name"])])


def _counted(parts: Parts, today: date, tense: int) -> Days:
    unit = words.UNITS[parts["unit"]]
    if "ahead" in parts and tense == PAST:
        raise ValueError('"I read it in three days" is a duration')
    least, most = amount(parts["count"])
    least = number(parts["least"]) if "least" in parts else least
    if parts.keys() & {"half", "more", "halved"}:
        unit, length = {"year": ("month", 12), "month": ("week", 4)}.get(unit, (unit, 1))
        least = most = (0 if "halved" in parts else most * length) + length // 2
    sign = PAST if "ago" in parts else FUTURE
    ends = period(today, unit, sign * least) + period(today, unit, sign * most)
    return min(ends), max(ends)


def _stepped(parts: Parts, today: date, tense: int) -> Days:
    unit = words.UNITS[parts["unit"]]
    step = {"before": -2, "after": 2}[parts["twice"]] if "twice" in parts else _step(parts) or 0
    if unit == "weekend" and today.weekday() < 5:
        if step == 0 and tense == PAST:
            step = -1
        elif "coming" in parts.get("step", ""):
            step = 0
    first, last = period(today, unit, step)
    side = parts.get("side")
    return (
        today if side == "later" and not step else first,
        today if side == "earlier" and not step else last,
    )


def _rolling(parts: Parts, today: date, tense: int) -> Days:
    count = amount(parts.get("count", "one"))[1]
    other = shift(today, words.UNITS[parts["unit"]], (_step(parts) or 0) * count)
    return min(today, other), max(today, other)


def _other_day(parts: Parts, today: date, tense: int) -> Days:
    return today - timedelta(7), today - timedelta(1)


def _weekday(parts: Parts, today: date, tense: int) -> Days:
    weekday, step = words.WEEKDAYS[parts["weekday"]], _step(parts)
    if "week" in parts:
        return single(period(today, "week", words.STEPS[parts["week"]])[0] + timedelta(weekday))
    if step == 0 and weekday == today.weekday():
        return single(today)
    return single(weekday_from(today, weekday, step or tense or FUTURE))


def _day_of_month(parts: Parts, today: date, tense: int) -> Days:
    month, first = words.MONTHS[parts["month"]], number(parts["day"])
    last = number(parts["until"]) if "until" in parts else first
    if last < first:
        raise ValueError("not a range of days")
    return _yearly(lambda year: (date(year, month, first), date(year, month, last)), parts, today, tense)


def _day_alone(parts: Parts, today: date, tense: int) -> Days:
    def build(step: int) -> Days:
        return single(period(today, "month", step)[0].replace(day=number(parts["day"])))

    step = _step(parts)
    return choose(build, range(-2, 3), today, tense or FUTURE, False) if step is None else build(step)


def _month(parts: Parts, today: date, tense: int) -> Days:
    return _yearly(lambda year: months(year, words.MONTHS[parts["month"]]), parts, today, tense)


def _season(parts: Parts, today: date, tense: int) -> Days:
    month = words.SEASONS[parts["season"]]
    if month == 12 and "year" in parts and "across" not in parts:
        month = 0  # a winter belongs to the year that holds most of it
    elif month == 12 and _step(parts) == 0 and today.month < 3:
        tense = PAST
    return _yearly(lambda year: months(year, month, 3), parts, today, tense)


def _quarter(parts: Parts, today: date, tense: int) -> Days:
    return _yearly(lambda year: months(year, 3 * number(parts["quarter"]) - 2, 3), parts, today, tense)


def _holiday(parts: Parts, today: date, tense: int) -> Days:
    month, day = words.HOLIDAYS[plain(re.sub(r"['.]", "", parts["name"]))]
    return _yearly(lambda year: single(date(year, month, day)), parts, today, tense)


def _whole_year(parts: Parts, today: date, tense: int) -> Days:
    year = _year(parts["year"], today)
    if year > today.year + 15 and tense != FUTURE:
        raise ValueError("more likely an amount, such as 2048")
    return months(year, 1, 120 if "decade" in parts else 12)


def _year_first(parts: Parts, today: date, tense: int) -> Days:
    return single(date(int(parts["year"]), int(parts["month"]), int(parts["day"])))


def _year_last(parts: Parts, today: date, tense: int) -> Days:
    month, day = sorted((int(parts["a"]), int(parts["b"])))
    if parts.get("mark") == "." and day <= 12:
        day, month = int(parts["a"]), int(parts["b"])  # the countries that write dots put the day first
    elif day <= 12 and day != month:
        raise ValueError("day and month could be either way round")
    return _yearly(lambda year: single(date(year, month, day)), parts, today, tense)


NUMERIC = "0"  # the cue that stands for any text shaped like a year or a numeric date
_NUMERIC = frozenset([NUMERIC])
_MONTHS, _WEEKDAYS, _SEASONS = frozenset(words.MONTHS), frozenset(words.WEEKDAYS), frozenset(words.SEASONS)
_UNITS = frozenset(words.UNITS)
_NAMED = frozenset(re.split("[ ']", name)[-1] for name in words.NAMED_DAYS) - {"last"} | {"night"}
_HOLIDAYS = frozenset(name.split()[-1] for name in words.HOLIDAYS) | {"year", "valentine"}
_QUARTERS = frozenset(["q1", "q2", "q3", "q4"])

_IN_YEAR = r"(?:(?:, ?| of | in | |-)(?P<year>YEAR))"
_ON_WEEKDAY = r"(?:(?:STEP )?WEEKDAY\.?,? )?"
_COUNTED = r"(?:(?P<least>COUNT)(?: or | to |(?<=\d)-))?(?P<halved>half )?(?P<count>COUNT)(?P<half> and a half)? ?"
# "The last week of the trip" and "my last year at school" are not counted from today.
_FREE = r"(?<!\bthe\s)(?<!\bmy\s)(?<!\bour\s)(?<!\bhis\s)(?<!\btheir\s)(?<!\byour\s)(?<!\bits\s)"
_PERIOD = r"(?P<unit>weekend|wknd|week|wk|month|quarter|year|yr)"
# "On the 3rd" is a day unless a noun follows, as in "on the 3rd floor".
_NO_NOUN = r"(?= ?(?:[^\w\s-]|$)| (?:at|and|but|so|for|to|in|with|i|we|because|if|when)\b)"


_STEPS = tuple({step.split()[-1] for step in words.STEPS})


def _rule(cues: frozenset[str], pattern: str, resolve: Resolver, **how: Any) -> Rule:
    return Rule(cues, f"START(?:{pattern})END", resolve, **how)


# Where matches overlap, the earliest wins, then the longest, then the first listed.
RULES = (
    _rule(_NAMED, rf"(?:the (?=day|night)|{_FREE}|(?!last))(?P<name>NAMED)", _named_day),
    _rule(
        _UNITS,
        rf"{_COUNTED}(?P<unit>UNIT)(?: or so|(?P<more> and a half))? "
        r"(?:(?P<ago>ago|back(?! to))|from now)",
        _counted,
        needs=("ago", "back", "now"),
    ),
    _rule(
        _UNITS,
        rf"(?P<ahead>in) (?:about |around |just |like |exactly |another )?{_COUNTED}"
        r"(?!min|hour|hr|quarter)(?P<unit>UNIT)(?! (?:ago|of|from)\b|-)",
        _counted,
    ),
    _rule(_UNITS, rf"(?:(?P<side>earlier|later) )?{_FREE}(?P<step>STEP) {_PERIOD}(?! of\b)", _stepped, needs=_STEPS),
    _rule(
        _UNITS,
        rf"(?:the )?{_PERIOD} (?P<twice>before(?= last)|after(?= next)) (?:last|next)",
        _stepped,
        needs=("last", "next"),
    ),
    _rule(
        _UNITS,
        r"(?:(?:over|on|at|during|for) the |the (?=past|coming))(?:(?P<step>past|coming) )?"
        r"(?P<unit>weekend)(?! of)",
        _stepped,
        needs=("weekend",),
    ),
    _rule(_UNITS, rf"(?<=\bof\s)the {_PERIOD}(?<!weekend){_NO_NOUN}", _stepped, bare=True, vague=True),
    _rule(
        _UNITS,
        r"(?:the |these )?(?P<step>last|past|next|coming|previous) (?P<count>COUNT) (?P<unit>UNIT)(?! of\b)"
        r"(?! ago)",
        _rolling,
        vague=True,
        needs=_STEPS,
    ),
    _rule(
        _UNITS,
        r"(?:(?:in|over|within|during|for) the|the(?= past)) (?P<step>last|past|next|coming) "
        r"(?P<unit>day|week|fortnight|month|quarter|year|decade)(?! of\b)",
        _rolling,
        vague=True,
        needs=_STEPS,
    ),
    _rule(_UNITS, r"the other (?:day|night)(?! of\b)", _other_day, vague=True, needs=("other",)),
    _rule(_WEEKDAYS, r"(?P<weekday>WEEKDAY),? (?:of )?(?P<week>last|this|next) week", _weekday),
    _rule(_WEEKDAYS, r"(?P<week>last|this|next) week,? (?:on )?(?P<weekday>\w{3,6}day(?<!yesterday))", _weekday),
    _rule(_WEEKDAYS, rf"{_FREE}(?P<step>STEP) (?P<weekday>WEEKDAY)(?! of\b)", _weekday),
    _rule(
        _WEEKDAYS,
        r"(?P<weekday>WEEKDAY)(?! of\b|[:*]| COUNT UNIT ago|TO\w+ (?:every|each))",
        _weekday,
        bare=True,
    ),
    _rule(
        _MONTHS,
        rf"{_ON_WEEKDAY}(?P<month>MONTH)\.? (?:the )?(?P<day>DAY)(?:TO(?P<until>DAY)(?! MEASURE\b))?"
        rf"{_IN_YEAR}?(?! ?[ap]m\b)",
        _day_of_month,
    ),
    _rule(
        _MONTHS,
        rf"{_ON_WEEKDAY}(?:the )?(?P<day>DAY)(?:TO(?:the )?(?P<until>DAY))?(?: of | |-)?(?P<month>MONTH)"
        rf"(?:\.?{_IN_YEAR})?",
        _day_of_month,
    ),
    _rule(_MONTHS, rf"(?P<month>MONTH)\.?{_IN_YEAR}", _month),
    _rule(_MONTHS, rf"{_FREE}(?P<step>STEP) (?P<month>MONTH)", _month, needs=_STEPS),
    _rule(_MONTHS, r"(?:the month of )?(?P<month>MONTH)(?!'s)", _month, bare=True),
    _rule(_SEASONS, rf"(?:the )?(?P<season>SEASON){_IN_YEAR}", _season),
    _rule(_SEASONS, rf"(?:the )?(?P<season>winter){_IN_YEAR}(?P<across> ?[-–/] ?(?:\d\d){{1,2}})", _season),
    _rule(_SEASONS, rf"{_FREE}(?P<step>STEP) (?P<season>SEASON)", _season),
    _rule(_SEASONS, r"(?:the )?(?P<season>SEASON)(?! of\b|'s)", _season, bare=True, vague=True),
    _rule(_QUARTERS, rf"q(?P<quarter>[1-4]){_IN_YEAR}?", _quarter, bare=True),
    _rule(_UNITS, rf"(?:the )?(?P<quarter>DAY)(?<!\d) quarter{_IN_YEAR}", _quarter, needs=("quarter",)),
    _rule(_HOLIDAYS, rf"(?:{_FREE}(?P<step>STEP) )?(?P<name>HOLIDAY){_IN_YEAR}?", _holiday, bare=True),
    _rule(
        _NUMERIC,
        r"(?<![a-z\d]-)(?P<year>\d{4})([-/.])(?P<month>\d\d?)\2(?P<day>\d\d?)"
        r"(?:t\d\d:\d\dz?)?(?!-\w)",
        _year_first,
    ),
    _rule(
        _NUMERIC,
        r"(?<!\w-)(?P<a>\d\d?)(?P<mark>[-/.])(?P<b>\d\d?)(?P=mark)(?P<year>(?:19|20)\d\d)(?!-\w)",
        _year_last,
    ),
    _rule(
        _NUMERIC,
        r"(?:(?<=\bon\s)|(?<=\bdue\s))(?P<a>\d\d?)/(?P<b>\d\d?)(?:/(?P<year>\d\d))?(?<!24/7)(?<!\s\d/\d)",
        _year_last,
        needs=("/",),
    ),
    _rule(
        _NUMERIC,
        r"(?:(?<=\bon\s)|(?<=\bby\s)|(?=the \w+ of))the (?P<day>\d\d?)(?:st|nd|rd|th)"
        rf"(?: of (?P<step>last|this|next) month|{_NO_NOUN})",
        _day_alone,
        needs=("the",),
    ),
    _rule(_NUMERIC, r"(?P<year>(?:1[89]|20)\d\d|(?<=in\s)'\d\d)(?!-\d\d\b)", _whole_year, bare=True),
    _rule(_NUMERIC, r"(?:the )?(?P<year>(?:19|20)\d0)(?P<decade>'?s)", _whole_year, bare=True, vague=True),
)
