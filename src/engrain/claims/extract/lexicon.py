"""The tables of words, cues, relations and classes, read once and only when needed."""

import itertools
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from importlib.resources import files
from typing import Any

from engrain.claims.extract.cues import Cue
from engrain.records import Kind

Phrase = tuple[str, ...]
Label = tuple[str, str]
"""A noun, and the number or letter after it."""


@dataclass(slots=True, eq=False)
class Word:
    """A word or fixed phrase. One object serves every use of it, so it is copied, never changed."""

    text: str
    low: str
    lemma: str
    term: str
    """The lemma, or the one word that stands for its synonyms. Empty if it says nothing of a topic."""
    tag: str = "open"
    form: str = ""
    """Of a known verb: base, s, past, ing, or predicate for an adjective that acts as one."""
    cues: frozenset[Cue] = frozenset()
    marks: frozenset[Cue] = frozenset()
    """The cues that it gives as an adjective."""
    senses: frozenset[str] = frozenset()
    """Its classes as a verb."""
    sorts: frozenset[str] = frozenset()
    """Its classes as a noun or adjective."""
    values: Mapping[str, str] = field(default_factory=dict)
    """The value that it is, in each class that it belongs to."""
    proper: bool = False
    vague: bool = False
    """It is common in small talk, and makes nothing worth remembering."""
    unit: str = ""
    """What it measures after a number."""
    label: Label | None = None


Token = tuple[Word, int, int]
"""A word, its start and its end."""


@dataclass(frozen=True, slots=True)
class Relation:
    """A row of relations.toml or classes.toml."""

    name: str
    takes: tuple[str, ...] = ()
    many: bool = False
    personal: bool = False
    """It holds of a person, whatever the purpose; a tool may hold for one job only."""
    lasting: bool = False
    kind: Kind = Kind.FACT
    edge: str = ""
    type: str = ""
    needs: frozenset[str] = frozenset()
    nouns: tuple[str, ...] = ()
    asked: tuple[str, ...] = ()


