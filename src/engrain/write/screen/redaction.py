"""Applies the settings `redact_secrets` and `secret_patterns` to what callers pass in."""

from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple, TypeVar

from engrain.settings import Settings
from engrain.text.secrets import Secret, find_secrets, redact_all, with_markers

_T = TypeVar("_T")
# Each secret doubles the wordings. Past either limit, only the text as it was given is tried.
_MOST_SECRETS = 6
_LONGEST = 20_000


class Unredacted(NamedTuple):
    """A text as it was given, and the secrets in it."""

    text: str
    secrets: list[Secret]

    def wordings(self) -> Iterator[str]:
        """Yields the text with none of its secrets redacted, and then with only some."""
        few = len(self.secrets) <= _MOST_SECRETS and len(self.text) <= _LONGEST
        for count in range(len(self.secrets) if few else 1):
            for some in combinations(self.secrets, count):
                yield with_markers(self.text, some)


def unredacted(settings: Settings, text: str) -> Unredacted:
    return Unredacted(text, find_secrets(text, settings.secret_patterns))


def screened(settings: Settings, value: _T) -> _T:
    """Returns the text or JSON value with its secrets redacted, if the settings ask for that."""
    result: _T = redact_all(value, patterns=settings.secret_patterns) if settings.redact_secrets else value
    return result
