"""Finds the concepts and entities that several sources speak of.

Each source puts forward its own candidates, so a change to one cannot disturb a topic that it has no part in.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from engrain.text.english import documents as english
from engrain.text.english.vocabulary import STOP_WORDS
from engrain.text.names import is_rare, proper_names
from engrain.text.terms import terms
from engrain.wiki.phrases import Key, Phrases, is_common_word, is_specific, key_of, rarity
from engrain.wiki.schema import PageType, Schema, type_for
from engrain.wiki.statements import Statement, Text, without_number

_TOKEN = re.compile(r"[^\W\d_]+(?:-[^\W\d_]+)*|\S")
_MID_SENTENCE = re.compile(r"[^\s\d.!?:;)\"“] \(?$")
_NOUN_NEXT = re.compile(r"[ -](?!\w+(?:s|ed)\b)\w{3}")
_MOST_WORDS = 5
_NOUNS_PER_SOURCE = 8
_SUBJECT_WITHIN = len("The ") + 1
# A phrase that a source uses only once must be this rare to be one of its subjects.
_RARE = 0.7


class Mention(NamedTuple):
    statement: Statement
    start: int
    end: int


@dataclass(slots=True)
class Topic:
    title: str
    type: PageType
    within: Container[str] | None = None
    """For an everyday word, the sources that make a subject of it. Others use it in other senses."""
    mentions: list[Mention] = field(default_factory=list)
    in_lower_case: int = 0
    """For a name, how often its words stand without a capital, and so are no mention."""


@dataclass(slots=True)
class _Candidate:
    spellings: Counter[str] = field(default_factory=Counter)
    named: set[str] = field(default_factory=set)
    """The sources that write it as a name."""
    common: set[str] = field(default_factory=set)
    """Those that have it among their chief nouns."""
    marked: set[str] = field(default_factory=set)
    """Those that have it as a title, a heading or a link."""
    classifies: bool = False

    def role(self) -> str | None:
        if self.classifies or len(self.common) > max(1, len(self.named)):
            return "concept"
        if self.named:
            return "entity"
        return "concept" if self.marked else None


def find_topics(texts: Sequence[Text], schema: Schema) -> list[Topic]:
    """Returns the schema's topics that any source mentions, and the other topics that two sources do."""
    listed = [Topic(title, each) for each in schema for title in each.topics]
    candidates: defaultdict[Key, _Candidate] = defaultdict(_Candidate)
    for text in texts:
        _add_candidates(text, candidates)
    found = [
        (_topic(candidate, page_type), candidate)
        for candidate in candidates.values()
        if (role := candidate.role()) and (page_type := type_for(schema, role))
    ]
    phrases = Phrases((topic.title, topic) for topic in (*listed, *(topic for topic, _ in found)))
    for statement in (statement for text in texts for statement in text.statements):
        _add_mentions(statement, phrases)
    kept = [topic for topic in listed if topic.mentions]
    shared = [topic for topic, why in found if _is_shared(topic, why) and not _is_plain_word(topic, why)]
    titles = {key_of(topic.title) for topic in (*kept, *shared)}
    return kept + [topic for topic in shared if titles.isdisjoint(_as_nouns(topic.title))]


def _as_nouns(title: str) -> list[Key]:
    return [key_of(title[:-3] + ending) for ending in english.OF_AN_ACT] if title.endswith("ing") else []


def _is_generic(phrase: str) -> bool:
    first, *rest = key_of(phrase) or ("",)
    return (first in english.GENERIC and not rest) or (first in english.DETERMINERS and phrase[1:].islower())


def _add_mentions(statement: Statement, phrases: Phrases[Topic]) -> None:
    # The name of a property, such as "Author", is not what it speaks of.
    offset = statement.text.index(":") if statement.form == "property" else 0
    for start, end, topic in phrases.find(statement.prose):
        is_name = topic.type.role == "entity" and topic.title[0].isupper() and not topic.type.topics
        counts = topic.within is None or statement.source in topic.within
        if is_name and statement.text[start].islower():
            topic.in_lower_case += statement.text[start - 1 : start] in " ("  # Not within the name of a file.
        elif counts and start >= offset:
            topic.mentions.append(Mention(statement, start, end))


def _is_shared(topic: Topic, candidate: _Candidate) -> bool:
    """Returns whether two sources give the topic a sentence or a link, and it is more than a passing word."""
    said = [mention.statement for mention in topic.mentions]
    telling = {each.text: each.source for each in said if each.form == "sentence" and each.quality >= 0.3}
    sources = {each.source for each in said if topic.title in each.links}.union(telling.values())
    is_subject = any(each.start < _SUBJECT_WITHIN for each in topic.mentions)
    is_full_name = topic.type.role == "entity" and " " in topic.title
    return len(sources) > 1 and bool(candidate.marked or is_subject or is_full_name or len(telling) > 3)


def _is_plain_word(topic: Topic, candidate: _Candidate) -> bool:
    """Returns whether a supposed name is an ordinary word, which had a capital here and there for another reason."""
    if topic.type.role != "entity" or candidate.marked or " " in topic.title:
        return False
    as_name = sum(_is_mid_sentence(each.statement.prose[: each.start]) for each in topic.mentions)
    return as_name <= topic.in_lower_case and not is_rare(topic.title)


def _is_mid_sentence(before: str) -> bool:
    """Returns whether what follows that text needs a reason for its capital."""
    return bool(_MID_SENTENCE.search(before[-3:]))


