"""Makes claims of the spans that the model marked in one message."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from engrain.claims.claim import Claim, Mood, Said
from engrain.claims.relations import Relation, relation_named
from engrain.claims.spans import Span
from engrain.claims.ties import edge_of
from engrain.claims.tokens import Range, overlap
from engrain.claims.worth import REACH, points_back, sorted_out
from engrain.records import Kind
from engrain.text.english.chatter import CHATTER
from engrain.text.english.claims import BETWEEN_TIE_AND_NAME, FAILING
from engrain.text.passages import sentences
from engrain.text.terms import terms

_LEAST_CONFIDENCE, _MOST_CONFIDENCE, _HEDGED_CONFIDENCE = 0.7, 0.9, 0.5
_LONGEST_QUESTION = 120
_LONGEST_PLAIN_VALUE = 3
# A name vouches for itself. Other words become an entity only on the model's word.
_SURE_OF_A_VALUE = 0.7
_LONGEST_NAME = 60
_ENTITY_TYPES = {"org": "organization", "place": "location", "product": "object", "title": "object"}
_KIND_FLAGS = (Kind.INSTRUCTION, Kind.CONSTRAINT, Kind.PREFERENCE, Kind.EVENT)
_DENIAL = re.compile(r"(?:\b(?:not|never|no|neither|nor|dont|didnt|havent)|n['’]t)(?: \S{1,20}){0,5} $", re.IGNORECASE)
_NAMED_OWNERS = ("project", "organization")


class _Owner(NamedTuple):
    subject: str
    who: tuple[str, ...]
    topic: str
    type: str | None
    """Its type in the graph, if it can stand there."""


def claims_of(said: Said, spans: Sequence[Span]) -> list[Claim]:
    """Returns the message's claims in order. Each is judged with the words around it, up to the next that is kept."""
    chosen = sorted_out(said, spans)
    claims = []
    for span, tentative in chosen:
        others = [other for other, faint in chosen if not faint]
        start = max([0, span.start - REACH, *(other.end for other in others if other.end <= span.start)])
        end = min([len(said.text), span.end + REACH, *(other.start for other in others if other.start >= span.end)])
        claims.append(_Assembly(said, span).claim((span.start - start, end - span.end), tentative=tentative))
    return claims


