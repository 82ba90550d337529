"""Tells whether a prompt asks to take earlier work up again, or how that work stood when it stopped."""

import re

from engrain.text.english.cues import FRAMING, SMALL_TALK
from engrain.text.terms import terms, words

_LONGEST = 400
_WE = r"(?:we|i|you|things|it)"
_EARLIER = r"(?:yesterday|(?:last|previous) (?:time|night|week|session)|this morning|(?:earlier|before|previously)$)"
_ASKS = re.compile(
    "|".join(
        (
            rf"\bwhere (?:\w+ )?{_WE} (?:\w+ )?(?:(?:left|leave) (?:off|it|things)|stopped|got to)",
            rf"\bwhere (?:were|was|are|did) {_WE}(?: at| stop| get to| end up| up to)?(?: {_EARLIER})?$",
            rf"\b(?:continue|resume|carry on|keep going|pick (?:\w+ )?up|back to|finish)(?= (?:\w+ ){{0,5}}{_EARLIER})",
            r"\b(?:catch me up|bring me up to (?:speed|date)|fill me in|hand ?off from|pick (?:\w+ )?back up)\b",
            rf"\bwhat (?:were|was|have|had) {_WE} (?:\w+ )?(?:working on|doing|in the middle of|up to)\b",
            rf"\bwhat did {_WE} (?:do|get done|work on|finish) (?:in the |on )?(?:{_EARLIER}|last)$",
            r"\b(?:what|what's|whats|anything|which) (?:\w+ ){0,3}(?:still (?:open|failing|broken|left|pending)"
            r"|still to do|left to do|left open|outstanding|unfinished|remains to)\b",
            r"\bwhat(?:'s|s| is| was) (?:left|next|remaining|the (?:status|state of things))$",
            r"\bwhat (?:\w+ )?(?:broke|failed|went wrong|happened) (?:last|at the end)\b",
            rf"\blast thing {_WE}\b",
            r"\b(?:recap|summari[sz]e|summary of|status of|state of) (?:\w+ ){{0,2}}(?:last|previous) session",
            rf"\bhow far (?:did|had|have) {_WE} (?:get|got|come)\b|\bwhat (?:had|have) {_WE} (?:already )?tried\b",
        )
    )
)
_CLAUSES = re.compile(r"[.?!,;\n]")
_OF_RESUMING = frozenset(terms("resume pick work start back yesterday last time session night earlier")) | FRAMING


def beside_resuming(prompt: str) -> set[str] | None:
    """Returns the terms of what else the prompt names, or `None` if it does not ask to resume.

    A long prompt never does, since it brings its own task.
    """
    clauses = [" ".join(words(clause)) for clause in _CLAUSES.split(prompt)] if len(prompt) <= _LONGEST else []
    if not any(map(_ASKS.search, clauses)):
        return None
    return {term for clause in clauses for term in terms(_ASKS.sub(" ", clause))} - SMALL_TALK - _OF_RESUMING
