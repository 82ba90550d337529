"""Chooses which of the sources' statements each page quotes."""

import hashlib
import json
import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby, takewhile
from typing import NamedTuple

from engrain.text.english import documents as english
from engrain.text.terms import terms
from engrain.wiki.phrases import key_of, rarity
from engrain.wiki.schema import PageType
from engrain.wiki.statements import Statement, Text
from engrain.wiki.topics import Mention, Topic

_MOST_STATEMENTS = 14
_MOST_PROPERTIES = 10
_MOST_PER_SOURCE = 3
_MOST_EVIDENCE = 30
_LEAST_QUALITY = 0.3
_SHORT_OPENING = 80
# Two statements that share this much of their words say the same.
_DUPLICATE_JACCARD = 0.7
_RELATED_JACCARD = 0.25

Scores = dict[Statement, float]


class Part(NamedTuple):
    heading: str
    statements: Sequence[Statement]
    style: str = "list"
    """It is "prose", a "list", or a list "by source" in which each item says where it is from."""


@dataclass(frozen=True, kw_only=True, slots=True)
class Draft:
    type: PageType
    subject: str
    """What it is the page of, for as long as it exists: a source's name, or a topic."""
    title: str
    parts: Sequence[Part]
    more: Sequence[Statement] = ()
    """The next best, which a language model is shown too."""

    def quoted(self) -> list[Statement]:
        return [statement for part in self.parts for statement in part.statements]

    def evidence(self) -> list[Statement]:
        chosen = list(dict.fromkeys([*self.quoted(), *self.more]))[:_MOST_EVIDENCE]
        return sorted(chosen, key=lambda each: (each.source, each.passage.record.metadata["line"]))

    def digest(self, *, by_model: bool) -> str:
        """Returns a hash that changes when the page would."""
        parts = [Part(self.type.instructions, self.evidence())] if by_model else self.parts
        shape = [(heading, style, [(s.text, s.passage.record.id) for s in said]) for heading, said, style in parts]
        return hashlib.sha256(json.dumps([self.title, self.type.folder, shape]).encode()).hexdigest()[:24]


def has_content(text: Text) -> bool:
    """Returns whether the source has more to summarise than a title and a property or two."""
    return len(text.statements) > 2 or any(statement.form != "property" for statement in text.statements)


def summary(text: Text, page_type: PageType) -> Draft:
    """Drafts a source's summary: its lead, its properties and the main points of each section."""
    properties = [each for each in text.statements if each.form == "property"][:_MOST_PROPERTIES]
    said = [each for each in text.statements if each.form != "property"]
    readable = [each for each in said if each.quality >= _LEAST_QUALITY]
    scores = _luhn_scores(readable or said, text.title)
    lead = _lead(said)
    count = min(_MOST_STATEMENTS, max(4 if readable else 8, round(1.4 * math.sqrt(len(scores)))))
    chosen = set(_select(scores, count, lead, {each: _section(each, text.title) for each in scores}, falloff=0.55))
    ordered = [each for each in said if each in chosen and each not in lead]
    parts = [Part("", lead, "prose"), Part("", properties)]
    for heading, group in groupby(ordered, lambda each: _section(each, text.title)):
        parts.append(Part(heading or ("Main points" if properties else ""), list(group)))
    return _draft(page_type, text.name, text.title, parts, scores)


def topic_page(topic: Topic, own: Sequence[Text]) -> Draft:
    """Drafts the page of a concept or entity. `own` are the sources that have the topic as their title."""
    scores: Scores = {}
    # A source that dwells on the topic knows more of it than one that names it once.
    mentions_by_source = Counter(mention.statement.source for mention in topic.mentions)
    for mention in topic.mentions:
        score = _topic_score(mention, topic) * math.log2(1 + mentions_by_source[mention.statement.source])
        scores[mention.statement] = max(scores.get(mention.statement, 0), score)
    openings = next(filter(None, (_lead(text.statements) for text in own)), [])
    defining = [mention.statement for mention in topic.mentions if _defines(mention)]
    lead = sorted(defining, key=lambda each: -scores[each])[:1] or openings
    scores = {
        each: score for each, score in scores.items() if each.quality >= _LEAST_QUALITY or each.form != "sentence"
    }
    scores = {each: score for each, score in scores.items() if each.form != "fragment" or each.links}
    chosen = _select(
        scores, _MOST_STATEMENTS, lead, {each: each.source for each in (*scores, *lead)}, most=_MOST_PER_SOURCE
    )
    rest = _by_source(chosen[len(lead) :], list(scores))
    properties = [each for text in own[:1] for each in text.statements if each.form == "property" and each not in rest]
    parts = [
        Part("", lead, "prose"),
        Part("", properties[:_MOST_PROPERTIES]),
        Part("What the sources say", rest, "by source"),
    ]
    return _draft(topic.type, " ".join(key_of(topic.title)), topic.title, parts, scores)


