"""Parses texts before the write lock is taken, and keeps the results for the transaction that stores them."""

from collections.abc import Sequence
from datetime import date, datetime
from functools import cache, partial
from typing import NamedTuple

from engrain.settings import Settings
from engrain.text.analysis import analyse
from engrain.text.dates import Days, occurred
from engrain.text.emotion import estimate_emotion
from engrain.write.screen.junk import score_junk
from engrain.write.screen.redaction import screened


class Text(NamedTuple):
    text: str
    at: datetime
    speaker: str | None
    junk: bool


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
        self.prepare_many([Text(text, at, speaker, junk)])

    def prepare_many(self, texts: Sequence[Text]) -> None:
        """Does each kind of parsing for all the texts in turn, which keeps its tables in the processor's cache."""
        self._prepared.update([(text, at.date(), speaker) for text, at, speaker, _ in texts])
        for text, _, speaker, _ in texts:
            self.terms(text, speaker)
        for text, _, _, _ in texts:
            self.emotion(text)
        for text, at, _, _ in texts:
            self.occurred(text, at)
        for text, _, _, junk in texts:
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
        if (said := (text, at.date())) not in self._days:
            self._days[said] = occurred(text, at)
        return self._days[said]
