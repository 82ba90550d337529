"""The named things in a clause, and the edges that it draws between them."""

import re

from engrain.claims.extract import meaning
from engrain.claims.extract.claim import Mood
from engrain.claims.extract.grammar import Clause
from engrain.claims.extract.lexicon import Word, lexicon
from engrain.claims.extract.reading import Reading
from engrain.claims.extract.values import names, written

Entities = tuple[tuple[str, str], ...]
Edges = tuple[tuple[str, str, str], ...]

_SHAPES = re.compile(
    r"""(?P<cron>(?:[\d*/,-]+[ ]){4}[\d*/,-]+)
    |(?P<api>(?:https?://\S+)?/(?:api|v\d)\b\S*|https?://api\.\S+|.+[ ]api)
    |(?P<service>https?://\S+|\S+\.(?:com|org|net|io|dev|app)|\S+-(?:service|svc))
    |(?P<file>\S+\.[a-z][a-z\d]{0,4}|[~.]?/\S+|\.\w+|dockerfile|makefile)""",
    re.VERBOSE,
)
_MOST_ENTITIES = 12
_OF_PEOPLE = ("works_at", "has_property", "related_to")
_BY_PREPOSITION = {"in": "location", "near": "location", "with": "person", "at": "organization"}


def graph_of(reading: Reading, who: tuple[str, ...]) -> tuple[Entities, Edges]:
    clause, speaker = reading.clause, reading.speaker
    types = _named(clause)
    edges: list[tuple[str, str, str]] = []
    # Edges are drawn only for what holds now.
    targets = _targets(reading) if reading.mood is Mood.PRESENT and not reading.gone else []
    owner, owner_type = _owner(clause, speaker, who, types) if targets or len(who) == 2 else ("", "")
    for edge, words, kind in targets if owner else []:
        if (name := _label(words)) and name != owner:
            personal = any(slot.relation.personal and slot.words is words for slot in reading.slots)
            types[name] = kind if personal or types.get(name, "concept") == "concept" else types[name]
            edges.append((owner, edge, name))
            if owner_type == "concept" and personal and edge in _OF_PEOPLE:
                owner_type = "person"
            types[owner] = owner_type
    if len(who) == 2 and owner:
        types |= {speaker: "person", owner: "person"}
        edges.append((speaker, "related_to", owner))
    cause, effect = (_label(clause.subject), _label(clause.object)) if reading.failure else ("", "")
    if cause and effect and cause != effect:
        types = {cause: "event", effect: "concept"} | types
        edges.append((effect, "caused_by", cause))
    kept = dict(list(types.items())[:_MOST_ENTITIES])
    return tuple(kept.items()), tuple(edge for edge in edges if edge[0] in kept and edge[2] in kept)


def _targets(reading: Reading) -> list[tuple[str, list[Word], str]]:
    """For each edge from the clause's owner: its type, the words of its other end, and that end's type."""
    clause = reading.clause
    targets = [(slot.relation.edge, slot.words, slot.relation.type) for slot in reading.slots if slot.relation.edge]
    if reading.sign:
        return [*targets, ("prefers" if reading.sign > 0 else "dislikes", reading.liked, "topic")]
    if targets or "use" not in clause.senses:
        return targets
    left = [word for preposition, words in clause.groups if preposition == "from" for word in words]
    used = [[word] for word in clause.complements if _class_type(word) in ("tool", "service") and word not in left]
    return [("uses", run, "tool") for run in used or (names(clause.object) if clause.lemma == "use" else [])]


def type_of(name: str) -> str:
    """What a name's spelling alone shows it to be."""
    low = name.lower()
    known = lexicon().entries.get(tuple(low.split()))
    if known and (kind := _class_type(known)):
        return kind
    return ((shape := len(low) < 200 and _SHAPES.fullmatch(low)) and shape.lastgroup) or ""


def _class_type(word: Word) -> str:
    relations = lexicon().relations
    kinds = (relations[name].type for name in word.values if name in relations and name != "occupation")
    return next(filter(None, kinds), "")


def _label(words: list[Word]) -> str:
    kept = [word for word in words if word.tag in ("open", "value") or word.low == "&"]
    return written(kept) if len(kept) <= 5 and meaning.mentions(kept) else ""


def _named(clause: Clause) -> dict[str, str]:
    types = {}
    for preposition, words in [("", clause.front), ("", clause.subject), *clause.groups]:
        if not any(word.proper or word.values for word in words):
            continue
        for run in names(words):
            named = [word for word in run if not (word.sorts & meaning.PEOPLE and word is run[0])]
            # A capital that only opens the sentence names nothing.
            opening = "opening" in run[0].sorts and len(run) == 1 and not _class_type(run[0])
            if named and not opening and any(word.term for word in named):
                types[written(named)] = _type(named, words, preposition, clause)
        for word in words:
            if not word.proper and not word.form and (kind := _class_type(word)):
                types[word.text] = kind
    return types


def _type(run: list[Word], phrase: list[Word], preposition: str, clause: Clause) -> str:
    if kind := _class_type(run[0]) or type_of(written(run)):
        return kind
    for word in phrase:
        if word.sorts & meaning.PEOPLE or "title" in word.sorts:
            return "person"
        if kind := next((sort[5:] for sort in word.sorts if sort.startswith("type:")), ""):
            return kind
    if preposition == "to" and "travel" in clause.senses:
        return "location"
    return _BY_PREPOSITION.get(preposition, "concept")


def _owner(clause: Clause, speaker: str, who: tuple[str, ...], types: dict[str, str]) -> tuple[str, str]:
    if who == (speaker.lower(),):
        return speaker, "person"
    if who and "'s " in who[-1]:
        return speaker + who[-1][len(speaker) :], "person"
    name = _label([word for word in clause.subject if not who or word.low in who[-1].split()])
    return name, "person" if len(who) == 2 else types.get(name, "concept")
