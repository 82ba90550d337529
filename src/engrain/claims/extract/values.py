"""Finds the names, figures and members of classes in a clause."""

import itertools

from engrain.claims.extract import meaning
from engrain.claims.extract.endings import giving_way
from engrain.claims.extract.grammar import Clause
from engrain.claims.extract.lexicon import Word, lexicon

# Keeps the names of two phrases apart.
_GAP = Word("", "", "", "", tag="stop")


def written(words: list[Word]) -> str:
    return " ".join(word.text for word in words).replace(" 's", "'s")


def names(words: list[Word]) -> list[list[Word]]:
    """The runs of proper words, each with a number that follows it: "Gate 14"."""
    runs: list[list[Word]] = []
    last = -3
    for at, word in enumerate(words):
        follows = at == last + 1
        if word.proper and not meaning.is_date(word):
            if follows:
                runs[-1].append(word)
            elif runs and at == last + 2 and words[at - 1].low == "&":
                runs[-1] += words[at - 1 : at + 1]
            else:
                runs.append([word])
            last = at
        elif follows and "number" in word.values:
            runs[-1].append(word)
    return runs


def classed(clause: Clause, around: list[Word], *, order: bool) -> list[tuple[str, str]]:
    """The values that the clause gives, each with its class. `around` holds all its words but the verb."""
    verb = clause.verb
    if not (verb and verb.values) and not any(word.values or word.proper for word in clause.complements):
        return []
    words = _valued(clause)
    context = {*meaning.mentions(around), *meaning.terms(around), *meaning.verb_term(clause)}
    context |= {clause.lemma} if order or clause.lemma != "be" else set()
    found = [pair for word in words if word.values for pair in _in_context(word, context)]
    found += [pair for pair in _in_context(verb, context) if _needs(pair[0])] if verb else []
    kinds = {name for name, _ in found}
    if "month" in kinds or ("ordinal" in kinds and _is_bare_ordinal(words)):
        date = " ".join(sorted(value for name, value in found if name in ("month", "ordinal")))
        found = [pair for pair in found if pair[0] not in ("month", "ordinal")] + [("day", date)]
    for run in names(words):
        if not any(word.values.keys() - {"workplace", "colour"} for word in run if word.tag != "value"):
            spelled = [word.low for word in run if word.tag != "value"]
            found += [("name", " ".join(spelled))] if len(spelled) > 1 or not run[0].values else []
    return list(dict.fromkeys(found))


def _needs(name: str) -> frozenset[str]:
    relation = lexicon().relations.get(name)
    return relation.needs if relation else frozenset()


def _in_context(word: Word, context: set[str]) -> list[tuple[str, str]]:
    """Its values: "window" is a seat only beside a flight."""
    return [pair for pair in word.values.items() if not (needs := _needs(pair[0])) or (needs & context) - {word.term}]


def _valued(clause: Clause) -> list[Word]:
    """The words in which a value may stand: not those of what gave way."""
    skipped = giving_way(clause) + (("over", "to") if "prefer" in clause.senses else ())
    return [word for preposition, group in clause.groups if preposition not in skipped for word in (*group, _GAP)]


def _is_bare_ordinal(words: list[Word]) -> bool:
    """Whether an ordinal stands with no noun, as a day of the month does."""
    return any(
        "ordinal" in word.values and word.tag == "value" and not after.term for word, after in itertools.pairwise(words)
    )
