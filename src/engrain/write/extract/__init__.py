"""Finds what people state in their messages, with no language model."""

import re

from engrain.text.passages import sentences
from engrain.write.extract.claim import Claim, Mood

__all__ = ["Claim", "Mood", "claim_of", "claim_of_triple", "extract"]

_HOME = re.compile(r"\b(?:I|[Ww]e) (?:now )?(live in|moved to|work at) ([A-Z]\w+)")


def extract(text: str, *, speaker: str) -> list[Claim]:
    """The claims of a person's message, in order. Their spans do not overlap."""
    found = (_read(text, start, end, speaker) for start, end in sentences(text))
    return [claim for claim in found if claim.topic]


def claim_of(text: str, *, speaker: str) -> Claim:
    """One claim for the whole of a note."""
    return _read(text, 0, len(text), speaker)


def claim_of_triple(text: str, subject: str, predicate: str, value: str) -> Claim:
    """The claim of a caller that knows its structure."""
    relation = {"works_at": "employer", "lives_in": "residence"}.get(predicate, predicate)
    return Claim(
        start=0,
        end=len(text),
        subject=subject,
        relation=relation,
        topic=f"{subject.lower()}/{relation}",
        value=value,
        entities=((subject, "person"), (value, "concept")),
        edges=((subject, {"lives_in": "located_in"}.get(predicate, predicate), value),),
    )


def _read(text: str, start: int, end: int, speaker: str) -> Claim:
    if not (found := _HOME.search(text, start, end)):
        return Claim(start=start, end=end, subject=speaker)
    claim = claim_of_triple(text, speaker, "works_at" if found[1] == "work at" else "lives_in", found[2])
    return Claim.from_json(claim.to_json() | {"start": start, "end": end})
