"""The order of a block's lines: the latest day first, so that of two values for one matter the newer leads.

Within a day, lines are in the order they were said, and read as the conversation did. A line that a later one of its
day may have replaced is moved behind that one, and is marked.
"""

from collections.abc import Sequence
from datetime import datetime

from engrain.read.recall.hits import Found
from engrain.text.english.requests import ASKING
from engrain.text.passages import sentences
from engrain.text.terms import words

# Two versions of one statement both match the prompt, so they are among the best few.
_LEADERS = 3
# Recall puts the newer first, but the older matches about as well.
_LEAST_SHARE, _LEAST_CLOSENESS = 0.25, 0.4


class Order:
    def __init__(self, ranked: Sequence[Found]) -> None:
        leaders = ranked[:_LEADERS]
        self._overtaken = {
            id(older) for rank, older in enumerate(leaders) if any(_overtakes(newer, older) for newer in leaders[:rank])
        }

    def is_overtaken(self, found: Found) -> bool:
        return id(found) in self._overtaken

    def place(self, found: Found) -> tuple[int, bool, datetime, int]:
        """Returns the key by which the hit's line is sorted."""
        return -found.hit.record.at.toordinal(), found.hit.outdated or self.is_overtaken(found), *_moment(found)


def _overtakes(newer: Found, older: Found) -> bool:
    """Whether a hit that ranks higher was said later on the same day, by the same person."""
    one, other = newer.hit.record, older.hit.record
    same_voice = (one.at.date(), one.role, one.name) == (other.at.date(), other.role, other.name)
    rivals = older.hit.score >= _LEAST_SHARE * newer.hit.score and older.closeness >= _LEAST_CLOSENESS
    if _only_asks(one.text) or _only_asks(other.text):
        return False
    return same_voice and rivals and _moment(newer) > _moment(older) and "applies" not in newer.hit.why


def _only_asks(text: str) -> bool:
    """Whether the text is one question, which gives no value and so replaces none."""
    return text.endswith("?") and len(sentences(text)) == 1 and not ASKING.isdisjoint(words(text)[:1])


def _moment(found: Found) -> tuple[datetime, int]:
    return found.hit.record.at, found.row.seq
