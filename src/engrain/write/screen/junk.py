"""Scores how surely a text is junk, from 0 to 1, and says why."""

from typing import NamedTuple

from engrain.write.screen import banner, machine, wording


class Junk(NamedTuple):
    score: float = 0.0
    reasons: tuple[str, ...] = ()


_CLEAN = Junk()


def score_junk(text: str) -> Junk:
    """Returns the text's junk score and reasons. Only the ends of a long text are read, so the cost is bounded."""
    signs = machine.signs(text) | banner.signs(text) | wording.signs(text)
    if not signs:
        return _CLEAN
    doubt = 1.0
    for score in signs.values():
        doubt *= 1 - score
    return Junk(round(1 - doubt, 2), tuple(sorted(signs, key=lambda reason: -signs[reason])))