def synthesis(topic: str, page_type: PageType, scores: Scores) -> Draft:
    """Drafts a page that compares the sources. `scores` say how relevant each statement is to the topic."""
    chosen = _select(scores, _MOST_STATEMENTS, [], {each: each.source for each in scores}, most=_MOST_PER_SOURCE + 1)
    asked = frozenset(terms(topic))
    related = [
        each
        for one in chosen
        for other in chosen
        if one.source < other.source and _jaccard(one.terms - asked, other.terms - asked) >= _RELATED_JACCARD
        for each in (one, other)
    ]
    shared = list(dict.fromkeys(related))
    rest = _by_source([each for each in chosen if each not in shared], list(scores))
    parts = [
        Part("Where the sources speak of the same thing", shared, "by source"),
        Part("What each source adds" if shared else "What each source says", rest, "by source"),
    ]
    return _draft(page_type, topic.casefold(), topic[0].upper() + topic[1:], parts, scores)


def _draft(page_type: PageType, subject: str, title: str, parts: Sequence[Part], scores: Scores) -> Draft:
    more = sorted(scores, key=lambda each: -scores[each])[:_MOST_EVIDENCE]
    return Draft(type=page_type, subject=subject, title=title, parts=[p for p in parts if p.statements], more=more)


def _lead(statements: Sequence[Statement]) -> list[Statement]:
    """Returns the first readable sentence under the first heading, with the next if it is short."""
    said = [each for each in statements if each.form != "property" and not each.is_apparatus]
    first = [
        each for each in takewhile(lambda each: each.heading == said[0].heading, said) if each.quality >= _LEAST_QUALITY
    ]
    return first[: 2 if first[1:] and len(first[0].text) < _SHORT_OPENING and not first[1].opens else 1]


def _luhn_scores(statements: Sequence[Statement], title: str) -> Scores:
    """Scores each statement by the rare words in it that its source uses often, after Luhn."""
    counts = Counter(term for statement in statements for term in statement.terms)
    counts.update(dict.fromkeys(terms(title), 3))
    scores = {}
    for before, each in zip([None, *statements], statements, strict=False):
        weight = math.fsum(math.log(0.5 + counts[term]) * min(rarity(term), 0.6) for term in each.terms)
        place = 2.5 if before is None or before.heading != each.heading else 1.3 if each.opens else 1
        scores[each] = each.quality * place * weight / (len(each.terms) + 4) ** 0.75
    return scores


def _section(statement: Statement, title: str) -> str:
    # A manual of one page may have all its chapters under "Contents".
    return next((each for each in statement.heading if each != title and each.casefold() not in english.APPARATUS), "")


def _topic_score(mention: Mention, topic: Topic) -> float:
    """Scores how far the statement is about the topic, and does not just name it."""
    statement = mention.statement
    before = statement.prose[: mention.start].casefold().split()
    wanted = set(key_of(topic.title))
    signs = (
        (2.0, _defines(mention)),
        (1.0, len(before) < 3),
        (1.0, any(wanted <= set(key_of(heading)) for heading in statement.heading)),
        (0.5, bool(before) and before[-1] in english.DETERMINERS),
        (0.5, statement.opens),
    )
    return statement.quality * (1 + sum(weight for weight, found in signs if found))


def _defines(mention: Mention) -> bool:
    """Returns whether the mention begins a definition: "A tide is the …", but not "A tide is measured by …"."""
    prose = mention.statement.prose.lower()
    before = prose[: mention.start].split()
    verb, article, *_ = *re.sub(r"^ \([^()]*\)", "", prose[mention.end :]).split(), "", ""
    opens = not before or (len(before) == 1 and before[0] in english.ARTICLES)
    return opens and verb in english.DEFINING and article in english.OPENING_A_DEFINITION


def _select(
    scores: Scores,
    count: int,
    chosen: Sequence[Statement],
    groups: Mapping[Statement, str],
    *,
    falloff: float = 0.5,
    most: int = _MOST_STATEMENTS,
) -> list[Statement]:
    """Returns `chosen` and the best other statements, up to `count`, without near duplicates.

    Each better statement of the same group multiplies a score by `falloff`.
    """
    taken = Counter(groups[each] for each in chosen)
    worth = {}
    for each in sorted(scores, key=lambda each: -scores[each]):
        if each not in chosen and taken[groups[each]] < most:
            worth[each] = scores[each] * falloff ** taken[groups[each]]
            taken[groups[each]] += 1
    best = list(chosen)
    for each in sorted(worth, key=lambda each: -worth[each]):
        if len(best) >= count:
            break
        rivals = (other for other in best if other.source == each.source or each.text == other.text)
        if each.form == "property" or all(_jaccard(each.terms, other.terms) < _DUPLICATE_JACCARD for other in rivals):
            best.append(each)
    return best


def _by_source(chosen: Sequence[Statement], in_order: Sequence[Statement]) -> list[Statement]:
    """Sorts the statements by source, the source of the best first, and then by their place in it."""
    sources = list(dict.fromkeys(each.source for each in chosen))
    return sorted(chosen, key=lambda each: (sources.index(each.source), in_order.index(each)))


def _jaccard(one: frozenset[str], other: frozenset[str]) -> float:
    return len(one & other) / max(len(one | other), 1)
