"""Finds what people state in their messages, with no language model."""

import re
from dataclasses import replace
from itertools import islice

from engrain.claims.extract.claim import Claim, Mood
from engrain.claims.extract.cues import Cue
from engrain.claims.extract.entities import type_of
from engrain.claims.extract.lexicon import lexicon
from engrain.claims.extract.meaning import mentions
from engrain.claims.extract.message import claims
from engrain.claims.extract.tokens import tokens
from engrain.records import Kind

__all__ = ["Claim", "Cue", "Mood", "claim_of", "claim_of_triple", "extract"]

MOST_CLAIMS = 30

_OF_PEOPLE = ("works_at", "prefers", "dislikes", "has_property")
# The caller's own predicate says more than these.
_VAGUE_EDGES = (None, "", "related_to", "has_property")


def extract(text: str, *, speaker: str) -> list[Claim]:
    """The claims of a person's message, in order. Their spans do not overlap."""
    return list(islice(claims(text, speaker), MOST_CLAIMS))


def claim_of(text: str, *, speaker: str) -> Claim:
    """One claim for the whole of a note. A note with no subject is about the speaker."""
    found = extract(text, speaker=speaker) or list(islice(claims(text, speaker, note=True), MOST_CLAIMS))
    if not found:
        return Claim(start=0, end=len(text), subject=speaker, speaker=speaker.lower())
    main = next((claim for claim in found if claim.mood is Mood.PRESENT and not claim.negated), found[0])
    return replace(
        main,
        start=0,
        end=len(text),
        failure=any(claim.failure for claim in found),
        lasting=any(claim.lasting for claim in found),
        entities=tuple({name: kind for claim in found for name, kind in claim.entities}.items()),
        edges=tuple(dict.fromkeys(edge for claim in found for edge in claim.edges)),
    )


def claim_of_triple(text: str, subject: str, predicate: str, value: str) -> Claim:
    """The claim of a caller that knows its structure. An unknown predicate holds many values."""
    key = re.sub(r"[\s-]+", "_", predicate.strip().lower())
    relation = lexicon().by_alias.get(key)
    name = relation.name if relation else key
    words = mentions(word for word, _, _ in tokens(value, 0, min(len(value), 200)))[:16]
    liking = name in ("likes", "dislikes")
    person = key == "lives_in" or subject == "user" or bool(relation and relation.edge in _OF_PEOPLE)
    return Claim(
        start=0,
        end=len(text),
        kind=relation.kind if relation else Kind.FACT,
        subject=subject,
        relation=name,
        topic=f"{subject.lower()}/" + (f"likes/{'_'.join(words[:3])}" if liking else name),
        value=value,
        confidence=1.0,
        lasting=bool(relation and relation.lasting),
        entities=(
            (subject, type_of(subject) or ("person" if person else "concept")),
            (value, type_of(value) or (relation and relation.type) or "concept"),
        ),
        edges=((subject, relation.edge if relation and relation.edge not in _VAGUE_EDGES else key, value),),
        who=(subject.lower(),),
        verb=key,
        cues=frozenset({Cue.EXACT, Cue.LIGHT, *([Cue(name)] if liking else [])}),
        terms=tuple(words),
        about=tuple(words) if liking else (),
        values=((name, value.strip().lower()),),
        slots=(name,),
    )
