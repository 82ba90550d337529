"""The claim of a caller that knows its structure."""

import re

from engrain.claims.claim import Claim
from engrain.claims.relations import BY_PREDICATE, relation_named
from engrain.records import Kind

# The edge of a known predicate, where that is not the one that the reader draws. Without one, it is the predicate.
_EDGES = {"school": "part_of", "membership": "part_of", "team": "part_of"}
_STANDARD_EDGES = ("located_in", "works_at", "uses", "depends_on", "prefers", "dislikes")
_OF_ANYTHING = ("residence", "uses", "dependency", "membership", "possession", "team", "name", "age", "origin")
_TASTES = ("likes", "dislikes")
# A caller may mean anything by "status" or "project"; these are the predicates that are taken in the reader's sense.
_KNOWN = (
    *("residence", "origin", "employer", "occupation", "name", "age", "diet", "status", "partner", "manager"),
    *("school", "major", "team", "book", "allergy", "speaks", "possession", "uses", "dependency", "membership"),
    *_TASTES,
)
_VALUE_TYPES = {"uses": "tool", "dependency": "service", "name": "person"}


def claim_of_triple(text: str, subject: str, predicate: str, value: str) -> Claim:
    """Returns the claim of a subject, a predicate and a value. An unknown predicate holds many values."""
    key = re.sub(r"[\s-]+", "_", predicate.strip().lower())
    name = BY_PREDICATE[key] if BY_PREDICATE.get(key) in _KNOWN else key
    relation = relation_named(name if name in _KNOWN else "")
    edge = _EDGES.get(name) or (relation.edge if relation.edge in _STANDARD_EDGES else key)
    is_person = subject == "user" or key == "lives_in" or (name in _KNOWN and name not in _OF_ANYTHING)
    value_type = _VALUE_TYPES.get(name) or relation.plain or relation.takes.partition(" ")[0] or "concept"
    matter = f"likes/{'_'.join(value.lower().split()[:3])}" if name in _TASTES else name
    return Claim(
        start=0,
        end=len(text),
        kind=relation.kind if name in _KNOWN else Kind.FACT,
        subject=subject,
        relation=name,
        topic=f"{subject.lower()}/{matter}",
        value=value,
        confidence=1.0,
        lasting=relation.lasting,
        entities=((subject, "person" if is_person else "concept"), (value, value_type)),
        edges=((subject, edge, value),),
        who=(subject.lower(),),
        triple=True,
    )
