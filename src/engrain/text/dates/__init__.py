"""English time expressions, resolved to days. docs/time.md says which are understood and how.

This runs on every message and query, so most text is turned away by one set look-up and a pattern is
compiled only when its cue first appears. A general date library costs far more to import and to run.
"""

from datetime import datetime

from engrain.text.dates.periods import Days
from engrain.text.dates.scan import Expression, scan

__all__ = ["Days", "Expression", "asked_about", "expressions", "occurred"]


def expressions(text: str, said: datetime, *, query: bool = False) -> list[Expression]:
    """Returns every time expression in `text`, in order. A query looks backwards unless its tense is future."""
    return list(scan(text, said.date(), query=query))


def occurred(text: str, said: datetime) -> Days | None:
    """Returns the first and last day of what a message tells of, counted from the local day of `said`."""
    return _first_definite(text, said, query=False)


def asked_about(query: str, now: datetime) -> Days | None:
    """Returns the first and last day that a query asks about, counted from the local day of `now`."""
    return _first_definite(query, now, query=True)


def _first_definite(text: str, said: datetime, *, query: bool) -> Days | None:
    vague = None
    for expression in scan(text, said.date(), query=query):
        if expression.definite:
            return expression.days
        vague = vague or expression.days
    return vague