class _Assembly:
    def __init__(self, said: Said, span: Span) -> None:
        self._said, self._span = said, span
        self._relation: Relation = relation_named(span.relation)
        self._names = {
            where: _ENTITY_TYPES.get(type, type)
            for where, type in span.entities
            if where[1] - where[0] <= _LONGEST_NAME
        }
        self._referent = self._find_referent()

    def claim(self, around: tuple[int, int], *, tentative: bool) -> Claim:
        span = self._span
        refers = points_back(self._said, span)
        answers = "ref" in span.flags and not self._referent and self._opens_message()
        question = _last_question(self._said.before) if answers else ""
        dangling = refers and not self._referent and not question
        mood = next((mood for mood in Mood if mood in span.flags), Mood.PRESENT)
        owner = self._owner()
        # What "we" use, with no project named, is drawn from the speaker.
        source = owner if owner.who or span.subject else _Owner(self._said.speaker, (), "", "person")
        ties = list(self._tie_edges())
        stated = [] if "ended" in span.flags or mood is Mood.HEDGED else list(self._value_edges(source, mood))
        stated = [(edge, type) for edge, type in stated if all((edge[0], edge[2]) != (tie[0], tie[2]) for tie in ties)]
        entities = {self._words(where): type for where, type in self._names.items()}
        entities |= {edge[2]: type for edge, type in stated}
        entities |= {source.subject: source.type} if stated and source.type else {}
        entities |= {self._said.speaker: "person"} if ties else {}
        confidence = min(max(span.score, _LEAST_CONFIDENCE), _MOST_CONFIDENCE)
        kind = self._kind()
        return Claim(
            start=span.start,
            end=span.end,
            kind=kind,
            subject=owner.subject,
            relation=span.relation,
            topic=f"{owner.topic}/{span.relation}",
            value=self._words(span.value) or self._referent,
            confidence=_HEDGED_CONFIDENCE if mood is Mood.HEDGED else round(confidence, 2),
            negated="ended" in span.flags,
            failure=self._tells_of_a_failure(),
            lasting=(self._relation.lasting or kind is Kind.CONSTRAINT)
            and mood is Mood.PRESENT
            and kind is not Kind.EVENT,
            entities=tuple(entities.items()),
            edges=(*(edge for edge, _ in stated), *ties),
            mood=mood,
            speaker=self._said.speaker.lower(),
            who=owner.who,
            referent=self._referent,
            question=question,
            borrowed_from=self._said.before_id if question or (self._referent and span.referent_is_before) else "",
            around=around if any(around) else None,
            bears_on=tuple(span.bears_on.items()),
            tentative=dangling or tentative,
            dangling=dangling,
        )

    def _tells_of_a_failure(self) -> bool:
        """Where the model names no relation, a word such as "broke" decides."""
        span = self._span
        if span.relation == "other":
            return not FAILING.isdisjoint(terms(self._words((span.start, span.end))))
        return span.relation == "failure"

    def _kind(self) -> Kind:
        flags, kind = self._span.flags, self._relation.kind
        if "ended" in flags and kind in (Kind.TASK, Kind.GOAL):
            return Kind.EVENT
        if "ended" in flags and kind is Kind.CONSTRAINT:
            return Kind.FACT
        return next((flagged for flagged in _KIND_FLAGS if flagged in flags), kind)

    def _find_referent(self) -> str:
        span = self._span
        if span.referent is None or not points_back(self._said, span):
            return ""
        source = self._said.before if span.referent_is_before else self._said.text
        referent = source[slice(*span.referent)]
        adds_something = set(terms(referent)) - set(terms(self._words((span.start, span.end))))
        return referent if adds_something else ""

    def _opens_message(self) -> bool:
        """Whether the span comes early enough to be the answer to a question."""
        return len(sentences(self._said.text[: self._span.end])) <= 2

    def _owner(self) -> _Owner:
        span, speaker = self._span, self._said.speaker
        if "project" in span.flags:
            name = self._name_at(span.subject)
            subject = self._words(name or span.subject) or self._referent or "project"
            topic = subject.lower() if name and self._names[name] in _NAMED_OWNERS else "project"
            is_short = span.subject is not None and len(subject.split()) <= _LONGEST_PLAIN_VALUE
            return _Owner(subject, (), topic, self._names[name] if name else "project" if is_short else None)
        if "other" not in span.flags:
            return _Owner(speaker, (speaker.lower(),), speaker.lower(), "person")
        where = span.subject or next(iter(span.ties), None)
        tie = next((tie for tie in span.ties if where and self._beside(tie, where)), None)
        name = self._name_at(where) or next((name for name in self._beings() if tie and self._beside(tie, name)), None)
        by_tie = f"{speaker}'s {self._tie(tie)}" if tie else ""
        subject = self._words(name) or by_tie or self._words(where) or self._referent
        who = tuple(alias.lower() for alias in (by_tie, self._words(name)) if alias) or (subject.lower() or "someone",)
        type = self._names[name] if name else "person" if by_tie else None
        return _Owner(subject, who, subject.lower() if name or by_tie else "others", type)

    def _tie_edges(self) -> Iterator[tuple[str, str, str]]:
        for tie in self._span.ties:
            for name in self._beings():
                if self._beside(tie, name) and not overlap(tie, name):
                    yield self._said.speaker, edge_of(self._tie(tie)), self._words(name)

    def _value_edges(self, owner: _Owner, mood: Mood) -> Iterator[tuple[tuple[str, str, str], str]]:
        """Yields each edge from the owner to what its value names, with that thing's type."""
        relation, value = self._relation, self._span.value
        if not (relation.edge and value and owner.type) or (mood is Mood.TEMPORARY and relation.single):
            return
        if self._span.relation != "dislikes" and _DENIAL.search(self._words((self._span.start, value[0]))):
            return
        named = {self._words(where): type for where, type in self._names.items() if overlap(where, value)}
        words = self._words(value)
        if not named and relation.plain and self._span.value_score >= _SURE_OF_A_VALUE and _is_one_thing(words):
            yield (owner.subject, relation.edge, words), relation.plain
        for name, type in named.items():
            # "Thai" in "Thai food" is not what is liked.
            whole = not relation.plain or len(name) > len(words) / 2
            if type in relation.takes.split() and name != owner.subject and whole:
                yield (owner.subject, relation.edge, name), type

    def _beings(self) -> list[Range]:
        return [where for where, type in self._names.items() if type in ("person", "pet")]

    def _name_at(self, where: Range | None) -> Range | None:
        return next((name for name in self._names if where and overlap(name, where)), None)

    def _beside(self, one: Range, other: Range) -> bool:
        """Whether a tie and a name stand for one person: "my brother, Emil", "Emil is my brother"."""
        between = self._said.text[min(one[1], other[1]) : max(one[0], other[0])]
        return BETWEEN_TIE_AND_NAME.issuperset(between.lower().replace(",", " ").replace("(", " ").split())

    def _tie(self, where: Range) -> str:
        return " ".join(self._words(where).lower().split()).removesuffix("'s").removesuffix("’s")

    def _words(self, where: Range | None) -> str:
        return self._said.text[slice(*where)] if where else ""


def _is_one_thing(value: str) -> bool:
    """Whether a value that is no name can stand in the graph: a few telling words, and no list."""
    telling = terms(value)
    is_short = len(value.split()) == len(telling) <= _LONGEST_PLAIN_VALUE
    return is_short and "," not in value and not CHATTER.issuperset(telling)


def _last_question(turn: str) -> str:
    """Returns the question that a turn ends on."""
    tail = turn[-4 * _LONGEST_QUESTION :]
    said = [tail[start:end] for start, end in sentences(tail)][-2:]
    question = next((sentence for sentence in reversed(said) if "?" in sentence), "")
    return question if len(question) <= _LONGEST_QUESTION else ""
