"""Checks what callers pass in, and states the limits."""

import json
import re
from collections.abc import Callable, Iterable, Mapping
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from enum import StrEnum
from numbers import Integral, Real
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from engrain.errors import InvalidInput

When = datetime | date | str
Progress = Callable[[str, int, int | None], object]
"""Hears the name of a stage, how much of it is done, and how much there is if that is known."""

MAX_TEXT = 1_000_000
MAX_NAME = 1_000
MAX_METADATA = 65_536
MAX_METADATA_DEPTH = 32
MAX_DIMENSIONS = 16_000
MAX_ALSO = 1_000
MAX_SESSIONS = 1_000
MAX_GIVEN = 100_000

_YEARS = range(100, 9900)  # Clear of the ends of the calendar, where date arithmetic overflows.
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_BARE_DATE = re.compile(r"\d{4}-?\d\d-?\d\d")
_Choice = TypeVar("_Choice", bound=StrEnum)


def storable(text: str) -> str:
    """Returns the text with U+FFFD for each NUL and lone surrogate, which databases and encoders refuse."""
    unstorable = "\0" in text if text.isascii() else _UNSTORABLE.search(text)
    if not unstorable:
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace").replace("\0", "\ufffd")


def text(value: object, what: str, *, limit: int = MAX_TEXT) -> str:
    if not isinstance(value, str):
        raise InvalidInput(f"{what} must be text, not {type(value).__name__}.")
    if len(value) > limit:
        raise InvalidInput(f"{what} has {len(value):,} characters; the limit is {limit:,}. Shorten or split it.")
    return storable(value).strip()


def statement(value: object, what: str, *, limit: int = MAX_TEXT) -> str:
    if not (cleaned := text(value, what, limit=limit)):
        raise InvalidInput(f"{what} is empty. Give some text.")
    return cleaned


def name(value: object, what: str) -> str:
    return statement(value, what, limit=MAX_NAME)


def label(value: object, what: str) -> str | None:
    """Returns an optional id or name. Whole numbers are taken as their digits."""
    if value is None:
        return None
    if not isinstance(value, str | bool) and isinstance(value, Integral):
        return str(value)
    return text(value, what, limit=MAX_NAME) or None


def scope(value: object) -> str:
    """Scopes are matched exactly, so one that would need cleaning is refused."""
    name(value, "The scope")
    if _UNSTORABLE.search(str(value)):
        raise InvalidInput(f"The scope {value!r} holds NUL or a lone surrogate. Choose another name.")
    return str(value)


def also(value: object) -> list[str]:
    """Returns further scopes, each a name or a pattern such as "ana/*"."""
    if len(names := several(value)) > MAX_ALSO:
        raise InvalidInput(f"also names {len(names):,} scopes; the limit is {MAX_ALSO:,}. Name fewer.")
    return [scope(name) for name in names]


def sessions(value: object) -> list[str]:
    """Returns one session's name, or several."""
    if len(given := several(value)) > MAX_SESSIONS:
        raise InvalidInput(f"session names {len(given):,} sessions; the limit is {MAX_SESSIONS:,}. Name fewer.")
    return [name(label(each, "session") or "", "session") for each in given]


def given(value: object) -> frozenset[str]:
    """Returns the ids of records that were given before: one, or several."""
    if len(ids := [] if value is None else several(value)) > MAX_GIVEN:
        raise InvalidInput(f"given has {len(ids):,} ids; the limit is {MAX_GIVEN:,}. Pass the latest.")
    return frozenset(name(id, "An id in given") for id in ids)


def moment(value: object, what: str, zone: tzinfo, *, end_of_day: bool = False) -> datetime:
    """Returns a time with a fixed offset.

    One in UTC, or with none, gets the zone's. A bare date is its day's start or end.
    """
    if type(value) is datetime and value.tzinfo is UTC is zone and value.year in _YEARS:
        return value
    parsed = value
    try:
        if isinstance(value, str):
            spelled = value.strip().upper()
            parsed = (date if _BARE_DATE.fullmatch(spelled) else datetime).fromisoformat(spelled)
        if isinstance(parsed, date) and not isinstance(parsed, datetime):
            parsed = datetime.combine(parsed, time.max if end_of_day else time.min)
    except ValueError:
        parsed = None
    if not isinstance(parsed, datetime) or parsed.year not in _YEARS:
        raise InvalidInput(
            f"{what} is not a time: {repr(value)[:60]}. Give a datetime, a date, "
            "or ISO text like 2025-06-12 or 2025-06-12T09:30:00+02:00."
        )
    if isinstance(parsed.tzinfo, timezone):
        if parsed.utcoffset() or zone is UTC:
            return parsed
        parsed = parsed.astimezone(zone)  # Programs stamp in UTC wherever their user is.
    offset = parsed.utcoffset()
    return parsed.replace(tzinfo=timezone((zone.utcoffset(parsed) if offset is None else offset) or timedelta()))


def fraction(value: object, what: str) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= float(value) <= 1:
        raise InvalidInput(f"{what} must be a number from 0 to 1, not {value!r}.")
    return float(value)


def vector(value: Any) -> NDArray[np.float32]:
    try:
        with np.errstate(over="ignore"):
            numbers = np.array(value, np.float32)
    except (TypeError, ValueError, OverflowError):
        numbers = np.zeros(0, np.float32)
    if numbers.ndim != 1 or len(numbers) > MAX_DIMENSIONS or not np.isfinite(numbers).all() or not numbers.any():
        raise InvalidInput(f"A vector must be a list of up to {MAX_DIMENSIONS:,} finite numbers, not all of them 0.")
    return numbers


def switch(value: object, what: str) -> bool:
    if not isinstance(value, bool):
        raise InvalidInput(f"{what} must be True or False, not {value!r}.")
    return value


def count(value: object, what: str) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < 0:
        raise InvalidInput(f"{what} must be a whole number, 0 or more, not {value!r}.")
    return int(value)


def choice(value: object, options: type[_Choice], what: str) -> _Choice:
    if not isinstance(value, str) or value not in list(options):
        raise InvalidInput(f"{what} must be one of {', '.join(options)}; not {value!r}.")
    return options(value)


def choices(values: object, options: type[_Choice], what: str) -> frozenset[_Choice]:
    return frozenset(choice(value, options, what) for value in several(values))


def several(values: object) -> list[object]:
    """Returns one value or a collection of them, as a list."""
    return list(values) if isinstance(values, Iterable) and not isinstance(values, str) else [values]


def metadata(value: object, what: str = "metadata", *, limit: int = MAX_METADATA) -> dict[str, Any]:
    """Returns a copy of the mapping as JSON would give it back."""
    if value is None:
        return {}
    if not isinstance(value, Mapping):
        raise InvalidInput(f"{what} must be a mapping, not {type(value).__name__}.")
    try:
        plain: dict[str, Any] = _plain(value, MAX_METADATA_DEPTH)
        size = len(json.dumps(plain, ensure_ascii=False, allow_nan=False))
    except (TypeError, ValueError) as error:
        raise InvalidInput(f"{what} must hold only what JSON can: {error}.") from error
    if size > limit:
        raise InvalidInput(f"{what} takes {size:,} characters as JSON; the limit is {limit:,}. Trim it.")
    return plain


def _plain(value: object, depth: int) -> Any:
    if depth < 0:
        raise ValueError(f"it nests deeper than {MAX_METADATA_DEPTH} levels")
    if isinstance(value, Mapping):
        return {storable(str(name)): _plain(item, depth - 1) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item, depth - 1) for item in value]
    if isinstance(value, date):
        return value.isoformat()
    return storable(value) if isinstance(value, str) else value
