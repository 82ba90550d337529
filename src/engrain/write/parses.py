"""Parses texts before the write lock is taken, and keeps the results for the transaction that stores them."""

from datetime import date, datetime
from functools import cache, partial

from engrain.settings import Settings
from engrain.text.analysis import analyse
from engrain.text.dates import Days, occurred
from engrain.text.emotion import estimate_emotion
from engrain.write.screen.junk import score_junk
from engrain.write.screen.redaction import screened


class Parses:
    """The terms, dates, emotion, junk score and redacted form of the texts of one write, each worked out once.

    A writer calls `prepare` for each new text, then hands this to its transaction, which asks for the results. It is
    never kept longer, as it holds texts that may be erased.
    """

    def __init__(self, settings: Settings) -> None:
        self.terms = cache(analyse)
        self.emotion = cache(estimate_emotion)
        self.junk = cache(score_junk)
        self.redacted = cache(partial(screened, settings))
        self._days: dict[tuple[str, date], Days | None] = {}
        self._prepared: set[tuple[str, date, str | None]] = set()

    def prepare(self, text: str, at: datetime, speaker: str | None = None, *, junk: bool = False) -> None:
        """Parses a text that is about to be stored. With `junk`, it is also scored for that."""
        self._prepared.add((text, at.date(), speaker))
        self.terms(text, speaker)
        self.emotion(text)
        self.occurred(text, at)
        if junk:
            self.junk(text)

    def prepare_redacted(self, text: str, at: datetime) -> None:
        """Parses the text of a record that the transaction redacts: any but a message or a fact."""
        self.prepare(self.redacted(text), at)

    def is_prepared(self, text: str, at: datetime, speaker: str | None) -> bool:
        """Returns whether `prepare` was given that text, day and speaker."""
        return (text, at.date(), speaker) in self._prepared

    def occurred(self, text: str, at: datetime) -> Days | None:
        """Returns the first and last day that the text tells of."""
        if (text, at.date()) not in self._days:
            self._days[text, at.date()] = occurred(text, at)
        return self._days[text, at.date()]