class Lexicon:
    """Everything the tables say, indexed for one look-up a word."""

    def __init__(self) -> None:
        words, cues = _table("words"), _table("cues")
        self.spellings: dict[str, str] = words["spellings"]
        self.contractions: dict[str, str] = words["contractions"]
        self.entries: dict[Phrase, Word] = {}
        self.capitalised: dict[str, dict[str, str]] = {}
        """The values of common words that are names when they have a capital."""
        self.relations: dict[str, Relation] = {}
        self.by_noun: dict[str, list[Relation]] = {}
        self.by_verb: dict[str, list[tuple[str, Relation, bool]]] = {}
        """Each with its preposition, and whether it needs a word of change."""
        self.ended_by: dict[str, list[str]] = {}
        self.by_alias: dict[str, Relation] = {}
        self.suffixes: dict[str, tuple[str, ...]] = {}
        self.units = {unit: name for name, units in words["units"].items() for unit in _phrases(units)}
        self.plain_prepositions: dict[str, str] = words["plain_prepositions"]
        self.modals = {modal: Cue(cue) for modal, cue in cues["modals"].items()}
        self.turning = frozenset(_phrases(cues["sifting"]["turning"]))
        self.newsworthy = frozenset(_phrases(cues["sifting"]["newsworthy"]))
        self.particles = frozenset(_phrases(cues["sifting"]["particles"]))
        self.class_sets = {name: frozenset(_phrases(names)) for name, names in words["class_sets"].items()}
        self.settings = frozenset(_phrases(words["nouns"]["setting"]))
        self._pasts = {base: forms for base, *forms in map(str.split, words["verbs"]["irregular"].split(","))}
        self._pasts = {base: self._pasts[base] for base in self._pasts if base not in ("be", "have", "do")}
        self._prepositions = set(_phrases(words["tags"]["preposition"]))
        self._read_verbs(words["verbs"], cues)
        self._read_nouns(words["nouns"], cues["adjectives"])
        for name, row in _table("classes").items():
            self._read_relation(name, {"takes": f"{name}, name", "edge": "uses"} | row, personal=False)
        for name, row in _table("relations").items():
            self._read_relation(name, row, personal=True)
        self._read_roles(words["nouns"]["role"])
        self._read_closed(words, cues["adverbs"])
        for unit, dimension in self.units.items():
            if " " not in unit:
                for word in self._inflections(unit) if unit.isalpha() and len(unit) > 2 else [self._entry(unit)]:
                    word.unit = dimension
        self._read_vague(words["vague"])
        for sort, phrases in words["grammar"].items():
            for word in map(self._entry, _phrases(phrases)):
                word.sorts |= {sort}
        self.openings = {phrase[:2] for phrase in self.entries if len(phrase) > 1}
        self.longest_phrase = max(map(len, self.entries))

    def spelled(self, low: str) -> list[str]:
        """The words that a contraction stands for."""
        if low in self.spellings:
            return self.spellings[low].split()
        if "'" in low:
            for ending, full in self.contractions.items():
                if low.endswith(ending) and len(low) > len(ending):
                    return [low[: -len(ending)], full]
        return [low]

    def _entry(self, phrase: str) -> Word:
        words = phrase.split()
        plain = "'" not in phrase and self.spellings.keys().isdisjoint(words)
        key = tuple(words if plain else [part for word in words for part in self.spelled(word)])
        if key not in self.entries:
            self.entries[key] = Word(phrase, phrase, phrase, phrase)
        return self.entries[key]

    def _add_verb(self, phrase: str, sense: str = "", term: str = "") -> None:
        base, _, rest = phrase.partition(" ")
        for form, spelling in _forms(base, self._pasts.get(base)):
            word = self._entry(f"{spelling} {rest}".strip())
            if not word.form or (form == "base" and word.form != "past"):
                word.form, word.lemma, word.term = form, phrase, term or (word.term if word.lemma == phrase else phrase)
            if sense:
                word.senses |= {sense}
            if form == "base" and self._pasts.get(base, [""])[0] == base:
                word.senses |= {"unchanging"}
            elif form == "base" and self._pasts.get(base, [""])[-1] == base:
                word.senses |= {"participle"}

    def _add_predicate(self, phrase: str, sense: str) -> None:
        word = self._entry(phrase)
        if word.lemma == phrase:
            word.form, word.term = "predicate", max(phrase.split(), key=len)
        word.senses |= {sense}

    def _read_verbs(self, verbs: dict[str, str], cues: dict[str, Any]) -> None:
        for base in self._pasts:
            self._add_verb(base)
        for variants in _groups(verbs["regular"]):
            for phrase in variants:
                self._add_verb(phrase, term=variants[0])
        for sense, phrases in cues["verbs"].items():
            for phrase in _phrases(phrases):
                self._add_verb(phrase, sense)
        for sense, phrases in cues["predicates"].items():
            for phrase in _phrases(phrases):
                self._add_predicate(phrase, sense)

    def _inflections(self, noun: str) -> Iterator[Word]:
        """The entries of a noun or verb in all its forms."""
        first = self._entry(noun)
        spellings = [_plural(noun)]
        if first.form and first.lemma == noun and " " not in noun:
            spellings += [spelling for _, spelling in _forms(noun, self._pasts.get(noun))]
        yield first
        for spelling in spellings:
            word = self._entry(spelling)
            if word.lemma == spelling:
                word.lemma = word.term = noun
            yield word

    def _read_nouns(self, nouns: dict[str, str], adjectives: dict[str, str]) -> None:
        for sort, phrases in nouns.items():
            for variants in _groups(phrases):
                for word in (word for noun in variants for word in self._inflections(noun)):
                    word.sorts |= {sort}
                    if len(variants) > 1:
                        word.term = variants[0]
        for sense in ("allergic to", "intolerant to", "intolerant of"):
            adjective = self._entry(sense.split()[0])
            self._entry(sense).term, self._entry(sense).sorts = adjective.term, adjective.sorts
        for cue, phrases in adjectives.items():
            for phrase in _phrases(phrases):
                word = self._entry(phrase)
                word.marks, word.sorts = word.marks | {Cue(cue)}, word.sorts | {"light"}
        for word in self.entries.values():
            if "light" in word.sorts:
                word.term = ""

    def _read_relation(self, name: str, row: dict[str, Any], *, personal: bool) -> None:
        relation = Relation(
            name,
            takes=tuple(_phrases(row.get("takes", ""))),
            many=row.get("many", False),
            personal=personal,
            lasting=row.get("lasting", False),
            kind=Kind(row.get("kind", "fact")),
            edge=row.get("edge", ""),
            type=row.get("type", ""),
            nouns=tuple(_phrases(row.get("nouns", ""))),
            asked=tuple(_phrases(row.get("asked", ""))),
            needs=frozenset(_phrases(row.get("needs", ""))),
        )
        self.relations[name] = relation
        self.by_alias |= dict.fromkeys([*_phrases(row.get("aliases", "")), name], relation)
        if "suffixes" in row:
            self.suffixes[name] = tuple(_phrases(row["suffixes"]))
        for variants in _groups(row.get("members", "")):
            for member in variants:
                self._add_member(name, member, variants[0].lower(), inflect=bool(relation.needs))
        for noun in relation.nouns:
            word, *_ = list(self._inflections(noun))
            self.by_noun.setdefault(word.lemma, []).append(relation)
        for key in ("verbs", "cued"):
            for pattern in _phrases(row.get(key, "")):
                verb, preposition = self._split_pattern(pattern)
                self.by_verb.setdefault(verb, []).append((preposition, relation, key == "cued"))
        for verb in _phrases(row.get("ends", "")):
            self._add_verb(verb, "quit")
            self.ended_by.setdefault(verb, []).append(name)

    def _split_pattern(self, pattern: str) -> tuple[str, str]:
        known = self.entries.get(tuple(pattern.split()))
        if known and known.form:
            return pattern, ""
        verb, _, rest = pattern.partition(" ")
        if rest not in self._prepositions and rest:
            verb, _, rest = pattern.rpartition(" ")
        if not self._entry(verb).form:
            self._add_verb(verb)
        return verb, rest

    def _add_member(self, name: str, member: str, value: str, *, inflect: bool) -> None:
        if member != member.lower():
            self.capitalised.setdefault(member.lower(), {})[name] = value
            return
        for word in self._inflections(member) if inflect or name == "weekday" else [self._entry(member)]:
            word.values = {**word.values, name: value}

    def _read_vague(self, vague: dict[str, str]) -> None:
        lemmas = {word.lemma for noun in _phrases(vague["nouns"]) for word in self._inflections(noun)}
        lemmas |= {self._entry(other).lemma for other in _phrases(vague["others"])}
        for word in self.entries.values():
            word.vague = word.lemma in lemmas or "feeling" in word.sorts or "talk" in word.sorts

    def _read_roles(self, roles: str) -> None:
        for variants in _groups(roles):
            role = Relation(variants[0], takes=("name",), personal=True, edge="related_to", type="person")
            role = replace(role, nouns=tuple(variants))
            role = self.relations.setdefault(role.name, role)
            for noun in variants:
                self.by_noun.setdefault(self._entry(noun).lemma, []).append(role)

    def _read_closed(self, words: dict[str, Any], adverbs: dict[str, str]) -> None:
        for cue, phrases in adverbs.items():
            for word in map(self._entry, _phrases(phrases)):
                word.tag, word.term, word.cues = "adverb", "", word.cues | {Cue(cue)}
        for tag, phrases in words["tags"].items():
            for word in map(self._entry, phrases.split() if tag == "stop" else _phrases(phrases)):
                word.tag, word.term, word.form = tag, "", ""
                if tag in ("be", "have", "do"):
                    word.lemma, word.senses = tag, self._entry(tag).senses
                    word.form = _AUXILIARY_FORMS.get(word.low, "base")
        numbers = {name: _phrases(phrases) for name, phrases in words["numbers"].items()}
        counts = [*enumerate(numbers["cardinal"]), *zip(range(20, 101, 10), numbers["tens"], strict=True)]
        for count, spelling in counts:
            self.entries[spelling,] = replace(self._entry(spelling), tag="number", values={"number": str(count)})
        for count, spelling in enumerate(numbers["ordinal"]):
            self._entry(spelling).values = {"ordinal": str(count)}