def _add_candidates(text: Text, candidates: defaultdict[Key, _Candidate]) -> None:
    """Adds a source's title, headings, links, names and main nouns to the candidate topics."""

    def candidate(phrase: str, weight: int = 1) -> _Candidate:
        found = candidates[key_of(phrase)]
        found.spellings[phrase] += weight
        return found

    headings = {
        without_number(heading) for each in text.statements if not each.is_apparatus for heading in each.heading
    }
    for phrase in map(_without_article, sorted({text.title, *headings})):
        is_clause = phrase.partition(" ")[0].casefold() in STOP_WORDS and phrase[1:].islower()
        if phrase != text.title and _is_generic(phrase):
            continue
        if _could_be_title(phrase) and is_specific(phrase) and not is_clause:
            candidate(phrase, 3).marked.add(text.name)
    nouns: Counter[str] = Counter()
    for statement in text.statements:
        classifies = statement.form == "property" and statement.text.partition(":")[0].lower() in english.CLASSIFYING
        for title in filter(_could_be_title, statement.links):
            found = candidate(title, 100)
            found.marked.add(text.name)
            found.classifies |= classifies
            if all(word[0].isupper() for word in title.split() if word not in STOP_WORDS):
                found.named.add(text.name)
        if statement.form == "sentence" and not statement.is_apparatus:
            nouns.update(_nouns(statement.prose))
            for name in _names(statement.prose):
                candidate(name).named.add(text.name)
    for noun in _main_nouns(nouns):
        if not _is_generic(noun):
            candidate(noun).common.add(text.name)


def _without_article(heading: str) -> str:
    """Returns "graph" for "The graph", but keeps the article of a name such as "The Hague"."""
    first, _, rest = heading.partition(" ")
    return rest if first.casefold() in english.ARTICLES and rest.islower() else heading


def _could_be_title(phrase: str) -> bool:
    has_subject = any(not term[0].isdigit() for term in terms(phrase))
    return has_subject and len(phrase) > 1 and len(phrase.split()) <= _MOST_WORDS and "`" not in phrase


def _names(prose: str) -> Iterator[str]:
    for name in proper_names(prose):
        before, _, after = prose.partition(name)
        if " " not in name:
            # A word may owe its capital to opening a sentence. After a number it is a unit, and before a noun it
            # is an adjective, as "Canadian" is.
            opens_or_counts = not _is_mid_sentence(before)
            qualifies = name.endswith(english.OF_A_PLACE) and _NOUN_NEXT.match(after)
            if opens_or_counts or qualifies or name.casefold() in english.NOT_NAMES or not is_specific(name):
                continue
        first, _, rest = name.partition(" ")
        # An identifier, or an order with a placeholder, such as "Print N".
        if "_" in name or (len(rest) == 1 and rest.isalpha() and not _is_mid_sentence(before)):
            continue
        if _could_be_title(name) and not (first.casefold() in english.PARTS_OF_A_DOCUMENT and rest[:1].isdigit()):
            yield name


def _nouns(prose: str) -> Iterator[str]:
    """Yields likely noun phrases, recognised by the words around them: "the … of", "by …," or "… is"."""
    tokens = _TOKEN.findall(prose)
    run: list[str] = []
    before = ""
    for place, token in enumerate([*tokens, "."]):
        word = token.casefold()
        is_lower = token.islower() or (not place and token.istitle())
        if len(word) > 2 and is_lower and word not in STOP_WORDS and word not in english.NOT_NOUNS:
            run.append(word)
            continue
        follows = before in english.DETERMINERS or before in english.PREPOSITIONS
        if run and (follows or (not before and word in english.DEFINING)) and not token[0].isupper():
            # In "the index holds" and "a fact said", the last word is the verb.
            while len(run) > 1 and (len(run) > 2 or _is_verb(run[-1], word)):
                word = run.pop()
            if not run[-1].endswith(("ed", "ly", "est", "ous", "ful", "able")):
                yield " ".join(run)
        run, before = [], token.casefold()


def _is_verb(word: str, following: str) -> bool:
    return word.endswith(("ed", "ly")) or (word.endswith("s") and following in english.DETERMINERS)


def _main_nouns(nouns: Counter[str]) -> list[str]:
    """Returns the nouns that are most frequent in the source and rarest in English."""
    counts: Counter[Key] = Counter()
    spelled: dict[Key, str] = {}
    for noun, count in nouns.most_common():
        counts[key := key_of(noun)] += count
        spelled.setdefault(key, noun)
    weights = {key: sum(map(rarity, terms(noun))) for key, noun in spelled.items()}
    chief = [key for key in counts if weights[key] >= (0.4 if counts[key] > 1 else _RARE)]
    chief.sort(key=lambda key: -weights[key] * counts[key])
    return [spelled[key] for key in chief[:_NOUNS_PER_SOURCE]]


def _topic(candidate: _Candidate, page_type: PageType) -> Topic:
    spellings = [spelling for spelling, _ in candidate.spellings.most_common()]
    if page_type.role == "entity":
        return Topic(next((each for each in spellings if not each.islower()), spellings[0]), page_type)
    title = spellings[0][0].upper() + spellings[0][1:] if spellings[0].islower() else spellings[0]
    return Topic(title, page_type, candidate.marked | candidate.common if is_common_word(title) else None)
