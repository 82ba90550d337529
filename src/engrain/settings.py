"""The settings, and how they are read from `ENGRAIN_*` variables and a TOML file."""

import math
import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import MISSING, dataclass, field, fields
from datetime import UTC, tzinfo
from typing import Any, Self

from engrain.errors import InvalidInput
from engrain.locations import config_in_use, read_config
from engrain.records import Kind

# `Memory` takes these as arguments; the command line reads them from the same file and variables.
OPENING_OPTIONS = ("db", "scope", "embedder", "llm", "reranker")

_SWITCHES = {
    "1": True,
    "true": True,
    "yes": True,
    "on": True,
    "0": False,
    "false": False,
    "no": False,
    "off": False,
}


@dataclass(frozen=True, kw_only=True, slots=True)
class Settings:
    timezone: str = "UTC"
    """The IANA zone in which times without an offset are read."""
    busy_timeout: float = 30.0
    """Seconds to wait for another writer."""
    model_timeout: float = 60.0
    """Seconds to wait for one answer of a remote model."""
    reader: str = ""
    """A folder with another trained reader, in place of the one that ships with Engrain."""
    index_megabytes: int = 1024
    """The memory that the indexes of all scopes may take together."""
    redact_secrets: bool = True
    """Whether keys, tokens and passwords are replaced by a marker before they are stored or sent to a model."""
    secret_patterns: Sequence[str] = field(default=(), hash=False)
    """Regular expressions for secrets of your own."""
    quarantine_threshold: float = 0.5
    """The junk score from which a record is quarantined. Above 1, none is."""
    theme_size: int = 50
    """The most members that a theme may have."""
    theme_coherence: float = 0.2
    """How alike the members of a theme must be on average, from 0 to 1."""
    context_floor: float = 0.015
    """The score that a line of a context needs, from 0 to 1. A higher floor gives fewer and surer lines."""
    context_themes: int = 6
    context_facts: int = 12
    """How many themes and facts the context of a broad prompt starts from."""
    working_items: int = 20
    working_minutes: float = 30.0
    """How many items the working buffer holds, and for how long."""
    least_importance: float = 0.3
    """Below this nothing is promoted: not out of the working buffer, nor to a higher tier."""
    medium_tier_uses: int = 3
    long_tier_uses: int = 5
    short_tier_capacity: int = 0
    medium_tier_capacity: int = 0
    """Beyond these, the weakest facts of a tier are archived. 0 is no limit."""
    half_lives: Mapping[str, float] = field(default_factory=dict, hash=False)
    """By kind, the days in which an unused fact falls to half strength."""
    message_days: float = 0.0
    """Messages not said or used for so long are archived. 0 keeps them for ever."""
    tend_seconds: float = 0.0
    """How often a background thread tends the store. 0 is never."""
    export_folder: str = ""
    """A folder in which each scope's JSON Lines export is kept in step."""
    wiki_folder: str = ""
    """A folder that is kept in step with the wiki's pages. "{scope}" in it stands for the scope."""
    wiki_schema: str = ""
    """A TOML file of page types, in place of the usual ones."""
    wiki_tokens: int = 1500
    """The most of a context that wiki passages may take. They count towards its `max_tokens`."""
    wiki_triggers: str = "?, ？, ؟, what, how, why, who, when, where, which, explain, describe, define, compare"
    """The words and signs, between commas, that make a prompt a question for the wiki."""
    count_tokens: Callable[[str], int] | None = None
    """Your model's own token counter, in place of the estimate."""

    def __post_init__(self) -> None:
        for name in ("reader", "export_folder"):
            if isinstance(folder := getattr(self, name), os.PathLike):
                object.__setattr__(self, name, os.fspath(folder))
        for setting in fields(self):
            _check_type(setting.name, getattr(self, setting.name), setting.default)
        self.zone()
        if self.context_floor > 1:
            raise InvalidInput(f"The setting context_floor must be from 0 to 1, not {self.context_floor!r}.")
        for pattern in self.secret_patterns:
            try:
                re.compile(pattern)
            except re.error as error:
                raise InvalidInput(f"{pattern!r} in secret_patterns is no regular expression: {error}.") from None

    def zone(self) -> tzinfo:
        if self.timezone == "UTC":
            return UTC
        from zoneinfo import ZoneInfo

        try:
            return ZoneInfo(self.timezone)
        except (KeyError, ValueError, OSError):
            raise InvalidInput(f"Unknown timezone {self.timezone!r}. Use a name like Europe/Lisbon.") from None

    @classmethod
    def load(cls) -> Self:
        """Returns the settings of the configuration file and the environment, as the command line reads them."""
        return cls.from_mapping({name: value for name, value in configured().items() if name not in OPENING_OPTIONS})

    @classmethod
    def from_mapping(cls, values: Mapping[str, Any]) -> Self:
        known = [setting.name for setting in fields(cls)]
        for name in values:
            if name not in known:
                raise InvalidInput(f"Unknown setting {name!r}. The settings are: {', '.join(known)}.")
        return cls(**values)


def configured() -> dict[str, Any]:
    """Returns the file's values with the environment's over them, opening options included."""
    defaults: dict[str, object] = dict.fromkeys(OPENING_OPTIONS, "")
    defaults |= {setting.name: setting.default for setting in fields(Settings) if setting.name != "count_tokens"}
    values = read_config(path := config_in_use())
    for name, value in values.items():
        if name not in defaults:
            raise InvalidInput(f"{path}: unknown setting {name!r}. The settings are: {', '.join(defaults)}.")
        _check_type(name, value, defaults[name])
    for name, default in defaults.items():
        if text := os.environ.get(variable := f"ENGRAIN_{name.upper()}"):
            values[name] = _from_text(variable, text, default)
    return values


def _from_text(variable: str, text: str, default: object) -> object:
    try:
        if isinstance(default, bool):
            return _SWITCHES[text.strip().lower()]
        if isinstance(default, tuple):
            return text.splitlines()
        if default is MISSING:
            return {kind.strip(): float(days) for kind, days in (pair.split("=") for pair in text.split(","))}
        if isinstance(default, int | float):
            return type(default)(text)
    except (KeyError, ValueError):
        raise InvalidInput(f"{variable} must be {_expected(default)}, not {text!r}.") from None
    return text


def _check_type(name: str, value: Any, default: object) -> None:
    if default is None:
        fits = value is None or callable(value)
    elif default is MISSING:
        fits = isinstance(value, Mapping) and all(
            kind in list(Kind) and type(days) in (int, float) and days > 0 for kind, days in value.items()
        )
    elif isinstance(default, tuple):
        fits = isinstance(value, list | tuple) and all(isinstance(item, str) for item in value)
    elif isinstance(default, bool | str):
        fits = isinstance(value, type(default))
    else:
        fits = type(value) in (int, type(default)) and math.isfinite(value) and value >= 0
    if not fits:
        raise InvalidInput(f"The setting {name} must be {_expected(default)}, not {value!r}.")


def _expected(default: object) -> str:
    if default is MISSING:
        return "days by kind, such as event=30, task=14"
    names = {
        bool: "true or false",
        int: "a whole number, 0 or more",
        float: "a number, 0 or more",
        str: "text",
        tuple: "a list of texts",
    }
    return names.get(type(default), "a function")
