"""The relations that the reader tells apart, and what each means for a fact."""

from dataclasses import dataclass

from engrain.records import Kind


@dataclass(frozen=True, slots=True)
class Relation:
    kind: Kind = Kind.FACT
    single: bool = False
    """A subject has one value at a time, so a caller's new triple replaces the old."""
    lasting: bool = False
    defining: float = 0.0
    """How much it says of who someone is, from 0 to 1. At 0 it is left out of the profile."""
    numeric: bool = False
    """A number in its value is an amount or a setting, not the label of one thing among many."""
    edge: str = ""
    """The type of the edge from its subject to its value."""
    takes: str = ""
    """The types of named thing that the edge may lead to."""
    plain: str = ""
    """The type of a value that is no name, if such a value gets an edge too."""
    asked: str = ""
    """The words of a question about it."""
    predicates: str = ""
    """A caller's other names for it in a triple."""


_THINGS = "object tool organization"
_ANY = "person location organization event object tool"

# fmt: off
RELATIONS = {
    "name": Relation(single=True, lasting=True, defining=1, asked="name called", predicates="named called"),
    "age": Relation(single=True, defining=0.8, numeric=True, asked="age old"),
    "birthday": Relation(lasting=True, defining=0.7, numeric=True, asked="birthday born"),
    "residence": Relation(
        single=True, defining=1, edge="located_in", takes="location",
        asked="live home city town address reside based location",
        predicates="lives_in located_in based_in resides_in moved_to",
    ),
    "origin": Relation(
        lasting=True, defining=0.8, edge="comes_from", takes="location",
        asked="hometown born grow birthplace", predicates="born_in from",
    ),
    "employer": Relation(
        single=True, defining=1, edge="works_at", takes="organization",
        asked="work job employer company employed", predicates="works_at works_for employed_by",
    ),
    "occupation": Relation(
        single=True, defining=1, edge="has_property", plain="concept",
        asked="job work role occupation profession living title", predicates="works_as job role job_title",
    ),
    "team": Relation(single=True, defining=0.6, edge="part_of", takes="organization project", asked="team department"),
    "manager": Relation(
        single=True, defining=0.6, edge="reports_to", takes="person",
        asked="manager boss report", predicates="reports_to managed_by",
    ),
    "work": Relation(defining=0.4, numeric=True),
    "school": Relation(
        single=True, defining=0.9, edge="studies_at", takes="organization",
        asked="school university college study", predicates="studies_at",
    ),
    "major": Relation(single=True, defining=0.7, edge="studies", plain="topic", asked="major study degree"),
    "status": Relation(single=True, defining=0.8, asked="married single relationship"),
    "partner": Relation(
        single=True, lasting=True, defining=0.9, edge="related_to", takes="person",
        asked="partner married dating spouse", predicates="married_to spouse dating",
    ),
    "family": Relation(lasting=True, defining=0.7, numeric=True),
    "friend": Relation(defining=0.3),
    "colleague": Relation(defining=0.3),
    "pet": Relation(lasting=True, defining=0.8, numeric=True, asked="pet"),
    "health": Relation(lasting=True, defining=0.9, numeric=True, asked="health condition"),
    "allergy": Relation(
        Kind.CONSTRAINT, lasting=True, defining=1, edge="has_property", plain="concept",
        asked="allergy allergic allergen dietary", predicates="allergic_to",
    ),
    "medication": Relation(
        lasting=True, defining=1, numeric=True, edge="takes", takes="object", asked="medication medicine dose",
    ),
    "diet": Relation(Kind.CONSTRAINT, single=True, lasting=True, defining=1, asked="diet dietary eat"),
    "speaks": Relation(
        defining=0.7, edge="has_property", plain="skill", asked="speak language",
        predicates="speaks_language language",
    ),
    "identity": Relation(lasting=True, defining=0.7),
    "possession": Relation(defining=0.3, edge="owns", takes="object", predicates="owns"),
    "vehicle": Relation(defining=0.5, numeric=True, edge="uses", takes=_THINGS, asked="car drive vehicle"),
    "device": Relation(defining=0.4, numeric=True, edge="uses", takes=_THINGS, asked="phone laptop computer device"),
    "home": Relation(defining=0.5, numeric=True),
    "finance": Relation(defining=0.3, numeric=True),
    "contact": Relation(defining=0.5, numeric=True),
    "schedule": Relation(numeric=True),
    "routine": Relation(defining=0.5, numeric=True),
    "hobby": Relation(defining=0.7, numeric=True, asked="hobby"),
    "membership": Relation(
        defining=0.5, edge="part_of", takes="organization tool", predicates="part_of member_of",
    ),
    "travel": Relation(edge="visited", takes="location"),
    "book": Relation(single=True, edge="reads", takes="object", asked="book reading"),
    "media": Relation(edge="interested_in", takes="object"),
    "likes": Relation(Kind.PREFERENCE, defining=0.6, edge="prefers", takes=_ANY, plain="topic",
                      predicates="prefers loves"),
    "dislikes": Relation(Kind.PREFERENCE, defining=0.6, edge="dislikes", takes=_ANY, plain="topic",
                         predicates="hates"),
    "provider": Relation(defining=0.3, edge="uses", takes="organization tool"),
    "project": Relation(defining=0.5, numeric=True, edge="works_on", takes="project"),
    "uses": Relation(defining=0.6, numeric=True, edge="uses", takes=_THINGS, predicates="use"),
    "dependency": Relation(
        defining=0.3, numeric=True, edge="depends_on", takes="tool project", predicates="depends_on",
    ),
    "config": Relation(numeric=True),
    "layout": Relation(),
    "command": Relation(Kind.PROCEDURE, defining=0.4, numeric=True),
    "convention": Relation(Kind.INSTRUCTION, defining=1, numeric=True),
    "ownership": Relation(),
    "failure": Relation(Kind.OBSERVATION),
    "style": Relation(Kind.INSTRUCTION, defining=1, numeric=True),
    "todo": Relation(Kind.TASK),
    "plan": Relation(Kind.GOAL, defining=0.3, numeric=True),
    "opinion": Relation(),
    "feeling": Relation(Kind.EMOTIONAL),
}
# fmt: on

BY_PREDICATE = {word: name for name, relation in RELATIONS.items() for word in (name, *relation.predicates.split())}

_PLAIN = Relation()


def relation_named(name: str) -> Relation:
    """Returns the relation. One that is unknown holds many values and implies nothing."""
    return RELATIONS.get(name, _PLAIN)
