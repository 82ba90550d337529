"""Reads the times in a file, however they are spelled, and never guesses between day and month."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import cached_property

from engrain import inputs
from engrain.errors import InvalidInput
from engrain.sources.formats import clocks

_NUMBER = re.compile(r"\d{1,19}([.,]\d+)?(e\+?\d\d)?", re.IGNORECASE)
_DAY_AND_MONTH = re.compile(r"(?<![\d:./-])(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?![\d/])")
_YEAR_FIRST = re.compile(r"(\d{4}) ?[/.年년] ?(\d\d?) ?[/.月월] ?(\d\d?)[.日일]?")
# A remark in brackets; and "GMT" before an offset, which dateutil would take to reverse its sign.
_NOISE = re.compile(r"\([^()]*\)|\b(GMT|UTC)(?=[+-]\d)|^'")
_EPOCH_SECONDS = (1e8, 1e11)
_SPREADSHEET_DAYS, _SPREADSHEET_EPOCH = (25_569, 73_050), datetime.fromisoformat("1899-12-30")
# A part that the text lacks is taken from these, and so comes out differently for each.
_DEFAULTS = (datetime.fromisoformat("2000-01-01"), datetime.fromisoformat("2004-03-03"))
# Abbreviations with several common meanings (CST, IST, BST) are left out, and so refused.
_ZONE_HOURS = {
    "UTC": 0, "GMT": 0, "Z": 0, "WET": 0, "WEST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9, "KST": 9,
    "AEST": 10, "AEDT": 11, "EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7,
}  # fmt: skip
_NO_TIME = frozenset(["", "-", "n/a", "na", "#n/a", "null", "none", "nan"])
_LONGEST = 100


class Times:
    """The times of one file. `everywhere` gives them all, and is called only if one is ambiguous.

    `day_first` is the user's own word on that. `in_order` says that the times never go back.
    """

    def __init__(
        self,
        zone: tzinfo,
        everywhere: Callable[[], Iterable[object]],
        *,
        day_first: bool | None = None,
        in_order: bool = False,
    ) -> None:
        self._day_first = day_first
        self._in_order = in_order
        self._zone = zone
        self._everywhere = everywhere

    def read(self, value: object) -> datetime | None:
        if value is None or (isinstance(value, str) and value.strip().lower() in _NO_TIME):
            return None
        moment = None
        if isinstance(value, str | int | float) and len(text := " ".join(str(value).split())) <= _LONGEST:
            moment = self._counted(text) or _iso(text) or self._spelled(text)
        if not isinstance(moment, datetime):
            raise InvalidInput(f"The time {repr(value)[:60]} cannot be read. Write it like 2025-06-12T09:30:00+02:00.")
        return inputs.moment(moment, "The time", self._zone)

    def _counted(self, text: str) -> datetime | None:
        if not _NUMBER.fullmatch(text):
            return None
        number = float(text.replace(",", "."))
        if _SPREADSHEET_DAYS[0] <= number < _SPREADSHEET_DAYS[1]:
            return _SPREADSHEET_EPOCH + timedelta(seconds=round(number * 86_400))
        if len(text) == 14 and text.isdigit() and text.startswith("20"):
            return _iso(f"{text[:8]}T{text[8:]}")
        for per_second in (1, 1e3, 1e6, 1e9):
            if _EPOCH_SECONDS[0] <= number / per_second < _EPOCH_SECONDS[1]:
                return datetime.fromtimestamp(number / per_second, UTC).astimezone(self._zone)
        return None

    def _spelled(self, text: str) -> datetime | None:
        from dateutil import parser

        text = _YEAR_FIRST.sub(r"\1-\2-\3 ", _NOISE.sub(" ", clocks.standard(text)))
        if found := _DAY_AND_MONTH.search(text):
            day, month = (found[1], found[3]) if self._is_day_first(found) else (found[3], found[1])
            year = int(found[4]) + (0 if len(found[4]) == 4 else 2000 if int(found[4]) < 70 else 1900)
            text = f"{year:04}-{month:0>2}-{day:0>2} {text[: found.start()]} {text[found.end() :]}"
        elif not re.search(r"\d{4}|[^\W\d]{3}", text) or _NUMBER.fullmatch(text):
            return None
        if moment := _iso(" ".join(text.split())):
            return moment
        with suppress(ValueError, ArithmeticError):
            one, other = (parser.parse(text, default=default, tzinfos=_zone_named) for default in _DEFAULTS)
            return one if one == other else None
        return None

    def _is_day_first(self, found: re.Match[str]) -> bool:
        first, second = int(found[1]), int(found[3])
        if max(first, second) > 12 or first == second:
            return first >= second
        if self._day_first is not None:
            return self._day_first
        if len(self._orders) == 1:
            return True in self._orders
        if found[2] == "." and not self._orders:
            return True  # Wherever dates are written with dots, the day comes first.
        raise InvalidInput(
            f"The date {found[0]} is ambiguous: the file does not show whether the day or the month comes first. "
            "Say which with --day-first or --month-first (day_first), or write dates like 2025-06-12."
        )

    @cached_property
    def _orders(self) -> set[bool]:
        """Whether the day comes first, in each date that can be read only one way, or else by their order."""
        orders, keeps_order, last = set(), {True, False}, (0, 0, 0)
        for value in self._everywhere():
            if isinstance(value, str) and (found := _DAY_AND_MONTH.search(clocks.standard(value[:_LONGEST]))):
                year, first, second = int(found[4]), int(found[1]), int(found[3])
                if min(first, second) <= 12 < max(first, second) <= 31:
                    orders.add(first > second)
                if (year, second, first) < (last[0], last[2], last[1]):
                    keeps_order.discard(True)
                if (year, first, second) < last:
                    keeps_order.discard(False)
                last = (year, first, second)
        return keeps_order if self._in_order and not orders and len(keeps_order) == 1 else orders


def _iso(text: str) -> datetime | None:
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        return None


def _zone_named(name: str | None, offset: int | None) -> tzinfo | None:
    if offset is not None:
        return timezone(timedelta(seconds=offset))
    if name and name not in _ZONE_HOURS:
        raise ValueError(name)
    return timezone(timedelta(hours=_ZONE_HOURS[name])) if name else None