_AUXILIARY_FORMS = {
    **dict.fromkeys(("was", "were", "had", "did", "been"), "past"),
    **dict.fromkeys(("is", "has", "does"), "s"),
    **dict.fromkeys(("being", "having"), "ing"),
}


@cache
def lexicon() -> Lexicon:
    return Lexicon()


def _table(name: str) -> dict[str, Any]:
    return tomllib.loads((files(__package__) / "tables" / f"{name}.toml").read_text(encoding="utf-8"))


def _groups(listing: str) -> list[list[str]]:
    """Each entry of a list as its variants, with choices and optional words spelled out."""
    groups = []
    for entry in filter(str.strip, listing.split(",")):
        spelled = [phrase for variant in entry.split("=") for phrase in _spell_out(variant)]
        groups += [spelled] if "=" in entry else [[phrase] for phrase in spelled]
    return groups


def _phrases(listing: str) -> list[str]:
    return [phrase for variants in _groups(listing) for phrase in variants]


def _spell_out(pattern: str) -> list[str]:
    if "/" not in pattern and "?" not in pattern:
        return [" ".join(pattern.split())]
    choices = [word.rstrip("?").split("/") + [""] * word.endswith("?") for word in pattern.split()]
    return [" ".join(filter(None, words)) for words in itertools.product(*choices)]


def _plural(word: str) -> str:
    if word.endswith(("s", "x", "ch", "sh", "go", "do")):
        return word + "es"
    return word[:-1] + "ies" if word[-1] == "y" and word[-2:-1] not in "aeou" else word + "s"


def _forms(base: str, pasts: list[str] | None) -> Iterator[tuple[str, str]]:
    """A verb's forms. Where spelling hangs on stress, both are given: nobody writes the wrong one."""
    stems = [base.removesuffix("e") if not base.endswith("ee") else base]
    if (
        base[-1] in "bdglmnprt"
        and base[-2] in "aeiou"
        and (len(base) == 2 or base[-3] not in "aeiou" or base[-4:-2] == "qu")
    ):
        stems = [base + base[-1]] + [base] * (len(base) > 4)
    regular = [stem.removesuffix("e") + "ed" for stem in stems]
    if base[-1] == "y" and base[-2] not in "aeou":
        regular = [base[:-1] + "ied"]
    if pasts and not pasts[0].endswith(("nt", "mt", "lt")):
        regular = []
    for past in [*(pasts or []), *regular]:
        if past != base:
            yield "past", past
    yield "base", base
    yield "s", _plural(base)
    for stem in stems:
        yield "ing", (base[:-2] + "y" if base.endswith("ie") else base if base == "dye" else stem) + "ing"
