"""Numbers and letters that tell one thing from its fellows: "Gate 14", "plan B", "user_7", "(4)"."""

import re
from functools import lru_cache
from typing import NamedTuple

from engrain.claims.claim import Claim
from engrain.claims.relations import relation_named
from engrain.text.terms import terms

_LONGEST_READ = 600
_SURELY_NUMERIC = 0.6
_SHORTEST_STATEMENT = 4
_MARK = re.compile(r"(?<!\d)\d{1,12}[A-Z]?(?![\w%]|[.:,/]\d)|(?<=[a-z] )[A-HJ-Z]\b")
_NOUN_BEFORE = re.compile(r"(?<![^\W\d_])([^\W\d_]{1,24})[ #_-]{0,2}$")
_WORD_AFTER = re.compile(r" ?([^\W\d_]{1,24})")
_DIGITS = re.compile(r"\d+")


class _Label(NamedTuple):
    noun: str
    mark: str
    in_value: bool


def labelled_apart(earlier: Claim, later: Claim, earlier_text: str, later_text: str) -> bool:
    """Whether labels show that the two are about different things, as "ticket 12" and "ticket 13" are."""
    first, frame = _labels(earlier_text[:_LONGEST_READ], earlier.value)
    second, other_frame = _labels(later_text[:_LONGEST_READ], later.value)
    differing = [
        one.in_value or other.in_value
        for one in first
        for other in second
        if one.noun == other.noun and (one.noun, one.mark) not in {label[:2] for label in second}
    ]
    if not differing:
        return False
    # Texts that differ in nothing but their numbers are a series, unless the number is what they set: "on port 80".
    sets = _sets_a_number(earlier, earlier_text) and _sets_a_number(later, later_text)
    return not all(differing) or (frame == other_frame and not sets)


@lru_cache(maxsize=256)
def _labels(text: str, value: str) -> tuple[tuple[_Label, ...], str]:
    """Returns the text's labels, and the text without any number or label."""
    value_start = text.rfind(value) if value else -1
    labels = []
    for mark in _MARK.finditer(text):
        noun = _NOUN_BEFORE.search(text, max(0, mark.start() - 27), mark.start())
        # Without a value, what follows the first few words is taken for it.
        words_before = text.count(" ", 0, mark.start())
        in_value = words_before > 1 and mark.end() > value_start if value_start >= 0 else words_before > 2
        # A clause after the value is an aside, as in "ran by the river, day 3".
        in_value &= value_start < 0 or "," not in text[value_start + len(value) : mark.start()]
        after = _WORD_AFTER.match(text, mark.end())
        is_amount = in_value and value_start > 0 and after is not None and bool(terms(after[1]))
        stands_apart = noun is None and (text[mark.end() : mark.end() + 1] in (":", ")", "]") or text == mark[0])
        if stands_apart or (noun and terms(noun[1]) and not is_amount):
            labels.append(_Label(noun[1].casefold() if noun else "", mark[0], in_value))
    return tuple(labels), _DIGITS.sub("", _MARK.sub("", text))


def _sets_a_number(claim: Claim, text: str) -> bool:
    sure = dict(claim.bears_on).get(claim.relation, 0) >= _SURELY_NUMERIC
    return (
        sure
        and bool(claim.topic and claim.value)
        and relation_named(claim.relation).numeric
        and len(text.split()) >= _SHORTEST_STATEMENT
    )
