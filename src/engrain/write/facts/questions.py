"""The names by which the topic channel of recall finds a fact. They are worked out here so that a recall need not."""

import re
from collections.abc import Iterable, Iterator

from engrain.claims.claim import Claim
from engrain.claims.keys import asked_with, failed_action, owners_of
from engrain.records import Record
from engrain.text import asking
from engrain.text.terms import terms

_WORD = re.compile(r"[^\W_]+")


def names_of(record: Record, claim: Claim, *, own_topic: bool) -> Iterator[str]:
    """Yields the names under which a question finds the fact.

    `own_topic` means that the caller chose the record's topic.
    """
    if own_topic and record.topic:
        words = _terms(word for word in _WORD.findall(record.topic) if word.casefold() != "user")
        if 0 < len(words) <= asking.LONGEST_TOPIC:
            yield asking.question_name(words)
    if claim.failure:
        yield from map(asking.failure_name, failed_action(record.text))
    if record.topic and (asked := _terms(asked_with(claim))):
        owners = _terms(word for word in owners_of(claim) if word != "user")
        if claim.who in ((claim.speaker,), ("user",)):
            owners.append(asking.SPEAKER)
        yield from (asking.question_name((owner, word)) for owner in owners for word in asked)


def _terms(words: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(term for word in words for term in terms(word)[:1]))
