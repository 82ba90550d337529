"""Puts a prompt and a few stored texts to the reader, which is loaded only when there is one to judge."""

import math
import re
from collections.abc import Sequence
from datetime import datetime
from typing import TYPE_CHECKING

from engrain.read.context import lines
from engrain.read.recall.hits import Found
from engrain.read.recall.request import Request
from engrain.text.dates import expressions
from engrain.text.terms import terms

if TYPE_CHECKING:
    from engrain.claims.reader import ClaimReader

# The reader takes in about so many words of each text.
_WORDS_READ = 45
_DOUBT = 1e-6
_WHEN = re.compile(r"\Awhen ", re.IGNORECASE)
_BEFORE_A_TIME = re.compile(r" (?:on|in|at|during)(?: the)?\Z")
_WORD = re.compile(r"\S+")


class Judge:
    """Gives the reader's chances for one prompt. It reads only English."""

    def __init__(self, request: Request) -> None:
        self._prompt, self._now = request.query.text, request.query.now
        self._folder = request.scope.settings.reader
        self._applies: dict[str, float] = {}

    def reads(self, found: Found | None = None) -> bool:
        """Whether the reader can read the prompt, and the hit."""
        return self._reader().reads(self._prompt) and (found is None or self._reader().reads(self.heart(found)))

    def applies(self, facts: Sequence[str]) -> list[float]:
        """Returns each fact's chance that an answer to the prompt should heed it."""
        if (new := [fact for fact in facts if fact not in self._applies]) and self.reads():
            self._applies |= zip(new, self._reader().applies(self._prompt, new), strict=True)
        return [self._applies.get(fact, 0.0) for fact in facts]

    def answers(self, hits: Sequence[Found]) -> list[float]:
        """Returns each hit's chance of helping to answer the prompt."""
        passages = [
            f"{found.hit.record.name or found.hit.record.role or 'user'}: {self.heart(found)}" for found in hits
        ]
        return self._reader().answers(_undated(self._prompt, self._now), passages) if passages else []

    def heart(self, found: Found) -> str:
        """Returns as much of the hit's best passage as the reader takes in, where it has most of the prompt's terms."""
        said = _WORD.findall(found.hit.record.text[slice(*lines.best_passage(found))])
        wanted = set(terms(self._prompt))
        last = max(len(said) - _WORDS_READ, 0)
        windows = (" ".join(said[start : start + _WORDS_READ]) for start in (0, last // 2, last))
        return max(windows, key=lambda window: len(wanted.intersection(terms(window))))

    def _reader(self) -> "ClaimReader":
        from engrain.claims.reader import ClaimReader

        return ClaimReader(self._folder)


def log_odds(chance: float) -> float:
    """Returns the reader's chance as log-odds, to which other evidence can be added."""
    return math.log((chance + _DOUBT) / (1 - chance + _DOUBT))


def _undated(question: str, now: datetime) -> str:
    """Returns the question without what it says or asks of time. That is in a line's date, which the reader lacks."""
    for time in reversed(expressions(question, now, query=True)):
        question = _BEFORE_A_TIME.sub("", question[: time.start].rstrip()) + question[time.end :]
    return _WHEN.sub("", question)
