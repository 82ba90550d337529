"""Applies the settings `redact_secrets` and `secret_patterns` to what callers pass in."""

from typing import TypeVar

from engrain.settings import Settings
from engrain.text.secrets import redact_all

_T = TypeVar("_T")


def screened(settings: Settings, value: _T) -> _T:
    """The text, or the JSON value, as it may be stored or sent to a model."""
    result: _T = redact_all(value, patterns=settings.secret_patterns) if settings.redact_secrets else value
    return result
