"""What a clause gives a value to, and where that holds."""

from engrain.claims.extract.grammar import DISPLACING, Clause
from engrain.claims.extract.lexicon import Word
from engrain.claims.extract.meaning import is_figure, mention, mentions, verb_term
from engrain.claims.extract.mood import is_set_to_figure
from engrain.claims.extract.reading import Reading

_COMPARING = ("over", "to", "than", ",", "not")


def about(reading: Reading) -> list[str]:
    """The terms that name what is being given a value."""
    clause = reading.clause
    if reading.sign:
        narrowing = [word for name, words in clause.groups[1:2] if name not in _COMPARING for word in words]
        return mentions([*reading.liked, *(narrowing if reading.liked is not clause.subject else [])])
    by_agent = reading.own or _subject_only_acts(reading)
    found = [] if by_agent else mentions(clause.subject)
    if not is_set_to_figure(clause):
        found += verb_term(clause) or [term for term in reading.terms[:1] if term == clause.lemma]
    return found + [term for word in _naming_words(reading, by_agent=by_agent) if (term := mention(word))]


def _subject_only_acts(reading: Reading) -> bool:
    """ "They moved the standup" is about the standup."""
    clause = reading.clause
    if not clause.object:
        return False
    if clause.object[0].tag in ("my", "me"):
        return True
    revalues = "change" in clause.senses and (clause.object[0].tag == "the" or bool(clause.after("to")))
    return not reading.who and (revalues or clause.subject[-1].low == "they")


def _naming_words(reading: Reading, *, by_agent: bool) -> list[Word]:
    """The words among the complements that belong to the matter, and not to its value."""
    clause = reading.clause
    groups = [group for group in clause.groups if group[0] not in DISPLACING]
    found = []
    for at, (name, words) in enumerate(groups[:3]):
        first = at == 0 and (by_agent or (not name and clause.lemma != "be"))
        counted = name not in (",", "from") and any(word.tag == "value" for word in words)
        if first or counted or (name == "of" and at == 1):
            found += [word for word in words if not is_figure(word)]
    if any(is_figure(word) for word in clause.complements):
        return found
    valued = {value for _, value in reading.values}
    return [word for word in found if not word.proper and valued.isdisjoint(word.values.values())]


def scope(reading: Reading) -> list[str]:
    """The terms that limit where it holds: "in Makefiles", "for caching"."""
    clause = reading.clause
    found = [term for slot in reading.slots for term in slot.qualifiers]
    if reading.slots and reading.slots[0].relation.personal:
        return found
    found += mentions(clause.front)
    using = "use" in clause.senses
    for at, (name, words) in enumerate(clause.groups):
        if name == "for" or (at and name in ("in", "at", "on") and (reading.order or using)):
            may_be_value = not at or (name == "in" and not using)
            valued = {value for _, value in reading.values} if may_be_value else set()
            found += [term for term in mentions(word for word in words if not is_figure(word)) if term not in valued]
    return found + _condition(clause)


def _condition(clause: Clause) -> list[str]:
    return mentions(clause.tail) if clause.tail and clause.tail[0].low in ("when", "whenever", "if") else []
